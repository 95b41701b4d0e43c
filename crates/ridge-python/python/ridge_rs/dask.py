"""Fitting a Dask array or data frame. Install with the ``dask`` extra."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import dask
from numpy.typing import ArrayLike

from . import _cluster
from ._cluster import Batch, Estimator, Merge, Task, dask_inputs

__all__ = ["fit"]

_FAN_IN = 8


def _run(task: Task, partition: int, batch: Batch) -> Any:
    return task(partition, [batch])


@dataclass
class _Partitions:
    batches: list[Any]
    """A delayed ``Batch`` for each partition."""
    feature_names: list[Any]
    sizes: list[int] | None

    def reduce(self, task: Task, merge: Merge, *, features: bool = True) -> Any:
        task, merge = (dask.delayed(shared, traverse=False) for shared in (task, merge))
        parts = [dask.delayed(_run)(task, i, batch) for i, batch in enumerate(self.batches)]
        while len(parts) > 1:
            starts = range(0, len(parts), _FAN_IN)
            parts = [dask.delayed(reduce)(merge, parts[i : i + _FAN_IN]) for i in starts]
        return parts[0].compute()

    @contextmanager
    def pinned(self) -> Iterator[Self]:
        yield replace(self, batches=list(dask.persist(*self.batches)), sizes=None)


def fit(
    estimator: Estimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    folds: Any = None,
    classes: ArrayLike | None = None,
) -> Estimator:
    """Fits ``estimator`` where the partitions lie, and returns it.

    The result is that of ``estimator.fit`` on all the rows, which pair by position and never by
    index. Only O(n_features²) numbers leave a partition.

    Parameters
    ----------
    estimator : any estimator of ``ridge_rs``
    X : Dask array or data frame
    y, sample_weight : Dask array, series or data frame, or an array in memory
        If X is a frame, also the name of one of its columns, which is then no feature. ``y`` may
        have several columns, and ``sample_weight`` may be one number.
    folds : as ``y``, default=None
        Each row's fold, from 0 to ``cv - 1``. None gives the folds of one machine.
    classes : array-like, default=None
        Every label that occurs. It saves a classifier a pass to find them.
    """
    if not dask.is_dask_collection(X):
        raise TypeError(f"X must be a Dask array or data frame, not {type(X)}. Use estimator.fit.")
    partitions = _Partitions(*dask_inputs.batches(X, y, sample_weight, folds))
    return _cluster.fit(estimator, partitions, classes, folds is not None)
