"""Controls that show a mapping, and record changes to it in the draft."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

import metascope as ms
from metascope_dashboard import controls
from metascope_dashboard.import_draft import Draft
from metascope_dashboard.parts import remedies
from metascope_dashboard.tab import this_tab
from metascope_dashboard.text import plain

TABLE_USES = {"nodes": "Nodes", "edges": "Edges", "ignore": "Leave out"}
COLUMN_USES = {
    **{kind: kind.capitalize() for kind in ("number", "category", "text", "date", "vector")},
    "link": "Link to nodes",
    "ignore": "Leave out",
}
SEPARATORS = {
    "": "Never: one to a cell",
    "|": "A bar: a|b",
    ";": "A semicolon",
    ",": "A comma",
    "/": "A slash",
    " ": "A space",
}
TASKS = {"": "Work it out", "classification": "Classes", "regression": "A number"}
MOST_COLUMNS = 40


def what_to_predict(draft: Draft, source: ms.Source, mapping: ms.TableMapping) -> None:
    options = {
        (entry.table, header): f"{entry.type}: {header}"
        for entry in mapping.nodes
        for header in source.tables[entry.table].rows.columns
        if header != entry.id
    }
    chosen, choose = _target(source, mapping), draft.setter("predict")
    controls.choice("Column to predict", "import predict", options, chosen, choose, placeholder="Choose one")


def what_it_sees(draft: Draft, source: ms.Source, proposed: ms.TableMapping, mapping: ms.TableMapping) -> None:
    """The predicted table's time decides most, so it also stands outside the fold."""
    if not (target := _target(source, mapping)):
        return
    table, usual = target[0], proposed.by_table().get(target[0])
    chosen = mapping.by_table()[table].time or ""
    if (time := chosen or (usual and usual.time)) and time != target[1]:
        options = {time: f"Rows up to its {time}", "": "All rows"}
        hint = "Choose all rows only if none was made after the outcome that you predict, or the scores will flatter."
        choose = draft.setter(table, "time")
        controls.choice("A prediction may see", f"import {table} sees", options, chosen, choose, help=hint, width=250)


def _target(source: ms.Source, mapping: ms.TableMapping) -> tuple[str, str] | None:
    if not (predict := mapping.predict):
        return None
    table = next(entry.table for entry in mapping.nodes if entry.type == predict.type)
    return table, source.tables[table].require(predict.column)


def details(
    draft: Draft,
    source: ms.Source,
    mapping: ms.TableMapping,
    graph: ms.Graph | None,
    assumed: Sequence[str],
    named: list[str] | None,
) -> None:
    """``named`` are the remedies of a refusal, if there is one. It unfolds the details, where they may be."""
    needed = named is not None
    scratch = this_tab().scratch
    scratch["import details"] = opened = needed or scratch.get("import details", False)
    fold = controls.bind("import details", opened, partial(scratch.__setitem__, "import details"))
    with st.expander("How the files are read", fold.first, key=fold.key, on_change="rerun"):
        if not opened:
            return
        if assumed:
            st.caption("\n".join(f"- {plain(ms.Source.remedies(note, remedies.WORDS)[0])}" for note in assumed))
        st.subheader("Tables", anchor=False)
        _table(draft, source, mapping, graph)
        if target := _target(source, mapping):
            st.subheader("Labels", anchor=False)
            _labels(draft, source, mapping, *target)
            if not (graph and graph.labels and graph.labels.numeric):
                _classes(draft, source, mapping.predict, *target)
        st.subheader("Values", anchor=False)
        with st.container(horizontal=True):
            for key in (key for key in remedies.SETTINGS if key not in (named or ())):
                remedies.setting(draft, key, mapping)
            remedies.type_key(draft, mapping)
        hint = "Use it with `metascope import --mapping`, or keep it beside your files as dataset.toml."
        icon = ":material/download:"
        st.download_button("This mapping", mapping.to_toml(), "dataset.toml", icon=icon, help=hint, on_click="ignore")


