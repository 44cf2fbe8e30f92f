"""The estimators whose work can be shared, and the parameters with which that stays exact.

Classes are matched exactly, so a subclass is never taken for its parent, and by name, so that nothing is
imported for an estimator that is not in use.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from inspect import Parameter, signature
from numbers import Integral
from typing import Any

import numpy as np

from foldwise.arrays import Array, Prediction, TaskKind
from foldwise.dropins import rounding
from foldwise.engine.sweep import Job, Record, Setting
from foldwise.solvers.spread import Spread

NO_LIMIT = 1_000_000  # a cap of this many iterations only stops a fit that would not end, which is handed over


@dataclass(frozen=True)
class Prefix:
    """How an ensemble turns into the smaller one that the same seed would have grown."""

    parameter: str  # which counts the trees
    cut: Callable[[Any, int], None]


@dataclass(frozen=True)
class Known:
    """What can be shared for one class of estimator. With neither `family` nor `prefix`, only earlier steps are.

    Parameters
    ----------
    family : str or None
        The family whose sweep solves the estimator's problem. Without one, the estimator fits itself.
    task : str
        "classification" or "regression".
    prefix : Prefix or None
    understood : str or None
        The parameters that may leave their defaults, or None for all. One that a later release adds may change
        the answer when it is set.
    odd_parameter : function of the parameters
        One with whose value shared work would not give the estimator's own answer, or None.
    leaves_one_out_whole : bool
        Whether the sweep solves all of leave-one-out at once.
    takes_float32 : bool
        Whether the estimator works out float32 rows as precisely as the sweep does.
    takes_sparse : bool
        The same for sparse rows, where its family takes them.
    own_arithmetic_rounds : function of the rows' `Spread` and the parameters, or None
        Whether the estimator's own answer on such rows is an accident of rounding, which only it can repeat.
    stops_short : function of the training targets and the parameters, or None
        Whether its solver's tolerance is so coarse for these targets that the answer depends on the steps taken.
    score_rests_on_rounding : function of a job, a record and its held-out prediction
        Whether two correct solvers would score this fit differently.
    """

    family: str | None = None
    task: TaskKind = "classification"
    prefix: Prefix | None = None
    understood: str | None = None
    odd_parameter: Callable[[Setting], str | None] = lambda params: None
    leaves_one_out_whole: bool = False
    takes_float32: bool = True
    takes_sparse: bool = True
    own_arithmetic_rounds: Callable[[Spread, Setting], bool] | None = None
    stops_short: Callable[[Array, Setting], bool] | None = None
    score_rests_on_rounding: Callable[[Job, Record, Prediction], bool] = lambda job, record, prediction: False


def known(estimator: Any) -> Known | None:
    return _KNOWN.get(f"{type(estimator).__module__.partition('.')[0]}.{type(estimator).__qualname__}")


def why_unknown(owner: Any, params: Setting, understood: Collection[str]) -> str | None:
    """Names a parameter of the class or function `owner` that is set, and is not among those understood."""
    for name, value in params.items():
        if name not in understood and not _is_default(value, defaults_of(owner).get(name, Parameter.empty)):
            return f"the parameter {name} is not known to foldwise"
    return None


@cache
def defaults_of(owner: Any) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in signature(owner).parameters.items()}


def _is_default(value: Any, default: Any) -> bool:
    """By text, since a copy of a default is one too, and neither NaN nor an array can be compared."""
    return value is default or (type(value) is type(default) and repr(value) == repr(default))


def _odd_for_libsvm(params: Setting) -> str | None:
    shareable = {
        "kernel": params["kernel"] in ("rbf", "poly", "linear"),
        "probability": params.get("probability", False) in (False, "deprecated"),
        "decision_function_shape": params.get("decision_function_shape", "ovr") == "ovr",
        "break_ties": not params.get("break_ties"),
        "verbose": not params["verbose"],
        "C": np.isfinite(params["C"]),
        # Where the solver stops early, or the problem is not convex, the answer depends on the solver's own steps.
        "max_iter": params["max_iter"] == -1 or params["max_iter"] >= NO_LIMIT,
        "tol": params["tol"] <= 1e-3,
        "coef0": params["kernel"] != "poly" or params["coef0"] >= 0,
    }
    return next((name for name, fine in shareable.items() if not fine), None)


def _odd_for_lightgbm(params: Setting) -> str | None:
    if params["boosting_type"] != "gbdt":  # dart reweights its earlier trees
        return "boosting_type"
    if not isinstance(params["n_estimators"], Integral) or int(params["n_estimators"]) < 1:
        return "n_estimators"
    return None


def _slicing(*attributes: str) -> Callable[[Any, int], None]:
    def cut(model: Any, count: int) -> None:
        for name in attributes:
            setattr(model, name, getattr(model, name)[:count])

    return cut


def _cut_forest(model: Any, count: int) -> None:
    model.n_estimators, model.estimators_ = count, model.estimators_[:count]


def _cut_lightgbm(model: Any, count: int) -> None:
    model.booster_.best_iteration = count  # which is how many trees it predicts with


def _regressor(facts: Known) -> Known:
    return replace(facts, task="regression", score_rests_on_rounding=rounding.meets_a_constant)


def _for_both_tasks(stem: str, facts: Known) -> dict[str, Known]:
    return {f"{stem}Classifier": facts, f"{stem}Regressor": _regressor(facts)}


_LIBSVM = "C kernel degree gamma coef0 tol max_iter shrinking cache_size verbose"
_RIDGE = Known(
    "ridge",
    understood="alpha fit_intercept class_weight solver positive copy_X max_iter tol random_state",
    leaves_one_out_whole=True,
    takes_float32=False,
    takes_sparse=False,  # scikit-learn then iterates, and stops early
)
_NEIGHBOURS = Known(
    "knn",
    understood="n_neighbors weights metric p metric_params algorithm leaf_size n_jobs",
    leaves_one_out_whole=True,
    own_arithmetic_rounds=rounding.brute_force_rounds,
)
_LIGHTGBM = Known(
    prefix=Prefix("n_estimators", _cut_lightgbm),
    understood="boosting_type num_leaves max_depth learning_rate n_estimators subsample_for_bin "
    "objective class_weight min_split_gain min_child_weight min_child_samples subsample subsample_freq "
    "colsample_bytree reg_alpha reg_lambda random_state n_jobs importance_type verbose verbosity max_bin "
    "deterministic force_col_wise force_row_wise num_threads min_data_in_leaf feature_fraction bagging_fraction "
    "bagging_freq lambda_l1 lambda_l2 seed extra_trees is_unbalance scale_pos_weight",
    odd_parameter=_odd_for_lightgbm,
)
_FOREST = Known(prefix=Prefix("n_estimators", _cut_forest))
_ADABOOST = Known(prefix=Prefix("n_estimators", _slicing("estimators_", "estimator_weights_")))

_KNOWN = {
    "sklearn.SVC": Known(
        "svm",
        understood=f"{_LIBSVM} class_weight random_state probability decision_function_shape break_ties",
        odd_parameter=_odd_for_libsvm,
        own_arithmetic_rounds=rounding.libsvm_rounds,
        score_rests_on_rounding=rounding.rests_on_rounding,
    ),
    "sklearn.SVR": _regressor(
        Known(
            "svm",
            understood=f"{_LIBSVM} epsilon",
            odd_parameter=_odd_for_libsvm,
            own_arithmetic_rounds=rounding.libsvm_rounds,
            stops_short=rounding.tolerance_decides,
        )
    ),
    "sklearn.RidgeClassifier": _RIDGE,
    "sklearn.Ridge": _regressor(_RIDGE),
    **_for_both_tasks("sklearn.KNeighbors", _NEIGHBOURS),
    "foldwise.SVMRegressor": _regressor(Known("svm", stops_short=rounding.tolerance_decides)),
    "foldwise.SVMClassifier": Known("svm", score_rests_on_rounding=rounding.rests_on_rounding),
    "foldwise.LogisticClassifier": Known("logistic"),
    **_for_both_tasks("foldwise.Forest", Known("forest")),
    **_for_both_tasks("foldwise.MLP", Known("mlp")),
    "foldwise.CNNClassifier": Known("cnn"),
    **_for_both_tasks("sklearn.RandomForest", _FOREST),
    **_for_both_tasks("sklearn.ExtraTrees", _FOREST),
    **_for_both_tasks("sklearn.GradientBoosting", Known(prefix=Prefix("n_estimators", _slicing("estimators_")))),
    **_for_both_tasks("sklearn.AdaBoost", _ADABOOST),
    **_for_both_tasks("sklearn.HistGradientBoosting", Known(prefix=Prefix("max_iter", _slicing("_predictors")))),
    **_for_both_tasks("lightgbm.LGBM", _LIGHTGBM),
    # It often stops before it converges, so a warm start would change its answer.
    "sklearn.LogisticRegression": Known(),
}
