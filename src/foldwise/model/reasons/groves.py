"""Each kind of tree model as a `Grove`."""

import numpy as np

from foldwise.arrays import Array
from foldwise.model.reasons.tree_shap import LEAF, Grove
from foldwise.solvers.boosting.model import BoostedTrees
from foldwise.solvers.trees.growing import Trees

# The bits of a LightGBM node's `decision_type`.
_CATEGORY, _DEFAULT_LEFT, _ZERO_IS_GAP, _NAN_IS_GAP = 1, 2, 4, 8


def of_forest(trees: Trees) -> Grove:
    """Its values are votes, not yet divided by their total."""
    child, nodes = trees.child.astype(np.int64), len(trees.child)
    children = np.where((child == np.arange(nodes))[:, np.newaxis], LEAF, child[:, np.newaxis] + np.arange(2))
    cuts = trees.column, trees.threshold, np.ones(nodes), np.zeros((nodes, 2)), np.zeros(0)
    return Grove(trees.roots[:-1], children, *cuts, trees.size, trees.entries, trees.classes, trees.shares)


def of_pair_booster(model: BoostedTrees, leaf_rows: Array) -> Grove:
    """Its values lack the model's `start`. Each heap keeps its numbers, so its place 0 is a leaf without values."""
    rounds, outputs, leaves = model.values.shape
    heap, starts = np.arange(2 * leaves), 2 * leaves * np.arange(rounds)
    is_cut, is_leaf = np.tile((heap > 0) & (heap < leaves), rounds), np.tile(heap >= leaves, rounds)
    children = (starts[:, np.newaxis] + 2 * heap).reshape(-1, 1) + np.arange(2)
    rows = np.hstack([np.zeros((rounds, leaves)), leaf_rows])
    for node in range(leaves - 1, 0, -1):
        rows[:, node] = rows[:, 2 * node] + rows[:, 2 * node + 1]
    column, threshold = (np.pad(each, ((0, 0), (0, leaves))).ravel() for each in (model.columns, model.thresholds))
    ends = outputs * is_leaf.cumsum()
    return Grove(
        roots=starts + 1,
        children=np.where(is_cut[:, np.newaxis], children, LEAF),
        column=np.where(is_cut, column, 0),
        threshold=threshold,
        gaps_first=np.ones(rows.size),
        words=np.zeros((rows.size, 2)),
        bits=np.zeros(0),
        rows=rows.ravel(),
        entries=np.column_stack([ends - outputs * is_leaf, ends]),
        outputs=np.tile(np.arange(outputs), rounds * leaves),
        values=model.scale * model.values.transpose(0, 2, 1).astype(float).ravel(),
    )


def of_lightgbm(text: str) -> tuple[Grove, int] | None:
    """From LightGBM's model file, with its number of outputs. None if it has linear leaves or takes zeros for gaps."""
    header, *trees = (
        dict(line.partition("=")[::2] for line in part.splitlines())
        for part in text[: text.index("end of trees")].split("\nTree=")
    )

    def field(name: str, kind: type = np.int64) -> Array:
        """All the trees' values, one tree after another."""
        return np.array(" ".join(tree.get(name, "") for tree in trees).split(), kind)

    kinds, threshold, leaves = field("decision_type"), field("threshold", float), field("num_leaves")
    is_category = (kinds & _CATEGORY) > 0
    if field("is_linear").any() or (kinds[~is_category] & _ZERO_IS_GAP).any() or "average_output" in header:
        return None

    # All the trees' cuts come first, and then all their leaves.
    outputs, cuts = int(header["num_tree_per_iteration"]), leaves - 1
    first_cut, first_leaf = cuts.cumsum() - cuts, cuts.sum() + leaves.cumsum() - leaves
    local = np.column_stack([field("left_child"), field("right_child")])  # leaf i is written as ~i
    children = np.where(local < 0, first_leaf.repeat(cuts)[:, None] + ~local, first_cut.repeat(cuts)[:, None] + local)
    sizes = np.zeros(len(kinds), np.int64)  # a tree's categories have their words in the order of their nodes
    steps = np.diff(field("cat_boundaries"))
    sizes[is_category] = steps[steps > 0]
    gaps_first = np.where(kinds & _NAN_IS_GAP, (kinds & _DEFAULT_LEFT) > 0, threshold >= 0)  # or else a gap is a 0

    def of_cuts(values: Array, for_leaves: int = 0) -> Array:
        return np.concatenate([values, np.full((leaves.sum(), *values.shape[1:]), for_leaves)])

    grove = Grove(
        roots=np.where(cuts, first_cut, first_leaf),
        children=of_cuts(children, LEAF),
        column=of_cuts(field("split_feature")),
        threshold=of_cuts(threshold),
        gaps_first=of_cuts(gaps_first),
        words=of_cuts(np.column_stack([sizes.cumsum() - sizes, sizes.cumsum()])),
        bits=field("cat_threshold"),
        rows=np.concatenate([field("internal_count"), field("leaf_count")]),
        entries=np.vstack([np.zeros((len(kinds), 2)), np.arange(leaves.sum())[:, np.newaxis] + np.arange(2)]),
        outputs=(np.arange(len(trees)) % outputs).repeat(leaves),
        values=field("leaf_value", float),
    )
    return grove, outputs
