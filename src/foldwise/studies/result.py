"""What the result of every study can do. Here alone do studies hand over to rendering."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property, wraps
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

from foldwise.errors import InputError
from foldwise.studies.call import call_text
from foldwise.studies.folder import COMMAND, REPORT, write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from foldwise.report.blocks import Page

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned", bound="Result")


class Result:
    """A study's summary, and in `folder` where its run is stored, if it is."""

    def __init__(self, summary: dict[str, Any], folder: Path | None = None) -> None:
        self._summary, self.folder = summary, folder

    @classmethod
    def open(cls, summary: dict[str, Any], folder: Path, trusted: Sequence[Any]) -> Self:
        """The result of a stored run. A study that stores more than its summary reads the rest here."""
        return cls(summary, folder)

    def summary(self) -> dict[str, Any]:
        """The result as plain data: what `--json` prints."""
        return deepcopy(self._summary)

    @property
    def findings(self) -> list[dict[str, Any]]:
        return self.summary()["findings"]

    @cached_property
    def command(self) -> str | None:
        """The command or call that repeats the run."""
        if self.folder is None or not (self.folder / COMMAND).is_file():
            return None
        return (self.folder / COMMAND).read_text("utf-8", "replace").strip()

    def conclude(self, command: str) -> None:
        """Note what made the result. A stored run now gets all that its report will need."""
        self.command = command
        if self.folder is not None:
            write_whole(self.folder / COMMAND, f"{command}\n".encode(errors="backslashreplace"))

    def report(self, path: str | Path | None = None) -> Path:
        """Write the report, which is one HTML file that opens offline, and return its path.

        Without a path it goes into the run folder, and so do the study's main charts, as images.
        """
        from foldwise.report.drawing import as_png
        from foldwise.report.html import as_html

        if path is not None:
            return _write(path, as_html(self._page))
        if self.folder is None:
            raise InputError('This run is not stored, so its report needs a path, such as "report.html".')
        for name in self._page.pictures:
            write_whole(self.folder / f"{name}.png", as_png(self._page.charts[name]))
        return self.report(self.folder / REPORT)

    @property
    def charts(self) -> list[str]:
        """The names that `figure` takes, in the report's order."""
        return list(self._page.charts)

    def figure(self, name: str | None = None) -> "Figure":
        """One of the report's charts as a new matplotlib figure; by default, the first."""
        from foldwise.report.drawing import figure

        if name is not None and name not in self.charts:
            raise InputError(f'There is no chart "{name}". This result has {", ".join(self.charts)}.')
        return figure(self._page.charts[name or self.charts[0]])

    def to_csv(self, path: str | Path | None = None) -> str:
        """The leaderboard, or this study's main table, with every field in full. It is also written to `path`."""
        return self._export("csv", path)

    def to_markdown(self, path: str | Path | None = None) -> str:
        """The same table, rounded for reading."""
        return self._export("markdown", path)

    def to_latex(self, path: str | Path | None = None) -> str:
        """The same table, rounded, as a `tabular` that needs the booktabs package."""
        return self._export("latex", path)

    def _export(self, form: str, path: str | Path | None) -> str:
        text = getattr(import_module("foldwise.report.export"), f"to_{form}")(self._summary)
        if path is not None:
            _write(path, text)
        return text

    @cached_property
    def _page(self) -> "Page":
        return import_module(f"foldwise.report.pages.{self._summary['study']}").page(self)

    def _repr_html_(self) -> str:
        from foldwise.report.html import as_frame

        return as_frame(self._page)

    def __repr__(self) -> str:
        from foldwise.report.terminal import as_text

        return as_text(self._summary)


def concluding(study: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """For a study's public function. The command line goes beneath this, to print a result before concluding it."""

    @wraps(study)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Returned:
        result = study(*arguments, **options)
        result.conclude(call_text(study.__name__, list(signature(study).parameters), arguments, options))
        return result

    return call


def _write(path: str | Path, text: str) -> Path:
    path = Path(path).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f'"{path}" cannot be written. Name a file in a folder that exists.')
    write_whole(path, text.encode(errors="backslashreplace"))
    return path
