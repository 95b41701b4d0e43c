"""Kernel ridge against scikit-learn, and its leave-one-out against refits."""

import numpy as np
import pytest
from common import assert_close, regression
from scipy import sparse
from sklearn import kernel_ridge
from sklearn.metrics.pairwise import PAIRWISE_KERNEL_FUNCTIONS, pairwise_kernels
from sklearn.model_selection import cross_val_predict

from ridge_rs import KernelRidge, KernelRidgeCV


def cauchy(a, b, width=1.0):
    return 1 / (1 + np.sum((a - b) ** 2) / width)


@pytest.mark.filterwarnings("ignore:Singular matrix")
@pytest.mark.parametrize("kernel", [*PAIRWISE_KERNEL_FUNCTIONS, "precomputed", cauchy])
@pytest.mark.parametrize("targets", [None, 2])
def test_every_kernel(kernel, targets):
    X, y, w = regression(70, 6, targets)
    X = pairwise_kernels(X, X[:50], "rbf") if kernel == "precomputed" else np.abs(X)
    # scikit-learn fails on an indefinite kernel with an alpha for each target.
    each = targets and kernel not in ("additive_chi2", "sigmoid")
    settings = {"kernel": kernel, "alpha": [0.1, 2] if each else 0.1, "gamma": 0.3}
    settings["kernel_params"] = {"width": 4.0} if callable(kernel) else None
    ours, theirs = (
        kind(**settings).fit(X[:50], y[:50], w[:50])
        for kind in (KernelRidge, kernel_ridge.KernelRidge)
    )
    assert_close(ours.dual_coef_, theirs.dual_coef_, 1e-8)
    assert_close(ours.predict(X[50:]), theirs.predict(X[50:]), 1e-8)


def test_sparse_rows_and_the_default_gamma():
    X, y, _ = regression(40, 6)
    expected = kernel_ridge.KernelRidge(kernel="rbf").fit(X, y).predict(X)
    for fitted, new in (sparse.csr_array(X), X), (X, sparse.csc_matrix(X)), (X, X):
        assert_close(KernelRidge(kernel="rbf").fit(fitted, y).predict(new), expected)


@pytest.mark.parametrize("kernel", ["rbf", "additive_chi2", cauchy])
def test_leave_one_out(kernel):
    X, y, _ = regression(25, 3)
    X = np.abs(X)
    model = KernelRidgeCV(kernel=kernel).fit(X, y)
    fixed = KernelRidge(model.alpha_, kernel=kernel, gamma=model.gamma_, fit_intercept=True)
    errors = y - cross_val_predict(fixed, X, y, cv=25)
    assert_close(model.best_score_, -np.mean(errors**2), 1e-7)
    assert_close(model.predict(X), fixed.fit(X, y).predict(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_gamma_is_found_with_and_without_centres(form):
    rng = np.random.default_rng(0)
    X = 1000 * rng.uniform(size=(900, 2))
    y = 7 + np.sin(X[:, 0] / 200) * np.cos(X[:, 1] / 200) + 0.05 * rng.normal(size=900)
    for centers in None, 80:
        model = KernelRidgeCV(n_centers=centers).fit(form(X[:400]), y[:400])
        assert len(model.dual_coef_) == (centers or 400)
        assert np.std(y[400:] - model.predict(form(X[400:]))) < 0.06


@pytest.mark.parametrize("typo", [1e6, 1e9, 1e12])
def test_a_far_out_cell_does_not_blur_the_other_distances(typo):
    X, y, _ = regression(200, 6)
    X[7, 2] = X[180, 2] = typo
    kernel = np.exp(-0.2 * np.sum((X[:, None] - X[:150]) ** 2, axis=2))
    expected = kernel[150:] @ np.linalg.solve(kernel[:150] + 0.1 * np.eye(150), y[:150])
    model = KernelRidge(0.1, kernel="rbf", gamma=0.2).fit(X[:150], y[:150])
    assert_close(model.predict(X[150:]), expected)


def test_a_grid_too_low_for_the_kernel_is_blamed():
    X, y, _ = regression(60, 3)
    with pytest.raises(ValueError, match="alpha is 0"):
        KernelRidgeCV([0.0], kernel="linear").fit(X, y)


def test_lone_rows_of_a_large_kernel_are_scored_as_refits_would_be():
    rng = np.random.default_rng(0)
    X = rng.standard_t(3, size=(500, 5))
    y = np.sin(X[:, 0]) + 0.1 * rng.normal(size=500)
    model = KernelRidgeCV(gamma=0.04, fit_intercept=False).fit(X, y)
    for alpha, score in zip(model.alphas_[15::10], model.cv_scores_[15::10], strict=True):
        inverse = np.linalg.inv(pairwise_kernels(X, X, "rbf", gamma=0.04) + alpha * np.eye(500))
        assert_close(score, -np.mean((inverse @ y / np.diag(inverse)) ** 2), 1e-6)
