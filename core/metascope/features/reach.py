"""Whose values a block of inputs reads: the node's own, those in a role, or those of the wider graph.

Each reach is a linear map from all nodes to the nodes of one type. ``mean`` applies it for all of them, and
``matrix`` gives a few of its rows, for an explanation.
"""

from collections.abc import Callable, Hashable
from typing import Annotated, Literal, TypeAlias

import numpy as np
import torch
from pydantic import Field as Discriminated
from scipy import sparse

from metascope.features.evidence import Spreading
from metascope.features.recency import Recency
from metascope.features.scene import Scene, SignalName
from metascope.fitted import Fitted
from metascope.matching.aggregation import aggregate
from metascope.matching.operators import RoleOperator
from metascope.metagraphs.columns import shape_key

Fill = Callable[[torch.Tensor, str], torch.Tensor]
"""Stands in for the scene's filling within one training step, so that gradients reach the sampler."""
Weights: TypeAlias = sparse.csr_array | np.ndarray
"""Some targets x all nodes. They are dense where a target reads nearly every node."""


class _Reach(Fitted):
    node_type: str
    completed: bool = False
    """Whether nodes that lack attributes are read as completion filled them in."""

    def types_read(self, scene: Scene) -> list[str]:
        return [self.node_type]

    @property
    def role_count(self) -> int:
        return 1

    def key(self, scene: Scene) -> Hashable:
        """What the map depends on, besides the graph and the filling."""
        return self.model_dump_json()

    def matrix(self, scene: Scene, rows: np.ndarray) -> Weights:
        raise NotImplementedError

    def weights(self, scene: Scene, rows: np.ndarray) -> Weights:
        """``matrix``, kept for the latest rows: an explanation asks for it several times."""
        of_rows = scene.latest("weights", rows.tobytes(), dict[str, Weights])
        if (key := self.model_dump_json()) not in of_rows:
            of_rows[key] = self.matrix(scene, rows)
        return of_rows[key]

    def _rows_of(
        self, scene: Scene, node_type: str, name: SignalName, width: int | None, fill: Fill | None
    ) -> torch.Tensor:
        if not self.completed:
            return scene.signal(name, width)[scene.graph.spans[node_type]].flatten(1)
        if fill is None:
            return scene.completed(name, width, node_type)
        return fill(scene.signal(name, width).flatten(1), node_type)

    def holders(self, scene: Scene, node_type: str, nodes: np.ndarray) -> sparse.csr_array:
        """For some nodes of a type, the nodes whose values they hold: themselves, or their donors."""
        ends = np.arange(len(nodes)), scene.graph.spans[node_type].start + nodes
        own = sparse.csr_array((np.ones(len(nodes)), ends), shape=(len(nodes), scene.graph.size))
        mixes = scene.filling.mixes.get(node_type) if self.completed else None
        return own if mixes is None else own + mixes[nodes]


class Own(_Reach):
    kind: Literal["own"] = "own"

    def over(self, scene: Scene, values_of: Callable[[str], torch.Tensor]) -> torch.Tensor:
        return values_of(self.node_type)

    def mean(self, scene: Scene, name: SignalName, width: int | None, fill: Fill | None = None) -> torch.Tensor:
        return self._rows_of(scene, self.node_type, name, width, fill)

    def matrix(self, scene: Scene, rows: np.ndarray) -> sparse.csr_array:
        return self.holders(scene, self.node_type, rows)


