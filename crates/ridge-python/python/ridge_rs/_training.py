"""What a fitted estimator remembers, so that statistics cost nothing until they are asked for."""

import weakref
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._inputs import Data, Floats, Matrix, as_features

Settings: TypeAlias = dict[str, Any]

KEPT_BYTES = 8_000_000
"""Larger training data is held weakly: a model must not keep it in memory."""

_REMEDY = "Pass the training data to summary(X, y), or other rows to calibrate(X, y)."


class Training:
    """The settings and the rows of a fit, or the accumulator that stands for the rows.

    Rows are borrowed, never copied, and never pickled.
    """

    accumulator: bytes | None = None
    calibration: bytes | None = None
    odds: bytes | None = None
    _statistics: dict[str, Any] | None = None
    _kept: Data | None = None
    _borrowed: tuple["weakref.ref[Matrix]", list[Data]] | None = None

    def __init__(
        self, settings: Settings, fit: _native.Fit, source: Data | bytes, X: Matrix = None
    ) -> None:
        """``X`` is the caller's own object, from which the features in ``source`` came."""
        self._settings = settings
        self._model = fit.coef, fit.intercept, fit.alphas
        self.odds = fit.calibration
        if isinstance(source, bytes):
            self.accumulator = source
        elif source.x.size * source.x.dtype.itemsize + source.y.nbytes <= KEPT_BYTES:
            self._kept = source
        else:
            rest = [source._replace(x=None)]
            with suppress(TypeError):  # A list has no weak references.
                self._borrowed = weakref.ref(X, lambda _: rest.clear()), rest

    def __getstate__(self) -> dict[str, Any]:
        if self._kept is not None:
            with suppress(ValueError):
                self.statistics()
        # The splits have an index for every row.
        settings = self._settings if "splits" not in self._settings else self._without_splits()
        return {**self.__dict__, "_settings": settings, "_kept": None, "_borrowed": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # Release 0.1.0 had no odds, and its intervals lack their last field: no bands.
        if "odds" not in state:
            self.odds, self.calibration = None, self.calibration and self.calibration + b"\0"
            if self._statistics and self._statistics["intervals"]:
                self._statistics["intervals"] += b"\0"
        # It saved the targets' variances in place of the held-out R².
        if (saved := self._statistics) and "held_out_r2" not in saved:
            mse, variances = saved["held_out_mse"], saved.pop("variances")
            with np.errstate(divide="ignore", invalid="ignore"):
                saved["held_out_r2"] = None if mse is None else 1 - mse / variances

    def _without_splits(self) -> Settings:
        return {name: value for name, value in self._settings.items() if name != "splits"}

    def _rows(self) -> Data | None:
        if self._borrowed is not None and (X := self._borrowed[0]()) is not None:
            return self._borrowed[1][0]._replace(x=as_features(X))
        return self._kept

    def _plan(self) -> _native.Plan:
        """Repeats the fit at its final α, holding out the same splits if it had any."""
        if "groups" in self._settings:
            return _native.Plan(**self._settings)
        alphas = self._model[2].tolist()
        if "splits" in self._settings and len(set(alphas)) == 1:
            return _native.Plan(**self._settings, criterion="kfold", grid=alphas[:1])
        return _native.Plan(**self._without_splits(), alphas=alphas)

    def _gives_this_model(self, coef: Floats, intercept: Floats) -> bool:
        noise = 1e-6 * np.abs(self._model[0]).max()
        return all(
            new.shape == old.shape and np.allclose(new, old, rtol=1e-6, atol=noise)
            for new, old in zip((coef, intercept), self._model[:2], strict=True)
        )

    def statistics(self, data: Data | None = None) -> dict[str, Any]:
        """The result of ``Plan.describe``, from ``data`` or from what was remembered."""
        if data is None and self._statistics is not None:
            return self._statistics
        source = data or self._rows() or self.accumulator
        if source is None:
            raise ValueError(f"The training data is no longer in memory. {_REMEDY}")
        statistics = self._plan().describe(source)
        if not self._gives_this_model(statistics["coef"], statistics["intercept"]):
            raise ValueError(f"The data has changed since this model was fitted. {_REMEDY}")
        self._statistics = statistics
        return statistics

    def intervals(self) -> bytes:
        """Serialised quantiles of held-out residuals."""
        intervals: bytes | None = self.calibration or self.statistics()["intervals"]
        if intervals is None:
            raise ValueError(f"This fit has no held-out residuals to give intervals. {_REMEDY}")
        return intervals

    def accumulated(self) -> bytes:
        """The accumulator of the rows so far, for ``partial_fit`` to go on from."""
        if self.accumulator is not None:
            return self.accumulator
        if (data := self._rows()) is not None:
            plan = self._plan()
            refit = plan.fit(data)
            if self._gives_this_model(refit.coef, refit.intercept):
                return plan.accumulate(data)
        raise ValueError(
            "partial_fit cannot add to this model, as the rows given to fit have changed or are "
            "no longer in memory. Use partial_fit for the first batch too."
        )
