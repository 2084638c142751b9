"""A dataset's set of drawings: what the gallery shows and changes. Every change is saved at once."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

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
        return self.metagraph.name if self.metagraph else self.drawing.title

    @property
    def pattern(self) -> object:
        """Equal for two drawings of one metagraph."""
        return self.metagraph.key if self.metagraph else (self.drawing.nodes, self.drawing.links)


class DrawingSet:
    def __init__(self, graph: ms.Graph) -> None:
        self.graph, self.workspace = graph, ms.Workspace()
        self.stored = {drawing.id: drawing for drawing in self.workspace.drawings(graph.name)}
        if graph.labels and not self.workspace.has_had_drawings(graph.name):
            for number, metagraph in enumerate(ms.default_metagraphs(graph)):
                # Fixed ids, so that two tabs opening a new dataset together make one set.
                self.save(ms.Drawing.of(metagraph).but(id=f"{number:02x}", colour=number))

    @property
    def present(self) -> dict[str, ms.Drawing]:
        return {drawing.id: drawing for drawing in self.stored.values() if not drawing.deleted}

    @property
    def entries(self) -> list[Entry]:
        return [Entry.of(drawing, self.graph) for drawing in self.present.values()]

    @property
    def in_use(self) -> list[ms.Metagraph]:
        return [entry.metagraph for entry in self.entries if entry.metagraph and entry.drawing.enabled]

    @property
    def last_deleted(self) -> ms.Drawing | None:
        deleted = (drawing for drawing in self.stored.values() if drawing.deleted)
        return max(deleted, key=lambda drawing: self.workspace.saved_at(self.graph.name, drawing), default=None)

    def save(self, drawing: ms.Drawing) -> None:
        self.workspace.save_drawing(self.graph.name, drawing)
        self.stored[drawing.id] = drawing

    def require(self, drawing_id: str) -> ms.Drawing:
        if drawing_id not in self.present:
            raise ms.InputError("That drawing has been deleted, so nothing was changed.")
        return self.stored[drawing_id]

    def twin_of(self, drawing: ms.Drawing) -> ms.Drawing | None:
        pattern = Entry.of(drawing, self.graph).pattern
        twins = [entry.drawing for entry in self.entries if entry.pattern == pattern]
        return max(twins, key=lambda twin: twin.enabled, default=None)

    def add(self, drawing: ms.Drawing, new_id: str | None = None) -> str:
        """Given its ``new_id``, adding it again does nothing."""
        new_id = new_id or ms.Drawing().id
        if new_id not in self.stored:
            colour = palette.least_used(other.colour for other in self.present.values())
            self.save(drawing.but(id=new_id, colour=colour, deleted=False))
        return new_id

    def change(self, drawing_id: str, **changes: object) -> None:
        if (changed := self.require(drawing_id).but(**changes)) != self.stored[drawing_id]:
            self.save(changed)

    def edit(self, drawing_id: str, seen: dict[str, Any], wanted: dict[str, Any]) -> str:
        """Returns the id of what holds the edit: a copy, if the drawing is no longer as it was seen."""
        drawing = self.stored.get(drawing_id, ms.Drawing())
        if drawing_id in self.present and drawing in (drawing.but(**seen), drawing.but(**wanted)):
            self.change(drawing_id, **(self._renaming(drawing, wanted) | wanted))
            return drawing_id
        return self.add(self.copy_of(drawing).but(**(self._renaming(drawing, wanted) | wanted)))

    def copy_of(self, drawing: ms.Drawing) -> ms.Drawing:
        return drawing if drawing.name in ("", self._in_words(drawing)) else drawing.but(name=f"{drawing.name} copy")

    def _renaming(self, drawing: ms.Drawing, wanted: dict[str, Any]) -> dict[str, Any]:
        """A name that describes the pattern must follow an edit."""
        described = drawing.name and drawing.name == self._in_words(drawing)
        return {"name": self._in_words(drawing.but(**wanted))} if described else {}

    def _in_words(self, drawing: ms.Drawing) -> str:
        metagraph = Entry.of(drawing, self.graph).metagraph
        return ms.spoken_name(metagraph, self.graph) if metagraph else ""

    def switch_on(self, drawing: ms.Drawing) -> str:
        """Add it, or switch on the drawing that has its pattern, which takes on its origin. Returns the id."""
        if (twin := self.twin_of(drawing)) is None:
            return self.add(drawing)
        self.change(twin.id, enabled=True, origin=drawing.origin or twin.origin)
        return twin.id

    def forget_origins(self) -> None:
        for drawing in self.present.values():
            if drawing.enabled:
                self.change(drawing.id, origin=None)

    def add_new(self, drawings: Sequence[ms.Drawing]) -> int:
        """Add those whose pattern is not here yet, and return their number."""
        return len([self.add(drawing) for drawing in drawings if not self.twin_of(drawing)])

    def replace_with(self, drawings: Sequence[ms.Drawing]) -> int:
        """Make the set exactly these. Returns how many went to the bin."""
        leaving = self.present
        for drawing in drawings:
            same = [other.id for other in leaving.values() if drawing.but(id=other.id, colour=other.colour) == other]
            if same:
                del leaving[same[0]]
            else:
                self.save(drawing.copied(deleted=False))
        for drawing_id in leaving:
            self.change(drawing_id, deleted=True)
        return len(leaving)

    def blank(self) -> ms.Drawing:
        node_type = self.graph.labels.node_type if self.graph.labels else self.graph.schema.node_types[0]
        name = (node_type[0].lower() if node_type[0].isalpha() else "n") + "1"
        return ms.Drawing().but(nodes=[{"name": name, "type": node_type, "x": 0.16, "y": 0.46}], target=name)


_editing = threading.Lock()


@contextmanager
def editing(graph: ms.Graph) -> Iterator[DrawingSet]:
    """The set as it is on disk, which no other tab changes meanwhile."""
    with _editing:
        yield DrawingSet(graph)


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
