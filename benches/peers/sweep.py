"""Shapes and work beyond the targets. Nowhere should scikit-learn be faster at equal accuracy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model as sklearn
from sklearn.preprocessing import StandardScaler

import ridge_rs

from .contenders import ALPHA, COMMAND, fits
from .data import FOLDER, Data
from .measure import Case, Contender, Peer, Result, on_arrays, output, timed, whole_process
from .targets import MSE, direct, file_fit, fit, five_fold, leave_one_out, sparse

# scikit-learn's time grows with the grid, and a short one is the harder for ridge to win.
ALPHAS = np.logspace(-1, 5, 7)
# A job takes the library, x and y, prepares what it needs, and returns the call to time.
Job = Callable[[Any, Any, Any], Callable[[], Any]]


def by(library: Any, job: Job) -> Contender:
    return lambda data: timed(job(library, data.x, data.y))


def both(work: str, data: Data, job: Job) -> Case:
    return Case(work, data, by(ridge_rs, job), [Peer("scikit-learn", by(sklearn, job))])


def weighted(library: Any, x: Any, y: Any) -> Callable[[], Any]:
    weights = np.random.default_rng(2).uniform(0.5, 2, len(y))
    return lambda: library.Ridge(ALPHA).fit(x, y, sample_weight=weights).coef_


def predict(library: Any, x: Any, y: Any) -> Callable[[], Any]:
    return partial(library.Ridge(ALPHA).fit(x, y).predict, x)


def classify(name: str, classes: int, penalty: Any) -> Job:
    def job(library: Any, x: Any, y: Any) -> Callable[[], Any]:
        labels = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
        return lambda: getattr(library, name)(penalty).fit(x, labels).coef_

    return job


def bayesian(library: Any, x: Any, y: Any) -> Callable[[], Any]:
    return lambda: library.BayesianRidge(tol=1e-10).fit(x, y).coef_


def standardized(data: Data) -> Case:
    def pipeline(x: Any, y: Any) -> Any:
        scaler = StandardScaler()
        model = sklearn.Ridge(ALPHA, copy_X=False).fit(scaler.fit_transform(x), y)
        return model.coef_ / scaler.scale_

    ridge = fits(ridge_rs.Ridge, ALPHA, standardize=True)
    return direct("fit, standardised", data, ridge, [Peer("scikit-learn", on_arrays(pipeline))])


def single_precision(data: Data) -> Case:
    def widened(x: Any, y: Any) -> Any:
        return sklearn.Ridge(ALPHA, copy_X=False).fit(x.astype(float), y.astype(float)).coef_

    peers = [
        Peer("scikit-learn in f64", on_arrays(widened), 1, 1e-6),
        Peer("scikit-learn in f32", fits(sklearn.Ridge, ALPHA), None, 1e-3),
    ]
    return Case("fit", data, fits(ridge_rs.Ridge, ALPHA), peers)


def tiny_penalty(data: Data) -> Case:
    # Its default solver is faster, and loses most of the digits here. Even its SVD divides the
    # rounding noise in the null directions of one-hot columns by α.
    tolerance = 1e-3 if data.kind == "one-hot" else 1e-7
    peer = Peer("scikit-learn svd", fits(sklearn.Ridge, 1e-8, solver="svd"), 1, tolerance)
    return Case("fit, α = 1e-8", data, fits(ridge_rs.Ridge, 1e-8), [peer])


def in_batches(data: Data, batches: int) -> Case:
    def work(x: Any, y: Any) -> Any:
        model = ridge_rs.Ridge(ALPHA)
        for batch in zip(np.array_split(x, batches), np.array_split(y, batches), strict=True):
            model.partial_fit(*batch)
        return model.coef_

    peer = Peer("scikit-learn, all at once", fits(sklearn.Ridge, ALPHA), None)
    return Case(f"partial_fit, {batches} batches", data, on_arrays(work), [peer])


def statistic(work: str, data: Data, ask: Callable[[Any, Any], object]) -> Case:
    def fit_and_ask(x: Any, y: Any) -> None:
        ask(ridge_rs.RidgeCV([ALPHA]).fit(x, y), x)

    return Case(work, data, on_arrays(fit_and_ask), [])


def command(data: Data, line: str) -> Case:
    """Times ``ridge`` with the words of ``line``. File names are in the benchmark's folder."""

    def run(data: Data) -> Result:
        files = {word: FOLDER / word for word in line.split() if "." in word}
        files["DATA"] = data.file("csv")
        if "model.json" in files:
            output([COMMAND, "fit", files["DATA"], "--target", "y", "-o", files["model.json"]])
        return whole_process([COMMAND, *(files.get(w, w) for w in line.split())], lambda _: None)

    return Case(f"ridge {line.replace(' DATA', '').replace(' --target y', '')}", data, run, [])


