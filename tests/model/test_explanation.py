import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

import foldwise
from foldwise.failure import Failure
from foldwise.model.refit import Cost
from tests.tables import mixed


@pytest.fixture
def planted():
    """The label follows column 2 alone, except in three rows far from the boundary."""
    X = np.random.default_rng(0).normal(size=(150, 4))
    flipped = np.argsort(-np.abs(X[:, 2]))[:3]
    y = (X[:, 2] + 0.3 * np.random.default_rng(1).normal(size=150) > 0).astype(int)
    y[flipped] ^= 1
    return X, y, flipped


def falls(result):
    found = result.explain().importance
    return dict(zip(found.names, found.falls[:, 0], strict=True))


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, sp.csr_array])
@pytest.mark.parametrize("model", ["lda", DecisionTreeClassifier(max_depth=1)], ids=["built in", "own"])
def test_the_column_that_matters_is_found_in_any_container(planted, container, model):
    X, y, _ = planted
    first, second, third, fourth = falls(foldwise.compare(container(X), y, models=[model], repeats=1)).values()
    assert third > 0.25
    assert max(abs(first), abs(second), abs(fourth)) < 0.05


def test_a_category_is_shuffled_among_numbers(planted):
    X, y, _ = planted
    table = pd.DataFrame(
        {"size": X[:, 0], "shop": np.where(X[:, 1] > 0, "a", "b"), "side": np.where(X[:, 2] > 0, "l", "r")}
    )
    found = falls(foldwise.compare(table, y, models=["lda"], repeats=1))
    assert found["side"] > 0.25 > 0.05 > max(found["size"], found["shop"])


def test_a_column_that_is_only_memorised_has_no_importance(planted):
    X, y, _ = planted
    found = falls(foldwise.compare(X[:, [0, 1]], y, models=[DecisionTreeClassifier()], repeats=1))
    assert max(found.values()) < 0.12  # on the training rows it would be about 0.35


def test_a_wide_table_tries_only_its_most_related_columns(planted):
    X, y, _ = planted
    wide = pd.DataFrame(np.random.default_rng(2).normal(size=(150, 300))).add_prefix("noise ").assign(signal=X[:, 2])
    found = falls(foldwise.compare(wide, y, models={"tree": ("tree", {"max_depth": [1]})}, repeats=1))
    assert (len(found), max(found, key=found.get)) == (60, "signal")


@pytest.mark.parametrize("options", [{"repeats": 2}, {"cv": "loo"}, {"metric": "roc_auc"}, {"cv": "shuffle:4"}])
def test_every_scheme_is_explained_alike_for_any_number_of_jobs(planted, options):
    X, y, _ = planted
    one, two = (falls(foldwise.compare(X[:40], y[:40], models={"m": ("lda", {})}, jobs=n, **options)) for n in (1, 2))
    assert one == two
    assert max(one, key=one.get) == list(one)[2]


def test_columns_that_say_the_same_do_not_hide_each_other(planted):
    X, y, _ = planted
    table = pd.DataFrame({"noise": X[:, 0], "metres": X[:, 2], "paces": 1.3 * X[:, 2] + 0.1 * X[:, 1]})
    table["band"] = pd.qcut(table.metres, 5, labels=list("abcde")).astype(str)
    frame = foldwise.compare(table, y, models={"m": ("tree", {"max_depth": [1]})}, repeats=1).importance
    assert frame.column.tolist() == ["metres", "paces", "band", "noise"]
    assert (frame.low[:3] > 0.3).all() and frame.importance[3] == 0
    assert frame.direction.tolist()[:2] == ["up", "up"] and frame.direction[2] in ("highest at d", "highest at e")
    assert (frame.together_with[1], frame.label[0]) == (("metres", "band"), 1)


@pytest.fixture
def prices():
    def made(rows):
        random = np.random.default_rng(0)
        X = pd.DataFrame(random.normal(size=(rows, 4)) * [10, 2, 1, 1], columns=["area", "age", "floor", "noise"])
        X["view"] = random.choice(["sea", "yard"], rows)
        return X, 500 + 3 * X.area - 10 * X.age + 20 * (X.view == "sea") + random.normal(0, 10, rows)

    return made


@pytest.mark.parametrize("rows", [600, 3000])
def test_a_fall_in_r2_is_the_same_with_labels_and_without(prices, rows):
    frame = foldwise.compare(*prices(rows), models=["ridge"], repeats=1).importance
    assert frame.attrs["held_out"] == (rows == 600)
    assert frame.column[:3].tolist() == ["area", "age", "view"]
    assert frame.direction[:3].tolist() == ["up", "down", "highest at sea"]
    np.testing.assert_allclose(frame.importance, 2 * np.array([900, 400, 100, 0, 0]) / 1500, rtol=0.25, atol=0.03)


def test_effects_and_coefficients_are_in_the_users_units(prices, tmp_path):
    models = {"line": ("ridge", {"alpha": [1e-3]})}
    foldwise.compare(*prices(600), models=models, repeats=1, out=tmp_path)
    result = foldwise.load(tmp_path)
    area, _, view, *_ = result.explain().effects
    assert np.polyfit(area.values, area.answers[:, 0], 1)[0] == pytest.approx(3, rel=0.1)
    assert np.diff(view.answers[np.argsort(view.levels), 0]) == pytest.approx(-20, rel=0.1)
    terms = result.coefficients.set_index("term")
    np.testing.assert_allclose(terms.per_unit[:2], [3, -10], rtol=0.05)
    np.testing.assert_allclose(terms.per_spread[:2], [30, -20], rtol=0.1)
    assert terms.per_unit["view = sea"] - terms.per_unit["view = yard"] == pytest.approx(20, rel=0.1)


