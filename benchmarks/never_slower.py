"""No drop-in may take over 1.2 times scikit-learn's time plus 20 ms, on any of a seeded sweep of shapes.

    python -m benchmarks.never_slower [--size thin|quick|usual|full] [--cpu] [WORD ...]

Both sides get the same estimator and arguments. It fails if a case is too slow or its scores disagree.
`quick` takes under three minutes on two quiet cores.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn import model_selection
from sklearn.base import is_regressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

import foldwise
from benchmarks.harness import JOBS, Row

FACTOR, GRACE = 1.2, 0.020
ROWS, COLUMNS = (100, 1000, 3000, 9000, 30_000, 100_000), (2, 8, 15, 50, 300, 2000)
KINDS = ("easy", "noisy", "rare", "classes")
MOST_CELLS = 30_000_000
FOLDS = 3


@dataclass(frozen=True)
class Size:
    cases: int  # for each model
    seconds: float  # the most that scikit-learn is expected to take on one


SIZES = {"thin": Size(8, 0.6), "quick": Size(12, 1.5), "usual": Size(50, 8), "full": Size(1000, 60)}


@dataclass(frozen=True)
class Model:
    estimator: object
    grid: dict
    nanoseconds: object  # roughly, of one of scikit-learn's fits on a `Case`; it only leaves the longest cases out
    tolerance: float = 1e-9  # in a mean accuracy or R², beside the rows that may differ
    rows_differing: int = 0


def _svm_time(case):
    support = {"noisy": 0.8 * case.rows, "rare": 0.03 * case.rows}.get(case.kind, 60)
    return case.rows * (support + case.columns) * (15 + case.columns / 3)


def _svr_time(case):
    """Only the smoothest targets on the fewest columns leave most rows within epsilon."""
    support = 100 if case.kind != "noisy" and case.columns == 2 else 0.7 * case.rows
    return case.rows * (support + case.columns) * (30 + case.columns / 3)


def _knn_time(case):
    return case.rows * (3000 * case.columns if case.columns <= 8 else case.rows * (1 + case.columns / 80))


def _linear_time(case):
    return case.rows * (500 + case.columns * (20 + case.columns / 40))


def _scaled(estimator):
    return Pipeline([("scale", StandardScaler()), ("last", estimator)])


_SOLVER = {"tolerance": 0.002, "rows_differing": 1}
_COSTS = [0.1, 1, 10]
_NEIGHBOURS = {"n_neighbors": [1, 5, 45], "weights": ["uniform", "distance"]}
MODELS = {
    "SVC": Model(SVC(), {"C": _COSTS, "gamma": ["scale", "auto"]}, _svm_time, **_SOLVER),
    "linear SVC": Model(SVC(kernel="linear", C=0.1), {"C": [0.01, 0.1]}, lambda case: 3 * _svm_time(case), **_SOLVER),
    "scaled SVC": Model(_scaled(SVC()), {"last__C": _COSTS}, _svm_time, **_SOLVER),
    "SVR": Model(SVR(), {"C": _COSTS, "gamma": ["scale", "auto"]}, _svr_time, tolerance=0.002),
    "kNN": Model(KNeighborsClassifier(), _NEIGHBOURS, _knn_time),
    "kNN regressor": Model(KNeighborsRegressor(), _NEIGHBOURS, _knn_time, tolerance=1e-6),
    "ridge regressor": Model(Ridge(), {"alpha": _COSTS}, _linear_time, tolerance=1e-6),
    "ridge": Model(RidgeClassifier(), {"alpha": _COSTS}, _linear_time),
    "scaled LogisticRegression": Model(_scaled(LogisticRegression()), {"last__alpha": _COSTS}, _linear_time),
    "LogisticClassifier": Model(
        foldwise.LogisticClassifier(), {"C": _COSTS}, lambda case: 4 * _linear_time(case), **_SOLVER
    ),
    "forest": Model(
        RandomForestClassifier(8, random_state=0),
        {"n_estimators": [2, 4, 8]},
        lambda case: case.rows * 10_000 * case.columns**0.5,
    ),
}


@dataclass(frozen=True)
class Case:
    model: str
    rows: int
    columns: int
    kind: str
    many: bool

    def __str__(self):
        settings = "many settings" if self.many else "one setting"
        return f"{self.model}, {self.rows:,} by {self.columns:,}, {self.kind}, {settings}"

    @property
    def grid(self):
        return MODELS[self.model].grid if self.many else {}

    @property
    def expected_seconds(self):
        return MODELS[self.model].nanoseconds(self) * FOLDS * len(model_selection.ParameterGrid(self.grid)) / 1e9

    def table(self):
        """Gaussian clouds: two apart, two that overlap, one of them rare, or five apart.

        A regressor's target is the cloud's number, which is standardised.
        """
        rng = np.random.default_rng([self.rows, self.columns, KINDS.index(self.kind)])
        shares = {"rare": [0.99, 0.01], "classes": [0.2] * 5}.get(self.kind, [0.53, 0.47])
        y = rng.choice(len(shares), self.rows, p=shares)
        y[: 2 * FOLDS * len(shares)] = np.arange(2 * FOLDS * len(shares)) % len(shares)
        reach = {"noisy": 1, "rare": 4}.get(self.kind, 10 + 2 * self.columns**0.5)
        angles = 2 * np.pi * np.arange(len(shares)) / len(shares)
        plane = np.linalg.qr(rng.normal(size=(self.columns, 2)))[0].T
        centres = reach / 2 * np.column_stack([np.cos(angles), np.sin(angles)]) @ plane
        X = rng.normal(size=(self.rows, self.columns)) + centres[y]
        return X, (y - y.mean()) / y.std() if is_regressor(MODELS[self.model].estimator) else y


def cases(size):
    rng = np.random.default_rng(0)
    for model in MODELS:
        every = (Case(model, *shape) for shape in product(ROWS, COLUMNS, KINDS, (False, True)))
        within = [c for c in every if c.rows * c.columns <= MOST_CELLS and c.expected_seconds <= size.seconds]
        yield from (within[at] for at in sorted(rng.permutation(len(within))[: size.cases]))


def scores(library, estimator, case, X, y, jobs):
    if not case.many:
        return library.cross_val_score(estimator, X, y, cv=FOLDS, n_jobs=jobs).mean()
    search = library.GridSearchCV(estimator, case.grid, cv=FOLDS, n_jobs=jobs, refit=False)
    return search.fit(X, y).cv_results_["mean_test_score"]


def measure(case, clock, jobs):
    """Each side's best time. A case that looks too slow gets more turns, as the first may have compiled."""
    model, (X, y) = MODELS[case.model], case.table()
    sides = (foldwise, model_selection)
    found, best = {}, dict.fromkeys(sides, np.inf)
    for _ in range(3):
        for library in sides:
            start = clock()
            found[library] = scores(library, model.estimator, case, X, y, jobs)
            best[library] = min(best[library], clock() - start)
        allowed = FACTOR * best[model_selection] + GRACE
        if best[foldwise] <= allowed:
            break
    gap = np.abs(found[foldwise] - found[model_selection]).max()
    agrees = gap <= max(model.tolerance, model.rows_differing / (case.rows - FOLDS))
    verdict = f"scores differ by {gap:.2g}" + ("" if best[foldwise] <= allowed else "; TOO SLOW")
    passes = bool(agrees and best[foldwise] <= allowed)
    return Row(str(case), "scikit-learn", best[model_selection], best[foldwise], None, verdict, passes)


