import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import foldwise
from foldwise import cli
from foldwise.engine.family import Shape
from foldwise.families import built_in
from foldwise.model.estimators import TableClassifier, TableRegressor
from foldwise.model.reasons.chain import mean_slopes

pytestmark = pytest.mark.filterwarnings("ignore:.*categor")

FORMAT_1 = Path(__file__).parents[2] / "runs" / "format-1"
BRIEF = {"n_estimators": 8, "max_iter": 3}
SLOW = {"tabicl", "mlp", "cnn", "xgboost", "catboost"}  # to import; they are read as the others are
MODELS = {"line": ("logistic", {"C": [1]}), "near": ("knn", {"n_neighbors": [15]}), "bayes": ("naive-bayes", {})}


@pytest.fixture(scope="module")
def run(shop, target, tmp_path_factory):
    folder, models = tmp_path_factory.mktemp("run"), MODELS | {"ensemble": "ensemble"}
    return foldwise.compare(shop[0], target(2), models=models, positive="a", repeats=1, jobs=1, out=folder)


@pytest.mark.parametrize(
    ("name", "classes"),
    [(name, 3) for name in sorted(built_in().keys() - SLOW)]
    + [(name, 0) for name in sorted(built_in("regression").keys() - SLOW)],
)
def test_every_family_adds_up(name, classes, shop, target, assert_adds_up):
    family = built_in("classification" if classes else "regression")[name]
    if why := family.can.why_unsuitable(Shape(400, 5, classes)):
        pytest.skip(why)
    brief = {} if "svm" in name else {key: BRIEF[key] for key in BRIEF.keys() & family.estimator.get_params()}
    model = (TableClassifier if classes else TableRegressor)(name, brief, n_jobs=1).fit(shop[0], target(classes))
    assert assert_adds_up(model, shop[0][:9]).index.equals(shop[0].index[:9])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.fixed_dictionaries(
        {
            "colour": st.sampled_from(["Red", "green", "mauve", None]),
            "size": st.floats(allow_nan=True, width=32),
            "town": st.sampled_from(["town 3", "nowhere", ""]),
            "income": st.floats(0, 1e9) | st.none(),
            "day": st.sampled_from(["2021-05-01", "1900-01-01", None]),
        }
    ),
    st.sampled_from([*MODELS, "ensemble"]),
)
def test_any_row_adds_up(run, assert_adds_up, row, name):
    assert_adds_up(run.model(name), [row])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from([1e-3, 1, 1e4]))
def test_mean_slopes_give_any_functions_change(seed, outputs, size):
    random = np.random.default_rng(seed)
    base, scores, mix = (
        size * random.normal(size=outputs),
        size * random.normal(size=(5, outputs)),
        random.normal(size=outputs),
    )

    def function(points):
        return np.tanh(points @ mix) + points.clip(-1, 1).max(axis=1)

    change = function(scores) - function(base[np.newaxis])
    np.testing.assert_allclose((mean_slopes(function, base, scores) * (scores - base)).sum(axis=1), change, atol=1e-8)


def test_the_answer_is_the_studys_positive_class_unless_another_is_named(run, shop):
    model, X = run.model("ensemble"), shop[0][:20]
    usual, other, odds = model.explain(X), model.explain(X, label="b"), model.explain(X, log_odds=True)
    assert (usual.attrs["label"], other.attrs["label"]) == ("a", "b")
    np.testing.assert_allclose(usual, -other, atol=1e-6)
    np.testing.assert_allclose(odds.sum(axis=1) + odds.attrs["base"], logit(model.predict_proba(X)[:, 0]), atol=1e-8)
    assert np.corrcoef(odds["size"], X["size"])[0, 1] < -0.9


def test_of_more_classes_each_rows_own_is_explained(shop, target, assert_adds_up):
    model, X = TableClassifier("logistic").fit(shop[0], target(3)), shop[0][:20]
    frame = assert_adds_up(model, X)
    assert frame.attrs["label"] == model.predict(X).tolist()
    assert len(pd.concat([frame, frame])) == 40
    assert isinstance(assert_adds_up(model, X, label="c").attrs["base"], float)


def test_a_wrong_label_is_refused(run, shop, target):
    with pytest.raises(foldwise.InputError, match="'z' is not a class"):
        run.best_estimator_.explain(shop[0], label="z")
    with pytest.raises(foldwise.InputError, match=r"'1' is not a class.*\[0, 1\]"):
        TableClassifier("lda").fit(shop[0], np.arange(len(shop[0])) % 2).explain(shop[0], label="1")
    with pytest.raises(foldwise.InputError, match="predicts numbers"):
        TableRegressor().fit(shop[0], target(0)).explain(shop[0], log_odds=True)


