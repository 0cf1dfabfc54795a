"""The time of a forecast beside cross-validation, and of a plan beside a forecast."""

import pytest
import real_tables
from sklearn.linear_model import LassoCV

import regscale as rs

pytestmark = pytest.mark.filterwarnings("ignore::regscale.RegscaleWarning")


def pilot(name, rows, columns, family="gaussian"):
    X, y = real_tables.load(name, columns=columns, family=family, rows=rows)
    return X, y, {"family": family, "random_state": 0}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["sparse", "hotel_rates", "deliveries"])
def test_forecast_beside_scikit_learn(compare, name):
    X, y, options = pilot(name, 500, 200)
    compare(
        lambda: rs.forecast(X, y, n=8000, **options),
        lambda: LassoCV(cv=5).fit(X, y),
        at_least=1 / 3,
        rounds=3,
    )


@pytest.mark.parametrize(
    ("table", "seconds"), [(("churn", 500, 100, "binomial"), 3), (("decaying", 300, 5000), 10)]
)
def test_forecast_beside_cv_path(compare, benchmark, table, seconds):
    X, y, options = pilot(*table)
    compare(
        lambda: rs.forecast(X, y, n=8 * len(y), **options),
        lambda: rs.cv_path(X, y, **options),
        rounds=3,
    )
    assert benchmark.stats.stats.min <= seconds


@pytest.mark.parametrize("table", [("hotel_rates", 400, 200), ("churn", 400, 100, "binomial")])
def test_plan_beside_forecast(compare, table):
    X, y, options = pilot(*table)
    compare(
        lambda: rs.plan(X, y, within=0.005, **options),  # so far off that every size is simulated
        lambda: rs.forecast(X, y, n=4000, **options),
        at_least=1 / 3,
        rounds=3,
    )
