"""Dates and times, as ``datetime64[us]``. Those with a time zone become UTC."""

import re

import pandas as pd

from metascope.datasets.remedies import REMEDIES
from metascope.datasets.tables import Table, as_text

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_TIME = r"(?:(?:t|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?(?:\[.*\])?)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}|(?:19|20)\d\d-(?:0[1-9]|1[0-2])"
_YEAR_LAST = rf"(?:\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d){_TIME}"
_IN_WORDS = rf"(?:[a-z]{{3,9}}, )?(?:\d\d?\.?[ -]{_MONTH},?[ -]|{_MONTH} \d\d?(?:st|nd|rd|th)?,? )\d\d(?:\d\d)?{_TIME}"
_PACKED = rf"(?:19|20)?\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]){_TIME}"
_DATE = re.compile(f"{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}")
# From 1954 or 1979 on, and clear of digits such as 2024013112 and 202401311230.
_COUNTED = {("D", "1899-12-30"): (2e4, 6e4), ("s", "1970"): (3e8, 1.97e9), ("ms", "1970"): (3e11, 4e12)}


def names_a_date(header: str) -> bool:
    return bool(re.search(r"(?i)date|datum|(^|[\W_])(day|dob)$", header))


def look_like_dates(header: str, text: pd.Series) -> bool:
    """``text`` is in lower case, with no missing values. Bare digits are dates only if the header says so."""
    if text.map(_DATE.fullmatch).count() >= 0.8 * len(text):  # `str.fullmatch` would parse the pattern at every call
        return bool(_parse(text[:50], True).notna().mean() >= 0.8)
    dated = names_a_date(header) or text.str.contains(":").all()
    return bool(dated and text.str.fullmatch(_PACKED).all())


def counted_from(table: Table, header: str) -> tuple[str, str] | None:
    """The unit and origin of numbers that can only be a spreadsheet's days or Unix times, if they are dates at all."""
    numbers = pd.to_numeric(as_text(table.sample(header)), errors="coerce")
    fitting = (start for start, span in _COUNTED.items() if len(numbers) and numbers.between(*span).all())
    return next(fitting, None)


def as_dates(values: pd.Series) -> pd.Series:
    return (values.dt.tz_convert(None) if values.dt.tz else values).astype("datetime64[us]")


def read_dates(table: Table, header: str, text: pd.Series, day_first: bool | None) -> pd.Series:
    """``text`` holds the cells that are not missing."""
    numeric = text[text.str.casefold().str.fullmatch(_YEAR_LAST)]
    if len(numeric):
        day_first = _day_comes_first(table, header, numeric, day_first)
    distinct = text.drop_duplicates()
    dates = _parse(distinct, bool(day_first))
    for row in distinct.index[dates.isna()][:1]:
        problem = f"{header!r} is {text[row]!r}, which is not a date. Correct or empty the cell."
        raise table.error(row, f"{problem} {REMEDIES['columns']}")
    return pd.Series(dates.array[pd.Index(distinct).get_indexer(pd.Index(text))], text.index)


def _day_comes_first(table: Table, header: str, text: pd.Series, given: bool | None) -> bool:
    """The column's own dates decide where they can, so that two columns may differ."""
    first, second = (text.str.replace(r"^(\d+)\D(\d+).*", part, regex=True).astype(int) for part in (r"\1", r"\2"))
    if (first > 12).any() and (second > 12).any():
        row, other = text.index[first > 12][0], text.index[second > 12][0]
        problem = f"{header!r} is {text[row]!r}, with the day first, but row {other} has {text[other]!r}."
        raise table.error(row, f"{problem} Write all dates one way.")
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).any())
    if given is None and not text.str.match(r"\d+\.").all():  # with full stops, the day is always first
        for row in text.index[first != second][:1]:
            problem = f"{header!r} is {text[row]!r}, where either the day or the month could come first."
            raise table.error(row, f"{problem} {REMEDIES['day_first']}")
    return given is not False


def _parse(text: pd.Series, day_first: bool) -> pd.Series:
    text = text.str.upper().str.replace(r"\[.*\]$", "", regex=True)  # Neo4j adds the zone's name
    text = text.str.replace(r"^(69|[7-9]\d)(\d{4})\b", r"19\1\2", regex=True)
    text = text.str.replace(r"^(\d{6})\b", r"20\1", regex=True)
    dates = as_dates(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))
    others = dates.isna() & text.str.casefold().str.fullmatch(_DATE.pattern)
    for year_first, cells in text[others].groupby(text.str.match(r"\d{4}")):
        found = pd.to_datetime(cells, format="mixed", dayfirst=day_first and not year_first, utc=True, errors="coerce")
        dates[cells.index] = as_dates(found)
    return dates
