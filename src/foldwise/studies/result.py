"""What the result of every study can do. Here alone do studies hand over to rendering."""

from __future__ import annotations  # so that signatures can be read without what TYPE_CHECKING imports

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from foldwise.errors import InputError
from foldwise.files import writable_path, write_whole
from foldwise.report.blocks import Page
from foldwise.report.material import Material
from foldwise.runs.folder import REPORT, check_outside
from foldwise.runs.reader import StoredRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WITH_RIVALS = ("roc", "precision-recall")


class Result:
    """A study's summary, in `folder` where its run is stored, if it is, and in `command` what repeats it."""

    study: ClassVar[str]

    def __init__(self, summary: dict[str, Any], folder: Path | None = None, command: str | None = None) -> None:
        self._summary, self.folder, self.command = summary, folder, command
        self._drawn: Page | None = None

    @classmethod
    def open(cls, run: StoredRun, trusted: Sequence[Any]) -> Self:
        """The result of a stored run. A study that stores more than its summary reads the rest here."""
        return cls(run.summary, run.path, run.command)

    def complete(self) -> Self:
        """Give a stored run all that its report will need."""
        return self

    def summary(self) -> dict[str, Any]:
        """The result as plain data: what `--json` prints."""
        return deepcopy(self._summary)

    @property
    def findings(self) -> list[dict[str, Any]]:
        return self.summary()["findings"]

    def report(self, path: str | Path | None = None) -> Path:
        """Write the report, which is one HTML file that opens offline, and return its path.

        Without a path it goes into the run folder, and so do the study's main charts, as images.
        """
        from foldwise.report.html import as_html

        if path is not None:
            return self._write(path, as_html(self._page()))
        if self.folder is None:
            raise InputError('This run is not stored, so its report needs a path, such as "report.html".')
        for name in self._page().pictures:
            from foldwise.report.drawing import as_png  # only pictures need matplotlib, which is slow to import

            write_whole(self.folder / f"{name}.png", as_png(self._page().charts[name]))
        return self.report(self.folder / REPORT)

    @property
    def charts(self) -> list[str]:
        """The names that `figure` takes, in the report's order."""
        return list(self._page().charts)

    def figure(self, name: str | None = None, *, models: str | Sequence[str] | None = None) -> Figure:
        """One of the report's charts as a new matplotlib figure; by default, the first.

        For "roc" and "precision-recall", `models` names the families, or the columns of `against`, to draw beside
        the winner.
        """
        from foldwise.report.drawing import figure

        if name is not None and name not in self.charts:
            raise InputError(f'There is no chart "{name}". This result has {", ".join(self.charts)}.')
        name = name or self.charts[0]
        return figure((self._page() if models is None else self._with_rivals(name, models)).charts[name])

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
            self._write(path, text)
        return text

    def _material(self) -> Material:
        return Material(self.summary(), self.command)

    def _page(self) -> Page:
        if self._drawn is None:
            self._drawn = self._page_of(self._material())
        return self._drawn

    def _page_of(self, material: Material) -> Page:
        return import_module(f"foldwise.report.pages.{self.study}").page(material)

    def _with_rivals(self, name: str, models: str | Sequence[str]) -> Page:
        material = self._material()
        if name not in WITH_RIVALS or material.details is None:
            raise InputError(f'Only {" and ".join(WITH_RIVALS)} take `models`. Leave it out for "{name}".')
        known = [*material.details.predictions, *material.details.rivals]
        names = list(models) if not isinstance(models, str) else [models] if models in known else models.split(",")
        if unknown := [each for each in names if each not in known]:
            raise InputError(f'There is no model "{unknown[0]}" to draw. This result has {", ".join(known)}.')
        return self._page_of(replace(material, rivals=names))

    def _repr_html_(self) -> str:
        from foldwise.report.html import as_frame

        return as_frame(self._page())

    def __repr__(self) -> str:
        from foldwise.report.terminal import as_text

        return as_text(self._summary)

    def _write(self, path: str | Path, text: str) -> Path:
        path = writable_path(path)
        if self.folder is not None:
            check_outside(path, self.folder)
        write_whole(path, text.encode(errors="backslashreplace"))
        return path
