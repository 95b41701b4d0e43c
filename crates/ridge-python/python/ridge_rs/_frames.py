"""The columns of pandas and polars frames, in the two forms that Rust reads."""

import re
from collections import Counter
from datetime import time, timedelta
from decimal import Decimal
from numbers import Real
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
    if not is_frame(X):
        x = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        return [(f"x{j}", cells) for j, cells in enumerate(x.T)]
    X = X.to_pandas() if hasattr(X, "column_names") else X
    pairs = X.items() if hasattr(X, "iloc") else ((name, X[name]) for name in X.columns)
    columns = [(str(name).strip(), cells) for name, cells in pairs]
    for name, count in Counter(name for name, _ in columns).most_common(1):
        if count > 1:
            raise ValueError(f"{count} columns are called {name!r}. Rename all but one.")
    return columns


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
    if cells.dtype.kind == "O" and (found := _measures(name, cells.tolist(), slice(-1))):
        return found
    texts = (
        cells.astype(str) if cells.dtype.kind == "M" else [_text(cell) for cell in cells.tolist()]
    )
    values, codes = np.unique(texts, return_inverse=True)
    return name, codes.astype(np.uint32), values.tolist(), False


def _are_long(integers: Any) -> bool:
    """Whether a float would lose digits of them. As text, an identifier keeps them all."""
    is_whole = integers.dtype.kind in "iu" and len(integers) > 0
    return is_whole and max(-int(integers.min()), int(integers.max())) > 2**53


def _measures(name: str, values: list[Any], codes: Any) -> Column | None:
    """Objects that are all numbers, or all times, as the command finds them in Parquet."""
    if all(isinstance(one, Real | Decimal | None) and not isinstance(one, bool) for one in values):
        numbers = np.array([*values, None], np.float64)
        is_long = any(isinstance(one, int) and abs(one) > 2**53 for one in values)
        return None if is_long else (name, numbers[codes], False)
    if all(isinstance(one, time | timedelta) for one in values):
        return name, np.array([*map(_seconds, values), np.nan])[codes], True
    return None


def _seconds(span: time | timedelta) -> float:
    if isinstance(span, timedelta):
        return span.total_seconds()
    return 3600 * span.hour + 60 * span.minute + span.second + span.microsecond / 1e6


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
    if not is_category and (found := _measures(name, values.tolist(), codes)):
        return found
    texts = values.astype(str).tolist() if kind == "M" else list(map(_text, values.tolist()))
    return name, codes.astype(np.uint32), texts, is_category


def _of_polars(name: str, cells: Any) -> Column:
    kind = str(cells.dtype.base_type())
    if cells.dtype.is_nested():
        raise ValueError(f"Column {name!r} holds lists or the like. Drop it.")
    if kind == "Time":
        return name, cells.to_physical().cast(float).to_numpy() / 1e9, True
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


def distinct(cells: Any) -> list[Any]:
    """The values that are not missing, each once."""
    if hasattr(cells, "iloc"):
        cells = cells.dropna().drop_duplicates()
    elif hasattr(cells, "to_physical"):
        cells = cells.drop_nulls().unique()
    values = cells.to_list() if hasattr(cells, "to_list") else np.asarray(cells).tolist()
    return [value for value in dict.fromkeys(values) if value is not None and value == value]


def labels(texts: list[str], given: list[Any]) -> NDArray[Any]:
    """The classes that a model calls ``texts``: the ``given`` values, or what they look like."""
    known = {_text(value).strip(): value for value in given}
    known |= {
        f"{value:.0f}": value for value in given if isinstance(value, float) and value % 1 == 0
    }
    values: list[Any] = [known.get(text, text) for text in texts]
    if not given and {text.lower() for text in texts} == {"true", "false"}:
        values = [text.lower() == "true" for text in texts]
    elif not given and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", text) for text in texts):
        values = list(map(int, texts))
    return np.array(values, None if all(isinstance(one, Real) for one in values) else object)


def like(X: Matrix, names: list[str], values: Floats) -> Any:
    """A frame of the library of X, or for an array a dict of columns."""
    columns = dict(zip(names, values.T, strict=True))
    if hasattr(X, "iloc"):
        return type(X)(columns, index=X.index)
    return type(X)(columns) if is_frame(X) else columns
