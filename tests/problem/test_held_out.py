import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

import foldwise
from foldwise.errors import InputError
from foldwise.problem.held_out import TIME_BLOCKS

X, Y = np.random.default_rng(0).normal(size=(120, 2)), np.arange(120) % 2


def entries(**options):
    return foldwise.compare(X, Y, models=["centroid"], jobs=1, **options).details.held_out


def test_units_are_rows_or_groups():
    assert entries(repeats=2).distinct_units == 120
    assert entries(repeats=1, groups=np.arange(120) // 6).distinct_units == 20


@pytest.mark.parametrize("options", [{"time": np.arange(120)}, {"cv": TimeSeriesSplit()}])
def test_units_in_time_are_blocks_of_neighbours(options):
    held_out = entries(**options)
    assert held_out.distinct_units == TIME_BLOCKS
    assert (np.diff(held_out.units[np.argsort(held_out.rows)]) >= 0).all()


def test_a_ranking_of_single_rows_is_refused_with_its_reason():
    with pytest.raises(InputError, match="no split holds out two classes"):
        entries(cv="loo", metric="roc_auc")
