"""What the winner relies on: which columns, how its answer moves with them, and a linear model's coefficients."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Array
from foldwise.failure import Failure
from foldwise.model.coefficients import Coefficients
from foldwise.model.effects import Effect
from foldwise.model.explanation import Explanation
from foldwise.model.importance import Importance
from foldwise.report.blocks import Axis, Block, Chart, Heat, Intervals, Line, Plot, Section, Span, Text, styled
from foldwise.report.measure import measure_of
from foldwise.report.text import Summary, number, shortened
from foldwise.wording import listed

MOST_SHOWN, MOST_TOGETHER, MOST_LINES = 12, 3, 6
STOPPED = Failure("the run was stopped first. Repeat its command to go on")
VERBS = {"up": "raises", "down": "lowers"}
UNITS = {
    "log odds": "the log odds",
    "score": "the score",
    "target": "the answer",
    "log target": "the answer's logarithm",
}


def section(found: Explanation | None, summary: Summary, labels: Sequence[str]) -> Section:
    blocks = [_importance(found.importance if found else STOPPED, summary, labels)]
    if found is not None:
        blocks += _effects(found.effects, summary, labels)
        blocks += [_coefficients(found.coefficients, labels)] if found.coefficients and found.coefficients.terms else []
    return Section("Its reasons", "These describe the model, and not what causes what.", blocks, small=True)


def _importance(found: Importance | Failure, summary: Summary, labels: Sequence[str]) -> Block:
    title = "What it relies on"
    if isinstance(found, Failure):
        return Text(title, f"Not measured: {found.cause}.", wide=True)
    part, falls = "patch of pixels" if found.patches else "column", found.falls[:, 0]
    axis, caption = _method(found, summary, part)
    if not found.patches and (columns := len(summary["data"]["features"])) > len(found.names):
        caption += f" Of {columns:,} columns, the {len(found.names)} that go most with the target were tried."
    if not (falls > 0).any():
        return Text(title, f"{caption} No shuffle lowered the score, so no single {part} is needed.", wide=True)
    if found.patches:
        return _patches(title, caption, falls.reshape(found.patches))

    def span(at: int, names: list[str]) -> Span:
        fall, low, high = found.falls[at]
        return Span(_set_name(names), fall, low, high, low > 0, [f"{fall:+.3f}", _direction(found, at, labels)])

    spans = [span(at, names) for at, names in found.ranked()[:MOST_SHOWN]]
    if found.held_out:
        caption += " Hollow points may be chance."
    if found.together:
        caption += " Columns that carry the same information were shuffled as one."
    headers = ["fall" if found.held_out else "movement"]
    if any(found.directions):
        headers.append("direction")
    return Intervals(title, caption, name="importance", spans=spans, axis=axis, headers=headers, reference=0, wide=True)


def _method(found: Importance, summary: Summary, part: str) -> tuple[str, str]:
    """The axis's label, and a sentence on how it was measured."""
    when = f"when one {part} is shuffled" + (f", over {found.rounds} shuffles" if found.rounds > 1 else "")
    if not found.held_out:
        share = "as a share of the target's variance. It is not a score"
        return "movement", f"How far its answers for {found.rows:,} rows move {when}, {share}."
    if found.measure is None:  # a run of format 1
        measure = measure_of(summary)
        change = f"{'rise' if measure.is_loss else 'fall'} in {measure.label}"
    else:
        change = "fall in R² of its probabilities" if summary["data"]["classes"] else "fall in R²"
    return change, f"The {change} on {found.rows:,} held-out rows {when}."


def _set_name(names: list[str]) -> str:
    if len(names) <= MOST_TOGETHER:
        return " + ".join(names)
    return f"{' + '.join(names[: MOST_TOGETHER - 1])} + {len(names) - MOST_TOGETHER + 1} more"


def _direction(found: Importance, at: int, labels: Sequence[str]) -> str:
    """Of the first column of a set."""
    direction = found.directions[at] if found.directions else ""
    if direction in ("", "mixed"):
        return direction
    answer = f'"{shortened(labels[found.classes[at]], 16)}"' if found.classes else "the answer"
    return f"more {VERBS[direction]} {answer}" if direction in VERBS else f"{answer} {shortened(direction, 32)}"


