"""A finished run on disk, as it would be in today's format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from foldwise import stored
from foldwise.errors import InputError
from foldwise.runs.folder import COMMAND, FORMAT, read_summary
from foldwise.runs.migrations import MIGRATIONS, Reader


@dataclass(frozen=True)
class StoredRun:
    path: Path
    summary: dict[str, Any]
    command: str | None

    @classmethod
    def open(cls, path: str | Path) -> Self:
        path = Path(path).expanduser()
        summary, command = read_summary(path), path / COMMAND
        return cls(path, summary, command.read_text("utf-8", "replace").strip() if command.is_file() else None)

    def read(self, name: str) -> Any:
        read: Reader = self._as_written
        for version in range(self.summary["format"], FORMAT):
            read = MIGRATIONS[version](read, self.summary)
        return read(name)

    def _as_written(self, name: str) -> Any:
        try:
            return stored.loads((self.path / name).read_bytes())
        except (FileNotFoundError, *stored.DAMAGED) as error:
            advice = "Repeat the run's command to write it again."
            raise InputError(f'"{self.path / name}" is missing or damaged. {advice}') from error
