"""Every private name of scikit-learn's that foldwise uses, so that an upgrade has one place to check.

Each is imported on first use: an estimator that declares its constraints need not wait for model selection.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    # Rows of a list, an array, a sparse matrix or any kind of frame.
    "_safe_indexing": "sklearn.utils",
    # Parameters are checked, and refused, in scikit-learn's own words.
    "Interval": "sklearn.utils._param_validation",
    "RealNotInt": "sklearn.utils._param_validation",
    "StrOptions": "sklearn.utils._param_validation",
    "validate_parameter_constraints": "sklearn.utils._param_validation",
    "validate_params": "sklearn.utils._param_validation",
    # The drop-ins must know whether a scorer reads predictions alone.
    "_MultimetricScorer": "sklearn.metrics._scorer",
    "_PassthroughScorer": "sklearn.metrics._scorer",
    "_Scorer": "sklearn.metrics._scorer",
    # The drop-ins hand over single fits, and report failures as scikit-learn does.
    "_fit_and_score": "sklearn.model_selection._validation",
    "_score": "sklearn.model_selection._validation",
    "_translate_train_sizes": "sklearn.model_selection._validation",
    "_warn_or_raise_about_fit_failures": "sklearn.model_selection._validation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
