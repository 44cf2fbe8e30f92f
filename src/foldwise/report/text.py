"""Numbers, settings and users' text as they are shown to people."""

import re
from collections.abc import Mapping
from typing import Any

from rich.cells import cell_len, set_cell_size

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_METRICS = {"roc_auc": "ROC AUC", "f1": "F1", "f1_macro": "macro F1", "matthews_corrcoef": "MCC"}


def inert(text: object) -> str:
    """`text` with control characters spelt out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def shortened(text: str, cells: int) -> str:
    """For a chart, where text cannot wrap. A Japanese character takes two cells."""
    text = inert(text)
    return text if cell_len(text) <= cells else f"{set_cell_size(text, cells - 1).rstrip()}…"


def metric_name(summary: Mapping[str, Any]) -> str:
    return _METRICS.get(summary["metric"], summary["metric"].replace("neg_", "negative ").replace("_", " "))


def duration(seconds: float) -> str:
    for unit, size in (("min", 120), ("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.995 * size:
            amount = seconds / min(size, 60)
            return f"{amount:.{int(amount < 9.95)}f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def value_text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in settings.items())


def span(entry: Mapping[str, float], sign: str = "") -> str:
    return f"{number(entry['low'], sign)} to {number(entry['high'], sign)}"


def number(value: float, sign: str = "") -> str:
    """Three decimals for a share, and about four digits for an error in the target's units."""
    size = abs(value)
    return f"{value:{sign},.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"
