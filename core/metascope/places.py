"""Where Metascope keeps things on this computer, and how it names and writes files there."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from metascope.errors import InputError


def download_cache() -> Path:
    return Path(os.environ.get("METASCOPE_DATA") or platformdirs.user_cache_dir("metascope")).expanduser()


def workspace_root() -> Path:
    return Path(os.environ.get("METASCOPE_HOME") or platformdirs.user_data_dir("metascope")).expanduser()


def file_stem(name: str) -> str:
    """A user's text as one harmless part of a file name. Different texts may give the same stem."""
    return re.sub(r"[^\w\-]+", "-", name).strip("-")[:48] or "unnamed"


def new_folder(folder: str | Path) -> Path:
    """The path, unless writing there would replace something."""
    folder = Path(folder).expanduser()
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Choose a new folder.")
    return folder


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A place to write a file or folder that becomes ``path`` only once it is complete."""
    try:
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as scratch:
            yield Path(scratch, path.name)
            Path(scratch, path.name).replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None


def remove_whole(folder: Path) -> None:
    """Delete a folder so that no half of it is ever listed."""
    with tempfile.TemporaryDirectory(prefix=".removing-", dir=folder.parent) as scratch:
        folder.replace(Path(scratch, folder.name))
