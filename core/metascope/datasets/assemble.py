"""Tables and their mapping become a graph. Every reader of users' data ends here."""

import re
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metascope.datasets import limits
from metascope.datasets.columns import guess_kind, read_column, split_cells
from metascope.datasets.labelling import read_labels
from metascope.datasets.mapping import EdgeTable, NodeTable, Predict, TableMapping
from metascope.datasets.tables import Table, as_text, plain, spelling
from metascope.errors import InputError, unknown
from metascope.graph.attributes import Column
from metascope.graph.graph import Graph, Nodes, adjacency
from metascope.graph.schema import Relation


@dataclass(frozen=True, eq=False)
class _NodeRows:
    entry: NodeTable
    table: Table
    ids: pd.Series


@dataclass(frozen=True, eq=False)
class _EdgeRows:
    relation: Relation
    table: Table
    sources: pd.Series
    targets: pd.Series

    def ends(self) -> list[tuple[str, pd.Series]]:
        return [(self.relation.source, self.sources), (self.relation.target, self.targets)]


def assemble(name: str, tables: Mapping[str, Table], mapping: TableMapping, notes: list[str]) -> Graph:
    """``notes`` holds what was left out so far; the graph's notes continue it."""
    mapping = mapping.with_conventions(tables)
    notes = [*notes, *_survey(tables, mapping)]
    listed: dict[str, _NodeRows] = {}
    for entry in mapping.nodes:
        if entry.type in listed:
            origins = f"{listed[entry.type].table.origin} and {tables[entry.table].origin}"
            raise InputError(f"{origins} both list {entry.type} nodes. Join them, or remove one.")
        listed[entry.type] = _node_rows(entry, tables[entry.table], notes)
    predict = _what_to_predict(mapping, listed)
    links = [_edge_rows(entry, tables[entry.table], notes) for entry in mapping.edges]
    links += [edges for rows in listed.values() for edges in _link_columns(rows, predict, notes)]
    if not links:
        raise InputError(
            f"{name} has no edges. Name edge tables <source type>__<relation>__<target type>, "
            "or say in the mapping which tables or columns link nodes."
        )
    limits.check(name, "edges", sum(len(edges.sources) for edges in links))
    ids = _all_ids(listed, links, mapping)
    limits.check(name, "node types", len(ids))
    limits.check(name, "relations", len({edges.relation for edges in links}))
    limits.check(name, "nodes", sum(map(len, ids.values())))
    nodes = {t: _nodes(ids[t], listed.get(t), predict, mapping, notes) for t in ids}
    labels = read_labels(listed[predict.type].table, predict, len(ids[predict.type]), notes) if predict else None
    edges = _edges(links, ids, mapping, notes)
    if mapping.merge_reverses:
        edges = _without_reverses(edges, notes)
    return Graph(mapping.name or name, nodes, edges, labels, mapping.description, mapping.credit, tuple(notes))


def _survey(tables: Mapping[str, Table], mapping: TableMapping) -> list[str]:
    used = mapping.by_table()
    for key in used:
        if key not in tables:
            raise unknown("table", key, tables)
    notes = [note for key in used for note in tables[key].notes]
    unused = (table for key, table in tables.items() if key not in used and key not in mapping.ignore)
    return notes + [f"{table.origin} was left out: it is mapped neither to nodes nor to edges." for table in unused]


def _keys(table: Table, header: str) -> pd.Series:
    keys = table.text(header)
    for row in keys.index[keys.isna()][:1]:
        raise table.error(row, f"{header!r} is empty. Fill it in or remove the row.")
    return keys


def _ends_with_totals(table: Table) -> bool:
    """A last row of "Total", then only figures and gaps."""
    if table.rows.empty or table.rows.shape[1] < 3:
        return False
    first, *rest = as_text(table.rows.iloc[-1]).fillna("")
    figures = all(re.fullmatch(r"[\d\W]*", cell) for cell in rest)
    return plain(first).rstrip(":") in ("total", "totals", "sum", "grand_total") and figures and "" in rest


