"""Counts and lists as a sentence has them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def listed(items: Sequence[object], most: int = 5) -> str:
    """The first few items, quoted."""
    shown = ", ".join(f'"{str(item)[:60]}"' for item in items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown
