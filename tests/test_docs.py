import doctest
import re
import shlex
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import foldwise
from foldwise import cli

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", README + (ROOT / "docs" / "extending.md").read_text("utf-8"), re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
    for path in sorted((ROOT / "src").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("code", EXAMPLES, ids=lambda code: code[-20:])
def test_the_examples_run_and_print(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out


def test_the_tutorial_runs_and_finds_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, {})
        else:
            assert {cli.run(shlex.split(line)[1:]) for line in code.splitlines()} == {0}
    assert foldwise.load("run").summary()["data"]["left_out"] == {"record_id": "identifier", "referred": "leak"}
    assert list(pd.read_csv("labels.csv"))[:2] == ["record_id", "prediction"]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples(name, tmp_path, monkeypatch):
    if name.endswith(("mlp", "cnn", "heads")):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(name))
    assert attempted and not failed


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r".*bin/pytest.*", README)
    assert command in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
