from dataclasses import replace

import pytest

from benchmarks.calibration import Measured, main, replicate
from benchmarks.scenarios import SCENARIOS
from benchmarks.stand_ins import STAND_INS
from foldwise.stats.metrics import METRICS, VALUE_METRICS

NAMED = {scenario.name: scenario for scenario in (*SCENARIOS, *STAND_INS)}


@pytest.fixture(scope="module")
def grouped():
    scenario = replace(NAMED["unequal groups"], options={"repeats": 1})
    return scenario, replicate(scenario, range(30))


def test_the_scenarios_cover_every_metric():
    assert {scenario.metric for scenario in NAMED.values()} >= {*METRICS, *VALUE_METRICS}


def test_the_targets_hold_on_unequal_groups(grouped):
    assert list(Measured.of(*grouped).misses()) == []


def test_the_simulation_notices_intervals_that_ignore_the_groups(grouped):
    def by_rows(scored):
        return replace(scored, held_out=replace(scored.held_out, units=scored.held_out.rows))

    scenario, trials = grouped
    ungrouped = [
        replace(trial, scored={name: by_rows(each) for name, each in trial.scored.items()}) for trial in trials
    ]
    assert {"coverage", "false leads"} <= set(Measured.of(scenario, ungrouped).misses())


def test_average_precision_with_one_positive_in_a_hundred_is_near_the_truth():
    scenario = replace(NAMED["rare positives"], fresh_rows=20_000)
    measured = Measured.of(scenario, replicate(scenario, range(30)))
    assert abs(measured.optimism.mean()) < 0.02  # the mean over folds is 0.06 too high
    assert list(measured.misses()) == []


@pytest.mark.parametrize("name", ["tiny classes, recall", "tiny classes, F1", "weights", "numbers in groups"])
def test_the_targets_hold_with_stand_ins(name):
    scenario = replace(NAMED[name], fresh_rows=5000)
    assert list(Measured.of(scenario, replicate(scenario, range(30))).misses()) == []


def test_the_command_prints_its_table_and_gives_the_same_from_its_cache(tmp_path, capsys):
    arguments = ["test file", "--replications", "12", "--cache", str(tmp_path)]
    assert main(arguments) == 0
    table = capsys.readouterr().out
    assert "| test file | 200 | accuracy |" in table
    assert (main(arguments), capsys.readouterr().out) == (0, table)
