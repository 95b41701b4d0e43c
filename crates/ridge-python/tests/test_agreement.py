"""Results, shapes and dtypes match scikit-learn's direct solvers, where those are right."""

from itertools import product

import numpy as np
import pytest
from common import IS_REFERENCE, MSE, assert_close, assert_same, classification, regression
from scipy import optimize
from sklearn import linear_model
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)

import ridge_rs

SHAPES = [(45, 6), (24, 40)]
ALPHAS = [30.0, 0.3, 3.0, 300.0]
FLAGS = [True, False]


def compare(name, X, y, w, *attributes, **parameters):
    ours, theirs = (
        getattr(module, name)(**parameters).fit(X, y, sample_weight=w)
        for module in (ridge_rs, linear_model)
    )
    assert_same(ours, theirs, *attributes, tolerance=1e-8)
    assert {key for key in vars(theirs) if key.endswith("_")} <= vars(ours).keys()
    if hasattr(theirs, "classes_"):
        np.testing.assert_array_equal(ours.classes_, theirs.classes_, strict=True)
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
        assert_close(ours.decision_function(X), theirs.decision_function(X), 1e-8)
    else:
        assert_close(ours.predict(X), theirs.predict(X), 1e-8)
    return ours, theirs


@pytest.mark.parametrize(("shape", "targets"), list(product(SHAPES, [None, 1, 5])))
def test_ridge(shape, targets):
    X, y, w = regression(*shape, targets)
    alphas = [1e-3, 1, np.float32(500), np.arange(1.0, 1 + (targets or 1))]
    for alpha, intercept, weights in product(alphas, FLAGS, [None, w, 2.5]):
        compare("Ridge", X, y, weights, alpha=alpha, fit_intercept=intercept, solver="svd")
        compare("Ridge", X, y, weights, alpha=alpha, fit_intercept=intercept)


