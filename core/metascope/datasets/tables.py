"""One table, read from text, Parquet or a sheet as people really save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from metascope.datasets import limits
from metascope.errors import InputError, unknown

HEAD_ROWS = 50
_KEY_HEADERS = ({"id"}, {"source", "target"})


def plain(header: str) -> str:
    """What is left of a header once case, spaces and underscores are ignored."""
    return re.sub(r"[\s_]+", "_", header.strip().casefold())


def spelling(value: str) -> str:
    """The same for two values that are likely one, typed in two ways."""
    return unicodedata.normalize("NFKC", value).casefold().removesuffix(".0").removesuffix(".")


@dataclass(frozen=True, eq=False)
class Table:
    """``rows`` is indexed by row number as the user sees it, so that a message can point there."""

    origin: str
    rows: pd.DataFrame
    delimiter: str = ","
    notes: list[str] = field(default_factory=list)

    def find(self, header: str) -> str | None:
        matches = (column for column in self.rows.columns if plain(column) == plain(header))
        return header if header in self.rows.columns else next(matches, None)

    def require(self, header: str) -> str:
        if (found := self.find(header)) is None:
            raise InputError(f"{self.origin}: {unknown('column', header, self.rows.columns)}")
        return found

    def text(self, header: str) -> pd.Series:
        """A column as trimmed text, NA where it is empty."""
        return as_text(self.rows[self.require(header)])

    def error(self, row: Any, problem: str) -> InputError:
        return InputError(f"{self.origin}, row {row}: {problem}")


def as_text(values: pd.Series) -> pd.Series:
    if values.dtype.kind == "f" and (values.dropna() % 1 == 0).all() and not (values.abs() > 2**53).any():
        values = values.astype("Int64")  # whole numbers that a missing value turned into floats
    text = values.astype("str").str.strip()
    if not pc.all(pc.string_is_ascii(pa.array(text))).as_py():
        # What looks the same is the same: accents as one character, and no-break spaces except inside numbers.
        text = text.str.normalize("NFC").str.replace(r"(?<!\d)\u00a0|\u00a0(?!\d)", " ", regex=True)
    empty = text == ""
    return text.mask(empty) if empty.any() else text


def from_frame(origin: str, frame: pd.DataFrame, *, first_row: int = 1, delimiter: str = ",") -> Table:
    """The table without its empty rows, and without columns that have no header."""
    limits.check(origin, "columns", frame.shape[1])
    headers = [" ".join(str(header).split()) for header in frame.columns]
    rows = frame.set_axis(headers, axis=1).set_axis(pd.RangeIndex(first_row, first_row + len(frame)))
    notes = []
    for place in (place for place, header in enumerate(headers) if not header):
        if as_text(rows.iloc[:, place]).notna().any():
            notes.append(f"{origin}: column {place + 1} has no header and was left out.")
    if "" in headers:
        rows = rows.drop(columns="")
    for header, times in Counter(rows.columns).items():
        if times > 1:
            raise InputError(f"{origin}: {times} columns are headed {header!r}. Rename or remove all but one.")
    empty = np.ones(len(rows), dtype=bool)
    for header in rows.columns:
        if empty.any():
            empty[empty] = as_text(rows[header] if empty.all() else rows[header][empty]).isna()
    return Table(origin, rows[~empty] if empty.any() else rows, delimiter, notes)


def decode(origin: str, data: bytes) -> str:
    best = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False
    ).best()
    if best is None or "\0" in (text := str(best))[:10_000]:
        raise InputError(f"{origin} is not UTF-8, UTF-16 or Windows-1252 text. Save it again as UTF-8.")
    return text


def read_text(origin: str, data: bytes) -> Table:
    """CSV or TSV. Every cell stays text, so ``007``, ``7`` and ``NA`` remain three different ids."""
    text = decode(origin, data)
    head = text[:2_000_000]
    delimiter = max(",;\t|", key=lambda candidate: _evenness(_head_rows(head, candidate)))
    rows = _head_rows(head, delimiter)
    at = _header_row(origin, [cells for cells, _ in rows])
    headers, lines = rows[at]
    limits.check(origin, "columns", len(headers))
    skipped = sum(map(len, islice(io.StringIO(head, newline=""), lines)))
    names = [str(place) for place in range(len(headers))]
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        ragged.append(row)
        return "error" if row.text.strip(" \t\x1a" + delimiter) else "skip"

    try:
        body = pyarrow.csv.read_csv(
            pa.BufferReader((text[skipped:] or "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise InputError(f"{origin} has a cell that never ends. Look for a quote that is not closed.") from None
        row = ragged[-1]
        raise InputError(
            f"{origin}, row {at + 1 + row.number}: {row.actual_columns} cells, but the header has {len(headers)} "
            f"({row.text[:60]!r}). Put quotes around a cell that contains {delimiter!r}, and complete or remove "
            "a short row."
        ) from None
    table = from_frame(origin, body.to_pandas().set_axis(headers, axis=1), first_row=at + 2, delimiter=delimiter)
    if len(table.rows) and "\n" in str(table.rows.iloc[-1, -1]) and not text.rstrip().endswith('"'):
        raise table.error(table.rows.index[-1], "a quote is opened and never closed. Close or remove it.")
    table.notes.extend(_above_header(origin, (cells for cells, _ in rows[:at])))
    return table


def read_parquet(origin: str, data: bytes) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
        limits.check(origin, "bytes when unpacked", sum(group.total_byte_size for group in groups))
        cells = (group.column(i).num_values for group in groups for i in range(group.num_columns))
        limits.check(origin, "table cells", sum(cells))
        frame = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{origin} is not a readable Parquet file: {error}") from None
    return from_frame(origin, frame.reset_index(drop=frame.index.name is None))


def read_sheet(origin: str, cells: Sequence[Sequence[Any]]) -> Table:
    rows = [["" if cell is None else str(cell) for cell in row] for row in cells]
    at = _header_row(origin, rows[:HEAD_ROWS])
    width = max(map(len, rows))
    body = pd.DataFrame(rows[at + 1 :], dtype="str").reindex(columns=range(width))
    table = from_frame(origin, body.set_axis(rows[at] + [""] * (width - len(rows[at])), axis=1), first_row=at + 2)
    table.notes.extend(_above_header(origin, rows[:at]))
    return table


def _head_rows(head: str, delimiter: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the number of lines up to its end."""
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter)
    rows = []
    try:
        for cells in islice(reader, HEAD_ROWS):
            rows.append((cells, reader.line_num))
    except csv.Error:  # an enormous cell; the rows before it are enough to go on
        pass
    return rows


