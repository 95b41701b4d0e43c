"""Ridge regression whose penalty comes from the data's own evidence."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval

from . import _native
from ._base import Backend, Constraints, LinearModel, Regressor
from ._inputs import Data, Floats, Matrix, as_features
from ._training import record

_NOT_NEGATIVE = Interval(Real, 0, None, closed="left")


class BayesianRidge(Regressor):
    """Bayesian linear regression, with gamma priors on the noise and coefficient precisions.

    MacKay's updates find both precisions. The model is ridge at the penalty ``lambda_ / alpha_``.

    Parameters
    ----------
    max_iter : int, default=300
        The most updates.
    tol : float, default=1e-3
        Stop when an update moves the coefficients by less than this, summed.
    alpha_1, alpha_2 : float, default=1e-6
        The shape and the rate of the prior on the noise precision.
    lambda_1, lambda_2 : float, default=1e-6
        The shape and the rate of the prior on the coefficients' precision.
    alpha_init, lambda_init : float, default=None
        Where the updates start. None is 1 / var(y), and 1.
    compute_score : bool, default=False
        Keep the log marginal likelihood of every update in ``scores_``.
    fit_intercept : bool, default=True
        Fit an unpenalised intercept.
    copy_X : bool, default=True
        Has no effect: X is neither copied nor changed.
    verbose : bool, default=False
        Print when the updates have converged.
    {extras}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The posterior mean.
    sigma_ : ndarray of shape (n_features, n_features)
        The posterior covariance.
    intercept_ : float
    alpha_, lambda_ : float
        The precisions of the noise and of the coefficients.
    scores_ : ndarray of shape (n_iter_ + 1,)
    n_iter_ : int
    X_offset_, X_scale_ : ndarray of shape (n_features,)
        The features' means (zeros without an intercept), and ones.
    n_features_in_, feature_names_in_
        As for :class:`Ridge`.
    """

    _multi_output = False
    _parameter_constraints: ClassVar[Constraints] = {
        **LinearModel._parameter_constraints,
        **{name: [_NOT_NEGATIVE] for name in ("alpha_1", "alpha_2", "lambda_1", "lambda_2")},
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "alpha_init": [None, _NOT_NEGATIVE],
        "lambda_init": [None, _NOT_NEGATIVE],
        "compute_score": ["boolean"],
        "copy_X": ["boolean"],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        *,
        max_iter: int = 300,
        tol: float = 1e-3,
        alpha_1: float = 1e-6,
        alpha_2: float = 1e-6,
        lambda_1: float = 1e-6,
        lambda_2: float = 1e-6,
        alpha_init: float | None = None,
        lambda_init: float | None = None,
        compute_score: bool = False,
        fit_intercept: bool = True,
        copy_X: bool = True,
        verbose: bool = False,
        penalty_factors: ArrayLike | None = None,
        standardize: bool = False,
        backend: Backend = "faer",
        n_jobs: int | None = None,
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.alpha_1 = alpha_1
        self.alpha_2 = alpha_2
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.alpha_init = alpha_init
        self.lambda_init = lambda_init
        self.compute_score = compute_score
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.verbose = verbose
        self.penalty_factors = penalty_factors
        self.standardize = standardize
        self.backend = backend
        self.n_jobs = n_jobs

    def _solve(self, source: Data | bytes, like: Data) -> Self:
        """Fits rows, or an accumulator of rows such as ``like``."""
        settings, dtype = self._settings(), like.dtype
        fit, found = _native.Plan(**settings).fit_hyperpriors(
            source,
            noise=(self.alpha_1, self.alpha_2, self.alpha_init),
            coefficients=(self.lambda_1, self.lambda_2, self.lambda_init),
            tolerance=self.tol,
            max_iterations=self.max_iter,
        )
        self.alpha_, self.lambda_ = map(dtype.type, found["precisions"])
        self.n_iter_: int = len(found["scores"]) - 1
        self.scores_ = found["scores"] if self.compute_score else []
        self.sigma_: Floats = found["covariance"].astype(dtype, copy=False)
        offset = found["centre"] if self.fit_intercept else np.zeros_like(found["centre"])
        self.X_offset_: Floats = offset.astype(dtype, copy=False)
        self.X_scale_: Floats = np.ones_like(self.X_offset_)
        self._store(fit.coef, fit.intercept, like)
        self._training = record(settings, fit, source)
        if self.verbose and found["converged"]:
            print(f"Converged after {self.n_iter_} iterations")
        return self

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model to one target. Weights count as repeated rows."""
        data = self._start(X, y, sample_weight)
        return self._solve(data, data)

    @overload
    def predict(self, X: Matrix, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: Matrix, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: Matrix, return_std: bool = False) -> Any:
        """The predictive mean, and with ``return_std`` also its standard deviation."""
        mean = self._scores(X)
        if not return_std:
            return mean
        covariance, centre = (np.asarray(a, np.float64) for a in (self.sigma_, self.X_offset_))
        spread = self._engine().spread(as_features(X), covariance, centre, 1 / float(self.alpha_))
        return mean, spread.astype(mean.dtype, copy=False)
