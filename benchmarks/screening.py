"""Processor seconds to type and screen 270,000 rows of 10 columns that are already in memory, on one thread."""

from collections.abc import Iterator
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from foldwise.data.load import load
from foldwise.data.reading.threads import reading_threads

ROWS = 270_000


def tables() -> Iterator[tuple[str, Any, Any]]:
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, 10))
    score = X[:, 0] + random.normal(size=ROWS)
    mixed = pd.DataFrame(X[:, :6]).add_prefix("x")
    mixed = mixed.assign(
        id=np.arange(ROWS),
        count=random.integers(50, size=ROWS),
        city=pd.Categorical(random.integers(300, size=ROWS)),
        day=np.datetime64("2020-01-01") + np.sort(random.integers(900, size=ROWS)),
    )
    for task, y in (("classes", score > 0), ("numbers", score)):
        yield f"measurements, {task}", X, y
        yield f"few values, {task}", X.round(), y
        yield f"mixed columns, {task}", mixed, y
        for name, each, noise in (("runs", 10, 0.25), ("near copies", 2, 0.001)):
            rows = np.arange(ROWS) // each
            yield f"{name}, {task}", X[rows] + noise * random.normal(size=X.shape), y[rows]
    yield "120,000 rows by SMOTE", *oversampled(X[:150_000], score[:150_000] > 2, random)


def oversampled(X: Any, y: Any, random: np.random.Generator) -> tuple[Any, Any]:
    rare, count = X[y], ROWS - len(y)
    neighbours = NearestNeighbors(n_neighbors=5, algorithm="brute").fit(rare).kneighbors()[1]
    first = random.integers(len(rare), size=count)
    second = neighbours[first, random.integers(5, size=count)]
    made = rare[first] + random.random((count, 1)) * (rare[second] - rare[first])
    return np.vstack([X, made]), np.append(y, np.ones(count, bool))


if __name__ == "__main__":
    with threadpool_limits(1), reading_threads(1):
        for name, X, y in tables():
            start = process_time()
            dataset = load(X, y)
            print(f"{name:26}{process_time() - start:6.2f} s  {[finding.kind for finding in dataset.findings]}")
