"""Attribute completion (Algorithm 3) behind an interface that any model can use.

A model hands ``fill`` a matrix with a row for every node and a node type. It gets that type's rows back,
with those of nodes that lack attributes filled in from nodes that have them.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from metascope.caching import cached
from metascope.completion.bandit import rewards
from metascope.completion.heuristics import candidate_tables
from metascope.completion.reduction import JointAttributes
from metascope.completion.sampler import Draw, TypeSampler
from metascope.completion.topology import embedding, undirected
from metascope.graph.graph import Graph
from metascope.matching.aggregation import Bags
from metascope.metagraphs.metagraph import Metagraph
from metascope.settings import Settings

Fill = Callable[[torch.Tensor, str], torch.Tensor]

BATCH, PRACTICE_NODES, LIVE_NODES, CHUNK = 192, 2048, 1024, 8192
PRACTICE_WIDTH = 64
TUNED_SCHEDULE = (0, 4, 12, 30, 100, 300, 1000)


class Sample(NamedTuple):
    """Whose attributes each completed node of one type was given: all arrays but the first are nodes x samples."""

    centres: np.ndarray
    nodes: np.ndarray
    sources: np.ndarray
    attention: np.ndarray


class Guide(NamedTuple):
    """Class evidence for all nodes: what the labels nearby say, and what its attributes say by other labels."""

    wanted: torch.Tensor
    offered: torch.Tensor


class Completer(nn.Module):
    """Completion by sampling. With no samplers it leaves missing attributes at zero, their mean."""

    embedding: torch.Tensor
    values: torch.Tensor

    def __init__(
        self,
        graph: Graph,
        attributes: JointAttributes,
        settings: Settings,
        metagraphs: Sequence[Metagraph] = (),
        guide: Guide | None = None,
    ) -> None:
        super().__init__()
        self.settings, self.guide, self.spans = settings, guide, graph.spans
        self.samples: dict[str, Sample] = {}
        self.samplers: dict[str, TypeSampler] = {}
        self._rng = np.random.default_rng(settings.seed)
        self._random = self._rng.integers(2**63, size=1, dtype=np.uint64)
        self._live: dict[str, Draw] = {}
        self._guided: dict[str, np.ndarray] = {}
        self._judged: dict[str, list[tuple[Draw, np.ndarray]]] = defaultdict(list)
        self._means: dict[str, tuple[np.ndarray, Bags]] = {}
        if attributes.present.all() or not attributes.present.any() or settings.completion == "none":
            return
        if settings.completion == "mean":
            lacking = (t for t, span in graph.spans.items() if not attributes.present[span].all())
            self._means = {t: _neighbour_mean(graph, t, attributes.present) for t in lacking}
            return
        self.register_buffer("embedding", embedding(graph), persistent=False)
        self.register_buffer("values", attributes.dense[:, :PRACTICE_WIDTH].contiguous(), persistent=False)
        for node_type in graph.spans:
            centres, missing, tables = _candidates(graph, node_type, attributes, settings, metagraphs)
            if tables:
                self.samplers[node_type] = TypeSampler(centres, missing, tables, self.embedding.shape[1], settings)
                if guide:
                    strength = guide.wanted[centres].float().square().sum(dim=1)
                    best = strength.topk(min(PRACTICE_NODES, int(strength.count_nonzero()))).indices
                    self._guided[node_type] = best.numpy()
        self.parts = nn.ModuleList(self.samplers.values())

    def is_due(self, epoch: int) -> bool:
        """Whether to sample anew. The tuned sampler changes less and less, so it waits ever longer."""
        if not self.samplers or self.settings.sampler == "printed":
            return epoch == 0 or (bool(self.samplers) and epoch % self.settings.period == 0)
        return epoch in TUNED_SCHEDULE

    @torch.no_grad()
    def resample(self) -> None:
        self.samples = {}
        for node_type, sampler in self.samplers.items():
            live = np.sort(self._rng.permutation(sampler.missing)[:LIVE_NODES])
            parts = []
            for start in range(0, sampler.missing, CHUNK):
                drawn = sampler.draw(np.arange(start, min(start + CHUNK, sampler.missing)), self._random)
                kept = Draw(*(array[live[live // CHUNK == start // CHUNK] - start] for array in drawn))
                parts.append((drawn.nodes, drawn.sources, sampler(drawn, self.embedding).cpu().numpy(), *kept))
            whole = [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
            self.samples[node_type] = Sample(sampler.centres[: sampler.missing], *whole[:3])
            self._live[node_type] = Draw(*whole[3:])

    def fill(self, values: torch.Tensor, node_type: str, *, live: bool = False) -> torch.Tensor:
        """One type's rows of ``values``. With ``live``, gradients reach the attention through a batch of them."""
        span = self.spans[node_type]
        if node_type in self._means and values.shape[1]:
            missing, completed = self._means[node_type][0], self._means[node_type][1].to(values.device) @ values
        elif node_type in self.samples:
            missing, nodes, _, attention = self.samples[node_type]
            completed = _weighted(values, nodes, torch.from_numpy(attention).to(values.device))
            if live:
                drawn = self._live[node_type]
                weights = self.samplers[node_type](drawn, self.embedding).to(values.device)
                completed[drawn.rows] = _weighted(values, drawn.nodes, weights)
        else:
            return values[span]
        if len(missing) == span.stop - span.start:
            return completed
        return values[span].index_copy(0, torch.from_numpy(missing - span.start).to(values.device), completed)

    def loss(self) -> torch.Tensor | float:
        """How badly fresh samples complete nodes for which something is known.

        Attributed nodes are hidden and compared with their own attributes. Under the guide,
        any node is also compared with the labels around it: for a type that has no
        attributes at all, that is the only truth there is.

        The tuned sampler takes its significance from these samples: attention times the part
        of a value that points towards the truth. By its mere length a random node is as good as any.
        """
        errors = []
        for node_type, sampler in self.samplers.items():
            lessons = [(np.arange(sampler.missing, len(sampler.centres)), self.values, self.values)]
            if self.guide:
                lessons.append((self._guided[node_type], *self.guide))
            for rows, wanted, offered in (lesson for lesson in lessons if len(lesson[0])):
                drawn = sampler.draw(self._batch(rows), self._random)
                weights = sampler(drawn, self.embedding).to(offered.device)
                truth, values = wanted[sampler.centres[drawn.rows]].float(), _rows(offered, drawn.nodes).float()
                errors.append(_squared_error((weights[:, None] @ values)[:, 0], truth).to(self.values.device))
                agreement = weights.detach() * (values @ truth[..., None])[..., 0]
                self._judged[node_type].append((drawn, agreement.cpu().numpy()))
        return sum(errors, 0.0)

    @torch.no_grad()
    def update(self, epoch: int) -> list[tuple[int, str, str, float, float, float]]:
        """Reward the heuristics if the period is over. Rows: epoch, type, heuristic, weight, probability, reward."""
        rows = []
        for node_type, sampler in self.samplers.items() if epoch % self.settings.period == 0 else ():
            earned = np.full(len(sampler.names), np.nan)
            if epoch:
                judged = self._judged.pop(node_type, [])
                if self.settings.sampler == "printed" or not judged:
                    judged = [self._printed_significance(sampler)]
                each = [rewards(s, d.preferences, d.mixture, sampler.lengths[d.rows] > 0) for d, s in judged]
                earned = np.mean(each, axis=0)
                if self.settings.completion == "bandit":
                    sampler.bandit.update(earned)
            states = zip(sampler.names, sampler.bandit.weights, sampler.bandit.probabilities, earned, strict=True)
            rows += [(epoch, node_type, *state) for state in states]
        return rows

    def _printed_significance(self, sampler: TypeSampler) -> tuple[Draw, np.ndarray]:
        """Algorithm 2: a sampled node's attention times the length of its value."""
        drawn = sampler.draw(self._batch(np.arange(sampler.missing)), self._random)
        lengths = torch.linalg.vector_norm(_rows(self.values, drawn.nodes), dim=2)
        return drawn, (sampler(drawn, self.embedding) * lengths).cpu().numpy()

    def _batch(self, rows: np.ndarray) -> np.ndarray:
        return rows if len(rows) <= BATCH else rows[self._rng.integers(len(rows), size=BATCH)]


