"""Users' arrays, brought to the forms that Rust borrows.

A plain array passes straight through. Anything else goes to scikit-learn's validation, which
converts it or raises its usual error. Nothing here reads X: Rust finds NaN in its own pass.
"""

from numbers import Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

Floats: TypeAlias = NDArray[np.floating[Any]]
Matrix: TypeAlias = Any
"""An array, a list of rows, a pandas or polars frame, or a SciPy sparse matrix."""

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
NUMBERS = (*FLOATS, *map(np.dtype, ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?")))
"""What Rust reads in place from a dense array."""


class Data(NamedTuple):
    """Training rows. With ``classes`` above 0, ``y`` holds each row's class index."""

    x: Matrix
    y: Floats
    weights: Floats | None = None
    classes: int = 0
    class_weights: list[float] | None = None
    balanced: bool = False

    @property
    def targets(self) -> int:
        """The columns that are fitted. Two classes share one."""
        if self.classes:
            return 1 if self.classes == 2 else self.classes
        return 1 if self.y.ndim == 1 else self.y.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the results."""
        return FLOATS[self.x.dtype == np.float32]

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None or self.class_weights is not None or self.balanced


def is_plain(X: Matrix) -> bool:
    """Whether Rust can borrow X as it is."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in NUMBERS and X.size > 0


def name_the_column(X: Matrix, error: Exception) -> None:
    """Raises ``error`` anew, if a column of the frame X is not numbers."""
    for name in getattr(X, "columns", ()):
        try:
            cells = np.asarray(X[name])
            is_numbers = cells.dtype.kind not in "mM" and bool(
                np.isfinite(cells.astype(np.float64)).all()
            )
        except (TypeError, ValueError):
            is_numbers = False
        if not is_numbers:
            raise ValueError(
                f"Column {name!r} of X is not all numbers. Encode it, fill it or drop it, or use "
                f"TableRidge, which takes text, dates and gaps. ({error})"
            ) from error


def as_features(X: Matrix, estimator: object = None) -> Matrix:
    """X as an array of numbers, or as a CSR or CSC matrix."""
    if is_plain(X):
        return X
    try:
        x = check_array(
            X,
            accept_sparse=("csr", "csc"),
            dtype=NUMBERS,
            ensure_all_finite=False,
            estimator=estimator,
            input_name="X",
        )
    except (TypeError, ValueError) as error:
        name_the_column(X, error)
        raise
    # Only now is it known whether a frame is sparse, or has its bytes in another order.
    return x if x.dtype in (FLOATS if sparse.issparse(x) else NUMBERS) else x.astype(np.float64)


def as_array(y: Any, estimator: object, *, multi_output: bool = True) -> NDArray[Any]:
    """y as a dense array of one or two dimensions, in its own dtype."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim in (1, 2) and y.size and y.dtype.kind != "c"):
        y = y.toarray() if sparse.issparse(y) else y
        y = check_array(y, ensure_2d=False, dtype=None, estimator=estimator, input_name="y")
    array: NDArray[Any] = y if multi_output or y.ndim == 1 else column_or_1d(y, warn=True)
    return array


def as_targets(y: Any, estimator: object = None, *, multi_output: bool = True) -> Floats:
    """y as floats."""
    array = as_array(y, estimator, multi_output=multi_output)
    return array if array.dtype in FLOATS else array.astype(np.float64)


def as_weights(weights: Any, rows: int) -> Floats | None:
    """One contiguous, aligned float64 for each row, or None."""
    if weights is None:
        return None
    if isinstance(weights, Number):
        return np.full(rows, weights, dtype=np.float64)
    if not (type(weights) is np.ndarray and weights.dtype.kind in "fiub"):
        weights = check_array(weights, ensure_2d=False, input_name="sample_weight")
    if weights.ndim != 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, not {weights.ndim}D.")
    if len(weights) != rows:
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(rows,)}!")
    return np.require(weights, np.float64, ("C", "A", "E"))


def as_data(x: Matrix, y: Floats, weights: Any) -> Data:
    """Joins features and targets, both converted already, with the caller's weights."""
    if x.shape[0] != len(y):
        check_consistent_length(x, y)
    return Data(x, y, as_weights(weights, len(y)))


def as_list(values: Any) -> list[float]:
    """A number, or any sequence of numbers, as a flat list."""
    if type(values) is float:
        return [values]
    flat: list[float] = np.asarray(values, dtype=np.float64).ravel().tolist()
    return flat
