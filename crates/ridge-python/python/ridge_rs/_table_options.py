"""The parameters of ``TableRidge``: the options of ``ridge fit``."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, StrOptions

from ._base import Constraints, LinearModel
from ._inputs import as_list

Columns: TypeAlias = str | list[str] | None
Ends: TypeAlias = tuple[float | None, float | None]

_LISTS = ["target", "features", "drop", "categorical", "dates", "unpenalized", "smooth"]
_FLAGS = (
    "classify balanced log_target day_first month_first year_first one_se alpha_per_target "
    "learn_penalties positive standardize"
)
_RIVALS = [
    ["alpha", "max_norm", "df", "alphas", "lambdas"],
    ["alpha", "max_norm", "df", "select"],
    ["day_first", "month_first", "year_first"],
]


def names(given: Any) -> list[str]:
    """One name or pattern, or several."""
    listed = [] if given is None else [given] if np.isscalar(given) else given
    return [str(name).strip() for name in listed]


class TableOptions(BaseEstimator):
    _parameter_constraints: ClassVar[Constraints] = {
        **{name: [str, Integral, "array-like", None] for name in [*_LISTS, "ordered", "interact"]},
        **{name: ["boolean"] for name in _FLAGS.split()},
        **{name: [str, None] for name in ["weights", "groups"]},
        **{name: [dict, None] for name in ["penalty_groups", "prior", "bounds"]},
        **{name: ["array-like", None] for name in ["alphas", "lambdas"]},
        **{name: [Interval(Real, 0, None, closed="left"), None] for name in ["alpha", "df"]},
        **{
            name: [Interval(Real, 0, None, closed="neither"), None]
            for name in ["max_norm", "gamma"]
        },
        **{
            name: [Interval(Integral, 1, None, closed="left"), None] for name in ["poly", "centers"]
        },
        "threshold": [Interval(Real, 0, 1, closed="neither"), None],
        "missing": [StrOptions({"mean", "drop", "error"})],
        "na": [str, Real, "array-like", None],
        "select": [StrOptions({"loo", "gcv", "kfold", "forward", "evidence"}), None],
        "folds": [Interval(Integral, 2, None, closed="left"), None],
        "seed": [Interval(Integral, 0, None, closed="left")],
        "scoring": [StrOptions({"mse", "mae", "r2", "correlation", "accuracy"})],
        "kernel": [StrOptions({"rbf", "laplacian", "polynomial"}), None],
        "intercept": [StrOptions({"free", "penalized", "none"})],
        "n_jobs": LinearModel._parameter_constraints["n_jobs"],
    }

    def __init__(
        self,
        target: Columns = None,
        *,
        features: Columns = None,
        drop: Columns = None,
        categorical: Columns = None,
        dates: Columns = None,
        unpenalized: Columns = None,
        weights: str | None = None,
        groups: str | None = None,
        classify: bool = False,
        balanced: bool = False,
        threshold: float | None = None,
        log_target: bool = False,
        poly: int | None = None,
        missing: Literal["mean", "drop", "error"] = "mean",
        na: Any = None,
        day_first: bool = False,
        month_first: bool = False,
        year_first: bool = False,
        alpha: float | None = None,
        max_norm: float | None = None,
        df: float | None = None,
        select: Literal["loo", "gcv", "kfold", "forward", "evidence"] | None = None,
        folds: int | None = None,
        seed: int = 0,
        one_se: bool = False,
        scoring: Literal["mse", "mae", "r2", "correlation", "accuracy"] = "mse",
        alpha_per_target: bool = False,
        alphas: ArrayLike | None = None,
        lambdas: ArrayLike | None = None,
        learn_penalties: bool = False,
        penalty_groups: dict[str, Columns] | None = None,
        ordered: Columns | list[Columns] = None,
        prior: dict[str, float] | None = None,
        bounds: dict[str, Ends] | None = None,
        positive: bool = False,
        smooth: Columns = None,
        interact: str | list[Any] | None = None,
        kernel: Literal["rbf", "laplacian", "polynomial"] | None = None,
        gamma: float | None = None,
        centers: int | None = None,
        intercept: Literal["free", "penalized", "none"] = "free",
        standardize: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.target = target
        self.features = features
        self.drop = drop
        self.categorical = categorical
        self.dates = dates
        self.unpenalized = unpenalized
        self.weights = weights
        self.groups = groups
        self.classify = classify
        self.balanced = balanced
        self.threshold = threshold
        self.log_target = log_target
        self.poly = poly
        self.missing = missing
        self.na = na
        self.day_first = day_first
        self.month_first = month_first
        self.year_first = year_first
        self.alpha = alpha
        self.max_norm = max_norm
        self.df = df
        self.select = select
        self.folds = folds
        self.seed = seed
        self.one_se = one_se
        self.scoring = scoring
        self.alpha_per_target = alpha_per_target
        self.alphas = alphas
        self.lambdas = lambdas
        self.learn_penalties = learn_penalties
        self.penalty_groups = penalty_groups
        self.ordered = ordered
        self.prior = prior
        self.bounds = bounds
        self.positive = positive
        self.smooth = smooth
        self.interact = interact
        self.kernel = kernel
        self.gamma = gamma
        self.centers = centers
        self.intercept = intercept
        self.standardize = standardize
        self.n_jobs = n_jobs

    def _options(self) -> dict[str, Any]:
        """The parameters, checked and in the forms that Rust takes."""
        self._validate_params()
        given: dict[str, Any] = self.get_params()
        for rivals in _RIVALS:
            named = [
                name for name in rivals if given[name] is not None and given[name] is not False
            ]
            if len(named) > 1:
                raise ValueError(f"{named[0]} cannot go with {named[1]}. Give only one.")
        if self.kernel is None and (self.gamma or self.centers):
            raise ValueError("gamma and centers are for a kernel. Give kernel='rbf' too.")
        runs = [] if self.ordered is None else self.ordered
        is_one_run = isinstance(runs, str) or (len(runs) and isinstance(runs[0], str))
        pairs = [self.interact] if isinstance(self.interact, str) else self.interact or []
        return {
            **given,
            **{name: names(given[name]) for name in [*_LISTS, "na"]},
            **{
                name: as_list(given[name])
                for name in ["alphas", "lambdas"]
                if given[name] is not None
            },
            "ordered": [names(runs)] if is_one_run else list(map(names, runs)),
            "interact": [":".join(names(pair)) for pair in pairs],
            "penalty_groups": [
                (str(name), names(own)) for name, own in (self.penalty_groups or {}).items()
            ],
            "prior": [(names(own), mean) for own, mean in (self.prior or {}).items()],
            "bounds": [
                (names(own), (-np.inf if low is None else low, np.inf if high is None else high))
                for own, (low, high) in (self.bounds or {}).items()
            ],
        }
