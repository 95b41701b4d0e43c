"""The speed targets: each job, its peers, and the speed-up to reach over each."""

from typing import Any

import numpy as np
from sklearn import linear_model as sklearn

import ridge_rs

from . import cluster
from . import contenders as run
from .contenders import ALPHA, ALPHAS, fits
from .data import Data
from .measure import Case, Peer, on_arrays

MSE = "neg_mean_squared_error"


def direct(work: str, data: Data, ridge: Any, peers: list[Peer], extra: float = 0) -> Case:
    """A case that needs one read of X, its Gram matrix, XᵀY, and ``extra`` flops."""
    n, p, targets = data.n, data.p, data.targets
    flops = n * p * min(n, p) + 2 * n * p * targets + extra
    return Case(work, data, ridge, peers, flops, 8 * n * (p + targets))


def fit(data: Data, target: float = 1, *others: Peer) -> Case:
    peers = [Peer("scikit-learn", fits(sklearn.Ridge, ALPHA), target), *others]
    side = min(data.n, data.p)
    solve = side**3 / 3 + 2 * side**2 * data.targets
    return direct("fit", data, fits(ridge_rs.Ridge, ALPHA), peers, solve)


def leave_one_out(data: Data, target: float = 1, alphas: Any = ALPHAS) -> Case:
    settings = {"alpha_per_target": data.targets > 1}
    peers = [Peer("scikit-learn", fits(sklearn.RidgeCV, alphas, **settings), target)]
    if data.n > data.p and data.targets == 1 and alphas is ALPHAS:
        peers.append(Peer("NumPy recipe", on_arrays(run.numpy_leave_one_out)))
    side = min(data.n, data.p)
    rotation = 2 * data.n * side**2 * (data.n > data.p)
    extra = 10 / 3 * side**3 + rotation + 2 * data.n * side * len(alphas) * (data.targets + 1)
    ridge = fits(ridge_rs.RidgeCV, alphas, **settings)
    return direct(f"leave-one-out, {len(alphas)} α", data, ridge, peers, extra)


def five_fold(data: Data, alphas: Any, *peers: Peer) -> Case:
    ridge = fits(ridge_rs.RidgeCV, alphas, cv=5, scoring=MSE, alpha_per_target=data.targets > 1)
    extra = 5 * (10 / 3 * data.p**3 + 2 * data.p**2 * len(alphas) * data.targets)
    return direct(f"5-fold, {len(alphas)} α", data, ridge, list(peers), extra)


def path(data: Data) -> Case:
    ridge = on_arrays(lambda x, y: ridge_rs.ridge_path(x, y, ALPHAS)[1])
    return direct("path, 100 α", data, ridge, [Peer("glmnet", run.glmnet("path"), 10, 1e-3)])


def evidence(data: Data) -> Case:
    # fastridge has another prior on α, so its answer is only close.
    peers = [Peer("fastridge", run.fastridge, 20, 1e-2)]
    return direct("evidence", data, fits(ridge_rs.BayesianRidge), peers)


def sparse(data: Data, target: float) -> Case:
    peers = [
        Peer(
            f"scikit-learn {name}", fits(sklearn.Ridge, ALPHA, solver=name, tol=1e-8), target, 1e-5
        )
        for name in ("sparse_cg", "lsqr")
    ]
    return Case("fit to 1e-8", data, fits(ridge_rs.Ridge, ALPHA, tol=1e-8), peers)


def file_fit(data: Data, suffix: str, target: float = 1) -> Case:
    name = "pandas + scikit-learn" if suffix == "xlsx" else "polars + scikit-learn"
    peer = Peer(name, run.script_fit(suffix, f"Ridge({ALPHA})"), target)
    return Case(f"{suffix} to fit", data, run.command_fit(suffix, "--alpha", ALPHA), [peer])


def file_leave_one_out(data: Data) -> Case:
    script = run.script_fit("csv", f"RidgeCV({ALPHAS.tolist()})")
    ridge = run.command_fit("csv", "--alphas", ",".join(map(str, ALPHAS)))
    return Case("csv to leave-one-out", data, ridge, [Peer("polars + scikit-learn", script, 20)])


def cases(scale: float) -> list[Case]:
    def data(n: int, p: int, targets: int = 1, kind: str = "normal") -> Data:
        return Data(n, p, targets, kind).scaled(scale)

    rust = [Peer(name, run.rust_peer(name), 10, 1e-7) for name in ("smartcore", "linfa")]
    few = np.logspace(-1, 5, 20)
    intel = Peer("scikit-learn-intelex", run.intelex(ALPHA), 2, 1e-6)
    return [
        fit(data(442, 10), 10, intel),
        fit(data(1_000_000, 20), 6, intel, *rust),
        fit(data(200_000, 100), 5, intel, *rust),
        fit(data(50_000, 500), 2.5, intel),
        fit(data(20_000, 2000), 2, intel),
        fit(data(1000, 20_000), 2),
        fit(data(5000, 1000, 1000), 1.5, intel),
        leave_one_out(data(1_000_000, 20), 40),
        leave_one_out(data(200_000, 100), 60),
        leave_one_out(data(50_000, 500), 60),
        leave_one_out(data(20_000, 2000), 60),
        leave_one_out(data(1000, 20_000), 3),
        leave_one_out(data(5000, 1000, 1000), 2),
        # glmnet stops iterating at a relative change of 1e-7 in the loss.
        five_fold(data(20_000, 200), ALPHAS, Peer("glmnet", run.glmnet("kfold"), 30, 1e-3)),
        five_fold(data(5000, 1000, 1000), few, Peer("himalaya", run.himalaya(few), 8)),
        path(data(20_000, 200)),
        evidence(data(200_000, 100)),
        sparse(data(100_000, 50_000, kind="sparse"), 2),
        file_fit(data(500_000, 50), "csv", 6),
        file_leave_one_out(data(500_000, 50)),
        Case(
            "Spark",
            data(2_000_000, 50),
            cluster.ridge_on_spark,
            [Peer("MLlib", cluster.mllib, None)],
        ),
    ]
