"""A cluster gives the one-machine answer. Both engines run here, on loopback."""

import os
import shutil
import signal
import subprocess
import sys
from decimal import Decimal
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
CLASSIFIERS = [
    RidgeClassifier(),
    RidgeClassifier(class_weight="balanced"),
    RidgeClassifierCV(scoring="accuracy"),
    RidgeClassifierCV(cv=4),
    RidgeClassifierCV(ALPHAS, cv=3, class_weight="balanced"),
]


def assert_as_one_machine(model, *data):
    scores = ("alpha_", "best_score_") if hasattr(model, "best_score_") else ()
    assert_same(model, clone(model).fit(*data), *scores)


def assert_pairs_after_a_merge():
    """The array and the series are two queries, and each runs the shuffle."""
    keys = dd.from_pandas(pd.DataFrame({"key": range(7)}), 6)
    merged = dd.from_pandas(TABLE.assign(key=np.arange(len(y)) % 7), 6).merge(keys, on="key")
    for _ in range(3):
        assert_as_one_machine(ridge_rs.dask.fit(Ridge(), merged[NAMES].values, merged.y), X, y)


def chunked(array):
    return da.from_array(array, chunks=(SIZES, 2)[: array.ndim])


@pytest.fixture(scope="class")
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
            RidgeCV(ALPHAS, cv=4, scoring="neg_mean_absolute_error"),
            RidgeCV(cv="gcv"),
            RidgeCV(ALPHAS, cv="evidence"),
            BayesianRidge(),
        ],
        ids=str,
    )
    def test_array(self, model):
        assert_as_one_machine(ridge_rs.dask.fit(model, chunked(X), y, chunked(w)), X, y, w)

    @pytest.mark.parametrize("model", CLASSIFIERS, ids=str)
    @pytest.mark.parametrize("classes", [None, list("bcd")])
    def test_classifier(self, model, classes):
        ridge_rs.dask.fit(model, chunked(X), chunked(labels), chunked(w), classes=classes)
        assert_as_one_machine(model, X, labels, w)

    def test_after_a_shuffle(self):
        table = dd.from_pandas(TABLE, 5).sort_values("y")
        model = ridge_rs.dask.fit(RidgeCV(cv=3), table[NAMES], table.y)
        assert_as_one_machine(model, X[y.argsort()], np.sort(y))
        assert_pairs_after_a_merge()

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


class TestDaskPairing:
    """On local threads."""

    def test_frames_pair_by_position_whatever_their_indexes(self):
        features = dd.from_map(
            lambda rows: rows.reset_index(drop=True), [TABLE[NAMES][a:b] for a, b in BOUNDS]
        )
        backwards = pd.Series(y, index=np.arange(len(y))[::-1])
        for target in (dd.from_pandas(backwards, 4, sort=False), da.from_array(y, 10), list(y)):
            for source in (features, features.values):
                assert_as_one_machine(ridge_rs.dask.fit(Ridge(), source, target), X, y)
        with pytest.raises(ValueError, match="X has 103 rows, but y has 102"):
            ridge_rs.dask.fit(Ridge(), features, dd.from_pandas(backwards[1:], 3))

    def test_inputs_of_one_frame(self):
        table = dd.from_pandas(TABLE, 3)
        model = ridge_rs.dask.fit(
            Ridge(), table[NAMES], table.y.map_partitions(lambda part: part[::-1])
        )
        reversed_in_parts = np.concatenate([part.compute()[::-1] for part in table.y.partitions])
        assert_as_one_machine(model, X, reversed_in_parts)
        with pytest.raises(ValueError, match="rows of X"):
            ridge_rs.dask.fit(Ridge(), table[NAMES], table.y[table.y > np.median(y)])

    def test_after_a_shuffle(self):
        assert_pairs_after_a_merge()

    def test_an_order_that_changes_is_paired_or_refused(self):
        table = dd.from_pandas(TABLE, 3).map_partitions(lambda part: part.sample(frac=1))
        assert_as_one_machine(ridge_rs.dask.fit(RidgeCV(), table[NAMES], table.y), X, y)
        with pytest.raises(ValueError, match="not the same each time"):
            ridge_rs.dask.fit(Ridge(), table[NAMES].values, table.y)
        arrays = (part.to_dask_array(lengths=True) for part in (table[NAMES], table.y))
        for source, target in (arrays, (table[NAMES], y)):
            with pytest.raises(ValueError, match="not the same each time"):
                ridge_rs.dask.fit(Ridge(), source, target)
        ordered = dd.from_pandas(TABLE, 3).sort_values("fold")
        for target in (ordered.y.compute(), ordered.y.persist()):
            with pytest.raises(ValueError, match="Only one of X and y is shuffled"):
                ridge_rs.dask.fit(Ridge(), ordered[NAMES], target)

    def test_one_weight_and_several_targets(self):
        table, both = dd.from_pandas(TABLE, 3), np.column_stack([y, w])
        for source in (chunked(X), table[NAMES]):
            for target in (da.from_array(both, (40, 1)), table[["y", "w"]]):
                assert_as_one_machine(ridge_rs.dask.fit(Ridge(), source, target, 2.5), X, both, 2.5)

    @pytest.mark.parametrize("model", [RidgeCV(ALPHAS), RidgeCV(ALPHAS, cv=3)], ids=str)
    def test_rows_that_change_between_passes_are_pinned(self, model):
        drawn = []

        def draw(rows):
            drawn.append(rows.sample(90 - len(drawn) * (model.cv or 0), random_state=len(drawn)))
            return drawn[-1]

        ridge_rs.dask.fit(
            model, dd.from_map(draw, [TABLE[[*NAMES, "y"]]], meta=TABLE[[*NAMES, "y"]][:0]), "y"
        )
        assert len(drawn) == 3
        assert_as_one_machine(model, drawn[-1][NAMES], drawn[-1].y)

    def test_stratified_folds_are_those_of_scikit_learn(self):
        rare = np.where(np.arange(len(y)) % 11 == 7, "a", labels)
        model = ridge_rs.dask.fit(RidgeClassifierCV(ALPHAS, cv=4), chunked(X), chunked(rare))
        assert_same(
            model,
            linear_model.RidgeClassifierCV(ALPHAS, cv=4).fit(X, rare),
            "alpha_",
            "best_score_",
        )


