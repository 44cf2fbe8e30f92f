"""The loss and the processor time of a default `compare` on the suite of real tables, beside a peer's.

`python -m benchmarks.quality [KIND_OR_TABLE ...]` runs them all, or those named. The peers' figures come with the
suite, from another machine. With FOLDWISE_AUTOGLUON set, AutoGluon is timed here too. docs/quality.md has the method.
"""

import json
import sys
import warnings
from argparse import ArgumentParser
from dataclasses import dataclass, replace
from statistics import geometric_mean, mean
from time import process_time

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, balanced_accuracy_score, log_loss, roc_auc_score, root_mean_squared_error

import foldwise
from benchmarks import autogluon_peer
from benchmarks.harness import DATA

SUITE = DATA / "suite"
MOST_ROWS = 13_000
WARMING_ROWS = 300
LOSS_TARGETS = {"classification": 0.98, "regression": 0.99, "text": 1.02}  # over the peer's; for text, on each table
TIME_TARGET = 0.1  # over the peer's, except for text


@dataclass(frozen=True)
class Table:
    name: str
    kind: str
    train_rows: int
    peer_loss: float
    peer_seconds: float

    def parts(self):
        """The training rows and their target, then the test rows and theirs."""
        X = pd.read_csv(SUITE / f"{self.name}.csv.gz", nrows=MOST_ROWS)
        y = X.pop("target")
        return X[: self.train_rows], y[: self.train_rows], X[self.train_rows :], y[self.train_rows :]

    def options(self, y):
        if self.kind == "regression":
            return {"jobs": 1}
        return {"jobs": 1, "metric": "roc_auc" if y.nunique() == 2 else "log_loss"}


@dataclass(frozen=True)
class Outcome:
    table: Table
    loss: float
    seconds: float

    @property
    def ratio(self):
        return self.loss / self.table.peer_loss


def suite_tables():
    peers = json.loads((SUITE / "peers.json").read_text()).items()
    return [
        Table(name, each["kind"], each["train_rows"], each["peer_loss"], each["peer_seconds"]) for name, each in peers
    ]


def loss_of(answers, y, y_test):
    """`answers` are numbers, or the probabilities of the classes of `y` in their order."""
    if answers.ndim == 1:
        return root_mean_squared_error(y_test, answers)
    classes = pd.Index(np.unique(y))
    if len(classes) == 2:
        return 1 - roc_auc_score(y_test == classes[1], answers[:, 1])
    return log_loss(classes.get_indexer(y_test), answers, labels=range(len(classes)))


def warm_up(table):
    """Imports and compiled code are loaded before the clock starts."""
    X, y, X_test, _ = table.parts()
    result = foldwise.compare(X[:WARMING_ROWS], y[:WARMING_ROWS], cv="train-val-test", **table.options(y))
    result.best_estimator_.predict(X_test[:10])


def measure(table):
    X, y, X_test, y_test = table.parts()
    start = process_time()
    model = foldwise.compare(X, y, **table.options(y)).best_estimator_
    answers = model.predict(X_test) if table.kind == "regression" else model.predict_proba(X_test)
    return Outcome(table, loss_of(answers, y, y_test), process_time() - start)


def with_peer_timed(table):
    """The table with the peer's time on this machine. Its loss here is only shown, as a check of how it was run."""
    if not autogluon_peer.PYTHON or table.kind == "text":
        return table
    X, y, X_test, y_test = table.parts()
    answers, seconds, models = autogluon_peer.fit_and_predict(X, y, X_test, table.options(y).get("metric", "rmse"))
    loss = loss_of(np.array(answers), y, y_test)
    print(f"AutoGluon on {table.name}: loss {loss:.5g}, from {len(models) - 1} models", file=sys.stderr)
    return replace(table, peer_seconds=round(seconds))


def against(figure, target):
    return f"{figure:.3f} (target {target:g}, {'met' if figure <= target else 'missed'})"


def summary(kind, outcomes):
    ratios, seconds = [each.ratio for each in outcomes], mean(each.seconds for each in outcomes)
    if kind == "text":
        yield f"text: the worst loss over the peer's is {against(max(ratios), LOSS_TARGETS[kind])}"
        return
    yield f"{kind}: the geometric mean of loss over the peer's is {against(geometric_mean(ratios), LOSS_TARGETS[kind])}"
    if len(outcomes) > 2:
        yield f"  without its best table it is {geometric_mean(sorted(ratios)[1:]):.3f}"
    peers = mean(each.table.peer_seconds for each in outcomes)
    yield f"  {seconds:.1f} s a table, which over the peer's {peers:.0f} s is {against(seconds / peers, TIME_TARGET)}"


def print_losses(tables):
    print("| Table | Kind | Loss | Peer's | Ratio | Seconds | Peer's |\n" + "|---" * 7 + "|")
    by_kind = {}
    for table in map(with_peer_timed, tables):
        outcome = measure(table)
        by_kind.setdefault(table.kind, []).append(outcome)
        losses = f"{outcome.loss:.5g} | {table.peer_loss:.5g} | {outcome.ratio:.3f}"
        print(f"| {table.name} | {table.kind} | {losses} | {outcome.seconds:.1f} | {table.peer_seconds} |", flush=True)
    for kind, outcomes in by_kind.items():
        print("", *summary(kind, outcomes), sep="\n")


def print_accuracies(tables):
    """The default metric is one of these two, by how uneven the classes are."""
    print("| Table | Accuracy | Balanced accuracy | Seconds |\n" + "|---" * 4 + "|")
    lines = []
    for table in tables:
        X, y, X_test, y_test = table.parts()
        start = process_time()
        answers = foldwise.compare(X, y, jobs=1).best_estimator_.predict(X_test)
        lines.append(
            (accuracy_score(y_test, answers), balanced_accuracy_score(y_test, answers), process_time() - start)
        )
        print("| {} | {:.4f} | {:.4f} | {:.1f} |".format(table.name, *lines[-1]), flush=True)
    print("| Mean | {:.4f} | {:.4f} | {:.1f} |".format(*map(mean, zip(*lines, strict=True))))


def main():
    tables = suite_tables()
    parser = ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="KIND_OR_TABLE")
    parser.add_argument("--accuracy", action="store_true", help="use the default metric, and print test accuracy")
    arguments = parser.parse_args()
    known = [*LOSS_TARGETS, *(table.name for table in tables)]
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f'"{unknown[0]}" is no kind or table. They are: {", ".join(known)}')
    chosen = [table for table in tables if not arguments.names or {table.name, table.kind} & set(arguments.names)]
    if arguments.accuracy and not (chosen := [table for table in chosen if table.kind != "regression"]):
        parser.error("--accuracy needs a table with classes")

    warnings.filterwarnings("ignore", ".*that training lacked")  # test rows are bound to hold some
    for table in {table.kind: table for table in chosen}.values():
        warm_up(table)
    (print_accuracies if arguments.accuracy else print_losses)(chosen)


if __name__ == "__main__":
    main()
