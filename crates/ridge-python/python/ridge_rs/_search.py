"""Choosing α by scikit-learn's conventions for splitters and scorers.

Rust computes the common scores itself. Any other scorer is called here, on Rust's held-out
predictions or on its path of models for each split.
"""

import inspect
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import _safe_indexing

from . import _labels, _native
from ._inputs import Data, Floats, Matrix
from ._training import Settings

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


class GridEdgeWarning(UserWarning):
    """The best penalty is the least or the greatest of ``alphas``, so a better may lie beyond."""


def warn_at_edge(grid: Floats, chosen: Floats) -> None:
    """Nothing lies beyond 0, and a grid of one value is no search."""
    ends = {"lowest": grid.min(), "highest": grid.max()}
    counts = {end: np.sum(chosen == alpha) for end, alpha in ends.items() if alpha > 0}
    places = [
        f"the {end} of alphas, {ends[end]:g}"
        + f", for {count} of {len(chosen)} targets" * (len(chosen) > 1)
        for end, count in counts.items()
        if count
    ]
    if places and grid.min() < grid.max():
        message = (
            f"The best alpha is at an end: {' and '.join(places)}. A better one may lie beyond. "
            "Widen alphas, or leave it out to search the data's whole range."
        )
        warnings.warn(message, GridEdgeWarning, stacklevel=4)


def best(scores: Floats) -> NDArray[np.intp]:
    """For each row, the first of its highest scores. One that is not finite never wins."""
    finite = np.isfinite(scores)
    if not finite.any(axis=1).all():
        raise ValueError(
            "No alpha has a finite score. Use more rows, fewer folds or other scoring."
        )
    first: NDArray[np.intp] = np.where(finite, scores, -np.inf).argmax(axis=1)
    return first


def as_splits(splits: Iterator[tuple[Any, Any]], rows: int) -> list[Split]:
    """Row numbers, from whatever indexes an array: masks and negative indices too."""
    numbers = np.arange(rows)
    return [(numbers[np.asarray(train)], numbers[np.asarray(test)]) for train, test in splits]


def correlation(observed: Any, predicted: Any, sample_weight: Any = None) -> float:
    """The metric that stands for ``scoring="correlation"`` where metadata is routed.

    Rust computes that score itself, unless the routing withholds the weights.
    """
    y, fit = (
        values - np.average(values, 0, sample_weight)
        for values in map(np.asarray, (observed, predicted))
    )
    yy, ff, yf = (np.average(product, 0, sample_weight) for product in (y * y, fit * fit, y * fit))
    return float(np.mean(yf / np.where(yy * ff > 0, np.sqrt(yy * ff), np.inf)))


def takes_weights(scorer: Any) -> bool:
    """Whether a scorer has a ``sample_weight``. Warns if not."""
    if hasattr(scorer, "_accept_sample_weight"):
        accepts = bool(scorer._accept_sample_weight())
    else:
        parameters = inspect.signature(scorer).parameters.values()
        accepts = any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)
    if not accepts:
        message = f"The scoring {scorer} does not support sample_weight, so it counts rows equally."
        warnings.warn(message, stacklevel=5)
    return accepts


class _Predicted(RegressorMixin, BaseEstimator):
    """Hands predictions that exist already to a scorer, which expects an estimator."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


class _Decided(ClassifierMixin, BaseEstimator):
    """As ``_Predicted``, for a classifier's scores."""

    def __init__(self, classes: NDArray[Any], multilabel: bool) -> None:
        self.classes, self.multilabel = classes, multilabel
        self.classes_ = classes

    def decision_function(self, scores: Floats) -> Floats:
        return scores

    def predict(self, scores: Floats) -> NDArray[Any]:
        return _labels.decide(scores, self.classes_, self.multilabel)


@dataclass
class Scoring:
    """A scorer at work on one data set. Scores have a row for each α that is to be chosen."""

    scorer: Callable[..., float]
    params: dict[str, Any]
    settings: Settings
    data: Data
    per_target: bool

    def _params_for(self, rows: NDArray[np.intp]) -> dict[str, Any]:
        """The scorer's arguments, of which those with a value for each row are cut to ``rows``."""
        each_row = (len(self.data.y),)
        return {
            name: _safe_indexing(value, rows) if np.shape(value)[:1] == each_row else value
            for name, value in self.params.items()
        }

    def _of_predictions(
        self, stand_in: object, predicted: Floats, y: NDArray[Any], params: dict[str, Any]
    ) -> list[float]:
        if self.per_target:
            pairs = zip(predicted.T, y.T, strict=True)
            return [self.scorer(stand_in, one, observed, **params) for one, observed in pairs]
        flat = predicted[:, 0] if predicted.shape[1] == 1 else predicted
        return [self.scorer(stand_in, flat, y, **params)]

    def leave_one_out(self, grid: Floats, classes: NDArray[Any] | None) -> Floats:
        """Scores the held-out predictions of all rows together, one α at a time."""
        y: NDArray[Any] = self.data.y
        stand_in: object = _Predicted()
        if classes is not None:
            stand_in, codes = (
                _Decided(classes, multilabel=y.ndim == 2),
                y.clip(min=0).astype(np.int64),
            )
            y = codes if y.ndim == 2 else classes.take(codes)
        scores = []

        def score(predicted: Floats) -> None:
            if len(rows := np.flatnonzero(np.isfinite(predicted).all(axis=1))) == len(y):
                scores.append(self._of_predictions(stand_in, predicted, y, self.params))
            elif len(rows):
                params = self._params_for(rows)
                scores.append(self._of_predictions(stand_in, predicted[rows], y[rows], params))
            else:
                scores.append([np.nan] * (y.shape[1] if self.per_target else 1))

        _native.Plan(**self.settings).each_alpha(self.data, grid.tolist(), True, score)
        return np.transpose(scores)

    def k_fold(
        self,
        grid: Floats,
        splits: list[Split],
        X: Matrix,
        y: NDArray[Any],
        estimator: Callable[[float, Floats, Floats], Any],
    ) -> Floats:
        """The mean score over the splits. ``estimator`` wraps α, coefficients and intercepts."""
        plan, weights = _native.Plan(**self.settings), _native.row_weights(self.data)
        plain = self.data._replace(class_weights=None, balanced=False)

        def fold(train: NDArray[np.intp], test: NDArray[np.intp]) -> list[list[float]]:
            x, observed, params, scores = (
                _safe_indexing(X, test),
                y[test],
                self._params_for(test),
                [],
            )

            def score(alpha: float, coef: Floats, intercept: Floats) -> None:
                model = estimator(alpha, coef, intercept)
                if self.per_target:
                    predicted = model.predict(x)
                    scores.append(self._of_predictions(_Predicted(), predicted, observed, params))
                else:
                    scores.append([self.scorer(model, x, observed, **params)])

            # Weight 0 deletes a row, so the training rows need no copy.
            counts = np.bincount(train, minlength=len(y))
            plan.each_alpha(plain._replace(weights=counts * weights), grid.tolist(), False, score)
            return scores

        tested = ((train, test[weights[test] > 0]) for train, test in splits)
        return np.transpose(
            np.mean([fold(train, test) for train, test in tested if len(test)], axis=0)
        )
