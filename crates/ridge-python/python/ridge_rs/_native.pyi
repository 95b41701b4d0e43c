from collections.abc import Callable
from os import PathLike
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from ._frames import Column
from ._inputs import Data, Floats, Matrix

__version__: str

_Form = tuple[str, float, float, list[int]]
_Prior = tuple[float, float, float | None]

class NotConvergedError(ValueError): ...

@final
class Fit:
    coef: Floats
    intercept: Floats
    alphas: Floats
    iterations: NDArray[np.int32]
    solver: str
    selection: dict[str, Any]
    groups: dict[str, Any]
    statistics: dict[str, Any] | None

@final
class Plan:
    def __new__(
        cls,
        *,
        backend: str,
        jobs: int | None,
        intercept: bool = True,
        standardize: bool = False,
        factors: list[float] | None = None,
        solver: str = "auto",
        iteration: tuple[float | None, int | None] = ...,
        alphas: list[float] | None = None,
        criterion: str = "loo",
        grid: list[float] | None = None,
        splits: list[tuple[NDArray[np.intp], NDArray[np.intp]]] = ...,
        score: str = "mse",
        per_target: bool = False,
        predictions: bool = False,
        matrix: Matrix = None,
        prior: Floats | None = None,
        bounds: tuple[list[float], list[float]] | None = None,
        groups: list[list[int]] | None = None,
        probability: bool = False,
        names: list[str] | NDArray[np.object_] | None = None,
    ) -> Plan: ...
    def fit(self, source: Data | bytes, statistics: str = "none") -> Fit: ...
    def default_centres(self, rows: int) -> int: ...
    def path(self, data: Data) -> tuple[Floats, Floats, Floats]: ...
    def each_alpha(
        self, data: Data, alphas: list[float], held_out: bool, visit: Callable[..., None]
    ) -> None: ...
    def fit_hyperpriors(
        self,
        source: Data | bytes,
        noise: _Prior,
        coefficients: _Prior,
        tolerance: float,
        max_iterations: int,
    ) -> tuple[Fit, dict[str, Any]]: ...
    def predict(self, x: Matrix, coef: Floats, intercept: Floats) -> Floats: ...
    def spread(
        self, x: Matrix, covariance: Floats, centre: Floats, noise_variance: float
    ) -> Floats: ...
    def accumulate(
        self, data: Data, folds: NDArray[np.uint32] | None = None, count: int = 1
    ) -> bytes: ...
    def merge(self, left: bytes, right: bytes) -> bytes: ...
    def losses(
        self, accumulated: bytes, alphas: list[float], data: Data, folds: NDArray[np.uint32] | None
    ) -> bytes: ...
    def fit_in_passes(
        self, accumulated: bytes, second_pass: Callable[[list[float]], bytes]
    ) -> Fit: ...

@final
class TableModel:
    def __new__(cls, json: str) -> TableModel: ...
    @staticmethod
    def read(path: str | PathLike[str]) -> str: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    def figures(self) -> str: ...
    def columns(self) -> list[str]: ...
    def targets(self) -> list[str]: ...
    def compare(
        self, columns: list[Column], weights: str | None, jobs: int | None
    ) -> list[Floats]: ...
    def classes(self) -> list[str] | None: ...
    def predict(
        self, columns: list[Column], level: float | None, explains: bool, jobs: int | None
    ) -> dict[str, Any]: ...

def fit_table(
    columns: list[Column], parameters: dict[str, Any], jobs: int | None
) -> tuple[str, list[str]]: ...
def factorize(
    cells: NDArray[np.uint8], width: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]: ...
def fingerprint(data: Data, folds: NDArray[np.uint32] | None) -> int: ...
def fit_kernel(
    plan: Plan, data: Data, form: _Form, gamma: float | None, centres: int | None
) -> tuple[Fit, float, list[int]]: ...
def predict_kernel(
    plan: Plan, x: Matrix, form: _Form, gamma: float, model: tuple[Floats, Floats, list[float]]
) -> Floats: ...
def calibrated(calibration: bytes, scores: Floats, as_odds: bool) -> Floats: ...
def calibration_from(
    targets: Floats, scores: Floats, weights: list[float], by_label: bool
) -> bytes: ...
def interval_ends(intervals: bytes, level: float, predictions: Floats) -> list[Floats]: ...
def intervals_from(observed: Floats, predicted: Floats) -> bytes: ...
def merge_losses(left: bytes, right: bytes) -> bytes: ...
def row_weights(data: Data) -> Floats: ...
def targets(data: Data) -> Floats: ...
