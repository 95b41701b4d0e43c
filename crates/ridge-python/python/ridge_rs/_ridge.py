"""Regression and classification at a given penalty."""

from __future__ import annotations

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions

from . import _native
from ._base import (
    SHAPE_CONSTRAINTS,
    Backend,
    Classifier,
    ClassWeight,
    Constraints,
    LinearModel,
    Regressor,
)
from ._inputs import Data, Matrix, as_list
from ._training import Settings, record

# scikit-learn's names choose how to approximate one answer, and "auto" finds that answer.
_SOLVERS = {
    **dict.fromkeys(["auto", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"], "auto"),
    **{name: name for name in ["svd", "eigen", "qr", "cg"]},
}
Solver: TypeAlias = Literal[
    "auto", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs", "svd", "eigen", "qr", "cg"
]
_DEFAULT_TOL = 1e-4


class _FixedPenalty(LinearModel):
    _parameter_constraints: ClassVar[Constraints] = {
        **LinearModel._parameter_constraints,
        "alpha": [Interval(Real, 0, None, closed="left"), "array-like"],
        "copy_X": ["boolean"],
        "max_iter": [Interval(Integral, 1, None, closed="left"), None],
        "tol": [Interval(Real, 0, None, closed="left")],
        "solver": [StrOptions(set(_SOLVERS))],
        "positive": ["boolean"],
        "random_state": ["random_state"],
        **SHAPE_CONSTRAINTS,
    }

    n_iter_: NDArray[np.int32]
    solver_: str

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = _DEFAULT_TOL,
        solver: Solver = "auto",
        positive: bool = False,
        random_state: int | np.random.RandomState | None = None,
        penalty_matrix: Matrix = None,
        prior_mean: Any = None,
        bounds: Any = None,
        penalty_factors: ArrayLike | None = None,
        standardize: bool = False,
        backend: Backend = "faer",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.penalty_matrix = penalty_matrix
        self.prior_mean = prior_mean
        self.bounds = bounds
        self.penalty_factors = penalty_factors
        self.standardize = standardize
        self.backend = backend
        self.n_jobs = n_jobs

    def _settings(self) -> Settings:
        settings = super()._settings()
        settings["solver"] = _SOLVERS[self.solver]
        if self.positive and self.bounds is not None:
            raise ValueError("positive=True is a lower bound of 0. Put that in bounds instead.")
        if self.positive or self.bounds is not None:
            if self.solver not in ("auto", "lbfgs"):
                raise ValueError(
                    f"solver='{self.solver}' does not support positive fitting or bounds. "
                    "Use solver='auto'."
                )
            settings["solver"] = "positive"
        elif self.solver == "lbfgs":
            raise ValueError("'lbfgs' solver can be used only when positive=True. Use 'auto'.")
        # Left alone, tol must not cost accuracy: Rust's own is far tighter.
        settings["iteration"] = None if self.tol == _DEFAULT_TOL else self.tol, self.max_iter
        return settings

    def _solve(self, source: Data | bytes, like: Data) -> Self:
        settings, alphas = self._settings(), as_list(self.alpha)
        if len(alphas) not in (1, like.targets):
            raise ValueError(
                "Number of targets and number of penalties do not correspond: "
                f"{len(alphas)} != {like.targets}"
            )
        # Probabilities take a held-out pass, which gives the statistics too.
        wanted = "quick" if settings.get("probability") and isinstance(source, Data) else "none"
        try:
            fit = _native.Plan(**settings, alphas=alphas).fit(source, wanted)
        except _native.NotConvergedError:
            if self.max_iter is None or self.tol != _DEFAULT_TOL:
                raise
            settings["iteration"] = self.tol, self.max_iter
            fit = _native.Plan(**settings, alphas=alphas).fit(source, wanted)
            message = (
                f"max_iter={self.max_iter} is too few for full accuracy, so the fit stopped at "
                f"tol={self.tol}. Raise max_iter, or leave it out."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._store(fit.coef, fit.intercept, like)
        self.n_iter_, self.solver_ = fit.iterations, fit.solver
        self._training = record(settings, fit, source)
        return self

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. The inputs are read in place and never changed.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array-like of shape (n_samples,), default=None
            Weight 2 is the row twice, and weight 0 is the row deleted.
        """
        data = self._start(X, y, sample_weight)
        return self._solve(data, data)


class Ridge(Regressor, _FixedPenalty):
    """Linear regression that minimises ``Σ w (y - b - x·β)² + alpha Σ β²``.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The penalty, 0 or more. 0 is least squares.
    fit_intercept : bool, default=True
        Fit an unpenalised intercept. Otherwise the fit goes through the origin.
    copy_X : bool, default=True
        Has no effect: X is neither copied nor changed.
    max_iter : int, default=None
        The most steps of conjugate gradients. Stopping short of ``tol`` is an error.
    tol : float, default=1e-4
        The relative residual at which conjugate gradients stop, on large sparse data. At the
        default they go on to full accuracy, or warn if ``max_iter`` is too few for that.
    solver : str, default="auto"
        "auto" takes the fastest method that is accurate for the data, and so do "cholesky",
        "lsqr", "sparse_cg", "sag", "saga" and "lbfgs". "svd", "eigen", "qr" and "cg" force one.
    positive : bool, default=False
        Keep every coefficient at 0 or above.
    random_state : int or RandomState, default=None
        Has no effect: no solver is random.
    {shape}
    {extras}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    n_iter_ : ndarray of shape (n_targets,)
        The solver's steps: 1 for a direct method.
    solver_ : str
        The method that ran.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Set when X has column names that are all strings.

    Examples
    --------
    >>> from ridge_rs import Ridge
    >>> Ridge(alpha=2.0).fit([[0], [1], [2]], [0, 2, 4]).coef_.round(6)
    array([1.])
    """

    def partial_fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Adds a batch of rows. The model is that of one ``fit`` on all the rows so far.

        Memory is O(n_features²) for any number of rows.
        """
        self._check_params()
        return self._add(self._data(X, y, sample_weight, reset=not hasattr(self, "_training")))


class RidgeClassifier(Classifier, _FixedPenalty):
    """Classification by ridge regression on a target of ±1 for each class.

    Parameters
    ----------
    alpha, fit_intercept, copy_X, max_iter, tol, solver, positive, random_state
        As for :class:`Ridge`.
    class_weight : dict or "balanced", default=None
        Multiplies the weights of each class's rows. "balanced" gives every class the same total.
    probability : bool, default=False
        Calibrate the scores on held-out rows. That gives ``predict_proba``, and ``predict`` then
        names the most probable class.
    {shape}
    {extras}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classes, n_features), or (n_features,) for two classes
    intercept_ : float or ndarray
    n_iter_, solver_, n_features_in_, feature_names_in_
        As for :class:`Ridge`.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **_FixedPenalty._parameter_constraints,
        **Classifier._parameter_constraints,
    }

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = _DEFAULT_TOL,
        class_weight: ClassWeight = None,
        solver: Solver = "auto",
        positive: bool = False,
        random_state: int | np.random.RandomState | None = None,
        probability: bool = False,
        penalty_matrix: Matrix = None,
        prior_mean: Any = None,
        bounds: Any = None,
        penalty_factors: ArrayLike | None = None,
        standardize: bool = False,
        backend: Backend = "faer",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            alpha,
            fit_intercept=fit_intercept,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            solver=solver,
            positive=positive,
            random_state=random_state,
            penalty_matrix=penalty_matrix,
            prior_mean=prior_mean,
            bounds=bounds,
            penalty_factors=penalty_factors,
            standardize=standardize,
            backend=backend,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight
        self.probability = probability

    def partial_fit(
        self,
        X: Matrix,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Adds a batch of rows. The model is that of one ``fit`` on all the rows so far.

        The first call needs ``classes``: every label that any batch will hold.
        """
        self._check_params()
        if not hasattr(self, "_training"):
            self._features(X, reset=True)
            self._expect(classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes must stay {self.classes_.tolist()}, as on the first call.")
        return self._add(self._batch(X, y, sample_weight))
