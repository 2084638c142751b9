"""All types' attributes in one space, as sparse terms and as a few dense dimensions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy import sparse

from metascope.caching import cached, size_of
from metascope.features.directions import Terms, joint_directions
from metascope.fitted import Array, Fitted
from metascope.graph.encoding import Attributes, Encoder, encode
from metascope.graph.graph import Graph
from metascope.matching.aggregation import Bags

MOST_VALUES = 64_000_000
TARGET_WEIGHT = 4
"""The labelled type's directions count so many times, since its nodes read them all."""
MOST_LEVELS = 24
"""A category with more levels is a wide column, like a text."""


class Evening(Fitted):
    """Centred rows, most of them near unit length. Short rows stay shorter, so a lone number keeps its size."""

    centre: Array
    floor: float

    @classmethod
    def fit(cls, rows: torch.Tensor, softness: float) -> Self:
        """A row shorter than the root of ``softness``, in units of the typical length, is not stretched much."""
        rows = rows[:: max(1, len(rows) // 4096)] if len(rows) else rows.new_zeros(1, rows.shape[1])
        centre = rows.mean(dim=0)
        return cls(centre=centre.numpy(), floor=(rows - centre).square().sum(dim=1).mean().item() * softness + 1e-12)

    def factors(self, rows: torch.Tensor) -> torch.Tensor:
        """What each centred row is multiplied by."""
        return self._factors(rows - rows.new_tensor(self.centre))

    def transform(self, rows: torch.Tensor) -> torch.Tensor:
        rows = rows - rows.new_tensor(self.centre)
        return rows * self._factors(rows)

    def _factors(self, centred: torch.Tensor) -> torch.Tensor:
        return (torch.linalg.vector_norm(centred, dim=1, keepdim=True).square() + self.floor).rsqrt()


class Reduction(Fitted):
    """Each type's encoders, the leading directions of all terms, and each type's scale in them.

    ``hide`` removes the attributes of that share of nodes, chosen by ``seed``, before the directions are fitted.
    """

    encoders: dict[str, dict[str, Encoder]]
    basis: Array
    evenings: dict[str, Evening]
    hide: float
    seed: int

    @classmethod
    def fit(
        cls,
        graph: Graph,
        dimensions: int,
        *,
        use: bool = True,
        hide: float = 0,
        seed: int = 0,
        until: np.datetime64 | None = None,
    ) -> "JointAttributes":
        """Nodes dated after ``until`` are encoded, but nothing is fitted on them."""
        seed = seed if hide else 0
        key = ("attributes", graph.fingerprint, dimensions, use, hide, seed, until)

        target = graph.labels.node_type if graph.labels else None

        def build() -> JointAttributes:
            if until is not None:
                earlier = Graph(graph.name, {t: nodes.until(until) for t, nodes in graph.nodes.items()}, {})
                fitted = cls._fit(earlier, target, dimensions, use, hide, seed).reduction
                return replace(fitted.transform(graph), key=key)
            return replace(cls._fit(graph, target, dimensions, use, hide, seed), key=key)

        return cached(key, build)

    @classmethod
    def _fit(
        cls, graph: Graph, target: str | None, dimensions: int, use: bool, hide: float, seed: int
    ) -> "JointAttributes":
        each = {t: nodes.attributes if use else encode({}, len(nodes)) for t, nodes in graph.nodes.items()}
        whole, present, hidden = _joined(each, hide, seed)
        width = affordable_width(graph, dimensions) if present.any() else 0
        wide = {t: not all(map(is_narrow, found.encoders.values())) for t, found in each.items()}
        weights = {t: TARGET_WEIGHT if t == target else 1 for t in each}
        types = [Terms(each[t].matrix, present[span], wide[t], weights[t]) for t, span in graph.spans.items()]
        basis = joint_directions(types, width)
        dense = _projected(whole, basis)
        evenings = {t: Evening.fit(dense[span][present[span]], 1 / 4) for t, span in graph.spans.items()}
        encoders = {node_type: dict(found.encoders) for node_type, found in each.items()}
        fitted = cls(encoders=encoders, basis=basis.numpy(), evenings=evenings, hide=hide, seed=seed)
        return fitted._finished(graph, whole, dense, present, hidden)

    def transform(self, graph: Graph) -> "JointAttributes":
        each = {t: encode(nodes.columns, len(nodes), self.encoders[t]) for t, nodes in graph.nodes.items()}
        whole, present, hidden = _joined(each, self.hide, self.seed)
        return self._finished(graph, whole, _projected(whole, torch.tensor(self.basis)), present, hidden)

    def _finished(
        self,
        graph: Graph,
        whole: sparse.csr_array,
        dense: torch.Tensor,
        present: np.ndarray,
        hidden: np.ndarray,
    ) -> "JointAttributes":
        factors = torch.zeros(graph.size, 1)
        for node_type, span in graph.spans.items():
            if (evening := self.evenings[node_type]).centre.any() or present[span].any():
                factors[span] = evening.factors(dense[span])
                dense[span].sub_(torch.tensor(evening.centre)).mul_(factors[span])
        truth, attributed = dense[hidden], {t: int(present[span].sum()) for t, span in graph.spans.items()}
        dense[np.flatnonzero(~present)] = 0
        terms = sparse.diags_array(present, dtype=np.float32) @ whole if len(hidden) else whole
        return JointAttributes(self, None, terms, dense, factors[:, 0].numpy(), present, hidden, truth, attributed)


@dataclass(frozen=True, eq=False)
class JointAttributes:
    """A row for every node of the graph, zero where ``present`` is False. Each type has its own terms.

    A row of ``dense`` is ``(terms @ basis - centre) * factor``. ``hidden`` are the nodes whose attributes were
    removed on purpose, and ``truth`` their dense rows. ``key`` stands for the training graph's in the cache.
    """

    reduction: Reduction
    key: tuple | None
    terms: sparse.csr_array
    dense: torch.Tensor
    factors: np.ndarray
    present: np.ndarray
    hidden: np.ndarray
    truth: torch.Tensor
    attributed: dict[str, int]

    @property
    def nbytes(self) -> int:
        return size_of([self.reduction, self.terms, self.dense, self.truth])


def affordable_width(graph: Graph, asked: int) -> int:
    """On a large graph the dense attributes are narrower than asked, to bound their memory."""
    return min(asked, 32 if graph.huge else max(64, MOST_VALUES // graph.size))


def is_narrow(encoder: Encoder) -> bool:
    """Whether summaries can cover the column."""
    return len(encoder.levels) <= MOST_LEVELS if encoder.kind == "category" else encoder.kind in ("number", "date")


def _joined(each: dict[str, Attributes], hide: float, seed: int) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    whole = sparse.csr_array(sparse.block_diag([found.matrix for found in each.values()], "csr"))
    present = np.concatenate([found.present for found in each.values()])
    attributed = np.flatnonzero(present)
    hidden = np.sort(np.random.default_rng(seed).permutation(attributed)[: int(hide * len(attributed))])
    present[hidden] = False
    return whole, present, hidden


def _projected(terms: sparse.csr_array, basis: torch.Tensor) -> torch.Tensor:
    return Bags.of(terms) @ basis if basis.numel() else torch.zeros(terms.shape[0], 0)
