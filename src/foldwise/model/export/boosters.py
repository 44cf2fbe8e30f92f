"""Boosted trees: foldwise's own, and LightGBM's and XGBoost's from the descriptions that those packages give."""

import json
from typing import Any

import numpy as np
from scipy.special import logit

from foldwise.families.boosting import Boosted
from foldwise.families.xgboost import XGBoostModel
from foldwise.model.export.answer import Answer, Encoded
from foldwise.model.export.functions import isnan, repeated
from foldwise.model.export.graph import Unexportable, Value, hstack, take, where
from foldwise.model.export.trees import TreeSum, leaf_sums
from foldwise.solvers.boosting.categories import LevelMeans
from foldwise.solvers.boosting.model import BoostedTrees
from foldwise.solvers.boosting.pairs import DIFFERENCE, PRODUCT, SUM, Pairs


def pair_boosting(model: BoostedTrees, rows: Encoded) -> Answer:
    """Its trees are complete, so all of them take each step together."""
    table = rows.X.astype(np.float32)
    for step in model.derived:
        table = hstack([table, _level_means(step, table) if isinstance(step, LevelMeans) else _pairs(step, table)])
    rounds, outputs, leaves = model.values.shape
    nodes = repeated(np.ones(rounds), table).astype(np.int64)
    for _ in range(leaves.bit_length() - 1):
        at = nodes + np.arange(rounds) * leaves
        values = table.along_rows(take(model.columns.ravel(), at, np.int32))
        nodes = nodes + nodes + (values > take(model.thresholds.ravel(), at, np.float32)).astype(np.int64)
    sums = leaf_sums(model.values.transpose(0, 2, 1).reshape(-1, outputs), nodes + (np.arange(rounds) - 1) * leaves)
    return Answer.from_scores(sums * model.scale + model.start, rows.classes, outputs)


def _level_means(step: LevelMeans, table: Value) -> Value:
    codes, unseen = table.columns(step.column), step.means.shape[1] - 1
    return take(step.means.T, where(isnan(codes), unseen, codes.clip(0, unseen)).astype(np.int64))


def _pairs(step: Pairs, table: Value) -> Value:
    operations, first, second = step.pairs.T
    left, right = table.columns(first), table.columns(second)
    combined = left / right
    for operation, values in ((SUM, left + right), (DIFFERENCE, left - right), (PRODUCT, left * right)):
        combined = where(table.graph.constant(operations == operation), values, combined)
    return combined


def lightgbm(model: Boosted, rows: Encoded) -> Answer:
    described = model._booster.dump_model()
    total = TreeSum(described["num_tree_per_iteration"])
    for tree in described["tree_info"]:
        _add_lightgbm_tree(total, tree["tree_structure"], tree["tree_index"] % total.outputs)
        total.end_tree()
    return Answer.from_scores(total(rows.X), rows.classes, total.outputs)


def _add_lightgbm_tree(total: TreeSum, root: dict[str, Any], output: int) -> None:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if "leaf_const" in node or node.get("missing_type") == "Zero":
            raise Unexportable("LightGBM's settings linear_tree and zero_as_missing have no ONNX form")
        if "leaf_value" in node:
            total.leaf(id(node), [(output, node["leaf_value"])])
            continue
        column, threshold, children = (
            node["split_feature"],
            node["threshold"],
            (node["left_child"], node["right_child"]),
        )
        waiting += children
        if node["decision_type"] == "==":
            codes = [int(code) for code in str(threshold).split("||")]
            total.among(id(node), column, codes, *map(id, children), gaps_first=False)
        else:  # a column that had no gaps in training takes one for 0
            gaps_first = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
            total.cut(id(node), column, threshold, *map(id, children), gaps_first=gaps_first)


def xgboost(model: XGBoostModel, rows: Encoded) -> Answer:
    learner = json.loads(model._booster.save_raw("json"))["learner"]
    described, total = learner["gradient_booster"]["model"], TreeSum(rows.classes if rows.classes > 2 else 1)
    for tree, output in zip(described["trees"], described["tree_info"], strict=True):
        _add_xgboost_tree(total, tree, output)
        total.end_tree()
    start = np.array(json.loads(learner["learner_model_param"]["base_score"]))  # of two classes, a probability
    scores = total(rows.X) + (logit(start) if rows.classes == 2 else start)
    return Answer.from_scores(scores, rows.classes, total.outputs)


def _add_xgboost_tree(total: TreeSum, tree: dict[str, Any], output: int) -> None:
    """Values below a cut go left, and the listed categories go right."""
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    listed = {node: tree["categories"][start : start + size] for node, start, size in spans}
    values = np.array(tree["split_conditions"], np.float32)
    below, waiting = np.nextafter(values, -np.inf).tolist(), [0]
    while waiting:  # pruning leaves nodes that nothing leads to
        node = waiting.pop()
        left, right, column = (tree[key][node] for key in ("left_children", "right_children", "split_indices"))
        if left < 0:
            total.leaf(node, [(output, float(values[node]))])
            continue
        waiting += (left, right)
        if node in listed:
            total.among(node, column, listed[node], right, left, gaps_first=not tree["default_left"][node])
        else:
            total.cut(node, column, below[node], left, right, gaps_first=tree["default_left"][node])
