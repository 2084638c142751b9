"""Turning a table's column into an attribute: a number, a category, a text or a vector."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metascope.datasets import limits
from metascope.datasets.tables import Table, as_text
from metascope.graph.attributes import Column, ColumnKind

_NO_NUMBER = ["na", "n/a", "nan", "null", "none", "#n/a", "-", "–", "?"]
_NOT_FINITE = r"[+-]?(?:inf|infinity|∞)|#div/0!|#num!|#value!|#ref!"
_FLOAT = r"(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[+-]?inf|nan)"
_VECTOR = rf"[\[(]\s*(?:{_FLOAT}[\s,;]*)+[\])]|{_FLOAT}(?:(?:\s*[;|]\s*|,\s+|\s+){_FLOAT})+|{_FLOAT}(?:,{_FLOAT}){{2,}}"
_SAMPLE = 2_000


def guess_kind(table: Table, header: str) -> ColumnKind:
    raw = table.rows[header].dropna()
    raw = raw.iloc[:: max(1, len(raw) // _SAMPLE)]
    if _holds_lists(raw):
        return "vector" if all(np.asarray(cell).dtype.kind in "biuf" for cell in raw if len(cell)) else "text"
    if raw.dtype.kind in "iufM":
        return "number"
    text = _without_blanks(as_text(raw).str.casefold()).dropna()
    if text.empty:
        return "category"
    digits = _digits(text)
    numbers = digits.str.fullmatch(_number_pattern(".")) | digits.str.fullmatch(_number_pattern(","))
    if (numbers | text.str.fullmatch(_NOT_FINITE)).mean() >= 0.8 and not text.str.fullmatch(r"0\d+").any():
        return "number"
    if text.str.fullmatch(_VECTOR).mean() >= 0.8:
        return "vector"
    phrases = text.str.contains(r"\w\W+\w").mean() > 0.3
    listed = text.str.contains("|", regex=False).any()
    return "text" if listed or (phrases and text.nunique() > min(200, len(text) / 2)) else "category"


def read_column(table: Table, header: str, kind: ColumnKind, decimal: str | None) -> Column:
    raw = table.rows[header]
    values: Any
    if kind == "vector":
        return Column(kind, _vectors(table, header))
    if kind == "number":
        values = _numbers(table, header, decimal)
    else:
        values = as_text(raw.map(lambda cell: " ".join(map(str, cell)), "ignore") if _holds_lists(raw) else raw)
    return Column(kind, values.reset_index(drop=True))


def split_cells(table: Table, header: str, separator: str) -> pd.Series:
    """One entry for each item of each cell, still indexed by row."""
    raw = table.rows[table.require(header)]
    if not _holds_lists(raw):
        raw = as_text(raw)
        if separator and raw.str.contains(separator, regex=False).any():
            raw = raw.str.split(separator, regex=False)
    return as_text(raw.explode() if raw.dtype == object else raw).dropna()


def _holds_lists(values: pd.Series) -> bool:
    return values.dtype == object and any(isinstance(v, list | tuple | np.ndarray) for v in values.dropna().head(1))


def _without_blanks(text: pd.Series) -> pd.Series:
    return text.mask(text.isin(_NO_NUMBER))


def _digits(text: pd.Series) -> pd.Series:
    """Without the units and digit spacing that spreadsheets add."""
    signed = text.str.replace("−", "-").str.replace(r"^\((.*\d.*)\)$", r"-\1", regex=True)
    return signed.str.replace("\\s?[$€£¥%]\\s?|[\u00a0\u202f'’]", "", regex=True)


def _number_pattern(decimal: str) -> str:
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    return rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?"


def _numbers(table: Table, header: str, decimal: str | None) -> pd.Series:
    raw = table.rows[header]
    if raw.dtype.kind == "M":
        return (raw - raw.min()).dt.total_seconds()
    if raw.dtype.kind in "biuf":
        values = raw.astype("float64")
    else:
        values = _parse_numbers(table, header, decimal).reindex(raw.index)
    for row in values.index[np.abs(values) > 1e30][:1]:
        raise table.error(row, f"{header!r} is {raw[row]}, which is not a finite number. Correct or empty the cell.")
    return values


def _parse_numbers(table: Table, header: str, decimal: str | None) -> pd.Series:
    written = table.text(header)
    digits = _digits(_without_blanks(written.str.casefold()).dropna())
    fits = {mark: digits.str.fullmatch(_number_pattern(mark)) for mark in ([decimal] if decimal else ".,")}
    marks = [mark for mark, fit in fits.items() if fit.all()]
    if not marks:
        row: Any = max(fits.values(), key=lambda fit: fit.sum()).idxmin()
        raise table.error(
            row,
            f"{header!r} is {written[row]!r}, which is not a finite number written like the column's others. "
            'Correct or empty the cell, or make the column a "category" in the mapping.',
        )
    if len(marks) == 2:  # 1,234 and 1.234 fit both; only the file's own convention can tell
        usual = "," if table.delimiter == ";" else "."
        for row in digits.index[digits.str.contains("," if usual == "." else ".", regex=False)][:1]:
            raise table.error(
                row,
                f"{header!r} is {written[row]!r}, which could be a decimal or thousands. "
                'Set decimal = "." or decimal = "," in the mapping.',
            )
        marks = [usual]
    grouping = "," if marks[0] == "." else "."
    return digits.str.replace(grouping, "").str.replace(",", ".").astype("float64")


def _vectors(table: Table, header: str) -> np.ndarray:
    raw = table.rows[header]
    try:
        if _holds_lists(raw):
            lists = pa.array(raw, from_pandas=True)
        else:
            inner = table.text(header).str.strip("[]() \n")
            cells = pa.array(inner.mask(inner == ""))
            mark = next((mark for mark in ";|," if inner.str.contains(mark, regex=False).any()), None)
            lists = pc.split_pattern(cells, mark) if mark else pc.utf8_split_whitespace(cells)
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        items = pc.list_flatten(lists)
        items = items if _holds_lists(raw) else pc.utf8_trim_whitespace(items)
        numbers = items.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException as error:
        found = as_text(raw).dropna().str.casefold().str.fullmatch(_VECTOR)
        problem = f"{header!r} is not a list of numbers ({error}). Correct or empty the cell."
        raise table.error(found.idxmin(), problem) from None
    filled = np.flatnonzero(lengths)
    width = int(np.median(lengths[filled])) if len(filled) else 1
    limits.check(f"{table.origin}, column {header!r}", "numbers in one vector", int(lengths.max(initial=0)))
    limits.check(f"{table.origin}, column {header!r}", "table cells", width * len(raw))
    for at in filled[lengths[filled] != width][:1]:
        problem = f"{header!r} has {lengths[at]} numbers, but most rows have {width}. Complete or empty the cell."
        raise table.error(raw.index[at], problem)
    vectors = np.full((len(raw), width), np.nan, dtype=np.float32)
    vectors[filled] = numbers.reshape(len(filled), width)
    for at in np.flatnonzero(~np.isfinite(vectors).all(axis=1) & ~np.isnan(vectors).all(axis=1))[:1]:
        raise table.error(raw.index[at], f"{header!r} holds a number that is not finite. Correct or empty the cell.")
    return vectors
