"""What all the estimators share: checks, fitted attributes, prediction and statistics."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import Interval, StrOptions, make_constraint
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from . import _labels, _native, _penalty
from ._inputs import Data, Floats, Matrix, as_array, as_data, as_features, as_list, as_targets
from ._summary import Summary
from ._training import Linear, Record, Settings, Training, accumulated, describe

Constraints = dict[str, list[Any]]
Backend: TypeAlias = Literal["faer", "nalgebra", "ndarray"]
ClassWeight: TypeAlias = dict[Any, float] | Literal["balanced"] | None

SHAPE_CONSTRAINTS: Constraints = {
    "penalty_matrix": ["array-like", "sparse matrix", None],
    "prior_mean": ["array-like", Real, None],
    "bounds": ["array-like", None],
}

SHAPE = """penalty_matrix : {array-like, sparse} of shape (n_features, n_features), default=None
        A in the penalty ``(β - m)ᵀ A (β - m)``: symmetric and semi-definite. None is the identity.
    prior_mean : float, dict or array-like of shape (n_features,), default=None
        m, which the coefficients shrink toward. It may also have a row for each target.
    bounds : tuple or dict, default=None
        ``(lower, upper)``, each a number, None or one for each feature. Or ``(low, high)`` for
        each feature, in a list or by column name."""

EXTRAS = """penalty_factors : array-like of shape (n_features,) or dict, default=None
        Multiplies each feature's penalty. 0 leaves a feature unpenalised. A dict or a Series goes
        by column name.
    standardize : bool, default=False
        Penalise as if each feature had variance 1. ``coef_`` stays in the data's own units.
    backend : {"faer", "nalgebra", "ndarray"}, default="faer"
        The library that runs the linear algebra.
    n_jobs : int, default=None
        The most threads to use. -1 is every core, and so is None unless ``RAYON_NUM_THREADS``
        or ``OMP_NUM_THREADS`` is set."""


@cache
def _rules(estimator: Any) -> list[tuple[str, object, list[Any]]]:
    """Each parameter's name, default and constraints."""
    parameters = inspect.signature(estimator.__init__).parameters
    return [
        (name, parameters[name].default, [make_constraint(option) for option in options])
        for name, options in estimator._parameter_constraints.items()
        if name in parameters
    ]


def _columns(values: Floats) -> Floats:
    """A column for each target, even if there is one."""
    return np.asarray(values, np.float64).reshape(len(values), -1)


