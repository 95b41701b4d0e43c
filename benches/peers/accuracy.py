"""Held-out error on public tables: the command with curves, beside gradient boosting and mgcv."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from .contenders import COMMAND, HERE
from .data import FOLDER
from .measure import output

CURVES = ["--smooth", "all", "--kernel", "rbf"]
FORECAST = ["--dates", "dteday", "--log-target", *CURVES]
FORMULAS = {
    "mcycle": "y ~ s(times)",
    "diamonds": "y ~ s(carat) + s(depth) + s(table) + s(x) + s(y0) + s(z) + cut + color + clarity",
}


def read(name: str, **options: Any) -> Any:
    folder = os.environ.get("RIDGE_REFERENCE_DATA")
    if folder is None:
        raise SystemExit("set RIDGE_REFERENCE_DATA to the folder of public tables")
    return pd.read_csv(HERE.parent.parent / Path(folder) / name, **options)


def table(frame: Any, target: str, *, log: bool = False, drop: str = "") -> Any:
    frame = frame.dropna(subset=target).drop(columns=drop.split()).rename(columns={"y": "y0"})
    y = frame.pop(target)
    return frame.assign(y=np.log(y) if log else y).reset_index(drop=True)


def tables() -> Iterator[tuple[str, Any]]:
    cars = read("classic/auto-mpg.data", sep=r"\s+", header=None, na_values="?").add_prefix("c")
    hours, stones = read("tables/hour.csv.gz"), read("tables/diamonds.csv.gz")
    leaks = "instant dteday yr casual registered"
    yield "diabetes", table(read("classic/diabetes.data", sep="\t"), "Y")
    yield "Hitters", table(read("classic/Hitters.csv"), "Salary", log=True)
    yield "red wine", table(read("classic/winequality-red.csv", sep=";"), "quality")
    yield "auto-mpg", table(cars, "c0", drop="c8")
    yield "penguins", table(read("classic/penguins.csv"), "body_mass_g")
    yield "mcycle", table(read("tables/mcycle.csv"), "accel")
    yield "bikes", table(hours[hours.yr == 0], "cnt", drop=leaks)
    yield "diamonds", table(stones.sample(15_000, random_state=0), "price", log=True)
    yield "Ames", table(read("classic/AmesHousing.csv"), "SalePrice", log=True, drop="Order PID")


def written(train: Any, test: Any) -> list[Path]:
    paths = [FOLDER / "train.csv", FOLDER / "test.csv"]
    for frame, path in zip((train, test), paths, strict=True):
        frame.to_csv(path, index=False)
    return paths


def ridge(train: Any, test: Any, options: list[str]) -> Any:
    (fitted, new), model = written(train, test), FOLDER / "model.json"
    output([COMMAND, "fit", fitted, "--target", "y", "--output", model, *options])
    return pd.read_csv(io.StringIO(output([COMMAND, "predict", model, new]))).prediction.to_numpy()


def boosting(train: Any, test: Any) -> Any:
    x = pd.get_dummies(pd.concat([train, test]).drop(columns="y")).to_numpy(float)
    model = HistGradientBoostingRegressor(random_state=0).fit(x[: len(train)], train.y)
    return model.predict(x[len(train) :])


def mgcv(train: Any, test: Any, formula: str) -> Any:
    return np.array(output(["Rscript", HERE / "mgcv.R", formula, *written(train, test)]).split())


def splits(frame: Any) -> Iterator[tuple[Any, Any]]:
    fold = np.random.default_rng(0).permutation(len(frame)) % 5
    return ((frame[fold != k], frame[fold == k]) for k in range(5))


def rmse(frame: Any, predict: Any, *args: Any) -> float:
    errors = [test.y - predict(train, test, *args).astype(float) for train, test in splits(frame)]
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def lines(wanted: re.Pattern[str]) -> Iterator[str]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    yield "| Table | Boosting's RMSE | Linear | Smooths | Smooths and kernel | mgcv |"
    yield "|---|--:|--:|--:|--:|--:|"
    ratios = []
    for name, frame in (entry for entry in tables() if wanted.search(entry[0])):
        unit = rmse(frame, boosting)
        ratios.append([rmse(frame, ridge, own) / unit for own in ([], CURVES[:2], CURVES)])
        peer = f"{rmse(frame, mgcv, FORMULAS[name]) / unit:.3f}" if name in FORMULAS else ""
        yield f"| {name} | {unit:.4g} | {' | '.join(f'{r:.3f}' for r in ratios[-1])} | {peer} |"
    if ratios:
        means = np.exp(np.log(ratios).mean(axis=0))
        yield f"| geometric mean | | {' | '.join(f'{mean:.3f}' for mean in means)} | |"
    if wanted.search("forecast"):
        hours = table(read("tables/hour.csv.gz"), "cnt", drop="instant casual registered")
        is_last = (hours.yr == 1) & (hours.mnth >= 10)
        past, future = hours[~is_last], hours[is_last]
        theirs = boosting(*(part.drop(columns="dteday") for part in (past, future)))
        for name, fits in ("boosting", theirs), (" ".join(FORECAST), ridge(past, future, FORECAST)):
            yield f"\nForecast by {name}: RMSE {np.sqrt(np.mean((future.y - fits) ** 2)):.1f}"
