import inspect

import pytest

import foldwise
from foldwise.engine.progress import Progress
from foldwise.model.table_model import TableModel
from foldwise.studies.result import Result


@pytest.mark.parametrize(
    "public", [*(getattr(foldwise, name) for name in foldwise.__all__), Progress, Result, TableModel]
)
def test_public_annotations_can_be_read(public):
    """`inspect.signature` evaluates them, which fails for a name that only the type checker imports."""
    for _, function in [(None, public), *inspect.getmembers(public, inspect.isfunction)]:
        assert isinstance(inspect.get_annotations(function), dict)
