import sys
from time import sleep

import numba
import pytest

from foldwise.studies.training import BRIEF, timed


@pytest.mark.parametrize(("first_use", "expected"), [(None, 1), ("compile", 2), ("import", 2)])
def test_a_long_call_is_timed_again_only_if_it_was_cold(first_use, expected, monkeypatch):
    double, calls = numba.njit(lambda x: 2 * x), []

    def call():
        if first_use == "compile":
            double(1)
        if first_use == "import":
            monkeypatch.setitem(sys.modules, "a_new_module", sys)
        sleep(1.2 * BRIEF)
        calls.append(1)

    timed(call)
    assert len(calls) == expected
