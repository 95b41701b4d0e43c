"""A cluster gives the one-machine answer. Both engines run here, on loopback."""

import os
import shutil
import signal
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from common import MSE, assert_same, classification, regression
from distributed import Client
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

import ridge_rs.dask
import ridge_rs.spark
from ridge_rs import BayesianRidge, Ridge, RidgeClassifier, RidgeClassifierCV, RidgeCV

SIZES = (0, 1, 70, 0, 1, 31)
BOUNDS = list(pairwise(np.cumsum([0, *SIZES])))
X, y, w = regression(sum(SIZES), 4, noise=3)
X[:, 0] += 1e5
labels = classification(sum(SIZES), 4, 3)[1]
NAMES = ["a", "b.c", "d`e", "y0"]
TABLE = pd.DataFrame(X, columns=NAMES).assign(y=y, w=w, label=labels, fold=np.arange(len(y)) % 3)
ALPHAS = [0.1, 10, 1000]


def assert_as_one_machine(model, *data):
    scores = ("alpha_", "best_score_") if hasattr(model, "best_score_") else ()
    assert_same(model, clone(model).fit(*data), *scores)


def chunked(array):
    return da.from_array(array, chunks=(SIZES, 2)[: array.ndim])


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, processes=True, **options) as client:
        yield client


@pytest.fixture(scope="module")
def frame():
    if not shutil.which("java"):
        pytest.skip("Spark needs Java 17")
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    with builder.config("spark.driver.host", "127.0.0.1").getOrCreate() as spark:
        rows = TABLE.to_numpy().tolist()
        parts = spark.sparkContext.parallelize([rows[a:b] for a, b in BOUNDS], len(SIZES))
        yield parts.flatMap(lambda part: part).toDF(list(TABLE)).cache()


@pytest.mark.usefixtures("client")
class TestDask:
    @pytest.mark.parametrize(
        "model",
        [
            Ridge(3, standardize=True),
            RidgeCV(),
            RidgeCV(ALPHAS, scoring="neg_mean_absolute_error"),
            RidgeCV(cv=5),
            RidgeCV(cv="gcv"),
            RidgeCV(ALPHAS, cv="evidence"),
            BayesianRidge(),
        ],
        ids=str,
    )
    def test_array(self, model):
        assert_as_one_machine(ridge_rs.dask.fit(model, chunked(X), y, chunked(w)), X, y, w)

    @pytest.mark.parametrize("model", [RidgeClassifier(), RidgeClassifierCV(scoring="accuracy")])
    def test_classifier(self, model):
        ridge_rs.dask.fit(model, chunked(X), chunked(labels), classes=list("bcd"))
        assert_as_one_machine(model, X, labels)

    def test_frame(self):
        table = dd.from_map(pd.DataFrame, [TABLE[a:b] for a, b in BOUNDS])
        model = ridge_rs.dask.fit(RidgeCV(cv=4), table[NAMES], table[["y", "w"]])
        assert_as_one_machine(model, X, TABLE[["y", "w"]])
        assert model.feature_names_in_.tolist() == NAMES

        model = RidgeCV(ALPHAS, cv=3, scoring=MSE)
        ridge_rs.dask.fit(model, table.drop(columns="label"), "y", "w", folds="fold")
        expected = linear_model.RidgeCV(ALPHAS, cv=PredefinedSplit(TABLE.fold), scoring=MSE)
        assert_same(model, expected.fit(X, y, w), "alpha_", "best_score_")

    def test_refusals(self):
        with pytest.raises(ValueError, match="Every partition is empty"):
            ridge_rs.dask.fit(Ridge(), da.zeros((0, 2)), da.zeros(0))
        with pytest.raises(ValueError, match="X contains NaN"):
            ridge_rs.dask.fit(Ridge(), chunked(X) * np.nan, y)
        with pytest.raises(ValueError, match="every row in one place"):
            ridge_rs.dask.fit(RidgeCV(scoring="neg_max_error"), chunked(X), y)

    def test_worker_killed_part_way(self, tmp_path):
        marker = tmp_path / "killed"

        def load(rows):
            if len(rows) == SIZES[-1] and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return rows

        blocks = [da.from_delayed(dask.delayed(load)(X[a:b]), (b - a, 4), float) for a, b in BOUNDS]
        model = ridge_rs.dask.fit(RidgeCV(), da.concatenate(blocks), y)
        assert marker.exists()
        assert_as_one_machine(model, X, y)


class TestSpark:
    @pytest.mark.parametrize("model", [RidgeCV(), RidgeCV(cv=5)], ids=str)
    def test_columns(self, frame, model):
        ridge_rs.spark.fit(model, frame.drop("label", "fold"), target="y", sample_weight="w")
        assert_as_one_machine(model, X, y, w)
        assert model.feature_names_in_.tolist() == NAMES

    def test_vectors_and_labels(self, frame):
        vectors = VectorAssembler(inputCols=["a", "y0"], outputCol="v").transform(frame)
        model = ridge_rs.spark.fit(RidgeClassifier(), vectors, "v", classes=list("bcd"))
        assert_as_one_machine(model, X[:, [0, 3]], labels)

    def test_refusals(self, frame):
        with pytest.raises(ValueError, match="'label' is string"):
            ridge_rs.spark.fit(Ridge(), frame, target="y")
        with pytest.raises(ValueError, match="no column 'z'"):
            ridge_rs.spark.fit(Ridge(), frame, NAMES, "z")
