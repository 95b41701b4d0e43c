"""Penalty matrices, prior means, bounds and learned penalties, against NumPy and SciPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from common import assert_close, assert_same, regression
from scipy import optimize, sparse

from ridge_rs import GroupRidgeCV, Ridge, RidgeCV

ROOT = np.diff(np.eye(8), 2, axis=0)
PRIOR = np.linspace(-1, 2, 8)
NAMES = list("abcdefgh")
LABELS = np.array(["tv", "tv", "web", "tv", "web", "other", "other", "web"])


def stacked(X, y, alpha):
    """Least squares with these rows has the penalty on second differences from the prior."""
    top, bottom = np.c_[np.ones(len(y)), X], np.sqrt(alpha) * np.c_[np.zeros(6), ROOT]
    return np.r_[top, bottom], np.r_[y, bottom[:, 1:] @ PRIOR]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.dia_matrix])
def test_a_singular_matrix_and_a_prior(form):
    X, y, _ = regression(30, 8)
    shape = {"penalty_matrix": form(ROOT.T @ ROOT), "prior_mean": PRIOR}
    expected = np.linalg.lstsq(*stacked(X, y, 5), rcond=None)[0]
    batched = Ridge(5, **shape).partial_fit(X[:3], y[:3]).partial_fit(X[3:], y[3:])
    for model in Ridge(5, **shape).fit(X, y), batched:
        assert_close(np.r_[model.intercept_, model.coef_], expected)
    rest = (stacked(np.delete(X, i, 0), np.delete(y, i), 5) for i in range(30))
    thetas = np.array([np.linalg.lstsq(*system, rcond=None)[0] for system in rest])
    errors = y - thetas[:, 0] - np.sum(X * thetas[:, 1:], axis=1)
    chosen = RidgeCV([5], store_cv_results=True, **shape).fit(X, y)
    assert_close(chosen.cv_results_[:, 0], errors**2)
    assert_close(chosen.summary().held_out_r2[0], 1 - np.mean(errors**2) / y.var())


def test_bounds_in_each_spelling():
    X, y, _ = regression(30, 8)
    lower, upper = np.r_[0, 0, [-np.inf] * 6], np.r_[[np.inf] * 5, 0, 0, 0.1]
    limits = np.r_[-np.inf, lower], np.r_[np.inf, upper]
    expected = optimize.lsq_linear(*stacked(X, y, 5), limits, method="bvls", tol=1e-14).x
    by_name = {"h": (None, 0.1), "a": (0, None), "b": (0, None), "f": (None, 0), "g": (None, 0)}
    for bounds in (lower, upper), list(zip(lower, upper, strict=True)), by_name:
        model = Ridge(5, penalty_matrix=ROOT.T @ ROOT, prior_mean=PRIOR, bounds=bounds)
        model.fit(pd.DataFrame(X, columns=NAMES), y)
        assert_close(np.r_[model.intercept_, model.coef_], expected)
    assert_same(Ridge(bounds=(0, None)).fit(X, y), Ridge(positive=True).fit(X, y))
    assert RidgeCV(bounds=(-0.1, 0.2)).fit(X, y).coef_.max() == 0.2


def test_a_series_goes_by_name():
    X, y, _ = regression(30, 8)
    frame, factors = pd.DataFrame(X, columns=NAMES), np.arange(8.0)
    matrix = ROOT.T @ ROOT + np.diag(factors)
    named = Ridge(
        penalty_factors=pd.Series(factors, NAMES)[::-1],
        prior_mean=pd.Series(PRIOR, NAMES)[::-1],
        penalty_matrix=pd.DataFrame(matrix, NAMES, NAMES).iloc[::-1, ::-1],
    )
    plain = Ridge(penalty_factors=factors, prior_mean=PRIOR, penalty_matrix=matrix)
    assert_same(named.fit(frame, y), plain.fit(X, y))
    with pytest.raises(ValueError, match="'z', which is not a column"):
        Ridge(prior_mean={"z": 1}).fit(frame, y)
    with pytest.raises(ValueError, match="'h' is a column of only one"):
        Ridge(penalty_matrix=pd.DataFrame(matrix, columns=list("abcdefgz"))).fit(frame, y)


def deviance(X, y, variances):
    """-2 ln of the restricted likelihood, and σ²."""
    contrasts = np.linalg.svd(np.ones((len(y), 1)))[0][:, 1:]
    covariance = contrasts.T @ (np.eye(len(y)) + (X * variances) @ X.T) @ contrasts
    noise = y @ contrasts @ np.linalg.solve(covariance, contrasts.T @ y) / (len(y) - 1)
    return (len(y) - 1) * np.log(noise) + np.linalg.slogdet(covariance)[1], noise


def test_groups_maximise_the_evidence():
    X, y, _ = regression(60, 8, noise=2)
    model = GroupRidgeCV(LABELS).fit(X, y)
    assert model.groups_.tolist() == ["other", "tv", "web"]
    codes = np.searchsorted(model.groups_, LABELS)
    search = optimize.minimize(lambda logs: deviance(X, y, np.exp(-logs)[codes])[0], np.zeros(3))
    found, noise = deviance(X, y, 1 / model.group_alphas_[codes])
    assert found <= search.fun + 1e-8
    assert_close(model.noise_variance_, noise)
    assert_close(model.group_prior_variances_, noise / model.group_alphas_)
    assert_same(model, Ridge(penalty_factors=model.group_alphas_[codes]).fit(X, y))
    batched = GroupRidgeCV(LABELS).partial_fit(X[:20], y[:20]).partial_fit(X[20:], y[20:])
    assert_same(batched, model, "group_alphas_", tolerance=1e-6)
    assert_close(pickle.loads(pickle.dumps(model)).summary().df[0], model.group_df_.sum())
    assert "group     tv  alpha" in repr(model.summary())

    single = RidgeCV(cv="evidence").fit(X, y)
    assert_close(single.noise_variance_, deviance(X, y, 1 / single.alpha_)[1])
    assert_close(single.prior_variance_, single.noise_variance_ / single.alpha_)


@pytest.mark.parametrize("cv", ["evidence", None, "gcv", 3])
def test_each_target_can_have_its_own_set(cv):
    X, y, _ = regression(60, 8, 2)
    y[:, 1] = X[:, LABELS == "tv"].sum(axis=1) + y[::-1, 1] / 10
    model = GroupRidgeCV(LABELS, cv, alpha_per_target=True).fit(sparse.csr_array(X), y)
    assert model.group_alphas_.shape == (2, 3)
    assert model.group_alphas_[1].argmin() == 1
    assert GroupRidgeCV(LABELS, cv).fit(X, y).group_alphas_.shape == (3,)
    factors = model.group_alphas_[1, np.searchsorted(model.groups_, LABELS)]
    assert_close(model.coef_[1], Ridge(penalty_factors=factors).fit(X, y[:, 1]).coef_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Ridge(penalty_matrix=np.triu(np.ones((8, 8)))), "not symmetric"),
        (Ridge(penalty_matrix=np.ones((8, 8)) - np.eye(8) / 2), "not positive semi-definite"),
        (Ridge(penalty_matrix=np.eye(7)), "expected 8, found 7"),
        (Ridge(penalty_matrix=np.ones(8)), "penalty_factors"),
        (RidgeCV(prior_mean=np.ones(7)), "expected 8, found 7"),
        (Ridge(bounds=(1, 0)), "lower bound of column 0"),
        (Ridge(bounds=(0, 1, 2)), "bounds must be"),
        (GroupRidgeCV([[0, 1, 2], [2, 3]]), "only one group"),
        (GroupRidgeCV([0, 0, 0, 0, 1, 1, 1, np.nan]), "nan for feature 7"),
        (GroupRidgeCV(LABELS, penalty_matrix=ROOT.T @ ROOT), "another penalty group"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*regression(30, 8)[:2])


def test_bounds_for_two_features_are_never_guessed():
    X, y = regression(30, 2)[0], np.zeros(30)
    for bounds in ([1, 3], [2, 4]), [(1, 2), (3, 4)]:
        assert Ridge(1e9, bounds=bounds).fit(X, y).coef_.tolist() == [1, 3]
    for bounds in [[1, 2], [3, 4]], ((1, 2), (3, 4)), np.array([[1, 2], [3, 4]]):
        with pytest.raises(ValueError, match="two ways"):
            Ridge(bounds=bounds).fit(X, y)
