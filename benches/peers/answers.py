"""Probabilities beside tuned logistic regression, and the coverage of intervals."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ridge_rs import RidgeClassifierCV

from .accuracy import read, splits, table, written
from .contenders import COMMAND
from .data import FOLDER
from .measure import output, timed


def classes() -> Iterator[tuple[str, Any]]:
    wine = read("classic/winequality-red.csv", sep=";")
    stones = read("tables/diamonds.csv.gz").sample(10_000, random_state=0)
    birds = read("classic/penguins.csv").dropna()
    yield "mlc_churn", table(read("tables/mlc_churn.csv.gz"), "churn")
    yield "wdbc", table(read("classic/wdbc.data", header=None).add_prefix("c"), "c1", drop="c0")
    yield "good wine", table(wine.assign(quality=wine.quality > 6), "quality")
    yield "penguins' sex", table(birds, "sex")
    yield "ideal diamonds", table(stones.assign(cut=stones.cut == "Ideal"), "cut")
    yield "penguins' species", table(birds, "species")
    yield "wine's quality", table(wine, "quality")
    yield "diamonds' cut", table(stones, "cut")
    for name in ("iris", "wine", "digits"):
        yield name, table(getattr(datasets, f"load_{name}")(as_frame=True).frame, "target")


def numbers() -> Iterator[tuple[str, Any]]:
    leaks = "instant dteday casual registered"
    yield "diamonds", table(read("tables/diamonds.csv.gz"), "price")
    yield "Ames", table(read("classic/AmesHousing.csv"), "SalePrice", drop="Order PID")
    yield "bikes", table(read("tables/hour.csv.gz"), "cnt", drop=leaks)


def predicted(frame: Any, fitting: list[str], predicting: list[str]) -> Any:
    """What the command predicts for each row, when its fold is held out."""
    parts, model = [], FOLDER / "model.json"
    for train, test in splits(frame):
        fitted, new = written(train, test)
        output([COMMAND, "fit", fitted, "--target", "y", "--output", model, *fitting])
        parts.append(
            pd.read_csv(io.StringIO(output([COMMAND, "predict", model, new, *predicting])))
        )
    return pd.concat(parts)


def logistic(frame: Any) -> float:
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    grid = {"logisticregression__C": np.logspace(-3, 3, 7)}
    search, total = GridSearchCV(model, grid, scoring="neg_log_loss"), 0.0
    for train, test in splits(pd.get_dummies(frame.drop(columns="y")).assign(y=frame.y)):
        with warnings.catch_warnings(action="ignore"):
            found = search.fit(train.drop(columns="y"), train.y).predict_proba(
                test.drop(columns="y")
            )
        total += log_loss(test.y, found, labels=search.classes_, normalize=False)
    return total / len(frame)


def extra_time(frame: Any) -> float:
    x, y = pd.get_dummies(frame.drop(columns="y")).to_numpy(float), frame.y.to_numpy()
    models = (RidgeClassifierCV(standardize=True, probability=own) for own in (False, True))
    plain, calibrated = (timed(lambda own=own: own.fit(x, y).coef_).seconds for own in models)  # type: ignore[misc]
    return calibrated / plain - 1


def lines(wanted: re.Pattern[str]) -> Iterator[str]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    yield "| Table | Classes | ridge | Logistic | Extra time |\n|---|--:|--:|--:|--:|"
    for name, frame in (entry for entry in classes() if wanted.search(entry[0])):
        frame = frame.assign(y=pd.factorize(frame.y)[0])
        rows, count = predicted(frame, ["--classify"], ["--probabilities"]), frame.y.nunique()
        ours = log_loss(rows.y, rows[[f"probability_{k}" for k in range(count)]])
        yield f"| {name} | {count} | {ours:.3f} | {logistic(frame):.3f} | {extra_time(frame):.0%} |"
    yield "\n| Table | Coverage at 90%, by fifth | With `--log-target` |\n|---|--:|--:|"
    for name, frame in (entry for entry in numbers() if wanted.search(entry[0])):
        cells = []
        for options in [], ["--log-target"]:
            rows = predicted(frame, options, ["--interval", "0.9"]).reset_index()
            shares = rows.y.between(rows.lower, rows.upper).groupby(pd.qcut(rows.prediction, 5))
            cells.append(", ".join(f"{100 * share:.0f}" for share in shares.mean()))
        yield f"| {name} | {' | '.join(cells)} |"
