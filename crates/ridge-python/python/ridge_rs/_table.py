"""What the command does, on a data frame."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from . import _frames, _native
from ._inputs import Floats, Matrix, as_weights
from ._summary import Summary
from ._table_options import TableOptions, names

_opened = lru_cache(maxsize=4)(_native.TableModel)
_SPELLINGS = re.compile(r'"(?:\\.|[^"])*"|--([a-z-]+)|\b(line)(?= \d)')
_RENAMED = {"score": "scoring", "penalty_group": "penalty_groups", "lambda": "lambdas"}


def _in_python(message: str) -> str:
    """Spells the command's options as parameters, and its lines as rows. Quotations stay."""

    def spelt(found: re.Match[str]) -> str:
        name = (found[1] or "").replace("-", "_")
        return "row" if found[2] else f"`{_RENAMED.get(name, name)}`" if name else found[0]

    return _SPELLINGS.sub(spelt, message)


@contextmanager
def _respelt() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(_in_python(str(error))) from None


class TableRidge(TableOptions):
    """Ridge regression or classification of a pandas or polars frame, as ``ridge fit`` does it.

    Text becomes levels, gaps are filled, the features are standardised for the penalty, and that
    is chosen by exact leave-one-out. A text target makes a classifier.

    Each parameter is the command's option of the same name. A list of columns may be one name, and
    may hold patterns such as ``"nir*"`` and ranges such as ``"nir1..nir401"``.

    Parameters
    ----------
    target : str or list, default=None
        The columns to predict, if ``fit`` is given no y.
    features, drop, categorical, dates, unpenalized : str or list, default=None
        Use only these; leave these out; take these as levels, or as dates; do not shrink these.
    weights, groups : str, default=None
        The column of row weights, and the one that names rows which stay in one fold.
    classify, balanced, threshold
        Take a numeric target as classes; weigh the classes alike; of two classes, predict the later
        above this probability.
    log_target, poly
        Fit ln y; add powers of the numbers up to this one.
    missing, na
        The rule for gaps in numbers, and further spellings of a gap.
    day_first, month_first, year_first : bool, default=False
        Settle text such as 03/04/21.
    alpha, max_norm, df : float, default=None
        At most one fixes the penalty.
    select, folds, seed, one_se, scoring, alpha_per_target, alphas, lambdas
        How the penalty is chosen otherwise. ``scoring`` is the command's ``--score``.
    learn_penalties, penalty_groups
        Learn a penalty for each category, and for each ``{name: columns}``.
    ordered, prior, bounds, positive
        A run of columns or a list of runs; ``{column: mean}``; ``{column: (low, high)}``.
    smooth, interact, kernel, gamma, centers
        Curves in these columns or ``"all"``; pairs, as ``"a:b"`` or ``("a", "b")``; a kernel.
    intercept, standardize, n_jobs

    Attributes
    ----------
    notices_ : list of str
        What was done to the data. Those of ``predict`` go to the logger "ridge_rs".
    figures_ : dict
        What ``ridge show --json`` prints.
    classes_ : ndarray
        For a classifier.
    feature_names_in_, n_features_in_
        The columns that were given, or after :func:`load` those that the model reads.
    """

    _file: str
    notices_: list[str]
    classes_: NDArray[Any]
    feature_names_in_: NDArray[np.object_]
    n_features_in_: int

    def _classifies(self) -> bool:
        return hasattr(self, "classes_") if hasattr(self, "_file") else bool(self.classify)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.required = self.target is None
        if self._classifies():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
            tags.target_tags.multi_output = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_file")

    def fit(
        self,
        X: Matrix,
        y: Any = None,
        sample_weight: Any = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fits the frame X. y is the targets, the name of their column, or None for ``target``."""
        options, columns = self._options(), _frames.named(X)
        for stale in ("_file", "classes_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        given = [name for name, _ in columns]

        def added(name: str, cells: Any) -> str:
            while any(name == other for other, _ in columns):
                name += "_"
            columns.append((name, cells))
            return name

        for name, cells in ("weights", sample_weight), ("groups", groups):
            if cells is not None and options[name] is not None:
                raise ValueError(f"{name} names a column, so do not pass them to fit as well.")
        if isinstance(y, str):
            options["target"] = names(y)
        elif y is not None:
            y = _checked_classes(y) if self.classify else y
            options["drop"] += [name for name in options["target"] if name in given]
            options["target"] = [added(name, cells) for name, cells in _targets(y)]
        elif self.target is None:
            raise ValueError(
                "TableRidge requires y to be passed, but the target y is None. Pass y, or name "
                "its column in target."
            )
        if (rows := len(columns[0][1])) == 1 and self.alpha is None:
            raise ValueError("Choosing alpha needs at least 2 rows, but X has 1 sample.")
        if sample_weight is not None:
            if not np.any(sample_weight := as_weights(sample_weight, rows)):
                raise ValueError("Sample weights must contain at least one non-zero number.")
            options["weights"] = added("sample_weight", sample_weight)
        if groups is not None:
            options["groups"] = added("groups", groups)
        with _respelt():
            table = [_frames.column(*own) for own in columns]
            file, notices = _native.fit_table(table, options, self.n_jobs)
        self._open(file, dict(columns))
        self.notices_, self.n_features_in_ = list(map(_in_python, notices)), len(given)
        if _frames.is_frame(X):
            self.feature_names_in_ = np.array(given, dtype=object)
        return self

    def _open(self, file: str, columns: dict[str, Any]) -> None:
        targets, classes = _opened(file).targets(), _opened(file).classes()
        if classes:
            labels = _frames.labels(classes, _frames.distinct(columns.get(targets[0], [])))
            order = labels.astype(str) if len(set(map(type, labels))) > 1 else labels
            self._places = np.argsort(np.argsort(order))
            self.classes_ = labels[np.argsort(order)]
        self._file = file

    @property
    def figures_(self) -> dict[str, Any]:
        check_is_fitted(self)
        figures: dict[str, Any] = json.loads(_opened(self._file).figures())
        return figures

    def _columns(self, X: Matrix) -> list[tuple[str, Any]]:
        """By their names. Those of an array are in the order of the fit."""
        check_is_fitted(self)
        columns = _frames.named(X)
        if _frames.is_frame(X) and hasattr(self, "feature_names_in_"):
            return columns
        if len(columns) != self.n_features_in_:
            raise ValueError(
                f"X has {len(columns)} features, but TableRidge is expecting "
                f"{self.n_features_in_} features as input."
            )
        own = getattr(self, "feature_names_in_", [f"x{j}" for j in range(len(columns))])
        return [(name, cells) for name, (_, cells) in zip(own, columns, strict=True)]

    def _found(self, X: Matrix, level: float | None = None, explains: bool = False) -> Any:
        columns, model = self._columns(X), _opened(self._file)
        wanted = set(model.columns())
        # If one is missing, the others may show what was meant.
        read = [own for own in columns if own[0] in wanted]
        with _respelt():
            table = [
                _frames.column(*own) for own in (read if len(read) == len(wanted) else columns)
            ]
            found = model.predict(table, level, explains, self.n_jobs)
        for notice in found["notices"]:
            logging.getLogger("ridge_rs").warning(_in_python(notice))
        return found

    def predict(self, X: Matrix) -> NDArray[Any]:
        """The predictions, or the most probable classes. Columns are matched by name."""
        found = self._found(X)
        if "classes" in found:
            return np.asarray(self.classes_[self._places[found["classes"]]])
        return _flat(found["values"])

    @available_if(lambda self: self._classifies())  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Matrix) -> Floats:
        """The probability of each of ``classes_``."""
        if (found := self._found(X)["probabilities"]) is None:
            raise ValueError("This model was saved without probabilities. Fit it again.")
        return np.asarray(found[:, np.argsort(self._places)])

    def predict_interval(self, X: Matrix, level: float = 0.95) -> tuple[Floats, Floats]:
        """The lower and the upper bounds that hold a new observation with probability ``level``."""
        lower, upper = self._found(X, level)["ends"]
        return _flat(lower), _flat(upper)

    def explain(self, X: Matrix) -> Any:
        """A frame of ``baseline`` and ``effect_COLUMN``, as ``ridge predict --explain`` adds."""
        headers, baselines, effects = self._found(X, explains=True)["effects"]
        levels = np.broadcast_to(baselines, (len(effects), 1, len(baselines)))
        table = np.concatenate([levels, effects], axis=1).transpose(0, 2, 1)
        return _frames.like(X, headers, table.reshape(len(effects), len(headers)))

    def score(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """R², or a classifier's accuracy, on the rows that have a target. Without y, it is in X."""
        columns, model = dict(self._columns(X)), _opened(self._file)
        if y is not None:
            given = [columns[y]] if isinstance(y, str) else [cells for _, cells in _targets(y)]
            if len(given) != len(model.targets()):
                raise ValueError(f"y must have a column for each of {model.targets()}.")
            columns.update(zip(model.targets(), given, strict=True))
        weights = None if sample_weight is None else "(sample_weight)"
        wanted = {*model.columns(), *model.targets()}
        with _respelt():
            table = [_frames.column(name, own) for name, own in columns.items() if name in wanted]
            table += [_frames.column(weights, sample_weight)] if weights else []
            *pair, own = model.compare(table, weights, self.n_jobs)
        measure = accuracy_score if self._classifies() else r2_score
        shape = len(own), len(model.targets())
        return float(measure(*(one.reshape(shape) for one in pair), sample_weight=own))

    def summary(self) -> Summary:
        """The held-out error and the coefficients. Print it to read it."""
        return Summary.of_table(self.figures_)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model file, which :func:`load`, the command and ``ridge-model`` read."""
        check_is_fitted(self)
        _opened(self._file).save(path)


def _checked_classes(y: Any) -> Any:
    """Refuses what scikit-learn's classifiers refuse, apart from gaps."""
    y = y if hasattr(y, "name") or _frames.is_frame(y) else column_or_1d(y, warn=True)
    if not _frames.is_frame(y) and any(
        isinstance(one, float) and one % 1 > 0 for one in _frames.distinct(y)
    ):
        raise ValueError("y is continuous, so it holds no classes. Leave classify out.")
    return y


def _targets(y: Any) -> list[tuple[str, Any]]:
    if _frames.is_frame(y):
        return _frames.named(y)
    if hasattr(y, "name"):
        return [("y" if y.name in (None, "") else str(y.name), y)]
    y = np.asarray(y)
    return [(f"y{t}", cells) for t, cells in enumerate(y.T)] if y.ndim == 2 else [("y", y)]


def _flat(values: Floats) -> Floats:
    return values[:, 0] if values.shape[1] == 1 else values


def load(path: str | PathLike[str]) -> TableRidge:
    """A model file, as a fitted :class:`TableRidge`.

    The command, ``TableRidge.save`` and the crate ``ridge-model`` write them. A file holds no
    options, so the parameters are the defaults. Classes that look like integers or booleans
    come back as those.
    """
    model = TableRidge()
    model._open(_native.TableModel.read(path), {})
    columns = _opened(model._file).columns()
    model.feature_names_in_ = np.array(columns, dtype=object)
    model.notices_, model.n_features_in_ = [], len(columns)
    return model