def _candidates(
    graph: Graph, node_type: str, attributes: JointAttributes, settings: Settings, metagraphs: Sequence[Metagraph]
) -> tuple[np.ndarray, int, dict[str, np.ndarray]]:
    wanted = ("neighbours",) if settings.completion == "attention" else settings.heuristics
    used = tuple(metagraphs) if "metagraphs" in wanted else ()

    def build() -> tuple[np.ndarray, int, dict[str, np.ndarray]]:
        span, allowed = graph.spans[node_type], attributes.present
        missing, attributed = (span.start + np.flatnonzero(allowed[span] == has) for has in (False, True))
        if not len(missing):
            return missing, 0, {}
        if len(attributed):  # other types' attributes lie in other columns, so they cannot stand in for this type's
            allowed = np.zeros_like(allowed)
            allowed[attributed] = True
        centres = np.concatenate([missing, np.random.default_rng(0).permutation(attributed)[:PRACTICE_NODES]])
        return centres, len(missing), candidate_tables(graph, node_type, centres, allowed, wanted, used, settings.seed)

    return cached(("candidates", attributes.key, node_type, wanted, used, settings.seed), build)


def _neighbour_mean(graph: Graph, node_type: str, present: np.ndarray) -> tuple[np.ndarray, Bags]:
    missing = graph.spans[node_type].start + np.flatnonzero(~present[graph.spans[node_type]])
    links = undirected(graph)[missing] @ sparse.diags_array(present, dtype=np.float32)
    return missing, Bags.of(sparse.diags_array(1 / np.maximum(links.sum(axis=1), 1)) @ links)


def _rows(values: torch.Tensor, nodes: np.ndarray) -> torch.Tensor:
    return functional.embedding(torch.from_numpy(nodes).to(values.device), values)


def _weighted(values: torch.Tensor, nodes: np.ndarray, weights: torch.Tensor) -> torch.Tensor:
    indices = torch.from_numpy(nodes).to(values.device)
    return functional.embedding_bag(indices, values, mode="sum", per_sample_weights=weights)


def _squared_error(completed: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """After scaling both batches to unit length: otherwise random nodes, whose mean is zero, would be a safe guess."""
    return 1 - functional.cosine_similarity(completed.ravel(), wanted.ravel(), dim=0)
