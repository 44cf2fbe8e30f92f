"""The examples of docs/deploy.md, each where its package is installed. They assert what they show."""

import re
import shlex
from contextlib import chdir
from pathlib import Path

import pytest

from foldwise import cli

PAGE = (Path(__file__).parents[3] / "docs" / "deploy.md").read_text("utf-8")
OPENING, *SECTIONS = PAGE.split("\n## ")


def run_examples(text, names):
    examples = re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL)
    assert examples
    for language, code in examples:
        if language == "sh":
            assert cli.run(shlex.split(code)[1:]) == 0
        else:
            for package in re.findall(r"^import (shap|mlflow)", code, re.MULTILINE):
                pytest.importorskip(package)
            exec(code, names)
    return names


@pytest.fixture(scope="module")
def opening(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("deploy")):
        yield run_examples(OPENING, {})


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.split()[0].strip("`"))
def test_a_sections_examples_run(section, opening, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    run_examples(section, dict(opening))
