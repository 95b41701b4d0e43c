"""ridge and MLlib on one local Spark cluster, each from a cached frame."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .contenders import ALPHA
from .data import Data
from .measure import Result, Unavailable, timed

GRID = np.logspace(-1, 6, 20)


@contextmanager
def spark_frame(data: Data) -> Iterator[Any]:
    if not shutil.which("java"):
        raise Unavailable("needs Java")
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings: dict[str, Any] = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as spark:
        frame = spark.read.parquet(str(data.file("parquet")))
        yield frame.repartition(spark.sparkContext.defaultParallelism)


def warm_timed(frame: Any, fit: Any) -> Result:
    """Times ``fit(frame)`` once the cache, the JIT compiler and the workers are warm."""
    frame.cache().count()
    fit(frame)
    result = timed(lambda: fit(frame))
    result.memory = None  # It is in other processes.
    return result


def ridge_on_spark(data: Data) -> Result:
    with spark_frame(data) as frame:
        import ridge_rs.spark

        model = ridge_rs.Ridge(ALPHA)
        return warm_timed(frame, lambda rows: ridge_rs.spark.fit(model, rows, target="y").coef_)


def mllib(data: Data) -> Result:
    with spark_frame(data) as frame:
        from pyspark.ml.feature import VectorAssembler
        from pyspark.ml.regression import LinearRegression

        # Its λ is α·sd(y)/n. The vectors are assembled outside the timing.
        penalty = float(ALPHA * np.std(data.y) / data.n)
        model = LinearRegression(
            labelCol="y", regParam=penalty, standardization=False, solver="normal"
        )
        assembler = VectorAssembler(inputCols=frame.columns[:-1], outputCol="features")
        vectors = assembler.transform(frame).select("features", "y")
        return warm_timed(vectors, lambda rows: model.fit(rows).coefficients.toArray())


def ridge_folds(data: Data) -> Result:
    with spark_frame(data) as frame:
        import ridge_rs.spark

        model = ridge_rs.RidgeCV(GRID, cv=5)
        return warm_timed(frame, lambda rows: ridge_rs.spark.fit(model, rows, target="y").alpha_)


def mllib_folds(data: Data) -> Result:
    with spark_frame(data) as frame:
        from pyspark.ml.evaluation import RegressionEvaluator
        from pyspark.ml.feature import VectorAssembler
        from pyspark.ml.regression import LinearRegression
        from pyspark.ml.tuning import CrossValidator, ParamGridBuilder

        model = LinearRegression(labelCol="y", standardization=False, solver="normal")
        grid = ParamGridBuilder().addGrid(model.regParam, (GRID / data.n).tolist()).build()
        evaluator = RegressionEvaluator(labelCol="y")
        search = CrossValidator(
            estimator=model, estimatorParamMaps=grid, evaluator=evaluator, numFolds=5, parallelism=2
        )
        assembler = VectorAssembler(inputCols=frame.columns[:-1], outputCol="features")
        vectors = assembler.transform(frame).select("features", "y").cache()
        model.fit(vectors)  # One fit warms it, as the search is long.
        result = timed(lambda: search.fit(vectors).bestModel.getOrDefault("regParam"))
        result.memory = None
        return result