def cases(scale: float) -> list[Case]:
    def data(n: int, p: int, targets: int = 1, kind: str = "normal") -> Data:
        return Data(n, p, targets, kind).scaled(scale)

    rows = [data(n, 10) for n in (20, 200, 2000, 20_000, 200_000)] + [data(10_000_000, 5)]
    columns = [data(5000, p) for p in (1, 3, 30, 300)] + [data(20, 20_000), data(200, 20_000)]
    squares = [
        data(n, p) for n, p in ((50, 50), (300, 300), (900, 1000), (1000, 1000), (1100, 1000))
    ]
    targets = [data(2000, 100, count) for count in (10, 100)] + [data(500, 50, 10_000)]
    kinds = [data(50_000, 100, kind=kind) for kind in ("column-major", "correlated", "one-hot")]
    shapes = rows + columns + squares + targets + kinds + [data(300, 10_000, kind="column-major")]
    tall, wide, small = data(50_000, 100), data(300, 10_000), data(442, 10)
    five = Peer("scikit-learn", fits(sklearn.RidgeCV, ALPHAS, cv=5, scoring=MSE))
    return [
        *(fit(shape) for shape in shapes),
        *(leave_one_out(shape, 1, ALPHAS) for shape in shapes if shape.n < 1_000_000),
        *(five_fold(shape, ALPHAS, five) for shape in (small, data(5000, 100), data(100, 5000))),
        *(sparse(data(n, p, kind="sparse"), 1) for n, p in ((20_000, 500), (5000, 3000))),
        *(single_precision(data(n, p, kind="f32")) for n, p in ((50_000, 100), (5000, 1000))),
        *(tiny_penalty(data(50_000, 100, kind=kind)) for kind in ("ill-conditioned", "one-hot")),
        *(both("fit, weighted", shape, weighted) for shape in (tall, wide)),
        *(standardized(shape) for shape in (tall, wide)),
        *(both("predict", shape, predict) for shape in (small, tall, wide, kinds[0], targets[1])),
        *(both(f"{k} classes", tall, classify("RidgeClassifier", k, ALPHA)) for k in (2, 10)),
        both("10 classes, leave-one-out", tall, classify("RidgeClassifierCV", 10, ALPHAS)),
        *(both("evidence", shape, bayesian) for shape in (small, tall)),
        *(in_batches(tall, batches) for batches in (10, 500)),
        statistic("fit and summary", tall, lambda model, x: model.summary()),
        statistic("fit and intervals", tall, lambda model, x: model.predict_interval(x)),
        file_fit(small, "csv"),
        file_fit(data(200_000, 50), "parquet"),
        file_fit(data(5000, 20), "xlsx"),
        command(small, "--version"),
        command(data(100_000, 20), "predict model.json DATA -o predictions.csv"),
        command(data(2000, 300), "path DATA --target y --plot path.svg"),
        command(data(2000, 300), "path DATA --target y --plot path.png"),
        command(data(100_000, 20), "learning-curve DATA --target y --plot curve.svg"),
        command(data(100_000, 20), "fit DATA --target y --report report.html"),
    ]