def _node_rows(entry: NodeTable, table: Table, notes: list[str]) -> _NodeRows:
    if _ends_with_totals(table):
        notes.append(f"{table.origin}: row {table.rows.index[-1]} holds totals and was left out.")
        table = replace(table, rows=table.rows.iloc[:-1])
    header = table.find("id") if entry.id is None else entry.id
    if not header:
        if twins := table.rows.astype("str").duplicated().sum():
            notes.append(f"{table.origin}: {twins:,} row(s) repeat another exactly. With no id, each is its own node.")
        return _NodeRows(entry, table, pd.Series(np.arange(len(table.rows)) + 1, table.rows.index).astype("str"))
    ids = _keys(table, header)
    if ids.nunique() < len(ids):
        repeated = ids.duplicated(keep=False)
        distinct = table.rows[repeated].apply(as_text).drop_duplicates().index
        for row in distinct[ids[distinct].duplicated()][:1]:
            first = ids.index[ids == ids[row]][0]
            raise table.error(row, f"the id {ids[row]!r} is also in row {first}, with other values. Change one id.")
        kept = ~ids.duplicated()
        notes.append(f"{table.origin}: {(~kept).sum():,} repeated row(s) were merged.")
        table, ids = replace(table, rows=table.rows[kept]), ids[kept]
    return _NodeRows(entry.model_copy(update={"id": table.require(header)}), table, ids)


def _what_to_predict(mapping: TableMapping, listed: Mapping[str, _NodeRows]) -> Predict | None:
    predict = mapping.predict
    if predict is None:
        labelled = [
            node_type
            for node_type, rows in listed.items()
            if (found := rows.table.find("label")) and found not in rows.entry.columns
            if rows.table.rows[found].notna().any() and rows.table.text(found).notna().any()
        ]
        if len(labelled) > 1:
            raise InputError(f"{' and '.join(labelled)} each have a label column. Choose the type to predict.")
        if not labelled:
            return None
        predict = Predict(type=labelled[0])
    if predict.type not in listed:
        raise unknown("node table for the type", predict.type, listed)
    table = listed[predict.type].table
    split = table.find("split") if predict.split is None else predict.split
    if predict.split is None and split in (*listed[predict.type].entry.columns, table.require(predict.column)):
        split = None
    return predict.model_copy(update={"column": table.require(predict.column), "split": split and table.require(split)})


def _edge_rows(entry: EdgeTable, table: Table, notes: list[str]) -> _EdgeRows:
    ends = table.require(entry.source), table.require(entry.target)
    if others := [header for header in table.rows.columns if header not in ends]:
        notes.append(f"{table.origin}: edges carry no attributes, so {', '.join(map(repr, others))} was left out.")
    relation = Relation(entry.source_type, entry.relation, entry.target_type)
    return _EdgeRows(relation, table, _keys(table, ends[0]), _keys(table, ends[1]))


def _link_columns(rows: _NodeRows, predict: Predict | None, notes: list[str]) -> list[_EdgeRows]:
    found = []
    for link in rows.entry.links:
        if predict and (predict.type, predict.column) == (rows.entry.type, rows.table.require(link.column)):
            notes.append(f"{rows.table.origin}: {link.column!r} is being predicted, so it links no nodes.")
            continue
        targets = split_cells(rows.table, link.column, link.separator)
        relation = Relation(rows.entry.type, link.relation or f"has_{link.type}", link.type)
        found.append(_EdgeRows(relation, rows.table, rows.ids.loc[targets.index], targets))
    return found


