"""The estimators keep scikit-learn's contract, and work inside its tools."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from common import MSE, assert_close, assert_same, regression
from sklearn import linear_model
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
    check_param_validation,
)

import ridge_rs

NAMES = ["Ridge", "RidgeCV", "RidgeClassifier", "RidgeClassifierCV", "BayesianRidge"]


@pytest.mark.parametrize("name", [*NAMES, "GroupRidgeCV", "KernelRidge", "KernelRidgeCV"])
def test_check_estimator(name):
    estimator = getattr(ridge_rs, name)()
    check_estimator(estimator, on_skip=None)
    check_dataframe_column_names_consistency(name, estimator)
    check_param_validation(name, estimator)


@pytest.mark.parametrize("classify", [False, True])
def test_check_table_estimator(classify):
    reason = "Leave-one-out holds a row of weight 2 out whole, and two copies of it apart."
    excused = {"check_sample_weight_equivalence_on_dense_data": reason}
    model = ridge_rs.TableRidge(classify=classify)
    check_estimator(model, on_skip=None, expected_failed_checks=excused)


@pytest.mark.parametrize(
    "name", sorted({*ridge_rs.__all__} - {"__version__", "GridEdgeWarning", "Summary"})
)
def test_signatures_name_their_types_briefly(name):
    parameters = inspect.signature(getattr(ridge_rs, name)).parameters.values()
    assert all(len(str(parameter)) < 130 for parameter in parameters)


@pytest.mark.parametrize("name", ["Ridge", "RidgeCV", "KernelRidge"])
@pytest.mark.parametrize("cell", [np.nan, "two"])
def test_errors_about_a_frame_name_the_column(name, cell):
    frame = pd.DataFrame({"age": [1, 2, 3.0], "rooms": [1, cell, 3]})
    with pytest.raises(ValueError, match="rooms"):
        getattr(ridge_rs, name)().fit(frame, [1, 2, 3])


@pytest.mark.parametrize("name", NAMES)
def test_parameters_start_as_scikit_learns(name):
    ours, theirs = (
        inspect.signature(getattr(m, name)).parameters for m in (ridge_rs, linear_model)
    )
    assert list(ours)[: len(theirs)] == list(theirs)
    for parameter in theirs.keys() - {"alphas"}:
        assert ours[parameter].default == theirs[parameter].default


def test_grid_search_over_a_pipeline():
    X, y, _ = regression(60, 8, noise=3)
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), m.Ridge()), {"ridge__alpha": [0.1, 3, 90]})
        for m in (ridge_rs, linear_model)
    )
    assert_close(*(search.fit(X, y).cv_results_["mean_test_score"] for search in (ours, theirs)))
    assert_close(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X))
    assert_close(*(cross_val_score(clone(search), X, y, cv=2) for search in (ours, theirs)))


@pytest.mark.parametrize("weigh_scores", [True, False])
def test_metadata_routing(weigh_scores):
    X, y, w = regression(60, 5)
    groups = np.arange(60) % 7
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer(MSE).set_score_request(sample_weight=weigh_scores)
        ours, theirs = (
            make_pipeline(
                m.RidgeCV([0.1, 3, 90], cv=GroupKFold(3), scoring=scorer).set_fit_request(
                    sample_weight=True
                )
            ).fit(X, y, sample_weight=w, groups=groups)[-1]
            for m in (ridge_rs, linear_model)
        )
    assert_same(ours, theirs, "alpha_", "best_score_")


def test_unrouted_metadata_is_refused():
    X, y, w = regression(20, 2)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        ridge_rs.RidgeCV().fit(X, y, other=w)
