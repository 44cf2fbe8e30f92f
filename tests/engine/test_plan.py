from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foldwise.engine.family import Solver
from foldwise.engine.plan import Candidate, Request, plan
from foldwise.families import built_in
from foldwise.problem.dealing import Dealer
from foldwise.problem.folds import sampling_order
from foldwise.problem.schemes import make_folds

FOLDS = make_folds(Dealer(np.arange(100) % 2, None, None, np.random.default_rng(0)), repeats=1)
SETTINGS = tuple({"C": C, "gamma": gamma} for C in (1, 10) for gamma in (0.1, 1, 10))


def candidate(shared=("C", "gamma"), batch=1):
    return Candidate("svm", replace(built_in()["svm"], solver=Solver(shared=shared, batch=batch)), SETTINGS)


def test_five_by_four_nested_folds_take_fifteen_sweeps():
    svm = candidate()
    assert len(plan(Request(svm, split, range(6)) for split in FOLDS.splits)) == 15


def test_settings_that_share_nothing_get_their_own_tasks():
    assert [task.settings for task in plan([Request(candidate(["C"]), FOLDS.final[0], range(6))])] == [
        (0, 3),
        (1, 4),
        (2, 5),
    ]


def test_a_wanted_prediction_rides_on_the_full_sweep():
    svm, split = candidate(), FOLDS.final[0]
    [task] = plan([Request(svm, split, [4], keep=True), Request(svm, split, range(6))])
    assert len(task.settings) == 6 and task.keep == {(split.key, 4)}


wishes = st.tuples(st.sampled_from(FOLDS.splits), st.lists(st.integers(0, 5), unique=True), st.booleans())


@given(st.lists(wishes, max_size=30), st.sampled_from([(), ("C",), ("C", "gamma")]), st.integers(1, 4))
def test_every_request_is_met_by_exactly_one_task(wishes, shared, batch):
    svm = candidate(shared, batch)
    requests = [Request(svm, *each) for each in wishes]
    tasks = plan(requests)
    done = [(split.key, setting) for task in tasks for fit in task.fits for split in fit for setting in task.settings]
    assert len(done) == len(set(done))
    for request in requests:
        assert {(request.split.key, s) for s in request.settings} <= set(done)
    kept = {(each.split.key, setting) for each in requests if each.keep for setting in each.settings}
    assert set().union(*(task.keep for task in tasks)) == kept
    assert all(len(task.fits) <= batch for task in tasks)


def test_a_cap_is_stratified_and_keeps_small_classes():
    y = np.repeat([0, 1, 2], [6000, 3997, 3])
    assert np.abs(np.bincount(y[sampling_order(np.arange(10_000), y)[:103]]) - [60, 40, 3]).max() <= 1
