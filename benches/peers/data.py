"""Seeded data sets, in memory and as files."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse

from . import structured

FOLDER = Path(os.environ.get("RIDGE_BENCH_DIR", Path(__file__).parents[2] / "target/bench"))
DENSITY = 0.001


@dataclass(frozen=True)
class Data:
    """y = Xβ + noise, with as much signal as noise. The arrays are made on first use."""

    n: int
    p: int
    targets: int = 1
    kind: str = "normal"

    def __str__(self) -> str:
        sides = [self.n, self.p] + [self.targets] * (self.targets > 1)
        return "×".join(f"{side:,}" for side in sides) + f" {self.kind}" * (self.kind != "normal")

    def scaled_rows(self, scale: float) -> "Data":
        return replace(self, n=round(self.n * scale))

    def scaled(self, scale: float) -> "Data":
        """``scale`` times the rows. Columns and targets follow when they are many."""

        def side(count: int, least: int) -> int:
            return max(min(count, least), round(count * scale))

        if scale >= 1:
            return self.scaled_rows(scale)
        return Data(side(self.n, 500), side(self.p, 100), side(self.targets, 10), self.kind)

    @cached_property
    def x(self) -> Any:
        rng, shape = np.random.default_rng(0), (self.n, self.p)
        if self.kind in structured.KINDS:
            return structured.KINDS[self.kind](rng, *shape)
        if self.kind == "sparse":
            return scipy.sparse.random_array(
                shape, density=DENSITY, format="csr", rng=rng, data_sampler=rng.standard_normal
            )
        if self.kind == "one-hot":
            levels = rng.integers(10, size=(self.n, self.p // 10))
            return np.eye(10)[levels].reshape(shape)
        if self.kind == "column-major":
            return rng.standard_normal(shape[::-1]).T
        x = rng.standard_normal(shape, dtype=np.float32 if self.kind == "f32" else np.float64)
        if self.kind == "correlated":
            return 0.1 * x + rng.standard_normal((self.n, 1))
        if self.kind == "ill-conditioned":
            rotation = np.linalg.qr(rng.standard_normal((self.p, self.p)))[0]
            return x @ (np.logspace(0, -7, self.p)[:, None] * rotation)
        return x

    @cached_property
    def y(self) -> Any:
        rng = np.random.default_rng(1)
        if self.kind == "tf-idf":
            return structured.topics(self.n)
        beta = rng.standard_normal((self.p, self.targets)).astype(
            np.result_type(self.x.dtype, "f4")
        )
        if self.kind == "bands":
            sizes = 10 ** rng.uniform(-2, 0, (3, self.targets))
            beta *= sizes[np.arange(self.p) * 3 // self.p]
        signal = beta[self.x[:, 0]] + beta[~self.x[:, 1]] if self.kind == "ids" else self.x @ beta
        y = 3 + signal / signal.std() + rng.standard_normal(signal.shape, dtype=signal.dtype)
        return y if self.targets > 1 else y.ravel()

    def file(self, suffix: str) -> Path:
        """The columns x0, x1, … and y, written once. ``f64`` is bare numbers, column by column."""
        path = FOLDER / "data" / f"{self.n}x{self.p}-{self.kind}.{suffix}"
        if path.exists():
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_stem("partial")
        frame = pl.DataFrame(self.x, [f"x{j}" for j in range(self.x.shape[1])], orient="row")
        frame = frame.with_columns(y=self.y)
        match suffix:
            case "csv":
                frame.write_csv(partial, float_precision=6)
            case "parquet":
                frame.write_parquet(partial)
            case "xlsx":
                frame.to_pandas().to_excel(partial, index=False)
            case _:
                frame.to_numpy().T.tofile(partial)
        return partial.rename(path)
