"""From what the user asked for to a metric."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from foldwise.arrays import Array
from foldwise.errors import InputError
from foldwise.stats.metrics import counts, losses, rankings, values
from foldwise.stats.metrics.base import Metric
from foldwise.stats.metrics.probing import scorer_metric

type MetricChoice = str | Callable[..., float] | None


def _by_name(*metrics: Metric) -> dict[str, Metric]:
    return {metric.name: metric for metric in metrics}


METRICS = _by_name(
    counts.Accuracy("accuracy", "accuracy"),
    counts.BalancedAccuracy("balanced_accuracy", "balanced accuracy"),
    counts.F1("f1", "F1"),
    counts.MacroF1("f1_macro", "macro F1"),
    counts.Mcc("matthews_corrcoef", "MCC"),
    counts.Kappa("cohen_kappa", "Cohen's kappa"),
    counts.Recall("recall", "recall"),
    counts.Specificity("specificity", "specificity"),
    counts.Precision("precision", "precision"),
    counts.NegativePredictiveValue("npv", "negative predictive value"),
    rankings.RocAuc("roc_auc", "ROC AUC"),
    rankings.AveragePrecision("average_precision", "average precision"),
    losses.LogLoss("neg_log_loss", "negative log loss"),
    losses.Brier("neg_brier_score", "negative Brier score"),
)
VALUE_METRICS = _by_name(
    values.R2("r2", "R²"),
    values.Rmse("neg_root_mean_squared_error", "negative RMSE"),
    values.Mae("neg_mean_absolute_error", "negative MAE"),
)
_OTHER_NAMES = {
    "mcc": "matthews_corrcoef",
    "kappa": "cohen_kappa",
    "cohen_kappa_score": "cohen_kappa",
    "sensitivity": "recall",
    "ppv": "precision",
    "negative_predictive_value": "npv",
    "auc": "roc_auc",
    "roc_auc_ovr": "roc_auc",
    "log_loss": "neg_log_loss",
    "brier": "neg_brier_score",
    "brier_score": "neg_brier_score",
    "rmse": "neg_root_mean_squared_error",
    "root_mean_squared_error": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "mean_absolute_error": "neg_mean_absolute_error",
    "mse": "neg_mean_squared_error",
}
# What to use in place of a metric that needs two classes.
_FOR_MORE_CLASSES = {
    "f1": "f1_macro",
    "recall": "balanced_accuracy",
    "specificity": "balanced_accuracy",
    "precision": "precision_macro",
    "npv": "precision_macro",
}
_WORDS_OF_VALUE_SCORERS = ("r2", "error", "deviance", "explained_variance")


def choose_metric(name: MetricChoice, y: Array, classes: Array, positive: int | None = None) -> Metric:
    """By default accuracy, or balanced accuracy when one class holds over 80% of the rows.

    `y` and `positive` are class numbers, and `classes` the labels that they stand for.
    """
    sizes = np.bincount(y, minlength=len(classes))
    if len(classes) > 2 and positive is not None:
        raise InputError(f"--positive needs two classes, and there are {len(classes)}. Leave it out.")
    chosen = _usual_positive(classes, sizes) if positive is None else positive
    if callable(name):
        return scorer_metric(name, y, tuple(classes.tolist()), chosen)

    key = _key(name or ("balanced_accuracy" if sizes.max() > 0.8 * len(y) else "accuracy"))
    if len(classes) > 2 and key in _FOR_MORE_CLASSES:
        raise InputError(
            f"{METRICS[key].label} needs two classes, and there are {len(classes)}. "
            f"Use --metric {_FOR_MORE_CLASSES[key]}."
        )
    if key in METRICS:
        return replace(METRICS[key], classes=len(classes), positive=chosen)
    if key not in get_scorer_names() or _scores_values(key):
        raise _unknown(name, "classes", METRICS)
    # A named scorer takes the label 1 for the positive class.
    shown = (1, 0) if len(classes) == 2 and chosen == 0 else tuple(range(len(classes)))
    return _named(key, scorer_metric(get_scorer(key), y, shown, chosen))


def choose_value_metric(name: MetricChoice, y: Array) -> Metric:
    """By default R², which is centred on the targets. A scorer is tried on them."""
    if callable(name):
        return scorer_metric(name, y)

    key = _key(name or "r2")
    if metric := VALUE_METRICS.get(key):
        return replace(metric, centre=float(np.median(y))) if isinstance(metric, values.R2) else metric
    if key not in get_scorer_names() or not _scores_values(key):
        raise _unknown(name, "numbers", VALUE_METRICS)
    return _named(key, scorer_metric(get_scorer(key), y))


def _key(name: object) -> str:
    if not isinstance(name, str):
        raise InputError(f"{name!r} is not a metric. Give a name, a scorer, or a function of (y_true, y_pred).")
    key = name.strip().lower().replace("-", "_")
    return _OTHER_NAMES.get(key, key)


def _scores_values(key: str) -> bool:
    return any(word in key for word in _WORDS_OF_VALUE_SCORERS)


def _named(key: str, metric: Metric) -> Metric:
    return replace(metric, name=key, label=key.replace("neg_", "negative ").replace("_", " "))


def _unknown(name: object, target: str, known: Mapping[str, Metric]) -> InputError:
    return InputError(
        f'There is no metric "{name}" for {target}. '
        f"Set --metric to one of {', '.join(known)}, or to the name of a scikit-learn scorer."
    )


def _usual_positive(classes: Array, sizes: Array) -> int:
    """The class 1, true or yes; else the rarer."""
    names = [str(label).casefold() for label in classes]
    if set(names) in ({"0", "1"}, {"0.0", "1.0"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"}):
        return int(names[1] in ("1", "1.0", "true", "yes"))
    return int(sizes[1] <= sizes[0])
