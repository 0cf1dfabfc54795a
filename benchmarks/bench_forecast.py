"""One lasso forecast on 500 x 200 may take three times as long as scikit-learn's LassoCV."""

import pytest
import real_tables
import workloads
from sklearn.linear_model import LassoCV

import regscale as rs


def pilot(name):
    if name == "synthetic":
        work = workloads.synthetic(workloads.autoregressive, 500, 200, 20)
        return work.X, work.y
    X, y = real_tables.load(name)
    return X[:500], y[:500]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["synthetic", "hotel_rates", "deliveries"])
def test_forecast(compare, name):
    X, y = pilot(name)
    compare(
        lambda: rs.forecast(X, y, n=8000, random_state=0),
        lambda: LassoCV(cv=5).fit(X, y),
        at_least=1 / 3,
    )
