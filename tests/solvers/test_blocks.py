import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_classification

from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import built_in
from foldwise.solvers import blocks
from foldwise.workers import open_workers


@pytest.mark.parametrize("name", ["logistic", "ridge", "lda", "qda", "naive-bayes", "centroid"])
def test_blocks_change_only_the_rounding_and_threads_nothing(name, monkeypatch):
    X, y = make_classification(600, 6, n_informative=4, n_classes=3, random_state=0)
    split = EncodedSplit(X, y, np.arange(400), np.arange(400, 600), weights=np.linspace(0.5, 3, 600))

    def scores(jobs):
        with open_workers(jobs) as workers:
            [record] = built_in()[name].solver.sweep(Job(built_in()[name].estimator, [split], [{}], workers=workers))
        return record.prediction.probabilities if record.prediction.decisions is None else record.prediction.decisions

    whole = scores(1)
    monkeypatch.setattr(blocks, "CELLS", 1)
    assert len(blocks.blocks(split.X_test)) > 1
    np.testing.assert_allclose(scores(1), whole, atol=1e-6)
    np.testing.assert_array_equal(scores(3), scores(1))


def test_the_stored_models_import_no_solver():
    imports = ", ".join(f"foldwise.solvers.{name}" for name in ("baseline", "gaussian", "linear"))
    code = f"import sys, {imports}; print(*{{'sklearn', 'numba', 'scipy.linalg', 'scipy.special'}} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split() == []
