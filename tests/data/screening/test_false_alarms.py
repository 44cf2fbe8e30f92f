"""Clean tables of many sorts, in which no check may find anything. Run this file to print each check's rate."""

import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from foldwise.data.load import load, load_test
from foldwise.data.options import Selection
from foldwise.errors import InputError

HARMLESS = {"strong-column", "small-class"}  # these change nothing


def normal(random, rows, columns):
    return random.normal(size=(rows, columns))


def correlated(random, rows, columns):
    factors = random.normal(size=(rows, 2)) @ random.normal(size=(2, columns))
    return factors + random.choice([0.02, 0.2, 1]) * random.normal(size=(rows, columns))


def skewed(random, rows, columns):
    return np.exp(random.uniform(0.5, 2.5) * correlated(random, rows, columns) / 2)


def rounded(random, rows, columns):
    return (10 * correlated(random, rows, columns)).round(random.integers(3))


def clustered(random, rows, columns):
    centres = random.uniform(-10, 10, (random.integers(2, 13), columns))
    cluster = np.sort(random.integers(len(centres), size=rows))
    return centres[cluster] + random.choice([0.05, 0.3, 1]) * random.normal(size=(rows, columns))


def few_values(random, rows, columns):
    return random.integers(random.integers(2, 8, columns), size=(rows, columns)).astype(float)


def few_values_and_one_measurement(random, rows, columns):
    return np.column_stack([random.normal(size=rows), few_values(random, rows, columns)])


def counts(random, rows, columns):
    return random.poisson(np.exp(correlated(random, rows, columns) / 2 + random.integers(-1, 4))).astype(float)


def mostly_zero(random, rows, columns):
    return random.exponential(size=(rows, columns)).round(2) * (random.random((rows, columns)) < 0.35)


def derived(random, rows, columns):
    a, b = random.uniform(1, 50, (2, rows))
    return np.column_stack([a, b, a + b, 1.8 * a + 32, a * b, np.log(a), a / b]).round(random.choice([2, 12]))


def designed(random, rows, columns):
    steps = np.linspace(0, 1, random.integers(3, 8))
    return np.stack(np.meshgrid(steps, steps, steps, steps[:3]), axis=-1).reshape(-1, 4)


SHAPES = [
    *(normal, correlated, skewed, rounded, clustered, few_values),
    *(few_values_and_one_measurement, counts, mostly_zero, derived, designed),
]
ORDERS = {
    "as made": lambda table, y, random: np.arange(len(y)),
    "shuffled": lambda table, y, random: random.permutation(len(y)),
    "by class": lambda table, y, random: np.argsort(y, kind="stable"),
    "by a column": lambda table, y, random: np.argsort(table["x0"].to_numpy(), kind="stable"),
    "by class and column": lambda table, y, random: np.lexsort((table["x0"], y)),
    "by every column": lambda table, y, random: np.lexsort(table.filter(like="x").to_numpy().T[::-1]),
}


def classes(random, score):
    cuts = [[0.5], [0.85], [0.33, 0.67], [0.2, 0.4, 0.6, 0.8]][random.integers(4)]
    return np.searchsorted(np.quantile(score, cuts), score)


def numbers(random, score):
    """Bell-shaped, log-normal, whole, or 0 in half of the rows."""
    normal = norm.ppf((score.argsort().argsort() + random.random(len(score))) / len(score))
    return [normal, np.exp(normal), (40 + 12 * normal).round(), normal.clip(0).round(2)][random.integers(4)]


def clean_table(seed, target):
    """Independent rows, whose target follows their first columns closely, loosely or not at all."""
    random = np.random.default_rng(seed)
    shape, order = SHAPES[seed % len(SHAPES)], list(ORDERS)[seed // len(SHAPES) % len(ORDERS)]
    X = shape(random, random.choice([60, 150, 400, 1000], p=[0.3, 0.35, 0.25, 0.1]), random.choice([2, 4, 8, 20]))
    rows, signal = len(X), X[:, :2].sum(axis=1)
    score = signal + random.choice([0.1, 1, 100]) * signal.std() * random.normal(size=rows)
    y = target(random, score)
    table = pd.DataFrame(X).add_prefix("x")
    if random.random() < 0.4:
        table["store_id"] = random.integers(random.choice([5, 25]), size=rows) + 100
        table["product"] = [f"P{code:03}" for code in random.zipf(1.5, rows) % 200]
    if random.random() < 0.3:
        table["gappy"] = np.where(
            random.random(rows) < 0.2 + 0.3 * (y <= np.quantile(y, 0.3)), np.nan, random.normal(size=rows)
        )
    rows = ORDERS[order](table, y, random)
    table, y = table.iloc[rows].reset_index(drop=True), y[rows]
    # Dates beside a continuous target that is sorted would be a trend.
    if (order == "shuffled" or (order == "by class" and target is classes)) and random.random() < 0.7:
        table["date"] = np.datetime64("2024-01-01") + np.sort(random.integers(700, size=len(y)))
    return table, y, f"{shape.__name__}, {order}"


def alarms(seed, target):
    """The kinds of finding on a clean table, and on every third also those of a random part as the test rows."""
    table, y, _ = clean_table(seed, target)
    selection = Selection(task="regression" if target is numbers else None)
    kinds = {finding.kind for finding in load(table, y, selection).findings}
    if seed % 3 == 0:
        held = np.random.default_rng(seed).random(len(y)) < 0.3
        try:
            test = load_test(table[held], y[held], load(table[~held], y[~held], selection))
        except InputError:
            return (kinds | {"shared"}) - HARMLESS
        if test.shared is not None:
            kinds.add("shared")
    return kinds - HARMLESS


@pytest.mark.parametrize("target", [classes, numbers])
def test_each_check_is_wrong_about_at_most_one_clean_table_in_a_hundred(target):
    wrong = Counter(kind for seed in range(200) for kind in alarms(seed, target))
    assert max(wrong.values(), default=0) <= 2, wrong


if __name__ == "__main__":
    for target in (classes, numbers):
        found = [(seed, kind) for seed in range(int(sys.argv[1])) for kind in alarms(seed, target)]
        for seed, kind in found:
            table, _, about = clean_table(seed, target)
            print(seed, kind, about, table.shape)
        print(target.__name__, Counter(kind for _, kind in found))
