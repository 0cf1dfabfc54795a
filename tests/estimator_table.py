"""A quick instance of each estimator, by name."""

import pytest

import regscale as rs

# Those that predict the linear predictor itself, for any real target.
REGRESSORS = {
    "Lasso": rs.Lasso(0.1),
    "ElasticNet": rs.ElasticNet(0.1),
    "Ridge": rs.Ridge(),
    "LassoCV": rs.LassoCV(alphas=10, cv=3),
    "ElasticNetCV": rs.ElasticNetCV(alphas=10, cv=3),
    "RidgeCV": rs.RidgeCV(10),
    "RidgeCV by folds": rs.RidgeCV(10, cv=3),
    "Huber": rs.Huber(),
    "HuberCV": rs.HuberCV(alphas=3, cv=2),
    "BestSubset": rs.BestSubset(),
    "BestSubsetCV": rs.BestSubsetCV(cv=3),
    "LaplaceRegressor": rs.LaplaceRegressor(),
    "BayesianLinearRegression": rs.BayesianLinearRegression(),
    "EarlyStoppingRegressor": rs.EarlyStoppingRegressor(random_state=0),
}
ESTIMATORS = REGRESSORS | {
    "LogisticRegression": rs.LogisticRegression(),
    "LogisticRegressionCV": rs.LogisticRegressionCV(Cs=3, cv=2),
    "PoissonRegressor": rs.PoissonRegressor(),
    "PoissonRegressorCV": rs.PoissonRegressorCV(alphas=3, cv=2),
    "GammaRegressor": rs.GammaRegressor(),
}


def each_of(*names, **others):
    """Run a test once for each of the named estimators, and for any others given."""
    chosen = {name: ESTIMATORS[name] for name in names} | others
    return pytest.mark.parametrize("estimator", list(chosen.values()), ids=list(chosen))


every_regressor, every_estimator = each_of(*REGRESSORS), each_of(*ESTIMATORS)
