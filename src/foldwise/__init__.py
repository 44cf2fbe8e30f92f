"""Which classifier, with which settings, and is the lead real?

Names are imported on first use, so that `foldwise --help` does not wait for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.dropins.functions import cross_val_score as cross_val_score
    from foldwise.dropins.functions import cross_validate as cross_validate
    from foldwise.dropins.functions import learning_curve as learning_curve
    from foldwise.dropins.functions import validation_curve as validation_curve
    from foldwise.dropins.search import GridSearchCV as GridSearchCV
    from foldwise.dropins.search import RandomizedSearchCV as RandomizedSearchCV
    from foldwise.errors import InputError as InputError
    from foldwise.errors import NothingRan as NothingRan
    from foldwise.families.cnn import CNNClassifier as CNNClassifier
    from foldwise.families.logistic import LogisticClassifier as LogisticClassifier
    from foldwise.families.mlp import MLPClassifier as MLPClassifier
    from foldwise.families.svm import SVMClassifier as SVMClassifier
    from foldwise.families.trees import ForestClassifier as ForestClassifier
    from foldwise.studies.classifier import TableClassifier as TableClassifier
    from foldwise.studies.compare import compare as compare
    from foldwise.studies.comparison import Comparison as Comparison
    from foldwise.studies.curve import curve as curve
    from foldwise.studies.heads import heads as heads
    from foldwise.studies.load import load as load
    from foldwise.studies.rank import rank as rank
    from foldwise.studies.tune import Tuning as Tuning
    from foldwise.studies.tune import tune as tune

__version__ = "0.3.0"

_HOMES = {
    "InputError": "errors",
    "NothingRan": "errors",
    "CNNClassifier": "families.cnn",
    "ForestClassifier": "families.trees",
    "LogisticClassifier": "families.logistic",
    "MLPClassifier": "families.mlp",
    "SVMClassifier": "families.svm",
    "Comparison": "studies.comparison",
    "compare": "studies.compare",
    "curve": "studies.curve",
    "heads": "studies.heads",
    "rank": "studies.rank",
    "tune": "studies.tune",
    "Tuning": "studies.tune",
    "cross_val_score": "dropins.functions",
    "cross_validate": "dropins.functions",
    "learning_curve": "dropins.functions",
    "validation_curve": "dropins.functions",
    "GridSearchCV": "dropins.search",
    "RandomizedSearchCV": "dropins.search",
    "load": "studies.load",
    "TableClassifier": "studies.classifier",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
