"""A delivered model at work: one row from Python, a small file as a process, and a long file's memory."""

import pickle
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import foldwise
from benchmarks.harness import DATA, Row, python, quickest, timed

PEERS = {"logistic": LogisticRegression(max_iter=1000), "boosting": LGBMClassifier(verbose=-1, n_jobs=1)}
CALLS = 200
SCRIPT = """
import pickle, sys, pandas as pd
model, rows = pickle.load(open(sys.argv[1], "rb")), pd.read_csv(sys.argv[2])
pd.DataFrame(model.predict_proba(rows)).assign(prediction=model.predict(rows)).to_csv(sys.argv[3], index=False)
"""
_FOLDER = TemporaryDirectory()


@cache
def study():
    X = pd.read_csv(DATA / "tables" / "telco_churn.csv", na_values=" ").drop(columns="customerID")
    y = X.pop("Churn")
    return X, y, foldwise.compare(X, y, models=list(PEERS), out=Path(_FOLDER.name) / "run")


def pipeline(name):
    X, y, _ = study()
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, PEERS[name]).fit(X, y)


def one_row():
    X, y, result = study()
    frames, records = [X[at : at + 1] for at in range(CALLS)], X[:CALLS].to_dict("records")
    for name in PEERS:
        ours, theirs = result.model(name), pipeline(name)
        _, seconds = timed(lambda ours=ours: [ours.predict_proba(each) for each in records])
        _, peer_seconds = timed(lambda theirs=theirs: [theirs.predict_proba(each) for each in frames])
        same = (ours.predict(X) == theirs.predict(X)).mean()
        times = 1000 * peer_seconds / CALLS, 1000 * seconds / CALLS
        agreement = f"{same:.0%} of {len(y):,} labels are equal"
        yield Row(f"One row as a dict, {name}", "a pipeline on a frame", *times, 10, agreement, same > 0.9, "ms")


def predicting(rows):
    """The command that labels this many rows, and the file that it writes."""
    X, _, result = study()
    source, out = Path(_FOLDER.name) / f"{rows}.csv", Path(_FOLDER.name) / "ours.csv"
    X.sample(rows, replace=True, random_state=0).to_csv(source, index=False)
    return ["-m", "foldwise", "predict", result.folder, source, "--model", "logistic", "--out", out], source, out


def small_file():
    (command, source, out), folder = predicting(100), Path(_FOLDER.name)
    (folder / "peer.pickle").write_bytes(pickle.dumps(pipeline("logistic")))
    ours, theirs = quickest(*command), quickest("-c", SCRIPT, folder / "peer.pickle", source, folder / "peer.csv")
    same = (pd.read_csv(out).prediction == pd.read_csv(folder / "peer.csv").prediction).mean()
    name, agreement = "`predict` on 100 rows, as a process", f"{same:.0%} of the labels are equal"
    return Row(name, "a pickled pipeline", theirs.seconds, ours.seconds, 2, agreement, same > 0.9)


def long_file():
    (short, *_), (long, _, out) = predicting(100_000), predicting(1_000_000)
    peaks = python(*short).gigabytes, python(*long).gigabytes
    rows = len(pd.read_csv(out))
    return Row(
        "`predict`'s peak memory, a million rows",
        "a tenth of them",
        *peaks,
        1 / 1.2,
        f"{rows:,} answers",
        rows == 10**6,
        "GB",
    )


WORKLOADS = [one_row, small_file, long_file]
