"""Hand tasks to a Dask cluster. Dask is imported only once a scheduler is named."""

import logging
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from threading import Condition, Lock
from typing import Any
from uuid import uuid4

from foldwise.data.dataset import Dataset
from foldwise.engine import remote
from foldwise.engine.views import Views
from foldwise.errors import InputError
from foldwise.version import __version__
from foldwise.workers import Workers

LEAST_IN_FLIGHT = 256  # tasks sent ahead, which leaves room for workers that join later
CONNECT_SECONDS = 10
CRASHED = "The task crashed its worker, even when it ran alone. It may need more memory than a worker has."


@contextmanager
def connect(scheduler: Any) -> Iterator[Cluster]:
    """`scheduler` is an address, or a Dask client, which is left open. Nothing here listens on a port."""
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask. Add it with `pip install distributed`.")
    from distributed import Client

    if isinstance(scheduler, Client):
        yield Cluster(scheduler)
        return
    if not isinstance(scheduler, str) or not scheduler.strip():  # Dask would start a cluster of its own
        raise InputError(f"The scheduler must be an address such as tcp://host:8786 or a client, not {scheduler!r}.")
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        advice = "Give the address that `dask scheduler` printed, such as tcp://host:8786."
        raise InputError(f'No Dask scheduler answers at "{scheduler}". {advice}') from error
    try:
        yield Cluster(client)
    finally:
        _close(client)


def _close(client: Any) -> None:
    """A client that is trying to reach a lost scheduler would log a traceback as it closes."""
    log, lost = logging.getLogger("distributed.client"), client.status != "running"

    def wanted(record: logging.LogRecord) -> bool:
        return not lost

    log.addFilter(wanted)
    try:
        client.close()
    finally:
        log.removeFilter(wanted)


class Cluster:
    """A study's connection, and the data that it has sent."""

    def __init__(self, client: Any) -> None:
        if client.status != "running":
            raise InputError(f"The Dask client is {client.status}. Give one that is connected.")
        self.client = client
        self._lock = Lock()
        self._parcels: dict[int, tuple[Dataset, Any]] = {}  # holding a data set keeps its id from being reused
        workers = client.scheduler_info(n_workers=-1)["workers"]
        self.threads = sum(worker["nthreads"] for worker in workers.values())
        self._check_versions({address: worker["name"] for address, worker in workers.items()})
        if not workers:
            logging.getLogger("foldwise").warning("The scheduler has no workers yet. Waiting for one to join.")

    def _check_versions(self, names: dict[str, str]) -> None:
        found = self.client.get_versions(packages=["foldwise"])
        workers = {f'The worker "{names.get(address, address)}"': each for address, each in found["workers"].items()}
        for name, versions in (workers | {"The scheduler": found["scheduler"]}).items():
            remote.check_version(name, versions["packages"]["foldwise"], __version__)

    @contextmanager
    def session(self, device: str) -> Iterator[Session]:
        """Whatever is unfinished on leaving is cancelled, here and on the workers."""
        session = Session(self, remote.Terms(__version__, device, uuid4().hex))
        try:
            yield session
        finally:
            session.close()

    def parcel(self, data: Dataset) -> Any:
        """The future of the packed data. As a task's result, and unlike scattered data, it outlives any worker."""
        with self._lock:
            if id(data) not in self._parcels or self._parcels[id(data)][1].status == "error":
                self._parcels[id(data)] = data, _submit(self.client, "data", remote.Parcel, _pack(data))
            return self._parcels[id(data)][1]


class Session:
    """Calls that are cancelled together. Each blocks its caller, so `waiters` has a thread for each."""

    def __init__(self, cluster: Cluster, terms: remote.Terms) -> None:
        self.cluster, self.terms = cluster, terms
        self.waiters = Workers(max(LEAST_IN_FLIGHT, 2 * cluster.threads))
        self._turns = _Turns()
        self._lock = Lock()
        self._futures: set[Any] = set()

    def call[Value](self, name: str, function: Callable[[Views, Workers], Value], data: Dataset) -> Value:
        """Call `function` on some worker. The data is sent once, however many calls name it."""
        from distributed import KilledWorker

        packed = _pack(function)
        # Dask blames a death on every task that the worker held, so a suspect is tried again with no company.
        for turn in (self._turns.together, self._turns.alone):
            with turn(), suppress(KilledWorker):
                return self._attempt(name, packed, data)
        raise remote.Undone(CRASHED)

    def _attempt(self, name: str, packed: bytes, data: Dataset) -> Any:
        client = self.cluster.client
        with self._lock:
            self.waiters.check()
            if client.status != "running":
                raise _disconnected()
            future = _submit(client, name, remote.call, self.cluster.parcel(data), packed, self.terms)
            self._futures.add(future)
        try:
            value = future.result()
        except CancelledError:
            raise _disconnected() from None
        finally:
            with self._lock:
                self._futures.discard(future)
            future.release()
            self.waiters.check()  # a cancelled task returns nothing
        return value

    def close(self) -> None:
        self.waiters.cancel()
        with self._lock:
            unfinished, client = list(self._futures), self.cluster.client
        if unfinished and client.status == "running":
            with suppress(OSError):  # a timeout too: a worker that does not answer must not hold up the exit
                client.cancel(unfinished)
                client.run(remote.cancel, self.terms.session, on_error="ignore", callback_timeout=1)


class _Turns:
    """Any number of threads go together, or one goes alone. Those that want to be alone go first."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._inside = self._loners = 0

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._entered(lambda: not self._loners):
            yield

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._changed:
            self._loners += 1
        with self._entered(lambda: not self._inside):
            try:
                yield
            finally:
                with self._changed:
                    self._loners -= 1

    @contextmanager
    def _entered(self, allowed: Callable[[], bool]) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(allowed)
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                if not self._inside:
                    self._changed.notify_all()


_submitting = Lock()  # Dask's configuration is the whole process's


def _submit(client: Any, name: str, function: Callable[..., Any], *args: Any) -> Any:
    import dask.config

    # Dask would advise scattering large arguments, which a crash then loses.
    with _submitting, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return client.submit(function, *args, key=f"{name}-{uuid4().hex}")


def _pack(value: object) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise remote.Undone(f"The task cannot be sent to a worker: {error}") from error


def _disconnected() -> ConnectionError:
    return ConnectionError("The scheduler has gone, or has cancelled the study. The same command goes on from here.")
