"""The jobs that ridge is used for, on data with the structure that they have."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import linear_model as sklearn
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import ridge_rs

from . import accuracy, cluster
from .contenders import ALPHA, COMMAND, HERE, fits, intelex
from .data import FOLDER, Data
from .measure import (
    NO_WORSE,
    Case,
    Contender,
    Peer,
    Result,
    Unavailable,
    on_arrays,
    output,
    self_timed,
    timed,
    whole_process,
)

TEN = np.logspace(-2, 4, 10)
CHOOSES = np.inf
"""The tolerance between contenders that each choose their own model."""
ONE_HOT = """
import numpy as np, polars
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import OneHotEncoder
frame = polars.read_csv({path!r})
x = OneHotEncoder().fit_transform(frame.drop("y").to_numpy())
print(RidgeCV({alphas}, cv=5).fit(x, frame["y"].to_numpy()).alpha_)
"""


def best_threads(run: Contender) -> Contender:
    """Sparse solvers can be far slower when BLAS has threads."""

    def both(data: Data) -> Result:
        with threadpool_limits(1):
            alone = run(data)
        return alone if alone.seconds > 10 else min(alone, run(data), key=lambda r: r.seconds)

    return both


def chooses(estimator: Callable[..., Any], *args: Any, **settings: Any) -> Contender:
    return on_arrays(lambda x, y: estimator(*args, **settings).fit(x, y).alpha_)


def text(data: Data, target: float) -> Case:
    # scikit-learn stops at its default tolerance of 1e-4.
    peer = Peer("scikit-learn", best_threads(fits(sklearn.RidgeClassifier, ALPHA)), target, 1e-2)
    return Case("20 classes", data, fits(ridge_rs.RidgeClassifier, ALPHA), [peer])


def text_grid(data: Data) -> Case:
    folds = best_threads(chooses(sklearn.RidgeClassifierCV, TEN, cv=5))
    peer = Peer("scikit-learn, 5-fold over 10 α", folds, 5, CHOOSES)
    return Case("20 classes, α chosen", data, chooses(ridge_rs.RidgeClassifierCV), [peer])


def fit(data: Data, target: float, alpha: float = ALPHA, tolerance: float = 1e-8) -> Case:
    peers = [
        Peer("scikit-learn", fits(sklearn.Ridge, alpha), target, tolerance),
        Peer("scikit-learn-intelex", intelex(alpha), None, max(tolerance, 1e-6)),
    ]
    work = "fit" if alpha == ALPHA else f"fit, α = {alpha:g}"
    return Case(work, data, fits(ridge_rs.Ridge, alpha), peers)


def leave_one_out(data: Data, target: float, alphas: Any, tolerance: float) -> Case:
    peer = Peer("scikit-learn", fits(sklearn.RidgeCV, alphas), target, tolerance)
    return Case("leave-one-out, 10 α", data, fits(ridge_rs.RidgeCV, alphas), [peer])


def covariates(data: Data) -> Case:
    factors = np.arange(data.p) >= 3
    peer = Peer("ridge, all penalised", chooses(ridge_rs.RidgeCV), 1 / 1.3, CHOOSES)
    ridge = chooses(ridge_rs.RidgeCV, penalty_factors=factors)
    return Case("leave-one-out, 3 unpenalised", data, ridge, [peer])


def correlation(data: Data) -> Case:
    def scored(scoring: str) -> Contender:
        settings = {"cv": GroupKFold(), "scoring": scoring, "alpha_per_target": True}
        model = ridge_rs.RidgeCV(np.logspace(-1, 6, 40), **settings)
        return on_arrays(lambda x, y: model.fit(x, y, groups=np.arange(len(y)) // 100).alpha_)

    peer = Peer("ridge, by R²", scored("r2"), 1 / 1.5, CHOOSES)
    return Case("grouped folds, 40 α, by correlation", data, scored("correlation"), [peer])


def chosen_by_command(path: Any, *options: str) -> Result:
    command = [COMMAND, "fit", path, "--target", "y", "--json", *options]
    return whole_process(command, lambda text: json.loads(text)["targets"][0]["alpha"])


def lecture_ratings(work: str, target: float, *options: str) -> Case:
    """InstEval, which comes with lme4."""
    path = FOLDER / "data/InstEval.csv"

    def lme4(job: str) -> Result:
        probe = ["Rscript", "-e", "cat(requireNamespace('lme4', quietly = TRUE))"]
        if not shutil.which("Rscript") or output(probe) != "TRUE":
            raise Unavailable("needs R with lme4")
        path.parent.mkdir(parents=True, exist_ok=True)
        return self_timed(["Rscript", HERE / "lme4.R", job, path])

    def ridge(_: Data) -> Result:
        lme4("write")
        return chosen_by_command(path, "--categorical", "s,d,dept", *options)

    peer = Peer("lme4", lambda _: lme4("fit"), target, CHOOSES)
    return Case(work, Data(73_421, 4115, kind="InstEval"), ridge, [peer])


def bands(data: Data, target: float) -> Case:
    """Each answers with the error on new rows, and ridge's must be no higher than the peer's."""
    labels = np.arange(data.p) * 3 // data.p

    def contender(model: Callable[[], Any]) -> Contender:
        def run(data: Data) -> Result:
            both, fitted = data.scaled_rows(2), model()
            (x, new_x), (y, new_y) = np.split(both.x, 2), np.split(both.y, 2)
            result = timed(lambda: fitted.fit(x, y) and None)
            result.answer = [float(np.mean((new_y - fitted.predict(new_x)) ** 2))]
            return result

        return run

    def himalaya() -> Any:
        from himalaya.ridge import GroupRidgeCV

        search = {"n_iter": 20, "alphas": np.logspace(-2, 7, 10), "progress_bar": False}
        return GroupRidgeCV(labels, solver_params=search, fit_intercept=True, random_state=0)

    ridge = contender(lambda: ridge_rs.GroupRidgeCV(labels, alpha_per_target=True))
    peer = Peer("himalaya, 20 draws of 10 α", contender(himalaya), target, NO_WORSE)
    return Case("3 bands, an α for each band and target", data, ridge, [peer])


def smooths() -> Case:
    """The diamonds, which are among the public tables."""
    path = FOLDER / "data/diamonds.csv"

    def written() -> Any:
        if "RIDGE_REFERENCE_DATA" not in os.environ:
            raise Unavailable("needs RIDGE_REFERENCE_DATA")
        path.parent.mkdir(parents=True, exist_ok=True)
        stones = accuracy.table(accuracy.read("tables/diamonds.csv.gz"), "price", log=True)
        stones.to_csv(path, index=False)
        return path

    def mgcv(_: Data) -> Result:
        if not shutil.which("Rscript"):
            raise Unavailable("needs R with mgcv")
        return self_timed(["Rscript", HERE / "mgcv.R", accuracy.FORMULAS["diamonds"], written()])

    return Case(
        "csv, six smooths and three categories",
        Data(53_940, 9, kind="diamonds"),
        lambda _: chosen_by_command(written(), "--smooth", "all"),
        [Peer("mgcv bam, discrete", mgcv, 2, CHOOSES)],
    )


def kernels(exact: Data, chosen: Data, long: Data) -> list[Case]:
    def predicts(model: Any) -> Contender:
        return on_arrays(lambda x, y: model.fit(x, y).predict(x[:50]))

    def himalaya(data: Data) -> Result:
        from himalaya.kernel_ridge import KernelRidgeCV

        model = KernelRidgeCV(alphas, kernel="rbf", kernel_params={"gamma": rbf["gamma"]})
        return on_arrays(lambda x, y: model.fit(x, y).best_alphas_)(data)

    rbf: dict[str, Any] = {"kernel": "rbf", "gamma": 0.05}
    alphas = np.logspace(-3, 3, 20)
    nystroem = make_pipeline(Nystroem(n_components=1000, **rbf), sklearn.Ridge())
    return [
        Case(
            "kernel fit",
            exact,
            predicts(ridge_rs.KernelRidge(**rbf)),
            [Peer("scikit-learn", predicts(KernelRidge(**rbf)), 3)],
        ),
        Case(
            "kernel, 20 α",
            chosen,
            chooses(ridge_rs.KernelRidgeCV, alphas, **rbf),
            [Peer("himalaya", himalaya, 8, CHOOSES)],
        ),
        Case(
            "kernel, 1,000 centres",
            long,
            predicts(ridge_rs.KernelRidge(n_centers=1000, fit_intercept=True, **rbf)),
            [Peer("Nystroem + scikit-learn", predicts(nystroem), 2.5, CHOOSES)],
        ),
    ]


def many_ids(data: Data) -> Case:
    def script(data: Data) -> Result:
        source = ONE_HOT.format(path=str(data.file("csv")), alphas=TEN.tolist())
        return whole_process(["env", "OMP_NUM_THREADS=1", sys.executable, "-c", source], float)

    def ridge(data: Data) -> Result:
        return chosen_by_command(data.file("csv"), "--categorical", "x0,x1")

    peer = Peer("one-hot + scikit-learn, 5-fold over 10 α", script, 3, CHOOSES)
    return Case("csv of ids, α chosen", data, ridge, [peer])


def long_file(data: Data) -> Case:
    def ridge(data: Data) -> Result:
        options = data.file("csv"), "-o", str(FOLDER / "long.json"), "--quiet"
        # The first run brings the file into the cache, where the shorter one already is.
        return [chosen_by_command(*options) for _ in range(2)][1]

    tenth = Peer(
        "ridge, a tenth of the rows", lambda _: ridge(data.scaled_rows(0.1)), 1 / 12, CHOOSES
    )
    return Case("csv to model", data, ridge, [tenth])


def cases(scale: float) -> list[Case]:
    def data(n: int, p: int, kind: str, targets: int = 1) -> Data:
        return Data(n, p, targets, kind).scaled(scale)

    decaying, single = data(30_000, 768, "decaying"), 1e-3
    tuning = Peer("MLlib CrossValidator", cluster.mllib_folds, 20, CHOOSES)
    return [
        text(data(11_000, 100_000, "tf-idf"), 2),
        text(data(3000, 100_000, "tf-idf"), 1.5),
        text_grid(data(11_000, 100_000, "tf-idf")),
        leave_one_out(data(3000, 10_000, "random features"), 1.6, TEN, single),
        covariates(data(1000, 30_000, "genotypes")),
        fit(decaying, 2, 1e-6, 1e-3),
        leave_one_out(decaying, 4, np.logspace(-6, 2, 10), 1e-3),
        fit(data(150_000, 130, "f32"), 2, tolerance=single),
        fit(data(50_000, 500, "f32"), 2, tolerance=single),
        fit(data(150_000, 130, "column-major"), 4),
        fit(data(3000, 1500, "f32", 10_000), 0.7, tolerance=single),
        correlation(data(1200, 500, "correlated", 4000)),
        lecture_ratings("csv of ids, α chosen", 3),
        lecture_ratings(
            "csv of ids, an α for each column", 6, "--learn-penalties", "--unpenalized", "service"
        ),
        bands(data(4000, 300, "bands", 50), 50),
        bands(data(4000, 300, "bands", 1000), 10),
        smooths(),
        *kernels(*(data(rows, 20, "normal") for rows in (8000, 3000, 200_000))),
        many_ids(data(1_000_000, 105_000, "ids")),
        long_file(data(5_000_000, 50, "normal")),
        Case(
            "Spark, 5-fold over 20 α", data(2_000_000, 50, "normal"), cluster.ridge_folds, [tuning]
        ),
    ]
