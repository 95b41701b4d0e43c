"""What a fit needs of an engine."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, Self

from .._inputs import Matrix


class Batch(NamedTuple):
    """Consecutive rows of a partition."""

    X: Matrix
    y: Any
    weights: Any
    folds: Any


Task = Callable[[int, Iterable[Batch]], Any]
Merge = Callable[[Any, Any], Any]


class Partitions(Protocol):
    """A data set on some engine."""

    feature_names: list[Any]
    sizes: list[int] | None
    """The rows in each partition, if they are known without a pass."""

    def reduce(self, task: Task, merge: Merge, *, features: bool = True) -> Any:
        """Runs ``task`` on each partition's number and batches, and merges the results.

        Without ``features``, the task does not read X.
        """

    def pinned(self) -> AbstractContextManager[Self]:
        """The same data, computed once and kept by the engine."""
