"""Importing this module lets skl2onnx convert the linear estimators, alone or in a pipeline."""

from typing import Any

import numpy as np
from skl2onnx import parse_sklearn_submodel, update_registered_converter
from sklearn import linear_model

from . import (
    BayesianRidge,
    GroupRidgeCV,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
    _native,
)
from ._base import Classifier, LinearModel

_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}


def _twin(model: LinearModel) -> Any:
    """scikit-learn's estimator with the same predictions."""
    (coef, intercept), twin = model._linear(), linear_model.LinearRegression()
    if isinstance(model, Classifier):
        if model._multilabel:
            raise NotImplementedError("skl2onnx has no linear classifier of several labels.")
        twin = linear_model.RidgeClassifier()
        if (odds := model._odds()) is not None:
            # The log-odds are linear in the scores.
            scores = np.vstack([np.zeros(len(coef)), intercept, np.eye(len(coef))])
            origin, intercept, *units = _native.calibrated(odds, scores, as_odds=True)
            coef, twin = (units - origin).T @ coef, linear_model.LogisticRegression()
        vars(twin).update(classes_=model.classes_)
    twin.coef_, twin.intercept_, twin.n_features_in_ = coef, intercept, coef.shape[1]
    return twin


def _parse(scope: Any, model: LinearModel, inputs: Any, custom_parsers: Any = None) -> Any:
    twin = _twin(model)
    if isinstance(model, Classifier):
        scope.add_options(id(twin), scope.get_options(model))
    return parse_sklearn_submodel(scope, twin, inputs, custom_parsers=custom_parsers)


# The parser leaves no operator of ours, but skl2onnx wants these two.
def _shape(operator: Any) -> None: ...
def _convert(scope: Any, operator: Any, container: Any) -> None: ...


for _kind in (Ridge, RidgeCV, GroupRidgeCV, BayesianRidge, RidgeClassifier, RidgeClassifierCV):
    _options = _CLASSIFIER_OPTIONS if issubclass(_kind, Classifier) else None
    update_registered_converter(
        _kind, f"RidgeRs{_kind.__name__}", _shape, _convert, parser=_parse, options=_options
    )
