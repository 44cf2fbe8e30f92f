"""The ensemble, inside the nested loop. It needs no further fit.

An outer split's weights are learned from its inner predictions, whose models never saw its test rows.
"""

from collections.abc import Sequence

import numpy as np

from foldwise.engine.policy import Policy, call
from foldwise.model.table_model import weight_shares
from foldwise.problem.problem import Problem
from foldwise.selection.contest import Contender, Finalist, joined
from foldwise.selection.evaluation import blend_rows
from foldwise.stats.blend import Blend

FEWEST_MEMBERS = 2


def ensemble(problem: Problem, name: str, finalists: Sequence[Finalist]) -> Policy[Contender]:
    rows = blend_rows(problem)

    def mixed(nest: int) -> tuple[list[Finalist], Blend]:
        picks = [finalist.evaluation.picks[nest] for finalist in finalists]
        truth = problem.truth(np.concatenate(rows[nest]))
        kept, blend = problem.target.mix(truth, [pick.held_out for pick in picks], [pick.blend for pick in picks])
        return [finalists[at] for at in kept], blend

    *outer, (members, final) = yield from call(lambda workers: workers.map(mixed, range(len(rows))))
    parts = [blend([each.evaluation.answers[at] for each in own]) for at, (own, blend) in enumerate(outer)]
    shares = weight_shares([member.entry.name for member in members], final)
    return Contender(name, members, final, shares, joined(parts))
