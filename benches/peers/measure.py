"""Timing, memory, and the limits of this machine."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .data import Data

STATUS = Path("/proc/self/status")
# OpenBLAS's threads spin for about 0.1 s after a product, which would steal from what follows.
SETTLE_SECONDS = 0.15
# Quick work is repeated for this long, and slow work is not repeated after that long.
LEAST_SECONDS, MOST_SECONDS = 0.25, 3.0
ANSWER_LENGTH = 5000
NO_WORSE = 0.0
"""The tolerance where answers are errors, and ridge's must not be the greater."""


class Unavailable(Exception):
    """The peer is not installed."""


@dataclass
class Result:
    """The best time, the peak memory in bytes, and numbers that the contenders must agree on."""

    seconds: float
    memory: int | None = None
    answer: list[float] = field(default_factory=list)


Contender = Callable[[Data], Result]


@dataclass
class Peer:
    """A rival, the speed-up to reach over it, and how closely its method lets it agree."""

    name: str
    run: Contender
    target: float | None = 1
    tolerance: float = 1e-8


@dataclass
class Case:
    """One piece of work. ``flops`` and ``traffic`` (bytes) are what the direct method needs."""

    work: str
    data: Data
    ridge: Contender
    peers: list[Peer]
    flops: float = 0
    traffic: float = 0

    @property
    def name(self) -> str:
        return f"{self.work} {self.data}"


def sample(answer: Any) -> list[float]:
    values = np.ravel([] if answer is None else answer)
    return [float(value) for value in values[:: 1 + len(values) // ANSWER_LENGTH]]


def best_of(run: Callable[[], float]) -> float:
    """The least of three timings: more if they are quick, and fewer if they are slow."""
    best, total, count = np.inf, 0.0, 0
    while total < LEAST_SECONDS or (count < 3 and total < MOST_SECONDS):
        seconds = run()
        best, total, count = min(best, seconds), total + seconds, count + 1
    return best


def peak_memory() -> int:
    """The most bytes held since the last reset, less the libraries' code."""
    status = STATUS.read_text()
    peak, code = (int(status.split(key)[1].split()[0]) for key in ("VmHWM:", "RssFile:"))
    return 1024 * (peak - code)


def timed(work: Callable[[], Any]) -> Result:
    """Times a call in this process. On Linux it also finds the memory taken beyond the input."""
    time.sleep(SETTLE_SECONDS)
    result = Result(0)
    if STATUS.exists():
        STATUS.with_name("clear_refs").write_text("5")  # Resets the peak.
        before = peak_memory()
    first = True

    def run() -> float:
        nonlocal first
        start = time.perf_counter()
        answer = work()
        seconds = time.perf_counter() - start
        if first:
            result.memory = max(0, peak_memory() - before) if STATUS.exists() else None
            result.answer, first = sample(answer), False
        return seconds

    result.seconds = best_of(run)
    return result


def on_arrays(work: Callable[[Any, Any], Any]) -> Contender:
    """The contender that times ``work(x, y)``."""

    def run(data: Data) -> Result:
        x, y = data.x, data.y
        return timed(lambda: work(x, y))

    return run


def output(command: Sequence[object]) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


def whole_process(command: Sequence[object], answer: Callable[[str], Any]) -> Result:
    """Times a command from start to exit. The memory is all that it took."""
    result = Result(0)

    def run() -> float:
        launch = [sys.executable, "-IS", Path(__file__).with_name("launch.py"), *command]
        seconds, result.memory, text = json.loads(output(launch))
        result.answer = sample(answer(text))
        return float(seconds)

    result.seconds = best_of(run)
    return result


def self_timed(command: Sequence[object]) -> Result:
    """Runs a program that prints its own time, then its answer."""
    seconds, *answer = map(float, output(command).split())
    return Result(seconds, None, sample(answer))


def limits() -> tuple[float, float]:
    """The f64 flops, and the bytes read from memory, that all cores manage in a second."""
    square, long = np.ones((2500, 2500)), np.ones((20_000, 2500))
    other, out = square.copy(), square.copy()
    product = timed(lambda: np.matmul(square, other, out=out)[0])
    stream = timed(lambda: long @ square[0])
    return 2 * len(square) ** 3 / product.seconds, long.nbytes / stream.seconds
