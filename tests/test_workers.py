import gc
import threading
import time
import weakref

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from foldwise.errors import Cancelled
from foldwise.workers import open_workers


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_nested_maps_keep_their_order_and_their_number_of_threads(jobs):
    threads = set()

    def leaf(value):
        threads.add(threading.get_ident())
        return value

    with open_workers(jobs) as workers:
        found = workers.map(lambda a: workers.map(lambda b: leaf((a, b)), range(20)), range(20))
    assert found == [[(a, b) for b in range(20)] for a in range(20)]
    assert len(threads) <= jobs


@pytest.mark.parametrize("long_task", [0, 1])
def test_an_idle_thread_joins_the_last_task(long_task):
    both_started, meeting = threading.Barrier(2, timeout=20), threading.Barrier(2, timeout=20)

    def task(number):
        both_started.wait()
        return sorted(workers.map(lambda _: meeting.wait(), range(2))) if number == long_task else None

    with open_workers(2) as workers:
        assert workers.map(task, range(2))[long_task] == [0, 1]


def test_an_error_reaches_the_caller_and_spares_the_workers():
    with open_workers(2) as workers:
        with pytest.raises(ZeroDivisionError):
            workers.map(lambda value: 1 / value, [1, 0, 2])
        assert workers.map(abs, [-1, -2]) == [1, 2]


def test_a_deadline_abandons_work_that_cannot_be_stopped():
    release = threading.Event()
    with open_workers(2) as workers, pytest.raises(Cancelled):
        workers.watch(release.wait, time.monotonic() + 0.05)
    release.set()


def test_blas_is_single_threaded_inside_and_restored_after():
    with open_workers(1):
        pass
    before = blas_threads()
    with open_workers(2) as workers:
        assert all(set(each) == {1} for each in workers.map(lambda _: blas_threads(), range(2)))
    assert blas_threads() == before


def test_a_finished_map_frees_what_its_function_held_without_the_garbage_collector():
    held = np.zeros(3)
    alive = weakref.ref(held)
    gc.disable()
    try:
        with open_workers(1) as workers:
            workers.map(held.__getitem__, range(3))
            del held
            assert alive() is None
    finally:
        gc.enable()
