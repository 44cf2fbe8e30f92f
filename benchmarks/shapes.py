"""Each command, as a process, on tables of awkward shapes and at ten times a usual size.

`python -m benchmarks.shapes [WORD ...]` runs those whose names hold a word. There is no peer. Needs Linux.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file, make_classification

from benchmarks.harness import command, flags, python


def numbers(rows, columns, classes=2, **options):
    informative = {"n_informative": min(12, columns // 2), "n_clusters_per_class": 2 if classes == 2 else 1}
    X, y = make_classification(rows, columns, n_classes=classes, random_state=1, **informative | options)
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(label=y)


def categories(rows, columns):
    rng = np.random.default_rng(1)
    levels = np.geomspace(2, 300, columns).astype(int)
    codes = (levels * rng.random((rows, columns)) ** 3).astype(int)
    effect = sum(rng.normal(size=count)[column] for count, column in zip(levels, codes.T, strict=True))
    words = np.array(["".join(rng.choice(list("bcdfghaeiou"), 6)) for _ in range(levels.max())])
    return pd.DataFrame(words[codes]).add_prefix("c").assign(label=effect + rng.normal(size=rows) > np.median(effect))


def words(rows, columns):
    rng = np.random.default_rng(1)
    used = (columns * rng.random(60 * rows) ** 4).astype(np.int32)
    X = sp.csr_matrix((np.ones(len(used)), (np.repeat(np.arange(rows, dtype=np.int32), 60), used)), (rows, columns))
    effect = X @ rng.normal(size=columns)
    return X, effect > np.median(effect)


SHAPES = {
    "100 rows": lambda: numbers(100, 10),
    "20,000 columns, 200 rows": lambda: numbers(200, 20_000, class_sep=3),
    "100 classes, 5,000 rows": lambda: numbers(5000, 30, 100, class_sep=2),
    "30 categories, 5,000 rows": lambda: categories(5000, 30),
    "sparse, 5,000 rows by 50,000": lambda: words(5000, 50_000),
    "one row in 200 is rare, 10,000 rows": lambda: numbers(10_000, 20, weights=[0.995], flip_y=0),
    "pure noise, 5,000 rows": lambda: numbers(5000, 20, flip_y=1),
    "usual, 5,000 rows of 20 columns": lambda: numbers(5000, 20),
    "ten times, 50,000 rows": lambda: numbers(50_000, 20),
    "a hundred times, 500,000 rows": lambda: numbers(500_000, 20),
}


# Beside the default `compare`, each study gets a light task, so that its own overheads show.
STUDIES = {
    "tune": {"model": "logistic"},
    "curve": {"models": "logistic,forest"},
    "heads": {"seeds": 1, "epochs": 20, "losses": "cross-entropy"},
}


def saved(table, path):
    """Write the table, and return the options that read it."""
    if isinstance(table, pd.DataFrame):
        table.to_csv(path, index=False)
        return {"target": "label"}
    dump_svmlight_file(*table, str(path))
    return {}


def measure(table, folder):
    """The cells of a table's row."""
    path, run = folder / "table", folder / "run"
    options = saved(table, path)
    compared = python("-m", "foldwise", "compare", path, *flags(options), "--json", "--out", run)
    summary = json.loads(compared.printed)
    failed = ", ".join(each["model"] for each in summary["leaderboard"] if each["failure"]) or "none"
    yield from (f"{compared.seconds:.0f}", f"{compared.gigabytes:.1f}", summary["winner"]["model"], failed)
    for arguments in (["inspect", path, *flags(options)], ["predict", run, path], ["report", run]):
        yield f"{python('-m', 'foldwise', *arguments).seconds:.1f}"
    for study, own in STUDIES.items():
        yield f"{command(study, path, **options, **own)[1].seconds:.1f}"


def main(words):
    headers = ["Table", "compare", "its GB", "winner", "failed", "inspect", "predict", "report", *STUDIES]
    print(f"| {' | '.join(headers)} |\n" + "|---" * len(headers) + "|")
    for name, make in SHAPES.items():
        if not words or any(word in name for word in words):
            with TemporaryDirectory() as folder:
                print(f"| {name} | {' | '.join(measure(make(), Path(folder)))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
