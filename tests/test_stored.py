import io
from dataclasses import is_dataclass
from pkgutil import resolve_name

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from foldwise import stored
from foldwise.arrays import Prediction
from foldwise.stored_classes import STORED_CLASSES

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
keys = st.sampled_from(["array", "class", "fields", "csr", "tuple", "真"])
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner), max_leaves=8
)


@given(values)
def test_plain_values_come_back_as_they_went(value):
    assert repr(stored.loads(stored.dumps(value))) == repr(value)


def test_arrays_and_stored_classes_come_back():
    prediction, matrix = stored.loads(stored.dumps((Prediction(np.arange(2), np.eye(2)), sp.eye(3, format="csr"))))
    np.testing.assert_equal(
        vars(prediction), {"labels": [0, 1], "probabilities": np.eye(2), "decisions": None, "bounds": None}
    )
    np.testing.assert_array_equal(matrix.toarray(), np.eye(3))


def test_a_pickled_array_is_refused():
    archive = io.BytesIO()
    np.savez(archive, np.array([{}], object), structure=np.frombuffer(b'{"array": 0}', np.uint8))
    with pytest.raises(ValueError, match="allow_pickle"):
        stored.loads(archive.getvalue())


@pytest.mark.parametrize("home", STORED_CLASSES.values())
def test_every_stored_name_leads_to_a_dataclass_or_a_migration(home):
    found = resolve_name(f"foldwise.{home}")
    assert f"{found.__module__}:{found.__qualname__}" == f"foldwise.{home}"
    assert is_dataclass(found) or home.startswith("runs.migrations:")
