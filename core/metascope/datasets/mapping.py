"""Which tables and columns make which parts of a graph: the content of ``dataset.toml``."""

import tomllib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from metascope.datasets.tables import Table, plain
from metascope.errors import InputError, invalid
from metascope.graph.attributes import ColumnKind

FORMAT_VERSION = 1


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class LinkColumn(_Section):
    """A column whose values are nodes of another type. Several columns may feed one type."""

    column: str
    type: str = Field(min_length=1)
    relation: str | None = None
    separator: str = "|"


class NodeTable(_Section):
    """A table with a row per node. With ``id = ""``, or no id column, the row's number is its id."""

    table: str
    type: str = Field(min_length=1)
    id: str | None = None
    name: str | None = None
    columns: dict[str, ColumnKind | Literal["ignore"]] = {}
    links: list[LinkColumn] = []


class EdgeTable(_Section):
    table: str
    source_type: str = Field(min_length=1)
    relation: str = Field(min_length=1)
    target_type: str = Field(min_length=1)
    source: str = "source"
    target: str = "target"


class Predict(_Section):
    """The column to predict. ``separator`` splits a cell into several labels; ``""`` never splits."""

    type: str
    column: str = "label"
    separator: str | None = None
    split: str | None = None
    classes: list[str] = []
    multilabel: bool = False


class TableMapping(_Section):
    """Everything is optional: tables that it does not mention are read by their names."""

    version: Literal[1] = 1
    name: str | None = None
    description: str = ""
    credit: str = ""
    decimal: Literal[".", ","] | None = None
    unknown_nodes: Literal["refuse", "add", "skip"] = "refuse"
    merge_reverses: bool = False
    type_key: str | None = None
    ignore: list[str] = []
    predict: Predict | None = None
    nodes: list[NodeTable] = []
    edges: list[EdgeTable] = []

    @classmethod
    def of(cls, values: Mapping[str, Any], origin: str = "The mapping") -> "TableMapping":
        if values.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(f"{origin} has format version {values['version']}. Upgrade Metascope to open it.")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise invalid(origin, error) from None

    @classmethod
    def from_toml(cls, text: str, origin: str = "dataset.toml") -> "TableMapping":
        try:
            return cls.of(tomllib.loads(text), origin)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{origin} is not valid TOML: {error}") from None

    def to_toml(self) -> str:
        return tomli_w.dumps({"version": self.version} | self.model_dump(exclude_defaults=True))

    def by_table(self) -> dict[str, NodeTable | EdgeTable]:
        return {**{entry.table: entry for entry in self.edges}, **{entry.table: entry for entry in self.nodes}}

    def overridden_by(self, other: "TableMapping") -> "TableMapping":
        """``other`` wins where it says anything; its entry for a table replaces only that table's."""
        update = {name: getattr(other, name) for name in other.model_fields_set}
        replaced = {*other.by_table(), *other.ignore}
        update["nodes"] = [entry for entry in self.nodes if entry.table not in replaced] + other.nodes
        update["edges"] = [entry for entry in self.edges if entry.table not in replaced] + other.edges
        return self.model_copy(update=update)

    def with_conventions(self, tables: Mapping[str, Table]) -> "TableMapping":
        """Add the tables whose names say what they are: ``<type>`` and ``<source>__<relation>__<target>``."""
        nodes, edges = list(self.nodes), list(self.edges)
        mentioned = {*self.by_table(), *self.ignore}
        for key, table in tables.items():
            if key in mentioned:
                continue
            path = PurePosixPath(key)
            parts = [part.strip() for part in path.name.split("__")]
            if len(parts) == 3 and all(parts):
                edges.append(EdgeTable(table=key, source_type=parts[0], relation=parts[1], target_type=parts[2]))
            elif plain(path.parent.name) == "nodes":
                nodes.append(NodeTable(table=key, type=path.name, id="id"))
            elif plain(path.parent.name) != "edges" and table.find("id") and not table.find("source"):
                nodes.append(NodeTable(table=key, type=path.name))
        # Paper.csv and paper__cites__paper.csv mean one type.
        spelling = {plain(entry.type): entry.type for entry in nodes} | {entry.type: entry.type for entry in nodes}
        for i, edge in enumerate(edges[len(self.edges) :], len(self.edges)):
            ends = {"source_type": edge.source_type, "target_type": edge.target_type}
            edges[i] = edge.model_copy(
                update={k: spelling.get(v) or spelling.get(plain(v), v) for k, v in ends.items()}
            )
        return self.model_copy(update={"nodes": nodes, "edges": edges})
