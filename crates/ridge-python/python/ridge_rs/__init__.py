"""Fast, accurate ridge regression with scikit-learn's interface.

Import the estimators from here in place of ``sklearn.linear_model``. For data on a cluster, see
:mod:`ridge_rs.dask` and :mod:`ridge_rs.spark`.
"""

from ._bayes import BayesianRidge
from ._cv import RidgeClassifierCV, RidgeCV
from ._groups import GroupRidgeCV
from ._kernel import KernelRidge, KernelRidgeCV
from ._native import __version__
from ._path import ridge_path
from ._progress import progress
from ._ridge import Ridge, RidgeClassifier
from ._search import GridEdgeWarning
from ._summary import Summary

__all__ = [
    "BayesianRidge",
    "GridEdgeWarning",
    "GroupRidgeCV",
    "KernelRidge",
    "KernelRidgeCV",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "Summary",
    "__version__",
    "progress",
    "ridge_path",
]
