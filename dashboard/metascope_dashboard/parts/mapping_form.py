"""Widgets that say which tables and columns make which parts of a graph."""

import re
from pathlib import PurePosixPath
from typing import Any, get_args

import streamlit as st

import metascope as ms
from metascope.datasets.columns import guess_kind
from metascope.datasets.mapping import EdgeTable, NodeTable, Predict
from metascope.datasets.tables import Table
from metascope.graph.attributes import ColumnKind
from metascope_dashboard.text import plain

USES = ("Nodes", "Edges", "Leave out")
UNKNOWN_NODES = {"refuse": "Stop and tell me", "add": "Add those nodes", "skip": "Leave those edges out"}
DECIMALS = {None: "Work it out", ".": "Point: 1,234.5", ",": "Comma: 1.234,5"}


def show(source: ms.Source, key: str) -> ms.TableMapping:
    start = source.mapping.with_conventions(source.tables)
    entries = start.by_table()
    if len(source.tables) == 1 and not entries:
        entries = {name: NodeTable(table=name, type=_type_name(PurePosixPath(name).name)) for name in source.tables}
    st.subheader("What is what", anchor=False)
    task = st.container(horizontal=True)
    panels = {
        name: st.expander(
            plain(f"{table.origin} · {len(table.rows):,} rows"), name not in entries or len(source.tables) == 1
        )
        for name, table in source.tables.items()
    }
    nodes, edges, ignored = {}, [], []
    for name, table in source.tables.items():
        with panels[name]:
            st.dataframe(table.rows.head(3).astype("str"), hide_index=True, row_height=28, placeholder="")
            entry, row = entries.get(name), st.container(horizontal=True)
            usual = USES[2 if entry is None else isinstance(entry, EdgeTable)]
            use = row.segmented_control("Its rows are", USES, default=usual, required=True, key=f"{key} {name} use")
            if use == "Nodes":
                entry = entry if isinstance(entry, NodeTable) else NodeTable(table=name, type=PurePosixPath(name).name)
                nodes[name] = _identity(row, table, entry, f"{key} {name}")
            elif use == "Edges":
                edges.append(_edges(table, name, entry if isinstance(entry, EdgeTable) else None, f"{key} {name}"))
            else:
                ignored.append(name)
    predict = _predict(task, source, nodes, start.predict, key)
    for name, node in nodes.items():
        spoken_for = {predict.column, predict.split} if predict and predict.type == node["type"] else set()
        with panels[name]:
            node |= _columns(source.tables[name], node, spoken_for | {node["id"], node["name"]}, f"{key} {name}")
    with st.container(horizontal=True):
        options = list(UNKNOWN_NODES)
        unknown = st.selectbox(
            "If an edge names an unknown node", options, options.index(start.unknown_nodes), UNKNOWN_NODES.__getitem__
        )
        decimal = st.selectbox(
            "Decimal mark", list(DECIMALS), list(DECIMALS).index(start.decimal), DECIMALS.__getitem__
        )
    chosen = {
        "nodes": list(nodes.values()),
        "edges": edges,
        "ignore": ignored,
        "unknown_nodes": unknown,
        "decimal": decimal,
    }
    return ms.TableMapping.of(start.model_dump() | chosen | {"predict": predict and predict.model_dump()})


def _column(place: Any, label: str, table: Table, usual: str | None, key: str, nothing: str | None = None) -> str:
    options = [*([""] if nothing else []), *table.rows.columns]
    index = options.index(usual) if usual in options else 0
    return place.selectbox(label, options, index, lambda header: header or nothing, key=key)


def _identity(row: Any, table: Table, entry: NodeTable, key: str) -> dict[str, Any]:
    titles = (header for header in table.rows.columns if re.search(r"(?i)(^|[\W_])title$", header))
    usual_id = table.find("id" if entry.id is None else entry.id)
    usual_name = (table.find("name") or next(titles, None)) if entry.name is None else table.find(entry.name)
    return entry.model_dump() | {
        "type": row.text_input("Type of node", entry.type, key=f"{key} type").strip() or entry.type,
        "id": _column(row, "Id", table, usual_id, f"{key} id", "The row's number"),
        "name": _column(row, "Name", table, usual_name, f"{key} name", "The id"),
    }


