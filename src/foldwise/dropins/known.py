"""The estimators whose work can be shared, and the parameters with which that stays exact.

Classes are matched exactly, so a subclass is never taken for its parent, and by name, so that nothing is
imported for an estimator that is not in use.
"""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from foldwise.engine.sweep import Setting


def kind_of(estimator: Any) -> str:
    return f"{type(estimator).__module__.partition('.')[0]}.{type(estimator).__qualname__}"


# Estimators whose problem one of foldwise's solvers solves, by the family that has the sweep.
SOLVED = {
    "sklearn.SVC": "svm",
    "sklearn.KNeighborsClassifier": "knn",
    "sklearn.RidgeClassifier": "ridge",
    "foldwise.SVMClassifier": "svm",
    "foldwise.LogisticClassifier": "logistic",
    "foldwise.ForestClassifier": "forest",
    "foldwise.MLPClassifier": "mlp",
    "foldwise.CNNClassifier": "cnn",
}

# A parameter that a later scikit-learn adds may change the answer, so it sends the estimator back there.
_UNDERSTOOD = {
    "sklearn.SVC": "C kernel degree gamma coef0 tol class_weight max_iter shrinking cache_size random_state "
    "probability verbose decision_function_shape break_ties",
    "sklearn.KNeighborsClassifier": "n_neighbors weights metric p metric_params algorithm leaf_size n_jobs",
    "sklearn.RidgeClassifier": "alpha fit_intercept class_weight solver positive copy_X max_iter tol random_state",
    "lightgbm.LGBMClassifier": "boosting_type num_leaves max_depth learning_rate n_estimators subsample_for_bin "
    "objective class_weight min_split_gain min_child_weight min_child_samples subsample subsample_freq "
    "colsample_bytree reg_alpha reg_lambda random_state n_jobs importance_type verbose verbosity max_bin "
    "deterministic force_col_wise force_row_wise num_threads min_data_in_leaf feature_fraction bagging_fraction "
    "bagging_freq lambda_l1 lambda_l2 seed extra_trees is_unbalance scale_pos_weight",
}
_SVC_ALLOWS = {
    "kernel": ("rbf", "poly", "linear"),
    "probability": (False, "deprecated"),
    "max_iter": (-1,),
    "decision_function_shape": ("ovr",),
    "break_ties": (False,),
    "verbose": (0,),
}


def family_name(estimator: Any) -> str | None:
    return SOLVED.get(kind_of(estimator))


def why_inexact(estimator: Any, params: Setting) -> str | None:
    """Why shared work would not give this estimator's own answer, beyond what its family declines."""
    kind = kind_of(estimator)
    if kind in _UNDERSTOOD and (unknown := params.keys() - _UNDERSTOOD[kind].split()):
        return f"the parameter {min(unknown)} is not known to foldwise"
    odd = _odd_for_svc(params) if kind == "sklearn.SVC" else []
    if kind == "lightgbm.LGBMClassifier":
        count = params["n_estimators"]
        odd += ["boosting_type"] * (params["boosting_type"] != "gbdt")  # dart reweights its earlier trees
        odd += ["n_estimators"] * (not isinstance(count, Integral) or int(count) < 1)
    return f"{odd[0]}={params[odd[0]]!r} has no fast sweep" if odd else None


def _odd_for_svc(params: Setting) -> list[str]:
    odd = [name for name, allowed in _SVC_ALLOWS.items() if params[name] not in allowed]
    odd += ["C"] * bool(np.isinf(params["C"]))
    # Where the solver stops early, or the problem is not convex, the answer depends on the solver's own steps.
    odd += ["tol"] * bool(params["tol"] > 1e-3)
    return odd + ["coef0"] * bool(params["kernel"] == "poly" and params["coef0"] < 0)


class Prefix(NamedTuple):
    """How an ensemble turns into the smaller one that the same seed would have grown."""

    parameter: str  # which counts the trees
    cut: Callable[[Any, int], None]


def _slicing(*attributes: str) -> Callable[[Any, int], None]:
    def cut(model: Any, count: int) -> None:
        for name in attributes:
            setattr(model, name, getattr(model, name)[:count])

    return cut


def _cut_forest(model: Any, count: int) -> None:
    model.n_estimators, model.estimators_ = count, model.estimators_[:count]


def _cut_lightgbm(model: Any, count: int) -> None:
    model.booster_.best_iteration = count  # which is how many trees it predicts with


# Estimators that fit themselves. Logistic regression shares a pipeline's earlier steps and nothing more: it
# often stops before it converges, so a warm start would change its answer.
FITTED: dict[str, Prefix | None] = {
    "sklearn.RandomForestClassifier": Prefix("n_estimators", _cut_forest),
    "sklearn.ExtraTreesClassifier": Prefix("n_estimators", _cut_forest),
    "sklearn.GradientBoostingClassifier": Prefix("n_estimators", _slicing("estimators_")),
    "sklearn.AdaBoostClassifier": Prefix("n_estimators", _slicing("estimators_", "estimator_weights_")),
    "sklearn.HistGradientBoostingClassifier": Prefix("max_iter", _slicing("_predictors")),
    "lightgbm.LGBMClassifier": Prefix("n_estimators", _cut_lightgbm),
    "sklearn.LogisticRegression": None,
}
