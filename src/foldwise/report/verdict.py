"""A comparison's summary in two or three plain sentences."""

from collections.abc import Mapping
from typing import Any

from foldwise.report.text import duration, metric_name, settings_text, span
from foldwise.wording import joined


def verdict(summary: Mapping[str, Any]) -> list[str]:
    winner, baseline, metric = summary["winner"], summary["baseline"], metric_name(summary)
    expect = f"{metric} of about {winner['score']:.3f} on new rows (95% interval {span(winner)})"
    if not baseline["beaten"]:
        return [
            f"No model clearly beats the baseline, which ignores every column and scores {baseline['score']:.3f}.",
            f"Choosing the best of them gives {expect}.",
            "More rows or more telling columns will help more than another model.",
        ]
    settings = f" with {settings_text(winner['settings'])}" if winner["settings"] else ""
    opening = [
        f"Use {winner['model']}{settings}.",
        f"Expect {expect}, against the baseline's {baseline['score']:.3f}.",
    ]
    return opening + _rivals(summary)


def _rivals(summary: Mapping[str, Any]) -> list[str]:
    scored = [entry for entry in summary["leaderboard"] if entry["score"] is not None]
    tied = [entry for entry in scored if entry["tied_with_best"]]
    others = [entry["model"] for entry in tied if entry["model"] != summary["winner"]["model"]]
    if not others:
        return ["Its lead over every other model is real."] * (len(scored) > 1)
    if len(others) == len(tied):
        return [f"It was chosen before the test rows were scored, and on those {joined(others)} did clearly better."]
    cheapest = min(tied, key=lambda entry: entry["predict_seconds_per_row"])
    return [
        f"The data cannot tell it from {joined(others)}; of these tied models {cheapest['model']} is the cheapest "
        f"to run, at {duration(cheapest['predict_seconds_per_row'])} a row."
    ]
