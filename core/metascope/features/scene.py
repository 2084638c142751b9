"""What every node of a graph holds, for the blocks of inputs to read."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import torch

from metascope.caching import cached
from metascope.errors import StopSignal, raise_if_stopped
from metascope.features.evidence import Spreading, TermEvidence, first_votes, second_votes
from metascope.features.filling import Filling
from metascope.features.recency import days_of
from metascope.features.reduction import JointAttributes, Reduction, affordable_width
from metascope.features.topology import Topology
from metascope.features.vocabulary import Vocabulary
from metascope.fitted import Array, Fitted
from metascope.graph.graph import Graph
from metascope.matching.dated import allowance_for, is_dated
from metascope.matching.field import Field, match
from metascope.metagraphs.metagraph import Metagraph
from metascope.spilling import spilled
from metascope.targets.base import Target
from metascope.targets.folds import FOLDS, CrossFitting, Views, folds_of

SignalName = Literal["attributes", "topology", "terms", "labels", "spread labels"]
"""A node's reduced attributes, its place in the graph, and evidence on its terms, on it, and around it."""
TOPOLOGY_WIDTH = 128
FEWER_FOLDS = 3
"""On a huge graph, since every fold's view is spread over all edges."""
T = TypeVar("T")


class LabelSignals(Fitted):
    """Without ``spreading``, a label stays on its node."""

    code: Array
    crossing: CrossFitting
    spreading: Spreading | None
    terms: TermEvidence | None = None


class Signals(Fitted):
    """The steps that all blocks share."""

    node_type: str
    reduction: Reduction
    topology: Topology | None
    labels: LabelSignals | None
    allowance: int | None = None
    """How many instances each dated target may list."""

    def transform(
        self, graph: Graph, metagraphs: Sequence[Metagraph], known: np.ndarray, stop: StopSignal | None = None
    ) -> "Scene":
        """``known`` are the nodes whose labels may be read."""
        return Scene(self, graph, metagraphs, self.reduction.transform(graph), known, stop)


def fit_scene(
    graph: Graph,
    metagraphs: Sequence[Metagraph],
    attributes: JointAttributes,
    target: Target,
    train: np.ndarray,
    *,
    labels: bool,
    spread: bool,
    stop: StopSignal | None = None,
) -> "Scene":
    """Only a graph with no attributes gets topology, which would otherwise pass for them."""
    node_type = target.labels.node_type
    width = affordable_width(graph, TOPOLOGY_WIDTH) if graph.huge else TOPOLOGY_WIDTH
    topology, places = (None, None) if attributes.present.any() or graph.dated else Topology.fit(graph, width)
    signals = Signals(node_type=node_type, reduction=attributes.reduction, topology=topology, labels=None)
    signals = signals.but(allowance=allowance_for(2 * len(train))) if graph.dated else signals
    scene = Scene(signals, graph, metagraphs, attributes, train, stop)
    scene.held |= {} if places is None else {"topology": places}

    def fit_labels() -> tuple[LabelSignals, dict]:
        folds = FEWER_FOLDS if graph.huge else FOLDS
        crossing = CrossFitting.fit(target.coded(train), folds_of(graph.nodes[node_type], folds)[train], folds)
        spreading = Spreading(decay=0.8, steps=7) if spread else None
        fitted = LabelSignals(code=target.code, crossing=crossing, spreading=spreading)
        scene.signals = signals.but(labels=fitted)
        if attributes.terms.nnz and not graph.dated:  # a table of all training labels would hold later ones
            fitted = fitted.but(terms=_term_evidence(scene, spread, target.is_one_hot))
        return fitted, dict(scene.held)

    if labels:
        fitted, held = cached(("labels", scene.label_key, spread), fit_labels)
        scene.signals, scene.held = signals.but(labels=fitted), dict(held)
    return scene


def _term_evidence(scene: "Scene", spread: bool, sharpen: bool) -> TermEvidence:
    terms, known = scene.attributes.terms, scene.stowed(scene.known_labels())[:, :-1]
    around = scene.signal("spread labels")[:, :-1] if spread else None
    first = TermEvidence.fit(terms, scene.without_own_fold(first_votes(known, around, scene.targets)))
    if not sharpen:
        return first
    raise_if_stopped(scene.stop)
    votes = second_votes(known, around, scene.stowed(first.transform(terms)), scene.targets)
    return TermEvidence.fit(terms, scene.without_own_fold(votes))


