"""How ridge and each peer do each job. Every one answers with its coefficients."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg

from .data import FOLDER, Data
from .measure import Contender, Result, Unavailable, on_arrays, output, self_timed, whole_process

HERE = Path(__file__).parent
COMMAND = os.environ.get("RIDGE_COMMAND", "ridge")
ALPHA = 1.0
ALPHAS = np.logspace(-1, 5, 100)
SCRIPT = """
import numpy as np, {library}
from sklearn.linear_model import Ridge, RidgeCV
frame = {library}.{reader}({path!r})
x, y = frame[list(frame.columns[:-1])].to_numpy(), frame["y"].to_numpy()
print(*{estimator}.fit(x, y).coef_)
"""


def fits(estimator: Callable[..., Any], *args: Any, **settings: Any) -> Contender:
    return on_arrays(lambda x, y: estimator(*args, **settings).fit(x, y).coef_)


def numpy_leave_one_out(x: Any, y: Any) -> Any:
    """The usual recipe by hand: one eigendecomposition, then three products for all α."""
    x, y = x - x.mean(axis=0), y - y.mean()
    values, vectors = scipy.linalg.eigh(x.T @ x, driver="evd", check_finite=False)
    z = x @ vectors
    inverses = 1 / (values[:, None] + ALPHAS)
    rotated = (y @ z)[:, None] * inverses
    residuals = y[:, None] - z @ rotated
    residuals /= (1 - 1 / len(y)) - np.square(z, out=z) @ inverses
    return vectors @ rotated[:, np.einsum("ia,ia->a", residuals, residuals).argmin()]


def himalaya(alphas: Any) -> Contender:
    def run(data: Data) -> Result:
        from himalaya.ridge import RidgeCV

        # Without batches, it holds a features × rows matrix for every α at once.
        model = RidgeCV(alphas, fit_intercept=True, cv=5, solver_params={"n_alphas_batch": 5})
        return on_arrays(lambda x, y: model.fit(x, y).coef_.T)(data)

    return run


def intelex(alpha: float) -> Contender:
    def run(data: Data) -> Result:
        try:
            from sklearnex.linear_model import Ridge
        except ImportError as missing:
            raise Unavailable("needs an x86 CPU") from missing
        return fits(Ridge, alpha)(data)

    return run


def fastridge(data: Data) -> Result:
    from fastridge import RidgeEM

    return fits(RidgeEM, normalize=False)(data)


def glmnet(job: str) -> Contender:
    def run(data: Data) -> Result:
        probe = ["Rscript", "-e", "cat(requireNamespace('glmnet', quietly = TRUE))"]
        if not shutil.which("Rscript") or output(probe) != "TRUE":
            raise Unavailable("needs R with glmnet")
        return self_timed(["Rscript", HERE / "glmnet.R", job, data.file("f64"), data.n, *ALPHAS])

    return run


def rust_peer(name: str) -> Contender:
    def run(data: Data) -> Result:
        manifest, build = HERE.parent / "rust-peers/Cargo.toml", FOLDER / "rust-peers"
        cargo = ["cargo", "run", "--release", "--manifest-path", manifest, "--target-dir", build]
        return self_timed([*cargo, "--", name, data.file("f64"), data.n, ALPHA])

    return run


def command_fit(suffix: str, *options: object) -> Contender:
    def coefficients(text: str) -> list[float]:
        named = json.loads(text)["targets"][0]["coefficients"]
        return [named[f"x{j}"] for j in range(len(named))]

    plain = ["--target", "y", "--no-standardize", "--json", *options]
    return lambda data: whole_process([COMMAND, "fit", data.file(suffix), *plain], coefficients)


def script_fit(suffix: str, estimator: str) -> Contender:
    """A Python script that reads the file and fits it with scikit-learn."""
    library, reader = ("pandas", "read_excel") if suffix == "xlsx" else ("polars", f"read_{suffix}")

    def run(data: Data) -> Result:
        path = str(data.file(suffix))
        script = SCRIPT.format(library=library, reader=reader, path=path, estimator=estimator)
        return whole_process([sys.executable, "-c", script], lambda t: [*map(float, t.split())])

    return run
