"""Rank families across several runs, since one data set cannot crown a classifier."""

from collections.abc import Iterable, Iterator, Mapping
from math import ceil, comb, log2
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foldwise.data.finding import Finding
from foldwise.engine.scheduler import identity
from foldwise.errors import InputError
from foldwise.runs.folder import FORMAT, Manifest, claim, read_manifest, read_summary
from foldwise.stats import ranking
from foldwise.stats.bounds import ALPHA
from foldwise.studies.call import written_call
from foldwise.studies.result import Result


class Ranking(Result):
    """`table` has each family's mean rank, and `scores` its score on each data set."""

    study: ClassVar[str] = "rank"

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary()["ranking"])

    @property
    def scores(self) -> pd.DataFrame:
        return pd.DataFrame(
            [run["scores"] for run in self._summary["runs"]], [run["name"] for run in self._summary["runs"]]
        )


def rank(*runs: Any, out: Any = None) -> Ranking:
    """Rank the families that all the runs share, and test their differences.

    Each run is a run folder or a result of `compare` or `curve`, on a data set of its own; a curve counts at
    its largest size. A list of runs, or a dict from names to runs, will do too.
    """
    command = written_call("rank", [("runs", run) for run in runs], {"out": out})
    return run_rank(runs[0] if len(runs) == 1 and isinstance(runs[0], list | tuple | Mapping) else runs, out, command)


def run_rank(runs: Iterable[Any], out: Any, command: str) -> Ranking:
    summaries = _read(runs)
    scores = {name: _scores(name, summary) for name, summary in summaries.items()}
    table = pd.DataFrame(scores).T
    shared = table.dropna(axis=1)
    if shared.shape[1] < 2:
        raise InputError("The runs must have at least two scored families in common. Run them with the same --models.")
    mean_ranks = ranking.ranks(shared.to_numpy()).mean(axis=0)
    shared, mean_ranks = shared.iloc[:, np.argsort(mean_ranks, kind="stable")], np.sort(mean_ranks)

    names, (statistic, p_value) = list(shared), ranking.friedman(shared.to_numpy())
    pairs = list(_pairs(shared, any_differ=p_value < ALPHA))
    beaten = {pair["worse"] for pair in pairs if pair["differ"]}
    summary = {
        "format": FORMAT,
        "study": "rank",
        "runs": [
            {"name": name, "rows": each["data"]["rows"], "metric": each["metric"], "scores": shared.loc[name].to_dict()}
            for name, each in summaries.items()
        ],
        "ranking": [
            {
                "model": name,
                "mean_rank": mean,
                "wins": int((shared[name] == shared.max(axis=1)).sum()),
                "tied_with_best": name not in beaten,
            }
            for name, mean in zip(names, mean_ranks.tolist(), strict=True)
        ],
        "friedman": {"statistic": statistic, "p_value": p_value},
        "pairs": pairs,
        "findings": [each.summary() for each in _findings(summaries, names, [n for n in table if n not in names])],
    }
    if out is None:
        return Ranking(summary, None, command)
    with claim(out, Manifest({"study": "rank"}, {name: identity(each) for name, each in scores.items()})) as folder:
        folder.save(summary, command, {})
    return Ranking(summary, folder.path, command)


def _pairs(scores: pd.DataFrame, *, any_differ: bool) -> Iterator[dict[str, Any]]:
    """The columns are in order of mean rank. A pair's test is two-sided, and may favour the one that ranks lower."""
    for (first, second), p in ranking.pairwise(scores.to_numpy()).items():
        better, worse = scores.columns[first], scores.columns[second]
        gaps = (scores[better] - scores[worse]).round(12)
        gaps = gaps[gaps != 0]
        favours_better = bool(gaps.abs().rank() @ np.sign(gaps) > 0)
        yield {"better": better, "worse": worse, "p_value": p, "differ": any_differ and p < ALPHA and favours_better}


def _read(runs: Iterable[Any]) -> dict[str, dict[str, Any]]:
    named = runs if isinstance(runs, Mapping) else {_name(run, at): run for at, run in enumerate(runs, 1)}
    summaries, seen = {}, dict[str, str]()
    for name, run in named.items():
        summaries[str(name)] = run.summary() if isinstance(run, Result) else read_summary(Path(run).expanduser())
        folder = run.folder if isinstance(run, Result) else Path(run).expanduser()
        data = folder and read_manifest(folder).fingerprint.get("data")
        if data and seen.setdefault(data, name) != name:
            raise InputError(
                f'"{seen[data]}" and "{name}" are runs on the same data, which would count twice. Drop one.'
            )
    if len(summaries) < 2:
        raise InputError("Ranking needs runs on at least two data sets. Name more run folders.")
    return summaries


def _name(run: Any, position: int) -> str:
    return str(run.folder or f"run {position}") if isinstance(run, Result) else str(run)


def _scores(name: str, summary: dict[str, Any]) -> dict[str, float]:
    if summary["study"] not in ("compare", "curve"):
        raise InputError(f'"{name}" is a run of {summary["study"]}. Give runs of compare or curve.')
    if summary["study"] == "curve":
        records = [each for each in summary["curve"] if each["rows"] == summary["curve"][-1]["rows"]]
    else:
        records = summary["leaderboard"]
    return {each["model"]: each["score"] for each in records if each["difference"]}  # not failed, and not dropped


def _findings(summaries: dict[str, dict[str, Any]], names: list[str], missing: list[str]) -> Iterator[Finding]:
    if missing:
        message = f"Left out {', '.join(missing)}, since some run has no score for each on all its rows."
        yield Finding("missing-family", (), message, "Run every data set with the same --models, and --race off.")
    if len(metrics := sorted({each["metric"] for each in summaries.values()})) > 1:
        message = (
            f"The runs use different metrics ({', '.join(metrics)}), and the pairwise tests weigh their gaps alike."
        )
        yield Finding("mixed-metrics", (), message, "Run every data set with the same --metric.")
    # Winning on all n data sets has a two-sided p-value of 2 / 2^n, before it is multiplied by the pairs.
    if len(summaries) < (needed := ceil(log2(2 * comb(len(names), 2) / ALPHA))):
        message = f"With {len(names)} families, no pair can differ significantly on fewer than {needed} data sets."
        yield Finding("few-data-sets", (), message, "Add data sets, or compare fewer families.")
