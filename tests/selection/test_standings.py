import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

import foldwise


def test_the_winners_score_is_that_of_a_nested_search_over_the_families_too():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)), np.arange(60) % 2
    models = {"lda": LinearDiscriminantAnalysis(), "knn": KNeighborsClassifier(3)}
    summary = (result := foldwise.compare(X, y, models=models, repeats=1, jobs=1)).summary()
    table = result.predictions.sort_values("row")
    hits = 0
    for split in range(5):
        train = (table["split"] != split).to_numpy()
        folds = table["split"].to_numpy()[train]
        inner = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in set(folds)]
        search = GridSearchCV(Pipeline([("model", models["lda"])]), {"model": list(models.values())}, cv=inner)
        hits += np.sum(search.fit(X[train], y[train]).predict(X[~train]) == y[~train])
    assert summary["winner"]["score"] == pytest.approx(hits / 60)
    assert summary["winner"]["score"] not in [pytest.approx(entry["score"]) for entry in summary["leaderboard"]]


def test_a_familys_score_and_difference_come_from_its_held_out_answers():
    rng = np.random.default_rng(0)
    y, cv = np.arange(90) % 3, StratifiedKFold(3)
    X, model = rng.normal(size=(90, 3)) + 2 * np.eye(3)[y], LinearDiscriminantAnalysis()
    result = foldwise.compare(X, y, models={"lda": model, "baseline": "baseline"}, cv=cv, jobs=1)
    best, baseline = result.summary()["leaderboard"]
    assert best["score"] == pytest.approx(np.mean(cross_val_predict(model, X, y, cv=cv) == y))
    assert baseline["difference"]["value"] == pytest.approx(1 / 3 - best["score"])
    assert (best["tied_with_best"], baseline["tied_with_best"]) == (True, False)
    assert result.summary()["baseline"]["beaten"]


def test_noise_does_not_beat_a_baseline_that_leaving_one_out_has_ruined():
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2
    result = foldwise.compare(X, y, models=["baseline", "centroid"], cv="loo", jobs=1)
    assert result.leaderboard.set_index("model")["score"]["baseline"] == 0
    assert result.summary()["baseline"]["score"] == 0.5
    assert result.verdict.startswith("No model clearly beats the baseline")
