import csv
import json
import signal
import subprocess
import sys

import pandas as pd
import pytest

from foldwise.cli import run
from tests.real_tables import AS_SAVED, TARGETS
from tests.tables import mixed

QUICK = ("--models", "lda,tree", "--cv", "holdout")


@pytest.fixture(autouse=True)
def foldwise(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (run([str(each) for each in arguments]), *capsys.readouterr())


@pytest.fixture
def table(tmp_path):
    X, y = mixed(120)
    X.assign(bought=y).to_csv(tmp_path / "shop.csv", index=False)
    return "shop.csv"


def test_compare_prints_a_leaderboard_and_stores_the_run(foldwise, table, tmp_path):
    status, out, err = foldwise("compare", table, "--target", "bought", *QUICK)
    assert status == 0 and "lda" in out and "Expect accuracy" in " ".join(out.split())
    assert "foldwise-runs" in err and "foldwise-runs" not in out
    assert (tmp_path / "foldwise-runs" / "shop" / "summary.json").is_file()


def test_json_is_the_summary_and_nothing_else(foldwise, table):
    summary = json.loads(foldwise("compare", table, "--target", "bought", *QUICK, "--json")[1])
    assert summary["format"] == 2 and summary["data"]["left_out"]["id"] == "identifier"
    assert json.loads(foldwise("inspect", table, "--target", "bought", "--json")[1])["data"] == summary["data"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compare", "shop.csv"], "bought"),
        (["compare", "absent.csv", "--target", "a"], "absent.csv"),
        (["compare", "iris", "--models", "forrest"], '"forest"'),
        (["compare", "iris", "--cv", "often"], "holdout"),
        (["compare", "iris", "--rows", "some"], "--rows"),
        (["compare", "iris", "--test", "absent.csv"], "absent.csv"),
        (["compare", "iris", "--out", "shop.csv"], "not a run folder"),
        (["predict", "nowhere", "shop.csv"], "not a run folder"),
        (["rank", "nowhere", "elsewhere"], "not a run folder"),
        (["contrast"], "contrast"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(foldwise, table, arguments, cause):
    status, out, err = foldwise(*arguments)
    assert (status, out) == (2, "") and cause in err


def test_nothing_running_exits_with_1(foldwise):
    status, out, err = foldwise("compare", "iris", "--budget", "0s")
    assert (status, out) == (1, "") and "budget" in err


def test_predict_gives_a_row_for_each_row_with_its_identifier(foldwise, table):
    foldwise("compare", table, "--target", "bought", *QUICK, "--out", "run")
    X, y = mixed(40, seed=1)
    X.loc[3, "colour"], X.loc[4, "id"] = "mauve", '=HYPERLINK("x")'
    X[X.columns[::-1]].to_csv("new.csv", index=False, sep=";")

    status, _, err = foldwise("predict", "run", "new.csv", "--out", "labels.csv")

    labels = pd.read_csv("labels.csv")
    assert status == 0 and "in 1 of 40 rows" in " ".join(err.split())
    assert list(labels) == ["id", "prediction", "probability_no", "probability_yes"]
    assert labels.id.tolist() == [*X.id[:4], "'" + X.id[4], *X.id[5:]] and (labels.prediction == y).mean() > 0.8
    assert foldwise("predict", "run", "new.csv", "--out", "new.csv")[0] == 2


def test_labels_that_look_like_formulas_stay_text_and_numbers_stay_numbers(foldwise):
    X, y = mixed(60)
    X.assign(label=pd.Series(y).map({"no": "-1", "yes": "@SUM(A1)"})).to_csv("t.csv", index=False)
    foldwise("compare", "t.csv", "--target", "label", *QUICK, "--out", "run")
    rows = list(csv.DictReader(foldwise("predict", "run", "t.csv")[1].splitlines()))
    assert {row["prediction"] for row in rows} == {"-1", "'@SUM(A1)"}


def test_models_lists_every_family_with_its_grid(foldwise):
    listed = {family["name"]: family for family in json.loads(foldwise("models", "--json")[1])}
    assert "C" in listed["svm"]["grid"] and not listed["ridge"]["default"]
    assert all(name in foldwise("models")[1] for name in listed)


def test_curve_and_rank_run_from_the_command(foldwise):
    for name in ("iris", "wine"):
        status, out, _ = foldwise("curve", name, "--models", "lda,tree", "--sizes", "30,90", "--out", name + "-curve")
        assert status == 0 and "90 rows" in out
    assert len(json.loads(foldwise("rank", "iris-curve", "wine-curve", "--json")[1])["ranking"]) == 2


def test_help_imports_nothing_heavy():
    script = "import sys, foldwise.cli; foldwise.cli.run(['--help']); sys.exit('numpy' in sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert shown.returncode == 0 and "compare" in shown.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_ends_a_fit_that_never_would():
    script = """
import threading
from foldwise import cli
from foldwise.engine import dispatch
dispatch.sweep = lambda *_: print("fitting", flush=True) or threading.Event().wait()
cli.main()
"""
    command = [sys.executable, "-c", script, "compare", "iris"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 130 and "goes on from here" in err and "Traceback" not in err


FILES = {f"tables/{name}": t for name, t in TARGETS.items()} | {f"as-saved/{name}": t for name, t in AS_SAVED.items()}


@pytest.mark.parametrize("name", FILES)
def test_every_real_file_goes_through_compare_and_predict(foldwise, real_data, name):
    target = ("--target", FILES[name]) if FILES[name] else ()
    summary = json.loads(foldwise("compare", real_data / name, *target, *QUICK, "--out", "run", "--json")[1])
    assert foldwise("predict", "run", real_data / name, "--out", "labels.csv")[0] == 0
    labels = pd.read_csv("labels.csv", dtype=str)
    assert len(labels) == summary["data"]["rows"] and set(labels.prediction) <= set(summary["data"]["classes"])