@dataclass(eq=False)
class Scene:
    """One graph under fitted ``signals``. Each signal has a row for every node, and is computed when first read."""

    signals: Signals
    graph: Graph
    metagraphs: Sequence[Metagraph]
    attributes: JointAttributes
    known: np.ndarray
    stop: StopSignal | None = None
    held: dict[Hashable, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.filling = Filling(self.graph.spans)

    @property
    def targets(self) -> slice:
        """Where the labelled type lies among all nodes."""
        return self.graph.spans[self.signals.node_type]

    @property
    def label_key(self) -> tuple:
        """Stands for the training graph and the labels in use, in the cache."""
        return self.attributes.key, hash(self.known.tobytes())

    @cached_property
    def fields(self) -> list[Field]:
        budgets = (self.signals.allowance if is_dated(self.graph, m.shape) else None for m in self.metagraphs)
        return [match(self.graph, m, budget=b, stop=self.stop) for m, b in zip(self.metagraphs, budgets, strict=True)]

    def present(self, node_type: str) -> np.ndarray:
        return self.attributes.present[self.graph.spans[node_type]]

    def days(self, node_type: str) -> np.ndarray:
        return self.kept(("days", node_type), lambda: days_of(self.graph.nodes[node_type]))

    def fitted_rows(self, node_type: str, most: int) -> np.ndarray:
        """Some of the nodes on which a block's scales are fitted: the training nodes, if it is their type."""
        rows = self.known if node_type == self.signals.node_type else np.arange(len(self.graph.nodes[node_type]))
        return rows[:: 1 + len(rows) // most]

    def latest(self, kind: str, key: Hashable, compute: Callable[[], T]) -> T:
        """Room for one large value of each kind."""
        if self.held.get((kind,), (None,))[0] != key:
            self.held[kind,] = key, compute()
        return self.held[kind,][1]

    def kept(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Until the filling changes."""
        if key not in self.held:
            self.held[key] = self.stowed(compute())
        return self.held[key]

    def stowed(self, value: T) -> T:
        """What is kept for long goes to disk, if the graph is huge."""
        return spilled(value) if self.graph.huge else value

    @cached_property
    def folds(self) -> np.ndarray:
        nodes, labels = self.graph.nodes[self.signals.node_type], self.signals.labels
        return folds_of(nodes, labels.crossing.folds) if labels else folds_of(nodes)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.attributes)

    def reads(self, name: SignalName) -> np.ndarray:
        """Which view of a kind of evidence each target node reads."""
        return self.folds if name == "terms" else self._views.reads

    def complete(self, filling: Filling) -> None:
        """From now on, these are the attributes of nodes that lack their own."""
        self.held = {key: values for key, values in self.held.items() if isinstance(key, str)}
        self.filling = filling

    def signal(self, name: SignalName, width: int | None = None) -> torch.Tensor:
        if name not in self.held:
            raise_if_stopped(self.stop)
            self.held[name] = self.stowed(self._computed(name))
        return self.held[name] if width is None else self.held[name][:, :width]

    def view(self, name: SignalName, view: int) -> torch.Tensor:
        """One view of a kind of evidence. For a few nodes that is several times cheaper than all of them."""
        if name in self.held:
            return self.held[name][:, view]
        return self.kept((name, view), lambda: self._computed(name, slice(view, view + 1))[:, 0])

    def completed(self, name: SignalName, width: int | None, node_type: str) -> torch.Tensor:
        """One type's rows of a signal, flattened, with those of nodes that lack attributes filled in."""
        return self.kept((name, width, node_type), lambda: self.filling(self.signal(name, width).flatten(1), node_type))

    def known_labels(self, views: slice = slice(None)) -> torch.Tensor:
        of_targets = torch.from_numpy(self._views.values[:, views])
        values = torch.zeros(self.graph.size, *of_targets.shape[1:])
        values[self.targets] = of_targets
        return values

    def without_own_fold(self, values: torch.Tensor) -> torch.Tensor:
        """A copy of nodes x views x columns, in which each target node is blank in the view that it reads."""
        values = values.clone()
        values[self.targets][np.arange(len(self.folds)), self.folds % values.shape[1]] = 0
        return values

    @cached_property
    def _views(self) -> Views:
        fitted, labels = self.signals.labels, self.graph.labels
        assert fitted is not None
        coded = labels.matrix[self.known] @ fitted.code if labels else fitted.code[:0]
        return self.stowed(fitted.crossing.transform(self.graph.nodes[self.signals.node_type], self.known, coded))

    def _computed(self, name: SignalName, views: slice = slice(None)) -> torch.Tensor:
        topology, labels = self.signals.topology, self.signals.labels
        if name == "attributes":
            return self.attributes.dense
        if name == "topology" and topology:
            return topology.transform(self.graph)
        assert labels is not None
        if name == "terms" and labels.terms:
            return labels.terms.transform(self.attributes.terms, views)
        if name == "spread labels" and labels.spreading:
            return labels.spreading.transform(self.graph, self.known_labels(views))
        return self.known_labels(views)
