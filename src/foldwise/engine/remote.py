"""What runs on a Dask worker.

Work arrives as bytes that are opened only once the versions are known to match. A scheduler loads this module
too, so it imports nothing heavy.
"""

import pickle
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from foldwise.errors import Cancelled, InputError
from foldwise.version import __version__

if TYPE_CHECKING:
    from foldwise.engine.views import Views
    from foldwise.workers import Workers

_lock = Lock()
_running: WeakKeyDictionary[Workers, str] = WeakKeyDictionary()  # the session that each is working for


class Undone(Exception):
    """One task could not be done on the cluster. The others are not affected."""


class Parcel:
    """A study's data set. It travels packed, and each worker unpacks it once and keeps the splits that it encodes."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.packed,)

    def __sizeof__(self) -> int:
        return len(self.packed)

    def open(self) -> Views:
        from foldwise.engine.views import Views

        with _lock:
            if not hasattr(self, "_views"):
                self._views = Views(_unpack(self.packed))
        return self._views


@dataclass(frozen=True)
class Terms:
    """What a worker must know to take a task."""

    version: str
    device: str
    session: str


def call(parcel: Parcel, packed: bytes, terms: Terms) -> Any:
    """Call a packed function with the data's views, on one thread: Dask's own threads fill the cores."""
    from distributed import get_worker

    from foldwise.devices import choose_gpu
    from foldwise.workers import open_workers

    name = f'The worker "{get_worker().name}"'
    check_version(name, __version__, terms.version)  # it may have joined after the study began
    try:
        choose_gpu(terms.device)
    except InputError as error:
        raise InputError(f"{name} cannot take part. {error}") from None
    function, views = _unpack(packed), parcel.open()
    with open_workers(1, terms.device) as workers:
        with _lock:
            _running[workers] = terms.session
        try:
            return workers.watch(lambda: function(views, workers))
        except Cancelled:
            return None


def cancel(session: str) -> None:
    """Stop a session's running tasks, which Dask itself would let finish."""
    with _lock:
        for workers in [workers for workers, owner in _running.items() if owner == session]:
            workers.cancel()


def check_version(name: str, found: str | None, wanted: str) -> None:
    if found != wanted:
        has = f"foldwise {found}" if found else "no foldwise"
        raise InputError(f"{name} has {has}, and this study runs {wanted}. Install foldwise=={wanted} there.")


def _unpack(packed: bytes) -> Any:
    try:
        return pickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise Undone(f"A worker cannot load the task ({error}). Install the same packages on every worker.") from None
