"""Showing how far a long fit has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Display = Callable[[str, int, int], object]

_display: ContextVar[Display | None] = ContextVar("display", default=None)
_SECONDS_BETWEEN_LINES = 1.0


def report(stage: str, done: int, total: int) -> None:
    """Rust calls this on the thread that waits for a fit."""
    if display := _display.get():
        display(stage, done, total)


def _lines() -> Display:
    start = last = time.monotonic()

    def show(stage: str, done: int, total: int) -> None:
        nonlocal last
        if (now := time.monotonic()) - last >= _SECONDS_BETWEEN_LINES:
            share, last = f", {done:,} of {total:,}" if total else "", now
            print(f"ridge: {stage}{share} ({now - start:.0f} s)", file=sys.stderr, flush=True)

    return show


@contextmanager
def progress(display: Display | None = None) -> Iterator[None]:
    """Within this block, long fits on this thread show their progress.

    Parameters
    ----------
    display : callable, default=None
        Called about 20 times a second with the stage, the parts of it that are done, and all its
        parts or 0. An exception from it ends the fit. None writes a line a second to stderr.
    """
    token = _display.set(display or _lines())
    try:
        yield
    finally:
        _display.reset(token)
