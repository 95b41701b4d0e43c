"""Fitting a Spark DataFrame. Install with the ``spark`` extra, on the executors too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute
from numpy.typing import ArrayLike, NDArray
from pyspark import TaskContext, cloudpickle
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, BooleanType, DecimalType, NumericType

from . import _cluster
from ._base import Classifier
from ._cluster import Batch, Estimator, Merge, Task

__all__ = ["fit"]

_BATCH_BYTES = 32_000_000
"""Spark's Arrow batches are joined up to this size, as each costs a factorisation."""
_RESULTS = "partition int, result binary"
_GROUPS = 64
"""The executors merge the partitions' results down to this many. Spark joins small groups."""


def _tables(batches: Iterable[Any]) -> Iterator[Any]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.get_total_buffer_size()) >= _BATCH_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _matrix(columns: list[Any]) -> NDArray[np.float64]:
    """Columns of numbers, or of arrays of numbers, side by side. A null becomes NaN."""
    blocks = []
    for column in columns:
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            lengths = pa.compute.list_value_length(column).unique()
            if len(lengths) > 1 or column.null_count:
                raise ValueError(f"The feature arrays differ in length: {lengths.to_pylist()}.")
            blocks.append(pa.compute.list_flatten(column).to_numpy().reshape(len(column), -1).T)
        else:
            blocks.append(column.to_numpy()[None])
    return (blocks[0] if len(blocks) == 1 else np.concatenate(blocks)).T


def _batch(table: Any) -> Batch:
    """Columns are named for their role: x0, x1 …, y or y0, y1 …, w and f."""
    roles: dict[str, list[Any]] = {role: [] for role in "xywf"}
    for name, column in zip(table.column_names, table.columns, strict=True):
        roles[name[0]].append(column)
    y = roles["y"][0].to_numpy() if "y" in table.column_names else _matrix(roles["y"])
    rest = (roles[role][0].to_numpy() if roles[role] else None for role in "wf")
    return Batch(_matrix(roles["x"]) if roles["x"] else None, y, *rest)


def _record(partition: int, result: Any) -> Any:
    columns = [pa.array([partition], pa.int32()), pa.array([cloudpickle.dumps(result)])]
    return pa.RecordBatch.from_arrays(columns, ["partition", "result"])


def _run(task: Task, batches: Iterable[Any]) -> Iterator[Any]:
    tables = (table for table in _tables(batches) if len(table))
    partition = TaskContext.get().partitionId()
    yield _record(partition, task(partition, map(_batch, tables)))


def _gather(merge: Merge, batches: Iterable[Any]) -> Iterator[Any]:
    cells = (cell for batch in batches for cell in batch["result"])
    results = (cloudpickle.loads(cell.as_py()) for cell in cells)
    for first in results:
        yield _record(TaskContext.get().partitionId(), reduce(merge, results, first))


@dataclass
class _Partitions:
    """It uses no RDD, so that it runs under Spark Connect too."""

    frame: Any
    feature_names: list[Any]
    sizes: list[int] | None = None

    def reduce(self, task: Task, merge: Merge, *, features: bool = True) -> Any:
        frame = self.frame.select(
            [name for name in self.frame.columns if features or name[0] != "x"]
        )
        results = frame.mapInArrow(partial(_run, task), _RESULTS)
        grouped = results.repartition(F.col("partition") % _GROUPS).sortWithinPartitions(
            "partition"
        )
        rows = grouped.mapInArrow(partial(_gather, merge), _RESULTS).collect()
        return reduce(merge, (cloudpickle.loads(row.result) for row in rows)) if rows else None

    @contextmanager
    def pinned(self) -> Iterator[Self]:
        frame = self.frame.persist()
        try:
            yield replace(self, frame=frame)
        finally:
            frame.unpersist()


def _select(frame: Any, roles: dict[str, str], has_labels: bool) -> tuple[Any, bool]:
    """The named columns as doubles, renamed for their roles, and whether all hold plain numbers.

    They go to the JVM as SQL text in one call, as each Column object costs several.
    """
    kinds, expressions = {field.name: field.dataType for field in frame.schema}, {}
    for role, name in roles.items():
        if name not in kinds:
            raise ValueError(f"There is no column {name!r}. The columns are {list(kinds)}.")
        kind, column = kinds[name], "`" + name.replace("`", "``") + "`"
        is_array = isinstance(kind, ArrayType)
        if isinstance(kind, VectorUDT):
            frame = frame.withColumn(f"_ridge_{role}", vector_to_array(F.col(column)))
            column = f"_ridge_{role}"
        elif role == "y" and has_labels:
            if isinstance(kind, DecimalType):
                column = f"cast({column} as {'double' if kind.scale else 'long'})"
        elif isinstance(kind.elementType if is_array else kind, NumericType | BooleanType):
            column = f"cast({column} as {'array<double>' if is_array else 'double'})"
        else:
            raise ValueError(f"Column {name!r} is {kind.simpleString()}. Encode it, or omit it.")
        expressions[role] = column
    plain = not any(isinstance(kinds[name], ArrayType | VectorUDT) for name in roles.values())
    if plain:
        # Spark hands over one array a third faster than its cells as columns.
        cells = [expressions.pop(role) for role in roles if role[0] == "x"]
        expressions["x0"] = f"array({', '.join(cells)})"
    return frame.selectExpr(*(f"{text} as {role}" for role, text in expressions.items())), plain


def fit(
    estimator: Estimator,
    frame: Any,
    features: str | Sequence[str] | None = None,
    target: str | Sequence[str] = "label",
    *,
    sample_weight: str | None = None,
    folds: str | None = None,
    classes: ArrayLike | None = None,
) -> Estimator:
    """Fits ``estimator`` where the partitions lie, and returns it.

    The result is that of ``estimator.fit`` on all the rows. Only O(n_features²) numbers leave a
    partition.

    Parameters
    ----------
    estimator : any estimator of ``ridge_rs``
    frame : pyspark.sql.DataFrame
        Of a classic session, or of Spark Connect.
    features : str or list of str, default=None
        Columns of numbers, arrays or MLlib vectors. None is every column with no other role.
    target : str or list of str, default="label"
    sample_weight : str, default=None
    folds : str, default=None
        Each row's fold, from 0 to ``cv - 1``. None gives the folds of one machine.
    classes : array-like, default=None
        Every label that occurs. It saves a classifier a pass to find them.
    """
    targets = (
        {"y": target} if isinstance(target, str) else {f"y{i}": t for i, t in enumerate(target)}
    )
    others = {**targets, "w": sample_weight, "f": folds}
    if features is None:
        features = [name for name in frame.columns if name not in others.values()]
    if not (names := [features] if isinstance(features, str) else list(features)):
        raise ValueError("There are no feature columns, and a fit needs at least one.")
    roles = {f"x{j}": name for j, name in enumerate(names)}
    roles |= {role: name for role, name in others.items() if name is not None}
    chosen, named = _select(frame, roles, has_labels=isinstance(estimator, Classifier))
    partitions = _Partitions(chosen, names if named else [])
    return _cluster.fit(estimator, partitions, classes, folds is not None)
