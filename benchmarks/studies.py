"""Whole commands against the same protocol written with scikit-learn's classes.

foldwise is timed as a process: imports, reading, findings, statistics, the run folder and the report. The peer
pays for none of those, and is handed rows that are scaled already.
"""

from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import foldwise
from benchmarks.harness import DATA, JOBS, Row, command, quickest, timed
from foldwise.data.encoding.encoder import fit_encoder
from foldwise.data.encoding.view import View
from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.families import built_in
from foldwise.studies.curve.design import design_curve
from foldwise.studies.options import Options
from foldwise.studies.setup import lineup_for, read_problem, read_test, with_folds

MNIST, MNIST_TEST = (DATA / "mnist" / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
TABLES = {
    "breast cancer": ("breast-cancer", {}),
    "spambase": (DATA / "tables" / "spambase.csv", {"target": "type"}),
    "MNIST 3,000": (MNIST, {"rows": 3000}),
}
NO_PEER = ("mlp", "cnn", "network", "pair-boosting")  # scikit-learn has nothing that solves the same problem
WITH_PEER = [name for name, family in built_in().items() if name not in NO_PEER and not family.extra]
CLASSIC = [name for name in WITH_PEER if built_in()[name].default and name != "boosting"]


def encoded(features, y, *others):
    """For each of a family's views, the matrices of `features` and of `others`."""
    encoders = {view: fit_encoder(features, y, View(view))[0] for view in ("scaled", "unscaled", "native")}
    encoders["none"] = encoders["unscaled"]
    return {view: [encoder(each) for each in (features, *others)] for view, encoder in encoders.items()}


def search(candidate, X, y, train, splits, X_test):
    """scikit-learn's search over `splits` of the rows `train`, then its refitted model's labels for `X_test`."""
    estimator = clone(candidate.family.solver.sklearn_equivalent(candidate.family.estimator))
    if candidate.name == "logistic":
        estimator.set_params(tol=1e-4)  # its own default, which is quicker than converging
    if candidate.name == "boosting":
        estimator.set_params(is_enable_sparse=False)  # as foldwise does, since it is quicker
    if "n_jobs" in estimator.get_params() and estimator.n_jobs:
        estimator.set_params(n_jobs=1)  # the searches themselves fill the cores
    prefix = dict.fromkeys(["max_depth", "max_features"], "estimator__") if candidate.name == "adaboost" else {}
    grid = [{prefix.get(name, "") + name: [value] for name, value in each.items()} for each in candidate.settings]
    cv = [(np.searchsorted(train, split.train), np.searchsorted(train, split.test)) for split in splits]
    return GridSearchCV(estimator, grid, cv=cv).fit(X[train], y[train]).predict(X_test)


def in_parallel(searches):
    """The searches' labels, and their time on warm workers. Give the longest first."""
    with Parallel(JOBS, batch_size=1) as parallel:
        parallel(delayed(warm)() for _ in range(4 * JOBS))
        return timed(lambda: parallel(delayed(search)(*each) for each in searches), most=1)


def warm():
    return len(built_in())


def agreement(records, scores):
    """Whether each of the peer's scores lies in foldwise's interval."""
    gap = max(abs(record["score"] - score) for record, score in zip(records, scores, strict=True))
    outside = [
        f"{record['model']} {score:.4f} against {record['score']:.4f}"
        for record, score in zip(records, scores, strict=True)
        if not record["low"] <= score <= record["high"]
    ]
    return "; ".join([f"scores within {gap:.4f}", *outside]), not outside


def nested(table, models, title, target):
    """A row for the command, and then one for the Python call."""
    source, options = TABLES[table]
    given = Options.from_keywords(options)
    problem = with_folds(read_problem(source, None, given), given)
    candidates = [entry.candidates[0] for entry in reversed(lineup_for(problem, models, given).entries)]
    y, folds, views = problem.data.y, problem.folds, encoded(problem.data.features, problem.data.y)
    levels = [(each.split.train, each.inner, each.split.test) for each in folds.outer]
    levels.insert(0, (np.arange(len(y)), folds.final, [0]))

    command("compare", source, models=",".join(models), **options | {"rows": 200, "cv": "holdout"})  # compiles
    summary, finished = command("compare", source, models=",".join(models), **options)
    searches = [
        (each, X, y, train, splits, X[test])
        for each in candidates
        for X in views[each.family.view.form]
        for train, splits, test in levels
    ]
    labels, peer_seconds = in_parallel(searches)

    truth = y[np.concatenate([test for _, _, test in levels[1:]])]
    starts = range(0, len(labels), len(levels))
    scores = [np.mean(np.concatenate(labels[start + 1 : start + len(levels)]) == truth) for start in starts]
    records = {record["model"]: record for record in summary["leaderboard"]}
    workload = f"{title}, {table} ({sum(len(each.settings) for each in candidates)} settings)"
    agreed = agreement([records[each.name] for each in candidates], scores)
    yield Row(workload, "nested GridSearchCV", peer_seconds, finished.seconds, target, *agreed)
    result, seconds = timed(lambda: foldwise.compare(source, models=models, jobs=JOBS, **options), within=8)
    called = {record["model"]: record for record in result.summary()["leaderboard"]}
    agreed = agreement([called[each.name] for each in candidates], scores)
    yield Row("The same as a call, without imports or the report", "the same", peer_seconds, seconds, target, *agreed)


def compare():
    for table in TABLES:
        yield next(nested(table, CLASSIC, "Default `compare` without networks and boosting", 20))


def boosting():
    for table in TABLES:
        yield from nested(table, ["boosting"], "`boosting` in `compare`", 3)


def curve():
    models, sizes = WITH_PEER, [1000, 3000, 5000]
    options = {"models": ",".join(models), "sizes": ",".join(map(str, sizes)), "test": MNIST_TEST}
    command("curve", MNIST, **options | {"sizes": 200})  # compiles, if nothing has yet
    summary, finished = command("curve", MNIST, **options)

    given = Options.from_keywords({"test": MNIST_TEST})
    problem = read_problem(MNIST, None, given)
    data, test = problem.data, read_test(problem, given)
    points, searches = [], []
    for designed in reversed(design_curve(problem, models, sizes, given).sizes):
        size, [subset] = designed.rows, designed.subsets
        rows = subset.rows
        views, splits = encoded(data.features[rows], data.y[rows], test.features), subset.folds.final
        within = [
            type(split)(np.searchsorted(rows, split.train), np.searchsorted(rows, split.test)) for split in splits
        ]
        for each in (entry.candidates[0] for entry in reversed(designed.lineup.entries)):
            X, X_test = views[each.family.view.form]
            points.append((each.name, size))
            searches.append((each, X, data.y[rows], np.arange(size), within, X_test))
    labels, peer_seconds = in_parallel(searches)

    records = {(record["model"], record["rows"]): record for record in summary["curve"]}
    agreed = agreement([records[point] for point in points], [np.mean(each == test.y) for each in labels])
    return Row(
        "`curve`, MNIST 1,000 to 5,000, all but networks", "GridSearchCV", peer_seconds, finished.seconds, 15, *agreed
    )


def both_times(X, y, X_test, y_test):
    """For each family: the reported and the direct time, to fit and to predict."""
    result = foldwise.curve(X, y, test=(X_test, y_test), models="all", sizes=[len(y)], cv="holdout")
    rows = result.training_rows(len(y))
    for point in result.summary()["curve"]:
        model = result.estimator(point["model"], len(y))
        fit = timed(partial(model.fit, X[rows], y[rows]), within=0.5)[1]
        predict = timed(partial(model.predict, X_test), within=0.5)[1]
        yield (point["fit_seconds"], fit), (point["predict_seconds_per_row"] * len(X_test), predict)


def reported_times():
    """A curve's times for each family, beside those of its estimator when a caller fits it and predicts with it.

    Each is the median of three runs, since a shared machine can halve its pace for longer than a quick call lasts.
    """
    train, test = load(MNIST, selection=Selection(rows=3000)), load(MNIST_TEST)
    runs = [list(both_times(train.features.numbers, train.y, test.features.numbers, test.y)) for _ in range(3)]
    for name, (ours, theirs) in zip(("fit", "prediction"), np.median(runs, axis=0).transpose(1, 2, 0), strict=True):
        agreement = f"{len(ours)} families, each {min(ours / theirs):.2f} to {max(ours / theirs):.2f} times"
        agrees = np.allclose(ours, theirs, rtol=0.3, atol=0.01)
        yield Row(
            f"`curve`'s {name} times, summed",
            "timing the estimators",
            theirs.sum(),
            ours.sum(),
            None,
            agreement,
            agrees,
        )


def memory():
    summary, finished = command("curve", MNIST, test=MNIST_TEST, models="all", sizes="1000,3000,5000,10000,20000")
    [score] = (each["score"] for each in summary["curve"] if (each["model"], each["rows"]) == ("svm", 20_000))
    agreement = f"the SVM scores {score:.4f}; {finished.seconds:.0f} s in all"
    name = "Peak memory of `curve`, MNIST 1,000 to 20,000, all families"
    return Row(name, "the limit", 4, finished.gigabytes, 1, agreement, score >= 0.975, "GB")


def start_up():
    ours, theirs = (quickest(*each) for each in (["-m", "foldwise", "--help"], ["-c", "import sklearn.svm"]))
    lists = b"compare" in ours.printed
    return Row("`foldwise --help`", "import sklearn.svm", theirs.seconds, ours.seconds, 4, "lists compare", lists)


def two_cores():
    source, options = TABLES["MNIST 3,000"]
    runs = [command("compare", source, models=",".join(CLASSIC), jobs=jobs, **options) for jobs in (1, 2)]
    one, two = (finished.seconds for _, finished in runs)
    return Row("`compare` on two cores, MNIST 3,000", "one core", one, two, 1.7, *identical(runs))


def identical(runs):
    first, second = ([(each["score"], each["settings"]) for each in summary["leaderboard"]] for summary, _ in runs)
    return "identical scores and settings", first == second


WORKLOADS = [compare, boosting, curve, reported_times, memory, start_up, two_cores]
