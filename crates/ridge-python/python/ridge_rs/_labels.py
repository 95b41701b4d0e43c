"""Class labels, coded as indices without sorting the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from . import _native
from ._inputs import Data, Floats, Matrix, as_data


def encode(labels: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
    """The sorted classes, and each row's index among them."""
    if labels.dtype.hasobject:
        items = labels.tolist()
        seen = {label: code for code, label in enumerate(dict.fromkeys(items))}
        if None in seen:
            raise ValueError("y has a missing label. Drop those rows.")
        distinct = np.fromiter(seen, labels.dtype, len(seen))
        codes = np.fromiter(map(seen.__getitem__, items), np.intp, len(items))
        usual = all(isinstance(label, str) for label in seen)
    else:
        cells = np.ascontiguousarray(labels).view(np.uint8)
        first_rows, codes = _native.factorize(cells, labels.itemsize)
        distinct = labels[first_rows]
        usual = labels.dtype.kind in "iubU" or (
            labels.dtype.kind == "f" and all(label.is_integer() for label in distinct.tolist())
        )
    if not usual:
        assert_all_finite(distinct, input_name="y")
        check_classification_targets(labels)
    classes, ranks = np.unique(distinct, return_inverse=True)
    return classes, ranks.astype(np.float64).take(codes)


def is_multilabel(y: NDArray[Any]) -> bool:
    """Whether y has a column of 0 and 1 for each label."""
    if y.ndim == 1 or y.shape[1] == 1:
        return False
    if (kind := type_of_target(y, input_name="y")) != "multilabel-indicator":
        raise ValueError(
            f"Unknown label type: {kind}. A classifier takes one column of labels, "
            "or a column of 0 and 1 for each label."
        )
    return True


def multilabel_data(x: Matrix, y: NDArray[Any], weights: Any, class_weight: Any) -> Data:
    """Rows with a target of ±1 for each label."""
    data = as_data(x, np.where(y > 0, 1.0, -1.0), weights)
    if not class_weight:
        return data
    factors = compute_sample_weight(class_weight, y)
    return data._replace(weights=factors if data.weights is None else factors * data.weights)


def class_data(data: Data, classes: NDArray[Any], class_weight: Any) -> Data:
    """Marks rows whose target is an index into ``classes``."""
    balanced, given = class_weight == "balanced", None
    if class_weight and not balanced:
        given = compute_class_weight(class_weight, classes=classes, y=classes).tolist()
    return Data(data.x, data.y, data.weights, len(classes), given, balanced)


def encode_among(labels: NDArray[Any], classes: NDArray[Any]) -> Floats:
    """Each row's index among sorted ``classes``, of which a batch may hold only some."""
    present, codes = encode(labels)
    if len(unknown := present[~np.isin(present, classes)]):
        raise ValueError(f"y holds {unknown.tolist()}, which is not in classes={classes.tolist()}.")
    return np.searchsorted(classes, present).astype(np.float64).take(codes.astype(np.intp))


def decide(scores: Floats, classes: NDArray[Any], multilabel: bool) -> NDArray[Any]:
    """The labels that ``scores`` point to."""
    if multilabel:
        return (scores > 0).astype(np.int64)
    return classes.take((scores > 0).view(np.uint8) if scores.ndim == 1 else scores.argmax(axis=1))
