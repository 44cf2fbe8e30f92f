import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise.cli import run
from foldwise.data import limits

RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.normal(size=300).round(3), "colour": RNG.choice(["red", "green"], 300)})
Y = np.where(X["size"] + (X.colour == "red") + RNG.normal(size=300) > 0.5, "yes", "no")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return foldwise.compare(X, Y, models="logistic,lda,boosting,ensemble", repeats=1, out=out).folder


def loaded_by(script):
    libraries = "{'sklearn', 'scipy', 'numba', 'lightgbm', 'torch', 'matplotlib'}"
    line = [sys.executable, "-c", f"import sys; {script}; print(*sorted({libraries} & sys.modules.keys()))"]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()


def test_predicting_with_a_linear_model_imports_no_library_of_models(folder, tmp_path):
    X[:100].to_csv(rows := tmp_path / "rows.csv", index=False)
    arguments = ["predict", str(folder), str(rows), "--model", "logistic", "--out", str(tmp_path / "out.csv")]
    assert loaded_by(f"from foldwise.cli import run; assert run({arguments}) == 0") == []


def test_inspecting_and_showing_findings_import_no_library_of_models(tmp_path):
    X.assign(label=Y).to_csv(rows := tmp_path / "rows.csv", index=False)
    arguments = ["inspect", str(rows), "--target", "label"]
    script = f"from foldwise.cli import run; assert run({arguments}) == 0"
    assert not {"sklearn", "numba", "lightgbm", "matplotlib"} & set(loaded_by(script))


def test_a_loaded_estimator_imports_only_what_its_model_needs(folder):
    script = f"import foldwise; foldwise.load({str(folder)!r}).model('logistic').predict(dict(size=1, colour='red'))"
    assert loaded_by(script) == ["scipy", "sklearn"]


def test_dicts_get_the_answers_of_a_frame(folder):
    model = foldwise.load(folder).best_estimator_
    records, expected = X.to_dict("records"), model.predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(records), expected, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(records[:9]), expected[:9], atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(records[7]), expected[7:8], atol=1e-6)


def test_a_file_that_is_read_in_parts_gets_the_same_answers(folder, tmp_path, monkeypatch):
    pd.concat([X] * 30).to_csv(rows := tmp_path / "rows.csv", index=False)
    assert run(["predict", str(folder), str(rows), "--out", str(tmp_path / "whole.csv")]) == 0
    monkeypatch.setattr(limits, "PART_BYTES", 5000)
    assert run(["predict", str(folder), str(rows), "--out", str(tmp_path / "parts.csv")]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "parts.csv"), pd.read_csv(tmp_path / "whole.csv"), atol=1e-6)
