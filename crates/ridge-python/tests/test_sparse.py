"""Sparse data at the sizes where it is iterated on, or too wide to make dense."""

import numpy as np
import pytest
from common import assert_close
from scipy import sparse
from scipy.sparse.linalg import spsolve
from sklearn.exceptions import ConvergenceWarning

from ridge_rs import Ridge, ridge_path


def baskets(rows, items, seed=0):
    """A dozen counts in each row, with a few items far more common than the rest."""
    rng = np.random.default_rng(seed)
    chosen = (items * rng.random(12 * rows) ** 2).astype(int)
    X = sparse.csr_array((np.ones(12 * rows), (np.arange(12 * rows) // 12, chosen)), (rows, items))
    return X, X @ rng.normal(size=items) + rng.normal(size=rows)


@pytest.fixture(scope="module")
def chain():
    """Banded rows, too many for the direct routes, and their exact fit at alpha = 0.01."""
    rng, size = np.random.default_rng(0), 5000
    bands = rng.normal(size=(3, size - 2))
    X = sparse.diags_array(bands, offsets=[0, 1, 2], shape=(size - 2, size))
    y = rng.normal(size=size - 2)
    return X.tocsr(), y, spsolve((X.T @ X + 0.01 * sparse.eye_array(size)).tocsc(), X.T @ y)


@pytest.mark.parametrize("max_iter", [None, 100_000])
def test_naming_max_iter_costs_no_accuracy(chain, max_iter):
    X, y, exact = chain
    model = Ridge(0.01, fit_intercept=False, max_iter=max_iter).fit(X, y)
    assert model.solver_ == "cg"
    assert_close(model.coef_, exact)


def test_a_max_iter_that_reaches_only_tol_says_so(chain):
    X, y, exact = chain
    steps = int(np.max(Ridge(0.01, fit_intercept=False).fit(X, y).n_iter_))
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = Ridge(0.01, fit_intercept=False, max_iter=steps * 2 // 3).fit(X, y)
    assert_close(model.coef_, exact, 1e-2)


@pytest.mark.parametrize(("scale", "factor"), [(1e6, 1.0), (1.0, 0.0)])
def test_wide_rows_beside_a_dominant_or_unpenalised_column(scale, factor):
    X, y = baskets(250, 80_000)
    column = scale * np.random.default_rng(1).lognormal(size=250)
    factors = np.r_[factor, np.ones(80_000)]
    model = Ridge(2.0, penalty_factors=factors).fit(sparse.hstack([column[:, None], X]).tocsr(), y)
    # Generalised least squares for the intercept and the column, then the dual for the rest.
    covariance, fixed = (X @ X.T).toarray() + 2 * np.eye(250), np.c_[np.ones(250), column / scale]
    weighted = np.linalg.solve(covariance, fixed)
    few = np.linalg.solve(fixed.T @ weighted + np.diag([0, factor / scale**2]), weighted.T @ y)
    assert_close([model.intercept_, model.coef_[0] * scale], few)
    assert_close(model.coef_[1:], X.T @ np.linalg.solve(covariance, y - fixed @ few))


@pytest.mark.parametrize("power", [1.1, 1.3])
def test_raw_word_counts(power):
    rng, (rows, words) = np.random.default_rng(0), (4200, 30_000)
    shares = np.arange(1.0, words + 1) ** -power
    chosen = rng.choice(words, 60 * rows, p=shares / shares.sum())
    X = sparse.csr_array((np.ones(60 * rows), (np.arange(60 * rows) // 60, chosen)), (rows, words))
    Y = np.sign(X @ rng.normal(size=(words, 2)))
    alphas, coefs, _ = ridge_path(X, Y, [0.4, 40])
    kernel = (X @ X.T).toarray()
    kernel += kernel.mean() - kernel.mean(axis=0) - kernel.mean(axis=1, keepdims=True)
    duals = np.linalg.solve(kernel + alphas[0] * np.eye(rows), Y - Y.mean(axis=0))
    assert_close(coefs[0], (X.T @ (duals - duals.mean(axis=0))).T, 1e-8)
