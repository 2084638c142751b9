"""GraphML, and NetworkX graphs, which have the same shape: nodes and edges with named values."""

import io
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from metascope.datasets.mapping import TableMapping
from metascope.datasets.property_graph import Converted, MixedNodes, by_type, edge_table
from metascope.datasets.tables import Table, as_text, from_frame
from metascope.errors import InputError

TYPE_KEYS = ("type", "node_type", "nodetype", "ntype", "kind", "labels")
RELATION_KEYS = ("relation", "type", "edge_type", "etype", "label")

Node = tuple[Any, dict[str, Any]]
Edge = tuple[Any, Any, bool, dict[str, Any]]


def read_graphml(origin: str, data: bytes, given: TableMapping, notes: list[str]) -> Converted:
    """Nested graphs are flattened. A row number in a message counts the file's nodes, or its edges."""
    names: dict[str, str] = {}
    defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    nodes: list[Node] = []
    edges: list[Edge] = []
    directed: list[bool] = []
    try:
        for event, element in iterparse(io.BytesIO(data), ("start", "end")):
            tag = element.tag.rpartition("}")[2]
            if tag == "hyperedge":
                raise InputError(f"{origin} has hyperedges. Make each a node linked to its members.")
            if tag == "graph" and event == "start":
                directed.append(element.get("edgedefault") != "undirected")
            elif tag == "graph":
                directed.pop()
            elif event == "end" and tag == "key":
                names[element.get("id")] = name = element.get("attr.name") or element.get("id")
                for kind in (kind for kind in defaults if element.get("for", "all") in (kind, "all")):
                    defaults[kind] |= {name: text} if (text := element.findtext("{*}default")) else {}
            elif event == "end" and tag in defaults:
                values = {
                    names.get(d.get("key"), d.get("key")): d.text for d in element.findall("{*}data") if not len(d)
                }
                if tag == "node":
                    nodes.append((element.get("id"), defaults[tag] | values))
                else:
                    way = {"true": True, "false": False}.get(element.get("directed"), all(directed[-1:]))
                    edges.append((element.get("source"), element.get("target"), way, defaults[tag] | values))
                element.clear()
    except DefusedXmlException:
        raise InputError(f"{origin} defines XML entities, which are not expanded. Export it without them.") from None
    except (ParseError, LookupError) as error:
        raise InputError(f"{origin} is not well-formed XML: {error}.") from None
    return from_records(origin, nodes, edges, given, notes)


def from_records(origin: str, nodes: list[Node], edges: list[Edge], given: TableMapping, notes: list[str]) -> Converted:
    if not nodes or not edges:
        raise InputError(f"{origin} has no {'edges' if nodes else 'nodes'}.")
    frame = pd.DataFrame([values for _, values in nodes], range(len(nodes))).rename(columns={"id": "own id"})
    table = from_frame(origin, frame.assign(id=_texts(node for node, _ in nodes)))
    key = table.require(given.type_key) if given.type_key else _first_of(table, TYPE_KEYS)
    if key is None:
        keys = ", ".join(map(repr, frame.columns)) or "none"
        raise InputError(f"{origin}: say which key holds a node's type, as type_key in the mapping. Its keys: {keys}.")
    types = table.text(key).str.lstrip(":").str.split(":").str[0].astype("str")  # Neo4j writes :Person:Actor
    mixed = MixedNodes(Table(origin, table.rows.drop(columns=key)), table.text("id"), types)

    ends = {"from node": _texts(edge[0] for edge in edges), "to node": _texts(edge[1] for edge in edges)}
    values = pd.DataFrame([edge[3] for edge in edges], range(len(edges)))
    links = from_frame(origin, values.assign(**ends, **{"is directed": [edge[2] for edge in edges]}))
    key = _first_of(links, RELATION_KEYS)
    if others := [str(header) for header in values if header != key]:
        notes.append(f"{origin}: edges carry no attributes, so {', '.join(map(repr, others))} was left out.")
    relations = links.text(key).fillna("linked_to") if key else "linked_to"
    typed = edge_table(links, links.text("from node"), links.text("to node"), relations, links.rows["is directed"])
    return by_type([mixed], [typed], given, notes)


def _texts(values: Iterable[Any]) -> pd.Series:
    return as_text(pd.Series([None if value is None else str(value) for value in values], dtype="str"))


def _first_of(table: Table, headers: Iterable[str]) -> str | None:
    return next(filter(None, map(table.find, headers)), None)
