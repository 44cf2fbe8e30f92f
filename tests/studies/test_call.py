import numpy as np
import pytest

from foldwise.studies.call import call_text


@pytest.mark.parametrize("option", ["groups", "time", "weights"])
def test_a_value_for_each_row_is_never_spelt_out(option):
    assert call_text("compare", "iris", None, {option: np.arange(5)}) == f"foldwise.compare('iris', {option}={option})"
