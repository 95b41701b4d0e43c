"""What a fitted estimator remembers: plain values, and never its rows."""

from contextlib import suppress
from typing import Any, TypeAlias, TypedDict

import numpy as np

from . import _native
from ._inputs import Data, Floats

Settings: TypeAlias = dict[str, Any]
Linear: TypeAlias = tuple[Floats, Floats]
"""A row of coefficients and an intercept for each target."""


class Record(TypedDict):
    """A plain dict, so that pickle and skops need no class of ours."""

    settings: Settings
    """The arguments of ``_native.Plan`` that repeat the fit at its final penalty."""
    accumulator: bytes | None
    """What stands for the rows, if they came in batches."""
    statistics: dict[str, Any] | None
    intervals: bytes | None
    """From ``calibrate``. They outrank those in ``statistics``."""
    odds: bytes | None


def record(settings: Settings, fit: _native.Fit, source: Data | bytes) -> Record:
    return {
        "settings": _repeating(settings, fit.alphas),
        "accumulator": source if isinstance(source, bytes) else None,
        "statistics": fit.statistics,
        "intervals": None,
        "odds": fit.statistics["odds"] if fit.statistics else None,
    }


def _repeating(settings: Settings, alphas: Floats) -> Settings:
    """Splits are dropped, as they have an index for every row."""
    if "groups" not in settings:
        return {**settings, "alphas": alphas.tolist()}
    return {name: value for name, value in settings.items() if name != "splits"}


def _gives(fit: _native.Fit, model: Linear) -> bool:
    noise = 1e-6 * np.abs(model[0]).max()
    return all(
        new.shape == old.shape and np.allclose(new, old, rtol=1e-6, atol=noise)
        for new, old in zip((fit.coef, fit.intercept), model, strict=True)
    )


def accumulated(training: Record, batch: Data, model: Linear) -> bytes:
    """The accumulator of the rows before ``batch``, which gave ``model``."""
    if training["accumulator"] is not None:
        return training["accumulator"]
    # The rows of fit are gone, unless the batch is those rows again, as in scikit-learn's checks.
    plan = _native.Plan(**training["settings"])
    with suppress(ValueError):
        if _gives(plan.fit(batch), model):
            return plan.accumulate(batch)
    raise ValueError(
        "partial_fit cannot add to a model from fit, which keeps nothing of its rows. Use "
        "partial_fit for the first batch too."
    )


def describe(training: Record, source: Data | bytes, model: Linear) -> dict[str, Any]:
    """The statistics, from a refit of ``source`` that must give ``model``."""
    kept = training["statistics"]
    if training["settings"].get("criterion") == "kfold":
        raise ValueError("The folds of this fit were not kept. Call summary() with no arguments.")
    fit = _native.Plan(**training["settings"]).fit(source, "all")
    if not _gives(fit, model):
        raise ValueError(
            "These are not the rows and weights that the model was fitted to. For others, call "
            "score(X, y) or calibrate(X, y)."
        )
    assert fit.statistics is not None
    # A refit holds out single rows, which would flatter rows that the folds kept together.
    if kept is not None and kept.get("by_splits"):
        return {**kept, "df": fit.statistics["df"]}
    return fit.statistics


class Training:
    """What the pickles of release 0.1.0 hold in place of a :class:`Record`."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        def with_bands(intervals: bytes | None) -> bytes | None:
            """They lack their last field, which is then an empty list."""
            return intervals and intervals + b"\0"

        if statistics := state.get("_statistics"):
            mse, variances = statistics["held_out_mse"], statistics.pop("variances")
            with np.errstate(divide="ignore", invalid="ignore"):
                statistics["held_out_r2"] = None if mse is None else 1 - mse / variances
            statistics["intervals"] = with_bands(statistics["intervals"])
            statistics.update(held_out_rows=0 if mse is None else statistics["rows"], nested=False)
        self.record: Record = {
            "settings": _repeating(state["_settings"], state["_model"][2]),
            "accumulator": state.get("accumulator"),
            "statistics": statistics,
            "intervals": with_bands(state.get("calibration")),
            "odds": None,
        }
