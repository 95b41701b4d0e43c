"""Dask collections as batches whose rows pair by position, as they do in scikit-learn."""

from itertools import pairwise
from numbers import Integral, Number
from typing import Any, NamedTuple

import dask
import dask.array
import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed
from numpy.typing import NDArray

from .._inputs import as_features
from .partitions import Batch

ROLES = ("y", "sample_weight", "folds")
_ONE_FRAME = "Put them in one data frame, and name the columns."


class _Blocks(NamedTuple):
    """The delayed row blocks of a collection."""

    parts: list[Any]
    sizes: list[int] | None
    shuffled: bool


def _second(_: Any, value: Any) -> Any:
    return value


def _blocks(collection: Any) -> _Blocks:
    sizes = None
    if isinstance(collection, dask.array.Array):
        array = collection.rechunk({1: -1}) if collection.ndim == 2 else collection
        # Left as they are, tasks that X and y share run once for both.
        parts = list(array.to_delayed(optimize_graph=False).ravel())
        sizes = None if np.isnan(array.shape[0]) else list(array.chunks[0])
    else:
        parts = collection.to_delayed()
    graph = parts[0].__dask_graph__()
    shuffles = [key for key in graph if isinstance(key, tuple) and "shuffle" in str(key[0])]
    # Without a cluster a shuffle appends to files, in the order that its tasks happen to run.
    if appends := [key for key in shuffles if key[0].startswith("shuffle-partition-") and key[1]]:
        graph = dict(graph)
        graph |= {(name, i): (_second, (name, i - 1), graph[name, i]) for name, i in appends}
        parts = [Delayed(part.key, graph) for part in parts]
    return _Blocks(parts, sizes, bool(shuffles))


def _beside(frame: Any, *inputs: Any, names: list[str]) -> Any:
    """A partition of X with those of other inputs, whatever their indexes say."""
    columns = [part.iloc[:, j] for part in inputs for j in range(part.shape[1])]
    if lengths := {len(column) for column in columns} - {len(frame)}:
        raise ValueError(
            f"A partition has {len(frame)} rows of X and {lengths.pop()} of another input. "
            + _ONE_FRAME
        )
    return frame.assign(**{name: one.array for name, one in zip(names, columns, strict=True)})


def _join(X: Any, inputs: dict[str, Any]) -> tuple[Any, list[Any], dict[str, Any]]:
    """Makes one query of X and the inputs that come from the same one, so that it runs once.

    Returns that frame, its features, and the columns of each input that it holds.
    """
    from dask.dataframe import DataFrame, Series, map_partitions
    from dask.dataframe.dask_expr._expr import are_co_aligned

    features, others = list(X.columns), []
    keys: dict[str, Any] = {}
    names: list[str] = []
    for role, given in inputs.items():
        if isinstance(given, DataFrame | Series):
            if given.npartitions == X.npartitions and are_co_aligned(X.expr, given.expr):
                others.append(given.to_frame() if given.ndim == 1 else given)
                own = [f"_ridge_{role}_{j}" for j in range(len(others[-1].columns))]
                keys[role], names = own[0] if given.ndim == 1 else own, names + own
        elif isinstance(given, str | list) or (isinstance(given, Integral) and given in features):
            for name in given if isinstance(given, list) else [given]:
                if not np.isscalar(name) or name not in features:
                    raise ValueError(f"{role}: expected a column of X, not {name!r}.")
                features.remove(name)
            keys[role] = given
    if others:
        meta = _beside(X._meta, *(other._meta for other in others), names=names)
        X = map_partitions(
            _beside,
            X,
            *others,
            names=names,
            meta=meta,
            align_dataframes=False,
            enforce_metadata=False,
        )
    return X, features, keys


def _measure(block: Any) -> tuple[int, str]:
    values = np.asarray(block)
    return len(values), tokenize(values.tolist() if values.dtype.hasobject else values)


def _length(block: Any) -> int:
    return int(block.shape[0])


def _checked(block: Any, role: str, expected: tuple[int, str]) -> Any:
    if _measure(block) != expected:
        raise ValueError(
            f"{role} is not the same each time it is computed, so its rows cannot be paired with "
            f"those of X. {_ONE_FRAME} Or call persist() on the data that both come from."
        )
    return block


