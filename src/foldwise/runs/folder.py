"""The run folder: who may write to it, and how its files are written so that a crash loses nothing."""

import json
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from foldwise.engine.store import Store
from foldwise.errors import InputError
from foldwise.files import PARTIAL, write_whole

FORMAT = 2
MANIFEST, TASKS, SUMMARY, COMMAND = "run.json", "tasks.sqlite", "summary.json", "command.txt"
DETAILS, MODELS = "details.npz", "models.npz"
REPORT, EXPLANATION = "report.html", "explanation.npz"  # added once a run is finished
_STAGING = f"result{PARTIAL}"


def model_file(number: int | str) -> str:
    return f"model-{number}.npz"


@dataclass(frozen=True)
class AnyFolder:
    """For `out`: the first of `stem`, `stem-2` and so on that is free or holds this same run."""

    stem: Path


@dataclass(frozen=True)
class Manifest:
    """Which run a folder holds, as hashes."""

    fingerprint: dict[str, str]  # of what no later command may change
    contents: dict[str, str | None]  # of each piece of work, to which a later command may add
    finished: Collection[str] = ()  # the pieces that the saved result holds

    def as_json(self) -> bytes:
        return as_json({"format": FORMAT, **vars(self), "finished": list(self.finished)})


@dataclass(frozen=True)
class RunFolder:
    path: Path
    store: Store
    manifest: Manifest

    def save(
        self, summary: dict[str, Any], command: str, files: Mapping[str, bytes], finished: Collection[str] = ()
    ) -> None:
        """All is written beside the old result, which is given up only when no more room is needed."""
        manifest = Manifest(self.manifest.fingerprint, self.manifest.contents, finished)
        line = f"{command}\n".encode(errors="backslashreplace")
        files = {**files, COMMAND: line, MANIFEST: manifest.as_json(), SUMMARY: as_json(summary)}
        staging = self.path / _STAGING
        staging.mkdir(exist_ok=True)
        try:
            for name, content in files.items():
                (staging / name).write_bytes(content)
            # The summary marks a run as finished, so it goes first and comes back last.
            for name in (SUMMARY, REPORT, EXPLANATION, *(each.name for each in self.path.glob(model_file("*")))):
                (self.path / name).unlink(missing_ok=True)
            for name in files:
                (staging / name).replace(self.path / name)
        finally:
            shutil.rmtree(staging)


def as_json(value: Any) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode(errors="backslashreplace")


@contextmanager
def claim(out: Any, manifest: Manifest) -> Iterator[RunFolder]:
    """Lock a folder that is new, or holds this same run with some of its contents."""
    if isinstance(out, AnyFolder):
        paths = (Path(f"{out.stem}-{number}") if number > 1 else out.stem for number in count(1))
        out = next(path for path in paths if not _conflict(path, manifest))
    path = Path(out).expanduser()
    _refuse_conflict(path, manifest)
    path.mkdir(parents=True, exist_ok=True)
    with closing(Store(path / TASKS)) as store:
        _refuse_conflict(path, manifest)  # another process may have come and gone meanwhile
        if (path / SUMMARY).exists():  # its manifest stands until a new result does
            manifest = Manifest(manifest.fingerprint, manifest.contents, read_manifest(path).finished)
        else:
            write_whole(path / MANIFEST, manifest.as_json())
        yield RunFolder(path, store, manifest)


def _refuse_conflict(path: Path, manifest: Manifest) -> None:
    if conflict := _conflict(path, manifest):
        raise InputError(f'"{path}" {conflict}. Choose another --out, or remove it.')


def _conflict(path: Path, new: Manifest) -> str | None:
    if not path.exists():
        return None
    if not (path / MANIFEST).is_file():
        if path.is_dir() and all(each.name.startswith(TASKS) or each.suffix == PARTIAL for each in path.iterdir()):
            return None
        return "exists and is not a run folder"
    try:
        old = read_manifest(path)
    except InputError:
        return "is not a run folder that this version can read"
    if changed := [name for name, value in new.fingerprint.items() if old.fingerprint.get(name) != value]:
        return f"holds another run, which differs in its {' and '.join(changed)}"
    lost = [name for name, value in old.contents.items() if value is None or new.contents.get(name) != value]
    if lost and (path / SUMMARY).exists():
        return f"holds a run with {', '.join(lost)}, which this one lacks, or may set differently"
    return None


def read_manifest(path: Path) -> Manifest:
    match _read_json(path, MANIFEST):
        case {"fingerprint": dict(fingerprint), "contents": dict(contents), **rest}:
            return Manifest(fingerprint, contents, rest.get("finished", ()))
    raise _not_a_run(path)


def read_summary(path: Path) -> dict[str, Any]:
    summary = _read_json(path, SUMMARY)
    if not isinstance(summary.get("study"), str) or not isinstance(summary.get("findings"), list):
        raise _not_a_run(path)
    return summary


def _read_json(path: Path, name: str) -> dict[str, Any]:
    try:
        content = json.loads((path / name).read_bytes())
        found = content["format"]
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        if name == MANIFEST:
            raise _not_a_run(path) from None
        read_manifest(path)  # which refuses a folder that holds no run at all
        raise InputError(f'The run in "{path}" is not finished. Repeat its command to go on.') from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f'"{path / name}" is damaged. Repeat the run\'s command to write it again.') from error
    if found not in range(1, FORMAT + 1):
        raise InputError(f'The run in "{path}" has format {found}, and this foldwise reads up to {FORMAT}. Upgrade it.')
    return content


def check_outside(path: Path, run: Path) -> None:
    """Refuse an output that would take the place of one of a run's own files."""
    for own in (*run.glob("*.npz"), *(run / name for name in (MANIFEST, TASKS, SUMMARY, COMMAND))):
        if own.exists() and path.exists() and path.samefile(own):
            raise InputError(f'"{path}" is part of the stored run. Choose another name.')


def _not_a_run(path: Path) -> InputError:
    return InputError(f'"{path}" is not a run folder. Give the folder that --out named.')
