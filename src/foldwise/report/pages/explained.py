"""What was measured for the page alone: the worst mistakes, and losses by epoch."""

from collections.abc import Iterator, Mapping, Sequence

from foldwise.failure import Failure
from foldwise.model.explanation import Explanation
from foldwise.model.mistakes import Mistakes
from foldwise.report.blocks import Axis, Block, Gallery, Line, Plot, Table, Text, styled
from foldwise.report.records import is_regression
from foldwise.report.text import Summary, number, shortened
from foldwise.wording import counted

COUNTING = "Rows count from 1, without the header."


def mistakes(found: Mistakes, labels: Sequence[str]) -> Block:
    title = "Most confidently wrong"
    if not len(found.rows):
        return Text(title, "No held-out row was answered wrongly.")
    told = {
        "true": [labels[each] for each in found.truth],
        "predicted": [labels[each] for each in found.answers],
        "sure": [f"{min(each, 0.99):.0%}" for each in found.confidence],
    }
    if found.images is None:
        return _rows_table(title, f"Check these rows' labels. {COUNTING}", found, told)
    names = [
        (f"{truth}, not {answer}", f"row {row + 1:,}, {sure}")
        for row, truth, answer, sure in zip(found.rows, *told.values(), strict=True)
    ]
    caption = f"Each one's label, then the answer given and its confidence. Check these rows' labels. {COUNTING}"
    return Gallery(title, caption, name="mistakes", images=found.images, labels=names)


def largest_errors(found: Mistakes, summary: Summary) -> Block:
    title = "Largest errors"
    if not len(found.rows):
        return Text(title, "Every held-out row was answered exactly.")
    spread = min(summary["data"]["target_range"]["sd"], found.confidence.max())
    told = {
        "true": [number(each, like=spread) for each in found.truth],
        "predicted": [number(each, like=spread) for each in found.answers],
        "residual": [number(each, "+", like=spread) for each in found.truth - found.answers],
    }
    return _rows_table(title, f"Check these rows' values. {COUNTING}", found, told)


def _rows_table(title: str, caption: str, found: Mistakes, told: Mapping[str, list[str]]) -> Table:
    """An identifier is never cut short, since it is there to be looked up."""
    where = [("row", [f"{row + 1:,}" for row in found.rows]), *found.identifiers.items()]
    cells = [(name, [shortened(cell, 24) for cell in column]) for name, column in found.cells.items()]
    headers, columns = zip(*where, *told.items(), *cells, strict=True)
    rows, numbers = list(zip(*columns, strict=True)), range(len(where), len(headers))
    return Table(title, caption, headers=headers, rows=rows, numbers=numbers, wide=True)


def epochs(name: str, explanation: Explanation | None, summary: Summary) -> Iterator[Block]:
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
        x, y = Axis("epoch", "count"), Axis("mean squared error" if is_regression(summary) else "loss")
        if is_regression(summary):
            caption += " Errors are on the scale that it trains on, where the target's spread is 1."
        yield Plot(title, caption, name=f"epochs:{name}", lines=lines, x=x, y=y)
