"""The run folder: who may write to it, and how its files are written so that a crash loses nothing."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from foldwise.engine.store import Store
from foldwise.errors import InputError

FORMAT = 1
MANIFEST, TASKS, SUMMARY = "run.json", "tasks.sqlite", "summary.json"
COMMAND, REPORT, EXPLANATION = "command.txt", "report.html", "explanation.npz"  # added once a run is finished


@dataclass(frozen=True)
class AnyFolder:
    """For `out`: the first of `stem`, `stem-2` and so on that is free or holds this same run."""

    stem: Path


@dataclass(frozen=True)
class RunFolder:
    path: Path
    store: Store

    def write(self, name: str, content: bytes) -> None:
        write_whole(self.path / name, content)

    def save(self, summary: dict[str, Any], files: dict[str, bytes]) -> None:
        """The summary marks a run as finished, so it goes first and comes back last."""
        for name in (SUMMARY, COMMAND, REPORT, EXPLANATION):
            (self.path / name).unlink(missing_ok=True)
        for name, content in files.items():
            self.write(name, content)
        self.write(SUMMARY, as_json(summary).encode())


def write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


@contextmanager
def claim(out: Any, fingerprint: dict[str, str], contents: dict[str, str | None]) -> Iterator[RunFolder]:
    """Lock a folder that is new, or holds this same run with some of its `contents`."""
    if isinstance(out, AnyFolder):
        paths = (Path(f"{out.stem}-{number}") if number > 1 else out.stem for number in count(1))
        out = next(path for path in paths if not _conflict(path, fingerprint, contents))
    path = Path(out)
    _refuse_conflict(path, fingerprint, contents)
    path.mkdir(parents=True, exist_ok=True)
    with closing(Store(path / TASKS)) as store:
        _refuse_conflict(path, fingerprint, contents)  # another process may have come and gone meanwhile
        folder = RunFolder(path, store)
        manifest = {"format": FORMAT, "fingerprint": fingerprint, "contents": contents}
        folder.write(MANIFEST, as_json(manifest).encode())
        yield folder


def _refuse_conflict(path: Path, fingerprint: dict[str, str], contents: dict[str, str | None]) -> None:
    if conflict := _conflict(path, fingerprint, contents):
        raise InputError(f'"{path}" {conflict}. Choose another --out, or remove it.')


def _conflict(path: Path, fingerprint: dict[str, str], contents: dict[str, str | None]) -> str | None:
    if not path.exists():
        return None
    if not (path / MANIFEST).is_file():
        empty = path.is_dir() and all(each.name.startswith((TASKS, MANIFEST)) for each in path.iterdir())
        return None if empty else "exists and is not a run folder"
    try:
        manifest = read_json(path, MANIFEST)
    except InputError:
        return "holds a run that this version cannot read"
    if changed := [name for name, value in fingerprint.items() if manifest["fingerprint"].get(name) != value]:
        return f"holds another run, which differs in its {' and '.join(changed)}"
    lost = [name for name, value in manifest["contents"].items() if value is None or contents.get(name) != value]
    if lost and (path / SUMMARY).exists():
        return f"holds a run with {', '.join(lost)}, which this one lacks, or may set differently"
    return None


def read_json(path: Path, name: str) -> dict[str, Any]:
    try:
        content = json.loads((path / name).read_bytes())
        found = content["format"]
    except (FileNotFoundError, NotADirectoryError):
        if (path / MANIFEST).is_file():
            raise InputError(f'The run in "{path}" is not finished. Repeat its command to go on.') from None
        raise InputError(f'"{path}" is not a run folder. Give the folder that --out named.') from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f'"{path / name}" is damaged. Repeat the run\'s command to write it again.') from error
    if found != FORMAT:
        raise InputError(f'The run in "{path}" has format {found}, and this foldwise reads {FORMAT}. Upgrade it.')
    return content
