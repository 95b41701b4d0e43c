"""Summaries and intervals, whatever the size of the data and whether it is still alive."""

import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
import reference
from common import assert_close, classification, regression
from sklearn import linear_model
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ridge_rs import BayesianRidge, GroupRidgeCV, Ridge, RidgeClassifierCV, RidgeCV


def test_summary():
    X, y, _ = regression(15, 3)
    frame = pd.DataFrame(X, columns=["a", "b\x1b[2J", "c"])
    values = np.linalg.svd(X - X.mean(0), compute_uv=False) ** 2
    for summary in Ridge(5).fit(frame, y).summary(frame, y), RidgeCV([5]).fit(frame, y).summary():
        assert_close(summary.df, [np.sum(values / (values + 5))])
        assert_close(summary.held_out_rmse, [np.sqrt(np.mean(reference.held_out(X, y, 5) ** 2))])
        theirs = linear_model.Ridge(5).fit(X, y)
        assert_close(summary.train_r2, [theirs.score(X, y)])
        assert_close(summary.effect[0], theirs.coef_ * X.std(0))
        assert "held out" in str(summary)
        assert "\x1b" not in str(summary)


def test_summary_of_other_fits():
    X, labels, _ = classification(40, 3, 3)
    expected = linear_model.RidgeClassifierCV([1], scoring="accuracy").fit(X, labels).best_score_
    assert_close(RidgeClassifierCV([1]).fit(X, labels).summary().held_out_accuracy, expected)
    X, y, _ = regression(40, 3)
    assert Ridge(positive=True).fit(X, y).summary(X, y).df is None
    assert Ridge().partial_fit(X, y).summary().held_out_rmse is None


@pytest.mark.parametrize("scoring", [None, "explained_variance"])
def test_folds_give_the_held_out_error(scoring):
    X, y, _ = regression(40, 3)
    fits = cross_val_predict(linear_model.Ridge(2), X, y, cv=KFold(4))
    model = RidgeCV([2], cv=4, scoring=scoring).fit(X, y)
    for summary in model.summary(), model.summary(X, y):
        assert_close(summary.held_out_rmse, [np.sqrt(np.mean((y - fits) ** 2))])


@pytest.mark.parametrize(
    "model", [RidgeCV(), RidgeCV(cv=5), RidgeCV(cv="gcv"), GroupRidgeCV()], ids=str
)
@pytest.mark.parametrize("rows", [2000, 120_000])
def test_intervals_cover_after_a_pipeline_is_pickled(model, rows):
    X, y, _ = regression(rows + 20_000, 10)
    y += np.random.default_rng(1).exponential(3, len(y))
    saved = pickle.dumps(make_pipeline(StandardScaler(), model).fit(X[:rows], y[:rows]))
    assert len(saved) < 50_000
    scaler, model = pickle.loads(saved)
    lower, upper = model.predict_interval(scaler.transform(X[rows:]), 0.9)
    assert np.mean((lower < y[rows:]) & (y[rows:] < upper)) == pytest.approx(0.9, abs=0.02)
    assert model.summary().held_out_rmse[0] == pytest.approx(np.sqrt(10), rel=0.05)


def test_leave_one_out_of_long_data_is_exact_beside_a_far_out_row():
    X, y, _ = regression(8000, 4)
    X[0, 0] = 1e9
    for shift in range(4):
        X, y = np.roll(X, shift, axis=0), np.roll(y, shift)
        model = RidgeCV([1.0]).fit(X, y)
        assert_close(model.summary().held_out_rmse ** 2, [-model.best_score_])
        assert np.isfinite(model.predict_interval(X[50:55])).all()


@pytest.mark.parametrize("model", [Ridge(), BayesianRidge()], ids=str)
def test_the_others_keep_no_rows_and_ask_for_them_once(model):
    X, y, _ = regression(300, 3)
    copy = X.copy()
    alive = weakref.ref(copy)
    model.fit(copy, y)
    del copy
    assert alive() is None
    with pytest.raises(ValueError, match=r"summary\(X, y\)"):
        model.predict_interval(X)
    for other in -y, y + 100:
        with pytest.raises(ValueError, match="not the rows and weights"):
            model.summary(X, other)
    assert model.summary(X, y).rows == 300
    lower, upper = pickle.loads(pickle.dumps(model)).predict_interval(X, 0.9)
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.9, abs=0.03)


def test_calibrate():
    X, y, _ = regression(6000, 3, 2)
    model = Ridge().partial_fit(X[:100], y[:100])
    with pytest.raises(ValueError, match="calibrate"):
        model.predict_interval(X)
    lower, upper = model.calibrate(X[100:3000], y[100:3000]).predict_interval(X[3000:])
    assert np.mean((lower < y[3000:]) & (y[3000:] < upper)) == pytest.approx(0.95, abs=0.015)


def test_the_training_error_of_wide_data():
    X, y, w = regression(30, 200, 2)
    for intercept in True, False:
        model = RidgeCV([5.0], fit_intercept=intercept).fit(X, y, w)
        errors = y - linear_model.Ridge(5.0, fit_intercept=intercept).fit(X, y, w).predict(X)
        assert_close(model.summary().train_rmse ** 2, np.average(errors**2, 0, w), 1e-8)
