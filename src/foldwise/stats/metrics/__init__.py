"""The metrics: `base` says what one is, `choosing` finds one, and each other file holds a kind."""

from foldwise.stats.metrics.base import Metric
from foldwise.stats.metrics.choosing import METRICS, VALUE_METRICS, MetricChoice, choose_metric, choose_value_metric
from foldwise.stats.metrics.losses import cost_metric
from foldwise.stats.metrics.rankings import ranking_scores

__all__ = [
    "METRICS",
    "VALUE_METRICS",
    "Metric",
    "MetricChoice",
    "choose_metric",
    "choose_value_metric",
    "cost_metric",
    "ranking_scores",
]
