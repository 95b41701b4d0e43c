"""Kernel ridge. Rust computes the usual kernels of dense rows, and scikit-learn any other."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics.pairwise import KERNEL_PARAMS, PAIRWISE_KERNEL_FUNCTIONS, pairwise_kernels
from sklearn.model_selection import check_cv
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native, _search
from ._base import Constraints, LinearModel
from ._cv import REGRESSION_SCORES
from ._inputs import FLOATS, Data, Floats, Matrix, as_data, as_list, as_targets, name_the_column
from ._training import Settings

KernelName: TypeAlias = Literal[
    "linear",
    "poly",
    "polynomial",
    "rbf",
    "laplacian",
    "sigmoid",
    "cosine",
    "chi2",
    "additive_chi2",
    "precomputed",
]
_NATIVE = {"rbf": "rbf", "laplacian": "laplacian"} | dict.fromkeys(
    ["linear", "poly", "polynomial"], "polynomial"
)


class _Kernel(MultiOutputMixin, RegressorMixin, BaseEstimator):
    _parameter_constraints: ClassVar[Constraints] = {
        "kernel": [StrOptions({*PAIRWISE_KERNEL_FUNCTIONS, "precomputed"}), callable],
        "degree": [Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "kernel_params": [dict, None],
        "n_centers": [Interval(Integral, 1, None, closed="left"), None],
        "fit_intercept": ["boolean"],
        "n_jobs": LinearModel._parameter_constraints["n_jobs"],
    }

    kernel: KernelName | Callable[..., float]
    degree: float
    coef0: float
    kernel_params: dict[str, Any] | None
    fit_intercept: bool
    n_centers: int | None
    n_jobs: int | None

    X_fit_: Matrix
    dual_coef_: Floats
    intercept_: Any
    gamma_: float | None
    centers_: NDArray[np.intp]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _features(self, X: Matrix, *, reset: bool) -> Matrix:
        try:
            return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=FLOATS)
        except (TypeError, ValueError) as error:
            name_the_column(X, error)
            raise

    def _start(self, X: Matrix, y: Any, sample_weight: Any) -> Data:
        self._validate_params()
        self.__dict__.pop("dual_coef_", None)
        data = as_data(self._features(X, reset=True), as_targets(y, self), sample_weight)
        if self.kernel == "precomputed" and data.x.shape[0] != data.x.shape[1]:
            raise ValueError(f"A precomputed kernel must be square, but has shape {data.x.shape}.")
        return data

    def _has_gamma(self) -> bool:
        return isinstance(self.kernel, str) and "gamma" in KERNEL_PARAMS.get(self.kernel, ())

    def _native_form(self, *rows: Matrix) -> tuple[str, float, float, list[int]] | None:
        """How Rust names the kernel, if it can compute it for these rows."""
        name = _NATIVE.get(self.kernel) if isinstance(self.kernel, str) else None
        if name is None or any(map(sparse.issparse, rows)):
            return None
        return (name, 1, 0, []) if self.kernel == "linear" else (name, self.degree, self.coef0, [])

    def _similarities(self, x: Matrix, centers: Matrix, gamma: float | None) -> Floats:
        if callable(self.kernel):
            params = self.kernel_params or {}
        else:
            params = {"degree": self.degree, "coef0": self.coef0}
            params |= {} if gamma is None else {"gamma": gamma}
        x, centers = (rows.astype(np.float64, copy=False) for rows in (x, centers))
        matrix = pairwise_kernels(x, centers, self.kernel, filter_params=True, **params)
        return np.asarray(matrix)

    def _attempt(
        self, data: Data, gamma: float | None, settings: Settings
    ) -> tuple[_native.Fit, float | None, NDArray[np.intp]]:
        """The fit, its γ, and the rows that are its centres."""
        plan = _native.Plan(
            backend="faer", jobs=self.n_jobs, intercept=self.fit_intercept, **settings
        )
        if form := self._native_form(data.x):
            gamma = gamma if self._has_gamma() else 1.0
            fit, gamma, listed = _native.fit_kernel(plan, data, form, gamma, self.n_centers)
            return fit, gamma, np.array(listed)
        rows = np.flatnonzero(_native.row_weights(data))
        default = len(rows) if self.kernel == "precomputed" else plan.default_centres(len(rows))
        if (count := self.n_centers or default) < len(rows):
            rows = np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
        if self.kernel == "precomputed":
            matrix = self._columns(data.x, rows)
        else:
            matrix = self._similarities(data.x, _pick(data.x, rows), gamma)
        form = ("precomputed", 0, 0, rows.tolist())
        return _native.fit_kernel(plan, data._replace(x=matrix), form, None, None)[0], gamma, rows

    def _columns(self, matrix: Matrix, rows: NDArray[np.intp]) -> Floats:
        return np.asarray(
            _pick(matrix.toarray().T if sparse.issparse(matrix) else matrix.T, rows).T
        )

    def _store(
        self, data: Data, fit: _native.Fit, gamma: float | None, rows: NDArray[np.intp]
    ) -> Self:
        coef = fit.coef.T
        # An exact fit has an entry for every row, as in scikit-learn: 0 for a row of weight 0.
        if len(rows) == np.count_nonzero(_native.row_weights(data)):
            coef = np.zeros((len(data.y), coef.shape[1]))
            coef[rows], rows = fit.coef.T, np.arange(len(data.y))
        self.gamma_, self.centers_ = gamma if self._has_gamma() else None, rows
        self.X_fit_ = _pick(data.x, rows)
        self.intercept_ = fit.intercept[0] if data.y.ndim == 1 else fit.intercept
        self.dual_coef_ = (coef[:, 0] if data.y.ndim == 1 else coef).astype(data.dtype)
        return self

    def predict(self, X: Matrix) -> Floats:
        """Predictions. For a precomputed kernel, X has a column for each training row."""
        check_is_fitted(self, "dual_coef_")
        x, coef = self._features(X, reset=False), np.asarray(self.dual_coef_, np.float64)
        if form := self._native_form(x, self.X_fit_):
            model = self.X_fit_, np.atleast_2d(coef.T), as_list(self.intercept_)
            gamma = 1.0 if self.gamma_ is None else self.gamma_
            plan = _native.Plan(backend="faer", jobs=self.n_jobs)
            fits = _native.predict_kernel(plan, x, form, gamma, model).reshape(-1, *coef.shape[1:])
        elif self.kernel == "precomputed":
            fits = self._columns(x, self.centers_) @ coef + self.intercept_
        else:
            fits = self._similarities(x, self.X_fit_, self.gamma_) @ coef + self.intercept_
        return fits.astype(np.result_type(x.dtype, self.dual_coef_.dtype), copy=False)


def _pick(x: Matrix, rows: NDArray[np.intp]) -> Matrix:
    return x if len(rows) == x.shape[0] else x[rows]


class KernelRidge(_Kernel):
    """Kernel ridge regression at a given penalty.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1
        The penalty on the function's squared norm.
    kernel : str or callable, default="linear"
        Any of scikit-learn's pairwise kernels, a function of two rows, or "precomputed".
    gamma : float, default=None
        For the kernels that have one. None is 1 / n_features, and 1 for "chi2".
    degree, coef0 : float, default=3 and 1
        The power of a polynomial kernel, and the offset of that and of a sigmoid.
    kernel_params : dict, default=None
        Further arguments for a callable kernel.
    fit_intercept : bool, default=False
        Fit an unpenalised intercept.
    n_centers : int, default=None
        How many rows, drawn at random, stand in for all of them. None is exact up to 20,000 rows,
        and 2,000 centres past that.
    n_jobs : int, default=None
        As for :class:`Ridge`.

    Attributes
    ----------
    dual_coef_ : ndarray of shape (n_centers,) or (n_centers, n_targets)
    intercept_ : float or ndarray of shape (n_targets,)
    X_fit_ : array or sparse matrix of shape (n_centers, n_features)
        The centres. These are training rows, so a saved model holds them.
    centers_ : ndarray of shape (n_centers,)
        Their row numbers.
    gamma_, n_features_in_, feature_names_in_
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **_Kernel._parameter_constraints,
        "alpha": [Interval(Real, 0, None, closed="left"), "array-like"],
        "gamma": [Interval(Real, 0, None, closed="left"), None],
    }

    def __init__(
        self,
        alpha: ArrayLike = 1,
        *,
        kernel: KernelName | Callable[..., float] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        fit_intercept: bool = False,
        n_centers: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.fit_intercept = fit_intercept
        self.n_centers = n_centers
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. Weight 2 is the row twice, and weight 0 is the row deleted."""
        data = self._start(X, y, sample_weight)
        default = 1.0 if self.kernel == "chi2" else 1 / data.x.shape[1]
        gamma = default if self.gamma is None else self.gamma
        return self._store(data, *self._attempt(data, gamma, {"alphas": as_list(self.alpha)}))


class KernelRidgeCV(_Kernel):
    """Kernel ridge regression that chooses α and γ, by default through exact leave-one-out.

    Parameters
    ----------
    alphas : array-like of shape (n_alphas,), default=None
        The penalties to try. None spans all that the kernel's rounding allows.
    kernel : str or callable, default="rbf"
        As for :class:`KernelRidge`. It should be positive semi-definite.
    gamma : float or array-like, default=None
        The values to try. None searches from one over the median squared distance.
    degree, coef0, kernel_params, n_jobs
        As for :class:`KernelRidge`.
    fit_intercept : bool, default=True
        Fit an unpenalised intercept.
    n_centers : int, default=None
        As for :class:`KernelRidge`, but None is exact up to 4,000 rows.
    cv : int, splitter or iterable of splits, default=None
        None is leave-one-out.
    scoring : str, default=None
        "neg_mean_squared_error", as None is, "neg_mean_absolute_error", "r2" or "correlation".
    alpha_per_target : bool, default=False
        Choose a penalty for each target.

    Attributes
    ----------
    alpha_, gamma_, best_score_
        What was chosen, and its score: the higher the better.
    alphas_, cv_scores_ : ndarray
        The penalties that were tried at that γ, and their scores.
    dual_coef_, intercept_, X_fit_, centers_, n_features_in_, feature_names_in_
        As for :class:`KernelRidge`.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **_Kernel._parameter_constraints,
        "alphas": ["array-like", Interval(Real, 0, None, closed="neither"), None],
        "gamma": ["array-like", Interval(Real, 0, None, closed="left"), None],
        "cv": [StrOptions({"loo"}), "cv_object"],
        "scoring": [StrOptions(set(REGRESSION_SCORES)), None],
        "alpha_per_target": ["boolean"],
    }

    def __init__(
        self,
        alphas: ArrayLike | None = None,
        *,
        kernel: KernelName | Callable[..., float] = "rbf",
        gamma: ArrayLike | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        fit_intercept: bool = True,
        n_centers: int | None = None,
        cv: Any = None,
        scoring: str | None = None,
        alpha_per_target: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.fit_intercept = fit_intercept
        self.n_centers = n_centers
        self.cv = cv
        self.scoring = scoring
        self.alpha_per_target = alpha_per_target
        self.n_jobs = n_jobs

    def _gammas(self, x: Matrix) -> list[float | None]:
        """None leaves the search to Rust. Other kernels try steps from the size of a row."""
        if self.gamma is not None and self._has_gamma():
            return list(as_list(self.gamma))
        if self._native_form(x) or not self._has_gamma():
            return [None]
        values = np.abs(x.data if sparse.issparse(x) else x)
        size = np.sum(values ** (1 if self.kernel in ("laplacian", "chi2") else 2), dtype=float)
        return [x.shape[0] / (size or 1) * 3.0**step for step in range(-3, 3)]

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Scores every α at each γ, and fits all the rows at the best."""
        data = self._start(X, y, sample_weight)
        if len(data.y) == 1:
            raise ValueError("Choosing alpha needs at least 2 rows, but X has 1 sample.")
        settings: Settings = {
            "grid": None if self.alphas is None else as_list(self.alphas),
            "score": REGRESSION_SCORES.get(self.scoring or "", "mse"),
            "per_target": self.alpha_per_target,
        }
        if self.cv is not None and not isinstance(self.cv, str):
            splits = _search.as_splits(check_cv(self.cv).split(data.x, data.y), len(data.y))
            settings |= {"criterion": "kfold", "splits": splits}
        attempts = (self._attempt(data, gamma, settings) for gamma in self._gammas(data.x))
        fit, gamma, rows = max(attempts, key=lambda attempt: _scores(attempt[0])[1].sum())
        scores, top = _scores(fit)
        if self.alpha_per_target and data.y.ndim > 1:
            self.alpha_, self.best_score_, self.cv_scores_ = fit.alphas, top, scores
        else:
            self.alpha_, self.best_score_ = fit.alphas[0], top.mean()
            self.cv_scores_ = scores.mean(axis=0)
        self.alphas_ = fit.selection["alphas"]
        if self.alphas is not None:
            _search.warn_at_edge(self.alphas_, fit.alphas)
        return self._store(data, fit, gamma, rows)


def _scores(fit: _native.Fit) -> tuple[Floats, Floats]:
    """Each target's scores, where higher is better, and the one that was chosen."""
    scores = fit.selection["scores"] * (-1 if fit.selection["is_loss"] else 1)
    return scores, scores[np.arange(len(scores)), fit.selection["chosen"]]