def _table(draft: Draft, source: ms.Source, mapping: ms.TableMapping, graph: ms.Graph | None) -> None:
    key = draft.open_table if draft.open_table in source.tables else next(iter(source.tables))
    table, entry = source.tables[key], mapping.by_table().get(key)
    use = "nodes" if entry in mapping.nodes else "edges" if entry else "ignore"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        options = {name: f"{each.origin} · {len(each.rows):,} rows" for name, each in source.tables.items()}
        controls.choice("Table", "import table", options, key, partial(setattr, draft, "open_table"))
        controls.choice("Its rows are", f"import {key} use", TABLE_USES, use, draft.setter(key, "use"), segmented=True)
        if table.handmade:
            remedies.reading(draft, key, mapping)
        elif not table.declared and not table.origin.lower().endswith(".parquet"):
            remedies.encoding(draft, mapping)
    head = table.rows.iloc[:3, :MOST_COLUMNS].map(lambda cell: str(cell)[:80], "ignore")
    st.dataframe(head, hide_index=True, row_height=28, placeholder="")
    if use == "nodes":
        _nodes(draft, source, entry, _target(source, mapping), graph)
    elif use == "edges":
        _edges(draft, source, entry)


def _text(draft: Draft, label: str, value: str, *key: str, **options: Any) -> None:
    controls.field(st.text_input, label, f"import {key}", value, draft.setter(*key), **options)


def _column(
    draft: Draft, source: ms.Source, label: str, value: str | None, *key: str, nothing: str = "", **more: Any
) -> None:
    table = source.tables[key[0]]
    options = ({"": nothing} if nothing else {}) | {header: header for header in table.rows.columns}
    controls.choice(label, f"import {key}", options, (value and table.find(value)) or "", draft.setter(*key), **more)


def _time(draft: Draft, source: ms.Source, entry: Any) -> None:
    hint = "When each row came to be. If the predicted rows have a time, each sees only what is dated up to it."
    _column(draft, source, "Time", entry.time, entry.table, "time", nothing="None: always there", help=hint)


def _separator(draft: Draft, label: str, value: str, *key: str) -> None:
    options = SEPARATORS | ({} if value in SEPARATORS else {value: value})
    controls.choice(label, f"import {key}", options, value, draft.setter(*key), width=200)


def _nodes(draft: Draft, source: ms.Source, entry: Any, target: tuple[str, str] | None, graph: ms.Graph | None) -> None:
    key, table = entry.table, source.tables[entry.table]
    nodes = graph.nodes.get(entry.type) if graph else None
    kept = set(table.rows.columns if nodes is None else map(table.find, nodes.columns))
    own_id, name = (
        table.find(usual if given is None else given) for usual, given in (("id", entry.id), ("name", entry.name))
    )
    with st.container(horizontal=True):

        def rename(typed: str) -> None:
            draft.rename(key, entry.type, typed.strip() or entry.type)

        controls.field(st.text_input, "Type of node", f"import {key} type", entry.type, rename)
        _column(draft, source, "Id", own_id, key, "id", nothing="None: number the rows")
        _column(draft, source, "Name", name, key, "name", nothing="The id")
        _time(draft, source, entry)
    links = {link.column: link for link in entry.links}
    free = [
        h
        for h in table.rows.columns
        if (key, h) != target
        and h != (entry.time and table.find(entry.time))
        and (h not in (own_id, name) or h in (*entry.columns, *links))
    ]
    if len(free) > MOST_COLUMNS:
        wanted = draft.choices.get((key, "search"), "")
        _text(draft, f"Find among {len(free):,} columns", wanted, key, "search")
        free = [header for header in free if wanted.casefold() in header.casefold()][:MOST_COLUMNS]
    st.caption("Leave out any column that gives the answer away, such as a second spelling of what you predict.")
    with st.container(horizontal=True):
        for header in free:
            usual = source.kind(key, header) if header in kept else "ignore"
            use = "link" if header in links else entry.columns.get(header) or usual
            choose = draft.setter(key, header, "use")
            controls.choice(plain(header), f"import {key, header} use", COLUMN_USES, use, choose, width=170)
    for header, link in ((header, links[header]) for header in free if header in links):
        with st.container(horizontal=True):
            hint = "A table's type, to match its ids, or a new type. Columns with one type share their nodes."
            _text(draft, f"{plain(header)} names nodes of type", link.type, key, header, "type", help=hint)
            relation, hint = link.relation or f"has_{link.type}", "Columns with different relations stay apart."
            _text(draft, f"Relation for {plain(header)}", relation, key, header, "relation", help=hint)
            _separator(draft, f"Split {plain(header)} at", link.separator, key, header, "separator")