def _stack(blocks: list[Any], start: int, stop: int) -> NDArray[Any]:
    arrays = [np.asarray(block) for block in blocks]
    return (arrays[0] if len(arrays) == 1 else np.concatenate(arrays))[start:stop]


def _recut(parts: list[Any], sizes: list[int], wanted: list[int], role: str) -> list[Any]:
    """The same rows in blocks of the ``wanted`` sizes."""
    if sum(sizes) != sum(wanted):
        raise ValueError(f"X has {sum(wanted)} rows, but {role} has {sum(sizes)}.")
    starts, blocks = np.cumsum([0, *sizes]), []
    for start, stop in pairwise(np.cumsum([0, *wanted])):
        first = min(int(np.searchsorted(starts, start, side="right")), len(parts)) - 1
        end = max(int(np.searchsorted(starts, stop)), first + 1)
        offset = starts[first]
        blocks.append(dask.delayed(_stack)(parts[first:end], start - offset, stop - offset))
    return blocks


def _align(x: _Blocks, inputs: dict[str, Any]) -> tuple[list[int], dict[str, list[Any]]]:
    """The sizes of X's blocks, and the other inputs cut to them."""
    lazy = {role: _blocks(one) for role, one in inputs.items() if dask.is_dask_collection(one)}
    unsized = [role for role, blocks in lazy.items() if blocks.sizes is None]
    sizes, measures = dask.compute(
        x.sizes or [dask.delayed(_length)(part) for part in x.parts],
        {role: [dask.delayed(_measure)(part) for part in lazy[role].parts] for role in unsized},
    )
    aligned = {}
    for role, given in inputs.items():
        if role not in lazy:
            if len(values := np.asarray(given)) != sum(sizes):
                raise ValueError(f"X has {sum(sizes)} rows, but {role} has {len(values)}.")
            aligned[role] = np.split(values, np.cumsum(sizes[:-1], dtype=np.intp))
            continue
        parts, own, shuffled = lazy[role]
        if own is None:
            own = [length for length, _ in measures[role]]
            pairs = zip(parts, measures[role], strict=True)
            parts = [dask.delayed(_checked)(part, role, measure) for part, measure in pairs]
        aligned[role] = _recut(parts, own, sizes, role)
        if shuffled and x.shuffled and own != sizes:
            raise ValueError(
                f"X and {role} were shuffled into different partitions, so their rows are in "
                f"different orders. {_ONE_FRAME}"
            )
    return sizes, aligned


def _batch(block: Any, features: list[Any] | None, keys: dict[str, Any], *given: Any) -> Batch:
    others = (
        block[keys[role]].to_numpy() if role in keys else value
        for role, value in zip(ROLES, given, strict=True)
    )
    if features is None:
        return Batch(block, *others)
    X = as_features(block[features]) if len(block) else np.empty((0, len(features)))
    return Batch(X, *others)


def batches(X: Any, *given: Any) -> tuple[list[Any], list[Any], list[int] | None]:
    """A delayed ``Batch`` for each partition, the features' names, and the sizes if known."""
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {X.ndim}.")
    inputs = {role: one for role, one in zip(ROLES, given, strict=True) if one is not None}
    features: list[Any] | None = None
    keys: dict[str, Any] = {}
    if not isinstance(X, dask.array.Array):
        X, features, keys = _join(X, inputs)
    x, rest = _blocks(X), {role: one for role, one in inputs.items() if role not in keys}
    shared = rest.pop("sample_weight") if isinstance(rest.get("sample_weight"), Number) else None
    if "y" not in inputs or any(np.isscalar(one) for one in rest.values()):
        raise ValueError("y and folds need a value for each row, or the name of a column of X.")
    sizes, aligned = _align(x, rest) if rest else (x.sizes, {})
    columns = (
        aligned.get(role, [shared if role == "sample_weight" else None] * len(x.parts))
        for role in ROLES
    )
    rows = zip(x.parts, *columns, strict=True)
    delayed = [dask.delayed(_batch)(part, features, keys, *others) for part, *others in rows]
    return delayed, features or [], sizes
