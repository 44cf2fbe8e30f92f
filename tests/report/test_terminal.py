import re
from io import StringIO

from rich.cells import cell_len
from rich.console import Console

from foldwise.console import print_summary
from foldwise.report.terminal import as_text, show


def test_every_study_fits_80_columns_and_is_plain_when_piped(result, capsys, monkeypatch):
    for name in ("COLUMNS", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    print_summary(result.summary(), show, as_json=False)
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert max(map(cell_len, printed.splitlines())) <= 80
    assert not re.search(" $", printed, re.MULTILINE)


def test_no_color_leaves_only_bold_and_dim(awkward, monkeypatch):
    def styles():
        console = Console(file=StringIO(), force_terminal=True, color_system="256")
        show(console, awkward.summary())
        return set(re.findall(r"\x1b\[([\d;]+)m", console.file.getvalue()))

    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "31" in styles()
    monkeypatch.setenv("NO_COLOR", "1")
    assert styles() == {"0", "1", "2"}


def test_japanese_names_keep_the_columns_aligned_and_markup_is_text(awkward):
    summary = awkward.summary()
    summary["leaderboard"][-2]["model"] = "多数決"
    rows = [line for line in as_text(summary).splitlines() if re.search(r"\d\.\d{3}  \d\.\d{3} to", line)]
    assert len(rows) == 4
    assert len({cell_len(row[: row.index(" to ")]) for row in rows}) == 1
    assert any("=mine[red]" in row for row in rows)
