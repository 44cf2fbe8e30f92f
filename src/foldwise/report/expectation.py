"""What to expect of the winner, in plainer terms than a metric's. `compare` and `tune` both say it."""

from collections.abc import Iterator

from foldwise.report.measure import measure_of, measures_of, named
from foldwise.report.records import is_regression
from foldwise.report.text import Summary, number, p_text, share_text, threshold_text
from foldwise.stats.bounds import ALPHA
from foldwise.stats.metrics import VALUE_METRICS
from foldwise.wording import counted, joined

FEW = 10  # of 1,000 rows; smaller counts get a decimal


def winner_name(summary: Summary) -> str:
    return "the ensemble" if "lead" in summary["winner"] else summary["winner"]["model"]


def figure(summary: Summary) -> str:
    """The one figure to quote."""
    winner, measure = summary["winner"], measure_of(summary)
    return f"{measure.label} of about {measure.text(winner['score'])} on new rows ({interval(summary)})"


def interval(summary: Summary) -> str:
    measure = measure_of(summary)
    return f"95% interval {measure.span(summary['winner'])}{'; lower is better' if measure.is_loss else ''}"


def paragraphs(summary: Summary) -> list[str]:
    outcome = [*_counts(summary), *_decision(summary), *_errors(summary)]
    checks = [*_shared_rows(summary), *(against(summary, each) for each in summary.get("against", ()))]
    return [" ".join(sentences) for sentences in (outcome, [*checks, *permutations(summary)]) if sentences]


def _counts(summary: Summary) -> Iterator[str]:
    if (counts := summary["winner"].get("per_1000_rows")) is None:
        return
    # The parts are rounded before they are added, so that the sentence adds up.
    decimals = int(0 < counts["found"] + counts["missed"] < FEW)
    found, missed, alarms = (round(counts[kind], decimals) for kind in ("found", "missed", "false_alarms"))

    def rows(count: float) -> str:
        return f"{count:,.{decimals}f}"

    weighted = ", by weight," if "weights" in summary["data"] else ""
    yield (
        f'Of 1,000 rows{weighted} it flags {rows(found + alarms)} as "{summary["positive"]}", {rows(alarms)} of them '
        f"falsely. Of the {rows(found + missed)} that truly are, it finds {rows(found)} and misses {rows(missed)}."
    )


def _decision(summary: Summary) -> Iterator[str]:
    winner = summary["winner"]
    if "threshold" in winner and winner["threshold"] != 0.5:
        yield f"A row is flagged when its probability is above {threshold_text(winner['threshold'])}."
    for name, floor in summary.get("at_least", {}).items():
        measure = measure_of(summary, name)
        yield f"Its {measure.label} is {measure.with_span(winner['metrics'][name])}, for a floor of {floor:g}."


def _errors(summary: Summary) -> Iterator[str]:
    if not is_regression(summary):
        return
    winner = summary["winner"]
    errors = [each for each in measures_of(summary)[1:] if each.is_loss and each.name in VALUE_METRICS]
    sizes = joined([f"its {each.label} is {each.text(winner['metrics'][each.name]['score'])}" for each in errors])
    yield f'In the units of "{summary["data"]["target"]}", {sizes}.'
    ranges = winner["prediction_interval"]
    width = number(ranges["median_width"], like=ranges["median_width"])
    yield (
        f"Its {ranges['coverage']:.0%} prediction intervals are typically {width} wide, and held the true value "
        f"for {share_text(ranges['covered'])} of held-out rows."
    )


def _shared_rows(summary: Summary) -> Iterator[str]:
    if shared := summary["winner"].get("with_shared_rows"):
        yield f"Counting test rows that are not new, it would score {measure_of(summary).text(shared['score'])}."


def against(summary: Summary, rival: Summary) -> str:
    measure = named(rival["metric"], rival["label"], rival["winner"]["score"])
    if rival["real"]:
        judged = f'It clearly beats "{rival["column"]}"'
    elif rival["lead"]["high"] < 0:
        judged = f'It is clearly worse than "{rival["column"]}"'
    else:
        judged = f'The data cannot tell it from "{rival["column"]}"'
    scores = f"{measure.label} {measure.text(rival['winner']['score'])} against {measure.text(rival['score'])}"
    return f"{judged}: {scores} ({measure.gap(rival['lead'])}; {p_text(rival['p'])})."


def permutations(summary: Summary) -> Iterator[str]:
    if (test := summary.get("permutations")) is None:
        return
    if not test["count"]:
        yield "The budget left no time for the permutation test."
        return
    as_good = round(test["p"] * (1 + test["count"])) - 1
    runs = counted(test["count"], "run")
    yield f"Of {runs} with the target shuffled, {as_good or 'none'} scored as well ({p_text(test['p'])})."
    if 1 / (1 + test["count"]) > ALPHA:
        yield f"So few runs cannot give a p of {ALPHA:g} or less."
