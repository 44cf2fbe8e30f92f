import threading

import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from foldwise.data.load import load
from foldwise.data.reading.cells import LONG, map_parts
from foldwise.data.reading.threads import reading_threads
from foldwise.data.screening import rows


@pytest.fixture(autouse=True)
def eight_cores():
    count = pa.cpu_count()
    pa.set_cpu_count(8)
    yield
    pa.set_cpu_count(count)


@pytest.mark.parametrize("jobs", [1, 3])
def test_nested_work_stays_within_the_limit(jobs):
    together = threading.Barrier(jobs)

    def threads_of_column(_):
        together.wait(timeout=60)
        return map_parts(lambda _: threading.current_thread().name, range(4), LONG)

    with reading_threads(jobs):
        assert pa.cpu_count() == jobs
        names = map_parts(threads_of_column, range(6), LONG)
    assert len(set().union(*names)) == jobs
    assert pa.cpu_count() == 8


def test_limits_may_end_in_any_order():
    first, second = reading_threads(2), reading_threads(4)
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert pa.cpu_count() == 2
    assert pa.cpu_count() == 8


def test_the_checks_leave_blas_one_thread_and_then_restore_it(monkeypatch):
    def counts():
        return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}

    seen = []
    monkeypatch.setattr(rows, "find_near_copies", lambda space, targets: seen.append(counts()))
    if not counts():
        pytest.skip("this NumPy does not bring its own BLAS")
    with threadpool_limits(2, "blas"):
        load("iris")
        assert (seen, counts()) == ([{1}], {2})
