"""Paths of the other families, and of blocks. Each solver returns coefficients and intercepts.

Like `path_solvers`, which times them, this imports nothing of ours unless we are the solver.
"""

import numpy as np
from scipy import sparse, special

MANY = 10**8


def regscale(X, y, alphas, tol, family, offset, width):
    from regscale import lasso_path

    blocks = np.arange(X.shape[1]) // width if width else None
    path = lasso_path(X, y, family=family, offset=offset, blocks=blocks, alphas=alphas, tol=tol)
    return path.coefs, path.intercepts


def glmnet(X, y, alphas, tol, family, offset, width):
    from glmnet import FishNet, LogNet, MultiClassNet
    from glmnet.paths.fastnet import FastNetControl

    control = FastNetControl(thresh=tol, fdev=0, devmax=1, maxit=MANY, pmin=1e-300)
    options = {"lambda_values": alphas, "standardize": False, "control": control}
    if family == "multinomial":
        fit = MultiClassNet(grouped=False, **options).fit(X, y)
        return fit.coefs_.swapaxes(1, 2), fit.intercepts_
    if family == "cox":
        from glmnet import CoxNet
        from glmnet.cox import CoxFamily
        from pandas import DataFrame

        efron = CoxFamily(tie_breaking="efron", event_id="time", status_id="event")
        fit = CoxNet(family=efron, **options).fit(X, DataFrame(y, columns=["time", "event"]))
        return fit.coefs_, np.zeros(len(fit.coefs_))
    if family == "binomial":
        fit = LogNet(**options).fit(X, y)
    else:
        fit = FishNet(response_id=0, offset_id=1, **options).fit(X, np.column_stack([y, offset]))
    return fit.coefs_, fit.intercepts_


def adelie(X, y, alphas, tol, family, offset, width):
    import adelie as ad

    X = ad.matrix.sparse(X, method="naive") if sparse.issparse(X) else X
    options = {"early_exit": False, "max_iters": MANY, "progress_bar": False}
    options |= {"offsets": offset, "tol": tol, "irls_tol": tol}
    if width:
        starts = np.arange(0, X.shape[1], width)
        options |= {"groups": starts, "penalty": np.sqrt(np.diff(starts, append=X.shape[1]))}
    if family == "cox":
        glm = ad.glm.cox(np.zeros(len(y)), *y.T.copy(), tie_method="efron")
        fit = ad.grpnet(X, glm, lmda_path=alphas, intercept=False, **options)
        return fit.betas, fit.intercepts
    if family != "multinomial":
        fit = ad.grpnet(X, getattr(ad.glm, family)(y), lmda_path=alphas, **options)
        return fit.betas, fit.intercepts
    count = y.max() + 1  # which divides its loss
    fit = ad.grpnet(X, ad.glm.multinomial(np.eye(count)[y]), lmda_path=alphas / count, **options)
    return fit.betas.toarray().reshape(-1, X.shape[1], count).swapaxes(1, 2), fit.intercepts


def glum(X, y, alphas, tol, family, offset, width):
    from glum import GeneralizedLinearRegressor

    fit = GeneralizedLinearRegressor(
        family="tweedie(1.5)" if family == "tweedie" else family,
        l1_ratio=1,
        alpha=list(alphas),
        alpha_search=True,
        gradient_tol=tol,
    ).fit(X, y, offset=offset)
    return fit.coef_path_, fit.intercept_path_


# As `path_solvers.SOLVERS`.
GLM_SOLVERS = {
    "regscale": (regscale, "regscale", 1e-3),
    "glmnet": (glmnet, "glmstar", 1e-7),
    "adelie": (adelie, "adelie", 1e-7),
    "glum": (glum, "glum", 1e-4),
}


def efron_losses(y, eta):
    """Return each row's part of minus the log partial likelihood, latest first."""
    order = np.lexsort((y[:, 1], -y[:, 0]))
    # Of the d events at one time, the k-th sees the risk set less k / d of their risk.
    (times, events), risks = y[order].T, np.exp(eta[order])
    codes = np.unique(-times, return_inverse=True)[1]
    ends, tied = np.bincount(codes).cumsum()[codes] - 1, np.bincount(codes, events)[codes]
    spared = (ends - np.arange(len(y))) / np.maximum(tied, 1) * events
    at_risk = risks.cumsum()[ends] - spared * np.bincount(codes, events * risks)[codes]
    return events * np.log(at_risk / risks)


def glm_objectives(X, y, alphas, solutions, family, offset, width):
    """Return half the mean deviance plus the penalty, at each alpha."""
    coefs, intercepts = solutions
    coefs = coefs.toarray() if sparse.issparse(coefs) else np.asarray(coefs)
    if len(coefs) != len(alphas):
        return np.full(len(alphas), np.inf)
    found = []
    for alpha, coef, intercept in zip(alphas, coefs, intercepts, strict=True):
        eta = X @ coef.T + intercept + (0 if offset is None else offset)
        if family == "multinomial":
            losses = special.logsumexp(eta, axis=1) - eta[np.arange(len(y)), y]
        elif family == "cox":
            losses = efron_losses(y, eta)
        elif family == "tweedie":
            losses = 2 * (y**0.5 * np.exp(-eta / 4) - np.exp(eta / 4)) ** 2
        elif family == "binomial":
            losses = np.logaddexp(0, eta) - y * eta
        else:
            losses = special.kl_div(y, np.exp(eta)) if family == "poisson" else (y - eta) ** 2 / 2
        sizes = np.abs(coef)
        if width:
            sizes = np.sqrt(width) * np.linalg.norm(coef.T.reshape(X.shape[1] // width, -1), axis=1)
        found.append(losses.mean() + alpha * sizes.sum())
    return np.array(found)
