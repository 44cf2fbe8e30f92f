"""The result of `rank`, in the terminal."""

from rich.console import Console

from foldwise.report.terminal import grid, plain, show_findings
from foldwise.report.text import Summary
from foldwise.stats.bounds import ALPHA
from foldwise.wording import joined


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


def rank_verdict(summary: Summary) -> list[str]:
    best, runs, p_value = summary["ranking"][0], len(summary["runs"]), summary["friedman"]["p_value"]
    lead = f"{best['model']} ranks best over {runs} data sets, with a mean rank of {best['mean_rank']:.2f}."
    if p_value >= ALPHA:
        return [lead, f"Chance alone could give these ranks (Friedman's test, p = {p_value:.2g})."]
    beaten = [pair["worse"] for pair in summary["pairs"] if pair["differ"] and pair["better"] == best["model"]]
    pairs = f"It clearly beats {joined(beaten)}." if beaten else "It does not clearly beat any single rival."
    return [lead, f"The families differ (Friedman's test, p = {p_value:.2g}).", pairs]
