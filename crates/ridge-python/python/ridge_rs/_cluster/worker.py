"""The work on one partition."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._base import Classifier, LinearModel
from .._inputs import Data
from .._training import Settings
from .census import Census, Runs
from .partitions import Batch

FoldNumbers = NDArray[np.uint32] | None


class Part(NamedTuple):
    """What leaves a partition."""

    summary: bytes
    like: Data
    """No rows, in the shapes and dtypes of the rows."""
    fingerprint: int
    census: Census


def _merge(
    combine: Callable[[bytes, bytes], bytes], left: Part | None, right: Part | None
) -> Part | None:
    """None stands for no rows."""
    if left is None or right is None:
        return left or right
    return Part(
        combine(left.summary, right.summary),
        left.like,
        (left.fingerprint + right.fingerprint) % 2**64,
        left.census.merged(right.census),
    )


merge_losses = partial(_merge, _native.merge_losses)


@dataclass
class Worker:
    """It is pickled, so it holds settings and no ``Plan``."""

    estimator: LinearModel
    settings: Settings
    folds: int
    runs: Runs | None
    """The folds, unless the rows bring their own."""
    counts: bool
    """Whether a census came first, against which this pass is to be checked."""
    hashes: bool
    """Whether there are passes to compare by their fingerprints."""

    def _fold_numbers(self, partition: int, batch: Batch, done: Census) -> FoldNumbers:
        if self.runs is not None:
            return self.runs.numbers(partition, batch, done)
        if batch.folds is None:
            return None
        if np.shape(batch.folds) != (len(batch.y),):
            raise ValueError(f"folds has shape {np.shape(batch.folds)} for {len(batch.y)} rows.")
        if not np.isin(batch.folds, np.arange(self.folds)).all():
            raise ValueError(f"With cv={self.folds}, folds must be from 0 to {self.folds - 1}.")
        return np.array(batch.folds, dtype=np.uint32)

    def _run(
        self,
        summarise: Callable[[Data, FoldNumbers], bytes],
        combine: Callable[[bytes, bytes], bytes],
        partition: int,
        batches: Iterable[Batch],
    ) -> Part | None:
        total, done = None, Census()
        for batch in (batch for batch in batches if batch.X.shape[0] or len(batch.y)):
            data = self.estimator._batch(batch.X, batch.y, batch.weights)
            folds = self._fold_numbers(partition, batch, done)
            like = Data(data.x[:0].copy(), data.y[:0].copy(), classes=data.classes)
            fingerprint = _native.fingerprint(data, folds) if self.hashes else 0
            total = _merge(
                combine, total, Part(summarise(data, folds), like, fingerprint, Census())
            )
            if self.counts:
                done.add(isinstance(self.estimator, Classifier), partition, batch)
        return total and total._replace(census=done)

    def accumulate(self, partition: int, batches: Iterable[Batch]) -> Part | None:
        plan = _native.Plan(**self.settings)
        return self._run(partial(plan.accumulate, count=self.folds), plan.merge, partition, batches)

    def merge(self, left: Part | None, right: Part | None) -> Part | None:
        return _merge(_native.Plan(**self.settings).merge, left, right)

    def losses(
        self, summary: bytes, alphas: list[float], partition: int, batches: Iterable[Batch]
    ) -> Part | None:
        losses = partial(_native.Plan(**self.settings).losses, summary, alphas)
        return self._run(losses, _native.merge_losses, partition, batches)
