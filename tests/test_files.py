import os
import stat
import threading
from pathlib import Path

import pytest

import foldwise
from foldwise.cli import run
from foldwise.files import replacing, write_whole

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and permissions")
STUDY = ["compare", "iris", "--models", "lda", "--repeats", "1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return foldwise.compare("iris", models="lda", repeats=1, out=tmp_path_factory.mktemp("run")).folder


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "old").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as file:
        file.write(b"new")
        raise OSError("full")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("old", "old")]


@posix
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_link_stays_a_link_and_a_private_file_private(tmp_path, link):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o600)
    link(tmp_path / "link", real)
    write_whole(tmp_path / "link", b"new")
    assert real.read_text() == "new" and (tmp_path / "link").samefile(real)
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


@posix
def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=write_whole, args=(pipe, b"rows"))
    writer.start()
    assert pipe.read_bytes() == b"rows" and pipe.is_fifo()
    writer.join()


def test_predict_overwrites_neither_its_input_nor_its_run(folder, tmp_path, capsys):
    (rows := tmp_path / "rows.csv").write_text("5,3,1,0.2\n")
    summary = (folder / "summary.json").read_bytes()
    for out in (rows, tmp_path / ".." / tmp_path.name / "rows.csv", folder / "summary.json", tmp_path):
        assert run(["predict", str(folder), str(rows), "--out", str(out)]) == 2
    assert rows.read_text() == "5,3,1,0.2\n" and (folder / "summary.json").read_bytes() == summary


def test_a_full_disk_leaves_a_finished_run_whole(folder, monkeypatch):
    before, write = foldwise.load(folder).summary(), Path.write_bytes

    def full(path, content):
        write(path, content[:10])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError, match="No space"):
        foldwise.compare("iris", models="lda", repeats=1, out=folder)
    assert foldwise.load(folder).summary() == before
    assert foldwise.load(folder).best_estimator_.predict([[5, 3, 1, 0.2]]).tolist() == ["setosa"]


def test_damaged_tasks_are_done_again(tmp_path):
    import sqlite3

    first = foldwise.compare("iris", models="lda", repeats=1, out=tmp_path).summary()["winner"]
    with sqlite3.connect(tmp_path / "tasks.sqlite") as tasks:
        tasks.execute("UPDATE results SET value = substr(value, 1, 40)")
    tasks.close()
    assert foldwise.compare("iris", models="lda", repeats=1, out=tmp_path).summary()["winner"] == first


@pytest.mark.parametrize("content", ["[1]", "{}", '{"format": 1, "name": "x"}', "not json"])
def test_a_strangers_run_json_is_left_alone(tmp_path, content, capsys):
    (tmp_path / "run.json").write_text(content)
    assert run([*STUDY, "--out", str(tmp_path)]) == run(["report", str(tmp_path)]) == 2
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("run.json", content)]
