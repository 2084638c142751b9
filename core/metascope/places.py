"""Where Metascope keeps things on this computer, and how it names and writes files there."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def download_cache() -> Path:
    return Path(os.environ.get("METASCOPE_DATA") or platformdirs.user_cache_dir("metascope")).expanduser()


def workspace_root() -> Path:
    return Path(os.environ.get("METASCOPE_HOME") or platformdirs.user_data_dir("metascope")).expanduser()


def file_stem(name: str) -> str:
    """A user's text as one harmless part of a file name. Different texts may give the same stem."""
    return re.sub(r"[^\w\-]+", "-", name).strip("-")[:48] or "unnamed"


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A place to write a file or folder that becomes ``path`` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".writing-", dir=path.parent))
    try:
        yield scratch / path.name
        (scratch / path.name).replace(path)
    finally:
        shutil.rmtree(scratch)
