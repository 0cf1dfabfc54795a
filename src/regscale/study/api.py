"""`Study`: everything that the command does, from Python."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from regscale.data.types import Seed
from regscale.data.validation import (
    check_choice,
    check_count,
    check_flag,
    check_jobs,
    check_number,
    check_random_state,
)
from regscale.encoding.inference import EncodingOptions
from regscale.models.arguments import ModelSpec
from regscale.models.table import DEFAULT_FAMILY, FAMILIES, loss_of
from regscale.runtime import quantities
from regscale.runtime.atomic import atomic_write
from regscale.runtime.spelling import option
from regscale.selection.comparison import RULES
from regscale.study.choices import Choices, Modelling, Reading, Resources, Source, check_source
from regscale.study.command import command_line
from regscale.study.fitting import fit_table
from regscale.study.model import SavedModel
from regscale.study.outputs import check_outputs
from regscale.study.rows.loading import open_training_set
from regscale.study.rows.methods import Method, Task, check_streaming
from regscale.study.rows.training_set import TrainingSet
from regscale.study.table.roles import Roles
from regscale.terms import AUTO, KINDS

if TYPE_CHECKING:  # forecasts are slow to import, and a fit does without them
    from regscale.scaling.learning_curve import LearningCurve
    from regscale.study.comparison import Comparison
    from regscale.study.report.gathering import TableReport
    from regscale.study.sizes import TableForecast, TablePlan, TableSweep


class Study:
    """A raw table and your choices about it, to fit, forecast, plan, compare and report.

    Each keyword is the command's flag of the same name, and the same seed gives the command's
    numbers. A file is read when it is first needed. Risks are in the units of ``metric``: for a
    number, by default, the mean squared error in the units of the target squared.

    Parameters
    ----------
    data : pandas, Polars or Arrow table, or path
        A path is of a CSV, TSV, Parquet, Excel, Stata, SPSS or SAS file, or of a folder.
    target : str
        The column to predict.
    example : {"diabetes"}, optional
        A built-in table, in place of ``data``.
    model : str or estimator, default "lasso"
        As in `cv_path`. Or "boosting", or any scikit-learn estimator or pipeline, for all but
        `fit`. It gets the encoded columns, or a data frame if its first step picks out columns or
        reads text, as a ``ColumnTransformer`` or a `TableEncoder` does.
    terms : {"auto", "linear", "curves", "pairs"}, optional
        What the model may use beyond a straight line. All but "linear" use the words of free text.
        By default cross-validation chooses, unless an ``alpha`` is given, which means "linear".
    l1_ratio : float, optional
        The L1 share of the penalty, for "elastic_net" and "huber".
    alpha, rule
        The defaults of `fit`.
    family : str, optional
        As in `lasso_path`. By default, classes for text or two values, Poisson with an
        ``exposure``, and else Gaussian.
    metric : str, optional
        As in `cv_path`.
    log_target : bool, default False
        Fit the logarithm, and predict the mean.
    exposure, weight : str, optional
        Columns of what a count is in proportion to, and of how much each row counts.
    event, start, strata : str, optional
        With ``event``, a column of yes or no, the target is a time and the model is Cox's.
        ``start`` is when a row came under observation. Each stratum has its own baseline hazard.
    trials : str, optional
        The target counts successes out of this column.
    power, dispersion : float, optional
        Of the "tweedie" and the "negative_binomial" family. By default they are estimated.
    unpenalized, increasing, decreasing : str or list of str
        Columns to keep in without a penalty, and columns whose effect may only rise or only fall.
    standardize : bool, default True
        Penalise each column per standard deviation.
    random_state : int or Generator, default 0
        Seeds the folds and the simulation.
    drop, keep, categorical : str or list of str
        Columns to leave out, to use as they are, and to treat as categories.
    min_count, max_levels, calendar
        As in `TableEncoder`.
    group, time : str, optional
        Test on groups that were not trained on, or on later rows.
    shuffle : bool, default False
        Use plain folds, where the default would hold out subjects, copies or later rows.
    separator, decimal, date_order, century, sheet, header_line, encoding : optional
        Settle what a file leaves ambiguous. ``date_order`` is "dmy" or "mdy".
    jobs : int, default 1
        Threads; -1 is every core.
    memory : str or float, default "4GB"
        The memory to plan for, or its bytes. Larger tables are streamed.
    stream : bool, default False
        Stream even a small table.
    scheduler : str, optional
        The address of a Dask scheduler to stream on.
    progress : bool, default False
        Show bars on standard error.

    Warns
    -----
    RegscaleWarning
        Each method warns of doubtful cells and columns, such as a leak.
    """

    def __init__(
        self,
        data: Any = None,
        target: str | None = None,
        *,
        example: str | None = None,
        model: Any = "lasso",
        terms: str | None = None,
        l1_ratio: float | None = None,
        alpha: float | None = None,
        rule: str = "min",
        family: str | None = None,
        metric: str | None = None,
        log_target: bool = False,
        exposure: str | None = None,
        weight: str | None = None,
        event: str | None = None,
        start: str | None = None,
        strata: str | None = None,
        trials: str | None = None,
        power: float | None = None,
        dispersion: float | None = None,
        unpenalized: str | Iterable[str] = (),
        increasing: str | Iterable[str] = (),
        decreasing: str | Iterable[str] = (),
        standardize: bool = True,
        random_state: Seed = 0,
        drop: str | Iterable[str] = (),
        keep: str | Iterable[str] = (),
        categorical: str | Iterable[str] = (),
        min_count: int = 1,
        max_levels: int | None = None,
        calendar: bool = True,
        group: str | None = None,
        time: str | None = None,
        shuffle: bool = False,
        separator: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        century: int | None = None,
        sheet: str | int | None = None,
        header_line: int | None = None,
        encoding: str | None = None,
        jobs: int | None = 1,
        memory: str | float = "4GB",
        stream: bool = False,
        scheduler: str | None = None,
        progress: bool = False,
    ) -> None:
        check_choice(family, "family", (None, *FAMILIES))
        estimator, seed = None, _seed(random_state)
        if not ModelSpec(model).is_ours:
            from regscale.selection.predicting_learner import usual_metric  # slow to import

            estimator, model, metric = model, "lasso", metric or usual_metric(model)
        roles = Roles(
            _name(target, "target") or "target" * bool(example),
            _names(drop, "drop"),
            _names(keep, "keep"),
            _names(categorical, "categorical"),
            _name(group, "group"),
            _name(time, "time"),
            _name(exposure, "exposure"),
            _name(weight, "weight"),
            family,
            check_flag(log_target, "log_target"),
            check_flag(shuffle, "shuffle"),
            trials=_name(trials, "trials"),
            event=_name(event, "event"),
            start=_name(start, "start"),
            strata=_name(strata, "strata"),
            power=power,
            dispersion=dispersion,
            unpenalized=_names(unpenalized, "unpenalized"),
            increasing=_names(increasing, "increasing"),
            decreasing=_names(decreasing, "decreasing"),
        ).with_family()
        levels = EncodingOptions(
            min_count=check_count(min_count, "min_count"),
            max_levels=None if max_levels is None else check_count(max_levels, "max_levels"),
            calendar=check_flag(calendar, "calendar"),
        )
        self._choices = Choices(
            roles,
            levels,
            Reading(
                separator, decimal, date_order, century, sheet, header_line, encoding, progress
            ),
            Modelling(model, l1_ratio, metric, standardize, seed, terms or AUTO, estimator),
            Resources(check_jobs(jobs), _bytes(memory), check_flag(stream, "stream"), scheduler),
        )
        check_streaming(self._choices)
        self._alpha, self._rule = _check_choice_of_alpha(alpha, rule)
        self._source = _source(data, example)
        if scheduler and (example or self._source == "-"):
            raise ValueError(
                f"{option('scheduler')} needs a file or a folder that the workers can read"
            )
        self._terms, self._example = terms, example
        self._loaded: TrainingSet | None = None
        self._curve: tuple[LearningCurve, TrainingSet] | None = None

    def fit(self, *, alpha: float | None = None, rule: str | None = None) -> SavedModel:
        """Choose alpha by cross-validation, and fit every row.

        Parameters
        ----------
        alpha : float, optional
            The penalty, or a best subset's size, in place of the chosen one.
        rule : {"min", "1se"}, optional
            Take the least risk, or the most cautious fit within one standard error of it.

        Returns
        -------
        SavedModel
        """
        if (modelling := self._choices.modelling).estimator is not None:
            raise ValueError(
                f"{modelling.name} can be forecast, planned, swept and compared, but only a "
                f"penalised model is fitted and saved; leave out {option('model')}"
            )
        alpha = self._alpha if alpha is None else alpha
        alpha, rule = _check_choice_of_alpha(alpha, rule or self._rule)
        terms = self._terms or (AUTO if alpha is None else KINDS[0])
        with self._open(Task.FIT, self._choices.with_modelling(terms=terms)) as rows:
            return SavedModel(*fit_table(rows, alpha, rule))

    def learning_curve(self) -> "LearningCurve":
        """Estimate the risk of `fit`'s model at every size, which `forecast` and `plan` read.

        Returns
        -------
        LearningCurve
        """
        with self._open_curve(self._choices) as (curve, _):
            return curve

    def forecast(self, n: str | ArrayLike = "10x", *, level: float = 0.9) -> "TableForecast":
        """Forecast the best terms and alpha, and their risk, after training on ``n`` rows.

        Parameters
        ----------
        n : int, str or list of int, default "10x"
            A number of rows, a multiple of today's, or several numbers.
        level : float, default 0.9
            The probability that each interval is meant to hold.

        Returns
        -------
        Forecast
        """
        from regscale.study import sizes

        level, size = check_number(level, "level", 0, 1, strict=True), _target_size(n)
        with self._open_curve(self._choices) as found:
            if np.ndim(n) or size.amount == np.inf:
                return sizes.forecast_sizes(*found, np.atleast_1d(n), level)
            return sizes.forecast_size(*found, size, level)

    def plan(
        self,
        *,
        gain: float | None = None,
        rmse: float | None = None,
        auc: float | None = None,
        risk: float | None = None,
        within: float | None = None,
        row_cost: float | None = None,
        risk_cost: float | None = None,
        calibration_slope: float | None = None,
        level: float = 0.9,
        assurance: float = 0.8,
    ) -> "TablePlan | TableForecast":
        """Find how many rows a goal takes. Without a goal, forecast several sizes and the floor.

        Parameters
        ----------
        gain, risk, within, row_cost, risk_cost, calibration_slope, level, assurance
            As in `regscale.plan`.
        rmse, auc : float, optional
            The root mean squared error, or the AUC, to reach. Each sets the metric.

        Returns
        -------
        Plan, or Forecast without a goal
        """
        from regscale.scaling.plan.goals import check_goal, check_sureness
        from regscale.scaling.plan.shrinkage import check_slope
        from regscale.study.sizes import plan_rows, shrinkage_goal

        sure = check_sureness(level, assurance)
        metric, risk = self._restate(rmse, auc, risk)
        goals = gain, risk, within, row_cost, risk_cost
        slope = None if calibration_slope is None else check_slope(calibration_slope, goals)
        goal = check_goal(*goals, **sure) if any(each is not None for each in goals) else None
        choices = _for_sizes(self._choices.with_modelling(metric=metric))
        if slope:
            with self._open(Task.SIZES, choices) as rows:
                goal = shrinkage_goal(rows, slope, sure)
        with self._open_curve(choices) as found:
            return plan_rows(*found, goal, level)

    def sweep(self, *, sizes: ArrayLike | None = None, repeats: int = 5) -> "TableSweep":
        """Measure the held-out risk at each alpha and at several training sizes.

        An alpha suits only its own terms, so this is of a straight line unless ``terms`` is given.

        Parameters
        ----------
        sizes, repeats
            As in `regscale.sweep`.

        Returns
        -------
        Sweep
        """
        from regscale.study.sizes import sweep_sizes

        choices = _for_sizes(self._choices).with_modelling(terms=self._terms or KINDS[0])
        with self._open(Task.SIZES, choices) as rows:
            return sweep_sizes(rows, sizes, check_count(repeats, "repeats"))

    def compare(
        self, n: str | int | None = None, *, rule: str | None = None, brief: bool = False
    ) -> "Comparison":
        """Rank the models that suit the target by their held-out risk, on the same folds.

        Parameters
        ----------
        n : int or str, optional
            Also forecast each model at so many rows, or at a multiple of today's such as "8x".
        rule : {"min", "1se"}, optional
            As in `fit`.
        brief : bool, default False
            Save time: leave out the lines with other penalties, and test boosting at fewer sizes.

        Returns
        -------
        Comparison
        """
        from regscale.study.comparison import compare_table

        _, rule = _check_choice_of_alpha(None, rule or self._rule)
        size = None if n is None else _target_size(n)
        asked = (Task.SIZES, _for_sizes(self._choices)) if size else (Task.COMPARE, self._choices)
        with self._open(*asked) as rows:
            return compare_table(rows, rule, size, check_flag(brief, "brief"))

    def report(
        self, path: str | os.PathLike[str], *, n: str | int = "10x", **goal: float
    ) -> "TableReport":
        """Write one self-contained page: how good `fit` is, what more rows buy, and how many.

        The file is replaced only once the page is complete.

        Parameters
        ----------
        path : str or path
        n : int or str, default "10x"
            The larger size to forecast, and to compare the models at.
        **goal
            As in `plan`. By default, a round ``gain``, up to 20%, that ``n`` rows would buy.

        Returns
        -------
        Report
            The three ``answers``, with the ``model``, ``forecast``, ``plan`` and ``comparison``.
        """
        from regscale.study.report.gathering import gather
        from regscale.study.report.page import render

        source, path = self._source if isinstance(self._source, str) else None, os.fspath(path)
        if source == "-" or (source and Path(source).is_fifo()):
            raise ValueError("a report may read its table several times, so give it a file")
        check_outputs({"the report": path}, [source])
        _target_size(n)
        signature(self.plan).bind(**goal)
        given = {"rule": self._rule, "n": n, **goal, "out": os.path.basename(path)}
        found = gather(
            self, n, goal, self.command_line("report", **given), self._choices.reading.progress
        )
        page = render(found)
        with atomic_write(path) as file:
            file.write(page.encode(errors="replace"))
        return found

    def command_line(self, command: str, **flags: Any) -> str:
        """Spell the command that makes this study's choices, with any further ``flags``.

        A data frame is called ``table.parquet``.
        """
        table = [self._source if isinstance(self._source, str) else "table.parquet"]
        if self._example:
            table = ["--example", self._example]
            flags |= {"target": None} if self._choices.roles.target == "target" else {}
        return command_line(command, table, self._choices, **flags)

    def __repr__(self) -> str:
        label = self._source if isinstance(self._source, str) else self._source.label
        chosen = self._choices
        return f"Study({label!r}, target={chosen.roles.target!r}, model={chosen.modelling.name!r})"

    @contextmanager
    def _open(self, task: Task, choices: Choices | None = None) -> Iterator[TrainingSet]:
        """Read the table. Rows that fit in memory are kept for the next question."""
        choices = choices or self._choices
        if self._loaded and self._loaded.choices == choices:
            self._loaded.facts.warn_of_table()
            yield self._loaded
            return
        with open_training_set(self._source, choices, task) as rows:
            if rows.method is Method.LOADED:
                self._loaded = rows
            rows.facts.warn_of_table()
            yield rows

    @contextmanager
    def _open_curve(self, choices: Choices) -> Iterator[tuple["LearningCurve", TrainingSet]]:
        """Estimate the learning curve. That of rows in memory is kept for the next question."""
        from regscale.scaling.forecast.estimate import require_alpha
        from regscale.study.curves import table_curve

        require_alpha(choices.modelling.model)
        choices = _for_sizes(choices)
        with self._open(Task.SIZES, choices) as rows:
            if not (self._curve and rows is self._loaded and self._curve[1].choices == choices):
                self._curve = table_curve(rows)
            yield self._curve

    def _restate(
        self, rmse: float | None, auc: float | None, risk: float | None
    ) -> tuple[str | None, float | None]:
        """Turn an RMSE or an AUC into a metric and a risk."""
        given = self._choices.modelling.metric
        if rmse is None and auc is None:
            return given, risk
        if sum(each is not None for each in (rmse, auc, risk)) > 1:
            raise ValueError("give one goal: rmse, auc or risk")
        if rmse is None:
            name, metric, risk = "auc", "auc", 1 - check_number(auc, "auc", 0.5, 1, strict=True)
        else:
            name, metric, risk = "rmse", "mse", check_number(rmse, "rmse", 0, strict=True) ** 2
        if rmse is not None and self._choices.roles.log_target:
            raise ValueError(
                f"with {option('log_target', True)} the error is of logarithms, so use "
                f"{option('gain')}, not {option('rmse')}"
            )
        if given not in (None, metric):
            raise ValueError(
                f"{option(name)} sets the metric, so leave out {option('metric', given)}"
            )
        return metric, risk


def _for_sizes(choices: Choices) -> Choices:
    """Take the metric that can be compared across sizes, if the family's usual one cannot."""
    from regscale.scaling.forecast.estimate import size_metric

    loss = loss_of(choices.roles.family or DEFAULT_FAMILY)
    return choices.with_modelling(metric=size_metric(loss, choices.modelling.metric))


