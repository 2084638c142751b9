"""The importer's notes and refusals in the page's words, and the controls for reading that they point to."""

from collections.abc import Sequence

import streamlit as st

import metascope as ms
from metascope_dashboard import controls
from metascope_dashboard.import_draft import Draft
from metascope_dashboard.text import copyable, plain

WORDS = {
    "classes": "To keep it as a class, add it to “Always a class” under “Labels”.",
    "columns": "To read it another way, change its column under “Tables”.",
    "day_first": "Choose the “Order in dates”.",
    "decimal": "Choose the “Decimal mark”.",
    "edge_rows": "To do without, change “Edges with columns or repeats” under “Values”.",
    "edges": "To link them, under “Tables”, set a column to “Link to nodes”, or a table's rows to “Edges”.",
    "encoding": "You can choose the file's “Encoding”.",
    "header_rows": "If the header is elsewhere or missing, set the file's “Header row”.",
    "id": "Choose the table's “Id” under “Tables”.",
    "links": "To link by it, set it to “Link to nodes” under “Tables”.",
    "predict": "Choose the “Column to predict”.",
    "separator": "Set “Several classes are split at” under “Labels”.",
    "task": "To choose, set “Predict as” under “Labels”.",
    "time": "To change that, set “A prediction may see”, or the table's “Time” under “Tables”.",
    "type_key": "If there are several types, give the “Key that holds a node's type” under “Values”.",
    "unknown_nodes": "Add the node, or choose what happens “If an edge names an unknown node”.",
}
SETTINGS: dict[str, tuple[str, dict]] = {
    "unknown_nodes": (
        "If an edge names an unknown node",
        {"refuse": "Stop and tell me", "add": "Add those nodes", "skip": "Leave those edges out"},
    ),
    "decimal": ("Decimal mark", {None: "Work it out", ".": "Point: 1,234.5", ",": "Comma: 1.234,5"}),
    "day_first": ("Order in dates", {None: "Work it out", True: "Day first: 31/01", False: "Month first: 01/31"}),
    "merge_reverses": ("A relation that only mirrors another", {False: "Keep it", True: "Merge it"}),
    "edge_rows": ("Edges with columns or repeats", {True: "Keep each row as a node", False: "Keep only the links"}),
}
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western European (Windows)",
    "mac_roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic (Windows)",
    "koi8_r": "Cyrillic (KOI8-R)",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp1258": "Vietnamese",
    "gb18030": "Chinese, simplified (GBK)",
    "cp950": "Chinese, traditional (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "euc_jp": "Japanese (EUC)",
    "cp949": "Korean",
}
NOTES_IN_SIGHT = 4


def refusal(draft: Draft, error: ms.InputError, mapping: ms.TableMapping | None) -> list[str]:
    """Returns the keys of its remedies. Those that are settings stand right under it.

    ``mapping`` is None if the files could not be read.
    """
    message, keys = ms.Source.remedies(str(error), WORDS)
    st.error(copyable(message))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for key in (key for key in keys if key in SETTINGS):
            setting(draft, key, mapping)
        if table := getattr(error, "table", None):
            if in_file := f", table {table}" not in message:
                reading(draft, table, mapping)
            leave = draft.setter(table, "unreadable")
            controls.button(
                f"Leave this {'file' if in_file else 'table'} out", f"import unreadable {table}", lambda: leave(True)
            )
        elif "encoding" in keys:
            encoding(draft, None)
        elif mapping is None and draft.choices.get(("type_key",)):
            type_key(draft, mapping)
    return keys


def notes(found: Sequence[str]) -> None:
    lines = [f"- {plain(ms.Source.remedies(note, WORDS)[0])}" for note in found]
    if lines:
        st.warning("\n".join(lines[:NOTES_IN_SIGHT]))
    if rest := lines[NOTES_IN_SIGHT:]:
        st.expander(f"{len(rest)} more note{'s' * (len(rest) > 1)}").markdown("\n".join(rest))


def setting(draft: Draft, key: str, mapping: ms.TableMapping | None) -> None:
    label, options = SETTINGS[key]
    values, value = list(options), getattr(mapping, key) if mapping else draft.choices.get((key,), next(iter(options)))
    numbered = {str(number): text for number, text in enumerate(options.values())}  # a list cannot offer None

    def choose(number: str) -> None:
        draft.choices[key,] = values[int(number)]

    controls.choice(label, f"import {key}", numbered, str(values.index(value)), choose, width=250)


def type_key(draft: Draft, mapping: ms.TableMapping | None) -> None:
    value = (mapping.type_key if mapping else draft.choices.get(("type_key",))) or ""
    hint, choose = "For GraphML, and for one table of all nodes beside one of edges.", draft.setter("type_key")
    options = {"placeholder": "Work it out", "help": hint, "width": 250}
    label = "Key that holds a node's type"
    controls.field(st.text_input, label, "import type key", value, lambda key: choose(key.strip() or None), **options)


def encoding(draft: Draft, mapping: ms.TableMapping | None, *table: str) -> None:
    """Of one table's file, or of all files where a format's tables do not each have their own."""
    usual = mapping and mapping.encoding_of(table[0] if table else "")
    value, choose = draft.choices.get((*table, "encoding"), usual) or "", draft.setter(*table, "encoding")
    options = {value: value} | {"": "Work it out"} | ENCODINGS
    controls.choice("Encoding", f"import {table} encoding", options, value, lambda e: choose(e or None), width=250)


def reading(draft: Draft, table: str, mapping: ms.TableMapping | None) -> None:
    encoding(draft, mapping, table)
    row = draft.choices.get((table, "header_rows"), mapping and mapping.header_rows.get(table))
    limits = {"min_value": 0, "max_value": 10_000, "step": 1, "placeholder": "Work it out", "width": 170}
    hint, choose_row = "Counting from 1. Give 0 if there is no header.", draft.setter(table, "header_rows")
    controls.field(st.number_input, "Header row", f"import {table} header", row, choose_row, help=hint, **limits)
