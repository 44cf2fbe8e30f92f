"""scikit-learn's private names come through one module."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import foldwise
from foldwise import sklearn_private

SOURCES = sorted(Path(foldwise.__file__).parent.rglob("*.py"))


def imported(source):
    """Every dotted name that `source` imports, at any depth."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name for each in node.names)


def private(source):
    return [name for name in imported(source) if name.startswith("sklearn.") and "._" in name]


@pytest.mark.parametrize(
    "line", ["from sklearn.utils import _a", "from sklearn.utils._a import b", "def f():\n import sklearn._a"]
)
def test_a_private_import_is_seen(line):
    assert private(line)


def test_no_other_module_imports_a_private_name():
    assert not [(path.name, name) for path in SOURCES for name in private(path.read_text("utf-8"))]


def test_every_name_exists_and_is_needed():
    used = {name for path in SOURCES for name in imported(path.read_text("utf-8"))}
    for name in sklearn_private._HOMES:
        assert callable(getattr(sklearn_private, name))
        assert f"foldwise.sklearn_private.{name}" in used


def test_the_module_alone_does_not_import_scikit_learn():
    code = "import sys, foldwise.sklearn_private; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
