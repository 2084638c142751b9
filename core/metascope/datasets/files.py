"""The files of a folder or an archive, and the tables in them. Nothing is unpacked to disk."""

import io
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from metascope.datasets import limits
from metascope.datasets.tables import Table, read_parquet, read_sheet, read_text
from metascope.errors import InputError

Files = Mapping[str, Callable[[], bytes]]
"""A way to read each file, by its path with forward slashes."""

TEXT_SUFFIXES = (".csv", ".tsv", ".tab")


def on_disk(path: Path) -> Files:
    paths = [path] if path.is_file() else list(islice(_walk(path), limits.LIMITS["files"] + 1))
    limits.check(str(path), "files", len(paths))
    for file in paths:
        limits.check(file.name, "bytes in one file", file.stat().st_size)
    root = path.parent if path.is_file() else path
    return unzipped({file.relative_to(root).as_posix(): file.read_bytes for file in paths})


def unzipped(files: Files) -> Files:
    """A lone archive stands for its members. Litter goes, and so does a folder that wraps everything."""
    if len(files) == 1 and (name := next(iter(files))).lower().endswith(".zip"):
        archive = _archive(name, files[name]())
        members = (member for member in archive.infolist() if not member.is_dir())
        files = {member.filename.replace("\\", "/"): partial(_member, archive, member) for member in members}
    kept = {unicodedata.normalize("NFC", name): read for name, read in files.items() if not _is_litter(name)}
    while all("/" in name for name in kept) and len(tops := {name.split("/")[0] for name in kept}) == 1:
        if tops.pop().lower() in ("nodes", "edges"):
            break
        kept = {name.split("/", 1)[1]: read for name, read in kept.items()}
    return dict(sorted(kept.items()))


def read_tables(files: Files, notes: list[str]) -> dict[str, Table]:
    """Each table under its file's path without the suffix, or under its sheet's name."""
    tables: dict[str, Table] = {}
    for name, read in files.items():
        path = PurePosixPath(name)
        key, suffix = str(path.with_suffix("")), path.suffix.lower()
        if suffix in TEXT_SUFFIXES or (suffix == ".txt" and _text_is_table(path, files)):
            found = {key: read_text(name, read())}
        elif suffix == ".parquet":
            found = {key: read_parquet(name, read())}
        elif suffix in (".xlsx", ".xlsm"):
            found = _sheets(name, read())
            if len(found) == 1 and len(files) > 1:
                found = {key: next(iter(found.values()))}
        else:
            found = {}
            if suffix != ".toml" and not path.name.lower().startswith(("readme", "licen")):
                notes.append(f"{name} was left out: it is not a CSV, TSV, Parquet or .xlsx table.")
        for key in found.keys() & tables.keys():
            raise InputError(f"{tables[key].origin} and {found[key].origin} are both the table {key!r}. Remove one.")
        tables |= found
    return tables


def _text_is_table(path: PurePosixPath, files: Files) -> bool:
    in_place = path.parent.name.lower() in ("nodes", "edges") and not path.name.lower().startswith("readme")
    return in_place or "__" in path.name or len(files) == 1


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink() and not _is_litter(path.name):
            yield from _walk(path)


def _is_litter(name: str) -> bool:
    litter = ("__macosx", "thumbs.db", "desktop.ini")
    return any(part.lower() in litter or part.startswith((".", "~$")) for part in PurePosixPath(name).parts)


def _archive(name: str, data: bytes) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        raise InputError(f"{name} is damaged, or is not what its name says. Save or download it again.") from None
    # zipfile stops reading a member at its declared size, so these sums bound the memory used.
    limits.check(name, "files", len(archive.infolist()))
    limits.check(name, "bytes when unpacked", sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        limits.check(member.filename, "bytes in one file", member.file_size)
        if ".." in member.filename.replace("\\", "/").split("/"):
            raise InputError(f"{name} holds {member.filename!r}, a path that leaves the archive. Zip it again.")
    return archive


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{member.filename} cannot be unpacked: {error}") from None


def _sheets(name: str, data: bytes) -> dict[str, Table]:
    import openpyxl  # parses with defusedxml, which refuses entities

    _archive(name, data)
    sheets = {}
    try:
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
            rows, cells = [], 0
            for row in sheet.iter_rows(values_only=True):
                rows.append(row)
                cells += len(row) + 1
                limits.check(f"{name}, sheet {sheet.title}", "cells in one Excel sheet", cells)
            sheets[sheet.title] = rows
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise
        raise InputError(f"{name} is not a readable Excel workbook ({type(error).__name__}). Save it again.") from None
    filled = {title: rows for title, rows in sheets.items() if any(c is not None for row in rows for c in row)}
    return {title.strip(): read_sheet(f"{name}, sheet {title}", rows) for title, rows in filled.items()}
