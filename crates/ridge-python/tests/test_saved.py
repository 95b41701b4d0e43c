"""Estimators that earlier releases pickled, against what those releases answered."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from common import assert_close, assert_same
from sklearn import linear_model

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(params=sorted((Path(__file__).parent / "fixtures").glob("*.pickle")))
def saved(request):
    record = pickle.loads(request.param.read_bytes())
    return {**record, "models": {name: pickle.loads(one) for name, one in record["models"].items()}}


def test_they_answer_as_they_did(saved):
    X = saved["X"]
    for name, model in saved["models"].items():
        answers = saved["answers"][name]
        if hasattr(model, "classes_"):
            assert model.predict(X).tolist() == answers["predict"].tolist()
        else:
            assert_close(model.predict(X), answers["predict"], 1e-14)
        summary = model.summary()
        for figure, expected in answers["summary"].items():
            if isinstance(expected, np.ndarray):
                assert_close(getattr(summary, figure), expected)
            else:
                assert getattr(summary, figure) == expected
        if "interval" in answers:
            assert_close(model.predict_interval(X, 0.8), answers["interval"], 1e-14)
        if "std" in answers:
            assert_close(model.predict(X, return_std=True)[1], answers["std"], 1e-14)


def test_a_stream_goes_on(saved):
    X, y, labels, models = (saved[key] for key in ("X", "y", "labels", "models"))
    streamed = models["ridge_mid_stream"].partial_fit(X[25:], y[25:])
    assert_same(streamed, linear_model.Ridge(2.0).fit(X, y))
    streamed = models["classifier_mid_stream"].partial_fit(X[25:], labels[25:])
    assert_same(streamed, linear_model.RidgeClassifier().fit(X, labels))