def _all_ids(listed: Mapping[str, _NodeRows], links: list[_EdgeRows], mapping: TableMapping) -> dict[str, pd.Index]:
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
        for twin in named[named.map(spelling).duplicated()][:1]:
            notes.append(
                f"Some ids, such as {twin!r}, differ from another only in case or a full stop. They stay apart."
            )
        return Nodes(ids, ids)
    entry, table = rows.entry, rows.table
    name = table.find("name") if entry.name is None else entry.name and table.require(entry.name)
    names = pd.Index(table.text(name).fillna(rows.ids)).append(ids[len(rows.ids) :]).rename(None) if name else ids
    chosen = {table.require(header): kind for header, kind in entry.columns.items()}
    spoken_for = {entry.id, name, *(table.require(link.column) for link in entry.links)} - chosen.keys()
    if predict and predict.type == entry.type:
        spoken_for |= {predict.column, predict.split}
    columns = {}
    for header in table.rows.columns:
        if header in spoken_for or (kind := chosen.get(header) or guess_kind(table, header)) == "ignore":
            continue
        column = read_column(table, header, kind, mapping.decimal)
        columns[header if header in chosen else plain(header)] = _padded(column, len(ids))
    if added := len(ids) - len(rows.ids):
        notes.append(f"{added:,} {entry.type} node(s) that only edges mention were added.")
    return Nodes(ids, names, columns)


def _padded(column: Column, size: int) -> Column:
    if len(column.values) == size:
        return column
    if column.kind == "vector":
        missing = ((0, size - len(column.values)), (0, 0))
        return Column("vector", np.pad(column.values, missing, constant_values=np.nan))
    return Column(column.kind, column.values.reindex(range(size)))


def _edges(links: list[_EdgeRows], ids: Mapping[str, pd.Index], mapping: TableMapping, notes: list[str]) -> dict:
    def positions(end: tuple[str, pd.Series]) -> np.ndarray:
        known = pa.array(ids[end[0]], pa.large_string())
        return pc.index_in(pa.array(end[1], pa.large_string()), value_set=known).fill_null(-1).to_numpy()

    with ThreadPoolExecutor() as pool:  # looking ids up is most of an import's time, and Arrow frees the GIL
        found = pool.map(positions, [end for edges in links for end in edges.ends()])
        pairs = [np.stack([next(found), next(found)]) for _ in links]
    by_relation = defaultdict(list)
    for edges, ends in zip(links, pairs, strict=True):
        lost = (ends < 0).any(axis=0)
        if lost.any():
            at = int(lost.argmax())
            node_type, keys = edges.ends()[int(ends[0, at] >= 0)]
            if mapping.unknown_nodes == "refuse":
                raise edges.table.error(
                    keys.index[at],
                    f"no {node_type} has the id {keys.iloc[at]!r} ({lost.sum():,} edge(s) name unknown nodes). "
                    'Add the node, or set unknown_nodes = "add" or "skip" in the mapping.',
                )
            notes.append(f"{edges.table.origin}: {lost.sum():,} edge(s) to unknown nodes were left out.")
        by_relation[edges.relation].append(ends[:, ~lost] if lost.any() else ends)
    matrices = {}
    for relation, parts in by_relation.items():
        sources, targets = np.hstack(parts)
        matrices[relation] = adjacency(sources, targets, (len(ids[relation.source]), len(ids[relation.target])))
        if repeats := len(sources) - matrices[relation].nnz:
            notes.append(f"{relation}: {repeats:,} repeated edge(s) were merged.")
    return matrices


def _without_reverses(edges: dict, notes: list[str]) -> dict:
    """A metagraph follows a relation either way, so one that only mirrors another would double every pattern."""
    kept: dict = {}
    for relation, matrix in edges.items():
        opposite = (other for other in kept if other[::2] == relation[::-2] and kept[other].nnz == matrix.nnz)
        if mirrored := next((other for other in opposite if not (matrix != kept[other].T).nnz), None):
            notes.append(f"{relation} only reverses {mirrored}, and was merged into it.")
        else:
            kept[relation] = matrix
    return kept
