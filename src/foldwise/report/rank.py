"""The result of `rank`, in the terminal."""

from rich.console import Console

from foldwise.report.terminal import grid, plain, show_findings
from foldwise.report.text import Summary
from foldwise.report.trends import rank_verdict


def show(console: Console, summary: Summary) -> None:
    best = summary["ranking"][0]["model"]
    against = {pair["worse"]: f"{pair['p_value']:.2g}" for pair in summary["pairs"] if pair["better"] == best}
    table = grid("", "model", "mean rank", "wins", "p against best", left=2)
    for entry in summary["ranking"]:
        cells = (entry["model"], f"{entry['mean_rank']:.2f}", entry["wins"], against.get(entry["model"], ""))
        table.add_row("*" * entry["tied_with_best"], *map(plain, cells))
    console.print(table)
    console.print(plain("* not clearly beaten by any family; p is Wilcoxon's, with Holm's correction", "dim"))
    show_findings(console, summary["findings"])
    console.print()
    console.print(plain(" ".join(rank_verdict(summary)), "bold"))
