"""A fit, described for a person."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._inputs import Floats

_SHOWN_TARGETS = 10
_SHOWN_FEATURES = 30


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """The statistics of a fit. Arrays have an entry, or a row, for each target.

    There are no p-values: ridge is biased, so its standard errors do not give valid tests.

    Attributes
    ----------
    rows : int
        The rows with a weight above 0.
    features, targets : list of str
        Names. A classifier's targets are its classes.
    alpha : ndarray
        The penalty. ``lambda_`` is the same over the total weight.
    df : ndarray or None
        Effective degrees of freedom, without the intercept. None for bounded or iterative fits,
        and after large k-fold fits until ``summary(X, y)``.
    coef, intercept : ndarray
        The model.
    effect : ndarray
        Each coefficient times its feature's standard deviation.
    train_rmse, train_r2 : ndarray
        Measured on the rows that were fitted.
    held_out_rmse, held_out_r2 : ndarray or None
        Measured on rows left out in turn. None where only an accumulator was kept.
    held_out_rows : int
        How many were left out: on large data without leave-one-out, perhaps a sample.
    held_out_accuracy : float or None
        The same for a classifier's decisions.
    nested : bool
        Whether penalties were learned again without the rows that were held out.
    groups : list of dict
        For each target, the alpha and df of each group whose penalty was learned.
    """

    rows: int
    features: list[str]
    targets: list[str]
    alpha: Floats
    lambda_: Floats
    df: Floats | None
    coef: Floats
    intercept: Floats
    effect: Floats
    train_rmse: Floats
    train_r2: Floats
    held_out_rmse: Floats | None
    held_out_r2: Floats | None
    held_out_rows: int
    held_out_accuracy: float | None
    nested: bool
    groups: list[dict[Any, tuple[float, float]]]

    @classmethod
    def of(cls, estimator: Any, statistics: dict[str, Any]) -> "Summary":
        """Names the figures that Rust computed for ``estimator``."""
        (coef, intercept), held_out = estimator._linear(), statistics["held_out_mse"]
        targets, features = coef.shape
        default = [f"y{t}" for t in range(targets)] if targets > 1 else ["y"]
        names = getattr(estimator, "feature_names_in_", [f"x{j}" for j in range(features)])
        decides = hasattr(estimator, "classes_") and not getattr(estimator, "_multilabel", False)
        return cls(
            rows=statistics["rows"],
            features=list(names),
            targets=[str(name) for name in getattr(estimator, "classes_", default)[-targets:]],
            alpha=statistics["alphas"],
            lambda_=statistics["lambdas"],
            df=statistics["df"],
            coef=coef,
            intercept=intercept,
            effect=coef * statistics["scales"],
            train_rmse=np.sqrt(statistics["mse"]),
            train_r2=statistics["r2"],
            held_out_rmse=None if held_out is None else np.sqrt(held_out),
            held_out_r2=statistics["held_out_r2"],
            held_out_rows=statistics["held_out_rows"],
            held_out_accuracy=statistics["accuracy"] if decides else None,
            nested=statistics["nested"],
            groups=_groups(estimator, targets),
        )

    @classmethod
    def of_table(cls, figures: dict[str, Any]) -> "Summary":
        """From what ``ridge show --json`` prints."""
        targets, held_out = figures["targets"], figures["held_out"] or {}

        def each(key: str, rows: list[dict[str, Any]] = targets) -> Floats:
            return np.array([row[key] for row in rows], np.float64)

        names, errors = list(targets[0]["coefficients"]), held_out.get("targets")
        coef = np.array([[target["coefficients"][name] for name in names] for target in targets])
        return cls(
            rows=figures["rows"],
            features=names,
            targets=[target["name"] for target in targets],
            alpha=each("alpha"),
            lambda_=each("lambda"),
            df=None if targets[0]["df"] is None else each("df"),
            coef=coef,
            intercept=each("intercept"),
            effect=coef * [figures["standard_deviations"][name] for name in names],
            train_rmse=np.sqrt(each("mse")),
            train_r2=each("r2"),
            held_out_rmse=each("rmse", errors) if errors else None,
            held_out_r2=each("r2", errors) if errors else None,
            held_out_rows=held_out.get("rows", 0),
            held_out_accuracy=held_out.get("accuracy"),
            nested=held_out.get("method", "").startswith("nested"),
            groups=[
                {
                    own["name"]: (own["alpha"], np.float64(own["df"]))
                    for own in target.get("groups", ())
                }
                for target in targets
            ],
        )

    def __repr__(self) -> str:
        lines = [f"Ridge fit: {self.rows:,} rows, {len(self.features):,} features"]
        if 0 < self.held_out_rows < self.rows:
            lines.append(f"Held-out figures are for {self.held_out_rows:,} of the rows")
        if self.held_out_accuracy is not None:
            lines.append(f"Held-out accuracy {self.held_out_accuracy:.1%}")
        for target in range(min(len(self.targets), _SHOWN_TARGETS)):
            lines += ["", *self._figures(target), "", *self._coefficients(target)]
        if (more := len(self.targets) - _SHOWN_TARGETS) > 0:
            lines += ["", f"and {more:,} more targets"]
        return "\n".join(lines)

    def _figures(self, t: int) -> Iterator[str]:
        yield f"Target {_printable(self.targets[t])}"
        if self.held_out_rmse is not None and self.held_out_r2 is not None:
            figures = f"RMSE {self.held_out_rmse[t]:.5g}  R² {self.held_out_r2[t]:.4f}"
            yield f"  held out  {figures}{'  (nested)' * self.nested}"
        yield f"  training  RMSE {self.train_rmse[t]:.5g}  R² {self.train_r2[t]:.4f}"
        df = "" if self.df is None else f"  df {self.df[t]:.2f}"
        if not self.groups[t]:
            yield f"  penalty   alpha {self.alpha[t]:.4g}  lambda {self.lambda_[t]:.4g}{df}"
        for label, (alpha, own) in list(self.groups[t].items())[:_SHOWN_FEATURES]:
            yield f"  group     {_printable(str(label))}  alpha {alpha:.4g}  df {own:.2f}"

    def _coefficients(self, t: int) -> Iterator[str]:
        order = np.argsort(-np.abs(self.effect[t]), kind="stable")[:_SHOWN_FEATURES]
        names = [_printable(self.features[j]) for j in order]
        width = max(map(len, ["(intercept)", *names]))
        yield f"  {'feature':<{width}}  {'coefficient':>12}  {'per std dev':>12}"
        for name, j in zip(names, order, strict=True):
            yield f"  {name:<{width}}  {self.coef[t, j]:>12.5g}  {self.effect[t, j]:>12.5g}"
        if (more := len(self.features) - len(order)) > 0:
            yield f"  and {more:,} more, with smaller effects"
        yield f"  {'(intercept)':<{width}}  {self.intercept[t]:>12.5g}"


def _groups(estimator: Any, targets: int) -> list[dict[Any, tuple[float, float]]]:
    if not hasattr(estimator, "groups_"):
        return [{}] * targets
    labels = estimator.groups_.tolist()
    pairs = np.stack([estimator.group_alphas_, estimator.group_df_], axis=-1)
    by_target = np.broadcast_to(pairs, (targets, len(labels), 2)).tolist()
    return [dict(zip(labels, map(tuple, rows), strict=True)) for rows in by_target]


def _printable(name: str) -> str:
    """Keeps control characters in a name from acting on the terminal."""
    return name if name.isprintable() else repr(name)
