"""Which model, with which settings, and is the lead real?

Names are imported on first use, so that `foldwise --help` does not wait for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foldwise.version import __version__ as __version__

if TYPE_CHECKING:
    from foldwise.arrays import Prediction as Prediction
    from foldwise.data.encoding.view import View as View
    from foldwise.dropins.functions import cross_val_score as cross_val_score
    from foldwise.dropins.functions import cross_validate as cross_validate
    from foldwise.dropins.functions import learning_curve as learning_curve
    from foldwise.dropins.functions import validation_curve as validation_curve
    from foldwise.dropins.search import GridSearchCV as GridSearchCV
    from foldwise.dropins.search import RandomizedSearchCV as RandomizedSearchCV
    from foldwise.engine.family import Abilities as Abilities
    from foldwise.engine.family import Family as Family
    from foldwise.engine.family import Shape as Shape
    from foldwise.engine.family import Solver as Solver
    from foldwise.engine.sweep import Job as Job
    from foldwise.engine.sweep import Record as Record
    from foldwise.errors import InputError as InputError
    from foldwise.errors import NothingRan as NothingRan
    from foldwise.families.cnn import CNNClassifier as CNNClassifier
    from foldwise.families.logistic import LogisticClassifier as LogisticClassifier
    from foldwise.families.mlp import MLPClassifier as MLPClassifier
    from foldwise.families.mlp import MLPRegressor as MLPRegressor
    from foldwise.families.network import TableNetworkClassifier as TableNetworkClassifier
    from foldwise.families.network import TableNetworkRegressor as TableNetworkRegressor
    from foldwise.families.svm import SVMClassifier as SVMClassifier
    from foldwise.families.svm import SVMRegressor as SVMRegressor
    from foldwise.families.trees import ForestClassifier as ForestClassifier
    from foldwise.families.trees import ForestRegressor as ForestRegressor
    from foldwise.model.estimators import TableClassifier as TableClassifier
    from foldwise.model.estimators import TableRegressor as TableRegressor
    from foldwise.studies.compare.result import Comparison as Comparison
    from foldwise.studies.compare.study import compare as compare
    from foldwise.studies.curve.study import curve as curve
    from foldwise.studies.heads.study import heads as heads
    from foldwise.studies.inspect import inspect as inspect
    from foldwise.studies.load import load as load
    from foldwise.studies.rank import rank as rank
    from foldwise.studies.tune.result import Tuning as Tuning
    from foldwise.studies.tune.study import tune as tune
    from foldwise.testing import check_family as check_family

_HOMES = {
    "InputError": "errors",
    "NothingRan": "errors",
    "CNNClassifier": "families.cnn",
    "ForestClassifier": "families.trees",
    "LogisticClassifier": "families.logistic",
    "MLPClassifier": "families.mlp",
    "MLPRegressor": "families.mlp",
    "TableNetworkClassifier": "families.network",
    "TableNetworkRegressor": "families.network",
    "ForestRegressor": "families.trees",
    "SVMRegressor": "families.svm",
    "SVMClassifier": "families.svm",
    "Comparison": "studies.compare.result",
    "compare": "studies.compare.study",
    "curve": "studies.curve.study",
    "heads": "studies.heads.study",
    "inspect": "studies.inspect",
    "rank": "studies.rank",
    "tune": "studies.tune.study",
    "Tuning": "studies.tune.result",
    "cross_val_score": "dropins.functions",
    "cross_validate": "dropins.functions",
    "learning_curve": "dropins.functions",
    "validation_curve": "dropins.functions",
    "GridSearchCV": "dropins.search",
    "RandomizedSearchCV": "dropins.search",
    "load": "studies.load",
    "TableClassifier": "model.estimators",
    "TableRegressor": "model.estimators",
    "Family": "engine.family",
    "check_family": "testing",
    "Abilities": "engine.family",
    "Shape": "engine.family",
    "Solver": "engine.family",
    "View": "data.encoding.view",
    "Job": "engine.sweep",
    "Record": "engine.sweep",
    "Prediction": "arrays",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
