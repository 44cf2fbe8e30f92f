import sys
from threading import Thread
from time import sleep, thread_time

import numba
import pytest

from foldwise.engine.timing import BRIEF, timed
from foldwise.workers import open_workers


def spin(seconds):
    end = thread_time() + seconds
    while thread_time() < end:
        pass


@pytest.mark.parametrize(("first_use", "expected"), [(None, 1), ("compile", 2), ("import", 2)])
def test_a_long_call_is_timed_again_only_if_it_was_cold(first_use, expected, monkeypatch):
    double, calls = numba.njit(lambda x: 2 * x), []

    def call():
        if first_use == "compile":
            double(1)
        if first_use == "import":
            monkeypatch.setitem(sys.modules, "a_new_module", sys)
        spin(1.2 * BRIEF)
        calls.append(1)

    timed(call)
    assert len(calls) == expected


@pytest.mark.parametrize("jobs", [1, 3])
def test_the_time_is_that_of_every_thread_that_helps_and_of_no_other(jobs):
    other = Thread(target=spin, args=(0.3,))
    with open_workers(jobs) as workers:
        workers.map(spin, [0.0] * 3)  # loads what a thread needs
        other.start()
        _, seconds = timed(lambda: workers.map(lambda _: workers.map(spin, [0.02] * 2), range(3)))
    other.join()
    assert 0.12 <= seconds < 0.2


def test_work_on_other_threads_is_timed_by_the_clock():
    assert timed(lambda: sleep(0.06), by_clock=True)[1] >= 0.06 > timed(lambda: sleep(0.06))[1]
