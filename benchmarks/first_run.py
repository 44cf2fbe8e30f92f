"""The first `compare` after installing, as a process with no compiled code, beside the first release.

It needs the release's source folder in FOLDWISE_RELEASE.
"""

import os
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, command

RELEASE = os.environ.get("FOLDWISE_RELEASE")


def cold_then_warm(**environment):
    with TemporaryDirectory() as cache:
        return [
            command("compare", "breast-cancer", environment=environment | {"NUMBA_CACHE_DIR": cache}) for _ in range(2)
        ]


def first_run():
    (_, theirs), (_, their_second) = cold_then_warm(PYTHONPATH=RELEASE)
    (summary, ours), (again, our_second) = cold_then_warm()
    first, second = ([(line["score"], line["settings"]) for line in each["leaderboard"]] for each in (summary, again))
    agreement = f"scores as in a second run, of {our_second.seconds:.1f} s (the release's {their_second.seconds:.1f} s)"
    return Row(
        "The first `compare`, breast-cancer", "the release", theirs.seconds, ours.seconds, 2, agreement, first == second
    )


WORKLOADS = [first_run] if RELEASE else []
