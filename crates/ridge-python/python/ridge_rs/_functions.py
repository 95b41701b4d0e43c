"""Functions that give coefficients, and no estimator."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._base import Backend
from ._inputs import Floats, Matrix, as_list
from ._ridge import Ridge, Solver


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
    backend: Backend = "faer",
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


def ridge_regression(
    X: Matrix,
    y: ArrayLike,
    alpha: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    solver: Solver = "auto",
    max_iter: int | None = None,
    tol: float = 1e-4,
    verbose: int = 0,
    positive: bool = False,
    random_state: Any = None,
    return_n_iter: bool = False,
    return_intercept: bool = False,
    check_input: bool = True,
) -> Any:
    """The coefficients of :class:`Ridge`, as scikit-learn's function of this name gives them.

    There is no intercept unless ``return_intercept``. ``verbose``, ``random_state`` and
    ``check_input`` have no effect.

    Returns
    -------
    coef : ndarray of shape (n_features,) or (n_targets, n_features)
    n_iter : ndarray of shape (n_targets,), if ``return_n_iter``
    intercept : float or ndarray of shape (n_targets,), if ``return_intercept``
    """
    model = Ridge(
        alpha,
        fit_intercept=return_intercept,
        max_iter=max_iter,
        tol=tol,
        solver=solver,
        positive=positive,
    ).fit(X, y, sample_weight)
    more = [model.n_iter_] * return_n_iter + [model.intercept_] * return_intercept
    return (model.coef_, *more) if more else model.coef_
