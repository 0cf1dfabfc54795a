"""The sweep against a loop of LassoCV; two threads against one; growth with the data."""

import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LassoCV
from workloads import autoregressive, load, synthetic

import regscale as rs

pytestmark = pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")

FOLDS = REPEATS = 5


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("order", "FC")
def test_tall_sweep_against_lasso_cv(compare, order):
    tall = load("tall")
    X, y, alphas = np.asarray(tall.X, order=order), tall.y, tall.alphas
    rows = len(y) >> np.arange(8)

    def ours():
        sizes = rows * (FOLDS - 1) // FOLDS
        return rs.sweep(X, y, alphas=alphas, sizes=sizes, repeats=REPEATS, cv=FOLDS, random_state=0)

    least = []

    def peer():
        rng = np.random.default_rng(0)
        for _ in range(REPEATS):
            shuffled = rng.permutation(len(y))
            for count in rows[::-1]:
                fit = LassoCV(alphas=alphas, cv=FOLDS).fit(X[shuffled[:count]], y[shuffled[:count]])
            least.append(fit.mse_path_.mean(axis=1).min())

    compare(ours, peer, at_least=70)
    assert ours().risk[-1].min() == pytest.approx(np.mean(least), rel=1e-3)
    extra = peak_bytes(ours) / X.nbytes
    print(f"\npeak extra memory: {extra:.2f} x the size of X")
    assert extra <= 2


@pytest.mark.parametrize(
    ("function", "name"), [(rs.sweep, "tall"), (rs.cv_path, "wide"), (rs.cv_path, "logistic tall")]
)
def test_two_threads_against_one(compare, function, name):
    data = load(name)

    def on(threads):
        return lambda: function(data.X, data.y, family=data.family, n_jobs=threads, random_state=0)

    compare(on(2), on(1), at_least=1.7, rounds=7, peer_rounds=7)


@pytest.mark.parametrize(
    ("small", "large"), [((20_000, 200), (200_000, 200)), ((300, 5000), (300, 50_000))]
)
def test_ten_times_the_data(compare, small, large):
    """The ratio is the time on the large table over the time on the small one."""
    tables = [synthetic(autoregressive, *shape, 20) for shape in (small, large)]
    calls = [lambda table=table: rs.lasso_path(table.X, table.y) for table in tables]
    assert compare(*calls) <= 12
    peaks = [peak_bytes(call) for call in calls]
    print(f"\npeak extra memory: {peaks[0] / 1e6:.1f} MB, then {peaks[1] / 1e6:.1f} MB")
    assert peaks[1] <= min(10 * peaks[0], tables[1].X.nbytes)
