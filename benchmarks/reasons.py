"""Reasons for 1,000 rows of `telco_churn`, beside `shap.TreeExplainer` on the very same trees, in processor seconds."""

from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

import foldwise
from benchmarks.harness import DATA, Row
from foldwise.model.estimators import TableClassifier
from foldwise.model.reasons.parts import ownership
from tests.shap_trees import forest_explainer

ROWS = 1000


def _clocked(function):
    start = process_time()
    return function(), process_time() - start


def _beside_shap(name: str, settings: dict, values_of, tolerance: float, **options) -> Row:
    """foldwise's time includes reading the rows, preparing the trees and making the frame. `shap`'s does not."""
    table = pd.read_csv(DATA / "tables" / "telco_churn.csv")
    X, y = table.drop(columns="Churn"), table.Churn
    model = TableClassifier(name, settings, n_jobs=1).fit(X[ROWS:], y[ROWS:])
    [trained], rows = model.delivered_.members, X[:ROWS]
    model.explain(rows[:1])  # loads the compiled loops
    ours, seconds = _clocked(lambda: model.explain(rows, **options))
    values, encoded = values_of(trained.model), trained.encoder(model.schema_.code(rows))
    theirs, peer_seconds = _clocked(lambda: values(encoded))
    gap = np.abs(ours.to_numpy() - theirs @ ownership(trained.encoder, model.schema_)).max()
    agreement = f"contributions within {gap:.1g}"
    return Row(
        f"explain, {name}, {ROWS:,} rows", "shap.TreeExplainer", peer_seconds, seconds, 1, agreement, gap < tolerance
    )


def forest() -> Row:
    """A delivered probability keeps 0.001 away from 0 and 1, which the votes that `shap` explains do not."""

    def values_of(model):
        explainer = forest_explainer(model)
        return lambda X: explainer.shap_values(X, check_additivity=False)[:, :, 1]

    return _beside_shap("forest", {"n_estimators": 100, "min_samples_leaf": 5}, values_of, 2e-3)


def boosting() -> Row:
    import shap

    def values_of(model):
        model._booster.params |= {"objective": "binary"}
        explainer = shap.TreeExplainer(model._booster)
        return lambda X: explainer(X, check_additivity=False).values

    return _beside_shap("boosting", {"n_estimators": 200, "num_leaves": 31}, values_of, 1e-6, log_odds=True)


def wait():
    """The peer is the default study itself, which should take ten times as long as its explanation."""
    sources = {
        "breast-cancer": None,
        DATA / "tables" / "telco_churn.csv": "Churn",
        DATA / "suite" / "concrete.csv.gz": "target",
    }
    foldwise.compare("iris", jobs=1).explain()  # loads the compiled loops
    for source, target in sources.items():
        result, study = _clocked(partial(foldwise.compare, source, target=target, jobs=1))
        _, seconds = _clocked(result.explain)
        strongest = result.importance.column[:3].tolist()
        agrees = target != "Churn" or "Contract" in strongest
        yield Row(f"explanation of {Path(source).name}", "the study", study, seconds, 10, ", ".join(strongest), agrees)


WORKLOADS = [forest, boosting, wait]
