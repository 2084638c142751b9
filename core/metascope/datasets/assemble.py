"""Tables and their mapping become a graph. Every reader of users' data ends here."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metascope.datasets import edge_rows, limits
from metascope.datasets.attribute_columns import padded, read_attributes
from metascope.datasets.columns import holds_dates, split_cells
from metascope.datasets.key_checks import check_row_numbers, unlinked_keys
from metascope.datasets.labelling import labelled, labelled_types
from metascope.datasets.linking import EdgeRows, locate, spelt_alike, without_gaps
from metascope.datasets.loose_ends import loose_ends
from metascope.datasets.mapping import EdgeTable, NodeTable, Predict, TableMapping
from metascope.datasets.naming import subject
from metascope.datasets.remedies import REMEDIES
from metascope.datasets.tables import Table, as_text, row_numbers, spelling
from metascope.datasets.timing import read_times
from metascope.errors import InputError, unknown
from metascope.graph.graph import Graph, Nodes
from metascope.graph.schema import Relation


@dataclass(frozen=True, eq=False)
class _NodeRows:
    entry: NodeTable
    table: Table
    ids: pd.Series


def assemble(name: str, tables: Mapping[str, Table], mapping: TableMapping, notes: list[str]) -> Graph:
    """``mapping`` is whole, as ``propose`` gives it. The graph's notes continue ``notes``."""
    notes = [*notes, *_survey(tables, mapping)]
    predict = _what_to_predict(mapping, tables)
    if predict and not any(entry.time and entry.type == predict.type for entry in mapping.nodes):
        mapping = _timeless(mapping, tables)
    links = [_edge_rows(entry, tables[entry.table]) for entry in mapping.edges]
    tables = {**tables} | {
        entry.table: _less_totals(entry, tables[entry.table], links, notes) for entry in mapping.nodes
    }
    check_row_numbers(tables, mapping, notes)
    listed: dict[str, _NodeRows] = {}
    for entry in mapping.nodes:
        if entry.type in listed:
            origins = f"{listed[entry.type].table.origin} and {tables[entry.table].origin}"
            raise InputError(f"{origins} both list {entry.type} nodes. Join them, or remove one.")
        listed[entry.type] = _node_rows(entry, tables[entry.table], notes)
    links += [edges for rows in listed.values() for edges in _link_columns(rows, predict, notes)]
    own_ids = {node_type: rows.ids for node_type, rows in listed.items()}
    links = [without_gaps(edges, own_ids, notes) for edges in links]
    if not mapping.written_by_save:
        notes += unlinked_keys(tables, mapping)
        links = spelt_alike(links, own_ids, notes)
        names = pd.Series(list(dict.fromkeys(edges.relation.name for edges in links)), dtype="str")
        for twin in names[names.map(spelling).duplicated()]:
            notes.append(f"The relation {twin!r} differs from another only in how it is typed. They stay apart.")
    limits.check(name, "edges", sum(len(edges.sources) for edges in links))
    ids = _all_ids(listed, links, mapping)
    limits.check(name, "node types", len(ids))
    limits.check(name, "relations", len({edges.relation for edges in links}))
    limits.check(name, "nodes", sum(map(len, ids.values())))
    nodes = {t: _nodes(ids[t], listed.get(t), predict, mapping, notes) for t in ids}
    sizes = {node_type: len(found) for node_type, found in ids.items()}
    from_rows, edges = edge_rows.link(locate(links, ids, own_ids, mapping, notes), sizes, mapping, notes)
    graph = Graph(mapping.name or name, nodes | from_rows, edges, None, mapping.description, mapping.credit)
    limits.check(name, "nodes", graph.size)
    limits.check(name, "node types", len(graph.nodes))
    if predict:
        graph = labelled(graph, listed[predict.type].entry, listed[predict.type].table, predict, mapping, notes)
    if not mapping.written_by_save:
        notes += loose_ends(graph)
    return replace(graph, notes=tuple(notes))


