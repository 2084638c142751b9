"""Graphs from objects in Python: pandas tables and NetworkX graphs."""

from collections.abc import Mapping

import networkx as nx
import pandas as pd

from metascope.datasets.catalogue import reported
from metascope.datasets.graphml import from_records
from metascope.datasets.mapping import EdgeTable, NodeTable, TableMapping
from metascope.datasets.sources import MappingLike, Source, as_mapping
from metascope.datasets.tables import from_frame
from metascope.errors import InputError
from metascope.graph.graph import Graph


def from_tables(
    nodes: Mapping[str, pd.DataFrame],
    edges: Mapping[tuple[str, str, str], pd.DataFrame] | None = None,
    *,
    name: str = "graph",
    mapping: MappingLike = None,
    predict: tuple[str, str] | None = None,
) -> Graph:
    """A graph from a table per node type and one per (source type, relation, target type).

    The columns are those of the folder format. A node table with no ``id`` column takes its
    ids from its index. In ``mapping``, a node table goes by the name of its type.
    """
    given = as_mapping(mapping)
    tables, node_tables, edge_tables = {}, {entry.table: entry for entry in given.nodes}, []
    for node_type, frame in nodes.items():
        table = from_frame(f"The {node_type} table", frame)
        if not table.find("id") and not (node_type in node_tables and node_tables[node_type].id is not None):
            table = from_frame(table.origin, frame.assign(id=frame.index))
        tables[node_type] = table
        node_tables.setdefault(node_type, NodeTable(table=node_type, type=node_type))
    for relation, frame in (edges or {}).items():
        if isinstance(relation, str) or len(relation) != 3:
            raise InputError(f"Name an edge table (source type, relation, target type), not {relation!r}.")
        key = "__".join(relation)
        tables[key] = from_frame(f"The {' '.join(relation)} table", frame)
        edge_tables.append(EdgeTable(table=key, source_type=relation[0], relation=relation[1], target_type=relation[2]))
    whole = given.overridden_by(TableMapping(nodes=list(node_tables.values()), edges=edge_tables))
    return reported(Source(name, tables, whole, []).graph(predict=predict))


def from_networkx(
    network: nx.Graph,
    type_key: str | None = None,
    *,
    name: str = "graph",
    mapping: MappingLike = None,
    predict: tuple[str, str] | None = None,
) -> Graph:
    """``type_key`` is the node attribute that holds the type. An edge's ``relation`` or ``type`` names its relation."""
    given = as_mapping(mapping).overridden_by(TableMapping.of({"type_key": type_key} if type_key else {}))
    notes: list[str] = []
    edges = [(source, target, network.is_directed(), values) for source, target, values in network.edges(data=True)]
    tables, found = from_records("The NetworkX graph", list(network.nodes(data=True)), edges, given, notes)
    return reported(Source(name, tables, found.overridden_by(given), notes).graph(predict=predict))