class Role(_Reach):
    """The mean over a node's instances of the nodes in some ``roles`` of a metagraph: D^-1 A_k in Eq. 2.

    A role never holds its target, but a completed node in it may have the target among its donors.
    Unless it ``echoes``, that share is taken out again.
    """

    kind: Literal["role"] = "role"
    metagraph: int
    roles: tuple[int, ...]
    echoes: bool = False
    recency: Recency | None = None
    """For a dated target. The mean is then over the members as this weighs them."""

    single: bool = False
    """Whether a training node has at most one member."""

    @property
    def role_count(self) -> int:
        return len(self.roles)

    def operator(self, scene: Scene, role: int) -> RoleOperator:
        whole, recency = scene.fields[self.metagraph].operator(role), self.recency
        if recency is None:
            return whole
        days = scene.days(self.node_type), scene.days(scene.metagraphs[self.metagraph].role_types[role])
        key = self.metagraph, role, recency.half_life, recency.delay
        return scene.latest("weighted", key, lambda: recency.weighted(whole, *days))  # its blocks come in a row

    def types_read(self, scene: Scene) -> list[str]:
        return [scene.metagraphs[self.metagraph].role_types[role] for role in self.roles]

    def key(self, scene: Scene) -> Hashable:
        field = scene.fields[self.metagraph]
        return (
            self.but(metagraph=0).model_dump_json(),
            shape_key(scene.graph, field.metagraph.shape),
            field.metagraph.induced,
            field.exact_roles,
            scene.signals.allowance,
        )

    def over(self, scene: Scene, values_of: Callable[[str], torch.Tensor]) -> torch.Tensor:
        """Given the rows of each node type."""
        pairs = zip(self.roles, self.types_read(scene), strict=True)
        first, *others = (aggregate(self.operator(scene, role), values_of(t), rough=True) for role, t in pairs)
        return sum(others, first)

    def mean(self, scene: Scene, name: SignalName, width: int | None, fill: Fill | None = None) -> torch.Tensor:
        total = self.over(scene, lambda node_type: self._rows_of(scene, node_type, name, width, fill))
        if (echo := self._echo(scene)) is None:
            return total
        return total.addcmul_(echo, scene.signal(name, width)[scene.graph.spans[self.node_type]].flatten(1), value=-1)

    def sums(self, scene: Scene, values: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        """A_k times the ``values`` of one node type, for all targets or for a few ``rows``."""
        if rows is not None:
            return self.members(scene, rows) @ values
        first, *others = (self.operator(scene, role).times(values) for role in self.roles)
        return sum(others, first)

    def members(self, scene: Scene, rows: np.ndarray | None) -> sparse.csr_array:
        """Rows of A_k, for roles of one node type."""
        first, *others = (self.operator(scene, role).matrix(rows) for role in self.roles)
        members = sum(others, first)
        members.eliminate_zeros()
        return members

    def row_work(self, scene: Scene) -> np.ndarray:
        return np.sum([self.operator(scene, role).row_work() for role in self.roles], axis=0)

    def shares(self, scene: Scene, role: int, rows: np.ndarray) -> sparse.csr_array:
        """Rows of D^-1 A_k."""
        operator = self.operator(scene, role)
        shares = sparse.diags_array(operator.scale[rows] * operator.divisor) @ operator.matrix(rows)
        shares.eliminate_zeros()
        return shares

    def matrix(self, scene: Scene, rows: np.ndarray) -> sparse.csr_array:
        total = sparse.csr_array((len(rows), scene.graph.size))
        for role, node_type in zip(self.roles, self.types_read(scene), strict=True):
            shares = self.shares(scene, role, rows)
            members = np.unique(shares.indices)
            total = total + shares[:, members] @ self.holders(scene, node_type, members)
        return self.without_target(scene, total, rows)

    def without_target(self, scene: Scene, weights: sparse.csr_array, targets: np.ndarray) -> sparse.csr_array:
        """Each row of weights over all nodes belongs to one of the ``targets``, and loses its echo."""
        if not self.echoes:
            own = np.repeat(scene.graph.spans[self.node_type].start + targets, np.diff(weights.indptr))
            weights.data[weights.indices == own] = 0
        return weights

    def _echo(self, scene: Scene) -> torch.Tensor | None:
        """The weight with which each target's own values come back to it."""
        span, mixes = scene.graph.spans[self.node_type], scene.filling.mixes
        filled = [(role, t) for role, t in zip(self.roles, self.types_read(scene), strict=True) if t in mixes]
        if self.echoes or not self.completed or not filled or not scene.attributes.present[span].any():
            return None

        def diagonal() -> torch.Tensor:
            echo = sum(self.operator(scene, role).diagonal_with(mixes[t][:, span]) for role, t in filled)
            return torch.tensor(echo, dtype=torch.float32)[:, None]

        return scene.kept(("echo", self.metagraph, self.roles), diagonal)


class Wider(_Reach):
    """What spreads to a target node over all edges.

    Walks return to where they began, and the weight with which they do is too dear to compute. So the target nodes
    are cut into ``parts`` by fold, and a node reads the graph with its own part blanked.
    """

    kind: Literal["wider"] = "wider"
    spreading: Spreading
    parts: int

    def mean(self, scene: Scene, name: SignalName, width: int | None, fill: Fill | None = None) -> torch.Tensor:
        values, part = scene.signal(name, width), scene.folds % self.parts
        if values.ndim == 3:  # evidence, with a view for each part already
            return self.spreading.transform(scene.graph, scene.without_own_fold(values))[scene.targets].flatten(1)
        if not scene.attributes.present[scene.targets].any():
            return self.spreading.transform(scene.graph, values)[scene.targets]
        found = values.new_empty(len(part), values.shape[1])
        for readers in (np.flatnonzero(part == number) for number in range(self.parts)):
            blanked = values.index_fill(0, at := torch.from_numpy(scene.targets.start + readers), 0)
            found[readers] = self.spreading.transform(scene.graph, blanked)[at]
        return found

    def matrix(self, scene: Scene, rows: np.ndarray) -> np.ndarray:
        """Spreading is symmetric, so what reaches a node is what would spread from it."""
        starts, part = torch.zeros(scene.graph.size, len(rows)), scene.folds % self.parts
        starts[scene.targets.start + rows, np.arange(len(rows))] = 1
        weights = self.spreading.transform(scene.graph, starts).numpy()
        weights[scene.targets] *= part[:, None] != part[rows]
        return weights.T


Reach = Annotated[Own | Role | Wider, Discriminated(discriminator="kind")]
