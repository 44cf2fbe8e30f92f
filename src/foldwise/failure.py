"""The value that stands where a result is missing."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Failure:
    cause: str

    @classmethod
    def of(cls, error: Exception) -> Self:
        return cls(describe(error))


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}"
