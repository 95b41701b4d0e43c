"""A fit as map and merge, for any engine that can reduce over partitions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from numbers import Integral
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from . import _native
from ._base import Classifier, LinearModel
from ._cv import _ChosenPenalty
from ._inputs import Data, Matrix
from ._training import Settings

Estimator = TypeVar("Estimator", bound=LinearModel)


class Batch(NamedTuple):
    """Consecutive rows of a partition."""

    X: Matrix
    y: Any
    weights: Any
    folds: Any


class Part(NamedTuple):
    """What leaves a partition: a summary, and the shapes and dtypes of its rows."""

    summary: bytes
    like: Data


Task = Callable[[int, Iterable[Batch]], Part | None]
Merge = Callable[[Part | None, Part | None], Part | None]


class Partitions(Protocol):
    """A data set on some engine."""

    feature_names: list[Any]

    def sizes(self) -> list[int]:
        """The rows in each partition."""

    def reduce(self, task: Task, merge: Merge) -> Part | None:
        """Runs ``task`` on each partition's number and batches, and merges the results."""


def _merge(
    combine: Callable[[bytes, bytes], bytes], left: Part | None, right: Part | None
) -> Part | None:
    """None stands for no rows."""
    if left is None or right is None:
        return left or right
    return Part(combine(left.summary, right.summary), left.like)


@dataclass
class _Worker:
    """The work on a partition. It is pickled, so it holds settings and no ``Plan``."""

    estimator: LinearModel
    settings: Settings
    folds: int = 0
    starts: NDArray[np.int64] | None = None
    """Where each partition starts, and the last ends, if folds are runs of consecutive rows."""

    def _rows(self, batches: Iterable[Batch]) -> Iterator[tuple[Data, Batch]]:
        for batch in batches:
            if batch.X.shape[0] or len(batch.y):
                yield self.estimator._batch(batch.X, batch.y, batch.weights), batch

    def _fold_numbers(self, batch: Batch, partition: int, done: int) -> NDArray[np.uint32] | None:
        if self.starts is not None:
            size, longer = divmod(int(self.starts[-1]), self.folds)
            ends = np.cumsum(size + (np.arange(self.folds) < longer))
            rows = self.starts[partition] + done + np.arange(len(batch.y))
            if rows[-1] >= self.starts[partition + 1]:
                raise ValueError(
                    "The partitions changed between passes. Cache them, or give folds."
                )
            return np.asarray(np.searchsorted(ends, rows, side="right"), dtype=np.uint32)
        if batch.folds is None:
            return None
        if not np.isin(batch.folds, np.arange(self.folds)).all():
            raise ValueError(f"With cv={self.folds}, folds must be from 0 to {self.folds - 1}.")
        return np.array(batch.folds, dtype=np.uint32)

    def accumulate(self, partition: int, batches: Iterable[Batch]) -> Part | None:
        plan, total, done = _native.Plan(**self.settings), None, 0
        for data, batch in self._rows(batches):
            summary = plan.accumulate(data, self._fold_numbers(batch, partition, done), self.folds)
            like = Data(data.x[:0].copy(), data.y[:0].copy(), classes=data.classes)
            total, done = self.merge(total, Part(summary, like)), done + len(data.y)
        return total

    def merge(self, left: Part | None, right: Part | None) -> Part | None:
        return _merge(_native.Plan(**self.settings).merge, left, right)

    def losses(
        self, total: Part, alphas: list[float], _: int, batches: Iterable[Batch]
    ) -> Part | None:
        plan = _native.Plan(**self.settings)
        summaries = (plan.losses(total.summary, alphas, data) for data, _ in self._rows(batches))
        return reduce(_merge_losses, (Part(summary, total.like) for summary in summaries), None)


_merge_losses: Merge = partial(_merge, _native.merge_losses)


def _some(part: Part | None) -> Part:
    if part is None:
        raise ValueError("Every partition is empty, and a fit needs at least one row.")
    return part


def _selecting(estimator: _ChosenPenalty) -> Settings:
    """How to choose α, if that can be done from summaries."""
    score = estimator._rust_score(single_label=True)
    selecting = estimator._selecting(score)
    if score is None or estimator.store_cv_results:
        raise ValueError(
            "store_cv_results and most scorers need every row in one place. On a cluster use "
            "r2, neg_mean_squared_error, neg_mean_absolute_error or accuracy."
        )
    if selecting["criterion"] == "kfold":
        if not isinstance(estimator.cv, Integral) or int(estimator.cv) < 2:
            raise ValueError(
                "On a cluster, give cv as 2 or more, and any folds of yours in folds=."
            )
        if score not in ("mse", "r2"):
            raise ValueError(f"On a cluster, {score} is scored by leave-one-out. Use cv=None.")
    return selecting


def fit(
    estimator: Estimator, partitions: Partitions, classes: ArrayLike | None, has_folds: bool
) -> Estimator:
    """Fits ``estimator`` in one pass, or two for leave-one-out."""
    if not isinstance(estimator, LinearModel):
        raise TypeError(f"Expected an estimator from ridge_rs, not {type(estimator)}.")
    estimator._check_params()
    model = clone(estimator)
    if isinstance(model, Classifier):
        model._expect(classes)
    selecting = _selecting(model) if isinstance(model, _ChosenPenalty) else {}
    worker = _Worker(model, {**model._settings(), **selecting})
    if selecting.get("criterion") == "kfold":
        worker.folds = int(model.cv)
        worker.starts = None if has_folds else np.cumsum([0, *partitions.sizes()])
    elif has_folds:
        raise ValueError("folds needs a RidgeCV whose cv is the number of folds.")
    total = _some(partitions.reduce(worker.accumulate, worker.merge))

    def second_pass(alphas: list[float]) -> bytes:
        task = partial(worker.losses, total, alphas)
        return _some(partitions.reduce(task, _merge_losses)).summary

    if not selecting:
        model._solve(total.summary, total.like)
    else:
        plan = _native.Plan(**worker.settings)
        if selecting["criterion"] == "loo":
            found = plan.fit_leave_one_out(total.summary, second_pass)
        else:
            found = plan.fit(total.summary)
        model._settle(found, None, model._settings(), total.summary, total.like)
    model.n_features_in_ = total.like.x.shape[1]
    if partitions.feature_names and all(isinstance(n, str) for n in partitions.feature_names):
        model.feature_names_in_ = np.array(partitions.feature_names, dtype=object)
    for stale in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, stale)
    for name, value in vars(model).items():
        setattr(estimator, name, value)
    return estimator
