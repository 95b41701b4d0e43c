"""A fit as map and merge, for any engine that can reduce over partitions."""

from .fit import Estimator, fit
from .partitions import Batch, Merge, Task

__all__ = ["Batch", "Estimator", "Merge", "Task", "fit"]
