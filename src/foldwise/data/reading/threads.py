"""Limit the threads on which a table is read and typed: Arrow's pool, whose size `map_parts` takes too."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from foldwise.workers import Shared


def _restore(count: int, last: bool) -> None:
    if last:
        pa.set_cpu_count(count)


_arrow_pool = Shared(take=pa.cpu_count, leave=_restore)


@contextmanager
def reading_threads(jobs: int) -> Iterator[None]:
    """Read on at most `jobs` threads. Arrow has one pool for the process, so of several limits the least holds."""
    with _arrow_pool:
        pa.set_cpu_count(min(jobs, pa.cpu_count()))
        yield
