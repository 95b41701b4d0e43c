"""The Markdown table and the chart."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .measure import NO_WORSE, Case, Peer, Result

HEADER = (
    "| Work | Shape | ridge | Peer | Its time | Speed-up | Target | Difference "
    "| Memory: ridge, peer | Share of limit |\n|---|---|--:|---|--:|--:|--:|--:|--:|--:|"
)
LEGEND = (
    "Difference is the largest gap between the two answers, relative to the largest value. Where "
    "each learns its own model, it is how much greater ridge's error on new rows is. Memory "
    "is the peak beyond the input; for files, that of the whole process. Share of limit is the "
    "time that the direct method's f64 flops, or one read of the data, must take, over "
    "ridge's time."
)


@dataclass
class Row:
    """ridge beside one peer, or alone. ``floor`` is the least time possible, and its cause."""

    case: Case
    ours: Result
    floor: tuple[float, str]
    peer: Peer | None = None
    theirs: Result | None = None
    note: str = ""

    @property
    def speed_up(self) -> float:
        return self.theirs.seconds / self.ours.seconds if self.theirs else np.nan

    @property
    def difference(self) -> float:
        if not self.theirs or len(self.ours.answer) != len(self.theirs.answer):
            return np.inf
        ours, theirs = np.array(self.ours.answer), np.array(self.theirs.answer)
        if self.peer and self.peer.tolerance == NO_WORSE:
            return float(ours[0] / theirs[0] - 1)
        return float(abs(ours - theirs).max() / abs(theirs).max())

    @property
    def disagrees(self) -> bool:
        return bool(self.peer and self.theirs and not self.difference <= self.peer.tolerance)

    @property
    def misses(self) -> bool:
        return bool(self.peer and self.peer.target and self.speed_up < self.peer.target)

    def markdown(self) -> str:
        peer, theirs = self.peer, self.theirs
        compared = peer and theirs and np.isfinite(peer.tolerance)
        cells = [
            self.case.work,
            str(self.case.data),
            duration(self.ours.seconds),
            (peer.name if peer else "") + f" ({self.note})" * bool(self.note),
            duration(theirs.seconds) if theirs else "",
            times(self.speed_up) if theirs else "",
            f"{peer.target:.2g}×{' **missed**' * self.misses}" if peer and peer.target else "",
            f"{self.difference:.0e}{' **disagrees**' * self.disagrees}" if compared else "",
            ", ".join(megabytes(result.memory) for result in (self.ours, theirs) if result),
            f"{self.floor[0] / self.ours.seconds:.0%} {self.floor[1]}" if self.floor[0] else "",
        ]
        return f"| {' | '.join(cells)} |"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    unit, size = ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{figure(seconds / size)} {unit}"


def times(ratio: float) -> str:
    return f"{figure(ratio)}×"


def megabytes(size: int | None) -> str:
    return "–" if size is None else f"{size / 1e6:,.0f} MB"


def chart(rows: list[Row], title: str, path: Path) -> None:
    """One bar for each speed-up, on a log scale, with a mark at its target."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    compared = [(row, row.peer) for row in rows if row.peer and row.theirs]
    if not compared:
        return
    ratios = np.array([row.speed_up for row, _ in compared])
    targets = np.array([peer.target or np.nan for _, peer in compared])
    places = np.arange(len(compared))
    with rc_context({"font.size": 9, "svg.hashsalt": "ridge"}):
        canvas = Figure(figsize=(9.5, 1.1 + 0.24 * len(compared)), layout="constrained")
        axes = canvas.subplots()
        colours = ["#d9822b" if row.misses else "#2b6cb0" for row, _ in compared]
        axes.barh(places, ratios - 1, left=1, height=0.68, color=colours)
        axes.plot(targets, places, "|", color="black", markersize=12, mew=1.5)
        ends = np.fmax(np.fmax(ratios, targets), 1)
        for place, (ratio, end) in enumerate(zip(ratios, ends, strict=True)):
            axes.text(1.07 * end, place, times(ratio), va="center")
        axes.set_yticks(
            places, [f"{row.case.work}, {row.case.data}: {peer.name}" for row, peer in compared]
        )
        axes.set(xscale="log", xlim=(min(1, 0.9 * ratios.min()), 2 * ends.max()))
        axes.set(ylim=(len(compared) - 0.4, -0.6))
        axes.set_xlabel("The peer's time over ridge's. A mark is the target; orange misses it.")
        axes.xaxis.set_major_formatter("{x:g}×")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.spines[["top", "right"]].set_visible(False)
        canvas.suptitle(title, fontsize=10)
        canvas.savefig(path, metadata={"Date": None})
