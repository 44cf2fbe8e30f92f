"""The columns beside the features: a continuous target, weights, subgroups and rivals."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.data.load import load, load_test
from foldwise.data.options import Reading, Selection
from foldwise.data.sample import take_rows
from foldwise.errors import InputError

RANDOM = np.random.default_rng(1)
AMOUNTS = RANDOM.lognormal(8, 1, 200).round(2)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (AMOUNTS, "regression"),
        (AMOUNTS.astype(np.float32), "regression"),
        (AMOUNTS.astype(object), "regression"),
        (AMOUNTS.astype(int), "regression"),
        (np.arange(200) % 10, "classification"),
        (np.arange(200) % 9 / 2, "classification"),
    ],
)
def test_the_task_follows_the_target(noise, y, task):
    dataset = load(noise[["a"]], y)
    assert dataset.task == task
    if task == "regression":
        assert (dataset.y.dtype, len(dataset.classes)) == (np.float64, 0)
        np.testing.assert_array_equal(dataset.y, y)


def test_task_settles_it_either_way(noise, screened):
    assert load(noise[["a"]], np.arange(200) % 4, Selection(task="regression")).y[:5].tolist() == [0, 1, 2, 3, 0]
    assert len(load(noise[["a"]], np.arange(200) % 50 + 0.5, Selection(task="classification")).classes) == 50
    with pytest.raises(InputError, match='needs numbers, and the target "label" holds "no", "yes"'):
        screened(noise, task="regression")
    with pytest.raises(InputError, match="one value only, 2"):
        screened(noise.assign(label=2), task="regression")
    with pytest.raises(InputError, match='no task "regress"'):
        Selection(task="regress")


def test_a_continuous_target_is_read_as_any_number_is(save, found):
    cells = [f'"${amount:,.2f}"' for amount in AMOUNTS] + ["", "lots", "-999"]
    path = save("x,label\n" + "".join(f"{at % 7},{cell}\n" for at, cell in enumerate(cells)))
    dataset = load(path, None, Selection(target="label"), Reading(gaps="-999"))
    np.testing.assert_array_equal(dataset.y, AMOUNTS)
    assert {"blank-target", "stray-cells"} <= found(dataset).keys()
    assert load_test(save('x,label\n1,"$1,234"\n2,$5\n'), None, dataset).y.tolist() == [1234, 5]
    summary = json.loads(json.dumps(dataset.summary()))
    assert (summary["task"], summary["classes"]) == ("regression", {})
    assert summary["target_range"] == pytest.approx(
        {"min": min(AMOUNTS), "median": np.median(AMOUNTS), "max": max(AMOUNTS), "mean": AMOUNTS.mean()}
        | {"sd": AMOUNTS.std()}
    )


def test_a_sample_of_a_regression_spans_the_target(noise):
    sample = load(noise[["a"]], AMOUNTS, Selection(rows=40))
    np.testing.assert_array_equal(sample.y, AMOUNTS[sample.source_rows])
    assert abs((sample.y > np.median(AMOUNTS)).sum() - 20) <= 2


@pytest.mark.parametrize(
    ("pair", "expected"),
    [([1, 3], [1, 3]), ([0.1, 0.3], [0.5, 1.5]), ([1000, 3000], [0.5, 1.5]), ([1e308] * 2, [1, 1])],
)
def test_counts_stay_and_other_weights_are_scaled(noise, screened, pair, expected):
    weights = np.tile(pair, 100)
    dataset = screened(noise.assign(w=weights), weights="w")
    np.testing.assert_allclose(dataset.weights, np.tile(expected, 100))
    np.testing.assert_array_equal(screened(noise, weights=weights).weights, dataset.weights)
    assert dataset.left_out == {"w": "weights"}
    assert dataset.summary()["weights"] == {"column": "w", "total": pytest.approx(100 * sum(expected))}


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([-1] + [1] * 199, "cannot be negative"),
        ([np.nan] + [1] * 199, "lacks one in 1 row"),
        ([np.inf] + [1] * 199, "lacks one in 1 row"),
        (["heavy"] + ["1"] * 199, 'the first holds "heavy"'),
        (["heavy"] * 200, "needs numbers"),
        ([0] * 200, "Every weight"),
        ([0] * 100 + [1] * 100, 'all have the same "label"'),
    ],
)
def test_unusable_weights_are_refused(noise, screened, weights, message):
    with pytest.raises(InputError, match=message):
        screened(noise.assign(w=weights), weights="w")


def test_rows_of_no_weight_are_left_out_and_a_class_is_as_small_as_its_rows(noise, screened, found):
    noise.loc[:4, "label"] = ["gone", "gone", "few", "few", None]
    dataset = screened(noise.assign(w=[0, 0, 50, 50, np.nan] + [1] * 195), weights="w")
    assert dataset.summary()["classes"] == {"few": 2, "no": 95, "yes": 100}
    assert found(dataset).keys() == {"blank-target", "zero-weight", "small-class"}


def test_subgroups_have_readable_names(noise, screened):
    days = pd.date_range("2024-01-01", periods=200)[RANDOM.permutation(200)]
    table = noise.assign(age=np.arange(200) % 40 + 20, ward=["b", "A", "A", None] * 50, grade=[10, 2] * 100, day=days)
    dataset = screened(table, by="age,ward,grade,day")
    assert {name: each.names for name, each in dataset.subgroups.items() if name != "day"} == {
        "age": ("up to 29", "over 29, up to 39", "over 39, up to 49", "over 49"),
        "ward": ("A", "b", "(blank)"),
        "grade": ("2", "10"),
    }
    assert dataset.subgroups["day"].names[0] == "up to 2024-02-19"
    assert not dataset.left_out
    test = load_test(table[:3].assign(a=[7, 8, 9], age=[99, 30, None], ward=["B", "c", "a"]), None, dataset).subgroups
    assert (test["age"].codes.tolist(), test["age"].names[4]) == ([3, 1, 4], "(blank)")
    assert (test["ward"].codes.tolist(), test["ward"].names[3]) == ([1, 3, 0], "c")


@given(st.integers(0, 1000), st.sampled_from([1e-6, 1, 1e9]))
def test_quartiles_are_equal_in_size(seed, scale):
    X = scale * np.random.default_rng(seed).normal(size=(40, 1))
    subgroups = load(X, np.arange(40) % 2, Selection(by="1")).subgroups["column_1"]
    assert np.bincount(subgroups.codes).tolist() == [10] * 4
    assert len(set(subgroups.names)) == 4


def test_rivals_are_scores_or_labels_and_no_features(noise, screened):
    dataset = screened(noise.assign(score=AMOUNTS, rule=["YES", "no"] * 100), against=["score", "rule"])
    assert dataset.left_out == {"score": "against", "rule": "against"}
    np.testing.assert_array_equal(dataset.rivals["score"], AMOUNTS)
    assert dataset.rivals["rule"][:2].tolist() == [1, 0]
    numbered = screened(noise.assign(label=[2, 4] * 100, rule=[4, 2] * 100), against="rule")
    assert numbered.rivals["rule"][:2].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("rule", "message"),
    [([np.nan, *AMOUNTS[1:]], "lacks one"), (["yes", None] * 100, "lacks one"), (["yes", "maybe"] * 100, '"maybe"')],
)
def test_unusable_rivals_are_refused(noise, screened, rule, message):
    with pytest.raises(InputError, match=message):
        screened(noise.assign(rule=rule), against="rule")


def test_all_follow_their_rows(noise, screened, found):
    table = noise.assign(w=np.arange(200) + 1, rule=np.arange(200) + 1.5, side=["l", "r"] * 100)
    train = screened(table[::3], weights="w", against="rule", by="side", rows=30)
    for dataset in (train, take_rows(train, np.arange(5, 9)), load_test(table[1::3], None, train)):
        np.testing.assert_array_equal(dataset.rivals["rule"], dataset.weights + 0.5)
        np.testing.assert_array_equal(dataset.subgroups["side"].codes, (dataset.weights - 1) % 2)
    bare = load_test(table[1::3].drop(columns=["w", "rule"]), None, train)
    assert (bare.weights, bare.rivals) == (None, {})
    assert found(bare) == {"unweighted-test": (), "absent-column": ("rule",)}
