"""Fast, accurate ridge regression with scikit-learn's interface.

Import the estimators from here in place of ``sklearn.linear_model``. For data on a cluster, see
:mod:`ridge_rs.dask` and :mod:`ridge_rs.spark`.
"""

from ._bayes import BayesianRidge
from ._cv import RidgeClassifierCV, RidgeCV
from ._functions import ridge_path, ridge_regression
from ._groups import GroupRidgeCV
from ._kernel import KernelRidge, KernelRidgeCV
from ._native import __version__
from ._progress import progress
from ._ridge import Ridge, RidgeClassifier
from ._search import GridEdgeWarning
from ._summary import Summary
from ._table import TableRidge, load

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
    "TableRidge",
    "__version__",
    "load",
    "progress",
    "ridge_path",
    "ridge_regression",
]
