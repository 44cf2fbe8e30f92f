"""A policy decides what to do next, and the scheduler does it.

A policy is a generator. It yields a step, is resumed with that step's outcome, and in the end returns its result.
It takes steps through the three functions here, as in `table = yield from fill(requests)`.
"""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any

from foldwise.engine.plan import Request
from foldwise.engine.table import ResultsTable
from foldwise.workers import Workers


@dataclass(frozen=True)
class Fill:
    requests: list[Request]


@dataclass(frozen=True)
class Call:
    function: Callable[[Workers], Any]
    key: object | None


@dataclass(frozen=True)
class Together:
    policies: list[Generator[Any, Any, Any]]


type Step = Fill | Call | Together
type Policy[Value] = Generator[Step, Any, Value]


def fill(requests: Iterable[Request]) -> Policy[ResultsTable]:
    """The results table, once it meets these requests."""
    return (yield Fill(list(requests)))


def call[Value](function: Callable[[Workers], Value], key: object | None = None) -> Policy[Value]:
    """Work that is no sweep, such as a refit. A run stores it under `key`, which holds all that it depends on."""
    return (yield Call(function, key))


def together[Value](policies: Iterable[Policy[Value]]) -> Policy[list[Value]]:
    """The results of policies that run side by side."""
    return (yield Together(list(policies)))
