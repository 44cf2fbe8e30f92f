"""Imports run one way."""

import ast
from pathlib import Path

import pytest

import foldwise

ROOT = Path(foldwise.__file__).parent
LAYERS = [
    *("errors", "wording", "sklearn_private", "stored", "arrays", "devices", "workers"),
    *("solvers", "stats", "data", "engine", "families", "dropins", "report", "studies"),
    *("progress", "console", "cli", "__main__", "__init__"),
]
UNAWARE_OF = {
    "data": {"solvers", "stats"},
    "stats": {"solvers"},
    "engine": {"solvers"},
    "report": {"engine", "families"},
}


def layers_imported(node):
    """At any depth, but for those that only a type checker sees."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return set()
    if isinstance(node, ast.ImportFrom):
        names = (f"{node.module}.{each.name}".split(".") for each in node.names)
        return {name[1] for name in names if name[0] == "foldwise"} - {"__version__"}
    return set().union(*map(layers_imported, ast.iter_child_nodes(node)))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_beneath_it(layer):
    files = [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]
    imported = set().union(*(layers_imported(ast.parse(path.read_text("utf-8"))) for path in files))
    assert files and imported <= set(LAYERS[: LAYERS.index(layer) + 1]) - UNAWARE_OF.get(layer, set())


def test_every_module_is_in_a_layer():
    assert {path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")} == set(LAYERS)
