"""Which blocks each slot of Meta-GNN reads. A slot reads only what its name says."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeVar

import pandas as pd
from pydantic import Field

from metascope.features.categories import Categories
from metascope.features.counts import Ages, Count
from metascope.features.directions import ROLE_DIMENSIONS
from metascope.features.evidence import Spreading
from metascope.features.means import INPUT_SIZE, Mean, NodeLabels, TermLabels
from metascope.features.numbers import Numbers
from metascope.features.reach import Own, Role, Wider
from metascope.features.recency import Recency
from metascope.features.reduction import is_narrow
from metascope.features.scene import Scene, SignalName
from metascope.features.slots import EARLIER_LAYER, OWN, WIDER
from metascope.features.summaries import fading, summaries
from metascope.fitted import Fitted
from metascope.settings import Settings

AnyBlock = Annotated[Mean | TermLabels | NodeLabels | Count | Ages | Numbers | Categories, Field(discriminator="kind")]

Narrowed = TypeVar("Narrowed", Role, Own | Role)


class Sizes(NamedTuple):
    """For one kind of reach: the most dimensions that it takes, and the length of each of its blocks."""

    dimensions: int
    mean: float
    terms: float
    labels: float = 0


# The mean over a few nodes' words is noisy, and overfits unless it is narrow and faint.
OWN_SIZES, WIDER_SIZES = Sizes(2048, 2.2, 3), Sizes(256, 3.2, 2.1, 2.1)
ROLE_SIZES, COMPLETED_ROLE_SIZES = Sizes(ROLE_DIMENSIONS, 1.3, 2.1, 3), Sizes(ROLE_DIMENSIONS, 1, 2.1, 3)
COUNT_SIZE = 2.0
FEW = 0.03
"""A smaller share of completed nodes in a type is not worth a block."""


class Slot(Fitted):
    """Something to attend to. Besides its ``blocks``, it reads the earlier layer's output along ``carried``."""

    name: str
    blocks: list[AnyBlock]
    carried: list[Own | Role] = []  # noqa: RUF012  (pydantic copies it)
    metagraph: int | None = None
    """The slot is empty for a node with no instance of this metagraph."""


class Stage(Fitted):
    """One layer's slots for one node type."""

    node_type: str
    slots: list[Slot]


def lay_out(scene: Scene, settings: Settings) -> list[list[Stage]]:
    """For each layer, a stage for every node type that a later layer reads. No block is fitted yet."""
    depth = len(settings.hidden)
    if depth == 1 and any(m.target_type != scene.signals.node_type for m in scene.metagraphs):
        depth = 2  # other types' metagraphs can only act through a second layer
    layers: list[list[Stage]] = []
    needed = [scene.signals.node_type]
    for number in reversed(range(depth)):
        plans = (_Plan(scene, settings, t, first=number == 0, last=number == depth - 1) for t in needed)
        layers.insert(0, [Stage(node_type=plan.node_type, slots=plan.slots()) for plan in plans])
        read = (t for m in scene.metagraphs if m.target_type in needed for t in m.role_types)
        needed = list(dict.fromkeys([*needed, *read]))
    return layers