def test_a_rows_reasons_depend_on_no_other_row_and_outlast_storing(run, shop):
    model, X = run.model("ensemble"), shop[0][:12]
    together = model.explain(X)
    np.testing.assert_allclose(model.explain(X[5:6]), together[5:6], atol=1e-5)
    for stored in (foldwise.load(run.folder).model("ensemble"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(stored.explain(X), together)


def test_sampling_finds_the_shapley_values_of_a_known_function():
    X = np.random.default_rng(0).normal(size=(2000, 4))
    terms = FunctionTransformer(lambda X: np.column_stack([X[:, 0], X[:, 1] * X[:, 2]]))
    model = TableRegressor(make_pipeline(terms, LinearRegression())).fit(X, 2 * X[:, 0] + X[:, 1] * X[:, 2])
    found, X = model.explain(X[:100]).to_numpy(), X[:100]
    np.testing.assert_allclose(found[:, 0], 2 * X[:, 0], atol=0.1)
    assert np.abs(found[:, 1:3] - (X[:, [1]] * X[:, [2]]) / 2).mean() < 0.25
    assert not found[:, 3].any()


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, sp.csr_array])
def test_an_outside_estimator_is_explained_in_any_container(container, assert_adds_up):
    X = np.random.default_rng(0).integers(0, 30, size=(200, 3))
    model = TableClassifier(make_pipeline(DecisionTreeClassifier(max_depth=1))).fit(container(X), X[:, 1] > 14)
    frame = assert_adds_up(model, container(X[:20])).to_numpy()
    assert np.array_equal(frame[:, 1] > 0, X[:20, 1] > 14) and not frame[:, [0, 2]].any()


def test_an_outside_estimator_gets_references_in_the_users_own_types(shop, target, assert_adds_up):
    X = shop[0].assign(colour=shop[0].colour.astype("category"), member=shop[0]["size"] > 50)
    days = FunctionTransformer(lambda frame: frame.apply(lambda column: column.dt.month))
    steps = (OneHotEncoder(sparse_output=False), ["colour", "member", "town"]), (days, ["day"])
    own = make_pipeline(make_column_transformer(*steps), HistGradientBoostingClassifier(max_iter=5))
    model = TableClassifier(own).fit(X, target(2))
    frame = assert_adds_up(model, X[:5].assign(colour=lambda rows: rows.colour.cat.remove_unused_categories()))
    assert frame.member.all() and not frame.income.any()


@pytest.mark.parametrize("name", ["logistic", "knn", "boosting"])
def test_text_and_wide_sparse_rows(name, assert_adds_up):
    random = np.random.default_rng(0)
    y, words = random.integers(2, size=150), np.array(["the", "parcel", "came", "today", "box", "was", "very", "and"])
    notes = [" ".join([*random.choice(words, 7), ["awful", "lovely"][each]]) for each in y]
    X = pd.DataFrame({"noise": random.normal(size=150), "note": notes})
    frame = assert_adds_up(TableClassifier(name, n_jobs=1).fit(X, y), X[:10])
    assert frame.note.abs().sum() > frame.noise.abs().sum()
    wide = sp.hstack([sp.random_array((150, 1500), density=0.01, rng=0), (y + random.random(150))[:, None]]).tocsr()
    assert_adds_up(TableClassifier(name, n_jobs=1).fit(wide, y), wide[:4])


def test_the_background_holds_no_row_of_the_table(run, shop):
    model = run.model("near")
    kept, rows = model.delivered_.members[0].background.numbers, model.schema_.code(shop[0]).numbers
    assert not (kept[:, np.newaxis] == rows).all(axis=2).any()


@pytest.mark.parametrize("name", ["run", "tune", "rebalanced", "log-loss"])
def test_a_winner_of_format_1_is_explained(name, assert_adds_up):
    result = foldwise.load(FORMAT_1 / name)
    rows = pd.read_csv(FORMAT_1 / ("rows.csv" if name == "run" else "new.csv"))[:10]
    assert assert_adds_up(result.best_estimator_, rows).to_numpy().any()
    assert result.importance.importance.is_monotonic_decreasing


def test_predict_writes_the_strongest_reasons(run, shop, tmp_path):
    X = shop[0][:15].assign(colour="=Red")
    X.to_csv(tmp_path / "new.csv", index=False)
    line = ["predict", run.folder, tmp_path / "new.csv", "--explain", "--model", "line", "--out", tmp_path / "out.csv"]
    assert cli.run(list(map(str, line))) == 0
    written, frame = pd.read_csv(tmp_path / "out.csv", dtype={"value_1": str}), run.model("line").explain(X)
    assert list(written)[:7] == [
        "prediction",
        "probability_a",
        "probability_b",
        "explained",
        "base",
        "reason_1",
        "value_1",
    ]
    assert written.reason_1.tolist() == frame.abs().idxmax(axis=1).tolist()
    np.testing.assert_allclose(written.effect_3.abs(), np.sort(frame.abs())[:, -3], atol=1e-9)
    towns = (written.reason_1 == "town").to_numpy()
    assert towns.any() and written.value_1[towns].tolist() == X.town[towns].tolist()
    assert ",=Red" not in (tmp_path / "out.csv").read_text()


def test_predicting_imports_no_reasons(run, shop):
    code = (
        "import sys, foldwise, pandas; foldwise.load(sys.argv[1]).best_estimator_.predict(pandas.read_csv(sys.stdin));"
        "assert 'foldwise.model.reasons' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, run.folder], input=shop[0].to_csv(), text=True, check=True)
