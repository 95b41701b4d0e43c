"""The labels in each partition, which give the classes, their balance and the folds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from .. import _labels
from .._inputs import as_weights
from .partitions import Batch

Rows = NDArray[np.intp]


def _strata(batch: Batch, by_class: bool) -> Iterator[tuple[Any, Rows]]:
    """Each label with its rows, in the order that they first occur. A regression has one: None."""
    if not len(batch.y):
        return
    if not by_class:
        yield None, np.arange(len(batch.y))
        return
    if np.ndim(batch.y) == 2 and batch.y.shape[1] > 1:
        raise ValueError("On a cluster, y must be one column of labels. Multilabel data needs fit.")
    classes, codes = _labels.encode(column_or_1d(batch.y))
    ends = np.cumsum(np.bincount(codes := codes.astype(np.intp)))
    rows = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    yield from sorted(zip(classes.tolist(), rows, strict=True), key=lambda pair: pair[1][0])


@dataclass
class Census:
    rows: Counter[tuple[int, Any]] = field(default_factory=Counter)
    """By partition and label. The labels of a partition are in the order that they occur."""
    weights: dict[Any, float] = field(default_factory=dict)
    """By label."""

    @classmethod
    def of_sizes(cls, sizes: list[int]) -> Self:
        return cls(Counter({(partition, None): size for partition, size in enumerate(sizes)}))

    @classmethod
    def take(cls, by_class: bool, partition: int, batches: Iterable[Batch]) -> Self:
        census = cls()
        for batch in batches:
            census.add(by_class, partition, batch)
        return census

    def add(self, by_class: bool, partition: int, batch: Batch) -> None:
        weights = as_weights(batch.weights, len(batch.y)) if len(batch.y) else None
        for label, rows in _strata(batch, by_class):
            self.rows[partition, label] += len(rows)
            weight = len(rows) if weights is None else weights[rows].sum()
            self.weights[label] = self.weights.get(label, 0.0) + weight

    def merged(self, other: Self) -> Self:
        labels = self.weights.keys() | other.weights.keys()
        weights = {one: self.weights.get(one, 0.0) + other.weights.get(one, 0.0) for one in labels}
        return type(self)(self.rows + other.rows, weights)

    def weighs_as(self, other: Self) -> bool:
        """Whether both have the same labels with the same weights, but for the order of sums."""
        return self.weights.keys() == other.weights.keys() and all(
            abs(weight - other.weights[label]) <= 1e-9 * weight
            for label, weight in self.weights.items()
        )


class Runs:
    """The folds of scikit-learn's ``KFold`` and ``StratifiedKFold``: runs of each label's rows."""

    def __init__(self, census: Census, folds: int) -> None:
        self.before: dict[tuple[int, Any], int] = {}
        totals: Counter[Any] = Counter()
        for (partition, label), rows in sorted(census.rows.items(), key=lambda item: item[0][0]):
            self.before[partition, label] = totals[label]
            totals[label] += rows
        # The rows, sorted by label, are dealt to the folds in turn. That sets each run's length.
        self.ends = {
            label: np.cumsum([len(range((k - start) % folds, total, folds)) for k in range(folds)])
            for (label, total), start in zip(
                totals.items(), accumulate(totals.values(), initial=0), strict=False
            )
        }

    def numbers(self, partition: int, batch: Batch, done: Census) -> NDArray[np.uint32]:
        """The fold of each row of ``batch``, which follows the rows that are ``done``."""
        numbers = np.zeros(len(batch.y), np.uint32)
        for label, rows in _strata(batch, None not in self.ends):
            # Rows that the census missed are found out when the pass ends.
            if (before := self.before.get((partition, label))) is not None:
                ranks = before + done.rows[partition, label] + np.arange(len(rows))
                numbers[rows] = np.searchsorted(self.ends[label][:-1], ranks, side="right")
        return numbers