def _timeless(mapping: TableMapping, tables: Mapping[str, Table]) -> TableMapping:
    """For a target with no time, no row is earlier or later, and a time is a date like any other."""

    def undated(entry: NodeTable | EdgeTable) -> NodeTable | EdgeTable:
        if not entry.time or holds_dates(tables[entry.table], tables[entry.table].require(entry.time)):
            return entry.model_copy(update={"time": ""})
        return entry.model_copy(update={"time": "", "columns": {entry.time: "date"} | entry.columns})

    nodes, edges = list(map(undated, mapping.nodes)), list(map(undated, mapping.edges))
    return mapping.model_copy(update={"nodes": nodes, "edges": edges})


def _survey(tables: Mapping[str, Table], mapping: TableMapping) -> list[str]:
    used = mapping.by_table()
    notes = [note for key in used for note in tables[key].notes]
    unused = (table for key, table in tables.items() if key not in used and key not in mapping.ignore)
    return notes + [f"{table.origin} was left out: it is mapped neither to nodes nor to edges." for table in unused]


def _keys(table: Table, header: str) -> pd.Series:
    raw = table.rows[table.require(header)]
    for row in raw.index[raw.abs() > 2**53][:1] if raw.dtype.kind == "f" else ():
        raise table.error(row, f"{header!r} holds ids as floats, which have lost their last digits. Save them as text.")
    return table.text(header)


def _less_totals(entry: NodeTable, table: Table, links: list[EdgeRows], notes: list[str]) -> Table:
    if (shorter := table.without_totals()) is table:
        return table
    word = table.text(table.rows.columns[0]).iloc[-1]
    if any((keys == word).any() for edges in links for node_type, keys in edges.ends() if node_type == entry.type):
        return table
    notes.append(f"{table.origin}: row {table.rows.index[-1]} holds totals and was left out.")
    return shorter


def _node_rows(entry: NodeTable, table: Table, notes: list[str]) -> _NodeRows:
    header = table.find("id") if entry.id is None else entry.id
    if not header:
        if twins := table.rows.astype("str").duplicated().sum():
            notes.append(f"{table.origin}: {twins:,} row(s) repeat another exactly. With no id, each is its own node.")
        return _NodeRows(entry, table, row_numbers(table.rows.index))
    ids = _keys(table, header)
    for row in ids.index[ids.isna()][:1]:
        raise table.error(row, f"{header!r} is empty. Fill it in or remove the row.")
    if table.distinct(header) < len(ids):
        repeated = ids.duplicated(keep=False)
        distinct = table.rows[repeated].apply(as_text).drop_duplicates().index
        for row in distinct[ids[distinct].duplicated()][:1]:
            first = ids.index[ids == ids[row]][0]
            problem = f"the id {ids[row]!r} is also in row {first}, with other values. Change one id."
            raise table.error(row, f"{problem} {REMEDIES['id']}")
        kept = ~ids.duplicated()
        notes.append(f"{table.origin}: {(~kept).sum():,} repeated row(s) were merged.")
        table, ids = replace(table, rows=table.rows[kept]), ids[kept]
    return _NodeRows(entry.model_copy(update={"id": table.require(header)}), table, ids)


def _what_to_predict(mapping: TableMapping, tables: Mapping[str, Table]) -> Predict | None:
    predict, listed = mapping.predict, {entry.type: entry for entry in mapping.nodes}
    if predict is None:
        types = labelled_types(tables, mapping)
        if len(types) > 1:
            raise InputError(f"{' and '.join(types)} each have a label column. {REMEDIES['predict']}")
        if not types:
            return None
        predict = Predict(type=types[0])
    if predict.type not in listed:
        alike = [node_type for node_type in listed if subject(node_type) == subject(predict.type) != ()]
        if len(alike) != 1:
            raise unknown("node table for the type", predict.type, listed)
        predict = predict.model_copy(update={"type": alike[0]})  # customer, for the table customers
    entry, table = listed[predict.type], tables[listed[predict.type].table]
    if entry.time and table.require(entry.time) == table.require(predict.column):
        raise InputError(
            f"{table.origin}: {entry.time!r} dates the rows, so it cannot be predicted. {REMEDIES['time']}"
        )
    split = table.find("split") if predict.split is None else predict.split
    if predict.split is None and split in (*entry.columns, table.require(predict.column)):
        split = None
    return predict.model_copy(update={"column": table.require(predict.column), "split": split and table.require(split)})