def test_coefficients_are_for_the_positive_class_and_need_a_linear_model(planted):
    first = foldwise.compare(*planted[:2], models=["lda"], positive=0, repeats=1).coefficients.iloc[0]
    assert first.label == 0 and first.per_unit < 0
    with pytest.raises(foldwise.InputError, match="Only a linear"):
        _ = foldwise.compare(*planted[:2], models=["naive-bayes"], repeats=1).coefficients


def test_of_ordered_classes_the_direction_is_that_of_an_outer_one(prices):
    X, y = prices(600)
    bands = pd.qcut(y, [0, 0.2, 0.8, 1], labels=["cheap", "middling", "dear"]).astype(str)
    first = foldwise.compare(X, bands, models=["lda"], repeats=1).importance.iloc[0]
    assert (first.column, first.direction, first.label) in (("area", "up", "dear"), ("area", "down", "cheap"))


def test_an_effect_that_turns_has_no_direction(prices):
    X, y = prices(600)
    frame = foldwise.compare(X, y + 60 * X.floor**2, models={"m": ("tree", {"max_depth": [5]})}, repeats=1).importance
    assert (frame.column[0], frame.direction[0]) == ("floor", "mixed")


@pytest.mark.parametrize(("seconds", "measured"), [(0.02, True), (1.0, False)])
def test_a_slow_winner_is_asked_for_few_answers_or_none(planted, monkeypatch, seconds, measured):
    monkeypatch.setattr("foldwise.selection.contest.Contender.cost", Cost(1.0, seconds))
    found = foldwise.compare(*planted[:2], models=["lda"], repeats=1).explain()
    assert not found.effects
    if measured:
        assert (found.importance.rows * found.importance.rounds, found.importance.held_out) == (32, False)
    else:
        assert "predicts so slowly" in found.importance.cause


def test_mistakes_are_named_by_their_identifiers():
    X, y = mixed(200)
    mistakes = foldwise.compare(X, y, models=["lda"], repeats=1).explain().mistakes
    assert len(mistakes.rows) and mistakes.identifiers == {"id": X.id[mistakes.rows].tolist()}


def test_flipped_labels_are_the_most_confident_mistakes(planted):
    X, y, flipped = planted
    mistakes = foldwise.compare(X, y, models=["lda"], repeats=2).explain().mistakes
    assert set(mistakes.rows[:3]) == set(flipped)
    assert len(set(mistakes.rows)) == len(mistakes.rows)
    assert next(iter(mistakes.cells.values())) == [f"{value:g}" for value in X[mistakes.rows, 2]]


def test_separate_test_rows_are_the_ones_explained(planted):
    X, y, _ = planted
    labels = np.append(y[100:-1], 2)  # a class that training lacks
    found = foldwise.compare(X[:100], y[:100], models=["lda"], repeats=1, test=(X[100:], labels)).explain()
    assert found.importance.rows == 50
    assert np.array_equal(found.mistakes.truth, labels[found.mistakes.rows])


def test_images_are_shuffled_by_the_patch_and_kept_as_pictures():
    found = foldwise.compare("digits", rows=300, models=["naive-bayes"], repeats=1).explain()
    assert found.importance.patches == (7, 7)
    assert np.array_equal(found.mistakes.images, load_digits().images[found.mistakes.rows])


def test_a_network_has_a_loss_for_each_epoch(planted):
    pytest.importorskip("torch")
    models = {"net": ("mlp", {"max_iter": [8], "learning_rate_init": [0.01]})}
    epochs = foldwise.compare(*planted[:2], models=models, repeats=1).explain().epochs["net"]
    assert len(epochs.training) == len(epochs.held_out) == 8
    assert epochs.training[-1] < epochs.training[0]


def test_a_spent_budget_or_a_failing_refit_is_told_and_not_raised(planted, tmp_path, monkeypatch):
    options = {"models": [DecisionTreeClassifier()], "repeats": 1, "budget": 600}
    monkeypatch.setattr("foldwise.studies.compare.delivery.EXPLAINING_SHARE", 0)
    stored, unstored = (foldwise.compare(*planted[:2], **options, out=out) for out in (tmp_path, None))
    assert stored.explain().importance == Failure("the budget ran out")
    monkeypatch.setattr("foldwise.model.explaining.train", lambda *_: 1 / 0)
    assert "division by zero" in unstored.explain().importance.cause  # a report that is asked for later has no budget


def test_an_unexplained_result_can_be_pickled(planted):
    result = foldwise.compare(*planted[:2], models=["lda"], repeats=1)
    assert falls(pickle.loads(pickle.dumps(result))) == falls(result)


def test_the_call_is_recorded_without_the_users_rows(planted):
    X, y, _ = planted
    result = foldwise.compare(
        X, y.tolist(), models={"t": (DecisionTreeClassifier(), {"max_depth": [1]})}, groups=np.arange(150) // 2
    )
    assert (
        result.command
        == "foldwise.compare(X, y, models={'t': (DecisionTreeClassifier(), {'max_depth': [1]})}, groups=groups)"
    )


def test_compare_alone_does_no_work_for_the_page_and_writes_nothing(tmp_path):
    code = (
        "import sys, foldwise; result = foldwise.compare('iris', models=['baseline'], repeats=1);"
        "print(result._explanation is not None, {'matplotlib', 'jinja2'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path, check=True)
    assert (printed.stdout, list(tmp_path.iterdir())) == ("False set()\n", [])
