"""The families. Each public module here lists its own in `FAMILIES`, so adding one is one new file."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from foldwise.arrays import TaskKind
from foldwise.engine.family import Family


def built_in(task: TaskKind = "classification") -> dict[str, Family]:
    """Every family for the task by name, cheapest first."""
    return _built_in(task)


@cache
def _built_in(task: TaskKind) -> dict[str, Family]:
    names = (module.name for module in iter_modules(__path__) if not module.name.startswith("_"))
    found = [family for name in names for family in import_module(f"{__name__}.{name}").FAMILIES]
    found.sort(key=lambda family: (family.cost, family.name))
    return {family.name: family for family in found if family.task == task}
