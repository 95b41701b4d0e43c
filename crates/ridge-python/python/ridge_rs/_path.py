"""Coefficients along a grid of penalties."""

from numpy.typing import ArrayLike

from . import _native
from ._inputs import Floats, Matrix, as_list
from ._ridge import Ridge


def ridge_path(
    X: Matrix,
    y: ArrayLike,
    alphas: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
    positive: bool = False,
    penalty_factors: ArrayLike | None = None,
    standardize: bool = False,
    backend: str = "faer",
    n_jobs: int | None = None,
) -> tuple[Floats, Floats, Floats]:
    """Fits every penalty in ``alphas`` from one factorisation.

    The other parameters are those of :class:`Ridge` and its ``fit``.

    Parameters
    ----------
    alphas : array-like, default=None
        The penalties, in any order. None is a grid that spans the data's eigenvalues.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
    coefs : ndarray of shape (n_alphas, n_features) or (n_alphas, n_targets, n_features)
    intercepts : ndarray of shape (n_alphas,) or (n_alphas, n_targets)
    """
    model = Ridge(
        fit_intercept=fit_intercept,
        positive=positive,
        penalty_factors=penalty_factors,
        standardize=standardize,
        backend=backend,
        n_jobs=n_jobs,
    )
    data = model._start(X, y, sample_weight)
    plan = _native.Plan(**model._settings(), grid=None if alphas is None else as_list(alphas))
    grid, coefs, intercepts = plan.path(data)
    return (grid, coefs[:, 0], intercepts[:, 0]) if data.y.ndim == 1 else (grid, coefs, intercepts)
