"""Ladders of problems across the planner's thresholds, to find a larger one that is faster."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from ridge_rs import Ridge, RidgeCV

from . import structured
from .measure import timed

LIMIT = 1.5
Problem = tuple[Any, Any]
Ladder = tuple[str, Sequence[int], Callable[[int], Problem]]


def with_targets(x: Any, targets: int = 1) -> Problem:
    rng = np.random.default_rng(1)
    signal = x @ rng.standard_normal((x.shape[1], targets))
    return x, signal / signal.std() + rng.standard_normal(signal.shape)


def dense(n: int, p: int, targets: int = 1) -> Problem:
    return with_targets(np.random.default_rng(0).standard_normal((n, p)), targets)


def text(n: int, p: int, targets: int = 1) -> Problem:
    return with_targets(structured.tf_idf(np.random.default_rng(0), n, p), targets)


def scattered(n: int, p: int, stored: int) -> Problem:
    shares = np.random.default_rng(0).random((n, p), dtype=np.float32)
    return with_targets(
        scipy.sparse.csr_array(np.where(shares < stored / p, shares * p / stored, 0.0))
    )


def ids(n: int, *levels: int) -> Problem:
    rng = np.random.default_rng(0)

    def indicators(count: int) -> Any:
        codes = rng.permutation(
            np.r_[np.arange(count), structured.zipf(rng, count, n - count, 0.8)]
        )
        return scipy.sparse.csr_array((np.ones(n), codes, np.arange(n + 1)), shape=(n, count))

    return with_targets(scipy.sparse.hstack([indicators(count) for count in levels], format="csr"))


LADDERS: list[Ladder] = [
    (
        "dense rows, 600 columns",
        (100, 290, 310, 590, 610, 700, 1200, 5000),
        lambda n: dense(n, 600),
    ),
    (
        "dense columns, 1,000 rows",
        (100, 310, 330, 500, 990, 1010, 1990, 2010, 4010),
        lambda p: dense(1000, p),
    ),
    ("dense columns, 40,000 rows", (20, 25, 200, 310, 330, 400, 410), lambda p: dense(40_000, p)),
    (
        "dense targets, 1,000×400",
        (1, 2, 4, 5, 8, 9, 50, 51, 1490, 1510),
        lambda t: dense(1000, 400, t),
    ),
    (
        "text rows, 20 targets",
        (250, 500, 1000, 1500, 2000, 3000, 4090, 4100, 6000, 11_000),
        lambda n: text(n, 100_000, 20),
    ),
    (
        "text columns, 10,000 rows",
        (250, 500, 1000, 2000, 3000, 4090, 4100, 6000, 8000, 9900, 10_100),
        lambda p: text(10_000, p),
    ),
    (
        "text targets, 2,000 rows",
        (1, 2, 8, 9, 24, 25, 50, 100, 200, 400),
        lambda t: text(2000, 30_000, t),
    ),
    (
        "stored values, 20,000×1,000",
        (2, 10, 30, 90, 110, 300, 900),
        lambda k: scattered(20_000, 1000, k),
    ),
    (
        "levels beside 50",
        (90, 110, 300, 1000, 4000, 4100, 20_000, 40_000),
        lambda k: ids(100_000, k, 50),
    ),
    (
        "levels beside 20,000",
        (100, 1000, 1500, 2000, 2800, 3200, 5000, 10_000),
        lambda k: ids(100_000, 20_000, k),
    ),
]
WORK: dict[str, Callable[[], Any]] = {
    "fit": Ridge,
    "5-fold": lambda: RidgeCV(cv=5),
    "α chosen": RidgeCV,
}


def seconds(estimator: Callable[[], Any], x: Any, y: Any) -> float:
    return timed(lambda: estimator().fit(x, y).intercept_).seconds


def lines(pattern: re.Pattern[str]) -> Iterator[str]:
    """A table with, for each ladder, the most that a problem takes over any larger one."""
    yield "| Work | Ladder | Size: milliseconds | Worst ratio |\n|---|---|---|--:|"
    for name, sizes, problem in LADDERS:
        for work, estimator in WORK.items():
            if pattern.search(f"{work} {name}"):
                times = [seconds(estimator, *problem(size)) for size in sizes]
                worst = max(times[k] / min(times[k + 1 :]) for k in range(len(times) - 1))
                steps = ", ".join(
                    f"{size}: {1e3 * time:.1f}" for size, time in zip(sizes, times, strict=True)
                )
                yield f"| {work} | {name} | {steps} | {worst:.2f}{' **cliff**' * (worst > LIMIT)} |"
