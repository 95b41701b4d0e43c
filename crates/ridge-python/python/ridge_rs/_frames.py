"""The columns of pandas and polars frames, in the two forms that Rust reads."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

from ._inputs import Floats, Matrix

Column: TypeAlias = tuple[str, Floats, bool] | tuple[str, NDArray[np.uint32], list[str], bool]
"""A name with numbers, and whether they are seconds. Or with codes, their texts, and whether those
are the levels of a category."""


def is_frame(X: Matrix) -> bool:
    return hasattr(X, "columns")


def named(X: Matrix) -> list[tuple[str, Any]]:
    """Each column with its name. Those of an array are x0, x1 and so on."""
    if hasattr(X, "iloc"):
        return [(str(name), cells) for name, cells in X.items()]
    if is_frame(X):
        return [(name, X[name]) for name in X.columns]
    x = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    return [(f"x{j}", cells) for j, cells in enumerate(x.T)]


def column(name: str, cells: Any) -> Column:
    if hasattr(cells, "to_physical"):
        return _of_polars(name, cells)
    if hasattr(cells, "iloc"):
        return _of_pandas(name, cells)
    cells = np.asarray(cells)
    if cells.ndim != 1:
        raise ValueError(f"{name!r} must have one value for each row, but has shape {cells.shape}.")
    if cells.dtype.kind in "fiu" and not _are_long(cells):
        return name, cells.astype(np.float64, copy=False), False
    texts = (
        cells.astype(str) if cells.dtype.kind == "M" else [_text(cell) for cell in cells.tolist()]
    )
    values, codes = np.unique(texts, return_inverse=True)
    return name, codes.astype(np.uint32), values.tolist(), False


def _are_long(integers: Any) -> bool:
    """Whether a float would lose digits of them. As text, an identifier keeps them all."""
    is_whole = integers.dtype.kind in "iu" and len(integers) > 0
    return is_whole and max(-int(integers.min()), int(integers.max())) > 2**53


def _text(cell: Any) -> str:
    """As the command would find it in a Parquet file."""
    if cell is None:
        return ""
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, str) or not hasattr(cell, "__len__"):
        return str(cell)
    raise TypeError(f"Each cell must be a string or a number, not {type(cell).__name__!r}.")


def _of_pandas(name: str, cells: Any) -> Column:
    kind, is_category = cells.dtype.kind, cells.dtype.name == "category"
    if kind == "m":
        return name, cells.dt.total_seconds().to_numpy(np.float64, na_value=np.nan), True
    if kind in "fiu" and not _are_long(cells.dropna()):
        return name, cells.to_numpy(np.float64, na_value=np.nan), False
    try:
        codes, values = cells.factorize()
    except TypeError as error:
        raise ValueError(f"Column {name!r} holds lists or the like. Drop it. ({error})") from error
    texts = values.astype(str).tolist() if kind == "M" else list(map(_text, values.tolist()))
    return name, codes.astype(np.uint32), texts, is_category


def _of_polars(name: str, cells: Any) -> Column:
    kind = str(cells.dtype.base_type())
    if cells.dtype.is_nested():
        raise ValueError(f"Column {name!r} holds lists or the like. Drop it.")
    if kind == "Duration":
        return name, cells.dt.total_microseconds().cast(float).to_numpy() / 1e6, True
    if cells.dtype.is_numeric() and not _are_long(cells.drop_nulls().to_numpy()):
        return name, cells.cast(float).to_numpy(), False
    cells = cells.cast(str)
    codes = cells.rank("dense").fill_null(0).to_numpy().astype(np.uint32) - np.uint32(1)
    return (
        name,
        codes,
        cells.drop_nulls().unique().sort().to_list(),
        kind in ("Categorical", "Enum"),
    )


def kind(cells: Any) -> str:
    """The NumPy kind of the first value that is not missing."""
    if hasattr(cells, "iloc"):
        cells = cells.dropna().head(1)
    elif hasattr(cells, "to_physical"):
        cells = cells.drop_nulls().head(1)
    return np.array(np.asarray(cells)[:1].tolist()).dtype.kind


def like(X: Matrix, names: list[str], values: Floats) -> Any:
    """A frame of the library of X, or for an array a dict of columns."""
    columns = dict(zip(names, values.T, strict=True))
    if hasattr(X, "iloc"):
        return type(X)(columns, index=X.index)
    return type(X)(columns) if is_frame(X) else columns
