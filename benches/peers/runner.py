"""Runs each contender alone in a process, so that none leaves threads or memory to the next."""

import argparse
import json
import multiprocessing
import os
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, TypeVar

from . import accuracy, answers, cliffs, report, sweep, targets, workloads
from .data import FOLDER
from .measure import Result, Unavailable, limits
from .report import Row

T = TypeVar("T")
SUITES = {"peers": targets.cases, "workloads": workloads.cases, "sweep": sweep.cases}
RECORD = FOLDER / "recorded.json"


def isolated(work: Callable[..., T], *args: Any) -> T:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(work, *args).result()


def contend(suite: str, scale: float, index: int, peer: int | None) -> Result:
    case = SUITES[suite](scale)[index]
    return (case.ridge if peer is None else case.peers[peer].run)(case.data)


class Run:
    """One run of a suite. The peers' results are recorded, for ``--ridge-only`` to reuse."""

    def __init__(self, suite: str, scale: float, ridge_only: bool) -> None:
        self.suite, self.scale, self.ridge_only = suite, scale, ridge_only
        self.cases = SUITES[suite](scale)
        self.failures: list[str] = []
        self.record = json.loads(RECORD.read_text()) if RECORD.exists() else {}
        if not ridge_only or "limits" not in self.record:
            self.remember("limits", isolated(limits))
        self.flops, self.bandwidth = self.record["limits"]

    def remember(self, key: str, value: object) -> None:
        self.record[key] = value
        partial = RECORD.with_suffix(".partial")
        partial.write_text(json.dumps(self.record))
        partial.replace(RECORD)

    def attempt(self, index: int, peer: int | None) -> tuple[Result | None, str]:
        """A result, or why there is none. One failure does not cost the rest of a long run."""
        try:
            return isolated(contend, self.suite, self.scale, index, peer), ""
        except Unavailable as reason:
            return None, str(reason)
        except Exception as error:
            case = self.cases[index]
            who = "ridge" if peer is None else case.peers[peer].name
            self.failures.append(f"{case.name}: {who} failed: {error!r}")
            return None, "failed"

    def rows(self, index: int) -> Iterator[Row]:
        case = self.cases[index]
        ours, note = self.attempt(index, None)
        if ours is None:
            print(f"{case.name}: {note}", file=sys.stderr)
            return
        floor = max((case.flops / self.flops, "flops"), (case.traffic / self.bandwidth, "memory"))
        if not case.peers:
            yield Row(case, ours, floor)
        for number, peer in enumerate(case.peers):
            key = f"{case.name}: {peer.name}"
            if not self.ridge_only:
                theirs, note = self.attempt(index, number)
                if theirs:
                    self.remember(key, asdict(theirs))
            elif key in self.record:
                theirs, note = Result(**self.record[key]), "recorded"
            else:
                theirs, note = None, "not run"
            row = Row(case, ours, floor, peer, theirs, note)
            if row.disagrees:
                self.failures.append(f"{key}: the answers differ by {row.difference:.0e}")
            yield row


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench")
    parser.add_argument("filter", nargs="?", default="", type=re.compile)
    for name in SUITES:
        parser.add_argument(f"--{name}", dest="suite", action="store_const", const=name)
    for name, module in ("cliffs", cliffs), ("accuracy", accuracy), ("answers", answers):
        parser.add_argument(f"--{name}", dest="lines", action="store_const", const=module.lines)
    parser.add_argument("--ridge-only", action="store_true")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--list", action="store_true")
    args = parser.parse_args(namespace=argparse.Namespace(suite="peers"))
    if args.lines:
        for line in args.lines(args.filter):
            print(line, flush=True)
        return

    # "fit 200000x100" finds "fit 200,000×100".
    names = [re.sub(r",(?=\d)", "", c.name).replace("×", "x") for c in SUITES[args.suite](1)]
    chosen = [index for index, name in enumerate(names) if args.filter.search(name)]
    if not chosen:
        parser.error("the filter matches no name; --list shows them")
    if args.list:
        print(*(names[index] for index in chosen), sep="\n")
        return

    FOLDER.mkdir(parents=True, exist_ok=True)
    run = Run(args.suite, args.scale, args.ridge_only)
    machine = os.environ.get("RIDGE_BENCH_MACHINE", "This machine")
    head = (
        f"{machine}: {run.flops / 1e9:.0f} GFLOP/s and {run.bandwidth / 1e9:.0f} GB/s measured. "
        f"scikit-learn {version('scikit-learn')}, NumPy {version('numpy')}.\n\n{report.HEADER}"
    )
    print(head, flush=True)
    rows = []
    for index in chosen:
        for row in run.rows(index):
            print(row.markdown(), flush=True)
            rows.append(row)

    # A partial run does not overwrite the table of a whole one.
    table = FOLDER / f"{args.suite}{'' if len(chosen) == len(names) else '-filtered'}.md"
    table.write_text("\n".join([head, *(row.markdown() for row in rows), "", report.LEGEND, ""]))
    report.chart(rows, machine, table.with_suffix(".svg"))
    print(f"\n{report.LEGEND}\n\nMissed targets: {sum(row.misses for row in rows)}. See {table}")
    if run.failures:
        sys.exit("\n".join(run.failures))