@dataclass(frozen=True)
class _Plan:
    """Columns enter the first layer, and labels the last: in an earlier one they would return by way of a neighbour."""

    scene: Scene
    settings: Settings
    node_type: str
    first: bool
    last: bool

    def slots(self) -> list[Slot]:
        itself = Own(node_type=self.node_type, completed=self.settings.completion != "none")
        carried: list[Own | Role] = [] if self.first else [itself]
        own = Slot(name=OWN if self.first else EARLIER_LAYER, blocks=list(self._own(itself)), carried=carried)
        wider = Slot(name=WIDER, blocks=list(self._wider()))
        drawn = [self._drawn(i) for i, m in enumerate(self.scene.metagraphs) if m.target_type == self.node_type]
        if self.settings.recipe.own_slot:
            return [slot for slot in (own, wider, *drawn) if slot.blocks or slot.carried] or [own]
        shared = own.blocks + wider.blocks
        printed = [s.but(blocks=shared + s.blocks, carried=carried + s.carried, metagraph=None) for s in drawn]
        return printed or [own.but(name=OWN, blocks=shared)]

    def _own(self, reach: Own) -> Iterator[AnyBlock]:
        if not (self.settings.recipe.own_slot and self._bare):  # its place in the graph is no attribute of a node's own
            yield from self._columns(reach, OWN_SIZES)

    def _wider(self) -> Iterator[AnyBlock]:
        if not (self.settings.smoothing and self.last and self.scene.graph.edge_count):
            return
        here, labels = Own(node_type=self.node_type), self.scene.signals.labels
        smoothed = Wider(node_type=self.node_type, spreading=Spreading(decay=0.9, steps=6), parts=2)
        yield self._mean(here if self._bare else smoothed, WIDER_SIZES)
        if labels and labels.terms:
            reach = Wider(
                node_type=self.node_type, spreading=Spreading(decay=0.8, steps=4), parts=labels.crossing.folds
            )
            yield TermLabels(reach=reach, size=WIDER_SIZES.terms)
        if labels:
            yield NodeLabels(reach=here, signal="spread labels", size=WIDER_SIZES.labels)

    def _drawn(self, number: int) -> Slot:
        metagraph, recipe = self.scene.metagraphs[number], self.settings.recipe
        roles = tuple(range(len(metagraph.roles)))
        whole = Role(node_type=self.node_type, metagraph=number, roles=roles, echoes=not recipe.own_slot)
        reaches = [whole.but(roles=(role,)) for role in roles] if self.settings.roles else [whole]
        blocks: list[AnyBlock] = [Count(reach=whole, size=COUNT_SIZE)] if recipe.summaries and self.last else []
        for reach in reaches:
            attributed = self._bare or any(self._missing(node_type) < 1 for node_type in reach.types_read(self.scene))
            sizes = ROLE_SIZES if attributed else COMPLETED_ROLE_SIZES
            blocks += self._columns(reach.but(completed=self.settings.completion != "none"), sizes)
            blocks += self._labels(reach, sizes)
        return Slot(name=metagraph.name, blocks=blocks, carried=[] if self.first else [*reaches], metagraph=number)

    def _columns(self, reach: Own | Role, sizes: Sizes) -> Iterator[AnyBlock]:
        """Numbers and categories as they are; texts, vectors and completed nodes through the reduced attributes."""
        labels, types = self.scene.signals.labels, reach.types_read(self.scene)
        summarised, completed = self.settings.recipe.summaries, reach.completed and max(map(self._missing, types)) > FEW
        blurred = self._bare or completed or any(map(self._blurred, types))
        if self.first and (blurred or not summarised) and (self.scene.signals.topology or not self._bare):
            yield self._mean(reach, sizes)
        for node_type in dict.fromkeys(types) if self.first and summarised else ():
            yield from summaries(self.scene, self._narrowed(reach, node_type))
        if self.last and blurred and labels and labels.terms:
            yield TermLabels(reach=reach, size=sizes.terms)

    def _narrowed(self, reach: Narrowed, node_type: str) -> Narrowed:
        if isinstance(reach, Role):
            types = self.scene.metagraphs[reach.metagraph].role_types
            reach = reach.but(roles=tuple(role for role in reach.roles if types[role] == node_type))
        return reach.but(completed=False)

    def _mean(self, reach: Own | Role | Wider, sizes: Sizes) -> Mean:
        signal: SignalName = "topology" if self._bare else "attributes"
        reach, dimensions = reach.but(completed=reach.completed and not self._bare), self.scene.signal(signal).shape[1]
        if not self.settings.recipe.even_blocks:
            return Mean(reach=reach, signal=signal, dimensions=dimensions, even=False, size=INPUT_SIZE)
        return Mean(
            reach=reach, signal=signal, dimensions=min(dimensions, sizes.dimensions), even=True, size=sizes.mean
        )

    def _labels(self, reach: Role, sizes: Sizes) -> Iterator[AnyBlock]:
        """Those on the role's nodes, and those that have spread to them."""
        labels, labelled = self.scene.signals.labels, self.scene.signals.node_type
        if not self.last or labels is None:
            return
        if labelled in reach.types_read(self.scene):
            for known in self._once_known(self._narrowed(reach, labelled)):
                yield NodeLabels(reach=known, signal="labels", size=sizes.labels / 2)
        if labels.spreading:
            yield NodeLabels(reach=reach, signal="spread labels", size=sizes.labels)

    def _once_known(self, reach: Role) -> list[Role]:
        """A dated node's label is read only once its horizon has gone by."""
        if not self.scene.graph.dated:
            return [reach]
        delay = self.scene.graph.require_labels().horizon / pd.Timedelta(days=1)  # type: ignore[operator]
        return [
            reach.but(recency=Recency(half_life=h, delay=delay)) for h in (None, *(fading(self.scene, reach) or ()))
        ]

    def _blurred(self, node_type: str) -> bool:
        """Whether the type has a column that summaries do not cover."""
        return not all(map(is_narrow, self.scene.signals.reduction.encoders[node_type].values()))

    def _missing(self, node_type: str) -> float:
        present = self.scene.present(node_type)
        return 1 - present.sum() / max(1, len(present))

    @property
    def _bare(self) -> bool:
        """Whether no node has attributes, so that topology stands in for them."""
        return not self.scene.attributes.present.any()