def _evenness(rows: list[tuple[list[str], int]]) -> tuple[bool, int, int]:
    """How well a delimiter fits: it reveals the usual headers, or gives many rows one width above 1."""
    widths = Counter(len(cells) for cells, _ in rows if len(cells) > 1)
    width, times = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
    return any(_has_key_headers(cells) for cells, _ in rows), times, width


def _has_key_headers(cells: Sequence[str]) -> bool:
    headers = {plain(cell) for cell in cells if len(cell) < 20}
    return any(key <= headers for key in _KEY_HEADERS)


def _header_row(origin: str, rows: Sequence[Sequence[str]]) -> int:
    """Titles and remarks above the header fill fewer cells than the rows of the table do."""
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    if not any(filled):
        raise InputError(f"{origin} is empty.")
    width = Counter(len(cells) for cells, count in zip(rows, filled, strict=True) if count).most_common(1)[0][0]
    enough = max(filled) - (max(filled) > 2)
    full = next((i for i, count in enumerate(filled) if count >= enough and len(rows[i]) >= width), None)
    full = filled.index(max(filled)) if full is None else full
    named = (i for i, cells in enumerate(rows[: full + 5]) if _has_key_headers(cells))
    return next(named, full)


def _above_header(origin: str, rows: Iterable[Sequence[str]]) -> list[str]:
    titles = [title for cells in rows if (title := " ".join(" ".join(cells).split()))]
    return [f"{origin}: {len(titles)} line(s) above the header were skipped ({titles[0][:40]!r})."] if titles else []
