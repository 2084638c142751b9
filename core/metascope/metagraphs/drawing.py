"""A metagraph as it lies on the canvas, finished or not: the form that the workspace stores and files exchange."""

import json
import secrets
import time
from collections.abc import Sequence

import networkx as nx
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from metascope.errors import InputError, invalid
from metascope.graph.schema import Schema
from metascope.metagraphs.metagraph import Metagraph
from metascope.metagraphs.pattern import Link, Node
from metascope.metagraphs.shape import Shape

FORMAT_VERSION = 1
MAX_FILE_BYTES, MAX_IN_FILE = 2_000_000, 200


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class DrawnNode(_Stored):
    """``x`` and ``y`` run from 0 to 1 across the canvas."""

    name: str
    type: str
    x: float = 0.5
    y: float = 0.5


class DrawnLink(_Stored):
    source: str
    relation: str
    target: str
    directed: bool = True


class Drawing(_Stored):
    """With an empty ``name``, it is named after its types. ``colour`` is a place in the dashboard's palette."""

    version: int = FORMAT_VERSION
    id: str = Field(default_factory=lambda: f"{time.time_ns():x}{secrets.token_hex(2)}", pattern=r"^[0-9a-f]{1,40}$")
    name: str = ""
    nodes: tuple[DrawnNode, ...] = Field((), max_length=50)
    links: tuple[DrawnLink, ...] = Field((), max_length=500)
    target: str = ""
    context: str = ""
    induced: bool = False
    enabled: bool = True
    deleted: bool = False
    colour: int = Field(0, ge=0)

    @classmethod
    def of(cls, metagraph: Metagraph) -> "Drawing":
        places = dict(zip(metagraph.types, tidy_layout(metagraph.shape), strict=True))
        return cls(
            name=metagraph.name,
            nodes=tuple(DrawnNode(name=n, type=t, x=places[n][0], y=places[n][1]) for n, t in metagraph.nodes),
            links=tuple(DrawnLink(**link._asdict()) for link in metagraph.links),
            target=metagraph.target,
            context=metagraph.context,
            induced=metagraph.induced,
        )

    def metagraph(self, schema: Schema) -> Metagraph:
        """Raises an ``InputError`` that says what the drawing still lacks."""
        nodes = [Node(node.name, node.type) for node in self.nodes]
        links = [Link(**link.model_dump()) for link in self.links]
        marks = {"target": self.target, "context": self.context, "name": self.name}
        return Metagraph.build(nodes, links, schema, **marks, induced=self.induced)

    def but(self, **changes: object) -> "Drawing":
        return parse_drawing(self.model_dump() | changes)

    def copied(self, **changes: object) -> "Drawing":
        return self.but(id=Drawing().id, **changes)


def parse_drawing(stored: object, origin: str = "The drawing") -> Drawing:
    if isinstance(stored, dict) and stored.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{origin} has format version {stored['version']}. Upgrade Metascope to open it.")
    try:
        return Drawing.model_validate(stored)
    except ValidationError as error:
        raise invalid(origin, error) from None


def write_drawings(drawings: Sequence[Drawing]) -> str:
    stored = [drawing.model_dump(exclude={"id", "deleted"}) for drawing in drawings]
    return json.dumps({"version": FORMAT_VERSION, "metagraphs": stored}, indent=1, ensure_ascii=False)


def read_drawings(text: str, schema: Schema, origin: str) -> list[Drawing]:
    """What ``write_drawings`` wrote, or text with one metagraph in the notation on each line."""
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{origin} is too large for a file of metagraphs; the limit is {MAX_FILE_BYTES:,} characters.")
    if text.lstrip().startswith("{"):
        try:
            entries = list(enumerate(json.loads(text)["metagraphs"], 1))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(f"{origin} is not a file of metagraphs that Metascope exported.") from None
    else:
        lines = enumerate(map(str.strip, text.splitlines()), 1)
        entries = [(number, line) for number, line in lines if line and not line.startswith(("#", "//"))]
    if not 0 < len(entries) <= MAX_IN_FILE:
        raise InputError(f"{origin} holds {len(entries)} metagraphs; a file has from 1 to {MAX_IN_FILE}.")
    drawings = []
    for number, entry in entries:
        try:
            drawing = Drawing.of(Metagraph.parse(entry, schema)) if isinstance(entry, str) else parse_drawing(entry)
            for node in drawing.nodes:
                schema.require_type(node.type)
        except InputError as error:
            raise InputError(
                f"{origin}, {'line' if isinstance(entry, str) else 'metagraph'} {number}: {error}"
            ) from None
        drawings.append(drawing.copied())
    return drawings


def tidy_layout(shape: Shape) -> list[tuple[float, float]]:
    """A place for each node: columns by distance from the target, which stands on the left."""
    pattern = nx.Graph([link[:2] for link in shape.links])
    places: dict[int, tuple[float, float]] = {}
    layers = list(nx.bfs_layers(pattern, 0))
    for depth, layer in enumerate(layers):
        # Beside its parents, so that few links cross.
        layer.sort(key=lambda node: (np.mean([places[n][1] for n in pattern[node] if n in places] or [0]), node))
        linked_within = pattern.subgraph(layer).number_of_edges() > 0
        for rank, node in enumerate(layer):
            height = (rank + 0.5) / len(layer)
            bow = 0.9 * (0.25 - (height - 0.5) ** 2) - 0.15 if linked_within and len(layer) > 2 else 0
            width = min(0.76, 0.34 * (len(layers) - 1))
            places[node] = 0.5 + width * (depth / (len(layers) - 1) - 0.5) + bow, 0.46 + (height - 0.5) * 0.92
    return [(round(places[node][0], 3), round(places[node][1], 3)) for node in range(len(shape.types))]
