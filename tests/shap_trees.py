"""foldwise's own trees in the form that `shap` takes, for the tests and the benchmark."""

from itertools import pairwise

import numpy as np

from foldwise.model.reasons import groves
from foldwise.solvers.trees.forest import count_votes
from foldwise.solvers.trees.growing import Trees


def forest_explainer(forest):
    import shap

    batches = [groves.of_forest(Trees(*batch)) for batch in forest.batches]
    width = 1 + max(each.column.max() for each in batches)
    scale = 1 / count_votes(forest.batches, np.zeros((1, width), np.float32), forest.classes).sum()
    return shap.TreeExplainer({"trees": [tree for each in batches for tree in _trees(each, forest.classes, scale)]})


def grove_explainer(grove, outputs):
    import shap

    return shap.TreeExplainer({"trees": list(_trees(grove, outputs, 1))})


def _trees(grove, outputs, scale):
    grove, values = grove.typed(), np.zeros((len(grove.column), outputs))
    for node in np.flatnonzero(grove.children[:, 0] < 0):
        entries = slice(*grove.entries[node])
        values[node, grove.outputs[entries]] = scale * grove.values[entries]
    for root, stop in pairwise([*grove.roots, len(values)]):
        first, second = np.maximum(grove.children[root:stop] - root, -1).T
        yield {
            "children_left": first,
            "children_right": second,
            "children_default": first,
            "features": grove.column[root:stop],
            "thresholds": grove.threshold[root:stop],
            "values": values[root:stop],
            "node_sample_weight": grove.rows[root:stop],
        }
