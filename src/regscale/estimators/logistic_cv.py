"""`LogisticRegressionCV`."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Matrix, Seed
from regscale.data.validation import (
    check_count,
    check_flag,
    finite_array,
    require_finite,
    require_non_negative,
)
from regscale.estimators.classifier import (
    LogisticClassifier,
    check_classes,
    check_inverse_strengths,
)
from regscale.estimators.cross_validated import (
    CrossValidated,
    check_ratios,
    choose,
    first_least,
    refit,
    tightened,
)
from regscale.estimators.scorers import PERFECT_SCORES, check_scorer, own_metric, scorer_metric
from regscale.models.arguments import MOST_ALPHAS, check_alphas
from regscale.models.model import Model
from regscale.selection.cross_validation import best_variant, standard_error
from regscale.selection.folds import Subset
from regscale.selection.learner import Validation, require_weight
from regscale.selection.metrics import Metric
from regscale.selection.path_learner import PathLearner, held_out_risk
from regscale.selection.subsamples import Step
from regscale.solvers.options import DEFAULT_TOL, Doubts, Fit, warn_of_doubts

_GRID_SIZE = 10


class LogisticRegressionCV(CrossValidated, LogisticClassifier):
    """`LogisticRegression` at the C and ``l1_ratio`` of best held-out score.

    Parameters
    ----------
    Cs : int or array, default 10
        The values, or how many to space evenly in log from 1e-4 to 1e4. A tie goes to the first.
    alphas : int or array, default 10
        The same for ``1 / C``, from 1e4 to 1e-4, as scikit-learn 1.10 has it. Set one of the two.
    l1_ratios : list of float, optional
        By default the penalty is L2.
    cv : int, splitter or iterable of (train, test) rows, default 5
        A count makes consecutive folds with equal shares of each class, and keeps groups whole.
    scoring : str or callable, optional
        Any scikit-learn scorer of predictions; `score` uses it too. Accuracy by default, though
        "neg_log_loss" is steadier. Held-out rows count by ``sample_weight``, not ``class_weight``.
    rule : {"min", "1se"}, default "min"
        "1se" takes the smallest C whose score is within one standard error of the best.
    refit : bool, default True
        The refit has a ``tol`` of at most 1e-8. If false, average each fold's best C and its fit.
    use_legacy_attributes : bool, default True
        Chooses between scikit-learn's two layouts of the attributes.
    relax, blocks, n_jobs, verbose
        As in `ElasticNetCV`.
    penalty, class_weight, fit_intercept, standardize, penalty_factor, tol, max_iter
        As in `LogisticRegression`. Scaling uses each fold's training rows alone.
    solver, intercept_scaling, multi_class, dual, random_state
        As in `LogisticRegression`, but three or more classes always share one softmax.

    Attributes
    ----------
    classes_, coef_, intercept_
    Cs_, alphas_, l1_ratios_ : ndarray
    relax_ : float
        The scores and paths are those at this value.
    alpha_ : float
    C_, l1_ratio_ : float
        In the legacy layout, arrays that repeat it for each row of ``coef_``.
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs)
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs, 1 or n_classes, n_parameters)
        The intercept, if fitted, is the last parameter. In the legacy layout these three have C
        before the ratio, whose axis is there only if ``l1_ratios`` is given; ``scores_`` and
        ``coefs_paths_`` are dicts by class, and ``n_iter_`` has a first axis of length 1.
    """

    def __init__(
        self,
        *,
        Cs: int | ArrayLike = _GRID_SIZE,
        alphas: int | ArrayLike = _GRID_SIZE,
        l1_ratios: ArrayLike | None = None,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        refit: bool = True,
        use_legacy_attributes: bool = True,
        penalty: str = "deprecated",
        class_weight: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        relax: float | ArrayLike = 0.0,
        blocks: ArrayLike | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int = 100,
        n_jobs: int | None = None,
        verbose: int = 0,
        solver: str = "lbfgs",
        intercept_scaling: float = 1.0,
        multi_class: str = "auto",
        dual: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.refit = refit
        self.use_legacy_attributes = use_legacy_attributes
        self.penalty = penalty
        self.class_weight = class_weight
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.relax = relax
        self.blocks = blocks
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.solver = solver
        self.intercept_scaling = intercept_scaling
        self.multi_class = multi_class
        self.dual = dual
        self.random_state = random_state

    def fit(
        self,
        X: Matrix,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Choose C and refit. Rows with one label in ``groups`` stay in one fold."""
        data = self._labelled_rows(X, y, sample_weight)
        self._check_search()
        listed = self._given("l1_ratios")
        ratios = None if listed is None else check_ratios(listed, "l1_ratios")
        self.Cs_, self.alphas_ = self._grid()
        self.l1_ratios_ = self._l1_ratios(ratios, "l1_ratios")
        searches = [self._model_and_alphas(ratio, self.alphas_, True) for ratio in self.l1_ratios_]
        loss = searches[0][0].loss
        metric = own_metric(self._scoring(), loss) or self._scorer_metric()
        train = check_classes(loss, self._weighted_by_class(data))
        validation = self._validation(data, loss, metric, groups, params)
        learner = _FoldLearner(train, data, searches[0][0], validation, len(self.Cs_))
        paths = [self._fold_paths(learner, *search) for search in searches]
        warn_of_doubts(learner.doubts, searches[0][0].options)
        # The axes are fold, relax, C and ratio.
        risks, solutions, steps = (np.stack(part, axis=3) for part in zip(*paths, strict=True))
        variant = best_variant(risks.reshape(*risks.shape[:2], -1))
        risks, solutions, steps = risks[:, variant], solutions[:, variant], steps[:, variant]
        self.relax_ = np.float64(searches[0][0].relax[variant])
        if self.refit:
            place, best = self._choose(risks)
            model, alphas = searches[best]
            self._store_solution(
                self._solutions(refit(tightened(model.variant(variant)), learner, alphas[place]))[0]
            )
        else:
            place, best = np.transpose([self._choose(fold[None]) for fold in risks])
            self._store_solution(solutions[np.arange(len(risks)), place, best].mean(axis=0))
        self.C_, self.l1_ratio_ = self.Cs_[place].mean(), self.l1_ratios_[best].mean()
        self.alpha_ = self.alphas_[place].mean()
        self._store_paths(PERFECT_SCORES.get(learner.metric.name, 0) - risks, solutions, steps)
        return self

    def score(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the score that ``scoring`` names."""
        return check_scorer(self._scoring())(self, X, y, sample_weight)

    def _scoring(self) -> Any:
        return "accuracy" if self._given("scoring") is None else self.scoring

    def _check_search(self) -> None:
        if not check_flag(self.refit, "refit") and self.rule == "1se":
            raise ValueError("rule='1se' chooses one C for all the folds, so it needs refit=True")
        if self.penalty is None:
            raise ValueError("penalty=None leaves no C to choose; use LogisticRegression")
        if self._one_against_rest:
            raise ValueError(
                "solver='liblinear' and multi_class='ovr' take two classes here; leave them out, "
                "or wrap this in scikit-learn's OneVsRestClassifier"
            )

    def _grid(self) -> tuple[Floats, Floats]:
        """Return the values of C, and their inverses."""
        given = {name: self._given(name, _GRID_SIZE) for name in ("Cs", "alphas")}
        names = [name for name in given if np.ndim(given[name]) or given[name] != _GRID_SIZE]
        if len(names) == 2:
            raise ValueError("set alphas or Cs, but not both")
        name = names[0] if names else "Cs"
        values = given[name]
        if isinstance(values, Integral):
            Cs = np.logspace(-4, 4, check_count(values, name, high=MOST_ALPHAS))
            return Cs, 1 / Cs
        if np.ndim(values) != 1 or np.size(values) == 0:
            raise ValueError(f"{name} must be a count or a list of values, got {values!r}")
        if name == "Cs":
            Cs = check_inverse_strengths(values, name)
            return Cs, 1 / Cs
        alphas = np.array(finite_array(values, name), dtype=np.float64)
        require_non_negative(alphas, name)
        with np.errstate(divide="ignore"):
            return 1 / alphas, alphas

    def _scorer_metric(self) -> Metric:
        # A named scorer takes 1 for the positive class. The user's own knows the labels.
        named, stand_in = isinstance(self.scoring, str), _Decisions()
        stand_in.classes_ = np.arange(len(self.classes_)) if named else self.classes_
        return scorer_metric(self.scoring, stand_in)

    def _fold_paths(
        self, learner: "_FoldLearner", model: Model, alphas: Floats
    ) -> tuple[Floats, Floats, Any]:
        """Return the risk, solution and count of steps for each fold, ``relax`` and C."""
        falling = check_alphas(alphas, learner.data.n_columns)
        assert not isinstance(falling, int)
        places = np.searchsorted(-falling, -alphas)
        learner.model = model
        risks = learner.risks(falling)
        folds = [learner.fits[split.test] for split in learner.folds.splits]
        solutions = np.array([[self._solutions(fit) for fit in fits] for fits in folds])
        steps = np.array([[fit.iterations for fit in fits] for fits in folds], dtype=np.int32)
        return risks[:, :, places], solutions[:, :, places], steps[:, :, places].clip(1)

    def _choose(self, risks: Floats) -> tuple[Any, Any]:
        """Return the places of the chosen C and ratio."""
        mean, spread = risks.mean(axis=0), np.abs(standard_error(risks))
        best = first_least(mean.ravel()) % mean.shape[1]
        return choose(self.alphas_, mean[:, best], spread[:, best], self.rule), best

    def _store_paths(self, scores: Floats, solutions: Floats, steps: Floats) -> None:
        paths = solutions if self.fit_intercept else solutions[..., :-1]
        # scikit-learn 1.9 marks its legacy default "warn", and 1.10 its new one "deprecated".
        legacy = self._given("use_legacy_attributes", str(self.use_legacy_attributes) == "warn")
        self.scores_: Any
        self.coefs_paths_: Any
        if not check_flag(legacy, "use_legacy_attributes"):
            self.scores_, self.coefs_paths_, self.n_iter_ = (
                np.swapaxes(part, 1, 2) for part in (scores, paths, steps)
            )
            return
        if self._given("l1_ratios") is None:
            scores, paths, steps = scores[:, :, 0], paths[:, :, 0], steps[:, :, 0]
        labels = self.classes_[-len(self.coef_) :]
        self.scores_ = {label: scores.copy() for label in labels}
        self.coefs_paths_ = dict(zip(labels, np.moveaxis(paths, -2, 0), strict=True))
        self.n_iter_ = steps[None]
        self.C_, self.l1_ratio_ = np.repeat([[self.C_], [self.l1_ratio_]], len(labels), axis=1)


class _FoldLearner(PathLearner):
    """Keeps each fold's last fits, and scores them on rows that have weights of their own."""

    def __init__(
        self, train: Dataset, held_out: Dataset, model: Model, validation: Validation, n_alphas: int
    ) -> None:
        if not train.is_sparse:  # no fit to all the rows comes first, to notice NaN
            require_finite(train.X, "X")
        super().__init__(train, model, validation, n_alphas)
        self.held_out = held_out
        self.fits: dict[Subset, list[Fit]] = {}

    def _score(self, values: Floats, steps: list[Step], test: Subset) -> Floats:
        rows = self.folds.sorted_rows(test)
        require_weight(len(rows), self.held_out.shares()[rows].sum(), "held-out")
        fits = list(self._fits(values, steps))
        self.fits[test] = [fit.on_all_columns(self.data.n_columns) for fit in fits]
        self.doubts.extend(map(Doubts.of, fits))
        return np.array(
            [held_out_risk(self.held_out, rows, fit, self.loss, self.metric) for fit in fits]
        )


class _Decisions(LogisticClassifier):
    """Hands ready-made linear predictors to a scorer, which wants an estimator."""

    def decision_function(self, X: Floats) -> Floats:
        return X
