from dataclasses import replace

import pytest

from benchmarks.calibration import Measured, main, replicate
from benchmarks.scenarios import SCENARIOS
from foldwise.stats.intervals import HeldOut
from foldwise.stats.metrics import METRICS

NAMED = {scenario.name: scenario for scenario in SCENARIOS}


@pytest.fixture(scope="module")
def grouped():
    scenario = replace(NAMED["unequal groups"], options={"repeats": 1})
    return scenario, replicate(scenario, range(30))


def test_the_scenarios_cover_every_metric():
    assert {scenario.metric for scenario in SCENARIOS} == set(METRICS)


def test_the_targets_hold_on_unequal_groups(grouped):
    assert list(Measured.of(*grouped).misses()) == []


def test_the_simulation_notices_intervals_that_ignore_the_groups(grouped, monkeypatch):
    monkeypatch.setattr(HeldOut, "variance", lambda self, influences: influences @ influences)
    assert {"coverage", "false leads"} <= set(Measured.of(*grouped).misses())


def test_the_command_prints_its_table_and_gives_the_same_from_its_cache(tmp_path, capsys):
    arguments = ["test file", "--replications", "12", "--cache", str(tmp_path)]
    assert main(arguments) == 0
    table = capsys.readouterr().out
    assert "| test file | 200 | accuracy |" in table
    assert (main(arguments), capsys.readouterr().out) == (0, table)