class LinearModel(BaseEstimator):
    """A linear model that Rust fits."""

    _parameter_constraints: ClassVar[Constraints] = {
        "fit_intercept": ["boolean"],
        "penalty_factors": ["array-like", None],
        "standardize": ["boolean"],
        "backend": [StrOptions({"faer", "nalgebra", "ndarray"})],
        "n_jobs": [
            Interval(Integral, 1, None, closed="left"),
            Interval(Integral, None, -1, closed="right"),
            None,
        ],
    }

    fit_intercept: bool
    penalty_factors: ArrayLike | None
    standardize: bool
    backend: Backend
    n_jobs: int | None
    penalty_matrix: Matrix = None
    prior_mean: Any = None
    bounds: Any = None

    coef_: Floats
    intercept_: Any
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    _training: Record

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__doc__ = cls.__doc__ and cls.__doc__.replace("{extras}", EXTRAS).replace(
            "{shape}", SHAPE
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(old := state.get("_training"), Training):
            self._training = old.record

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _check_params(self) -> None:
        """scikit-learn's check takes longer than a small fit, so it runs only to raise."""
        kind: type = type(self)
        for name, default, options in _rules(kind):
            value = getattr(self, name)
            if value is not default and not any(one.is_satisfied_by(value) for one in options):
                self._validate_params()

    def _settings(self) -> Settings:
        """The arguments of ``_native.Plan`` apart from the penalty."""
        settings: Settings = {
            "intercept": self.fit_intercept,
            "standardize": self.standardize,
            "backend": self.backend,
            "jobs": self.n_jobs,
        }
        if hasattr(self, "feature_names_in_"):
            settings["names"] = self.feature_names_in_.tolist()
        if (factors := self.penalty_factors) is not None:
            settings["factors"] = as_list(_penalty.by_feature(self, "penalty_factors", factors, 1))
        if self.penalty_matrix is not None:
            settings["matrix"] = _penalty.matrix(self, self.penalty_matrix)
        if self.prior_mean is not None:
            settings["prior"] = _penalty.prior(self, self.prior_mean)
        if self.bounds is not None:
            settings["bounds"] = _penalty.bounds(self, self.bounds)
        return settings

    def _engine(self) -> _native.Plan:
        """For work that has no penalty."""
        names = getattr(self, "feature_names_in_", None)
        return _native.Plan(backend=self.backend, jobs=self.n_jobs, names=names)

    def _features(self, X: Matrix, *, reset: bool) -> Matrix:
        """Converts X, and records or checks its width and its column names."""
        unnamed = type(X) is np.ndarray and not hasattr(self, "feature_names_in_")
        if not unnamed:
            validate_data(self, X, reset=reset, skip_check_array=True, ensure_2d=False)
        x = as_features(X, self)
        if reset:
            self.n_features_in_ = x.shape[1]
            # scikit-learn records only names that are text.
            self.__dict__.pop("_numbered", None)
            if hasattr(X, "iloc") and not hasattr(self, "feature_names_in_"):
                self._numbered = X.columns.tolist()
        elif x.shape[1] != (expected := getattr(self, "n_features_in_", x.shape[1])):
            raise ValueError(
                f"X has {x.shape[1]} features, but {type(self).__name__} is expecting "
                f"{expected} features as input."
            )
        return x

    def _data(self, X: Matrix, y: Any, sample_weight: Any, *, reset: bool) -> Data:
        """Converts training rows. ``reset`` starts a new fit."""
        raise NotImplementedError

    def _batch(self, X: Matrix, y: Any, sample_weight: Any) -> Data:
        """Converts some of the rows of a fit that has begun."""
        return self._data(X, y, sample_weight, reset=False)

    def _start(self, X: Matrix, y: Any, sample_weight: Any) -> Data:
        """Begins a fit. If it fails, the estimator is unfitted, not half old and half new."""
        self._check_params()
        for name in ("coef_", "_training"):
            self.__dict__.pop(name, None)
        return self._data(X, y, sample_weight, reset=True)

    def _solve(self, source: Data | bytes, like: Data) -> Self:
        """Fits rows, or an accumulator of rows such as ``like``."""
        raise NotImplementedError

    def _add(self, data: Data) -> Self:
        """Fits the rows so far and ``data``. A batch that is refused changes nothing."""
        plan = self._engine()
        total = plan.accumulate(data)
        if hasattr(self, "_training"):
            earlier = accumulated(self._training, data, self._linear())
            total = plan.merge(earlier, total)
        return self._solve(total, data)

    def _store(self, coef: Floats, intercept: Floats, like: Data) -> None:
        """Sets the model, in scikit-learn's shapes and dtype for rows such as ``like``."""
        coef, intercept = coef.astype(like.dtype), intercept.astype(like.dtype)
        self.coef_ = coef[0] if len(coef) == 1 else coef
        if not self.fit_intercept:
            self.intercept_ = 0.0
        else:
            self.intercept_ = intercept[0] if like.y.ndim == 1 and not like.classes else intercept

    def _linear(self) -> Linear:
        """The model in float64, whatever shapes ``_store`` gave it."""
        coef = np.array(self.coef_, np.float64, ndmin=2)
        return coef, np.zeros(len(coef)) + self.intercept_

    def _scores(self, X: Matrix) -> Floats:
        """X·coef + intercept. It reads the attributes, which callers may have replaced."""
        if not hasattr(self, "coef_"):
            check_is_fitted(self)
        x, coef = self._features(X, reset=False), np.asarray(self.coef_)
        if coef.shape[-1] != x.shape[1]:
            raise ValueError(f"X has {x.shape[1]} features, but coef_ has shape {coef.shape}.")
        scores = self._engine().predict(
            x, np.asarray(coef, np.float64), np.asarray(self.intercept_, np.float64)
        )
        return scores.astype(np.float32) if x.dtype == coef.dtype == np.float32 else scores

    def summary(
        self, X: Matrix = None, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Summary:
        """The fit's held-out error, degrees of freedom and coefficients. Print it to read it.

        The estimators whose names end in CV keep these figures as they fit.

        Parameters
        ----------
        X, y, sample_weight : optional
            The training data again, which the others need once. The figures are then kept.
        """
        check_is_fitted(self)
        data = None if X is None else self._data(X, y, sample_weight, reset=False)
        return Summary.of(self, self._statistics(data))

    def _statistics(self, data: Data | None = None) -> dict[str, Any]:
        training = self._training
        if data is None and (kept := training["statistics"]) is not None:
            return kept
        if (source := data or training["accumulator"]) is None:
            raise ValueError(
                f"{type(self).__name__} keeps nothing of its rows. Pass them once to "
                "summary(X, y), or for intervals pass other rows to calibrate(X, y). RidgeCV and "
                "RidgeClassifierCV need neither, and take a single alpha as alphas=[alpha]."
            )
        training["statistics"] = found = describe(training, source, self._linear())
        return found


class Regressor(RegressorMixin, LinearModel):
    """A linear model of numeric targets."""

    _multi_output: ClassVar[bool] = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._multi_output
        return tags

    def _data(self, X: Matrix, y: Any, sample_weight: Any, *, reset: bool) -> Data:
        x = self._features(X, reset=reset)
        return as_data(x, as_targets(y, self, multi_output=self._multi_output), sample_weight)

    def predict(self, X: Matrix) -> Floats:
        """Predictions, of shape (n_samples,) for one target and (n_samples, n_targets) for more."""
        return self._scores(X)

    def predict_interval(self, X: Matrix, level: float = 0.95) -> tuple[Floats, Floats]:
        """Bounds that hold a new observation with probability ``level``.

        They come from the held-out residuals of rows with similar predictions: those of the splits
        in ``cv``, else of leave-one-out, or those given to :meth:`calibrate`. An estimator whose
        name does not end in CV needs that, or ``summary(X, y)``, first.

        Returns
        -------
        lower, upper : ndarray
            Each has the shape of ``predict(X)``.
        """
        centre = self._scores(X)
        if not (intervals := self._training["intervals"] or self._statistics()["intervals"]):
            raise ValueError(
                "This fit has no held-out residuals to give intervals. Pass the training data to "
                "summary(X, y), or other rows to calibrate(X, y)."
            )
        ends = _native.interval_ends(intervals, level, _columns(centre))
        lower, upper = (end.reshape(centre.shape).astype(centre.dtype, copy=False) for end in ends)
        return lower, upper

    def calibrate(self, X: Matrix, y: ArrayLike) -> Self:
        """Bases :meth:`predict_interval` on the errors for these rows, which were not fitted.

        This gives intervals to a model from ``partial_fit`` or from a cluster.
        """
        predicted = self._scores(X)
        observed = as_data(predicted, as_targets(y, self), None).y
        if observed.size != predicted.size:
            raise ValueError(f"y has shape {observed.shape}, but predictions {predicted.shape}.")
        pair = _columns(observed.reshape(predicted.shape)), _columns(predicted)
        self._training["intervals"] = _native.intervals_from(*pair)
        return self


def _has_probability(classifier: Classifier) -> bool:
    if not classifier.probability:
        raise AttributeError("Probabilities need probability=True.")
    return True


Method = TypeVar("Method", bound=Callable[..., Any])
with_probability: Callable[[Method], Method] = available_if(_has_probability)


class Classifier(ClassifierMixin, LinearModel):
    """A linear model of a ±1 target for each class."""

    _parameter_constraints: ClassVar[Constraints] = {
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "probability": ["boolean"],
    }

    class_weight: ClassWeight
    classes_: NDArray[Any]
    probability = False
    _multilabel = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _data(self, X: Matrix, y: Any, sample_weight: Any, *, reset: bool) -> Data:
        x, y = self._features(X, reset=reset), as_array(y, self)
        if _labels.is_multilabel(y):
            if reset:
                self.classes_, self._multilabel = np.arange(y.shape[1]), True
            elif not self._multilabel:
                raise ValueError("y must be one column of labels here. Multilabel data needs fit.")
            return _labels.multilabel_data(x, y, sample_weight, self.class_weight)
        labels = y if y.ndim == 1 else column_or_1d(y, warn=True)
        if reset:
            (self.classes_, codes), self._multilabel = _labels.encode(labels), False
        else:
            codes = _labels.encode_among(labels, self.classes_)
        return _labels.class_data(
            as_data(x, codes, sample_weight), self.classes_, self.class_weight
        )

    def _settings(self) -> Settings:
        return super()._settings() | {"probability": bool(self.probability)}

    def _expect(self, classes: ArrayLike | None) -> None:
        """Fixes the classes before the rows come, in batches that may each lack some."""
        if classes is None:
            raise ValueError("classes must be passed on the first call: every label that occurs.")
        self.classes_, self._multilabel = np.unique(classes), False

    def _batch(self, X: Matrix, y: Any, sample_weight: Any) -> Data:
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all the rows at once. Pass a dict of weights, "
                "such as sklearn.utils.compute_class_weight gives."
            )
        return super()._batch(X, y, sample_weight)

    def _odds(self) -> bytes | None:
        """The calibration. A model may have been given its coefficients, and have no training."""
        return self._training["odds"] if self.probability and hasattr(self, "_training") else None

    def decision_function(self, X: Matrix) -> Floats:
        """A score for each class. Two classes share one, which is above 0 for ``classes_[1]``.

        With ``probability=True`` the scores are the calibrated log-odds.
        """
        scores = self._scores(X)
        if (odds := self._odds()) is None:
            return scores
        found = _native.calibrated(odds, _columns(scores), as_odds=True)
        return found.reshape(scores.shape).astype(scores.dtype, copy=False)

    @with_probability
    def predict_proba(self, X: Matrix) -> Floats:
        """The probability of each class, or of each label, with ``probability=True``."""
        scores = self._scores(X)
        if (odds := self._odds()) is None:
            raise NotFittedError(
                "This fit has no held-out scores to give probabilities. Call fit with "
                "probability=True, or pass rows that were not fitted to calibrate(X, y)."
            )
        found = _native.calibrated(odds, _columns(scores), as_odds=False)
        return found.astype(scores.dtype, copy=False)

    @with_probability
    def predict_log_proba(self, X: Matrix) -> Floats:
        """The logarithm of :meth:`predict_proba`."""
        with np.errstate(divide="ignore"):
            logs: Floats = np.log(self.predict_proba(X))
        return logs

    @with_probability
    def calibrate(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Bases the probabilities on the scores of these rows, which were not fitted.

        This gives probabilities to a model from ``partial_fit`` or from a cluster.
        """
        scores, data = _columns(self._scores(X)), self._data(X, y, sample_weight, reset=False)
        targets, weights = _native.targets(data), as_list(_native.row_weights(data))
        self._training["odds"] = _native.calibration_from(
            targets, scores, weights, self._multilabel
        )
        return self

    def predict(self, X: Matrix) -> NDArray[Any]:
        """The class with the highest score, or a 0 or 1 for each label of a multilabel fit."""
        return _labels.decide(self.decision_function(X), self.classes_, self._multilabel)
