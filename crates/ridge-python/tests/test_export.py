"""Models leave Python through skops and ONNX."""

import numpy as np
import pandas as pd
import pytest
from common import assert_close, classification, regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ridge_rs

REGRESSORS = ["Ridge", "RidgeCV", "GroupRidgeCV", "BayesianRidge"]


@pytest.mark.parametrize("name", [*REGRESSORS, "RidgeClassifierCV", "KernelRidgeCV", "TableRidge"])
def test_skops_needs_only_the_estimator_trusted(name):
    skops = pytest.importorskip("skops.io")
    X, y, _ = regression(50, 3)
    X, y = pd.DataFrame(X, columns=list("abc")), y > 3 if "Classifier" in name else y
    model = getattr(ridge_rs, name)().fit(X, y)
    saved = skops.dumps(model)
    (kind,) = skops.get_untrusted_types(data=saved)
    assert kind.endswith(name)
    assert (skops.loads(saved, trusted=[kind]).predict(X) == model.predict(X)).all()


def outputs(model, X, **options):
    skl2onnx, runtime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    import ridge_rs.onnx  # noqa: F401

    graph = skl2onnx.to_onnx(model, X[:1], **options).SerializeToString()
    return runtime.InferenceSession(graph).run(None, {"X": X})


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-12)])
def test_onnx_predicts_the_same(name, dtype, tolerance):
    X, y, _ = regression(50, 3, None if name == "BayesianRidge" else 2)
    model = getattr(ridge_rs, name)(fit_intercept=name != "Ridge")
    model = make_pipeline(StandardScaler(), model).fit(X, y)
    (found,) = outputs(model, X.astype(dtype))
    assert_close(found.reshape(y.shape), model.predict(X), tolerance)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("probability", [False, True])
def test_onnx_classifies_the_same(classes, probability):
    X, y, _ = classification(300, 3, classes)
    model = ridge_rs.RidgeClassifierCV(probability=probability).fit(X, y)
    labels, found = outputs(model, X.astype(np.float32), options={"zipmap": False})
    assert list(labels) == model.predict(X).tolist()
    if probability:
        assert_close(found, model.predict_proba(X), 1e-5)
