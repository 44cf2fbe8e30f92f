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
from sklearn.datasets import dump_svmlight_file, make_classification, make_friedman1

from benchmarks.harness import command, flags, python

SEED = 7


def numbers(rows, columns, classes=2, **options):
    informative = {"n_informative": min(12, columns // 2), "n_clusters_per_class": 2 if classes == 2 else 1}
    X, y = make_classification(rows, columns, n_classes=classes, random_state=SEED, **informative | options)
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(label=y)


def categories(rows, columns):
    rng = np.random.default_rng(SEED)
    levels = np.geomspace(2, 300, columns).astype(int)
    codes = (levels * rng.random((rows, columns)) ** 3).astype(int)
    effect = sum(rng.normal(size=count)[column] for count, column in zip(levels, codes.T, strict=True))
    words = np.array(["".join(rng.choice(list("bcdfghaeiou"), 6)) for _ in range(levels.max())])
    return pd.DataFrame(words[codes]).add_prefix("c").assign(label=effect + rng.normal(size=rows) > np.median(effect))


def words(rows, columns):
    rng = np.random.default_rng(SEED)
    used = (columns * rng.random(60 * rows) ** 4).astype(np.int32)
    X = sp.csr_matrix((np.ones(len(used)), (np.repeat(np.arange(rows, dtype=np.int32), 60), used)), (rows, columns))
    effect = X @ rng.normal(size=columns)
    return X, effect > np.median(effect)


def texts(rows, length):
    rng = np.random.default_rng(SEED)
    vocabulary = np.array(["".join(rng.choice(list("abcdeghilmnorstu"), rng.integers(2, 9))) for _ in range(20_000)])
    used = (len(vocabulary) * rng.random((rows, length)) ** 4).astype(int)
    effect = (rng.normal(size=len(vocabulary)) * (np.arange(len(vocabulary)) < 300))[used].sum(axis=1)
    return pd.DataFrame({"text": [" ".join(each) for each in vocabulary[used]], "label": effect > np.median(effect)})


def levels(rows, count):
    rng, table = np.random.default_rng(SEED), numbers(rows, 8)
    codes = rng.integers(count, size=rows)
    flipped = rng.random(rows) < 0.4 * rng.random(count)[codes]
    return table.assign(product=[f"p{code}" for code in codes], label=table.label ^ flipped)


def continuous(rows, columns):
    X, y = make_friedman1(rows, columns, noise=1, random_state=SEED)
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(label=y.round(3))


SHAPES = {
    "100 rows": lambda: numbers(100, 12),
    "usual, 4,000 rows of 24 columns": lambda: numbers(4000, 24),
    "ten times, 40,000 rows": lambda: numbers(40_000, 24),
    "1,000,000 rows of 12 columns": lambda: numbers(1_000_000, 12),
    "pure noise, 4,000 rows": lambda: numbers(4000, 24, flip_y=1),
    "one row in 200 is rare, 12,000 rows": lambda: numbers(12_000, 16, weights=[0.995], flip_y=0),
    "20,000 columns, 150 rows": lambda: numbers(150, 20_000, class_sep=3),
    "100 classes, 4,000 rows": lambda: numbers(4000, 24, 100, class_sep=2),
    "25 categories, 4,000 rows": lambda: categories(4000, 25),
    "100,000 levels, 300,000 rows": lambda: levels(300_000, 100_000),
    "sparse, 4,000 rows by 40,000": lambda: words(4000, 40_000),
    "texts of 400 words, 2,000 rows": lambda: texts(2000, 400),
    "regression, 4,000 rows": lambda: continuous(4000, 16),
    "regression, 40,000 rows": lambda: continuous(40_000, 16),
}


# Beside the default `compare`, each study gets a light task, so that its own overheads show.
STUDIES = {
    "tune": {"model": "ridge"},
    "curve": {"models": "ridge,tree"},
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
    yield from (f"{compared.seconds:.0f}", f"{compared.gigabytes:.1f}", f"{summary['winner']['score']:.3f}", failed)
    for arguments in (["inspect", path, *flags(options)], ["predict", run, path], ["report", run]):
        yield f"{python('-m', 'foldwise', *arguments).seconds:.1f}"
    for study, own in STUDIES.items():
        suits = study != "heads" or summary["task"] == "classification"
        yield f"{command(study, path, **options, **own)[1].seconds:.1f}" if suits else ""


def main(words):
    headers = ["Table", "compare", "its GB", "its score", "failed", "inspect", "predict", "report", *STUDIES]
    print(f"| {' | '.join(headers)} |\n" + "|---" * len(headers) + "|")
    for name, make in SHAPES.items():
        if not words or any(word in name for word in words):
            with TemporaryDirectory() as folder:
                print(f"| {name} | {' | '.join(measure(make(), Path(folder)))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