def sweep(size, words=(), clock=time.perf_counter, jobs=JOBS):
    """Here a row that is too slow counts as disagreeing, so that the command fails."""
    for name in MODELS:  # starts the peer's workers
        measure(Case(name, 100, 2, "noisy", many=True), clock, jobs)
    for case in cases(SIZES[size]):
        if not words or any(word in str(case) for word in words):
            yield measure(case, clock, jobs)


def shapes():
    return sweep("quick")


WORKLOADS = [shapes]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    parser.add_argument("--size", choices=SIZES, default="quick")
    parser.add_argument("--cpu", action="store_true", help="count CPU time on one thread, for a busy machine")
    options, rows = parser.parse_args(), []
    running = {"clock": time.process_time, "jobs": 1} if options.cpu else {}
    with threadpool_limits(1 if options.cpu else None):
        for row in sweep(options.size, options.words, **running):
            figures = f"{row.peer_seconds:.3f} s | {row.seconds:.3f} s | {row.ratio:.2f}x"
            print(f"{'' if row.agrees else 'FAILS '}{row.workload} | {figures} | {row.agreement}", flush=True)
            rows.append(row)
    print(f"{sum(row.agrees for row in rows)} of {len(rows)} cases pass")
    return int(not rows or not all(row.agrees for row in rows))


if __name__ == "__main__":
    sys.exit(main())
