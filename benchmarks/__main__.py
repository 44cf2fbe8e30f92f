"""Time each workload beside its peer: `python -m benchmarks [WORD ...]` runs those whose names hold a word.

A module here joins in by listing functions in `WORKLOADS`, each of which returns a `Row` or several.
"""

import sys
from importlib import import_module
from pkgutil import iter_modules

import benchmarks
from benchmarks.harness import Row


def workloads():
    for module in iter_modules(benchmarks.__path__):
        if not module.name.startswith("_"):
            for function in getattr(import_module(f"benchmarks.{module.name}"), "WORKLOADS", ()):
                yield f"{module.name}.{function.__name__}", function


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(row: Row) -> str:
    target = "" if row.target is None else f"{row.target:g}x" + (", missed" if row.ratio < row.target else "")
    agreement = row.agreement + ("" if row.agrees else " DISAGREES")
    times = f"{figure(row.peer_seconds)} {row.unit} | {figure(row.seconds)} {row.unit} | {row.ratio:.3g}x"
    return f"| {row.workload} | {row.peer} | {times} | {target} | {agreement} |"


def main(words: list[str]) -> int:
    chosen = {name: function for name, function in workloads() if not words or any(word in name for word in words)}
    if not chosen:
        sys.exit(f"No workload matches. They are: {', '.join(name for name, _ in workloads())}")
    print("| Workload | Peer | Peer's figure | foldwise | Ratio | Target | Agreement |\n" + "|---" * 7 + "|")
    agreed = True
    for function in chosen.values():
        rows = function()
        for row in [rows] if isinstance(rows, Row) else rows:
            print(line(row), flush=True)
            agreed &= row.agrees
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
