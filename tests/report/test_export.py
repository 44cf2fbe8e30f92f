import re
from io import StringIO

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from foldwise.cli import run
from foldwise.report.export import to_latex, to_markdown

names = st.text("ab_*|\\`[]<>&$~#%{}^-!()札", min_size=1, max_size=12)


def board(name):
    return {"leaderboard": [{"model": name, "score": 0.5}]}


def test_every_study_exports_the_same_rows_three_ways(result):
    rows = len(pd.read_csv(StringIO(result.to_csv())))
    assert rows > 1
    assert len(result.to_markdown().splitlines()) == rows + 2
    assert result.to_latex().count(" \\\\\n") == rows + 1


def test_csv_keeps_every_digit_and_runs_no_formula(awkward):
    table = pd.read_csv(StringIO(awkward.to_csv()))
    pd.testing.assert_series_equal(table.score, awkward.leaderboard.score, rtol=1e-14)
    assert "'=mine[red]" in set(table.model)


@given(names)
def test_markdown_renders_a_name_as_typed(read, name):
    text = to_markdown(board(name))
    assert read(MarkdownIt("js-default").render(text)).text.split() == ["model", "score", name, "0.500"]
    assert len({cell_len(line) for line in text.splitlines()}) == 1


@given(names)
def test_latex_leaves_no_special_character_bare(name):
    cell = to_latex(board(name)).splitlines()[4].removesuffix(" & 0.500 \\\\")
    bare = re.sub(r"\\[&%$#_{}]|\\text[a-z]+\{\}|\{[\[*]?\}", "", cell)
    assert not set(bare) & set("&%$#_{}\\~^<>|[*")


def test_latex_example():
    assert r"50\% of a\_b \textbackslash{}x & 0.500 \\" in to_latex(board("50% of a_b \\x"))


def test_the_command_exports_by_name_or_by_ending(awkward, tmp_path, capsysbinary):
    assert run(["report", str(awkward.folder), "--format", "markdown"]) == 0
    assert capsysbinary.readouterr().out.decode() == awkward.to_markdown()
    assert run(["report", str(awkward.folder), "--out", str(tmp_path / "board.tex")]) == 0
    assert (tmp_path / "board.tex").read_text("utf-8") == awkward.to_latex()
