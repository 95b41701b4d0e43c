"""Fitting a Dask array or data frame. Install with the ``dask`` extra."""

from dataclasses import dataclass
from typing import Any

import dask
import dask.array
import dask.bag
import numpy as np
from numpy.typing import ArrayLike

from . import _cluster
from ._cluster import Batch, Estimator, Merge, Part, Task
from ._inputs import as_features

__all__ = ["fit"]


def _run(task: Task, partition: int, batch: Batch) -> list[Part | None]:
    return [task(partition, [batch])]


@dataclass
class _Partitions:
    batches: list[Any]
    """A delayed ``Batch`` for each partition."""
    feature_names: list[Any]
    known_sizes: list[int] | None = None

    def sizes(self) -> list[int]:
        lengths = (batch.X.shape[0] for batch in self.batches)
        return self.known_sizes or list(dask.compute(*lengths))

    def reduce(self, task: Task, merge: Merge) -> Part | None:
        shared = dask.delayed(task, traverse=False)
        parts = [dask.delayed(_run)(shared, i, batch) for i, batch in enumerate(self.batches)]
        # As a delayed value it runs on threads when there is no cluster; a bag would use processes.
        total: Part | None = dask.bag.from_delayed(parts).fold(merge).to_delayed().compute()
        return total


def _of_array(X: Any, *columns: Any) -> _Partitions:
    """Cuts y, the weights and the folds where X is cut."""
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {X.ndim}.")
    sizes = None if np.isnan(X.shape[0]) else list(X.chunks[0])

    def blocks(array: Any) -> list[Any]:
        if array is None:
            return [None] * int(X.numblocks[0])
        array = array.to_dask_array() if hasattr(array, "to_dask_array") else array
        array = dask.array.asarray(array)
        if sizes is not None:
            array = array.compute_chunk_sizes() if np.isnan(array.shape[0]) else array
            if array.shape[0] != X.shape[0]:
                raise ValueError(f"X has {X.shape[0]} rows, but an input has {array.shape[0]}.")
            array = array.rechunk({0: X.chunks[0]})
        elif array.numblocks[0] != X.numblocks[0]:
            raise ValueError("The inputs' chunks do not match. Call X.compute_chunk_sizes() first.")
        return list((array.rechunk({1: -1}) if array.ndim == 2 else array).to_delayed().ravel())

    parts = zip(*map(blocks, (X, *columns)), strict=True)
    return _Partitions([dask.delayed(Batch)(*part) for part in parts], [], sizes)


def _split_frame(frame: Any, features: list[Any], *keys: Any) -> Batch:
    X = as_features(frame[features]) if len(frame) else np.empty((0, len(features)))
    return Batch(X, *(None if key is None else frame[key].to_numpy() for key in keys))


def _of_frame(X: Any, *columns: Any) -> _Partitions:
    """Joins the other inputs to X first, as Dask may partition separate queries differently."""
    features, keys = list(X.columns), []
    for role, column in enumerate(columns):
        key = column
        if dask.is_dask_collection(column):
            parts = [column] if column.ndim == 1 else [column[name] for name in column.columns]
            joined = {f"_ridge_{role}_{i}": part for i, part in enumerate(parts)}
            X, key = X.assign(**joined), (next(iter(joined)) if column.ndim == 1 else list(joined))
        elif column is not None:
            for name in column if isinstance(column, list) else [column]:
                if not np.isscalar(name) or name not in features:
                    raise ValueError(f"Expected a Dask series or a column of X, not {name!r}.")
                features.remove(name)
        keys.append(key)
    batches = [dask.delayed(_split_frame)(part, features, *keys) for part in X.to_delayed()]
    return _Partitions(batches, features)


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

    The result is that of ``estimator.fit`` on all the rows. Only O(n_features²) numbers leave a
    partition. Leave-one-out takes two passes, and everything else one.

    Parameters
    ----------
    estimator : any estimator of ``ridge_rs``
    X : Dask array or data frame
    y, sample_weight : Dask array or series
        If X is a frame, also the name of one of its columns, which is then no feature. ``y`` may
        have several columns.
    folds : as ``sample_weight``, default=None
        Each row's fold, from 0 to ``cv - 1``. None is runs of consecutive rows, for which
        partitions of unknown length are counted first.
    classes : array-like, default=None
        Every label that occurs. A classifier needs it.
    """
    if not dask.is_dask_collection(X):
        raise TypeError(f"X must be a Dask array or data frame, not {type(X)}. Use estimator.fit.")
    partitions = _of_array if isinstance(X, dask.array.Array) else _of_frame
    return _cluster.fit(
        estimator, partitions(X, y, sample_weight, folds), classes, folds is not None
    )
