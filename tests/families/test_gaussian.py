import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise.engine.family import Shape
from foldwise.errors import NothingRan
from foldwise.families import built_in


@pytest.mark.parametrize(("columns", "flags", "runs"), [(1870, 0, True), (1871, 0, False), (100, 1771, False)])
def test_qda_runs_up_to_seven_million_covariances(columns, flags, runs):
    assert (built_in()["qda"].can.why_unsuitable(Shape(5000, columns, 2, flags=flags)) is None) == runs


def test_qda_counts_the_columns_that_categories_become():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(list("abcdefghij"), (600, 90)))
    with pytest.raises(NothingRan, match="covariance matrix"):
        foldwise.compare(X, np.arange(600) % 10, models="qda", cv="train-val-test", jobs=1)
