"""Regression that learns a penalty for each group of features."""

from __future__ import annotations

from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import check_cv
from sklearn.utils._param_validation import StrOptions

from . import _native, _penalty, _search
from ._base import SHAPE_CONSTRAINTS, Backend, Constraints, LinearModel, Regressor
from ._cv import REGRESSION_SCORES, Splits
from ._inputs import Data, Floats, Matrix
from ._training import Settings, record


class GroupRidgeCV(Regressor):
    """Ridge regression that learns a penalty for each group of features.

    This is banded ridge, and with the indicators of ids as groups, a linear mixed model.

    Parameters
    ----------
    groups : array-like of shape (n_features,) or dict, default=None
        A label for each feature, or for each column name. None is one group.
    cv : "evidence", "gcv", "loo", None, int, splitter or iterable of splits, default="evidence"
        What the penalties are to be best by. "evidence" is the marginal likelihood (REML), and
        far the fastest. None is leave-one-out, and an integer that many folds of consecutive rows.
    alpha_per_target : bool, default=False
        Learn a set of penalties for each target.
    fit_intercept : bool, default=True
        Fit an unpenalised intercept.
    scoring : str, default=None
        For held-out rows: "neg_mean_squared_error", as None is, "neg_mean_absolute_error", "r2"
        or "correlation".
    {shape}
    {extras}

    Attributes
    ----------
    groups_ : ndarray of shape (n_groups,)
        The labels, sorted.
    group_alphas_, group_df_ : ndarray of shape (n_groups,) or (n_targets, n_groups)
        Each group's penalty and effective degrees of freedom, by target if ``alpha_per_target``.
    group_prior_variances_ : ndarray of shape (n_groups,) or (n_targets, n_groups)
        The variance of each group's coefficients, by target if y has two dimensions.
    noise_variance_ : float or ndarray of shape (n_targets,)
    criterion_ : str
        "kfold" in place of "evidence" where X is too large in both directions for that. The
        degrees of freedom and the variances are then NaN.
    coef_, intercept_, n_features_in_, feature_names_in_
        As for :class:`Ridge`.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **LinearModel._parameter_constraints,
        **SHAPE_CONSTRAINTS,
        "groups": ["array-like", None],
        "cv": [StrOptions({"evidence", "gcv", "loo"}), "cv_object"],
        "alpha_per_target": ["boolean"],
        "scoring": [StrOptions(set(REGRESSION_SCORES)), None],
    }

    groups_: NDArray[Any]
    group_alphas_: Floats
    group_df_: Floats
    group_prior_variances_: Floats
    noise_variance_: Any
    criterion_: str

    def __init__(
        self,
        groups: Any = None,
        cv: Splits = "evidence",
        alpha_per_target: bool = False,
        *,
        fit_intercept: bool = True,
        scoring: Literal["neg_mean_squared_error", "neg_mean_absolute_error", "r2", "correlation"]
        | None = None,
        penalty_matrix: Matrix = None,
        prior_mean: Any = None,
        bounds: Any = None,
        penalty_factors: ArrayLike | None = None,
        standardize: bool = False,
        backend: Backend = "faer",
        n_jobs: int | None = None,
    ) -> None:
        self.groups = groups
        self.cv = cv
        self.alpha_per_target = alpha_per_target
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.penalty_matrix = penalty_matrix
        self.prior_mean = prior_mean
        self.bounds = bounds
        self.penalty_factors = penalty_factors
        self.standardize = standardize
        self.backend = backend
        self.n_jobs = n_jobs

    def _members(self, features: int) -> tuple[NDArray[Any], list[list[int]]]:
        """The labels, and the columns of each."""
        given = [0] * features if self.groups is None else self.groups
        labels = np.asarray(_penalty.by_feature(self, "groups", given, None), dtype=object)
        if labels.shape != (features,):
            raise ValueError(
                f"groups must have one label for each of the {features} features, but has shape "
                f"{labels.shape}. A feature can be in only one group."
            )
        for j, label in enumerate(labels):
            if not np.isscalar(label) or label != label:
                name = getattr(self, "feature_names_in_", range(features))[j]
                raise ValueError(f"groups has {label!r} for feature {name!r}. Give it one label.")
        distinct, codes = np.unique(labels.tolist(), return_inverse=True)
        parts = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        return distinct, [part.tolist() for part in parts]

    def _solve(self, source: Data | bytes, like: Data, **folds: Any) -> Self:
        criterion = "kfold" if folds else self.cv or "loo"
        if isinstance(source, bytes) and criterion not in ("evidence", "gcv"):
            raise ValueError("Rows that come in batches need cv='evidence' or cv='gcv'.")
        if self.scoring is not None and criterion in ("evidence", "gcv"):
            raise ValueError(f"cv='{self.cv}' is a score of its own. Leave scoring as None.")
        if self.bounds is not None and criterion in ("loo", "gcv"):
            raise ValueError("With bounds, cv must be 'evidence' or folds, such as cv=5.")
        labels, members = self._members(like.x.shape[1])
        settings: Settings = {
            **self._settings(),
            **folds,
            "groups": members,
            "criterion": criterion,
            "score": REGRESSION_SCORES.get(self.scoring or "", "mse"),
            "per_target": self.alpha_per_target,
        }
        fit = _native.Plan(**settings).fit(source, "quick" if isinstance(source, Data) else "none")
        found, by_target = fit.groups, 0 if like.y.ndim == 1 else slice(None)
        own = by_target if self.alpha_per_target else 0
        self.groups_, self.criterion_ = labels, found["criterion"]
        self.group_alphas_, self.group_df_ = found["alphas"][own], found["df"][own]
        self.group_prior_variances_ = found["prior_variances"][by_target]
        self.noise_variance_ = found["noise_variances"][by_target]
        self._store(fit.coef, fit.intercept, like)
        self._training = record(settings, fit, source)
        return self

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learns the penalties, and fits all the rows with them.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array-like of shape (n_samples,), default=None
            The relative precision of each row. Weight 0 is the row deleted.
        groups : array-like of shape (n_samples,), default=None
            The group of each row, for a splitter such as ``GroupKFold``.
        """
        data = self._start(X, y, sample_weight)
        if len(data.y) == 1:
            raise ValueError("Learning penalties needs at least 2 rows, but X has 1 sample.")
        if self.cv is None or isinstance(self.cv, str):
            if groups is not None:
                raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold().")
            return self._solve(data, data)
        splits = check_cv(self.cv).split(data.x, data.y, groups)
        return self._solve(data, data, splits=_search.as_splits(splits, len(data.y)))

    def partial_fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Adds a batch of rows. The model is that of one ``fit`` on all the rows so far."""
        self._check_params()
        return self._add(self._data(X, y, sample_weight, reset=not hasattr(self, "_training")))
