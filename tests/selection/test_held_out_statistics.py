import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.calibration import calibration_curve
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict

from regscale.data.inputs import Inputs
from regscale.losses.classes import BinomialLoss
from regscale.losses.squared import SquaredLoss
from regscale.models.arguments import ModelSpec, check_problem
from regscale.selection import conformal
from regscale.selection.assessment import Predicted
from regscale.selection.comparison import Trial, null_trial
from regscale.selection.forward_splits import forward_splits
from regscale.selection.learner import Validation
from regscale.selection.path_learner import PathLearner

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 3))
Y = X[:, 0] + RNG.normal(size=90)
COUNTS, EXPOSURE = RNG.poisson(2, 90), RNG.uniform(1, 3, 90)


def learner_of(y, family="gaussian", offset=None):
    data, model = check_problem(Inputs(X, y, offset=offset), ModelSpec("ridge", family))
    return PathLearner(data, model, Validation.of(model.loss, KFold(3)), 1)


def test_held_out_predictions_are_scikit_learns():
    found = learner_of(Y).predict_held_out(7.0)
    assert_allclose(found.eta, cross_val_predict(Ridge(7.0), X, Y, cv=KFold(3)))
    assert_allclose(found.rows.y, Y)


def test_the_auc_never_compares_the_scores_of_two_folds():
    labels = np.arange(90) % 30 < np.repeat([3, 10, 25], 30)
    learner = learner_of(labels, family="binomial")
    folds = np.split(np.c_[labels, (found := learner.predict_held_out(1e4)).eta], 3)
    assert found.scores()["auc"] == pytest.approx(np.mean([roc_auc_score(*f.T) for f in folds]))


def test_the_fit_with_no_columns_is_the_training_rate():
    learner = learner_of(COUNTS, family="poisson", offset=np.log(EXPOSURE))
    expected = []
    for train, test in KFold(3).split(X):
        y, mean = COUNTS[test], EXPOSURE[test] * COUNTS[train].sum() / EXPOSURE[train].sum()
        expected.append(2 * np.mean(y * np.log(np.maximum(y, 1) / mean) - y + mean))
    assert_allclose(null_trial(learner).fold_risk, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("excess", "is_clear"),
    [
        ([1, -1, 2, -1, 1], False),
        ([3, 3, 3, 3, -0.1], True),
        ([0.1, 0.1, 90, 0.1, 0.1], True),
        ([1e-5] * 5, False),
    ],
)
def test_what_counts_as_clearly_worse(excess, is_clear):
    risks = np.array([10.0, 30, 20, 50, 40])
    assert Trial(1, risks + excess).is_clearly_worse(Trial(1, risks)) == is_clear


@pytest.mark.parametrize(
    ("n", "level", "rank"), [(19, 0.9, 18), (20, 0.9, 19), (1000, 0.9, 901), (99, 0.07, 7)]
)
def test_the_bound_is_the_conformal_order_statistic(n, level, rank):
    residuals = RNG.permutation(np.arange(1.0, n + 1)) * RNG.choice([-1, 1], n)
    quantiles = conformal.residual_quantiles(Predicted.of(SquaredLoss(), residuals, np.zeros(n)))
    assert conformal.residual_bound(quantiles, level) == rank


def test_calibration_is_scikit_learns():
    eta = RNG.normal(size=400)
    y, chance = (eta + RNG.normal(size=400) > 0) * 1.0, 1 / (1 + np.exp(-eta))
    (curve,) = Predicted.of(BinomialLoss(), y, eta, classes=np.arange(2)).calibration()
    assert_allclose(curve[1::-1], calibration_curve(y, chance, n_bins=10, strategy="quantile"))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_standard_deviations_count_weights_as_copies(layout):
    data = Inputs(layout(X + 1e6), Y, COUNTS).check()
    assert_allclose(data.deviations(), np.c_[X, Y].repeat(COUNTS, axis=0).std(axis=0))


def test_forward_splits_of_groups_share_neither_time_nor_group():
    times, groups = np.tile(np.arange(10.0), 12), np.repeat(np.arange(12), 10)
    splits = forward_splits(times, 5, groups)
    for train, test in splits:
        assert times[train].max() < times[test].min()
        assert not set(groups[train]) & set(groups[test])
    assert sorted(np.concatenate([test for _, test in splits])) == list(np.flatnonzero(times >= 5))
