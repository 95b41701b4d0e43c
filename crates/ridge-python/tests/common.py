"""Data and comparisons that the tests share."""

import numpy as np
import sklearn
from numpy.testing import assert_allclose

MSE = "neg_mean_squared_error"
IS_REFERENCE = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)
"""Whether scikit-learn is as new as the release that the estimators follow."""


def regression(rows, features, targets=None, seed=0, noise=1.0):
    """X, y and uneven weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) + rng.normal(size=features)
    y = X @ rng.normal(size=(features, targets or 1)) + 3
    y += noise * rng.normal(size=y.shape)
    return X, y if targets else y[:, 0], 10 ** rng.uniform(-1, 1, rows)


def classification(rows, features, classes, seed=0):
    """X, unevenly common labels and uneven weights."""
    X, y, w = regression(rows, features, seed=seed, noise=2.0)
    edges = np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1] ** 1.4)
    return X, np.array(list("dbca"))[np.digitize(y, edges)], w


def assert_close(actual, expected, tolerance=1e-9):
    """The same shape, and values within ``tolerance`` of the largest expected."""
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_same(ours, theirs, *names, tolerance=1e-9):
    for name in ("coef_", "intercept_", *names):
        assert_close(getattr(ours, name), getattr(theirs, name), tolerance)