def _target_size(n: Any) -> quantities.TargetSize:
    from regscale.scaling.sizes import check_sizes

    if isinstance(n, str):
        return quantities.target_size(n)
    return quantities.TargetSize(check_sizes(n)[0], relative=False)


def _source(data: Any, example: str | None) -> Source:
    check_choice(example, "example", (None, "diabetes"))
    if (data is None) == (example is None):
        raise ValueError(f"give either {option('example', 'diabetes')} or a table to read")
    if example is None:
        return check_source(data)
    from sklearn.datasets import load_diabetes

    from regscale.readers.frames import hold_frame

    return hold_frame(load_diabetes(as_frame=True).frame, f"the {example} example")


def _name(label: object, keyword: str) -> str | None:
    """Spell a column's label, which in a frame may be a number."""
    if label is not None and not isinstance(label, str | int | np.integer):
        raise TypeError(f"{keyword} must be the name of a column, got {type(label).__name__}")
    return None if label is None else str(label)


def _names(labels: Any, keyword: str) -> tuple[str, ...]:
    listed = labels if np.iterable(labels) and not isinstance(labels, str) else [labels]
    return tuple(name for label in listed if (name := _name(label, keyword)) is not None)


def _seed(random_state: Seed) -> int:
    """Return one integer, so that every question is asked of the same folds."""
    rng = check_random_state(random_state)
    return int(random_state if isinstance(random_state, int | np.integer) else rng.integers(2**31))


def _bytes(memory: str | float) -> float:
    if isinstance(memory, str):
        return quantities.memory(memory)
    return check_number(memory, "memory", 1)


def _check_choice_of_alpha(alpha: float | None, rule: str) -> tuple[float | None, str]:
    check_choice(rule, "rule", RULES)
    return None if alpha is None else check_number(alpha, "alpha", 0), rule
