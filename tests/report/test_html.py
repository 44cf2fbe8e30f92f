import shutil

import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import foldwise
from foldwise.cli import run


def page_of(result, tmp_path):
    return result.report(tmp_path / "page.html").read_text("utf-8")


def test_a_page_is_small_and_whole_and_the_same_from_the_stored_run(result, read, tmp_path):
    html = page_of(result, tmp_path)
    attributes = read(html).attributes
    ids = [value for name, value in attributes if name == "id"]
    assert len(html.encode()) < 1_500_000
    assert len(ids) == len(set(ids))
    assert all(value.startswith(("#", "data:")) for name, value in attributes if name.endswith(("src", "href")))
    assert page_of(foldwise.load(result.folder), tmp_path) == html


def test_the_users_text_appears_as_typed(awkward, awkward_table, read, tmp_path):
    page = read(page_of(awkward, tmp_path))
    for text in [*awkward_table.columns, *awkward_table.iloc[:, -1].unique(), *awkward.leaderboard.model]:
        assert text in page.text
    assert not page.tags & {"script", "img"}


def test_the_first_screen_gives_the_verdict_and_every_family(awkward, read, tmp_path):
    text = read(page_of(awkward, tmp_path).split("<section")[0]).text
    assert awkward.verdict in " ".join(text.split())
    for entry in awkward.summary()["leaderboard"]:
        assert (f"{entry['low']:.3f} to {entry['high']:.3f}" if entry["score"] else "failed") in text


class Stubborn(ClassifierMixin, BaseEstimator):
    """Gives labels alone, and is of a class that a stored run may not load unasked."""

    def fit(self, X, y):
        self.classes_ = sorted(set(y))
        return self

    def predict(self, X):
        return [self.classes_[0]] * len(X)


def test_the_command_needs_neither_the_winner_nor_the_data(tmp_path, read):
    foldwise.compare("iris", models=[Stubborn()], repeats=1, out=tmp_path / "run")
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    (moved / "model-0.npz").unlink()
    assert run(["report", str(moved)]) == 0
    text = read((moved / "report.html").read_text("utf-8")).text
    assert "No shuffle lowered the score" in text
    assert "Confusion matrix" in text


def test_a_run_stopped_before_its_explanation_says_so(awkward, tmp_path):
    copy = shutil.copytree(awkward.folder, tmp_path / "run")
    (copy / "explanation.npz").unlink()
    assert "the run was stopped first" in page_of(foldwise.load(copy), tmp_path)


def test_the_terminal_gets_its_result_before_any_work_on_the_page(tmp_path, capsys, monkeypatch, read):
    from foldwise.studies.compare import delivery

    printed, explain = [], delivery.explain
    monkeypatch.setattr(delivery, "explain", lambda *given: printed.append(capsys.readouterr().out) or explain(*given))
    monkeypatch.chdir(tmp_path)
    assert run(["compare", "iris", "--models", "lda", "--repeats", "1", "--out", "my run"]) == 0
    assert "Use lda" in printed[0]
    text = read((tmp_path / "my run" / "report.html").read_text("utf-8")).text
    assert "foldwise compare iris --models lda --repeats 1 --out 'my run'" in text


@pytest.mark.parametrize(
    ("study", "pictures"), [("tune", {"heat-map"}), ("curve", {"score", "fit-time", "predict-time"})]
)
def test_a_run_folder_gets_its_pictures(results, study, pictures):
    assert run(["report", str(results[study].folder)]) == 0
    assert {path.stem for path in results[study].folder.glob("*.png")} == pictures


def test_a_place_that_cannot_be_written_is_explained(awkward, tmp_path, capsys):
    assert run(["report", str(awkward.folder), "--out", str(tmp_path / "absent" / "page.html")]) == 2
    assert "folder that exists" in capsys.readouterr().err
    assert run(["report", str(tmp_path)]) == 2
    assert "not a run folder" in capsys.readouterr().err
