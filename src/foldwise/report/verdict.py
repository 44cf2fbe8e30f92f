"""A comparison's summary in plain sentences: what to use, what to expect, and how far to trust it."""

from collections.abc import Iterator

from foldwise.report import expectation
from foldwise.report.measure import measure_of
from foldwise.report.records import is_dropped, scored_records
from foldwise.report.text import Summary, duration, settings_text
from foldwise.wording import joined

# Timings of the same model differ from run to run, most of all the shortest. A smaller gap may be that noise.
MUCH_CHEAPER, LEAST_SAVING = 5, 5e-6  # times, and seconds a row


def verdict(summary: Summary) -> list[str]:
    """Short paragraphs. The first is the headline, and the second holds the figure to quote."""
    winner, measure = summary["winner"], measure_of(summary)
    baseline, expect = measure.text(summary["baseline"]["score"]), expectation.figure(summary)
    if not summary["baseline"]["beaten"]:
        return [
            "No model clearly beats the baseline.",
            f"The baseline ignores every column and scores {baseline}. Choosing the best model gives {expect}.",
            *expectation.paragraphs(summary),
            "More rows or more telling columns will help more than another model.",
        ]
    choice = _ensemble(summary) if "lead" in winner else _single(summary)
    return [
        f"Use {expectation.winner_name(summary)}.",
        f"Expect {expect}, against the baseline's {baseline}.",
        *expectation.paragraphs(summary),
        *filter(None, [" ".join(choice)]),
    ]


def _ensemble(summary: Summary) -> Iterator[str]:
    winner, measure = summary["winner"], measure_of(summary)
    records = {entry["model"]: entry for entry in summary["leaderboard"]}
    lead, single = winner["lead"], records[winner["lead"]["over"]]
    members = joined([f"{name} ({share:.0%})" for name, share in winner["settings"].items()])
    if len(winner["settings"]) > 1:
        yield f"The ensemble is made of {members}."
    else:
        yield f"The ensemble gives all its weight to {next(iter(winner['settings']))}."
    if list(winner["settings"]) == [single["model"]] and lead["low"] == lead["high"] == 0:
        yield f"It takes {_time(single)} a row of a batch."
        return
    if lead["real"]:
        judged = "the ensemble's lead over it is real"
    elif lead["high"] < 0:
        judged = "on these rows the ensemble is behind it"
    else:
        judged = "the data cannot tell the ensemble from it"
    score = measure.text(single["score"])
    yield f"The best single family is {single['model']}, at {score}; {judged} ({measure.gap(lead)})."
    own, other = _time(records[winner["model"]]), _time(single)
    if not lead["real"] and _is_much_cheaper(single, records[winner["model"]]):
        yield f"It is also far cheaper to run: {other} a row of a batch, against the ensemble's {own}."
    else:
        yield f"It takes {other} a row of a batch, and the ensemble {own}."


def _single(summary: Summary) -> Iterator[str]:
    winner, scored = summary["winner"], scored_records(summary)
    if winner["settings"]:
        yield f"Its setting is {settings_text(winner['settings'])}."
    in_full = [entry for entry in scored if not is_dropped(entry)]
    tied = [entry for entry in scored if entry["tied_with_best"]]
    others = [entry["model"] for entry in tied if entry["model"] != winner["model"]]
    if others and len(others) == len(tied):
        yield f"It was chosen before the test rows were scored, and on those {joined(others)} did clearly better."
    elif others:
        yield f"The data cannot tell it from {joined(others)}."
        yield from _cheapest(tied)
    elif len(in_full) > 1:
        which = "" if in_full == scored else " that was not dropped early"
        yield f"Its lead over every other model{which} is real."


def _cheapest(tied: list[Summary]) -> Iterator[str]:
    first, second, *_ = sorted(tied, key=lambda entry: entry["predict_seconds_per_row"])
    if _is_much_cheaper(first, second):
        yield f"Of these {first['model']} is by far the cheapest to run, at {_time(first)} a row of a batch."


def _is_much_cheaper(first: Summary, second: Summary) -> bool:
    own, other = first["predict_seconds_per_row"], second["predict_seconds_per_row"]
    return bool(other >= max(MUCH_CHEAPER * own, own + LEAST_SAVING))


def _time(entry: Summary) -> str:
    return duration(entry["predict_seconds_per_row"])
