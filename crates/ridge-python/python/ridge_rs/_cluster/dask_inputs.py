"""Dask collections as batches whose rows pair by position, as they do in scikit-learn."""

from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import dask
import dask.array
import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed
from dask.utils import key_split
from numpy.typing import NDArray

from .._inputs import as_features
from .partitions import Batch

ROLES = ("y", "sample_weight", "folds")
_ONE_FRAME = "Put them in one data frame, and name the columns."
_UNPAIRED = (
    f"So the rows cannot be paired. {_ONE_FRAME} Or call persist() on the data that they come from."
)
_SAMPLE_ROWS = 1000


class _Blocks(NamedTuple):
    """The delayed row blocks of a collection."""

    parts: list[Any]
    sizes: list[int] | None
    shuffled: bool
    unordered: bool
    """Whether Dask, left to itself, gives its rows in another order in each run."""
    of_frame: bool
    """Whether it comes from a query, which shares no work with any other."""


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
    of_frame = sizes is None or any("values" in key_split(key) for key in graph)
    return _Blocks(parts, sizes, bool(shuffles), bool(appends), of_frame)


def _beside(frame: Any, *inputs: Any, names: list[str]) -> Any:
    """A partition of X with those of other inputs, whatever their indexes say."""
    columns = [part.iloc[:, j] for part in inputs for j in range(part.shape[1])]
    if lengths := {len(column) for column in columns} - {len(frame)}:
        raise ValueError(
            f"A partition has {len(frame)} rows of X and {lengths.pop()} of another input. "
            + _ONE_FRAME
        )
    return frame.assign(**{name: one.array for name, one in zip(names, columns, strict=True)})


def _names_columns(given: Any, columns: list[Any]) -> bool:
    """Otherwise it holds values. Those are more than the columns, or no names of any."""
    first = given[0] if isinstance(given, list) and 0 < len(given) <= len(columns) else given
    return isinstance(first, str) or (isinstance(first, Integral) and first in columns)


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
        elif _names_columns(given, features):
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
    """The rows of a block, and a token of a spread of them, which shows a change of order."""
    rows = block.shape[0]
    some = (block.iloc if hasattr(block, "iloc") else block)[:: rows // _SAMPLE_ROWS + 1]
    return rows, tokenize(some)


def _checked(block: Any, role: str, expected: tuple[int, str]) -> Any:
    if _measure(block) != expected:
        raise ValueError(f"{role} is not the same each time it is computed. {_UNPAIRED}")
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


def _align(x: _Blocks, inputs: dict[str, Any]) -> tuple[list[Any], list[int], dict[str, list[Any]]]:
    """X's blocks, their sizes, and the other inputs cut to those."""
    lazy = {role: _blocks(one) for role, one in inputs.items() if dask.is_dask_collection(one)}
    for role in inputs:
        if x.unordered != (role in lazy and lazy[role].unordered):
            raise ValueError(f"Only one of X and {role} is shuffled, anew in each run. {_UNPAIRED}")
    lazy["X"] = x
    queries = {role: blocks.parts for role, blocks in lazy.items() if blocks.of_frame}
    (measures,) = dask.compute(
        {role: [*map(dask.delayed(_measure), parts)] for role, parts in queries.items()}
    )
    parts = {role: blocks.parts for role, blocks in lazy.items()}
    sizes = {role: blocks.sizes or [] for role, blocks in lazy.items()}
    for role, found in measures.items():
        pairs = zip(parts[role], found, strict=True)
        parts[role] = [dask.delayed(_checked)(part, role, measure) for part, measure in pairs]
        sizes[role] = [length for length, _ in found]
    aligned, wanted = {}, sizes["X"]
    for role, given in inputs.items():
        if role not in lazy:
            if len(values := np.asarray(given)) != sum(wanted):
                raise ValueError(f"X has {sum(wanted)} rows, but {role} has {len(values)}.")
            aligned[role] = np.split(values, np.cumsum(wanted[:-1], dtype=np.intp))
            continue
        aligned[role] = _recut(parts[role], sizes[role], wanted, role)
        if lazy[role].shuffled and x.shuffled and sizes[role] != wanted:
            raise ValueError(f"X and {role} were shuffled into different partitions. {_UNPAIRED}")
    return parts["X"], wanted, aligned


def _batch(block: Any, features: list[Any] | None, keys: dict[str, Any], *given: Any) -> Batch:
    others = (
        block[keys[role]].to_numpy() if role in keys else value
        for role, value in zip(ROLES, given, strict=True)
    )
    if features is None:
        return Batch(block, *others)
    X = as_features(block[features]) if len(block) else np.empty((0, len(features)))
    return Batch(X, *others)


def _is_number(value: Any) -> bool:
    return value is not None and not dask.is_dask_collection(value) and not np.ndim(value)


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
    shared = rest.pop("sample_weight") if _is_number(rest.get("sample_weight")) else None
    if "y" not in inputs or any(np.isscalar(one) for one in rest.values()):
        raise ValueError("y and folds need a value for each row, or the name of a column of X.")
    parts, sizes, aligned = _align(x, rest) if rest else (x.parts, x.sizes, {})
    columns = (
        aligned.get(
            role,
            [float(shared) if role == "sample_weight" and shared is not None else None]
            * len(x.parts),
        )
        for role in ROLES
    )
    rows = zip(parts, *columns, strict=True)
    delayed = [dask.delayed(_batch)(part, features, keys, *others) for part, *others in rows]
    return delayed, features or [], sizes
