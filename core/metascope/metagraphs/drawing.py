"""A metagraph as it lies on the canvas, finished or not: the form that the workspace stores and files exchange."""

import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError, computed_field

from metascope.errors import InputError, invalid
from metascope.graph.schema import Schema
from metascope.metagraphs.checking import MAX_CONDITIONS, checked
from metascope.metagraphs.conditions import LISTS, Condition
from metascope.metagraphs.layout import tidy_layout
from metascope.metagraphs.metagraph import FORMAT_VERSIONS, PLAIN, Metagraph, format_version
from metascope.metagraphs.origin import Origin
from metascope.metagraphs.pattern import Link, Node, check_shape
from metascope.text_files import guess_encoding

MAX_FILE_BYTES, MAX_IN_FILE = 2_000_000, 200


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class DrawnCondition(_Stored):
    """A ``Condition`` whose dates are ISO texts."""

    column: str
    operator: str
    value: str | bool | float | tuple[str | bool | float, ...]

    @classmethod
    def of(cls, condition: Condition) -> "DrawnCondition":
        values = tuple(str(value) if isinstance(value, date) else value for value in condition.values)
        column, operator, _ = condition
        return cls(column=column, operator=operator, value=values if operator in LISTS else values[0])


class DrawnNode(_Stored):
    """``x`` and ``y`` run from 0 to 1 across the canvas."""

    name: str
    type: str
    x: float = 0.5
    y: float = 0.5
    conditions: tuple[DrawnCondition, ...] = Field((), max_length=MAX_CONDITIONS)

    @classmethod
    def of(cls, node: Node, x: float, y: float) -> "DrawnNode":
        return cls(name=node.name, type=node.type, x=x, y=y, conditions=tuple(map(DrawnCondition.of, node.conditions)))

    @property
    def node(self) -> Node:
        return Node(self.name, self.type, tuple(Condition(c.column, c.operator, c.value) for c in self.conditions))


class DrawnLink(_Stored):
    source: str
    relation: str
    target: str
    directed: bool = True


class Drawing(_Stored):
    """With an empty ``name``, it is named after its types. ``colour`` is a place in the dashboard's palette."""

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
    origin: Origin | None = Field(None, exclude_if=lambda origin: origin is None)
    """Edits and copies keep it, since they build on what the search saw."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def version(self) -> int:
        return format_version(conditions=any(node.conditions for node in self.nodes), origin=self.origin)

    @classmethod
    def of(cls, metagraph: Metagraph) -> "Drawing":
        places = dict(zip(metagraph.types, tidy_layout(metagraph.shape), strict=True))
        return cls(
            name=metagraph.name,
            nodes=tuple(DrawnNode.of(node, *places[node.name]) for node in metagraph.nodes),
            links=tuple(DrawnLink(**link._asdict()) for link in metagraph.links),
            target=metagraph.target,
            context=metagraph.context,
            induced=metagraph.induced,
            origin=metagraph.origin,
        )

    def metagraph(self, schema: Schema) -> Metagraph:
        """Raises an ``InputError`` that says what the drawing still lacks."""
        nodes = [node.node for node in self.nodes]
        links = [Link(**link.model_dump()) for link in self.links]
        marks = {"target": self.target, "context": self.context, "name": self.name}
        return replace(Metagraph.build(nodes, links, schema, **marks, induced=self.induced), origin=self.origin)

    @property
    def finished(self) -> bool:
        """Whether it is one connected pattern, even if the data no longer has its types or relations."""
        nodes = tuple(node.node for node in self.nodes)
        try:
            check_shape(nodes, tuple(Link(**link.model_dump()) for link in self.links), self.target, self.context)
        except InputError:
            return False
        return True

    @property
    def title(self) -> str:
        """What to call it where there is no schema to name it by."""
        return self.name or ("–".join(node.type for node in self.nodes) if self.finished else "Unfinished drawing")

    def but(self, **changes: object) -> "Drawing":
        return parse_drawing(self.model_dump() | changes)

    def copied(self, **changes: object) -> "Drawing":
        return self.but(id=Drawing().id, **changes)


def parse_drawing(stored: object, origin: str = "The drawing") -> Drawing:
    if isinstance(stored, dict) and stored.get("version", PLAIN) not in FORMAT_VERSIONS:
        raise InputError(f"{origin} has format version {stored['version']}. Upgrade Metascope to open it.")
    try:
        return Drawing.model_validate(stored)
    except ValidationError as error:
        raise invalid(origin, error) from None


def load_drawing(file: Path) -> Drawing:
    try:
        stored = json.loads(file.read_bytes())
    except (OSError, ValueError):
        raise InputError(f"{file} is damaged.") from None
    return parse_drawing(stored, str(file))


def write_drawings(drawings: Sequence[Drawing]) -> str:
    """A set of drawings as the text of one file."""
    stored = [drawing.model_dump(exclude={"id", "deleted"}) for drawing in drawings]
    version = max((drawing.version for drawing in drawings), default=PLAIN)
    return json.dumps({"version": version, "metagraphs": stored}, indent=1, ensure_ascii=False)


def read_drawings(text: str | bytes, schema: Schema, origin: str) -> list[Drawing]:
    """What ``write_drawings`` wrote, or text with one metagraph in the notation on each line."""
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{origin} is too large for a file of metagraphs; the limit is {MAX_FILE_BYTES:,} characters.")
    if isinstance(text, bytes):
        encoding = guess_encoding(text) or "cp1252"
        if not encoding.lower().startswith(("utf", "ascii")):
            origin += f" (not UTF-8, so read as {encoding})"
        text = text.decode(encoding, errors="replace").removeprefix("\ufeff")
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
                checked(schema, node.node, spelling=True)
        except InputError as error:
            raise InputError(
                f"{origin}, {'line' if isinstance(entry, str) else 'metagraph'} {number}: {error}"
            ) from None
        drawings.append(drawing.copied())
    return drawings
