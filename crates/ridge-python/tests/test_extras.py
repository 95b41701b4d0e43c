"""What scikit-learn's estimators do not have."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
import reference
from common import assert_close, assert_same, classification, regression
from sklearn import linear_model
from sklearn.model_selection import KFold, LeaveOneOut

from ridge_rs import (
    GridEdgeWarning,
    Ridge,
    RidgeClassifier,
    RidgeCV,
    progress,
    ridge_path,
    ridge_regression,
)

ALPHAS = [0.01, 1.0, 10.0, 100.0]


def test_partial_fit_goes_on_from_a_pickle():
    X, y, w = regression(40, 4, 2)
    model = Ridge([1, 5]).partial_fit(X[:25], y[:25], w[:25])
    model = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(X * np.nan, y)
    model.partial_fit(X[25:], y[25:], w[25:])
    assert_same(model, linear_model.Ridge(np.array([1, 5])).fit(X, y, w))


def test_partial_fit_never_drops_earlier_rows():
    X, y, _ = regression(20, 3)
    with pytest.raises(ValueError, match="first batch too"):
        Ridge().fit(X[:10], y[:10]).partial_fit(X[10:], y[10:])
    with pytest.raises(ValueError, match="first batch too"):
        Ridge().fit(X, y).partial_fit(X, y + 100)
    assert_same(Ridge().fit(X, y).partial_fit(X, y), linear_model.Ridge().fit(X, y, 2.0))


def test_classifier_batches_may_lack_classes():
    X, y, _ = classification(40, 4, 3)
    model = RidgeClassifier(class_weight={"b": 2})
    for label in "bcd":
        model.partial_fit(X[y == label], y[y == label], classes=list("dcb"))
    assert_same(model, linear_model.RidgeClassifier(class_weight={"b": 2}).fit(X, y))
    with pytest.raises(ValueError, match="not in classes"):
        model.partial_fit(X[:1], ["z"])


@pytest.mark.parametrize("scoring", [None, "explained_variance"])
def test_alpha_per_target_under_k_fold(scoring):
    X, y, w = regression(40, 6, 2, noise=np.array([0.01, 8]))
    model = RidgeCV(ALPHAS, cv=4, scoring=scoring, alpha_per_target=True).fit(X, y, w)
    each = [linear_model.RidgeCV(ALPHAS, cv=4, scoring=scoring).fit(X, one, w) for one in y.T]
    assert model.alpha_[0] != model.alpha_[1]
    for name in ("alpha_", "best_score_", "coef_"):
        assert_close(getattr(model, name), [getattr(one, name) for one in each])


def test_folds_of_one_row_are_scored_together():
    X, y, _ = regression(12, 2)
    expected = 1 - np.mean(reference.held_out(X, y, 2) ** 2) / y.var()
    assert_close(RidgeCV([2], cv=LeaveOneOut()).fit(X, y).best_score_, expected)


def test_evidence_agrees_with_mackays_updates():
    X, y, _ = regression(400, 5, noise=3)
    bayes = linear_model.BayesianRidge(tol=1e-10).fit(X, y)
    # The evidence gives the intercept one of the 400 rows, and scikit-learn does not.
    assert_close(RidgeCV(cv="evidence").fit(X, y).alpha_, bayes.lambda_ / bayes.alpha_, 2 / 400)


def test_path_shapes():
    X, y, w = regression(20, 3, 2)
    alphas, coefs, intercepts = ridge_path(X, y, ALPHAS[::-1], sample_weight=w)
    expected = [linear_model.Ridge(alpha).fit(X, y, w) for alpha in ALPHAS[::-1]]
    assert alphas.tolist() == ALPHAS[::-1]
    assert_close(coefs, [model.coef_ for model in expected])
    assert_close(intercepts, [model.intercept_ for model in expected])
    alphas, coefs, _ = ridge_path(X, y[:, 0])
    assert coefs.shape == (len(alphas), 3)


def test_ridge_regression():
    X, y, w = regression(30, 4, 2)
    for own in y, y[:, 0], y[:, :1]:
        expected = linear_model.ridge_regression(X, own, 3.0, sample_weight=w)
        assert_close(ridge_regression(X, own, 3.0, sample_weight=w), expected)
    _, intercept = ridge_regression(X, y, 3.0, return_intercept=True)
    assert_close(intercept, linear_model.Ridge(3.0).fit(X, y).intercept_)


def test_the_edge_warning_counts_the_targets_at_each_end():
    X, y, _ = regression(50, 3, 3, noise=np.array([1e-3, 1e-3, 1e3]))
    counts = "lowest of alphas, 1, for 2 of 3 targets and the highest of alphas, 3, for 1 of 3"
    with pytest.warns(GridEdgeWarning, match=counts):
        RidgeCV([1, 2, 3], alpha_per_target=True).fit(X, y)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u4", "i8", "?"])
@pytest.mark.parametrize("order", "CF")
def test_integers_and_booleans_are_read_in_place(dtype, order):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(100, 4000)).astype(dtype, order=order), rng.normal(size=100)
    tracemalloc.start()
    model = RidgeCV(ALPHAS[-1:]).fit(X, y)
    predicted, (_, peak) = model.predict(X), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.size
    expected = linear_model.Ridge(ALPHAS[-1]).fit(X.astype(float), y)
    assert_same(model, expected)
    assert_close(predicted, expected.predict(X.astype(float)))


def test_correlation_is_pearsons_for_each_target():
    X, y, _ = regression(45, 6, 3)
    splits = list(KFold(3).split(X))

    def pearson(alpha, train, test):
        fits = linear_model.Ridge(alpha).fit(X[train], y[train]).predict(X[test])
        return np.diag(np.corrcoef(fits.T, y[test].T)[:3, 3:])

    expected = np.array([np.mean([pearson(a, *split) for split in splits], 0) for a in ALPHAS])
    with warnings.catch_warnings(action="ignore", category=GridEdgeWarning):
        model = RidgeCV(ALPHAS, cv=splits, scoring="correlation", alpha_per_target=True).fit(X, y)
    assert_close(model.best_score_, expected.max(axis=0))
    assert_close(model.alpha_, np.take(ALPHAS, expected.argmax(axis=0)))


def test_a_scorer_is_shown_one_alpha_at_a_time():
    X, y, _ = regression(400, 5, 100)
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore", category=GridEdgeWarning):
        RidgeCV(np.logspace(-2, 2, 60), scoring="explained_variance").fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * y.nbytes


def test_progress_is_shown_and_can_end_a_fit():
    X = np.random.default_rng(0).normal(size=(4000, 1500))

    def stop(stage, done, total):
        raise InterruptedError(f"{stage}: {done} of {total}")

    with progress(stop), pytest.raises(InterruptedError, match=r"\w+: \d+ of \d+"):
        RidgeCV(cv=20).fit(X, X[:, 0])