def _edge_rows(entry: EdgeTable, table: Table) -> EdgeRows:
    ends = table.require(entry.source), table.require(entry.target)
    relation = Relation(entry.source_type, entry.relation, entry.target_type)
    return EdgeRows(relation, table, _keys(table, ends[0]), _keys(table, ends[1]), entry)


def _link_columns(rows: _NodeRows, predict: Predict | None, notes: list[str]) -> list[EdgeRows]:
    found = []
    for link in rows.entry.links:
        if predict and (predict.type, predict.column) == (rows.entry.type, rows.table.require(link.column)):
            notes.append(f"{rows.table.origin}: {link.column!r} is being predicted, so it links no nodes.")
            continue
        _keys(rows.table, link.column)
        targets = split_cells(rows.table, link.column, link.separator)
        sources = rows.ids
        if not targets.index.equals(sources.index):  # empty cells come back, to be counted
            targets = pd.concat([targets, pd.Series(index=sources.index.difference(targets.index), dtype="str")])
            sources = sources.loc[targets.index]
        relation = Relation(rows.entry.type, link.relation or f"has_{link.type}", link.type)
        found.append(EdgeRows(relation, rows.table, sources, targets))
    return found


def _all_ids(listed: Mapping[str, _NodeRows], links: list[EdgeRows], mapping: TableMapping) -> dict[str, pd.Index]:
    """Listed nodes first, in their order; then, where allowed, those that only edges mention."""
    mentions = defaultdict(list, {node_type: [rows.ids] for node_type, rows in listed.items()})
    for edges in links:
        for node_type, keys in edges.ends():
            if node_type not in listed or mapping.unknown_nodes == "add":
                mentions[node_type].append(keys)
    return {
        node_type: pd.Index(parts[0] if node_type in listed and len(parts) == 1 else pd.concat(parts).unique())
        for node_type, parts in mentions.items()
    }


def _nodes(
    ids: pd.Index, rows: _NodeRows | None, predict: Predict | None, mapping: TableMapping, notes: list[str]
) -> Nodes:
    ids = ids.rename(None)
    if rows is None:
        named = ids[ids.str.contains(r"\D")][:100_000]
        floats = named[named.str.fullmatch(r"-?\d+\.0")]
        for twin in floats[ids.get_indexer(floats.str.removesuffix(".0")) >= 0][:1]:
            raise InputError(
                f"One column has the ids {twin!r} and {twin[:-2]!r}. Write them alike, or list both as nodes."
            )
        for twin in named[named.map(spelling).duplicated()][:1]:
            notes.append(
                f"Some ids, such as {twin!r}, differ from another only in case or a full stop. They stay apart."
            )
        return Nodes(ids, ids)
    entry, table = rows.entry, rows.table
    name = table.find("name") if entry.name is None else entry.name and table.require(entry.name)
    names = pd.Index(table.text(name).fillna(rows.ids)).append(ids[len(rows.ids) :]).rename(None) if name else ids
    spoken_for = {entry.id, name, *(table.require(link.column) for link in entry.links)}
    spoken_for -= set(map(table.require, entry.columns))
    if predict and predict.type == entry.type:
        spoken_for |= {predict.column, predict.split}
    times = read_times(table, entry.time, mapping, notes) if entry.time else None
    spoken_for.add(entry.time and table.require(entry.time))
    columns = read_attributes(table, entry, spoken_for, times, mapping, notes)
    if added := len(ids) - len(rows.ids):
        notes.append(f"{added:,} {entry.type} node(s) that only edges mention were added.")
        times = None if times is None else np.append(times, np.full(added, "NaT", times.dtype))
    return Nodes(ids, names, {header: padded(column, len(ids)) for header, column in columns.items()}, times=times)
