import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import foldwise
from foldwise.engine.progress import Progress
from foldwise.engine.sweep import Record
from foldwise.families import built_in
from foldwise.selection import race


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, (X[:, 0] * X[:, 1] + 0.3 * X[:, 2] + 0.3 * rng.normal(size=rows) > 0) * 1


def records(result):
    untimed = result.leaderboard.drop(columns=["fit_seconds", "predict_seconds_per_row"])
    return untimed.set_index("model").to_dict("index")


MODELS = "lda,naive-bayes,tree"


@pytest.fixture(scope="module")
def raced():
    return foldwise.compare(*table(20_000), models=MODELS, jobs=1)


def test_a_hopeless_family_keeps_its_line_and_is_neither_tied_nor_beaten(raced):
    lda, tree = (records(raced)[name] for name in ("lda", "tree"))
    assert (tree["rows"], raced.summary()["validation"]["splits"]) == (16_000, 1)
    assert lda["rows"] == 3250 and lda["note"] == "dropped at 3,250 rows"
    assert lda["difference"] is None and not lda["tied_with_best"]
    assert raced.model("lda").score(*table(5000, seed=1)) == pytest.approx(lda["score"], abs=0.03)


def test_the_grids_of_the_heats_make_no_edge_of_a_value_that_the_full_grid_fixes():
    def grid(shape):
        return {"max_depth": [6], "min_samples_split": [shape.rows // 1000 + 2]}

    models = {"tree": replace(built_in()["tree"], grid=grid), "lda": "lda"}
    findings = foldwise.compare(*table(20_000), models=models, jobs=1).summary()["findings"]
    assert "grid-edge" not in [each["kind"] for each in findings]


def test_without_racing_every_family_runs_in_full():
    result = foldwise.compare(*table(20_000), models="lda,naive-bayes", race="off")
    assert set(result.leaderboard.rows) == {16_000} and result.summary()["validation"]["splits"] == 5


@pytest.mark.parametrize("options", [{"jobs": 3}, {"budget": "1h"}])
def test_threads_and_an_ample_budget_change_nothing(raced, options):
    assert repr(records(foldwise.compare(*table(20_000), models=MODELS, **options))) == repr(records(raced))


def test_an_interrupted_race_goes_on_to_the_same_end(raced, tmp_path):
    class Interrupting(Progress):
        tasks = 0

        def timed(self, task):
            self.tasks += 1
            if self.tasks == 9:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        foldwise.compare(*table(20_000), models=MODELS, out=tmp_path, progress=Interrupting())
    assert repr(records(foldwise.compare(*table(20_000), models=MODELS, out=tmp_path))) == repr(records(raced))


def test_the_held_out_labels_of_a_split_change_none_of_its_choices(monkeypatch):
    monkeypatch.setattr(race, "FEWEST_ROWS", 40)
    (X, y), fold = table(1500), np.arange(1500) % 5
    cv = [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in range(5)]
    results = [
        foldwise.compare(X, labels, models=f"{MODELS},ensemble", cv=cv, jobs=1)
        for labels in (y, np.where(fold == 0, np.random.default_rng(0).permutation(y), y))
    ]
    assert results[0].leaderboard.rows.min() < 1200
    first, second = (
        each.probabilities[each.probabilities.row % 5 == 0].sort_values(["model", "row"]) for each in results
    )
    np.testing.assert_array_equal(first[1], second[1])


def scripted(name, error_at):
    """A family that reads the class off the first column, and errs as often as `error_at(training rows)` says."""

    def sweep(job):
        for at, split in enumerate(job.splits):
            X, wrong = split.X_test, error_at(len(split.train))
            labels = (X[:, 0] > 0) ^ (X[:, 1 + len(name) % 2] * 1000 % 1 < wrong)
            yield Record(at, 0, foldwise.Prediction.from_probabilities(np.eye(2)[labels * 1] * 0.6 + 0.2))

    lda = built_in()["lda"]
    return replace(
        lda, name=name, grid=lambda shape: {}, solver=replace(lda.solver, sweep=sweep), view=foldwise.View("unscaled")
    )


def test_a_family_that_is_behind_and_gaining_stays_in():
    X = table(40_000)[0]
    models = [scripted("flat", lambda rows: 0.2), scripted("riser", lambda rows: 0.8 - 0.065 * np.log(rows))]
    models.append(scripted("poor", lambda rows: 0.3))
    found = records(foldwise.compare(X, (X[:, 0] > 0) * 1, models=models, keep="1", jobs=1))
    assert next(iter(found)) == "riser"
    assert found["poor"]["rows"] < found["riser"]["rows"] == 32_000


def slowed(name, seconds_per_row):
    family = built_in()[name]

    def sweep(job):
        time.sleep(seconds_per_row * sum(len(split.train) for split in job.splits))
        yield from family.solver.sweep(job)

    return replace(family, solver=replace(family.solver, sweep=sweep))


def test_a_short_budget_gives_the_best_family_on_a_sample(raced):
    result = foldwise.compare(*table(100_000), models=["lda", slowed("tree", 2e-4)], budget="6s")
    winner = result.summary()["winner"]
    assert winner["model"] == "tree" and winner["score"] > 0.75
    assert records(result)["tree"]["rows"] < 80_000 and "budget" in records(result)["tree"]["note"]


def test_a_budget_never_replaces_a_stored_result_by_a_poorer_one(tmp_path):
    whole = foldwise.compare(*table(20_000), models="lda,tree", out=tmp_path).summary()["winner"]
    models = ["lda", "tree", replace(slowed("naive-bayes", 0.002), cost=0)]
    with suppress(foldwise.NothingRan):  # on a very busy machine
        foldwise.compare(*table(20_000), models=models, out=tmp_path, jobs=1, budget="2s")
    assert foldwise.load(tmp_path).summary()["winner"] == whole
