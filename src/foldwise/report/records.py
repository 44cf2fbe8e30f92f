"""Questions that the terminal and the page both ask of a summary."""

from collections.abc import Iterable, Mapping

from foldwise.report.text import Summary, number
from foldwise.wording import counted

MOST_SUBGROUPS = 20


def is_regression(summary: Summary) -> bool:
    return summary["data"].get("task") == "regression"


def scored_records(summary: Summary) -> list[Summary]:
    return [entry for entry in summary["leaderboard"] if entry["score"] is not None]


def is_dropped(entry: Summary) -> bool:
    """Such a family was scored on fewer rows than the rest, so it is neither tied nor beaten."""
    return entry["score"] is not None and entry["difference"] is None


def best_record(summary: Summary) -> Summary:
    """The one that differences are measured from."""
    return next(entry for entry in scored_records(summary) if not is_dropped(entry))


def largest_subgroups(subgroups: list[Summary]) -> list[Summary]:
    """In their own order."""
    kept = sorted(range(len(subgroups)), key=lambda at: -subgroups[at]["rows"])[:MOST_SUBGROUPS]
    return [subgroups[at] for at in sorted(kept)]


def data_text(data: Summary) -> str:
    groups = f" in {data['groups']['count']:,} groups" if "groups" in data else ""
    rows = f"{data['rows']:,} {'weighted rows' if 'weights' in data else 'rows'}{groups}"
    if "target_range" in data:
        spread = target_range(data)
        target = f'and "{data["target"]}" from {spread["min"]} to {spread["max"]}'
    else:
        target = f'{len(data["classes"])} classes of "{data["target"]}"'
    return f"{rows}, {counted(len(data['features']), 'column')}, {target}."


def target_range(data: Summary) -> dict[str, str]:
    return {name: number(value, like=data["target_range"]["sd"]) for name, value in data["target_range"].items()}


def asides(entries: Iterable[Summary], skipped: Mapping[str, str]) -> dict[str, list[str]]:
    """Caps, failures and reasons for being left out, each with the names that it befell."""
    names: dict[str, list[str]] = {}
    for entry in entries:
        if aside := entry.get("note") or (entry["failure"] and f"failed, {' '.join(entry['failure'].split())}"):
            names.setdefault(aside, []).append(entry["model"])
    for name, reason in skipped.items():
        names.setdefault(f"left out; {reason}", []).append(name)
    return names
