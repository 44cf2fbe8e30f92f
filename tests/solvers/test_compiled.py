"""The cache and the children that fill it, on a copy of the modules that set them up, beside small solvers."""

import gc
import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core import event

from foldwise import errors, workers
from foldwise.solvers import code_cache, compiled, compilers

HELPER = "from foldwise.solvers.compiled import inner\n\n@inner\ndef step():\n    return {}\n"
SOLVER = """
from foldwise.solvers.compiled import compiled
from foldwise.solvers.deep.helper import step

@compiled
def solve(x):
    return x + step()
"""
SCRIPT = """
import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from foldwise.solvers.compilers import compiling_side_by_side
from foldwise.solvers.solver import solve

children = []
sys.addaudithook(lambda name, call: name == "subprocess.Popen" and "serve()" in str(call[1]) and children.append(name))
{before}
with compiling_side_by_side({most}), ThreadPoolExecutor({threads}) as pool:
    answers = [pool.submit(copy_context().run, solve, x) for x in {inputs}]
print(*(each.result() for each in answers), "compiled" if solve.stats.cache_misses else "loaded", len(children))
"""
# A child that imports this solver hangs, with a pipe held open.
ENDLESS = """
import sys, time
if sys.argv[0] == "-c":
    pipe = open("pipe", "w")
    time.sleep(60)
"""
LEFT_BEHIND = """
import signal, threading, time
from contextvars import copy_context
from foldwise.solvers.compilers import compiling_side_by_side
from foldwise.solvers.solver import solve

signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
threading.excepthook = lambda raised: print(raised.exc_type.__name__)
try:
    with compiling_side_by_side(2):
        thread = threading.Thread(target=copy_context().run, args=(solve, 1))
        thread.start()
        time.sleep(60)
except KeyboardInterrupt:
    thread.join()
"""
needs_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix's limits, pipes and signals")


@pytest.fixture
def solvers(tmp_path):
    folder = tmp_path / "foldwise" / "solvers"
    (folder / "deep").mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    for module in (errors, workers):
        shutil.copy(module.__file__, folder.parent)
    for module in (code_cache, compiled, compilers):
        shutil.copy(module.__file__, folder)
    (folder / "solver.py").write_text(SOLVER)
    (folder / "deep" / "helper.py").write_text(HELPER.format(1))
    return folder


def start(solvers: Path, script: str):
    site = solvers.parents[1]
    (home := site / "home").touch()  # a file, in which not even root can make a folder
    (site / "script.py").write_text(script)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(
        [sys.executable, "-B", "script.py"], cwd=site, env=environment | {"HOME": str(home)}, **streams
    )


def run(solvers: Path, before="", most=1, inputs=(1,), threads=5):
    """The answers, whether this process compiled any code, and how many children it started."""
    return (
        start(solvers, SCRIPT.format(before=before, most=most, inputs=inputs, threads=threads)).communicate()[0].strip()
    )


def test_code_is_kept_until_any_solver_changes(solvers):
    assert run(solvers) == "2 compiled 0"
    os.utime(solvers / "solver.py", (0, 0))
    assert run(solvers, most=2) == "2 loaded 0"
    (solvers / "deep" / "helper.py").write_text(HELPER.format(5))
    assert run(solvers) == "6 compiled 0"


def test_children_compile_each_signature_once_and_side_by_side(solvers):
    assert run(solvers, most=2, inputs=[1, 1, 0.5, 1j, 0.5]) == "2 2 1.5 (1+1j) 1.5 loaded 2"
    assert len(list(solvers.rglob("*.nbi"))) == 3  # no index is shared, so no two writers can mix up their code


@pytest.mark.parametrize("running", [True, False])
def test_the_collector_rests_while_compiling_and_is_left_as_it_was(running):
    meanwhile = []

    class Watcher(event.Listener):
        def on_start(self, _):
            meanwhile.append(gc.isenabled())

        def on_end(self, _): ...

    (gc.enable if running else gc.disable)()
    with event.install_listener("numba:compile", Watcher()):
        compilers.compile_with_help(numba.njit(lambda x: x), (numba.int64,))
    after = gc.isenabled()
    gc.enable()
    assert (meanwhile, after) == ([False], running)


def test_nowhere_to_write(solvers):
    (solvers / "__pycache__").touch()
    assert run(solvers, most=2) == "2 compiled 0"


@needs_unix
def test_a_full_disk_is_tried_by_one_child(solvers):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(solvers, full, most=2, inputs=[1, 0.5], threads=1) == "2 1.5 compiled 1"


@pytest.mark.parametrize(("before", "tries"), [("sys.executable = 'missing'", 1), ("sys.frozen = True", 0)])
def test_without_a_python_to_start(solvers, before, tries):
    assert run(solvers, before, most=2) == f"2 compiled {tries}"


@needs_unix
@pytest.mark.parametrize(("ending", "printed"), [("SIGINT", "Cancelled\n"), ("SIGKILL", "")])
def test_a_busy_child_ends_with_its_parent(solvers, ending, printed):
    (solvers / "solver.py").write_text(ENDLESS + SOLVER)
    os.mkfifo(path := solvers.parents[1] / "pipe")
    parent = start(solvers, LEFT_BEHIND)
    with path.open() as pipe:  # which waits for the child
        parent.send_signal(getattr(signal, ending))
        assert select.select([pipe], [], [], 20)[0]  # the child's end has closed
    assert parent.communicate()[0] == printed
