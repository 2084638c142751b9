"""A dataset's set of drawings: what the gallery shows and changes. Every change is saved at once."""

from collections.abc import Iterable
from dataclasses import dataclass

import metascope as ms
from metascope_dashboard import palette


@dataclass(frozen=True)
class Entry:
    """A drawing with its metagraph, or with what keeps it from being one."""

    drawing: ms.Drawing
    metagraph: ms.Metagraph | None
    problem: str = ""

    @classmethod
    def of(cls, drawing: ms.Drawing, graph: ms.Graph) -> "Entry":
        try:
            return cls(drawing, drawing.metagraph(graph.schema))
        except ms.InputError as error:
            return cls(drawing, None, str(error))

    @property
    def name(self) -> str:
        return self.metagraph.name if self.metagraph else self.drawing.name or "Unfinished drawing"


class DrawingSet:
    def __init__(self, graph: ms.Graph) -> None:
        self.graph, self.workspace = graph, ms.Workspace()
        self.stored = {drawing.id: drawing for drawing in self.workspace.drawings(graph.name)}
        if not self.stored and not self.workspace.problems and graph.labels:
            for number, metagraph in enumerate(ms.default_metagraphs(graph)):
                # Fixed ids, so that two tabs opening a new dataset together make one set.
                self.save(ms.Drawing.of(metagraph).but(id=f"{number:02x}", name="", colour=number))

    @property
    def entries(self) -> list[Entry]:
        return [Entry.of(drawing, self.graph) for drawing in self.stored.values() if not drawing.deleted]

    @property
    def in_use(self) -> list[ms.Metagraph]:
        return [entry.metagraph for entry in self.entries if entry.metagraph and entry.drawing.enabled]

    def save(self, drawing: ms.Drawing) -> None:
        self.workspace.save_drawing(self.graph.name, drawing)
        self.stored[drawing.id] = drawing

    def add(self, drawing: ms.Drawing) -> str:
        taken = (other.colour for other in self.stored.values() if not other.deleted)
        self.save(drawing := drawing.copied(colour=palette.least_used(taken), deleted=False))
        return drawing.id

    def change(self, drawing_id: str, **changes: object) -> None:
        if drawing_id in self.stored:
            self.save(self.stored[drawing_id].but(**changes))

    def blank(self) -> ms.Drawing:
        node_type = self.graph.labels.node_type if self.graph.labels else self.graph.schema.node_types[0]
        name = (node_type[0].lower() if node_type[0].isalpha() else "n") + "1"
        return ms.Drawing().but(nodes=[{"name": name, "type": node_type, "x": 0.16, "y": 0.5}], target=name)


def as_drawn(metagraphs: Iterable[ms.Metagraph], graph: ms.Graph | None) -> list[ms.Drawing]:
    """The metagraphs with the colours, and where possible the layouts, that their drawings have."""
    stored = sorted(ms.Workspace().drawings(graph.name), key=lambda d: d.deleted) if graph else []
    entries = [Entry.of(drawing, graph) for drawing in stored if graph]
    found: list[ms.Drawing] = []
    for metagraph in metagraphs:
        alike = [e for e in entries if e.metagraph and e.metagraph.key == metagraph.key]
        twin = min(alike, key=lambda entry: entry.name != metagraph.name, default=None)
        if twin:
            entries.remove(twin)
        taken = [drawing.colour for drawing in (*found, *stored) if not drawing.deleted]
        drawing = twin.drawing if twin else ms.Drawing.of(metagraph).but(colour=palette.least_used(taken))
        found.append(drawing.but(name=metagraph.name, deleted=False, enabled=True))
    return found


def slot_colours(drawings: Iterable[ms.Drawing]) -> dict[str, str]:
    return palette.NEUTRAL | {drawing.name: palette.colour(drawing.colour) for drawing in drawings}
