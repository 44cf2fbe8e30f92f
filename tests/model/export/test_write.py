import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.tree import DecisionTreeClassifier

import foldwise
from foldwise import InputError, TableClassifier
from foldwise.data.encoding.numbers import SparseNumbers
from foldwise.families.tabicl import InContext
from foldwise.model.export import graph, members, write
from foldwise.model.export.check import as_inputs
from foldwise.solvers.linear import Linear
from foldwise.stats.calibration import Calibration
from foldwise.stats.mixture import Mixture

pytestmark = pytest.mark.filterwarnings("ignore:.*categor")

FORMAT_1 = Path(__file__).parents[2] / "runs" / "format-1"
QUICK = {"cv": 3, "repeats": 1, "jobs": 1}


def fitted(X, y, model="lda"):
    return TableClassifier(model, n_jobs=1).fit(X, y)


@pytest.fixture(scope="module")
def model(shop):
    X, score = shop
    return fitted(X, np.where(score > 0, "yes", "no"))


def metadata(session):
    return {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}


@pytest.mark.parametrize(
    "aim", [{"metric": "accuracy"}, {"metric": "balanced_accuracy"}, {"metric": "log_loss"}, {"cost": {2: 5}}], ids=str
)
def test_a_stored_studys_calibration_mixing_and_decision(aim, shop, assert_agrees, tmp_path):
    X, score = shop
    names = ["ridge", "naive-bayes", "lda", "ensemble"]
    foldwise.compare(X[:300], np.digitize(score[:300], [0, 2.5]), models=names, out=tmp_path, **aim, **QUICK)
    for name in names:
        assert_agrees(foldwise.load(tmp_path).model(name), X[300:])


def test_a_threshold_that_keeps_a_floor(shop, assert_agrees):
    X, score = shop
    result = foldwise.compare(X[:300], score[:300] > 2, models=["lda"], at_least={"recall": 0.95}, **QUICK)
    assert result.model("lda").delivered_.blend.decides
    assert_agrees(result.model("lda"), X[300:])


def test_a_regressions_log_scale_and_blend(shop, assert_agrees, export):
    X, score = shop
    result = foldwise.compare(X[:300], np.exp(score[:300] / 1.5), models=["ridge", "knn", "ensemble"], **QUICK)
    assert result.model("ridge").delivered_.members[0].scale.shift is not None
    for name in ("ridge", "ensemble"):
        assert_agrees(result.model(name), X[300:])
    assert [each.name for each in export(result.model("ensemble")).get_outputs()] == ["prediction"]


@pytest.mark.parametrize("run", ["run", "log-loss", "rebalanced"])
def test_a_run_of_format_1(run, export):
    assert metadata(export(foldwise.load(FORMAT_1 / run).best_estimator_))["checked"]["moved"] == 0


def test_a_class_that_a_member_never_saw(shop, assert_agrees):
    X, score = shop
    model = fitted(X, score > 0)
    [member] = model.delivered_.members
    blend = Mixture([Calibration(3, offsets=np.zeros(3))], np.ones(1))
    delivered = replace(model.delivered_, members=[replace(member, shares=np.array([0.5, 0, 0.5]))], blend=blend)
    assert_agrees(model.adopt(model.schema_, np.array(["a", "b", "c"]), delivered), X)


def test_the_file_is_valid_and_says_what_it_takes(model, export, tmp_path):
    session = export(model)
    pytest.importorskip("onnx").checker.check_model(tmp_path / "model.onnx", full_check=True)
    inputs = {each.name: (each.type, each.shape) for each in session.get_inputs()}
    assert list(inputs) == ["size", "income", "ratio", "store", "colour", "town", "day"]
    assert (inputs["day"], inputs["town"]) == (("tensor(double)", ["rows"]), ("tensor(string)", ["rows"]))
    assert [each.name for each in session.get_outputs()] == ["prediction", "probabilities"]
    said = metadata(session)
    assert said["classes"] == ["no", "yes"] and said["checked"]["rows"] == 1000
    colours = ["dark blue", "green", "Red"]
    assert said["inputs"][4] == {"name": "colour", "column": "colour", "kind": "category", "levels": colours}
    assert {each["kind"] for each in said["inputs"]} == set(said["how_to_pass"])


def test_a_row_gets_the_same_answer_alone(model, shop, export):
    session, X = export(model), shop[0].assign(colour=None)
    together = session.run(None, as_inputs(model.schema_, X))[1]
    for rows in (0, 1):
        np.testing.assert_allclose(session.run(None, as_inputs(model.schema_, X[:rows]))[1], together[:rows])


@pytest.mark.parametrize("labels", [[False, True], [-3, 2**40], [0.5, 1.5], ["いいえ", "はい"]], ids=repr)
def test_labels_keep_their_type(labels, shop, export):
    X = shop[0][["size"]]
    model = fitted(X, np.array(labels)[(shop[1] > 0) * 1])
    [answers] = export(model).run(["prediction"], as_inputs(model.schema_, X))
    assert repr(answers.tolist()) == repr(model.predict(X).tolist())


