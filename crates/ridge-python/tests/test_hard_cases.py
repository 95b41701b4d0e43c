"""Faults that ridge tools have shipped, through each backend, against 80-digit references."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import reference
from common import MSE, assert_close, assert_same, classification, regression
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import KFold

import ridge_rs

layouts = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])


@pytest.fixture(params=["faer", "nalgebra", "ndarray"])
def rs(request):
    """The package, with one backend chosen."""
    bound = {name: getattr(ridge_rs, name) for name in ridge_rs.__all__ if "idge" in name}
    return SimpleNamespace(**{n: partial(f, backend=request.param) for n, f in bound.items()})


def assert_exact(model, X, y, alpha, w=None, tolerance=1e-9, **options):
    expected = reference.fit(X, y, alpha, w, **options)
    assert_close(model.coef_, expected[1:], tolerance)
    assert_close(model.intercept_, expected[0], tolerance)


def assert_leave_one_out(model, X, y, w=None):
    squares = [reference.held_out(X, y, alpha, w) ** 2 for alpha in model.alphas]
    assert_allclose(
        model.cv_scores_, -np.mean(np.multiply(squares, 1 if w is None else w), 1), 1e-8
    )


def folds(X, count=3):
    return list(KFold(count).split(X))


def test_intercept_is_not_shrunk(rs):
    X, y, _ = regression(10, 1)
    for shift in (0, 1000):
        assert_exact(rs.Ridge(100).fit(X, y + shift), X, y + shift, 100)


@layouts
def test_weights_in_validation(rs, layout):
    X, y, w = regression(12, 3)
    assert_leave_one_out(rs.RidgeCV([0.1, 10]).fit(layout(X), y, w), X, y, w)
    model = rs.RidgeCV([2], cv=3, scoring=MSE).fit(layout(X), y, w)
    assert_close(model.best_score_, -reference.fold_mse(X, y, 2, w, folds(X)))


def test_huge_weights(rs):
    X, y, w = regression(20, 2)
    assert_exact(rs.Ridge(1e10).fit(X, y, w * 1e10), X, y, 1, w)
    model = rs.RidgeCV([1e10], scoring=MSE).fit(X, y, w * 1e10)
    assert_close(model.best_score_, -np.average(reference.held_out(X, y, 1, w) ** 2, weights=w))


@layouts
@pytest.mark.parametrize("scoring", [None, "r2", "neg_median_absolute_error"])
def test_zero_weight_is_the_row_deleted(rs, layout, scoring):
    X, y, w = regression(12, 3)
    X[:3], y[:3], w[:3] = 1e6, -1e9, 0
    model = partial(rs.RidgeCV, [0.1, 10], standardize=True, scoring=scoring)
    whole = model().fit(layout(X), y, w)
    assert_same(whole, model().fit(X[3:], y[3:], w[3:]), "cv_scores_")
    assert_exact(whole, X[3:], y[3:], whole.alpha_, w[3:], standardize=True)


@layouts
def test_wide_leave_one_out(rs, layout):
    X, y = regression(8, 20)[0], np.random.default_rng(1).normal(size=8)
    assert_leave_one_out(rs.RidgeCV([1e-14, 1]).fit(layout(X), y), X, y)


@layouts
def test_leverage_one(rs, layout):
    X, y, _ = regression(12, 3)
    X[:, 2] = np.arange(12) == 4
    assert_leave_one_out(rs.RidgeCV([0, 1e-14]).fit(layout(X), y), X, y)


def test_nearly_perfect_fit(rs):
    X, y, _ = regression(18, 3, noise=1e-8)
    by_folds = rs.RidgeCV([1e-12], cv=3, scoring=MSE).fit(X, y).best_score_
    assert_close(by_folds, -reference.fold_mse(X, y, 1e-12, None, folds(X)), 1e-6)
    by_gcv = rs.RidgeCV([1e-12], cv="gcv").fit(X, y).best_score_
    assert_close(by_gcv, -reference.gcv(X, y, 1e-12), 1e-6)


def test_zero_in_a_grid(rs):
    X, y, _ = regression(15, 4, noise=0.01)
    model = rs.RidgeCV([0, 1, 10]).fit(X, y)
    assert_leave_one_out(model, X, y)
    assert_exact(model, X, y, 0)
    scores = iter([np.nan, -2.0, -1.0])
    assert rs.RidgeCV([0, 1, 10], scoring=lambda *_: next(scores)).fit(X, y).alpha_ == 10


def test_held_out_predictions_are_in_the_units_of_y(rs):
    X, y, w = regression(12, 3)
    y += 100
    model = rs.RidgeCV([2], scoring="neg_mean_absolute_error", store_cv_results=True).fit(X, y, w)
    residuals = reference.held_out(X, y, 2, w)
    assert_close(model.cv_results_[:, 0], y - residuals)
    assert_close(model.best_score_, -np.average(np.abs(residuals), weights=w))


def test_two_class_accuracy(rs):
    X, y = regression(30, 4)[0], np.random.default_rng(1).choice([-1.0, 1.0], 30)
    expected = np.mean(np.sign(y - reference.held_out(X, y, 1)) == y)
    assert expected < 0.8
    for scoring in ("accuracy", lambda model, X, y: np.mean(model.predict(X) == y)):
        assert_close(rs.RidgeClassifierCV([1], scoring=scoring).fit(X, y).best_score_, expected)


def test_balanced_classes_with_weights(rs):
    X, labels, w = classification(20, 3, 2)
    counts = np.ceil(w).astype(int)
    model = rs.RidgeClassifier(class_weight="balanced").fit(X, labels, counts)
    X, y = X.repeat(counts, axis=0), np.where(labels.repeat(counts) == "d", 1.0, -1.0)
    expected = reference.fit(X, y, 1, [len(y) / 2 / np.sum(y == label) for label in y])
    assert_close(np.r_[model.intercept_, model.coef_], expected)


@layouts
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(20, 3), (6, 10)])
def test_large_column_means(rs, layout, intercept, shape):
    X, y, _ = regression(*shape)
    X += 1e8
    assert_exact(rs.Ridge(fit_intercept=intercept).fit(layout(X), y), X, y, 1, intercept=intercept)


def test_f32_input_is_solved_in_f64(rs):
    X = np.random.default_rng(0).integers(9_990, 10_010, size=(20_000, 3))
    y = X @ [1, 2, 3] + 7
    model = rs.Ridge(0).fit(X.astype(np.float32), y.astype(np.float32))
    assert [model.intercept_, *model.coef_] == [7, 1, 2, 3]


@layouts
def test_near_duplicate_columns(rs, layout):
    X, y, _ = regression(20, 3)
    X[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    assert_exact(rs.Ridge(1e-14).fit(layout(X), y), X, y, 1e-14, tolerance=1e-6)
    assert_exact(rs.Ridge(1e-14).partial_fit(layout(X), y), X, y, 1e-14, tolerance=1e-6)


@layouts
def test_constant_column(rs, layout):
    X, y, w = regression(12, 3)
    X[:, 2] = 0.1
    model = rs.Ridge(standardize=True).fit(layout(X), y, w)
    assert model.coef_[2] == 0
    assert_close(model.coef_[:2], reference.fit(X[:, :2], y, 1, w, standardize=True)[1:])


def test_folds_have_their_own_scales(rs):
    X, y, _ = regression(12, 2)
    X[5, 0] *= 100
    expected = -reference.fold_mse(X, y, 3, None, folds(X), standardize=True)
    for scoring in (MSE, lambda model, X, y: -np.mean((model.predict(X) - y) ** 2)):
        model = rs.RidgeCV([3], cv=3, scoring=scoring, standardize=True).fit(X, y)
        assert_close(model.best_score_, expected)


@layouts
def test_unequal_penalties_when_wide(rs, layout):
    X, y, _ = regression(6, 10)
    for factors in (np.logspace(-2, 1, 10), np.arange(10.0)):
        assert_exact(rs.Ridge(penalty_factors=factors).fit(layout(X), y), X, y, 1, factors=factors)


def test_more_targets_than_rows(rs):
    X, y, _ = regression(5, 8, 6)
    expected = [reference.fit(X, column, 1)[1:] for column in y.T]
    assert_close(rs.Ridge().fit(X, y).coef_, expected)


def test_small_penalties_stay_apart(rs):
    X, y, _ = regression(15, 4)
    for alpha, coef, intercept in zip(*rs.ridge_path(X, y, [15e-6, 15e-4, 15e-2]), strict=True):
        assert_close(np.r_[intercept, coef], reference.fit(X, y, alpha))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_best_alpha_at_the_edge(rs, scale):
    X, y, _ = regression(30, 8, noise=4)
    scaled = rs.RidgeCV().fit(X * scale, y)
    assert_close(scaled.coef_ * scale, reference.fit(X, y, rs.RidgeCV().fit(X, y).alpha_)[1:])
    with pytest.warns(ridge_rs.GridEdgeWarning):
        rs.RidgeCV([0.1, 1, 10]).fit(X * scale, y)


def test_posterior_when_wide(rs):
    X, y, _ = regression(6, 12)
    model = rs.BayesianRidge().fit(X, y)
    matrix, _ = reference.normal_matrix(X, model.lambda_ / model.alpha_)
    assert_close(model.sigma_, reference.inverse(matrix)[1:, 1:].astype(float) / model.alpha_)


def test_predictive_spread(rs):
    X, y, _ = regression(20, 1)
    points = X.mean() + np.linspace(-2, 2, 5)[:, None]
    near, far = (rs.BayesianRidge().fit(X + s, y).predict(points + s, True)[1] for s in (0, 100))
    assert_close(far, near)
    assert near.argmin() == 2


@layouts
def test_tiny_batches(rs, layout):
    X, y, w = regression(12, 3)
    X += 1.7e9
    model = rs.Ridge(standardize=True)
    for i in range(12):
        model.partial_fit(layout(X[i : i + 1]), y[i : i + 1], w[i : i + 1])
    assert_exact(model, X, y, 1, w, standardize=True)


def test_nothing_left(rs):
    X, y, _ = regression(8, 2)
    for model in (rs.Ridge(), rs.RidgeCV(), rs.BayesianRidge()):
        with pytest.raises(ValueError, match="y contains NaN"):
            model.fit(X, y * np.nan)
        with pytest.raises(ValueError, match="0 sample"):
            model.fit(X[:0], y[:0])
        assert [*model.fit(X, np.full(8, 2.5)).coef_, model.intercept_] == [0, 0, 2.5]
    assert rs.Ridge(0).fit(X[:1], y[:1]).predict(X).tolist() == [y[0]] * 8


def test_inputs_are_untouched(rs):
    inputs, copies = regression(12, 3), regression(12, 3)
    for array in inputs:
        array.flags.writeable = False
    for model in (rs.Ridge(copy_X=False), rs.RidgeCV(cv=3), rs.BayesianRidge(copy_X=False)):
        model.fit(*inputs)
    assert all(map(np.array_equal, inputs, copies))
