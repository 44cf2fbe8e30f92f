"""Numba's cache, on a copy of the two modules that set it up, beside two small solvers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from foldwise.solvers import code_cache, compiled

HELPER = "from foldwise.solvers.compiled import inner\n\n@inner\ndef step():\n    return {}\n"
SOLVER = """
from foldwise.solvers.compiled import compiled
from foldwise.solvers.deep.helper import step

@compiled
def solve(x):
    return x + step()
"""
SCRIPT = "from foldwise.solvers.solver import solve; print(solve(1), bool(solve.stats.cache_hits))"


@pytest.fixture
def solvers(tmp_path):
    folder = tmp_path / "foldwise" / "solvers"
    (folder / "deep").mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    for module in (code_cache, compiled):
        shutil.copy(module.__file__, folder)
    (folder / "solver.py").write_text(SOLVER)
    (folder / "deep" / "helper.py").write_text(HELPER.format(1))
    return folder


def run(solvers: Path, before=""):
    """The answer, and whether its code came from the cache."""
    site = solvers.parents[1]
    (home := site / "home").touch()  # a file, in which not even root can make a folder
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    command = [sys.executable, "-B", "-c", before + SCRIPT]
    done = subprocess.run(command, cwd=site, env=environment | {"HOME": str(home)}, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.strip()


def test_code_is_kept_until_any_solver_changes(solvers):
    assert run(solvers) == "2 False"
    os.utime(solvers / "deep" / "helper.py", (0, 0))
    assert run(solvers) == "2 True"
    (solvers / "deep" / "helper.py").write_text(HELPER.format(5))
    assert run(solvers) == "6 False"


def test_nowhere_to_write(solvers):
    (solvers / "__pycache__").touch()
    assert run(solvers) == "2 False"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a process's files")
def test_a_full_disk(solvers):
    assert run(solvers, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); ") == "2 False"
