"""Every form of input gives the same model, and bad input the error that scikit-learn gives."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from common import assert_close, assert_same, regression
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import NotFittedError

from ridge_rs import Ridge, RidgeClassifier, RidgeCV


def unaligned(X):
    records = np.zeros(X.shape, dtype=[("pad", "u1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


def wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "integers": lambda X: X.astype(np.int16),
    "objects": lambda X: X.astype(object),
    "lists": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "polars": pl.DataFrame,
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "csr64": wide_indices,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_forms(form):
    X, y, w = regression(30, 4, 2)
    X, y = X.round(), y.round()
    expected = linear_model.Ridge().fit(X, y, w)
    model = Ridge().fit(form(X), form(y), w.repeat(2)[::2])
    assert_same(model, expected)
    assert_close(model.predict(form(X)), expected.predict(X))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame])
def test_x_is_not_copied(form, dtype):
    X, y, _ = regression(20_000, 50)
    X = form(X.astype(dtype))
    tracemalloc.start()
    Ridge().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.asarray(X).nbytes / 4


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_feature_names(frame):
    X, y, _ = regression(10, 2)
    model = RidgeCV().fit(frame({"a": X[:, 0], "b": X[:, 1]}), y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame({"b": X[:, 1], "a": X[:, 0]}))
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize(
    "labels",
    [[3, -1, 7], [True, False], [2.0, 0.0, -0.0], ["b", "é", "aa"], np.array(["b", "a"], object)],
    ids=str,
)
def test_labels(labels):
    X, y = (
        regression(30, 3)[0],
        np.resize(labels, 60)[::2] if len(labels) == 3 else np.resize(labels, 30),
    )
    ours, theirs = RidgeClassifier().fit(X, y), linear_model.RidgeClassifier().fit(X, y)
    np.testing.assert_array_equal(ours.classes_, theirs.classes_)
    assert_same(ours, theirs)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_values_that_are_not_finite(form, value, word):
    X, y, _ = regression(10, 3)
    model = Ridge().fit(X, y)
    X[7, 1] = value
    for call in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match=f"Input X contains {word}.*row 7, column 1"):
            call(form(X))
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Ridge(-1), "'alpha' parameter"),
        (Ridge([1, 2]), "number of penalties do not correspond: 2 != 1"),
        (Ridge(backend="blas"), "'backend' parameter"),
        (Ridge(penalty_factors=[1]), "penalty factors"),
        (Ridge(solver="lbfgs"), "only when positive=True"),
        (Ridge(solver="cg", max_iter=1), "did not converge"),
        (RidgeCV([1, -1]), r"alphas\[1\] == -1"),
        (RidgeCV([]), "grid|alpha|penalt"),
        (RidgeCV(cv=11), "n_splits=11"),
        (RidgeCV(cv=2, store_cv_results=True), "incompatible"),
        (RidgeClassifier(), "Unknown label type"),
    ],
    ids=str,
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*regression(10, 3))


def test_weights_as_they_come_off_a_network():
    X, y, w = regression(10, 3)
    misaligned = np.frombuffer(b"." + w.tobytes(), offset=1)
    assert_same(Ridge().fit(X, y, misaligned), linear_model.Ridge().fit(X, y, w))


def test_negative_weight_and_damaged_sparse_matrix():
    X, y, w = regression(10, 3)
    with pytest.raises(ValueError, match="weight of row 0"):
        Ridge().fit(X, y, -w)
    damaged = sparse.csr_array(X)
    damaged.indices[4] = 99
    with pytest.raises(ValueError, match="column 99"):
        Ridge().fit(damaged, y)


def test_large_sparse_data_iterates_to_the_tolerance():
    X = sparse.random_array((6000, 4500), density=0.002, format="csr", random_state=0)
    y = np.random.default_rng(0).normal(size=6000)
    expected = linear_model.Ridge(tol=1e-13).fit(X, y)
    tight, loose = Ridge().fit(X, y), Ridge(tol=1e-3).fit(X, y)
    assert_same(tight, expected, tolerance=1e-8)
    assert tight.solver_ == loose.solver_ == "cg"
    assert loose.n_iter_ < tight.n_iter_
    assert RidgeCV([1e-1, 1e3]).fit(X, y).alpha_ == 1e3


def test_predict_reads_the_attributes():
    model = Ridge()
    model.coef_, model.intercept_ = np.array([1, 2]), 3
    assert model.predict([[1, 1]]).tolist() == [6]


def test_frames_of_sparse_booleans_and_of_swapped_bytes():
    codes, y = np.arange(50) % 5, np.arange(50.0)
    indicators = np.eye(5)[codes]
    expected = linear_model.Ridge().fit(indicators, y).predict(indicators)
    for X in pd.get_dummies(codes, sparse=True), pd.DataFrame(indicators.astype(">i4")):
        assert_close(Ridge().fit(X, y).predict(X), expected)
