"""Read a clean CSV file beside `pandas.read_csv`. `load` also types the columns and runs every check.

`python -m benchmarks reading` times the two, as processes and as calls.
`python -m benchmarks.reading [ROWS]` shows how the time and peak memory of `load` grow from ROWS to ten times as many.
"""

import json
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Row, quickest, timed
from foldwise.data.dataset import Dataset
from foldwise.data.load import load
from foldwise.data.options import Selection

ROWS = 1_000_000
type Maker = Callable[[int, np.random.Generator], pd.DataFrame]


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


TABLES = {"ten columns of numbers": numbers, "numbers, words and dates": mixed, "the same with a text id": keyed}


@contextmanager
def saved(make: Maker, rows: int) -> Iterator[Path]:
    generator = np.random.default_rng(0)
    table = pa.table(make(rows, generator).assign(label=generator.choice(["no", "yes"], rows)))
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
        yield path


def read(path: Path) -> Dataset:
    return load(path, selection=Selection(target="label"))


def cells_that_differ(dataset: Dataset, frame: pd.DataFrame) -> int:
    ours = dataset.raw.assign(label=dataset.classes[dataset.y])
    theirs = frame.drop(columns="id", errors="ignore").astype(ours.dtypes)
    return int((ours.ne(theirs) & ~(ours.isna() & theirs.isna())).sum(axis=None))


def beside_pandas(name: str) -> Iterator[Row]:
    with saved(TABLES[name], ROWS) as path:
        frame, theirs = timed(lambda: pd.read_csv(path))
        dataset, ours = timed(lambda: read(path))
        script = quickest("-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", path)
        inspect = quickest("-m", "foldwise", "inspect", path, "--target", "label", "--json")
    differ, rows = cells_that_differ(dataset, frame), json.loads(inspect.printed)["data"]["rows"]
    times = script.seconds, inspect.seconds
    yield Row(
        f"`inspect`, {ROWS:,} rows: {name}", "a script that calls read_csv", *times, 0.5, f"{rows:,} rows", rows == ROWS
    )
    yield Row(
        "The same, both without imports", "pandas.read_csv", theirs, ours, 0.5, f"{differ} cells differ", not differ
    )


def clean_files() -> Iterator[Row]:
    return (row for name in TABLES for row in beside_pandas(name))


WORKLOADS = [clean_files]


def cost(path: Path) -> tuple[float, float]:
    """The best time, and the megabytes by which a first reading raises the process's peak. Needs Linux."""
    before = peak_megabytes()
    read(path)
    added = peak_megabytes() - before
    return timed(lambda: len(read(path).y))[1], added


def peak_megabytes() -> float:
    """Unlike `getrusage`, this does not start from the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def show_growth(usual: int) -> None:
    print("| Table | Rows | File, MB | Seconds | Peak memory, MB |\n" + "|---" * 5 + "|")
    for name, make in TABLES.items():
        for rows in (usual, 10 * usual):
            with saved(make, rows) as path, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                seconds, memory = fresh.submit(cost, path).result()
                print(f"| {name} | {rows:,} | {path.stat().st_size / 1e6:.0f} | {seconds:.2f} | {memory:.0f} |")


if __name__ == "__main__":
    show_growth(int(sys.argv[1]) if sys.argv[1:] else ROWS)
