"""The winner's answers, looked at in further ways: by other metrics, by subgroup, and against existing scores."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.data.dataset import Dataset
from foldwise.problem.target import Target
from foldwise.stats.bounds import ALPHA
from foldwise.stats.intervals import Scored, beats, difference, p_value
from foldwise.stats.metrics import Metric
from foldwise.studies.summary import bounds, by_metric


def by_subgroup(data: Dataset, answers: Scored, metrics: Sequence[Metric]) -> dict[str, list[dict[str, Any]]]:
    def records(column: str) -> Iterator[dict[str, Any]]:
        subgroups = data.subgroups[column]
        codes = subgroups.codes[answers.held_out.rows]
        for code in np.unique(codes):
            part = answers.within(codes == code)
            scores = by_metric(part, metrics)
            rows = part.held_out.distinct_rows
            yield {"name": subgroups.names[code], "rows": rows, **scores[metrics[0].name], "metrics": scores}

    return {column: list(records(column)) for column in data.subgroups}


def rivals_of(data: Dataset, answers: Scored, target: Target) -> dict[str, Scored]:
    """The columns of `--against`, on the rows on which the winner was scored."""
    rows, scored = answers.held_out.rows, {}
    for name, scores in data.rivals.items():
        metric, prediction = target.rival(name, scores, data.y)
        scored[name] = Scored(answers.held_out, metric, prediction[rows])
    return scored


def against(answers: Scored, name: str, rival: Scored) -> dict[str, Any]:
    winner = replace(answers, metric=rival.metric)
    return {
        "column": name,
        "metric": rival.metric.name,
        "label": rival.metric.label,
        **bounds(rival.interval()),
        "winner": bounds(winner.interval()),
        "lead": dict(vars(difference(winner, rival))),
        "p": p_value(winner, rival),
        "real": bool(beats(winner, rival, ALPHA / 2)),
    }
