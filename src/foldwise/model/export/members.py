"""One member of a delivered model: its encoder, its model, and its own decision."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.engine.plain import Fitted
from foldwise.families.boosting import Boosted
from foldwise.families.catboost import CatBoostModel
from foldwise.families.tabicl import InContext
from foldwise.families.xgboost import XGBoostModel
from foldwise.model.export import boosters, catboost, kernels, linear, networks, trees
from foldwise.model.export.answer import Answer, Encoded
from foldwise.model.export.blend import decide, restore, widen
from foldwise.model.export.blocks import encode
from foldwise.model.export.graph import Unexportable
from foldwise.model.export.inputs import Coded
from foldwise.model.trained import Trained
from foldwise.solvers.baseline import Mean, Prior
from foldwise.solvers.boosting.model import BoostedTrees
from foldwise.solvers.gaussian import Gaussians
from foldwise.solvers.linear import Linear
from foldwise.solvers.neighbours import Neighbours
from foldwise.solvers.networks.network import Network
from foldwise.solvers.svm.machine import Machine
from foldwise.solvers.table_network.model import TableNetwork
from foldwise.solvers.trees.adaboost import WeightedVote
from foldwise.solvers.trees.forest import Forest

EXPORTERS: dict[type, Callable[[Any, Encoded], Answer]] = {
    Prior: linear.prior,
    Mean: linear.mean,
    Linear: linear.linear,
    Gaussians: linear.gaussians,
    Forest: trees.forest,
    WeightedVote: trees.weighted_vote,
    Boosted: boosters.lightgbm,
    BoostedTrees: boosters.pair_boosting,
    XGBoostModel: boosters.xgboost,
    CatBoostModel: catboost.catboost,
    Machine: kernels.machine,
    Neighbours: kernels.neighbours,
    TableNetwork: networks.table_network,
    Network: networks.network,
}


def member(trained: Trained, coded: Coded) -> Answer:
    model = trained.model
    if isinstance(model, Fitted):
        name = type(model.estimator).__name__
        raise Unexportable(f"{name} is fitted by its own package, whose converter (such as skl2onnx) may take it")
    if isinstance(model, InContext):
        raise Unexportable("tabicl answers through its pretrained network, which has no ONNX form")
    if trained.encoder is None or type(model) not in EXPORTERS:
        raise Unexportable(f"{type(model).__name__} has no ONNX form")
    present = np.flatnonzero(trained.shares)
    answer = EXPORTERS[type(model)](model, encode(trained.encoder, coded, len(present)))
    if trained.scale is not None:
        return Answer(restore(trained.scale, answer.labels))
    return decide(trained.decision, widen(answer, present, len(trained.shares)), trained.shares)
