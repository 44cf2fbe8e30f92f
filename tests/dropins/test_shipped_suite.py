"""scikit-learn's own tests, run from its installed package with foldwise's names in place of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

TESTS = "sklearn.model_selection.tests"
USING_THE_NAMES = [
    f"{TESTS}.test_search",
    f"{TESTS}.test_validation",
    f"{TESTS}.test_split::test_nested_cv",
    f"{TESTS}.test_split::test_kfold_can_detect_dependent_samples_on_digits",
]
UNRELATED = "not cross_val_predict and not permutation"  # slow tests of functions that foldwise does not replace


def test_scikit_learns_own_tests_pass(tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "swap_names", "-k", UNRELATED]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    run = subprocess.run(
        [*command, "--pyargs", *USING_THE_NAMES], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert int(re.search(r"(\d+) passed", run.stdout)[1]) > 200
