"""A metric as people read it. A summary negates a loss so that higher is always better, and here it is turned back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from foldwise.arrays import Array
from foldwise.report.text import Summary, number
from foldwise.stats.metrics import METRICS, VALUE_METRICS

UNDEFINED = "-"


@dataclass(frozen=True)
class Measure:
    """Its methods take scores, and differences between scores, as a summary holds them."""

    name: str
    label: str
    size: float | None = None  # of a typical loss, which sets the digits of all the others

    @property
    def is_loss(self) -> bool:
        return self.name.startswith("neg_")

    @property
    def title(self) -> str:
        """For an axis or a heading."""
        return f"{self.label} (lower is better)" if self.is_loss else self.label

    def shown[Scores: (float, Array)](self, scores: Scores) -> Scores:
        return 0.0 - scores if self.is_loss else scores

    def ends(self, entry: Summary) -> tuple[float, float]:
        low, high = sorted((self.shown(entry["low"]), self.shown(entry["high"])))
        return low, high

    def text(self, score: float | None, sign: str = "") -> str:
        return UNDEFINED if score is None else self.amount(self.shown(score), sign)

    def amount(self, value: float, sign: str = "") -> str:
        """A number in the metric's units that needs no turning, such as a standard deviation."""
        return number(value, sign, like=self.size and max(self.size, abs(value) / 100))

    def span(self, entry: Summary, sign: str = "") -> str:
        if entry["low"] is None or entry["high"] is None:
            return UNDEFINED
        return " to ".join(self.amount(end, sign) for end in self.ends(entry))

    def with_span(self, entry: Summary) -> str:
        return UNDEFINED if entry["score"] is None else f"{self.text(entry['score'])} ({self.span(entry)})"

    def gap(self, difference: Summary) -> str:
        return f"{self.text(difference['value'], '+')}, interval {self.span(difference, '+')}"


def named(name: str, label: str | None = None, typical: float | None = None) -> Measure:
    known = METRICS.get(name) or VALUE_METRICS.get(name)
    label = label or (known.label if known else name.replace("_", " "))
    if not name.startswith("neg_"):
        return Measure(name, label)
    return Measure(name, label.removeprefix("negative ").removeprefix("neg ").removeprefix("neg_"), abs(typical or 1))


def measure_of(summary: Summary, name: str | None = None) -> Measure:
    """By default, the metric that the study was tuned on."""
    name = name or summary.get("metric", "score")
    records = [summary["winner"]] if "winner" in summary else summary.get("curve", summary.get("heads", []))
    scores = [scores_of(summary, record).get(name, {}).get("score") for record in records]
    best = max((score for score in scores if score is not None), default=None)
    return named(name, summary.get("metric_labels", {}).get(name), best)


def measures_of(summary: Summary) -> list[Measure]:
    """Every metric that was reported, led by the one that was tuned on."""
    return [measure_of(summary, name) for name in summary.get("metric_labels", [None])]


def scores_of(summary: Summary, record: Summary) -> Mapping[str, Any]:
    """A record's score and interval under each metric. Runs of format 1 have only the one."""
    return record.get("metrics") or {summary.get("metric", "score"): record}


def scoring_text(summary: Summary) -> str:
    measure = measure_of(summary)
    remarks = ["lower is better"] if measure.is_loss else []
    if summary["positive"] is not None:
        remarks.append(f'positive class "{summary["positive"]}"')
    aside = f" ({'; '.join(remarks)})" if remarks else ""
    return f"Scored by {measure.label}{aside} on {summary['validation']['scheme']}."
