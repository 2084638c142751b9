"""The mapping that tables suggest by themselves. ``load``, the command line and the Import page all start here.

Whatever a mapping already says is kept, and only the rest is proposed: keys that a database declares
need only arrive as ``id`` and ``links``. The steps are ids, references, join tables, then columns to make nodes of.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

import pandas as pd

from metascope.datasets.columns import guess_kind, split_cells
from metascope.datasets.keys import (
    END_PAIRS,
    ENDS,
    MATCHING,
    Reference,
    declares_links,
    find_id,
    find_reference,
    id_in_use,
    list_separator,
)
from metascope.datasets.mapping import EdgeTable, LinkColumn, NodeTable, TableMapping
from metascope.datasets.naming import is_key, refers_to, subject, type_name, words
from metascope.datasets.tables import NO_KEY, SAMPLE_SIZE, Declared, Table, holds_lists, plain, whole_numbers
from metascope.datasets.timing import with_times
from metascope.errors import unknown

FEWEST_NODES = 20
"""A column with fewer different values says as much as a category, and as nodes they would be huge hubs."""

Tables = Mapping[str, Table]


def propose(tables: Tables, given: TableMapping) -> tuple[TableMapping, list[str]]:
    """The whole mapping, and what was assumed. If names or ``given`` already make edges, none are added.

    A database's declared keys serve all the same, for each table whose entry does not list its links.
    """
    for key in given.by_table():
        if key not in tables:
            raise unknown("table", key, tables)
    tables = {key: table.without_totals() for key, table in tables.items() if key not in given.ignore} | {
        key: tables[key].without_totals() for key in given.by_table()
    }
    assumed: list[str] = []
    mapping = given.with_conventions(tables)
    as_they_come = not mapping.has_edges and not given.nodes
    if (not mapping.has_edges and not given.written_by_save) or declares_links(tables):
        mapping = propose_links(tables, given, assumed)
    edges = [_with_ends(entry, tables[entry.table], assumed) for entry in mapping.edges]
    nodes = [_with_id(entry, tables, mapping, assumed) for entry in mapping.nodes]
    mapping = mapping.model_copy(update={"nodes": nodes, "edges": edges})
    if given.written_by_save:
        return mapping, assumed
    # Where the user has laid out the graph and said nothing of time, dates are plain attributes.
    wanted = as_they_come or given.speaks_of_time or any(table.declared for table in tables.values())
    return with_times(tables, mapping, assumed, wanted=wanted), assumed


def _with_id(entry: NodeTable, tables: Tables, mapping: TableMapping, assumed: list[str]) -> NodeTable:
    if entry.id is not None or tables[entry.table].find("id") or entry.type not in mapping.referred_types:
        return entry
    if found := find_id(entry.table, tables):
        assumed.append(f"{tables[entry.table].origin}: {found!r} is taken as the id.")
    return entry.model_copy(update={"id": found})


def _with_ends(entry: EdgeTable, table: Table, assumed: list[str]) -> EdgeTable:
    """With no source and target, the columns named after the two types serve, or else the only two."""
    headers = list(table.rows.columns)
    if (entry.source, entry.target) != ("source", "target") or table.find("source") or table.find("target"):
        return entry
    sources, targets = ([h for h in headers if refers_to(h, t)] for t in (entry.source_type, entry.target_type))
    if len(sources) == len(targets) == 1 and sources != targets:
        ends = sources + targets
    elif len(headers) == 2 or headers[:2] == ["column 1", "column 2"]:
        turned = sources != targets and (sources == headers[1:] or targets == headers[:1])
        ends = headers[1::-1] if turned or plain(headers[0]) in ("to", "dst", "end") else headers[:2]
    else:
        return entry
    assumed.append(f"{table.origin}: edges are taken to run from {ends[0]!r} to {ends[1]!r}.")
    return entry.model_copy(update={"source": ends[0], "target": ends[1]})


def propose_links(tables: Tables, given: TableMapping, assumed: list[str]) -> TableMapping:
    stated = {entry.table: entry for entry in given.nodes}
    keys = [key for key in tables if key in stated or key not in given.by_table()]
    entries = {key: stated.get(key) or NodeTable(table=key, type=_table_type(key, tables)) for key in keys}
    ids = {k: find_id(k, tables) if e.id is None else e.id and tables[k].require(e.id) for k, e in entries.items()}
    for key, entry in entries.items():
        if entry.id is None and (used := id_in_use(key, ids[key], tables)) != ids[key]:
            entries[key], ids[key] = entry.model_copy(update={"columns": {ids[key]: "ignore"} | entry.columns}), used
    keyed = {key: header for key, header in ids.items() if header}
    references = {
        key: {
            header: found
            for header in _free_columns(entry, tables[key], given)
            if (found := find_reference(key, header, tables, keyed)) and found.share >= MATCHING
        }
        for key, entry in entries.items()
    }
    referred = {found.table for columns in references.values() for found in columns.values()}
    types = {key: entry.type for key, entry in entries.items()}
    nodes, edges = {}, list(given.edges)
    for key, entry in entries.items():
        table, may_join = tables[key], key not in stated and key not in referred
        if may_join and (edge := _join_table(key, table, ids[key], references[key], types, given)):
            edges.append(edge)
            ends = f"{edge.source_type} by {edge.source!r} to {edge.target_type} by {edge.target!r}"
            assumed += [f"{table.origin}: each row is taken as an edge, from {ends}."] * (not table.declared)
        else:
            links = [_link(h, types[found.table], found.separator) for h, found in references[key].items()]
            nodes[key] = _named(entry.model_copy(update={"id": ids[key], "links": entry.links + links}), table)
    if not declares_links(tables):
        for key, entry in nodes.items():
            free = [h for h in _free_columns(entries[key], tables[key], given) if h not in (entry.id, entry.name)]
            pointing = [h for h in free if any(refers_to(h, other) for other in tables if other != key)]
            free = [h for h in free if h not in (*pointing, *references[key]) and type_name(h) not in types.values()]
            links = _values_as_nodes(tables[key], free, list(references[key]), len(tables) == 1)
            nodes[key] = entry.model_copy(update={"links": entry.links + links})
    for key in [key for key in nodes if key not in stated and key not in referred and len(tables) > 1]:
        if tables[key].rows.shape[1] < 2 and not nodes[key].links and not tables[key].find("id"):
            del nodes[key]  # a sheet of remarks
    assumed += [note for key, entry in nodes.items() for note in _told(entry, entries[key], tables[key], types)]
    update = {"nodes": list(nodes.values()), "edges": edges}
    dangling = any(found.share < 1 for columns in references.values() for found in columns.values())
    large = any(references[key] and len(tables[key].rows) > SAMPLE_SIZE for key in entries)  # judged by a sample
    if (dangling or large or declares_links(tables)) and "unknown_nodes" not in given.model_fields_set:
        return given.model_copy(update=update | {"unknown_nodes": "skip"})
    return given.model_copy(update=update)


def _table_type(key: str, tables: Tables) -> str:
    name = PurePosixPath(key).name
    return name if sum(PurePosixPath(other).name == name for other in tables) == 1 else key


def _free_columns(entry: NodeTable, table: Table, given: TableMapping) -> list[str]:
    """Those that the mapping has not spoken for. An entry that lists its links, even as none, has all spoken for."""
    if "links" in entry.model_fields_set:
        return []
    taken = {*map(table.require, entry.columns), table.find("label"), table.find("split")}
    taken.add(entry.time and table.require(entry.time))
    if given.predict and given.predict.type == entry.type and given.predict.split:
        taken.add(table.find(given.predict.split))
    return [header for header in table.rows.columns if header not in taken]


def _link(header: str, node_type: str, separator: str) -> LinkColumn:
    """Two columns with different names are two relations, even to one type: directing is not acting."""
    own = subject(header.replace("/", " "))
    name = "_".join(word for word in words(header) if not word.isdigit()) if own[-1:] in (("by",), ("to",)) else None
    name = name or f"has_{type_name(header) if own else node_type}"
    return LinkColumn(column=header, type=node_type, relation=name, separator=separator)


def likeliest_link(tables: Tables, mapping: TableMapping, key: str, header: str) -> LinkColumn:
    if (found := find_reference(key, header, tables, mapping.id_columns(tables))) and found.share:
        return _link(header, next(e.type for e in mapping.nodes if e.table == found.table), found.separator)
    return _link(header, type_name(header), list_separator(tables[key], header))


def _join_table(
    key: str,
    table: Table,
    own_id: str | None,
    references: Mapping[str, Reference],
    types: Mapping[str, str],
    given: TableMapping,
) -> EdgeTable | None:
    """Rows that only pair two things are edges. With more to say they stay nodes, so that no column is lost."""
    headers = [header for header in table.rows.columns if header != own_id or header in references]
    for pair in END_PAIRS if not own_id else ():
        headers = list(map(table.require, pair)) if all(map(table.find, pair)) else headers
    if len(headers) != 2 or table.find("label") or any(list_separator(table, header) for header in headers):
        return None
    if (own_id and not references.keys() >= set(headers)) or (given.predict and given.predict.type == types[key]):
        return None
    loose = [header for header in headers if header not in references]
    amounts = [h for h in loose if guess_kind(table, h) == "number" and not (is_key(h) or plain(h) in ENDS)]
    if len(types) == 1:  # with nothing else to link, two columns of whole numbers can only be pairs
        amounts = [header for header in amounts if whole_numbers(table.text(header)) is None]
    if amounts or any(guess_kind(table, header) == "date" for header in loose):
        return None
    if len(types) > 1 and any(plain(h) in ENDS or any(refers_to(h, other) for other in types) for h in loose):
        return None
    source, target = (
        types[references[h].table] if h in references else "node" if plain(h) in ENDS else type_name(h) for h in headers
    )
    return EdgeTable(
        table=key, source=headers[0], source_type=source, relation=types[key], target=headers[1], target_type=target
    )


def _named(entry: NodeTable, table: Table) -> NodeTable:
    if entry.name is not None or table.find("name"):
        return entry.model_copy(update={"name": table.find("name") if entry.name is None else entry.name})
    linked = [link.column for link in entry.links]
    for header in (header for header in table.rows.columns if header not in linked):
        last, about = (words(header) or [""])[-1], tuple(word for word in subject(header) if word != "title")
        own = about in ((), ("full",), ("display",), ("original",)) or refers_to(" ".join(about), entry.table)
        if last in ("name", "title") and own and table.text(header).nunique() > 0.7 * len(table.rows):
            wordy = last == "title" and table.text(header)[:2000].str.count(" ").mean() >= 2
            columns = ({header: "text"} if wordy else {}) | entry.columns
            return entry.model_copy(update={"name": header, "columns": columns})
    return entry


def _values_as_nodes(table: Table, headers: list[str], keys: list[str], alone: bool) -> list[LinkColumn]:
    """Columns with many short values that recur."""
    pools: dict[str, list[LinkColumn]] = defaultdict(list)
    for header in headers:
        kind = guess_kind(table, header)
        if kind in ("category", "text") or (is_key(header) and kind != "ignore"):
            pools[type_name(header)].append(_link(header, type_name(header), list_separator(table, header)))
    found = []
    for links in pools.values():
        values = pd.concat([split_cells(table, link.column, link.separator) for link in links])
        values = values[~values.isin(NO_KEY)]
        distinct, header = values.nunique(), links[0].column
        recurring = distinct >= 2 and distinct <= 0.6 * len(values) and values[:2000].str.len().mean() <= 40
        named = is_key(header) or holds_lists(table.rows[header]) or values[:2000].str.contains(r"[^\d\s:.,-]").any()
        shared = len(values) >= (2 if alone or links[0].separator else 4) * distinct
        enough = is_key(header) or (distinct >= FEWEST_NODES and shared)
        if recurring and named and enough and not any(_follows_from(table, header, key) for key in keys):
            found.append((distinct, links))
    found = sorted(found, key=lambda pool: -pool[0])[:20]
    return [link for header in headers for _, links in found for link in links if link.column == header]


def _follows_from(table: Table, header: str, key: str) -> bool:
    """An invoice's billing city only repeats what its customer says."""
    pairs = pd.DataFrame({"key": table.text(key), "value": table.text(header)})[:20_000].dropna()
    return pairs["key"].duplicated().mean() > 0.5 and not pairs.drop_duplicates()["key"].duplicated().any()


def _told(entry: NodeTable, before: NodeTable, table: Table, types: Mapping[str, str]) -> Iterator[str]:
    declared = table.declared or Declared(None, {})
    guessed = entry.id and before.id is None and plain(entry.id) != "id" and entry.id != declared.id
    parts = [f"{entry.id!r} is the id"] if guessed else []
    parts += [f"{entry.name!r} is the name"] if entry.name and not before.name and plain(entry.name) != "name" else []
    for link in (link for link in entry.links if link.column not in declared.references and link not in before.links):
        split = f", split at {link.separator!r}," if link.separator else ""
        does = "refers to" if link.type in types.values() else "makes nodes of type"
        stray = " (it looks like a key, but no table is known to hold its ids)" * is_key(link.column)
        parts.append(f"{link.column!r}{split} {does} {link.type}" + stray * (link.type not in types.values()))
    if parts:
        yield f"{table.origin}: it is assumed that {'; '.join(parts)}."
