from io import StringIO

import pytest
from rich.console import Console

import foldwise
from foldwise.engine.progress import Progress
from foldwise.progress import progress_bar


def test_ctrl_c_shows_the_standings_so_far(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("foldwise.studies.compare.study.judge", interrupt)
    console = Console(file=StringIO(), width=80)
    with pytest.raises(KeyboardInterrupt), progress_bar(console) as progress:
        foldwise.compare("iris", models={"[b]lda": "lda"}, metric="log_loss", repeats=1, progress=progress)
    *_, heading, best, _ = console.file.getvalue().splitlines()
    assert heading == "The standings so far:"
    assert best.split()[0] == "[b]lda" and 0 < float(best.split()[1]) < 0.2 and best.endswith("120 rows")


def test_each_task_tells_its_time_and_what_it_waited_for():
    class Log(Progress):
        def __init__(self):
            self.tasks = []

        def timed(self, task):
            self.tasks.append(task)

    foldwise.compare("iris", models="lda,knn,ensemble", repeats=1, progress=(log := Log()))
    *searching, mixing = log.tasks
    assert all(set(task.after) <= set(log.tasks[:at]) and task.seconds >= 0 for at, task in enumerate(log.tasks))
    assert {task.name for task in mixing.after} == {task.name for task in searching} >= {"lda", "knn"}
