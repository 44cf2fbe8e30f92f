"""Time reading a clean CSV file against `pandas.read_csv`, and check that both see the same table.

    python benchmarks/reading.py [ROWS ...]

`load_rows` reads and codes a file by a known schema. `load` also types the columns and runs every check.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from foldwise.data.load import load, load_rows
from foldwise.data.options import Selection

Result = TypeVar("Result")


def numbers(rows: int, generator: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(generator.normal(size=(rows, 10)).round(5)).add_prefix("x")


def mixed(rows: int, generator: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "age": generator.integers(18, 90, rows),
            "visits": generator.poisson(3, rows),
            "income": generator.lognormal(10, 1, rows).round(2),
            "score": np.where(generator.random(rows) < 0.05, np.nan, generator.random(rows).round(4)),
            "city": generator.choice(["Lisbon", "New York", "Osaka", "Nairobi", "Lima"], rows),
            "plan": generator.choice(["basic", "plus", "family"], rows),
            "joined": (np.datetime64("2020-01-01") + generator.integers(0, 1500, rows)).astype(str),
        }
    )


def keyed(rows: int, generator: np.random.Generator) -> pd.DataFrame:
    return mixed(rows, generator).assign(id=[f"C{number:08}" for number in generator.permutation(rows)])


def on_one_thread(path: Path) -> pd.DataFrame:
    with path.open("rb") as stream:  # given a path, recent versions of pandas use several
        return pd.read_csv(stream)


def best_of_three(function: Callable[[], Result]) -> tuple[float, Result]:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def measure(make: Callable[[int, np.random.Generator], pd.DataFrame], rows: int, path: Path) -> str:
    generator = np.random.default_rng(0)
    table = make(rows, generator).assign(label=generator.choice(["no", "yes"], rows))
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    theirs, frame = best_of_three(lambda: pd.read_csv(path))
    serial, _ = best_of_three(lambda: on_one_thread(path))
    ours, dataset = best_of_three(lambda: load(path, selection=Selection(target="label")))
    again, _ = best_of_three(lambda: load_rows(path, dataset.schema))
    numeric = dataset.raw.select_dtypes("number")
    np.testing.assert_allclose(numeric, frame[numeric.columns])
    np.testing.assert_array_equal(dataset.classes[dataset.y], frame["label"])
    size = path.stat().st_size / 1e6
    timings = " | ".join(f"{seconds:.2f} ({seconds / theirs:.1f}x)" for seconds in (serial, again, ours))
    return f"| {make.__name__} | {rows:,} | {size:.0f} | {theirs:.2f} | {timings} |"


def main() -> None:
    print("| Table | Rows | MB | pandas, seconds | pandas, one thread | load_rows | load |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for make in (numbers, mixed, keyed):
            for rows in [int(argument) for argument in sys.argv[1:]] or [100_000, 1_000_000]:
                print(measure(make, rows, Path(folder) / "table.csv"), flush=True)


if __name__ == "__main__":
    main()
