"""The passes of a fit, and the proof that they all saw the same rows."""

from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from .. import _native
from .._base import Classifier, LinearModel
from .._cv import _ChosenPenalty
from .._inputs import Data
from .._training import Settings
from .census import Census, Runs
from .partitions import Partitions
from .worker import Part, Worker, merge_losses

Estimator = TypeVar("Estimator", bound=LinearModel)

_EMPTY = "Every partition is empty, and a fit needs at least one row."


class _RowsChangedError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "The rows changed between two passes, though they were cached. "
            "Write the data to files, and fit on those."
        )


def _selecting(estimator: _ChosenPenalty) -> Settings:
    """How to choose α, if that can be done from summaries."""
    score = estimator._rust_score(single_label=True)
    selecting = estimator._selecting(score)
    if score is None or estimator.store_cv_results:
        raise ValueError(
            "store_cv_results and most scorers need every row in one place. On a cluster use "
            "r2, neg_mean_squared_error, neg_mean_absolute_error, correlation or accuracy."
        )
    if selecting["criterion"] == "kfold" and not (
        isinstance(estimator.cv, Integral) and int(estimator.cv) >= 2
    ):
        raise ValueError("On a cluster, give cv as 2 or more, and any folds of yours in folds=.")
    return selecting


def _census(partitions: Partitions, by_class: bool) -> Census:
    if partitions.sizes is not None and not by_class:
        census = Census.of_sizes(partitions.sizes)
    else:
        census = partitions.reduce(partial(Census.take, by_class), Census.merged, features=False)
    if not census or not census.rows.total():
        raise ValueError(_EMPTY)
    return census


def _balanced(classes: list[Any], census: Census) -> dict[Any, float]:
    """The factor of each class, from a table with one row for each that has its whole weight."""
    totals = np.array([census.weights.get(label, 0.0) for label in classes])
    codes = np.arange(len(classes), dtype=np.float64)
    weights = _native.row_weights(Data(codes[:, None], codes, totals, len(classes), None, True))
    return dict(zip(classes, (weights / np.where(totals > 0, totals, 1)).tolist(), strict=True))


def _fit(model: Estimator, partitions: Partitions, classes: Any, has_folds: bool) -> Estimator:
    selecting = _selecting(model) if isinstance(model, _ChosenPenalty) else {}
    folds = int(model.cv) if selecting.get("criterion") == "kfold" else 0
    if has_folds and not folds:
        raise ValueError("folds needs a RidgeCV or RidgeClassifierCV whose cv is their number.")
    by_class, by_runs = isinstance(model, Classifier), folds > 0 and not has_folds
    balances = by_class and model.class_weight == "balanced"
    counts = by_runs or balances or (by_class and classes is None)
    census = _census(partitions, by_class) if counts else Census()
    batched = clone(model)
    if partitions.feature_names and all(isinstance(n, str) for n in partitions.feature_names):
        model.feature_names_in_ = np.array(partitions.feature_names, dtype=object)
        model.n_features_in_ = len(partitions.feature_names)
    if by_class:
        for one in (model, batched):
            one._expect(list(census.weights) if classes is None else classes)
    if balances:
        batched.class_weight = _balanced(model.classes_.tolist(), census)

    # The summaries of folds give their squared errors, and other scores need the rows again.
    rereads = selecting.get("criterion") == "loo" or selecting.get("score", "mse") not in (
        "mse",
        "r2",
    )
    runs = Runs(census, folds) if by_runs else None
    worker = Worker(batched, {**model._settings(), **selecting}, folds, runs, counts, rereads)
    total: Part | None = partitions.reduce(worker.accumulate, worker.merge)
    if total is None:
        raise ValueError(_EMPTY)
    if (by_runs and total.census.rows != census.rows) or (
        by_class and counts and not total.census.weighs_as(census)
    ):
        raise _RowsChangedError
    summary, fingerprint = total.summary, total.fingerprint

    def second_pass(alphas: list[float]) -> bytes:
        losses: Part | None = partitions.reduce(
            partial(worker.losses, summary, alphas), merge_losses
        )
        if losses is None or losses.fingerprint != fingerprint:
            raise _RowsChangedError
        return losses.summary

    if not selecting:
        model._solve(summary, total.like)
    else:
        plan = _native.Plan(**worker.settings)
        found = plan.fit_in_passes(summary, second_pass) if rereads else plan.fit(summary)
        model._settle(found, None, {}, summary, total.like)
    model.n_features_in_ = total.like.x.shape[1]
    return model


def fit(
    estimator: Estimator, partitions: Partitions, classes: ArrayLike | None, has_folds: bool
) -> Estimator:
    """Fits ``estimator``. Data that is not the same in every pass is pinned, and fitted again."""
    if not isinstance(estimator, LinearModel):
        raise TypeError(f"Expected an estimator from ridge_rs, not {type(estimator)}.")
    estimator._check_params()
    try:
        model = _fit(clone(estimator), partitions, classes, has_folds)
    except _RowsChangedError:
        with partitions.pinned() as pinned:
            model = _fit(clone(estimator), pinned, classes, has_folds)
    for stale in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, stale)
    for name, value in vars(model).items():
        setattr(estimator, name, value)
    return estimator