class TestSpark:
    def test_folds_after_a_sort(self, frame, tmp_path):
        """Each query samples the keys afresh, and so cuts the sorted rows in other places."""
        columns = ("id", "randn(1) as a", "randn(2) as b", "randn(1) + randn(3) as y")
        frame.sparkSession.range(40_000, numPartitions=2).selectExpr(*columns).write.parquet(
            str(tmp_path / "t")
        )
        ordered = (
            frame.sparkSession.read.parquet(str(tmp_path / "t"))
            .repartitionByRange(3, "a")
            .sortWithinPartitions("a")
        )
        rows = pd.read_parquet(tmp_path / "t").sort_values("a")
        model = ridge_rs.spark.fit(RidgeCV(ALPHAS, cv=5), ordered, ["a", "b"], "y")
        assert_as_one_machine(model, rows[["a", "b"]], rows.y)

    def test_decimal_labels_in_balanced_folds(self, frame):
        coded = frame.selectExpr("a", "y0", "cast(label = 'b' as decimal(5, 2)) as label")
        for classes in (None, [Decimal(0), Decimal(1)]):
            model = RidgeClassifierCV(ALPHAS, cv=3, class_weight="balanced")
            ridge_rs.spark.fit(model, coded, classes=classes)
            assert_as_one_machine(model, X[:, [0, 3]], (labels == "b").astype(float))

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


CONNECT = """
import numpy as np, ridge_rs, ridge_rs.spark
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession
spark = SparkSession.builder.remote("local[2]").config("spark.ui.enabled", "false")
spark = spark.config("spark.connect.grpc.binding.address", "127.0.0.1").getOrCreate()
frame = spark.range(500, numPartitions=3).selectExpr("array(sin(id), cos(id)) as x", "id % 7 as y")
ids, vectors = np.arange(500), frame.withColumn("x", array_to_vector("x"))
for cv, source in ((None, frame), (4, vectors)):
    found = ridge_rs.spark.fit(ridge_rs.RidgeCV([1, 99], cv=cv), source, "x", "y")
    local = ridge_rs.RidgeCV([1, 99], cv=cv).fit(np.c_[np.sin(ids), np.cos(ids)], ids % 7)
    np.testing.assert_allclose([*found.coef_, found.best_score_], [*local.coef_, local.best_score_])
spark.stop()
"""


@pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java 17")
def test_spark_connect():
    """A process can have only one kind of session."""
    ours = {name: value for name, value in os.environ.items() if "SPARK" not in name}
    ours |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    subprocess.run([sys.executable, "-c", CONNECT], env=ours, check=True, timeout=300)
