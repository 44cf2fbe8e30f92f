"""Where pretrained weights are, and a reference to them that a run can hold."""

import hashlib
import logging
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Self

from foldwise.errors import InputError

REPOSITORY = "jingang/TabICL"  # no part of a stored reference, so a run cannot point a download anywhere else


@dataclass(frozen=True)
class Checkpoint:
    name: str  # a file of the repository, or the user's own path
    local: bool
    sha256: str

    @classmethod
    def of(cls, name: str, *, local: bool) -> Self:
        name = str(Path(name).expanduser().absolute()) if local else name
        return cls(name, local, _digest(_find(name, local)))

    def path(self) -> Path:
        path = _find(self.name, self.local)
        if _digest(path) != self.sha256:
            raise InputError(
                f'"{path}" no longer holds the weights that this model was made with, whose SHA-256 is {self.sha256}. '
                "Put those back, or run the study again in a new folder."
            )
        return path


def _find(name: str, local: bool) -> Path:
    path = Path(name) if local else _from_hub(name)
    if not path.is_file():
        raise InputError(f'There are no weights at "{path}". Put the checkpoint file there.')
    return path


def _from_hub(name: str) -> Path:
    hub = import_module("huggingface_hub")
    if isinstance(cached := hub.try_to_load_from_cache(REPOSITORY, name), str):
        return Path(cached)
    _announce(name, hub.constants.HF_HUB_CACHE)
    try:
        return Path(hub.hf_hub_download(REPOSITORY, name))
    except OSError as error:
        raise InputError(
            f"The weights {name} could not be downloaded from huggingface.co/{REPOSITORY}. Try again with a "
            'connection, or fetch that file elsewhere and give its path as the setting "checkpoint".'
        ) from error


@cache  # once, however many splits ask
def _announce(name: str, folder: str) -> None:
    logging.getLogger("foldwise").warning("Downloading %s from huggingface.co/%s to %s", name, REPOSITORY, folder)


def _digest(path: Path) -> str:
    status = path.stat()
    return _sha256(path, status.st_size, status.st_mtime_ns)


@cache
def _sha256(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
