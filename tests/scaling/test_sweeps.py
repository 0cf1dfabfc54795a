from itertools import pairwise

import numpy as np
import pytest
from elastic_net_oracle import FORMS, plain_risk, regression
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

import regscale as rs
from regscale._ext import dense
from regscale.data.dataset import check_dataset
from regscale.scaling.sweeps import Subsamples
from regscale.selection.folds import make_folds

any_grid = pytest.mark.filterwarnings("ignore::regscale.GridEdgeWarning")
ALPHAS = np.array([0.5, 0.1])


def planned_rows(X, y, sizes, repeats, cv, groups=None, seed=0):
    """Yield, for each split, its training rows at every size and its held-out rows."""
    data, rng = check_dataset(X, y), np.random.default_rng(seed)
    plan = Subsamples(make_folds(data, cv, groups, rng, repeats), sizes, rng)
    for number, split in enumerate(plan.folds.splits):
        taken, subsamples = [], []
        for added, partial in plan.steps(number):
            taken.append(plan.folds.rows(added))
            subsamples.append(np.concatenate([*taken, partial]))
        yield subsamples, plan.folds.rows(split.test)


@any_grid
@settings(max_examples=25)
@given(
    st.integers(0, 1000),
    st.sampled_from([(4003, 4), (101, 5), (60, 140)]),
    st.sampled_from(["lasso", "ridge", "elastic_net"]),
    st.sampled_from(list(FORMS.values())),
    st.sampled_from(["count", "splitter", "groups"]),
    st.booleans(),
)
def test_risks_agree_with_a_plain_loop_over_nested_rows(seed, shape, model, form, folds, weighted):
    X, y = regression(seed, *shape)
    n = len(y)
    weights = np.random.default_rng(seed).uniform(0.1, 3, n) if weighted else None
    cv, groups = (
        KFold(3) if folds == "splitter" else 3,
        np.arange(n) // 2 if folds == "groups" else None,
    )
    sizes = [n // 7, n // 3, n // 2]
    options = {"sample_weight": weights, "standardize": True, "tol": 1e-12, "alphas": ALPHAS}
    sweep = rs.sweep(
        form(X),
        y,
        model=model,
        sizes=sizes,
        repeats=2,
        cv=cv,
        groups=groups,
        random_state=seed,
        **options,
    )
    loop = []
    for subsamples, test in planned_rows(X, y, sizes, 2, cv, groups, seed):
        assert [len(set(rows)) for rows in subsamples] == sizes
        assert all(set(small) < set(large) for small, large in pairwise(subsamples))
        assert not set(subsamples[-1]) & set(test)
        loop.append(
            [plain_risk(X, y, rows, test, ALPHAS, model, weights, True) for rows in subsamples]
        )
    assert_allclose(sweep.fold_risk, loop, rtol=1e-4)
    assert_allclose(sweep.risk, np.mean(loop, axis=0), rtol=1e-4)
    assert_array_equal(sweep.best_alpha, ALPHAS[np.mean(loop, axis=0).argmin(axis=1)])


@pytest.mark.parametrize("n", [500, 20_000])
@pytest.mark.parametrize("cv", [5, KFold(5)])
def test_subsamples_of_sorted_rows_span_the_range_and_differ_between_repeats(n, cv):
    y = np.linspace(0, 1, n)
    planned = list(planned_rows(y[:, None], y, [60], 2, cv))
    for (rows,), _ in planned:
        assert np.ptp(y[rows]) > 0.65
    assert set(planned[0][0][0]) != set(planned[5][0][0])


@pytest.mark.parametrize("entry", [rs.cv_path, rs.sweep])
@pytest.mark.parametrize("shape", [(5000, 8), (50, 200)])
def test_the_seed_fixes_the_result_at_any_n_jobs(entry, shape):
    X, y = regression(0, *shape)
    one, many = (entry(X, y, alphas=20, random_state=1, n_jobs=jobs) for jobs in (None, 3))
    assert_array_equal(one.risk, many.risk)
    assert not np.array_equal(one.risk, entry(X, y, alphas=20, random_state=2).risk)


@pytest.mark.parametrize(
    "folds",
    [{}, {"cv": KFold(5)}, {"groups": np.arange(100_003) // 10}],
    ids=["count", "splitter", "groups"],
)
def test_a_tall_sweep_reads_the_rows_about_once(folds, monkeypatch):
    X, y = regression(0, 100_003, 3)
    read, measure = [], dense.measure
    monkeypatch.setattr(
        dense, "measure", lambda *given: read.extend(map(len, given[3])) or measure(*given)
    )
    monkeypatch.delattr("regscale.data.dataset.Dataset.take")
    rs.sweep(X, y, alphas=20, random_state=0, **folds)
    assert len(y) <= sum(read) < 2.5 * len(y)


@any_grid
def test_sizes_just_short_of_a_cell_agree_with_a_plain_loop_despite_outliers_and_rare_columns():
    X, y = regression(0, 12_800, 12)
    X[::97, 0] *= 1e7
    X[:, 1] = np.arange(len(y)) % 150 == 0
    sizes, options = [120, 159, 300, 2559, 5119], {"standardize": True, "tol": 1e-12}
    sweep = rs.sweep(X, y, sizes=sizes, repeats=2, alphas=ALPHAS, random_state=0, **options)
    for risks, (subsamples, test) in zip(
        sweep.fold_risk, planned_rows(X, y, sizes, 2, 5), strict=True
    ):
        for risk, rows in zip(risks, subsamples, strict=True):
            path = rs.lasso_path(X[rows], y[rows], alphas=ALPHAS, **options)
            errors = y[test, None] - X[test] @ path.coefs.T - path.intercepts
            assert_allclose(risk, (errors**2).mean(axis=0), rtol=1e-7)


def test_default_sizes_halve_from_every_training_row(capsys):
    sweep = rs.sweep(*regression(0, 1001, 30), alphas=20, random_state=0, progress=True)
    assert_array_equal(sweep.sizes, [25, 50, 100, 200, 400, 800])
    assert "sweep" in capsys.readouterr().err
    assert sweep.to_frame().shape == (sweep.risk.size, 4)
    assert "sizes=[25 ... 800; 6 values]" in repr(sweep)
    assert len(sweep.plot().lines) >= 6


def test_the_exponent_of_a_sparse_lasso_is_near_minus_one_half():
    sweep = rs.sweep(*regression(1, 20_000, 60), random_state=0)
    low, high = sweep.exponent_interval
    assert low < sweep.exponent < high
    assert sweep.exponent == pytest.approx(-0.5, abs=0.15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sizes": [10, 17]}, "cv leaves only 16 to train on; got 17"),
        ({"sizes": [0.5]}, "sizes must be a list of whole numbers"),
        ({"sizes": []}, "sizes must be a list of whole numbers"),
        ({"repeats": 0}, "repeats must be at least 1"),
    ],
)
def test_bad_sizes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        rs.sweep(*regression(0, 20, 3), **arguments)
