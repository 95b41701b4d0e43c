"""Frames, against scikit-learn on columns that are encoded by hand."""

import io
import json
import pickle
from datetime import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from common import assert_close
from sklearn import linear_model
from sklearn.model_selection import cross_val_score

from ridge_rs import Ridge, TableRidge, load

SAVED = Path(__file__).parents[2] / "ridge-cli/tests/fixtures"


def shops(rows=400):
    rng = np.random.default_rng(0)
    size, shop, days = (
        rng.uniform(0, 10, rows),
        rng.integers(3, size=rows),
        rng.integers(700, size=rows),
    )
    sales = 20 + np.sin(size) + 2 * shop + days / 365.2425 + 0.1 * rng.normal(size=rows)
    return pd.DataFrame(
        {
            "size": np.where(np.arange(rows) % 200 == 7, np.nan, size),
            "shop": np.array(["east", "north", "west"])[shop],
            "open": shop > days % 3,
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D"),
            "sales": sales,
        }
    )


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_text_and_gaps_are_encoded(library):
    frame, weights = shops(), 1 + np.arange(400) % 3
    known = frame["size"].notna()
    filled = frame.fillna({"size": np.average(frame["size"][known], weights=weights[known])})
    X = pd.get_dummies(filled[["size", "shop", "open"]]).to_numpy(float)
    expected = linear_model.Ridge(3).fit(X, frame.sales, weights).predict(X)
    model, given = TableRidge(alpha=3, standardize=False), library(frame)
    assert_close(model.fit(given, "sales", weights).predict(given), expected)
    features = library(frame.drop(columns="sales"))
    reordered = library(frame[frame.columns[::-1]])
    assert_close(model.fit(features, given["sales"], weights).predict(reordered), expected)
    assert any("day" in notice for notice in model.notices_)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_curves_dates_intervals_and_explanations(library, tmp_path):
    frame = library(shops(1000))
    model = TableRidge("sales", smooth="size", dates="day", log_target=True).fit(frame[:700])
    model.save(tmp_path / "model.json")
    for own in model, load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert own.score(frame[700:]) > 0.98
        assert (own.predict(frame) == model.predict(frame)).all()
    lower, upper = model.predict_interval(frame[700:], 0.8)
    y = np.asarray(frame["sales"])[700:]
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.8, abs=0.07)
    effects = model.explain(frame)
    assert type(effects) is type(frame)
    assert_close(np.exp(np.asarray(effects).sum(axis=1)), model.predict(frame))
    assert "s(size)" in str(model.summary())


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [False, True], [10, 9], ["10", "9"], [1.0, 2.0], [" <5", " >5"]]
)
def test_classes_come_back_as_they_were_given(labels):
    frame = shops()
    y = pd.Series(np.array(labels)[(frame.pop("sales") > 23).astype(int)])
    model = TableRidge(classify=True, smooth="all").fit(frame, y)
    assert model.classes_.tolist() == sorted(labels)
    assert (model.predict(frame) == y).mean() > 0.9
    assert (model.classes_[model.predict_proba(frame).argmax(axis=1)] == model.predict(frame)).all()
    assert cross_val_score(model, frame, y, scoring="roc_auc").mean() > 0.95


@pytest.mark.parametrize("name", ["logged", "classes", "targets"])
def test_a_file_of_the_command_predicts_as_the_command_did(name):
    model = load(SAVED / f"0.1.0/{name}.json")
    expected = pd.read_csv(io.StringIO((SAVED / f"0.1.0/{name}.csv").read_text()))
    expected = expected.filter(like="prediction").squeeze().to_numpy()
    found = model.predict(pd.read_csv(SAVED / "flats.csv"))
    if name == "classes":
        assert found.tolist() == expected.tolist()
    else:
        assert_close(found, expected, 1e-13)
    stored = json.loads((SAVED / f"0.1.0/{name}.json").read_text())
    assert model.summary().alpha[0] == stored["targets"][0]["alpha"]


def test_errors_name_the_column_the_row_and_the_parameter(caplog):
    frame = shops()
    with pytest.raises(ValueError, match=r'`smooth`: "sise" .* did you mean "size"'):
        TableRidge("sales", smooth="sise").fit(frame)
    with pytest.raises(ValueError, match='row 7, column "size"'):
        TableRidge("sales", missing="error").fit(frame)
    model = TableRidge("sales").fit(frame)
    with pytest.raises(ValueError, match='"shop"'):
        model.predict(frame.drop(columns="shop"))
    model.predict(frame[:1].assign(size=500))
    assert 'on row 0, "size" is 500' in caplog.text
    with pytest.raises(FileNotFoundError):
        load("no such file.json")


def test_rows_without_a_target_are_not_scored():
    frame = shops().rename(columns={"size": "size ", "shop": 3})
    frame.loc[::7, "sales"] = np.nan
    model, known = TableRidge("sales", categorical=3).fit(frame), frame[frame.sales.notna()]
    errors = known.sales - model.predict(known)
    assert_close(model.score(frame), 1 - np.mean(errors**2) / np.var(known.sales))
    with pytest.raises(ValueError, match="weights names a column"):
        TableRidge("sales", weights="size").fit(frame, sample_weight=np.ones(400))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_decimals_and_times_are_numbers(library):
    cents, hours = np.arange(60) % 5, np.arange(60) % 4
    columns = {"price": [Decimal(f"3.{k}0") for k in cents], "at": [time(h) for h in hours]}
    model = TableRidge(alpha=0).fit(library(columns), cents + hours)
    assert_close(model.summary().coef, [[10, 1 / 3600]])


def test_a_series_goes_by_names_that_are_numbers():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=[2, 1, 0])
    model = Ridge(1e12, penalty_factors=pd.Series({0: 1, 1: 1, 2: 0})).fit(X, X[2])
    assert_close(model.coef_, [1, 0, 0])
    with pytest.raises(ValueError, match='column "b"'):
        Ridge(penalty_factors={"b": -1}).fit(X.set_axis(list("abc"), axis=1), X[2])
