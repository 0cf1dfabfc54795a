import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from regscale import ExtrapolatedSearchCV

SEARCHES = [
    ExtrapolatedSearchCV(Ridge(), "alpha", [0.1, 1.0], cv=2, random_state=0),
    ExtrapolatedSearchCV(LogisticRegression(), "C", [0.1, 1.0], cv=2, random_state=0),
]


# Two values leave the best on an edge, and the checks' tiny tables make some fits fail.
@pytest.mark.filterwarnings("ignore::regscale.RegscaleWarning")
@parametrize_with_checks(SEARCHES)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
