"""CatBoost's symmetric trees, with the target statistics that it keeps for categories and their combinations.

Its description lists yes-or-no questions: cuts of numbers, then single levels, then cuts of statistics. All nodes at
one depth of a tree ask the same one, so a row's answers spell its leaf's number in binary.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.families.catboost import CatBoostModel, _pool
from foldwise.model.export.answer import Answer, Encoded
from foldwise.model.export.functions import isnan, position_among, repeated
from foldwise.model.export.graph import Unexportable, Value, hstack, take, where
from foldwise.model.export.trees import leaf_sums

_MULTIPLIER = 0x4906BA494954CB65  # of the hash by which CatBoost keys a combination


@dataclass(frozen=True)
class _Columns:
    """A model's columns, as CatBoost numbers them."""

    X: Value
    numbers: list[int]  # their positions in `X`
    hashes: list[Value]  # for each category, (rows, 1) the hash of each row's level


def catboost(model: CatBoostModel, rows: Encoded) -> Answer:
    described = _described(model, rows)
    if "oblivious_trees" not in described:
        raise Unexportable('of CatBoost\'s trees, only those with grow_policy "SymmetricTree" have an ONNX form')
    trees, (scale, start) = described["oblivious_trees"], described["scale_and_bias"]
    never = repeated(0, rows.X).astype(bool)  # the last question, with which shallow trees are padded
    answers = hstack([*_answers(described, _columns(described["features_info"], rows)), never])
    asked = [[split["split_index"] for split in tree["splits"] or ()] for tree in trees]
    values = [np.reshape(tree["leaf_values"], (-1, len(start))) for tree in trees]
    leaves = repeated(np.cumsum([0, *map(len, values[:-1])]), rows.X).astype(np.int64)
    for depth in range(max(map(len, asked))):
        questions = [each[depth] if depth < len(each) else -1 for each in asked]
        leaves += answers.columns(questions).astype(np.int64) * 2**depth
    return Answer.from_scores(leaf_sums(np.vstack(values), leaves) * scale + start, rows.classes, len(start))


def _described(model: CatBoostModel, rows: Encoded) -> dict[str, Any]:
    """It gives the hashes of the levels in some rows, so it is shown rows with every code."""
    codes = np.arange(-1.0, max(rows.levels.values(), default=0))
    pool = _pool(np.broadcast_to(codes[:, np.newaxis], (len(codes), rows.width)).copy(), list(rows.levels))
    with TemporaryDirectory() as folder:  # CatBoost saves only to a file
        path = Path(folder, "model.json")
        model._booster.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())


def _columns(features: dict[str, Any], rows: Encoded) -> _Columns:
    hash_of = {int(each["value"]): each["hash"] for each in features.get("cat_features_hash") or ()}

    def hashes(column: int) -> Value:
        table = np.array([hash_of[code] for code in range(-1, rows.levels[column])]).astype(np.int32)
        codes = rows.X.columns([column])
        return take(table, where(isnan(codes), -1, codes).astype(np.int64) + 1, np.int64)

    numbers, categories = (features.get(kind, ()) for kind in ("float_features", "categorical_features"))
    positions = [each["flat_feature_index"] for each in numbers]
    return _Columns(rows.X, positions, [hashes(each["flat_feature_index"]) for each in categories])


def _answers(described: dict[str, Any], columns: _Columns) -> Iterator[Value]:
    """Each row's answers to all the questions, in their order."""
    features = described["features_info"]
    borders = [each["borders"] or [] for each in features.get("float_features", ())]
    if any(borders):
        yield columns.X.columns(np.repeat(columns.numbers, list(map(len, borders)))) > np.float32(np.hstack(borders))
    for category, hashes in zip(features.get("categorical_features", ()), columns.hashes, strict=True):
        if category.get("values"):
            yield hashes.equals(category["values"])
    for elements, statistics in groupby(features.get("ctrs", ()), key=lambda each: each["elements"]):
        key = _key(elements, columns)
        for name, alike in groupby(statistics, key=lambda each: each["identifier"]):
            counted = described["ctr_data"][name]
            keys, counts = _counts(counted)
            table = np.hstack([_cut_statistic(each, counts, counted["counter_denominator"]) for each in alike])
            yield take(table, position_among(keys, key).columns(0))


def _key(elements: list[dict[str, Any]], columns: _Columns) -> Value:
    """(rows, 1) the hash of a combination of levels and answers. The products wrap around."""
    key: Any = 0
    for element in elements:
        if element["combination_element"] == "float_feature":
            value = columns.X.columns([columns.numbers[element["float_feature_index"]]]) > np.float32(element["border"])
        else:
            value = columns.hashes[element["cat_feature_index"]]
            if element["combination_element"] == "cat_feature_exact_value":
                value = value.equals(element["value"])
        key = (value.astype(np.int64) * _MULTIPLIER + key) * _MULTIPLIER
    return key


def _counts(counted: dict[str, Any]) -> tuple[Array, Array]:
    """The keys that training held, sorted, and the counts for each. A last line of zeros is for any other key."""
    entries = np.array(counted["hash_map"], object).reshape(-1, counted["hash_stride"])
    keys = np.array([int(key) for key in entries[:, 0]], np.uint64).view(np.int64)
    order = np.argsort(keys)
    return keys[order], np.pad(entries[order, 1:].astype(np.float32), ((0, 1), (0, 0)))


def _cut_statistic(statistic: dict[str, Any], counts: Array, denominator: int) -> Array:
    """(keys + 1, borders): whether the statistic lies above each of its borders."""
    if statistic["ctr_type"] == "Counter":
        part, whole = counts[:, 0], np.full(len(counts), denominator, np.float32)
    elif statistic["ctr_type"] == "Borders":
        part, whole = counts[:, statistic["target_border_idx"] + 1 :].sum(axis=1), counts.sum(axis=1)
    else:
        raise Unexportable(f"CatBoost's statistic {statistic['ctr_type']} has no ONNX form")
    share = (part + statistic["prior_numerator"]) / (whole + statistic["prior_denomerator"])
    return ((share + statistic["shift"]) * statistic["scale"])[:, np.newaxis] > np.float32(statistic["borders"])