def _columns(table: Table, entry: dict[str, Any], spoken_for: set[str | None], key: str) -> dict[str, Any]:
    known = {table.require(link["column"]): link for link in entry["links"]}
    free = [header for header in table.rows.columns if header not in spoken_for]
    hint = "Each different value becomes a node, linked to the rows that have it. Give columns one type to pool them."
    usual = [header for header in known if header in free]
    linked = st.multiselect("Columns whose values are nodes", free, usual, key=f"{key} links", help=hint)
    links = []
    for header in linked:
        link = known.get(header, {"column": header, "type": _type_name(header), "separator": "|"})
        with st.container(horizontal=True):
            node_type = st.text_input(f"Type of the nodes in {plain(header)}", link["type"], key=f"{key} {header} type")
            separator = st.text_input("Split lists at", link["separator"], key=f"{key} {header} separator", width=120)
        links.append(link | {"type": node_type.strip() or link["type"], "separator": separator})
    kinds = {table.require(header): kind for header, kind in entry["columns"].items()}
    rest = [header for header in table.rows.columns if header not in linked and (header in free or header in kinds)]
    hint = "Leave out any column that gives the answer away, such as a second spelling of what you predict."
    usual = [header for header in rest if kinds.get(header) == "ignore"]
    left_out = st.multiselect("Columns to leave out; the rest are attributes", rest, usual, key=f"{key} out", help=hint)
    kinds |= {header: guess_kind(table, header) for header in rest if kinds.get(header, "ignore") == "ignore"}
    kept, options = [header for header in rest if header not in left_out], get_args(ColumnKind)
    if kept and st.toggle("Change how attributes are read", key=f"{key} kinds"):
        with st.container(horizontal=True):
            for header in kept:
                index = options.index(kinds[header])
                kinds[header] = st.selectbox(plain(header), options, index, key=f"{key} {header} kind", width=170)
    return {"links": links, "columns": {header: kinds[header] for header in kept} | dict.fromkeys(left_out, "ignore")}


def _edges(table: Table, name: str, entry: EdgeTable | None, key: str) -> dict[str, Any]:
    headers, found = list(table.rows.columns), {"table": name}
    with st.container(horizontal=True):
        for place, end in enumerate(("source", "target")):
            usual = table.find(getattr(entry, end, end)) or headers[min(place, len(headers) - 1)]
            found[end] = _column(st, ("From", "To")[place], table, usual, f"{key} {end}")
            usual = getattr(entry, f"{end}_type", _type_name(found[end]))
            found[f"{end}_type"] = st.text_input("of type", usual, key=f"{key} {end} {usual} type").strip()
        usual = entry.relation if entry else PurePosixPath(name).name
        return found | {"relation": st.text_input("Relation", usual, key=f"{key} relation").strip()}


def _predict(row: Any, source: ms.Source, nodes: dict[str, dict], start: Predict | None, key: str) -> Predict | None:
    options = [(name, header) for name in nodes for header in source.tables[name].rows.columns]
    wanted = (
        (n, source.tables[n].find(start.column if start else "label"))
        for n in nodes
        if not start or nodes[n]["type"] == start.type
    )
    usual = next((options.index(option) for option in wanted if option in options), None)
    labels = {option: f"{nodes[option[0]]['type']}: {option[1]}" for option in options}
    choice = row.selectbox(
        "Column to predict", options, usual, labels.__getitem__, key=f"{key} predict", placeholder="Choose one"
    )
    if choice is None:
        return None
    table = source.tables[choice[0]]
    start = start if start and options.index(choice) == usual else Predict(type="")
    usual_separator = "|" if start.separator is None else start.separator
    separator = row.text_input("Split several labels at", usual_separator, key=f"{key} {choice} separator", width=170)
    usual_split = table.find("split" if start.split is None else start.split)
    split = _column(
        row, "Your own train/test split", table, usual_split, f"{key} {choice} split", "None: split at random"
    )
    chosen = {"type": nodes[choice[0]]["type"], "column": choice[1], "split": split}
    return start.model_copy(update=chosen | ({} if separator == usual_separator else {"separator": separator}))


def _type_name(header: str) -> str:
    """``actor_1_name`` gives ``actor``."""
    words = [word for word in re.split(r"[\W_]+|\d+$", header) if word and not word.isdigit()]
    return "_".join(word for word in words if word.lower() not in ("name", "id", "metadata", "data")) or header