def _patches(title: str, caption: str, falls: Array) -> Heat:
    rows, columns = ([str(each + 1) for each in range(count)] for count in falls.shape)
    return Heat(
        title,
        f"{caption} The map is laid out as the image is.",
        name="importance",
        rows=rows,
        columns=columns,
        shades=(falls / falls.max()).clip(0),
        texts=[[f"{fall:.3f}" if fall >= 0.0005 else "" for fall in line] for line in falls],
    )


def _effects(effects: Sequence[Effect], summary: Summary, labels: Sequence[str]) -> list[Chart]:
    """They share one range, so that a slight effect looks slight."""
    drawn = [each.answers[:, _outputs(each)] for each in effects]
    ends = (min(each.min() for each in drawn), max(each.max() for each in drawn)) if drawn else (0, 1)
    return [_effect(each, summary, labels, ends) for each in effects]


def _outputs(effect: Effect) -> list[int]:
    """Each of a few classes, or else the one output that speaks for the rest."""
    count = effect.answers.shape[1]
    return list(range(count)) if 2 < count <= MOST_LINES else [effect.shown]


def _effect(effect: Effect, summary: Summary, labels: Sequence[str], ends: tuple[float, float]) -> Chart:
    outputs, name = _outputs(effect), f"effect:{effect.column}"
    if not labels:
        answer = f"predicted {summary['data']['target']}"
    else:
        answer = "probability" if outputs[1:] else f'probability of "{labels[effect.shown]}"'
    caption = f"The mean {answer}, at each value."
    if effect.together:
        caption += f" {listed(effect.together, MOST_TOGETHER)} moved with it."
    if effect.kind == "category":
        answers, like = effect.answers[:, outputs], 1.0 if labels else ends[1] - ends[0]
        return Heat(
            effect.column,
            caption,
            name=name,
            rows=[f"{level} ({share:.0%})" for level, share in zip(effect.levels, effect.shares, strict=True)],
            columns=[labels[each] for each in outputs] if labels else ["answer"],
            shades=(answers - ends[0]) / (ends[1] - ends[0] or 1),
            texts=[[f"{each:.2f}" if labels else number(each, like=like) for each in line] for line in answers],
            row_title="value (rows)",
        )
    lines = [
        Line(labels[each] if outputs[1:] else "", effect.values, effect.answers[:, each], dots="filled", **styled(at))
        for at, each in enumerate(outputs)
    ]
    return Plot(effect.column, caption, name=name, lines=lines, x=_along(effect), y=Axis(answer, holds=ends))


def _along(effect: Effect) -> Axis:
    first, last = effect.values[[0, -1]]
    if effect.kind == "date":
        days = np.linspace(first, last, 7)[[1, 5]].round()
        return Axis(effect.column, ticks={day: str(np.datetime64(int(day), "D")) for day in days})
    return Axis(effect.column, "log" if 0 < 100 * first < last else "linear")


def _coefficients(found: Coefficients, labels: Sequence[str]) -> Chart:
    terms, per_spread = found.terms[:MOST_SHOWN], found.per_spread[:MOST_SHOWN]
    title, largest = f"Coefficients of {found.model}", np.abs(per_spread).max()
    of = f' of "{labels[found.classes[0]]}"' if len(found.classes) == 1 else ""
    caption = f"What one standard deviation more of each term adds to {UNITS[found.unit]}{of}."
    if labels:
        caption += " They are the model's own, before calibration."
    if not found.is_winner:
        caption += " This is the ensemble's heaviest linear member."
    if len(terms) < found.count:
        caption += f" These are the largest {len(terms)} of {found.count:,}."
    if per_spread.shape[1] > 1:
        shown = np.sort(np.argsort(-np.abs(per_spread).max(axis=0), kind="stable")[:MOST_SHOWN])
        return Heat(
            title,
            caption + " Larger ones are shaded deeper, whatever their sign.",
            name="coefficients",
            rows=terms,
            columns=[labels[found.classes[each]] for each in shown],
            shades=np.abs(per_spread[:, shown]) / (largest or 1),
            texts=[[number(each, "+", like=largest) for each in line] for line in per_spread[:, shown]],
            wide=True,
        )
    spans = [
        Span(
            term,
            size,
            min(0, size),
            max(0, size),
            cells=[number(size, "+", like=largest), number(unit, "+", like=abs(unit))],
        )
        for term, size, unit in zip(terms, per_spread[:, 0], found.per_unit[:, 0], strict=False)
    ]
    axis, headers = "for one standard deviation", ("per sd", "per unit")
    return Intervals(
        title, caption, name="coefficients", spans=spans, axis=axis, headers=headers, reference=0, wide=True
    )
