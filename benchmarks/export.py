"""Does an exported file give its model's answers? Every family and the ensemble, on real tables.

`python -m benchmarks.export RUNS [WORD ...]` keeps its runs in the folder RUNS, and takes the tables whose names hold a
word. Each study has a sample of a table. The files are then tried on up to 2,000 rows, as far as possible others, with
gaps and unseen categories put in. ONNX Runtime runs in a process that knows only the files and the rows' text.
"""

import sys
import warnings
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import foldwise
from benchmarks.harness import DATA, python
from foldwise.model.export.check import Checked, compared
from tests.real_tables import TARGETS

TABLES = {f"tables/{name}": (target, "classification") for name, target in TARGETS.items()}
TABLES["suite/ames.csv.gz"] = ("target", "regression")
STUDIED, TRIED = 1000, 2000
SPOILED = 0.3  # of the rows; each has two cells changed
MOST_MOVED = 0.001

_SERVE = """
import json, pathlib, pickle, sys
import onnxruntime, pandas

folder = pathlib.Path(sys.argv[1])
rows = pandas.read_csv(folder / "rows.csv", dtype=str, keep_default_na=False)
for file in folder.glob("*.onnx"):
    session = onnxruntime.InferenceSession(file)
    inputs = {}
    for each in json.loads(session.get_modelmeta().custom_metadata_map["inputs"]):
        cells = rows[each["column"]]
        if each["kind"] == "category":
            inputs[each["name"]] = cells.to_numpy(object)
        else:
            inputs[each["name"]] = cells.where(pandas.to_numeric(cells, "coerce").notna()).to_numpy(float)
    file.with_suffix(".answers").write_bytes(pickle.dumps(session.run(None, inputs)))
assert "foldwise" not in sys.modules
"""


def shuffled(table: str) -> pd.DataFrame:
    """With every cell as the file spells it."""
    rows = pd.read_csv(DATA / table, sep=None, engine="python", dtype=str, keep_default_na=False)
    return rows.sample(frac=1, random_state=0)


def run_of(table: str, rows: pd.DataFrame, runs: Path):
    folder, (target, task) = runs / Path(table).name.split(".")[0], TABLES[table]
    if not (folder / "summary.json").exists():
        models = ["all", *(name for name in ("xgboost", "catboost") if find_spec(name))]
        protocol = {"cv": "holdout:0.2", "task": task}
        foldwise.compare(rows[:STUDIED], target=target, models=models, jobs=1, out=folder, **protocol)
    return foldwise.load(folder)


def spoiled(rows: pd.DataFrame, kinds: dict[str, str]) -> pd.DataFrame:
    random, rows = np.random.default_rng(0), rows.copy()
    for row in np.flatnonzero(random.random(len(rows)) < SPOILED):
        for column in random.choice(list(kinds), 2):
            unseen = kinds[column] == "category" and random.random() < 0.5
            rows.iloc[row, rows.columns.get_loc(column)] = "never seen" if unseen else ""
    return rows


def checks(table: str, runs: Path) -> dict[str, Checked]:
    rows = shuffled(table)
    run = run_of(table, rows, runs)
    models = {name: run.model(name) for name in run.leaderboard.dropna(subset="score")["model"]}
    schema = run.best_estimator_.schema_
    rows, classes = spoiled(rows[-TRIED:], schema.kinds), run.best_estimator_.labels_
    with TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "rows.csv"), index=False)
        for name, model in models.items():
            model.to_onnx(Path(folder, f"{name}.onnx"))
        python("-c", _SERVE, folder)
        answers = {name: pd.read_pickle(Path(folder, f"{name}.answers")) for name in models}
    features = schema.code(rows)
    return {
        name: compared(model.delivered_.answer(features, None, -1), classes, answers[name])
        for name, model in models.items()
    }


def main(runs: str, *words: str) -> int:
    warnings.simplefilter("ignore")
    print("| Table | Models | Rows | Moved | Greatest difference |\n" + "|---" * 5 + "|")
    agreed = True
    for table in TABLES:
        if not words or any(word in table for word in words):
            found = checks(table, Path(runs))
            worst = max(found, key=lambda name: found[name].difference)
            moved = ", ".join(f"{name} {each.moved}" for name, each in found.items() if each.moved) or "0"
            figures = f"{len(found)} | {found[worst].rows:,} | {moved} | {found[worst].difference:.0e} ({worst})"
            print(f"| {Path(table).name.split('.')[0]} | {figures} |", flush=True)
            agreed &= all(each.moved < MOST_MOVED * each.rows for each in found.values())
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
