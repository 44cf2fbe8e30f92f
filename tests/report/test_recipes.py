import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise import cli

DOCS = Path(__file__).parents[2] / "docs"
_, CHURN, PAPER = (DOCS / "recipes.md").read_text("utf-8").split("\n## ")


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a page's code in an empty folder, and returns its variables."""
    monkeypatch.chdir(tmp_path)

    def run(page, languages="python|sh"):
        variables = {}
        for language, code in re.findall(rf"```({languages})\n(.*?)```", page, re.DOTALL):
            if language == "python":
                exec(code, variables)
            else:
                assert {cli.run(shlex.split(line)[1:]) for line in code.splitlines()} == {0}
        return variables

    return run


def test_churn_is_decided_by_its_costs(follow):
    left = follow(CHURN)["table"].left[2000:].to_numpy() == "yes"
    winner, flagged = foldwise.load("churn").summary()["winner"], pd.read_csv("offers.csv").prediction == "yes"
    assert winner["threshold"] == pytest.approx(1 / 6)
    assert winner["low"] < -np.mean(5 * (left & ~flagged) + (flagged & ~left)) < winner["high"]
    page = Path("churn/report.html").read_text("utf-8")
    assert all(title in page for title in ("Other thresholds", "Subgroups", "Its reasons"))


def test_the_paper_gets_all_that_the_recipe_lists(follow):
    result = follow(PAPER)["result"]
    summary = result.summary()
    assert summary["winner"]["metrics"]["recall"]["high"] > 0.9
    assert (summary["against"][0]["column"], summary["permutations"]["p"]) == ("worst radius", 0.05)
    assert {"roc", "precision-recall", "calibration", "subgroups:texture"} <= set(result.charts)
    assert Path("roc.pdf").read_bytes().startswith(b"%PDF")
    assert "specificity" in Path("table.tex").read_text("utf-8")


def test_the_example_on_the_reports_page_runs(follow):
    assert follow((DOCS / "report.md").read_text("utf-8"), "python")["result"].charts[:2] == [
        "leaderboard",
        "confusion",
    ]
