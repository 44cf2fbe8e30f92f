"""A comparison's summary in two or three plain sentences."""

from collections.abc import Mapping
from typing import Any

from foldwise.report.text import duration, metric_name, settings_text, span
from foldwise.wording import joined

MUCH_CHEAPER = 3  # times; a smaller gap between two timings may be noise


def verdict(summary: Mapping[str, Any]) -> list[str]:
    winner, baseline, metric = summary["winner"], summary["baseline"], metric_name(summary)
    expect = f"{metric} of about {winner['score']:.3f} on new rows (95% interval {span(winner)})"
    if not baseline["beaten"]:
        return [
            f"No model clearly beats the baseline, which ignores every column and scores {baseline['score']:.3f}.",
            f"Choosing the best of them gives {expect}.",
            "More rows or more telling columns will help more than another model.",
        ]
    expectation = f"Expect {expect}, against the baseline's {baseline['score']:.3f}."
    if "lead" in winner:
        members = joined([f"{name} ({share:.0%})" for name, share in winner["settings"].items()])
        return [f"Use the ensemble of {members}.", expectation, *_against_best_single(summary)]
    settings = f" with {settings_text(winner['settings'])}" if winner["settings"] else ""
    return [f"Use {winner['model']}{settings}.", expectation, *_rivals(summary)]


def _against_best_single(summary: Mapping[str, Any]) -> list[str]:
    winner, records = summary["winner"], {entry["model"]: entry for entry in summary["leaderboard"]}
    lead, single = winner["lead"], records[winner["lead"]["over"]]
    gap = f"{lead['value']:+.3f}, interval {span(lead, '+')}"
    if lead["real"]:
        judged = f"the ensemble's lead over it is real ({gap})"
    elif lead["high"] < 0:
        judged = f"on these rows the ensemble is behind it ({gap})"
    else:
        judged = f"the data cannot tell the ensemble from it ({gap})"
    own, other = (duration(each["predict_seconds_per_row"]) for each in (records[winner["model"]], single))
    return [
        f"The best single family is {single['model']}, at {single['score']:.3f}; {judged}.",
        f"In a batch, a row takes {own} with the ensemble and {other} with {single['model']}.",
    ]


def _rivals(summary: Mapping[str, Any]) -> list[str]:
    scored = [entry for entry in summary["leaderboard"] if entry["score"] is not None]
    tied = [entry for entry in scored if entry["tied_with_best"]]
    others = [entry["model"] for entry in tied if entry["model"] != summary["winner"]["model"]]
    if not others:
        return ["Its lead over every other model is real."] if len(scored) > 1 else []
    if len(others) == len(tied):
        return [f"It was chosen before the test rows were scored, and on those {joined(others)} did clearly better."]
    return [f"The data cannot tell it from {joined(others)}.", *_cheapest(tied)]


def _cheapest(tied: list[Mapping[str, Any]]) -> list[str]:
    first, second, *_ = sorted(tied, key=lambda entry: entry["predict_seconds_per_row"])
    if MUCH_CHEAPER * first["predict_seconds_per_row"] > second["predict_seconds_per_row"]:
        return []
    time = duration(first["predict_seconds_per_row"])
    return [f"Of these tied models {first['model']} is by far the cheapest to run, at {time} a row of a batch."]
