"""Regression and classification that choose their own penalty."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Real
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import get_config
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names, make_scorer
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import check_scalar
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from . import _native, _search
from ._base import (
    SHAPE_CONSTRAINTS,
    Backend,
    Classifier,
    ClassWeight,
    Constraints,
    LinearModel,
    Regressor,
)
from ._inputs import Data, Floats, Matrix, as_array, as_list
from ._ridge import Ridge, RidgeClassifier
from ._training import Settings, record

Splits: TypeAlias = (
    Literal["loo", "gcv", "evidence"] | int | BaseCrossValidator | Iterable[Any] | None
)
REGRESSION_SCORES = {
    "neg_mean_squared_error": "mse",
    "neg_mean_absolute_error": "mae",
    "r2": "r2",
    "correlation": "correlation",
}
_EVIDENCE = {
    "df_": "df",
    "prior_variance_": "prior_variances",
    "noise_variance_": "noise_variances",
}


class _ChosenPenalty(LinearModel):
    _parameter_constraints: ClassVar[Constraints] = {
        **LinearModel._parameter_constraints,
        "alphas": ["array-like", Interval(Real, 0, None, closed="left"), None],
        "scoring": [StrOptions(set(get_scorer_names())), callable, None],
        "cv": [StrOptions({"loo", "gcv", "evidence"}), "cv_object"],
        "store_cv_results": ["boolean"],
        **SHAPE_CONSTRAINTS,
    }
    _fold_scoring: ClassVar[str]
    _fixed: ClassVar[type[Ridge | RidgeClassifier]]

    alphas: ArrayLike | None
    scoring: Any
    cv: Any
    store_cv_results: bool
    alpha_per_target = False

    alpha_: Any
    best_score_: Any
    alphas_: Floats
    cv_scores_: Floats
    cv_results_: Floats

    def _criterion(self) -> str:
        return "loo" if self.cv is None else self.cv if isinstance(self.cv, str) else "kfold"

    def _rust_score(self, single_label: bool) -> str | None:
        """Rust's name for the score, if it has one."""
        scoring = self.scoring or (self._fold_scoring if self._criterion() == "kfold" else None)
        if scoring is None:
            return "mse"
        if isinstance(self, Classifier):
            return "accuracy" if scoring == "accuracy" and single_label else None
        return REGRESSION_SCORES.get(scoring) if isinstance(scoring, str) else None

    def _selecting(self, score: str | None) -> Settings:
        """The arguments of ``_native.Plan`` that say how to choose."""
        criterion = self._criterion()
        if self.store_cv_results and criterion != "loo":
            raise ValueError("cv!=None and store_cv_results=True are incompatible")
        if self.scoring is not None and criterion in ("gcv", "evidence"):
            raise ValueError(f"cv='{self.cv}' is a score of its own. Leave scoring as None.")
        grid = None if self.alphas is None else as_list(self.alphas)
        for index, alpha in enumerate(grid or ()):
            if alpha < 0:
                check_scalar(alpha, f"alphas[{index}]", Real, min_val=0.0)
        return {
            "criterion": criterion,
            "grid": grid,
            "score": score or "mse",
            "per_target": self.alpha_per_target,
            "predictions": self.store_cv_results,
        }

    def _scorer(self) -> Any:
        if self.scoring == "correlation":
            scorer = make_scorer(_search.correlation)
        elif self.scoring is not None:
            return check_scoring(self, self.scoring)
        else:
            scorer = get_scorer(self._fold_scoring)
        routing = get_config()["enable_metadata_routing"]
        return scorer.set_score_request(sample_weight=True) if routing else scorer

    def get_metadata_routing(self) -> Any:
        """Routes the metadata of ``fit`` to the scorer and the splitter."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        for name, child, method in (
            ("scorer", self._scorer(), "score"),
            ("splitter", self.cv, "split"),
        ):
            mapping = MethodMapping().add(caller="fit", callee=method)
            router.add(**{name: child}, method_mapping=mapping)
        return router

    def _route(self, data: Data, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments for the splitter and for the scorer."""
        weights = {"sample_weight": _native.row_weights(data)} if data.is_weighted else {}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params, **weights)
            return routed.splitter.split, routed.scorer.score
        if params.keys() - {"groups"}:
            raise ValueError(
                f"Passing extra keyword arguments to {type(self).__name__}.fit is only supported "
                f"if enable_metadata_routing=True, but it was given {sorted(params)}."
            )
        if params and self._criterion() != "kfold":
            raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold().")
        if (
            weights
            and not self._rust_score(data.classes > 0)
            and not _search.takes_weights(self._scorer())
        ):
            return params, {}
        return params, weights

    def fit(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Scores every penalty, and fits all the rows at the best.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array-like of shape (n_samples,), default=None
            Weighs each row in the fit and in the score. Weight 0 is the row deleted.
        **params
            ``groups`` for the splitter, or with metadata routing whatever it and the scorer
            have requested.
        """
        data = self._start(X, y, sample_weight)
        if len(data.y) == 1:
            raise ValueError("Choosing alpha needs at least 2 rows, but X has 1 sample.")
        split_params, score_params = self._route(data, params)
        usual = score_params.keys() == ({"sample_weight"} if data.is_weighted else set())
        score = self._rust_score(data.classes > 0) if usual else None
        settings, selecting = self._settings(), self._selecting(score)
        held_out: Settings = {}
        if selecting["criterion"] == "kfold":
            labels = as_array(y, self)
            rows = data.x if sparse.issparse(X) or not hasattr(X, "shape") else X
            splitter = check_cv(self.cv, labels, classifier=isinstance(self, Classifier))
            splits = splitter.split(rows, labels, **split_params)
            held_out["splits"] = _search.as_splits(splits, len(labels))
        fit = _native.Plan(**settings, **selecting, **held_out).fit(
            data, "quick" if score else "none"
        )
        scores = None
        if score is None:
            grid, per_target = fit.selection["alphas"], self._is_per_target(fit)
            scoring = _search.Scoring(self._scorer(), score_params, settings, data, per_target)
            if held_out:
                scores = scoring.k_fold(
                    grid, held_out["splits"], rows, labels, lambda *model: self._wrap(data, *model)
                )
            else:
                scores = scoring.leave_one_out(
                    grid, self.classes_ if isinstance(self, Classifier) else None
                )
        self.__dict__.pop("cv_results_", None)
        if self.store_cv_results:
            self.cv_results_ = self._row_results(fit.selection["predictions"], data)
        return self._settle(fit, scores, held_out, data, data)

    def _is_per_target(self, fit: _native.Fit) -> bool:
        return self.alpha_per_target and len(fit.alphas) > 1

    def _wrap(self, like: Data, alpha: float, coef: Floats, intercept: Floats) -> LinearModel:
        """One split's model at one α, as the fitted estimator that a scorer expects."""
        model = self._fixed(
            alpha, fit_intercept=self.fit_intercept, backend=self.backend, n_jobs=self.n_jobs
        )
        shared = ("n_features_in_", "feature_names_in_", "classes_", "_multilabel")
        model.__dict__.update({name: self.__dict__[name] for name in shared if name in vars(self)})
        model._store(coef, intercept, like)
        return model

    def _row_results(self, predictions: Floats, data: Data) -> Floats:
        """Held-out predictions, or with no ``scoring`` their weighted squared errors."""
        if self.scoring is None:
            weights = _native.row_weights(data)
            predictions -= _native.targets(data)[:, :, None]
            predictions *= predictions
            predictions *= weights[:, None, None]
            predictions[weights == 0] = 0
        flat = data.y.ndim == 1 and not data.classes
        return (predictions[:, 0] if flat else predictions).astype(data.dtype, copy=False)

    def _rust_scores(self, fit: _native.Fit) -> Floats:
        """Rust's scores as scikit-learn states them: the higher the better."""
        selection = fit.selection
        scores: Floats = selection["scores"]
        if selection["is_loss"]:
            # Its default for leave-one-out divides Σwe² by the rows, not by Σw.
            by_rows = self._criterion() == "loo" and self.scoring is None
            scores = scores * (-selection["mean_weight"] if by_rows else -1.0)
        return scores if self._is_per_target(fit) else scores.mean(axis=0, keepdims=True)

    def _settle(
        self,
        fit: _native.Fit,
        scores: Floats | None,
        held_out: Settings,
        source: Data | bytes,
        like: Data,
    ) -> Self:
        """Takes the best of ``scores`` (by default Rust's), and refits if Rust took another."""
        grid, per_target = fit.selection["alphas"], self._is_per_target(fit)
        for name, key in _EVIDENCE.items():
            self.__dict__.pop(name, None)
            if fit.groups:
                figures = fit.groups[key].ravel()
                setattr(self, name, figures if len(figures) > 1 else figures.item())
        keep = scores is None and self.alphas is None
        scores = self._rust_scores(fit) if scores is None else scores
        chosen = fit.selection["chosen"][: len(scores)] if keep else _search.best(scores)
        alphas, top = grid[chosen], scores[np.arange(len(scores)), chosen]
        settings, has_rows = self._settings(), isinstance(source, Data)
        if (alphas != fit.alphas).any() or (has_rows and fit.statistics is None):
            rule: Settings = {"alphas": alphas.tolist()}
            # A grid of one value holds out the same splits again.
            if held_out and len(set(alphas)) == 1:
                rule = {**held_out, "criterion": "kfold", "grid": [alphas[0]]}
            fit = _native.Plan(**settings, **rule).fit(source, "quick" if has_rows else "none")
        self.alphas_, self.cv_scores_ = grid, scores if per_target else scores[0]
        self.alpha_, self.best_score_ = (alphas, top) if per_target else (alphas.item(), top[0])
        self._store(fit.coef, fit.intercept, like)
        if fit.statistics is not None:
            fit.statistics["by_splits"] = bool(held_out)
        self._training = record(settings, fit, source)
        if self.alphas is not None:
            _search.warn_at_edge(grid, alphas)
        return self


class RidgeCV(Regressor, _ChosenPenalty):
    """Ridge regression that chooses its penalty, by default through exact leave-one-out.

    Parameters
    ----------
    alphas : array-like of shape (n_alphas,), default=None
        The penalties to try. None is as many as it takes to hold the best.
    fit_intercept : bool, default=True
        Fit an unpenalised intercept.
    scoring : str or callable, default=None
        Any scikit-learn scorer, or "correlation" for Pearson's r of each target. None is the
        squared error for leave-one-out, and the mean R² for folds.
    cv : int, splitter, iterable of splits, "loo", "gcv" or "evidence", default=None
        None or "loo" is leave-one-out, and an integer that many folds of consecutive rows. "gcv"
        is generalised cross-validation, and "evidence" the Bayesian marginal likelihood. With
        ``bounds``, five shuffled folds stand in for leave-one-out.
    gcv_mode : {"auto", "svd", "eigen"}, default=None
        Has no effect: the factorisation follows from the data's shape and conditioning.
    store_cv_results : bool, default=False
        Keep each row's leave-one-out result in ``cv_results_``.
    alpha_per_target : bool, default=False
        Choose a penalty for each target.
    {shape}
    {extras}

    Attributes
    ----------
    alpha_, best_score_ : float or ndarray of shape (n_targets,)
        The chosen penalty and its score.
    alphas_ : ndarray of shape (n_alphas,)
        The penalties that were tried.
    cv_scores_ : ndarray of shape (n_alphas,) or (n_targets, n_alphas)
        Their scores: the higher the better.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        Weighted squared errors, or predictions if ``scoring`` is set.
    df_, prior_variance_, noise_variance_ : float or ndarray of shape (n_targets,)
        With ``cv="evidence"``: the degrees of freedom, and the variances that it implies.
    coef_, intercept_, n_features_in_, feature_names_in_
        As for :class:`Ridge`.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **_ChosenPenalty._parameter_constraints,
        "scoring": [StrOptions({*get_scorer_names(), "correlation"}), callable, None],
        "gcv_mode": [StrOptions({"auto", "svd", "eigen"}), None],
        "alpha_per_target": ["boolean"],
    }
    _fold_scoring = "r2"
    _fixed = Ridge

    def __init__(
        self,
        alphas: ArrayLike | None = None,
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Splits = None,
        gcv_mode: Literal["auto", "svd", "eigen"] | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        penalty_matrix: Matrix = None,
        prior_mean: Any = None,
        bounds: Any = None,
        penalty_factors: ArrayLike | None = None,
        standardize: bool = False,
        backend: Backend = "faer",
        n_jobs: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target
        self.penalty_matrix = penalty_matrix
        self.prior_mean = prior_mean
        self.bounds = bounds
        self.penalty_factors = penalty_factors
        self.standardize = standardize
        self.backend = backend
        self.n_jobs = n_jobs


class RidgeClassifierCV(Classifier, _ChosenPenalty):
    """A ridge classifier that chooses its penalty, by default through exact leave-one-out.

    Parameters
    ----------
    alphas, fit_intercept, store_cv_results
        As for :class:`RidgeCV`.
    scoring : str or callable, default=None
        Any scikit-learn scorer. None is the squared error of the ±1 targets for leave-one-out,
        and the mean accuracy for folds.
    cv : int, splitter, iterable of splits, "loo", "gcv" or "evidence", default=None
        As for :class:`RidgeCV`, but an integer gives stratified folds.
    class_weight : dict or "balanced", default=None
        As for :class:`RidgeClassifier`. The weights count in the score too.
    probability : bool, default=False
        As for :class:`RidgeClassifier`.
    {shape}
    {extras}

    Attributes
    ----------
    alpha_, best_score_, alphas_, cv_scores_, cv_results_
        As for :class:`RidgeCV`.
    classes_, coef_, intercept_, n_features_in_, feature_names_in_
        As for :class:`RidgeClassifier`.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **_ChosenPenalty._parameter_constraints,
        **Classifier._parameter_constraints,
    }
    _fold_scoring = "accuracy"
    _fixed = RidgeClassifier

    def __init__(
        self,
        alphas: ArrayLike | None = None,
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Splits = None,
        class_weight: ClassWeight = None,
        store_cv_results: bool = False,
        probability: bool = False,
        penalty_matrix: Matrix = None,
        prior_mean: Any = None,
        bounds: Any = None,
        penalty_factors: ArrayLike | None = None,
        standardize: bool = False,
        backend: Backend = "faer",
        n_jobs: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.class_weight = class_weight
        self.probability = probability
        self.store_cv_results = store_cv_results
        self.penalty_matrix = penalty_matrix
        self.prior_mean = prior_mean
        self.bounds = bounds
        self.penalty_factors = penalty_factors
        self.standardize = standardize
        self.backend = backend
        self.n_jobs = n_jobs
