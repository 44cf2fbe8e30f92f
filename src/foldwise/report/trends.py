"""A learning curve in plain sentences."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from foldwise.report.measure import Measure, measure_of, measures_of
from foldwise.report.text import Summary
from foldwise.wording import joined

MOST_OVERTAKINGS = 5
# How a fit's time grows, and the least power of the rows of which that is said.
PACES = {"faster than the rows": 1.3, "about as the rows do": 0.7, "more slowly than the rows": -np.inf}
LEAST_TIME = 2e-6  # seconds a row; how a shorter time grows is mostly the clock's noise


def by_family(summary: Summary) -> dict[str, list[Summary]]:
    """Each family's scored points in order of size, the best family at the largest size first."""
    scored = [record for record in summary["curve"] if record["failure"] is None]
    order = dict.fromkeys(record["model"] for record in sorted(scored, key=lambda record: -record["rows"]))
    return {name: [record for record in scored if record["model"] == name] for name in order}


def failed_points(summary: Summary) -> list[Summary]:
    """Each under a name that gives its size."""
    return [{**each, "model": f"{each['model']} at {each['rows']:,}"} for each in summary["curve"] if each["failure"]]


def growth(points: Sequence[Summary], time: str) -> float | None:
    """The power of the rows that a time grows by, over the last three sizes."""
    if len(points) < 2:
        return None
    rows, times = np.log([(point["rows"], point[time]) for point in points[-3:]]).T
    return float(np.polyfit(rows, times, 1)[0])


def curve_verdict(summary: Summary) -> list[str]:
    families, measure = by_family(summary), measure_of(summary)
    best = next(iter(families.values()))[-1]
    tied = [
        name for name, points in families.items() if points[-1]["rows"] == best["rows"] and points[-1]["tied_with_best"]
    ]
    rivals = f", tied with {joined(tied[1:])}" if tied[1:] else ""
    lead = f"At {best['rows']:,} rows {best['model']} leads with {measure.with_span(best)}{rivals}."
    return [
        lead,
        *_further(summary, best),
        *_overtakings(summary, list(families)),
        *_more_data(families, measure),
        *_costs(families),
    ]


def _further(summary: Summary, best: Summary) -> Iterator[str]:
    if scores := [f"{each.label} is {each.with_span(best['metrics'][each.name])}" for each in measures_of(summary)[1:]]:
        yield f"Its {joined(scores)}."


def _overtakings(summary: Summary, ranking: list[str]) -> Iterator[str]:
    def occasion(each: Summary) -> tuple[int, int, int]:
        return ranking.index(each["model"]), each["after"], each["by"]

    occasions = [(key, list(group)) for key, group in groupby(sorted(summary["overtakings"], key=occasion), occasion)]
    for (rank, after, by), group in occasions[:MOST_OVERTAKINGS]:
        passed = joined([each["overtakes"] for each in group])
        yield f"Between {after:,} and {by:,} rows {ranking[rank]} overtakes {passed}."
    if not occasions and len(ranking) > 1 and len({record["rows"] for record in summary["curve"]}) > 1:
        yield "No family clearly overtakes another."


def _more_data(families: Mapping[str, Sequence[Summary]], measure: Measure) -> Iterator[str]:
    name, points = next(iter(families.items()))
    if gain := points[-1]["gain"]:
        step = f"from {points[-2]['rows']:,} to {points[-1]['rows']:,} rows {name} moved by"
        opening = "More data is still helping" if gain["low"] > 0 else "More data no longer clearly helps"
        yield f"{opening}: {step} {measure.text(gain['value'], '+')} ({measure.span(gain, '+')})."


def _costs(families: Mapping[str, Sequence[Summary]]) -> Iterator[str]:
    paces: dict[str, list[str]] = {pace: [] for pace in PACES}
    slowing = []
    for name, points in families.items():
        fit, predict = growth(points, "fit_seconds"), growth(points, "predict_seconds_per_row")
        if fit is not None and predict is not None:
            paces[next(pace for pace, least in PACES.items() if fit >= least)].append(name)
            if predict > 0.4 and points[-1]["predict_seconds_per_row"] > LEAST_TIME:
                slowing.append(name)
    if clauses := [f"{pace} for {joined(names)}" for pace, names in paces.items() if names]:
        yield f"Fit time grows {'; '.join(clauses)}."
    if slowing:
        yield f"Predicting a row slows with more training rows for {joined(slowing)}."
