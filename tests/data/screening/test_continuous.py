"""The findings that only a continuous target has."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.data.screening.targets import Targets

SEEDS = st.integers(0, 1000)
FEW = settings(max_examples=4)


def houses(seed, rows=300, columns=5):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return X, np.exp(7 + 0.3 * X.x0.to_numpy() + 0.3 * random.normal(size=rows)).round(2), random


def messages(dataset):
    return {finding.kind: finding.message for finding in dataset.findings}


@given(st.lists(st.integers(0, 5), min_size=2, max_size=30), st.sampled_from([int, float]))
def test_the_usual_difference_is_the_mean_over_all_pairs(values, kind):
    targets = Targets.of(np.array(values, kind))
    first, second = np.indices((len(values), len(values)))
    assert targets.usual_difference == pytest.approx(targets.differences(first, second).mean())


TRANSFORMS = {
    "thousands": lambda y: (y / 1000).round(2),
    "falling": lambda y: 5 - 1.8 * y,
    "log": lambda y: np.log(y).round(3),
    "inverse": lambda y: 1 / y,
    "percentile": lambda y: y.argsort().argsort() / len(y),
    "fifths": lambda y: pd.qcut(y, 5, labels=list("caebd")),
    "hundreds": lambda y: y // 100,
    "gappy": lambda y: np.where(np.arange(len(y)) % 4, np.sqrt(y), np.nan),
    "blank when low": lambda y: np.where(y > np.quantile(y, 0.15), np.arange(len(y)) % 7, np.nan),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@FEW
@given(SEEDS)
def test_a_function_of_the_target_is_a_leak(transform, seed):
    X, y, _ = houses(seed)
    X = X.assign(other=TRANSFORMS[transform](y))
    assert load(X, y).left_out == {"other": "leak"}
    assert load(X, y, Selection(keep="other")).left_out == {}


@FEW
@given(SEEDS, st.sampled_from([25, 300]), st.sampled_from([2, 5]))
def test_the_parts_of_a_total_are_leaks(seed, rows, parts):
    X, _, random = houses(seed, rows, 1 if rows < 100 else 60)
    counts = pd.DataFrame(random.poisson(random.gamma(2, 40, (rows, parts)))).add_prefix("part")
    dataset = load(X.join(counts), counts.sum(axis=1), Selection(task="regression"))
    assert dataset.left_out == dict.fromkeys(counts, "leak")
    assert '"part0" + "part1"' in messages(dataset)["leak"]


@pytest.mark.parametrize("flaw", ["none", "rounded", "typos", "gaps"])
@FEW
@given(SEEDS)
def test_a_total_that_holds_the_target_is_a_leak(flaw, seed):
    X, y, random = houses(seed)
    fee = random.uniform(0, 2000, len(y))
    total = y + fee
    if flaw == "rounded":
        y, fee, total = y.round(), fee.round(), total.round()
    total[:6] *= 10 if flaw == "typos" else 1
    fee[:30] = np.nan if flaw == "gaps" else fee[:30]
    dataset = load(X.assign(total=total, fee=fee), y)
    assert dataset.left_out == {"total": "leak"}
    assert '"total" - "fee"' in messages(dataset)["leak"]


def test_the_parts_of_a_mean_are_leaks():
    X, _, random = houses(0)
    marks = pd.DataFrame(random.integers(100, size=(300, 3)), columns=["maths", "art", "music"])
    assert load(X.join(marks), marks.mean(axis=1).round(1)).left_out == dict.fromkeys(marks, "leak")


def test_a_running_total_keeps_its_date():
    X, y, _ = houses(0)
    dataset = load(X.assign(day=pd.date_range("2024-01-01", periods=300)), y.cumsum())
    assert (dataset.left_out, dataset.time_column) == ({}, "day")


def test_a_blank_part_adds_nothing():
    X, y, random = houses(0)
    extra = np.where(random.random(300) < 0.6, np.nan, random.uniform(0, 900, 300))
    assert load(X.assign(base=y, extra=extra), y + np.nan_to_num(extra)).left_out.keys() == {"base", "extra"}


def test_a_price_for_each_unit_is_a_leak_and_its_remedy_restores_it():
    X, y, random = houses(0)
    area = random.integers(20, 200, len(y))
    X = X.assign(area=area, rate=(y / area).round(2))
    (finding,) = load(X, y).findings
    assert (finding.columns, '--keep "area,rate"' in finding.remedy) == (("area", "rate"), True)
    kept = load(X, y, Selection(keep="area,rate"))
    assert (kept.left_out, list(messages(kept))) == ({}, ["strong-column"])


@FEW
@given(SEEDS)
def test_what_only_predicts_well_is_kept(seed):
    X, _, random = houses(seed)
    X, noise = X.assign(dose=random.integers(4, size=300), n=random.integers(15, size=300)), random.normal(size=300)
    for y in (X.x0 + X.x1 + 0.02 * noise, 2 * X.x0 - 3 * X.x1, X.x0 + 0.05 * noise, 10 * X.dose + 0.1 * noise):
        assert load(X, y).left_out == {}
    assert load(X, X.dose + X.n + 0.05 * noise).left_out == {}


def test_a_few_extreme_targets_are_named_and_kept():
    X, y, _ = houses(0)
    assert messages(load(X, y)) == {}
    y[[4, 70]] = 999_999, 80_000
    dataset = load(X, y)
    assert len(dataset.y) == 300
    assert "Just 2 rows of 300 hold 99%" in messages(dataset)["extreme-targets"]
    assert "999999 in row 5, 80000 in row 71." in messages(dataset)["extreme-targets"]
    slight = np.where(y > 50_000, 1e-9, 1)
    assert messages(load(X, y, Selection(weights=slight))) == {}


def test_copied_rows_do_not_make_every_column_a_leak():
    X, y, _ = houses(0)
    X["x1"] += np.log(y) * 5
    dataset = load(pd.concat([X, X]), np.tile(y, 2))
    assert (dataset.left_out, list(messages(dataset))) == ({}, ["copied-rows"])
