"""Near copies, synthetic rows, runs, drift and shared test rows, each with classes and with a continuous target."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.data.load import load, load_test
from foldwise.data.options import Selection
from foldwise.errors import InputError

SEEDS = st.integers(0, 1000)
FEW = settings(max_examples=3)
pytestmark = pytest.mark.parametrize("continuous", [False, True])


def table(random, rows, continuous, columns=6):
    X = random.normal(size=(rows, columns))
    score = X[:, 0] + random.normal(size=rows)
    return pd.DataFrame(X).add_prefix("x"), score if continuous else (score > 0).astype(int)


def subjects(random, count, each, continuous):
    X, y = table(random, count, continuous, 8)
    who = np.repeat(np.arange(count), each)
    X = X.iloc[who].reset_index(drop=True) + 0.25 * random.normal(size=(len(who), 8))
    return X, y[who] + 0.1 * random.normal(size=len(who)) if continuous else y[who], who


def kinds(dataset):
    return [finding.kind for finding in dataset.findings]


COPIES = {
    "rounded": lambda X, random: X.round(2),
    "jittered": lambda X, random: X + 0.01 * random.normal(size=X.shape),
    "stamped": lambda X, random: X.assign(x5=random.normal(size=len(X))),
}


@pytest.mark.parametrize("copy", COPIES)
@FEW
@given(SEEDS)
def test_near_copies_stay_together(continuous, copy, seed):
    random = np.random.default_rng(seed)
    X, y = table(random, 300, continuous)
    X, y = pd.concat([X, COPIES[copy](X[:100], random)], ignore_index=True), np.append(y, y[:100])
    dataset = load(X, y)
    assert kinds(dataset) == ["near-copies"]
    assert (dataset.groups[:100] == dataset.groups[300:]).mean() >= 0.97
    assert dataset.groups.max() >= 295
    assert load(X, y, Selection(groups="none")).groups is None


@pytest.mark.parametrize("decimals", [3, 12])
@FEW
@given(SEEDS)
def test_synthetic_rows_are_left_out(continuous, decimals, seed):
    random = np.random.default_rng(seed)
    X, y = table(random, 400, continuous)
    X, rare = X.to_numpy(), np.argsort(y, kind="stable")[-60:]
    neighbours = np.argsort(((X[rare, None] - X[rare]) ** 2).sum(axis=2), axis=1)
    start, share = random.integers(60, size=250), random.uniform(0.02, 0.98, 250)
    first, second = rare[start], rare[neighbours[start, random.integers(1, 6, 250)]]
    made = y[first] + share * (y[second] - y[first])
    X = np.vstack([X, X[first] + share[:, None] * (X[second] - X[first])]).round(decimals)
    y = np.append(y, made.astype(y.dtype))
    dataset = load(X, y)
    assert kinds(dataset) == ["synthetic-rows"]
    assert dataset.source_rows[:400].tolist() == list(range(400))
    assert len(dataset.y) <= 400 + 0.04 * 250
    assert len(load(X, y, Selection(keep_synthetic=True)).y) == 650


@FEW
@given(SEEDS, st.sampled_from([3, 10]))
def test_runs_of_one_subject_stay_together(continuous, seed, each):
    X, y, who = subjects(np.random.default_rng(seed), 60, each, continuous)
    dataset = load(X, y)
    assert dataset.groups is not None
    assert (np.diff(dataset.groups)[np.diff(who) == 0] == 0).mean() >= 0.95
    assert dataset.groups.max() >= 45


@FEW
@given(SEEDS)
def test_a_column_of_subjects_is_found_under_any_name(continuous, seed):
    random = np.random.default_rng(seed)
    X, y, who = subjects(random, 60, 8, continuous)
    rows = random.permutation(len(y))
    dataset = load(X.assign(mouse=who + 101).iloc[rows], y[rows])
    assert (dataset.groups_column, dataset.left_out) == ("mouse", {"mouse": "identifier"})
    assert dataset.identifiers["mouse"].tolist() == (who[rows] + 101).tolist()


@FEW
@given(SEEDS)
def test_a_file_sorted_by_a_telling_category_is_left_alone(continuous, seed):
    random = np.random.default_rng(seed)
    X, score, who = subjects(random, 40, 15, continuous=True)
    score = score + 0.8 * random.normal(size=len(who))
    X = X.assign(model=[f"M{each}" for each in who])
    dataset = load(X, score if continuous else score > 0)
    assert (dataset.left_out, dataset.groups_column) == ({}, None)
    assert "adjacent-rows" not in kinds(dataset)


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_drifting_file_is_validated_forward(continuous, newest_first):
    random = np.random.default_rng(0)
    days = np.sort(random.integers(730, size=600))[:: -1 if newest_first else 1]
    X, score = table(random, 600, continuous=True)
    score = score + np.sin(days / 60)
    X, y = X.assign(when=np.datetime64("2024-01-01") + days), score if continuous else score > 0
    dataset = load(X, y)
    assert (kinds(dataset), dataset.time_column) == (["drift"], "when")
    np.testing.assert_array_equal(dataset.time - dataset.time.min(), days - days.min())
    shuffled = random.permutation(600)
    assert load(X, y, Selection(time="none")).time is load(X.iloc[shuffled], y[shuffled]).time is None


def test_test_rows_that_share_a_subject_are_marked(continuous):
    X, y, who = subjects(np.random.default_rng(0), 80, 6, continuous)
    X, held = X.assign(patient=who), (who >= 60) | ((who >= 50) & (np.arange(480) % 2 == 0))
    test = load_test(X[held], y[held], load(X[~held], y[~held]))
    np.testing.assert_array_equal(test.shared, who[held] < 60)
    held = np.arange(480) % 3 == 0
    with pytest.raises(InputError, match="--keep-shared"):
        load_test(X[held], y[held], load(X[~held], y[~held]))
    kept = load_test(X[held], y[held], load(X[~held], y[~held], Selection(keep_shared=True)))
    assert kept.shared is None
    assert "--keep-shared" not in kept.findings[0].remedy


def test_test_rows_that_are_near_copies_are_marked(continuous):
    X, y = table(np.random.default_rng(0), 500, continuous)
    test = load_test(X[360:].round(3), y[360:], load(X[:400], y[:400]))
    np.testing.assert_array_equal(test.shared, np.arange(140) < 40)


def test_a_long_file_sorted_by_a_rounded_column_is_left_alone(continuous):
    random = np.random.default_rng(0)
    size = np.sort(random.normal(size=30_000)).round(1)
    X = np.column_stack([size, size[:, None] + 0.02 * random.normal(size=(30_000, 3))])
    score = size + 0.1 * random.normal(size=30_000)
    assert load(X, score if continuous else score > 0).groups is None
