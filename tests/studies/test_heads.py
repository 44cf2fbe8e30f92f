import json
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification

import foldwise
from foldwise.cli import run
from foldwise.studies.heads.diagnosis import diagnose
from foldwise.studies.heads.options import HeadsOptions
from foldwise.studies.heads.variants import cross

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="networks need PyTorch")

SMALL = {"hidden": [8], "epochs": 40, "seeds": 2}
SOUND = {"saturated": 0.9, "tied": 0.0, "spare": 0.0, "gradient": 0.7, "one_class": 0.6}


@pytest.fixture(scope="module")
def easy():
    return make_classification(200, 6, n_clusters_per_class=1, class_sep=3, flip_y=0, random_state=0)


def test_spare_outputs_behind_a_sigmoid_collapse_on_the_airline_table(real_data):
    result = foldwise.heads(
        real_data / "tables" / "airline_satisfaction.csv.gz",
        target="satisfaction",
        outputs=[4],
        activations=["none", "sigmoid"],
        losses=["cross-entropy"],
        seeds=1,
    )
    default, spare, squashed = result.summary()["heads"]
    assert min(default["score"], spare["score"]) > 0.92
    assert default["cause"] is spare["cause"] is None
    assert squashed["score"] == pytest.approx(result.summary()["baseline"]["score"], abs=0.01)
    assert squashed["cause"] == "tied"
    assert squashed["difference"]["high"] < -0.3
    assert "spare outputs" in result.findings[-1]["message"]


def test_every_trainable_head_learns_an_easy_table(easy):
    result = foldwise.heads(*easy, **SMALL)
    table, summary = result.table, result.summary()
    assert (len(table), len(summary["skipped"])) == (22, 5)
    assert table.index[table["default"]].tolist() == ["2 outputs, no activation, cross-entropy"]
    assert (table["score"] > 0.9).all()
    assert ((table["low"] <= table["score"]) & (table["score"] <= table["high"])).all()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert "always 1" in repr(result).replace("\n", " ")


def test_jobs_change_nothing_and_a_stored_run_opens(easy, tmp_path):
    options = SMALL | {"outputs": 4, "losses": "squared-error", "cv": 2, "repeats": 2, "metric": "roc_auc"}
    alone = foldwise.heads(*easy, **options, jobs=1, out=tmp_path / "run")
    assert foldwise.heads(*easy, **options, jobs=3).summary() == alone.summary()
    assert repr(foldwise.load(tmp_path / "run")) == repr(alone)


def test_a_class_that_training_lacks_counts_as_wrong(easy):
    X, y = easy[0], np.where(np.arange(200) < 190, easy[1] * 2, 1)
    result = foldwise.heads(X, y, **SMALL, losses="cross-entropy", cv=[(np.arange(150), np.arange(150, 200))])
    assert result.table["score"].iloc[0] == pytest.approx(0.8, abs=0.03)


def test_a_diverged_head_is_reported_without_a_score(easy):
    result = foldwise.heads(*easy, **SMALL, outputs=2, activations="none", losses="squared-error", learning_rate=1e38)
    assert [(head["score"], head["cause"]) for head in result.summary()["heads"]] == [(None, "diverged")] * 2
    assert "overflowed" in repr(result)


def test_a_spent_budget_says_so(easy):
    with pytest.raises(foldwise.NothingRan, match="budget"):
        foldwise.heads(*easy, budget=0, epochs=10**7)


@given(classes=st.integers(2, 9))
def test_the_default_head_leads_and_every_head_can_tell_the_classes_apart(classes):
    first, *rest = cross(HeadsOptions(), classes)
    assert first.name == f"{classes} outputs, no activation, cross-entropy"
    assert len({first, *rest}) == 1 + len(rest) == (27 if classes == 2 else 18)
    assert all(each.outputs >= classes or (each.outputs, classes) == (1, 2) for each in rest)


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({}, None),
        ({"gradient": np.nan}, None),
        ({"tied": 0.4, "gradient": 0.0, "spare": 0.3}, "tied"),
        ({"gradient": 1e-9}, "stalled"),
        ({"saturated": 0.0, "one_class": 1.0}, "constant"),
        ({"spare": 0.3}, "spare"),
    ],
)
def test_one_sick_run_gives_the_diagnosis(changes, name):
    cause, showing = diagnose([SOUND, SOUND | changes])
    assert (cause and cause.name, len(showing)) == (name, int(name is not None))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": [2]}, "cannot tell 3 classes apart"),
        ({"hidden": "8,x"}, "--hidden"),
        ({"activations": "tanh"}, "none, sigmoid, softmax"),
        ({"seeds": 0}, "--seeds"),
        ({"learning_rate": 0}, "--learning-rate"),
        ({"train_rows": 1}, "one class"),
        ({"device": "tpu"}, "device"),
        ({"test": __file__}, "--cv"),
    ],
)
def test_bad_options_name_their_remedy(options, message):
    with pytest.raises(foldwise.InputError, match=message):
        foldwise.heads("iris", **options)


def test_the_command_prints_a_table_or_json(tmp_path, capsys):
    command = ["heads", "iris", "--outputs", "3,5", "--losses", "cross-entropy", "--hidden", "8,4", "--epochs", "5"]
    command += ["--out", str(tmp_path / "run")]
    assert run([*command, "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (len(summary["heads"]), summary["training"]["hidden"]) == (6, [8, 4])
    assert run(command) == 0
    assert f"{summary['heads'][0]['score']:.3f}" in capsys.readouterr().out


def test_a_stored_run_trains_nothing_again(easy, tmp_path, monkeypatch):
    options = {**SMALL, "outputs": [2], "losses": ["cross-entropy"], "out": tmp_path}
    first = foldwise.heads(*easy, **options).summary()
    monkeypatch.setattr("foldwise.studies.heads.family.train_members", None)
    assert foldwise.heads(*easy, **options).summary() == first
