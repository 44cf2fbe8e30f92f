import json
import re
import sys
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parents[2] / "examples" / "tour.ipynb"


def test_the_notebook_is_stored_without_outputs():
    assert not any(cell.get("outputs") for cell in json.loads(NOTEBOOK.read_text("utf-8"))["cells"])


def test_the_notebook_shows_a_live_board_the_page_and_figures(tmp_path, monkeypatch):
    nbclient, nbformat, _ = map(pytest.importorskip, ["nbclient", "nbformat", "ipykernel"])
    updates = []

    class Watcher(nbclient.NotebookClient):
        def process_message(self, message, cell, position):
            if message["msg_type"] == "update_display_data":
                updates.append((position, message["content"]["data"]["text/plain"]))
            return super().process_message(message, cell, position)

    # A kernel of this very interpreter, whichever others are installed.
    kernel = tmp_path / "kernels" / "tested"
    kernel.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": command, "display_name": "tested", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.chdir(tmp_path)
    cells = Watcher(nbformat.read(NOTEBOOK, 4), kernel_name="tested", timeout=600).execute().cells

    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    shown = [output.get("data", {}) for output in outputs]
    assert sum("image/png" in each for each in shown) == 2
    assert any("Use the ensemble." in each.get("text/html", "") for each in shown)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []

    *boards, last = (text for position, text in updates if position == updates[0][0])
    assert len(boards[0].splitlines()) < len(boards[-1].splitlines())
    assert re.search(r"^lda .*\d to .* rows$", boards[-1], re.MULTILINE)
    assert last == ""
