"""A metagraph (Meta-GNN, Def. 2): a small typed pattern with a target node and a context node."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from metascope.errors import InputError, invalid
from metascope.graph.schema import Schema
from metascope.metagraphs import notation
from metascope.metagraphs.checking import checked
from metascope.metagraphs.conditions import Condition, filter_of
from metascope.metagraphs.origin import Origin
from metascope.metagraphs.pattern import Link, Node, check_shape, resolve_link, tidy_links
from metascope.metagraphs.roles import symmetry
from metascope.metagraphs.shape import EITHER, OUT, Shape

PLAIN, WITH_CONDITIONS, WITH_ORIGIN = FORMAT_VERSIONS = 1, 2, 3
"""Each is stored in the lowest version that holds it. A release that would drop a part refuses that version."""


def format_version(*, conditions: bool, origin: Origin | None) -> int:
    return WITH_ORIGIN if origin else WITH_CONDITIONS if conditions else PLAIN


@dataclass(frozen=True)
class Metagraph:
    """Make one with ``parse`` or ``build``. An ``induced`` one allows no extra edges among its nodes.

    >>> from metascope import Relation, Schema
    >>> schema = Schema(("paper", "author"), (Relation("paper", "written_by", "author"),))
    >>> two = Metagraph.parse("(p:paper)--(a:author), (p)--(b:author)", schema)
    >>> [sorted(role) for role in two.roles], two.automorphisms
    ([['a', 'b']], 2)
    """

    nodes: tuple[Node, ...]
    links: tuple[Link, ...]
    target: str
    context: str
    name: str
    induced: bool = False
    origin: Origin | None = field(default=None, compare=False, repr=False)
    """Set by a search. Training keeps the split that it names."""

    def __post_init__(self) -> None:
        check_shape(self.nodes, self.links, self.target, self.context)
        object.__setattr__(self, "nodes", tuple(n._replace(conditions=tuple(n.conditions or ())) for n in self.nodes))
        object.__setattr__(self, "links", tidy_links(self.nodes, self.links))

    @classmethod
    def parse(cls, text: str, schema: Schema, *, name: str | None = None, induced: bool = False) -> "Metagraph":
        nodes, links, target, context, says_induced = notation.read(text, schema)
        return cls.build(
            nodes, links, schema, target=target, context=context, name=name, induced=induced or says_induced
        )

    @classmethod
    def build(
        cls,
        nodes: Iterable[Node],
        links: Iterable[Link],
        schema: Schema,
        *,
        target: str | None = None,
        context: str | None = None,
        name: str | None = None,
        induced: bool = False,
    ) -> "Metagraph":
        """A metagraph checked against the schema. Without a name, it is named after its types."""
        nodes = tuple(Node(*node) for node in nodes)
        names = [node.name for node in nodes]
        target = target or next(iter(names), "")
        context = context or notation.last_other(names, target)
        drawn = cls(nodes, tuple(Link(*link) for link in links), target, context, "", induced)
        drawn = drawn._on(schema, spelling=True)
        return replace(drawn, name=name or notation.summarise(drawn._parts, schema))

    def on(self, schema: Schema) -> "Metagraph":
        """This metagraph as the schema reads it, or an ``InputError`` that names the node or link."""
        return self._on(schema, spelling=False)

    def _on(self, schema: Schema, *, spelling: bool) -> "Metagraph":
        for node in self.nodes:
            schema.require_type(node.type)
        nodes = {node.name: checked(schema, node, spelling=spelling) for node in self.nodes}
        links = [resolve_link(schema, nodes[a], nodes[b], name, way) for a, name, b, way in self.links]
        tidy = tidy_links(self.nodes, links)
        if tidy == self.links and not self.conditions:
            return self
        return replace(self, nodes=tuple(nodes.values()), links=tidy)

    @cached_property
    def text(self) -> str:
        return notation.write(self._parts)

    def __str__(self) -> str:
        return self.text

    @cached_property
    def types(self) -> dict[str, str]:
        """Each node's type, by name, the target first. ``shape`` numbers the nodes in this order."""
        return {node.name: node.type for node in sorted(self.nodes, key=lambda node: node.name != self.target)}

    @cached_property
    def conditions(self) -> dict[str, tuple[Condition, ...]]:
        """Those of each node that has any, by name."""
        return {node.name: tuple(node.conditions) for node in self.nodes if node.conditions}

    @property
    def target_type(self) -> str:
        return self.types[self.target]

    @cached_property
    def shape(self) -> Shape:
        place = list(self.types).index
        links = ((place(a), place(b), ((name, OUT if way else EITHER),)) for a, name, b, way in self.links)
        filters = ((place(name), filter_of(conditions)) for name, conditions in self.conditions.items())
        return Shape.of(self.types.values(), links, filters)

    @cached_property
    def canonical(self) -> tuple[Shape, tuple[int, ...]]:
        return self.shape.canonical()

    @cached_property
    def roles(self) -> list[frozenset[str]]:
        """The sets of nodes that a symmetry can exchange, in the order of their first node."""
        names = list(self.types)
        return [frozenset(names[i] for i in role) for role in symmetry(self.shape).roles]

    @property
    def role_types(self) -> list[str]:
        return [self.types[min(role)] for role in self.roles]

    @property
    def role_names(self) -> list[str]:
        """A caption for each role, such as ``author (a, b)``."""
        return [f"{self.types[min(role)]} ({', '.join(sorted(role))})" for role in self.roles]

    @property
    def automorphisms(self) -> int:
        return symmetry(self.shape).automorphisms

    @cached_property
    def key(self) -> str:
        """The same for all drawings with the same instances and roles, whatever their names and context."""
        types, links, filters = self.canonical[0]
        return hashlib.sha256(repr((types, links, self.induced, *filters)).encode()).hexdigest()[:16]

    def to_dict(self) -> dict[str, Any]:
        """The stored form, fit for JSON."""
        return {
            "version": format_version(conditions=bool(self.conditions), origin=self.origin),
            "name": self.name,
            "nodes": [_stored(node) for node in self.nodes],
            "links": [link._asdict() for link in self.links],
            "target": self.target,
            "context": self.context,
            "induced": self.induced,
            **({"origin": TypeAdapter(Origin).dump_python(self.origin)} if self.origin else {}),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Metagraph":
        if not isinstance(stored, Mapping) or stored.get("version") not in FORMAT_VERSIONS:
            raise InputError(
                f"This is not a metagraph in format version {PLAIN} to {WITH_ORIGIN}. "
                "If a newer Metascope saved it, upgrade to open it."
            )
        try:
            return TypeAdapter(cls).validate_python(stored)
        except ValidationError as error:
            raise invalid("The stored metagraph is damaged", error) from None

    @property
    def _parts(self) -> notation.Parts:
        return notation.Parts(self.nodes, self.links, self.target, self.context, self.induced)


def _stored(node: Node) -> dict[str, Any]:
    conditions = {"conditions": [each.to_dict() for each in node.conditions]} if node.conditions else {}
    return {"name": node.name, "type": node.type, **conditions}