def _edges(draft: Draft, source: ms.Source, entry: Any) -> None:
    with st.container(horizontal=True):
        for end, word in (("source", "From"), ("target", "To")):
            _column(draft, source, f"{word} column", getattr(entry, end), entry.table, end)
            _text(draft, f"{word} type", getattr(entry, f"{end}_type"), entry.table, f"{end}_type")
        _text(draft, "Relation", entry.relation, entry.table, "relation")
        _time(draft, source, entry)
    key, table = entry.table, source.tables[entry.table]
    taken = [table.find(header) for header in (entry.source, entry.target, entry.time) if header]
    uses = {use: text for use, text in COLUMN_USES.items() if use != "link"}
    with st.container(horizontal=True):
        for header in [header for header in table.rows.columns if header not in taken][:MOST_COLUMNS]:
            use, choose = entry.columns.get(header) or source.kind(key, header), draft.setter(key, header, "use")
            controls.choice(plain(header), f"import {key, header} use", uses, use, choose, width=170)


def _labels(draft: Draft, source: ms.Source, mapping: ms.TableMapping, key: str, header: str) -> None:
    predict: Any = mapping.predict
    dated = bool(mapping.by_table()[key].time)
    with st.container(horizontal=True):
        choose = draft.setter(key, header, "label task")
        controls.choice("Predict as", f"import {key, header} task", TASKS, predict.task or "", choose)
        if dated:
            _horizon(draft, predict, key, header)
        _group(draft, source, mapping, key, header)
        split, label = "split" if predict.split is None else predict.split, "Your own train/test split"
        usual = "by group" if predict.group else "by time" if dated else "at random"
        _column(draft, source, label, split, key, header, "label split", nothing=f"None: split {usual}")


def _classes(draft: Draft, source: ms.Source, predict: Any, key: str, header: str) -> None:
    with st.container(horizontal=True):
        written = source.tables[key].text(header).value_counts().index[:200]
        options = {value: value for value in (*predict.classes, *written)}
        hint = "For values such as NA, which otherwise mean no label."
        choose = draft.setter(key, header, "label classes")
        controls.several("Always a class", f"import {key, header} classes", options, predict.classes, choose, help=hint)
        separator = "|" if predict.separator is None else predict.separator
        _separator(draft, "Several classes are split at", separator, key, header, "label separator")


def _horizon(draft: Draft, predict: Any, key: str, header: str) -> None:
    def choose(typed: str) -> None:
        text = typed.strip() + "d" * typed.strip().isdecimal()
        ms.TableMapping.of({"predict": {"type": predict.type, "horizon": text}}, "That is not a span of time")
        draft.choices[key, header, "label horizon"] = text

    hint = "How long after its time a label is known, such as 60d. Only then may later predictions use it."
    name, value = f"import {key, header} horizon", predict.horizon or ""
    controls.field(st.text_input, "Label is known after", name, value, choose, placeholder="Such as 60d", help=hint)


def _group(draft: Draft, source: ms.Source, mapping: ms.TableMapping, key: str, header: str) -> None:
    entry, group = mapping.by_table()[key], mapping.predict and mapping.predict.group
    links = [(e.type, link) for e in mapping.nodes for link in e.links if (e.table, link.column) != (key, header)]
    pairs = [{node_type, link.type} for node_type, link in links]
    pairs += [{e.source_type, e.target_type} for e in mapping.edges]
    near = {entry.type}
    for _ in range(2):
        near = near.union(*(pair for pair in pairs if pair & near))
    options = {group: group} if group else {}
    options |= {"": "Nothing"} | {t: f"Rows that share a linked {t}" for t in sorted(map(str, near - {entry.type}))}
    keys = {header, *(link.column for node_type, link in links if node_type == entry.type)}
    options |= {h: f"Rows with the same {h}" for h in source.tables[key].rows.columns if h not in keys}
    hint, choose = "To test on groups that training has never seen.", draft.setter(key, header, "label group")
    controls.choice("A split keeps together", f"import {key, header} group", options, group or "", choose, help=hint)
