"""Imports run one way, wherever they stand: in a function, or only for a type checker."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import foldwise

ROOT = Path(foldwise.__file__).parent
LAYERS = [
    *("version", "errors", "wording", "sklearn_private", "files", "stored_classes"),
    *("stored", "failure", "arrays", "devices", "workers"),
    *("solvers", "stats", "data", "problem", "engine", "families", "dropins", "model", "selection", "runs"),
    *("report", "studies", "testing", "progress", "console", "cli", "__main__", "__init__"),
]
UNAWARE_OF = {
    "data": {"solvers", "stats"},
    "stats": {"solvers"},
    "problem": {"solvers"},
    "engine": {"solvers"},
    "report": {"engine", "families", "selection"},
}
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}


def module_named(name):
    """The file that a name such as foldwise.data.load.load comes from."""
    parts = name.split(".")[1:]
    options = (".".join([*parts[:end], *init]) for end in range(len(parts), -1, -1) for init in ([], ["__init__"]))
    return next(each for each in options if each in MODULES)


def imports_of(module):
    names = []
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0
            names += [f"{node.module}.{each.name}" for each in node.names]
        elif isinstance(node, ast.Import):
            names += [each.name for each in node.names]
    return {module_named(name) for name in names if name.split(".")[0] == "foldwise"}


IMPORTS = {module: imports_of(module) for module in MODULES}


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_beneath_it(layer):
    imported = {each.split(".")[0] for module in MODULES if module.split(".")[0] == layer for each in IMPORTS[module]}
    assert imported <= set(LAYERS[: LAYERS.index(layer) + 1]) - UNAWARE_OF.get(layer, set())


def test_every_module_is_in_a_layer():
    assert {module.split(".")[0] for module in MODULES} == set(LAYERS)
