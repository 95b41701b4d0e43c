"""The objective, solved directly in 80-digit arithmetic. It shares nothing with the package."""

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 80


def exact(values):
    return np.vectorize(mp.mpf, otypes=[object])(np.asarray(values, dtype=float))


def normal_matrix(X, alpha, w=None, *, intercept=True, factors=None, standardize=False):
    """ZᵀWZ + αA and ZᵀW, where Z is X after a column of ones if there is an intercept."""
    X = exact(X)
    w = exact(np.ones(len(X)) if w is None else w)
    a = exact(np.ones(X.shape[1]) if factors is None else factors)
    if standardize:
        variances = w @ (X - w @ X / w.sum()) ** 2 / w.sum()
        a = a * np.array([v if v > 1e-100 else 1 for v in variances])
    if intercept:
        X, a = np.hstack([exact(np.ones((len(X), 1))), X]), np.r_[0, a]
    # A tiny α stands for the limit at 0.
    return (X.T * w) @ X + np.diag(a * mp.mpf(float(alpha) or "1e-45")), X.T * w


def inverse(matrix):
    return np.array((mp.matrix(matrix.tolist()) ** -1).tolist())


def solve(X, y, alpha, w=None, **options):
    """The intercept, then the coefficients, in full precision."""
    matrix, weighted = normal_matrix(X, alpha, w, **options)
    theta = np.array(list(mp.lu_solve(matrix.tolist(), list(weighted @ exact(y)))))
    return theta if options.get("intercept", True) else np.r_[0, theta]


def fit(X, y, alpha, w=None, **options):
    return solve(X, y, alpha, w, **options).astype(float)


def held_out(X, y, alpha, w=None, splits=None, **options):
    """Each row's residual from a refit without it, or without its fold."""
    rows = np.arange(len(X))
    residuals = np.full(len(X), np.nan)
    for train, test in splits or [(rows[rows != i], [i]) for i in rows]:
        theta = solve(X[train], y[train], alpha, None if w is None else w[train], **options)
        residuals[test] = exact(y[test]) - theta[0] - exact(X[test]) @ theta[1:]
    return residuals


def fold_mse(X, y, alpha, w, splits, **options):
    """The mean over the folds of Σwe²/Σw."""
    squares = held_out(X, y, alpha, w, splits, **options) ** 2
    return np.mean([np.average(squares[t], weights=None if w is None else w[t]) for _, t in splits])


def gcv(X, y, alpha):
    matrix, weighted = normal_matrix(X, alpha)
    hat = weighted.T @ inverse(matrix) @ weighted
    residuals = exact(y) - hat @ exact(y)
    return float(residuals @ residuals / len(y) / (1 - hat.trace() / len(y)) ** 2)
