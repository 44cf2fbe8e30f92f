import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import friedmanchisquare
from sklearn.datasets import make_circles

import foldwise
from foldwise.stats.ranking import friedman, holm
from foldwise.studies.result import Result


@given(st.integers(0, 1000), st.integers(3, 12), st.integers(3, 6))
def test_friedmans_test_is_scipys_ties_included(seed, runs, families):
    scores = np.random.default_rng(seed).random((runs, families)).round(1)
    assert friedman(scores) == pytest.approx(tuple(friedmanchisquare(*scores.T)))


def test_holms_correction():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9])) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def circles(seed, models="knn,lda", **options):
    return foldwise.compare(
        *make_circles(80, noise=0.1, factor=0.4, random_state=seed), models=models, cv=3, repeats=1, **options
    )


def test_a_family_that_always_wins_is_ranked_first_once_there_are_enough_data_sets():
    runs = [circles(seed) for seed in range(7)]
    many, few = foldwise.rank(runs), foldwise.rank(*runs[:3])
    assert many.table.to_dict("list") == {
        "model": ["knn", "lda"],
        "mean_rank": [1, 2],
        "wins": [7, 0],
        "tied_with_best": [True, False],
    }
    assert many.summary()["pairs"][0]["p_value"] == 2 / 2**7 and "clearly beats lda" in " ".join(repr(many).split())
    assert few.table.tied_with_best.all() and [each["kind"] for each in few.findings] == ["few-data-sets"]


def test_stored_runs_are_ranked_on_the_families_that_they_share(tmp_path):
    circles(0, out=tmp_path / "a")
    circles(1, "knn,lda,tree", out=tmp_path / "b")
    result = foldwise.rank(tmp_path / "a", tmp_path / "b", out=tmp_path / "rank")
    assert list(result.scores) == ["knn", "lda"] and "tree" in result.findings[0]["message"]
    assert foldwise.load(tmp_path / "rank").summary() == result.summary()


def test_one_data_set_cannot_count_twice(tmp_path):
    with pytest.raises(foldwise.InputError, match="same data"):
        foldwise.rank([circles(0, out=tmp_path / name) for name in "ab"])
    with pytest.raises(foldwise.InputError, match="at least two data sets"):
        foldwise.rank(tmp_path / "a")


def test_a_family_does_not_beat_one_that_the_pairs_own_test_favours():
    def run(**scores):
        board = [{"model": name, "score": score, "difference": {"value": 0}} for name, score in scores.items()]
        return Result({"study": "compare", "metric": "accuracy", "data": {"rows": 100}, "leaderboard": board})

    # "bold" wins by far on 40% of the data sets, and loses by a hair on the rest.
    runs = [run(steady=0.8, bold=0.79, poor=0.5)] * 120 + [run(steady=0.8, bold=0.9, poor=0.5)] * 80
    result = foldwise.rank(runs)
    pair = result.summary()["pairs"][0]
    assert (pair["better"], pair["worse"]) == ("steady", "bold") and pair["p_value"] < 0.05
    assert result.table.tied_with_best.tolist() == [True, True, False]