def test_any_name_serves_for_a_column(shop, export, assert_agrees):
    X = shop[0][["size", "income", "ratio", "colour", "town"]]
    X = X.set_axis(["prediction", "prediction_", "/Add3.0", "色 (x)", "probabilities"], axis=1)
    model = fitted(X, shop[1] > 0)
    names = [each["name"] for each in metadata(export(model))["inputs"]]
    assert names == ["prediction__", "prediction_", "/Add3.0", "色 (x)", "probabilities_"]
    assert_agrees(model, X)


def test_spellings_and_marks_for_a_gap_are_read_as_in_training(shop, assert_agrees):
    X, score = shop
    X = X[["income", "colour"]].assign(grade=np.digitize(score, [0, 1]))
    model = foldwise.compare(X, score > 0.5, models=["lda"], gaps=["-999", "n.k."], categories="grade", **QUICK)
    colours = ["RED", "red.", "  Dark Blue ", "green", "?", "N.K.", "-999", " ", "NaN", "purple"]
    grades = ["1", "1.0", "True", "2", "2.0", "0", "false", "", "3", "-999.0"]
    assert_agrees(model.best_estimator_, pd.DataFrame({"income": [-999, 5e4] * 5, "colour": colours, "grade": grades}))


@pytest.mark.parametrize("name", ["logistic", "tree", "boosting", "catboost", "network"])
@pytest.mark.parametrize("columns", [["size", "income"], ["colour"]], ids=["numbers", "categories"])
def test_a_table_of_one_kind(name, columns, shop, assert_agrees):
    if name == "catboost":
        pytest.importorskip(name)
    X, score = shop
    brief = {"boosting": {"n_estimators": 5}, "catboost": {"n_estimators": 5}, "network": {"max_iter": 2}}
    assert_agrees(TableClassifier(name, brief.get(name), n_jobs=1).fit(X[columns], score > 0), X[columns])


def test_a_float32_matrix_is_rounded_as_the_model_rounds_it(export):
    X = np.random.default_rng(0).lognormal(0, 2, (300, 4)) + np.array([0, 0, 0, 1e6])
    model = fitted(X.astype(np.float32), X[:, 0] > X[:, 3] - 1e6, "lda")
    probabilities = export(model).run(None, dict(zip(model.schema_.names, X.T.copy(), strict=True)))[1]
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-12)


def test_a_wide_sparse_table(export):
    X = sp.random_array((120, 1100), density=0.03, format="csr", rng=np.random.default_rng(0))
    model = fitted(X, np.arange(120) % 2, "knn")
    assert isinstance(model.delivered_.members[0].encoder.blocks[0], SparseNumbers)
    probabilities = export(model).run(None, dict(zip(model.schema_.names, X.T.toarray(), strict=True)))[1]
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-9)


def test_text_is_refused_by_its_columns_name(shop, export):
    X = pd.DataFrame(
        {"note": [f"it was {'good' if score > 0 else 'bad'} on day {at}" for at, score in enumerate(shop[1])]}
    )
    model = foldwise.compare(X[:90], shop[1][:90] > 0, models=["baseline"], text="note", **QUICK).best_estimator_
    with pytest.raises(InputError, match=r'reads "note" as text.*--drop'):
        export(model)


def test_an_outside_estimator_is_refused_by_name(shop, export):
    with pytest.raises(InputError, match=r"DecisionTreeClassifier is fitted by its own package.*--model NAME"):
        export(fitted(shop[0][["size"]], shop[1] > 0, DecisionTreeClassifier()))


def test_tabicl_is_refused_by_name(model, tmp_path):
    pretrained = replace(model.delivered_.members[0], model=InContext(np.empty((0, 1)), np.empty(0), None, 1, 0))
    with pytest.raises(InputError, match="tabicl answers through"):
        write.export_onnx(
            model.schema_, model.classes_, replace(model.delivered_, members=[pretrained]), tmp_path / "a"
        )


def test_a_file_that_disagrees_is_not_written(model, export, monkeypatch, tmp_path):
    right = members.EXPORTERS[Linear]
    monkeypatch.setitem(members.EXPORTERS, Linear, lambda it, rows: right(replace(it, weights=it.weights * 1.01), rows))
    (tmp_path / "model.onnx").write_text("the old one")
    with pytest.raises(InputError, match=r"differ from the model's on \d+ of 1,000"):
        export(model)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the old one"]


def test_a_model_too_large_for_the_format_is_refused(model, export, monkeypatch):
    monkeypatch.setattr(graph, "LARGEST_FILE", 5000)
    with pytest.raises(InputError, match="holds 2 GB at most"):
        export(model)


def test_too_many_columns_are_refused(model, export, monkeypatch):
    monkeypatch.setattr(write, "COLUMNS", 6)
    with pytest.raises(InputError, match="an input for each of 7 columns"):
        export(model)


def test_a_missing_extra_is_named(model, export, monkeypatch):
    monkeypatch.setattr(write, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install onnx onnxruntime"):
        export(model)


def test_onnx_is_imported_only_to_export():
    code = "import sys, foldwise.model.export.write; sys.exit(any(name.startswith('onnx') for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
