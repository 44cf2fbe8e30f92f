"""A study's standings before it has ended."""

from collections.abc import Mapping

from rich.cells import cell_len

from foldwise.report.measure import named
from foldwise.report.text import inert
from foldwise.stats.intervals import Interval


def standings_text(standings: Mapping[str, tuple[Interval | float, int]], metric: str = "score") -> str:
    """Best first. A bare score is one that the family was tuned on."""

    def value(name: str) -> float:
        score, _ = standings[name]
        return score.value if isinstance(score, Interval) else score

    measure = named(metric, typical=max(map(value, standings), default=None))
    width, lines = max((cell_len(inert(name)) for name in standings), default=0), []
    for name in sorted(standings, key=value, reverse=True):
        score, rows = standings[name]
        sureness = measure.span(vars(score)) if isinstance(score, Interval) else "in tuning"
        padding = " " * (width - cell_len(inert(name)))
        lines.append(f"{inert(name)}{padding}  {measure.text(value(name)):>7}  {sureness:>16}  {rows:>9,} rows")
    return "\n".join(lines)
