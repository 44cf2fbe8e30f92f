"""Compile side by side, in child processes that fill the cache.

Numba compiles under one lock and holds the GIL, so threads gain nothing. Instead, a thread that needs code which
is not in the cache asks a child for that very signature, waits, and loads it. The other threads go on meanwhile.
A child works only while a thread waits for it, so a study uses no more cores than it has threads.
"""

import gc
import os
import pickle
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock, Semaphore, Thread
from typing import Any

import numba
from numba.core import event

from foldwise.errors import Cancelled
from foldwise.workers import Shared

WAITING = "foldwise:compile"  # a Numba event, which lasts while a thread waits for a child

# A child imports from where its parent does, and nothing of the user's script. It leaves Ctrl-C to its parent.
_CHILD = f"""
import sys
sys.path[:] = sys.argv[1:]
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
from {__name__} import serve
serve()
"""

_current: ContextVar[_Children | None] = ContextVar("compilers", default=None)


@contextmanager
def compiling_side_by_side(most: int) -> Iterator[None]:
    """Within this, up to `most` children compile for the caller and its workers. None starts until it is needed."""
    has_python = sys.executable and not getattr(sys, "frozen", False)  # a frozen program would start itself again
    children = _Children(most)
    token = _current.set(children if most > 1 and has_python else None)
    try:
        yield
    finally:
        _current.reset(token)
        children.end()


def compile_with_help(dispatcher: Any, signature: Any) -> Any:
    """Stands in for a dispatcher's `compile`, which loads what a child has made, and compiles what none has."""
    if (children := _current.get()) is not None:
        children.fill_cache(dispatcher, signature)
    with _collector_paused:
        return type(dispatcher).compile(dispatcher, signature)


def _pause_collector() -> bool:
    was_running = gc.isenabled()
    gc.disable()
    return was_running


def _resume_collector(was_running: bool, last: bool) -> None:
    if was_running and last:
        gc.enable()


# Compiling makes very many objects that last, and each collection would go over them again.
_collector_paused = Shared(_pause_collector, _resume_collector)


class _Children:
    def __init__(self, most: int) -> None:
        self._turns, self._lock = Semaphore(most), Lock()
        self._claims: dict[object, Lock] = defaultdict(Lock)  # so that threads which need the same code ask once
        self._started: list[Popen[bytes]] = []
        self._idle: list[Popen[bytes]] = []
        self._of_use, self._ended = True, False

    def fill_cache(self, dispatcher: Any, signature: Any) -> None:
        """After one failure, whatever its cause, the rest is left to this process, which can report it."""
        with self._lock:
            claim = self._claims[dispatcher, signature]
        with claim:
            if self._of_use and not _is_cached(dispatcher, signature):
                with self._turns, event.trigger_event(WAITING), suppress(OSError):
                    self._ask((dispatcher.py_func.__module__, dispatcher.py_func.__name__, signature))
                if not _is_cached(dispatcher, signature):
                    self._of_use = False
        if self._ended:  # a thread that Ctrl-C or the budget left behind must not start compiling
            raise Cancelled

    def _ask(self, request: tuple[str, str, Any]) -> None:
        with self._lock:
            if self._ended:
                return
            if not self._idle:
                self._started.append(_start_child())
                self._idle.append(self._started[-1])
            child: Any = self._idle.pop()
            child.stdin.write(pickle.dumps(request))
        with suppress(ValueError):  # the pipe was closed by `end`
            if child.stdout.read(1):
                self._idle.append(child)

    def end(self) -> None:
        with self._lock:
            self._ended = True
        for child in self._started:
            with child:  # which closes its pipes and waits for it
                child.kill()


def _is_cached(dispatcher: Any, signature: Any) -> bool:
    return bool(dispatcher._cache.holds(signature, dispatcher.targetctx))


def _start_child() -> Popen[bytes]:
    environment = os.environ | {"NUMBA_CACHE_DIR": numba.config.CACHE_DIR, "OPENBLAS_NUM_THREADS": "1"}
    line = [sys.executable, "-c", _CHILD, *map(str, sys.path)]
    return Popen(line, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)


def serve() -> None:
    """A child's life. It keeps reading while it compiles, and so ends at once if its parent is killed."""
    gc.disable()  # for its imports too, since it is short-lived
    sys.stdout = sys.stderr  # the real one carries the answers
    try:
        while True:
            Thread(target=_answer, args=pickle.load(sys.stdin.buffer)).start()
    finally:
        os._exit(0)


def _answer(module: str, name: str, signature: Any) -> None:
    try:
        getattr(import_module(module), name).compile(signature)
    finally:
        os.write(1, b".")
