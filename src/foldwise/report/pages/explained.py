"""What was measured for the page alone: the columns that matter, the worst mistakes, and losses by epoch."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.cells import cell_len

from foldwise.arrays import Array
from foldwise.failure import Failure
from foldwise.model.explanation import Explanation
from foldwise.model.importance import Importance
from foldwise.model.mistakes import Mistakes
from foldwise.report.blocks import Axis, Block, Gallery, Heat, Intervals, Line, Plot, Span, Table, Text, styled
from foldwise.report.terminal import Summary
from foldwise.report.text import metric_name, number, shortened
from foldwise.wording import counted

MOST_SHOWN = 12
HALF_PAGE = 72  # characters


def importance(found: Importance | Failure, summary: Summary) -> Block:
    title, metric = "What it relies on", metric_name(summary)
    if isinstance(found, Failure):
        return Text(title, f"Not measured: {found.cause}.")
    part, falls = "patch of pixels" if found.patches else "column", found.falls[:, 0]
    caption = f"The fall in {metric} on {found.rows:,} held-out rows when one {part} is shuffled"
    caption += f", over {found.rounds} shuffles." if found.rounds > 1 else "."
    if not found.patches and (columns := len(summary["data"]["features"])) > len(found.names):
        caption += f" Of {columns:,} columns, the {len(found.names)} that differ most between the classes were tried."
    if not (falls > 0).any():
        return Text(title, f"{caption} No shuffle lowered the score, so no single {part} is needed.")
    if found.patches:
        return _patches(title, caption, falls.reshape(found.patches))
    spans = [
        Span(found.names[at], *found.falls[at], strong=found.falls[at, 1] > 0, cells=[f"{falls[at]:+.3f}"])  # type: ignore[misc]
        for at in np.argsort(-falls, kind="stable")[:MOST_SHOWN]
    ]
    caption += " Hollow points may be chance. Columns that say the same thing cover for each other."
    return Intervals(
        title, caption, name="importance", spans=spans, axis=f"fall in {metric}", headers=["fall"], reference=0
    )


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


def mistakes(found: Mistakes, labels: Sequence[str]) -> Block:
    title, caption = "Most confidently wrong", "Check these rows' labels. Rows count from 1, without the header."
    if not len(found.rows):
        return Text(title, "No held-out row was answered wrongly.")
    told = [
        (f"{row + 1:,}", labels[truth], labels[answer], f"{min(confidence, 0.99):.0%}")
        for row, truth, answer, confidence in zip(found.rows, found.truth, found.answers, found.confidence, strict=True)
    ]
    if found.images is not None:
        names = [(f"{truth}, not {answer}", f"row {row}, {sure}") for row, truth, answer, sure in told]
        caption = f"Each one's label, then the answer given and its confidence. {caption}"
        return Gallery(title, caption, name="mistakes", images=found.images, labels=names)
    rows = [(*each, *(shortened(cells[at], 24) for cells in found.cells.values())) for at, each in enumerate(told)]
    headers = ("row", "true", "predicted", "sure", *found.cells)
    wide = sum(2 + max(map(cell_len, column)) for column in zip(headers, *rows, strict=True)) > HALF_PAGE
    return Table(title, caption, headers=headers, rows=rows, numbers=range(3, len(headers)), wide=wide)


def largest_errors(found: Mistakes) -> Block:
    rows = [
        (f"{row + 1:,}", number(truth), number(answer), number(answer - truth, "+"))
        for row, truth, answer in zip(found.rows, found.truth, found.answers, strict=True)
    ]
    return Table("Largest errors", headers=("row", "true", "predicted", "error"), rows=rows, numbers=(1, 2, 3))


def epochs(name: str, explanation: Explanation | None) -> Iterator[Block]:
    """Nothing, unless the family is a network."""
    title, found = f"{name}, loss by epoch", explanation.epochs.get(name) if explanation else None
    if isinstance(found, Failure):
        yield Text(title, f"Not measured: {found.cause}.")
    elif found is not None:
        losses = {"training rows": found.training, "held-out rows": found.held_out}
        lines = [
            Line(label, range(1, len(each) + 1), each, dots="none" if each[1:] else "filled", **styled(position))
            for position, (label, each) in enumerate(losses.items())
        ]
        caption = f"The chosen setting, trained on {counted(found.rows, 'row')} of one split."
        yield Plot(title, caption, name=f"epochs:{name}", lines=lines, x=Axis("epoch", "count"), y=Axis("loss"))
