"""Probabilities, against logistic regression and the law that made the data."""

import pickle

import numpy as np
import pytest
from common import assert_close, classification
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from ridge_rs import RidgeClassifier, RidgeClassifierCV


@pytest.mark.parametrize("kind", [RidgeClassifier, RidgeClassifierCV])
def test_check_estimator(kind):
    assert not hasattr(kind(), "predict_proba")
    reason = "A row of weight 2 is held out whole, and two copies of it are not."
    checks = [f"check_sample_weight_equivalence_on_{own}_data" for own in ("dense", "sparse")]
    excused = dict.fromkeys(checks, reason)
    check_estimator(kind(probability=True), on_skip=None, expected_failed_checks=excused)


def test_log_loss_is_near_logistic_regressions():
    X, y = load_breast_cancer(return_X_y=True)
    ours, theirs = (
        log_loss(y, cross_val_predict(model, scale(X), y, method="predict_proba"))
        for model in (RidgeClassifierCV(probability=True), LogisticRegression())
    )
    assert ours < theirs + 0.03


@pytest.mark.parametrize("classes", [2, 4])
def test_the_most_probable_class_is_predicted(classes):
    X, y, w = classification(3000, 5, classes)
    model = pickle.loads(pickle.dumps(RidgeClassifierCV(probability=True).fit(X, y, w)))
    found = model.predict_proba(X)
    assert_close(found.sum(axis=1), np.ones(3000))
    assert (model.classes_[found.argmax(axis=1)] == model.predict(X)).all()
    assert log_loss(y, found) < log_loss(y, LogisticRegression().fit(X, y).predict_proba(X)) + 0.02


def test_a_stream_is_calibrated_on_other_rows():
    X, y, _ = classification(4000, 3, 2)
    model = RidgeClassifier(probability=True).partial_fit(X[:2000], y[:2000], classes=["b", "d"])
    with pytest.raises(NotFittedError, match="calibrate"):
        model.predict_proba(X)
    found = model.calibrate(X[2000:], y[2000:]).predict_proba(X)
    assert np.abs(found - LogisticRegression().fit(X, y).predict_proba(X)).mean() < 0.02
