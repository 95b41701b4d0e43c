"""The parameters that have a value for each feature, brought to the order of X's columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from ._inputs import Floats, Matrix, as_features


def by_feature(model: object, name: str, given: Any, default: Any) -> Any:
    """A dict, or a Series that is indexed by names, as a list. Anything else is left as it is."""
    numbered = getattr(model, "_numbered", None)
    if not isinstance(given, Mapping):
        keys = given.index if hasattr(given, "iloc") and given.ndim == 1 else ()
        is_named = len(keys) > 0 and set(keys) <= set(numbered or ())
        if not is_named and not any(isinstance(key, str) for key in keys):
            return given
    names = getattr(model, "feature_names_in_", numbered)
    if names is None:
        raise ValueError(
            f"{name} goes by column name, but X has none. Pass a data frame as X, or a plain "
            f"list as {name}."
        )
    values = dict(given.items())
    if unknown := sorted(values.keys() - set(names), key=str):
        raise ValueError(f"{name} names {unknown[0]!r}, which is not a column of X.")
    return [values.get(column, default) for column in names]


def _numbers(model: object, name: str, given: Any, default: float) -> Floats:
    """A number for each feature, where one number stands for all."""
    given = by_feature(model, name, default if given is None else given, default)
    if isinstance(given, list | tuple):
        given = [default if value is None else value for value in given]
    values = np.asarray(given, dtype=np.float64)
    if values.ndim > 0:
        return values
    if (features := getattr(model, "n_features_in_", None)) is None:
        raise ValueError(f"On a cluster, give {name} a value for each feature.")
    return np.full(features, values)


def prior(model: object, given: Any) -> Floats:
    """A row for all the targets, or a row for each."""
    means = np.atleast_2d(_numbers(model, "prior_mean", given, 0.0))
    if means.ndim > 2 or not means.size:
        raise ValueError("prior_mean must have shape (n_features,) or (n_targets, n_features).")
    return means


def bounds(model: object, given: Any) -> tuple[list[float], list[float]]:
    """From (lower, upper), or from a (low, high) for each feature, in a list or by name."""
    sides = by_feature(model, "bounds", given, (None, None))
    is_by_feature = isinstance(sides, list) and all(isinstance(pair, tuple) for pair in sides)
    is_by_side = isinstance(sides, tuple) and not all(isinstance(side, tuple) for side in sides)
    is_square = len(sides) == 2 and all(np.shape(side) == (2,) for side in sides)
    if is_square and sides is given and not (is_by_feature or is_by_side):
        raise ValueError(
            "With two features, these bounds can be read two ways. Write ([low, low], [high, "
            "high]), or [(low, high), (low, high)]."
        )
    if is_by_feature or sides is not given or len(sides) != 2:
        if not all(np.shape(pair) == (2,) for pair in sides):
            raise ValueError("bounds must be (lower, upper), or a (low, high) for each feature.")
        sides = list(zip(*sides, strict=True))
    lower, upper = (
        _numbers(model, "bounds", side, end).ravel().tolist()
        for side, end in zip(sides, (-np.inf, np.inf), strict=True)
    )
    return lower, upper


def matrix(model: object, given: Matrix) -> Matrix:
    """A frame goes by its column names. Its rows are in their order, unless it names them too."""
    names = list(getattr(model, "feature_names_in_", ()))
    if names and hasattr(given, "columns") and any(isinstance(n, str) for n in given.columns):
        if odd := sorted(set(given.columns) ^ set(names), key=str):
            raise ValueError(f"{odd[0]!r} is a column of only one of X and penalty_matrix.")
        rows = list(getattr(given, "index", ()))
        rows = rows if set(rows) == set(names) else list(given.columns)
        places = dict(zip(rows, range(len(rows)), strict=True))
        given = np.asarray(given[names])[[places[name] for name in names]]
    if not sparse.issparse(given) and np.ndim(given) != 2:
        raise ValueError(
            "penalty_matrix must have shape (n_features, n_features). For a diagonal, use "
            "penalty_factors."
        )
    return as_features(given)