@pytest.mark.parametrize("backend", ["faer", "nalgebra", "ndarray"])
def test_every_solver_name_gives_the_direct_answer(backend):
    X, y, w = regression(45, 6)
    expected = linear_model.Ridge().fit(X, y, w)
    for solver in ["svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "eigen", "qr", "cg"]:
        ours = ridge_rs.Ridge(solver=solver, backend=backend).fit(X, y, w)
        assert_same(ours, expected, tolerance=1e-8)


def test_positive_matches_non_negative_least_squares():
    X, y, _ = regression(45, 6)
    expected, _ = optimize.nnls(np.r_[X - X.mean(0), 2 * np.eye(6)], np.r_[y - y.mean(), [0] * 6])
    assert (expected == 0).any()
    assert_close(ridge_rs.Ridge(4, positive=True).fit(X, y).coef_, expected)


@pytest.mark.parametrize(
    "scoring", [None, "r2", MSE, "neg_mean_absolute_error", "explained_variance"]
)
@pytest.mark.parametrize(("shape", "targets"), list(product(SHAPES, [None, 1, 3])))
def test_leave_one_out(shape, targets, scoring):
    X, y, w = regression(*shape, targets, noise=3)
    for intercept, weights, each in product(FLAGS, [None, w], FLAGS if targets == 3 else [False]):
        parameters = {"scoring": scoring, "fit_intercept": intercept, "alpha_per_target": each}
        attributes = "alpha_", "best_score_", "cv_results_"
        compare(
            "RidgeCV",
            X,
            y,
            weights,
            *attributes,
            alphas=ALPHAS,
            store_cv_results=True,
            **parameters,
        )


def worst_error(estimator, X, y, sample_weight=None):
    return -np.abs(estimator.predict(X) - y).max()


@pytest.mark.parametrize("scoring", [None, MSE, "neg_mean_absolute_error", worst_error])
@pytest.mark.parametrize(
    "cv",
    [
        3,
        KFold(4, shuffle=True, random_state=0),
        TimeSeriesSplit(3),
        ShuffleSplit(2, random_state=0),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_splitters(cv, scoring):
    for shape, targets, weighted in [(SHAPES[0], None, True), (SHAPES[1], 2, False)]:
        X, y, w = regression(*shape, targets, noise=3)
        w = w if weighted else None
        compare("RidgeCV", X, y, w, "alpha_", "best_score_", alphas=ALPHAS, cv=cv, scoring=scoring)


@pytest.mark.parametrize(("shape", "classes"), list(product(SHAPES, [2, 4])))
def test_classifiers(shape, classes):
    X, y, w = classification(*shape, classes)
    for weights, class_weight in [(None, None), (w, None), (None, "balanced"), (w, {"b": 3.0})]:
        compare("RidgeClassifier", X, y, weights, class_weight=class_weight)
        shared = {"alphas": ALPHAS, "class_weight": class_weight}
        attributes = "alpha_", "best_score_"
        compare(
            "RidgeClassifierCV",
            *(X, y, weights, *attributes, "cv_results_"),
            store_cv_results=True,
            **shared,
        )
        for scoring in (None, "f1_macro"):
            compare(
                "RidgeClassifierCV", X, y, weights, *attributes, cv=2, scoring=scoring, **shared
            )


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_classifier_scorers_under_leave_one_out(scoring):
    X, y, w = classification(45, 6, 3)
    compare("RidgeClassifierCV", X, y, w, "alpha_", "best_score_", alphas=ALPHAS, scoring=scoring)


@pytest.mark.parametrize(("names", "positive"), [([1, 2], 1), (["ham", "spam"], "spam")])
def test_a_scorer_sees_the_labels_under_leave_one_out(names, positive):
    X, letters, _ = classification(30, 3, 2)
    y = np.where(letters == "b", *names)
    refits = cross_val_predict(linear_model.RidgeClassifier(), X, y, cv=LeaveOneOut())
    model = ridge_rs.RidgeClassifierCV([1.0], scoring=make_scorer(f1_score, pos_label=positive))
    assert model.fit(X, y).best_score_ == pytest.approx(f1_score(y, refits, pos_label=positive))


def test_multilabel():
    X, y, w = regression(45, 6, 3)
    y = (y > np.median(y, axis=0)).astype(int)
    compare("RidgeClassifier", X, y, w)
    for cv in (None, 3):
        compare("RidgeClassifierCV", X, y, w, "alpha_", "best_score_", alphas=ALPHAS, cv=cv)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "priors",
    [
        {},
        {"max_iter": 2},
        {"alpha_1": 2, "alpha_2": 3, "lambda_1": 4, "lambda_2": 0.5, "tol": 1e-7},
    ],
)
def test_bayesian_ridge(shape, priors):
    X, y, w = regression(*shape)
    attributes = "alpha_", "lambda_", "sigma_", "scores_", "n_iter_", "X_offset_", "X_scale_"
    for intercept, weights, start in product(FLAGS, [None, w], [None, 0.2]):
        parameters = {"fit_intercept": intercept, "alpha_init": start, "lambda_init": start}
        pair = compare(
            "BayesianRidge", X, y, weights, *attributes, compute_score=True, **parameters, **priors
        )
        # Older releases did not centre X for the spread.
        if IS_REFERENCE or not intercept:
            assert_close(*(model.predict(X + 1, return_std=True)[1] for model in pair), 1e-8)


@pytest.mark.skipif(not IS_REFERENCE, reason="older releases widen float32 in RidgeCV")
@pytest.mark.parametrize("name", ["Ridge", "RidgeCV", "RidgeClassifier", "BayesianRidge"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_dtypes(name, dtype):
    X, y, _ = regression(30, 3)
    X, y = (10 * X).astype(dtype), (y > y.mean()).astype(dtype)
    ours, theirs = (getattr(module, name)().fit(X, y) for module in (ridge_rs, linear_model))
    assert ours.coef_.dtype == theirs.coef_.dtype
    assert ours.intercept_.dtype == theirs.intercept_.dtype
    assert ours.predict(X).dtype == theirs.predict(X).dtype
