"""Completed attributes, behind an interface that any model can use.

A model hands ``fill`` a matrix with a row for every node and a node type. It gets that type's rows back,
with those of nodes that lack attributes filled in from nodes that have them.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from metascope.caching import size_of
from metascope.completion.topology import undirected
from metascope.graph.graph import Graph
from metascope.matching.aggregation import Bags

Fill = Callable[[torch.Tensor, str], torch.Tensor]
SamplerRow = tuple[int, str, str, float, float, float]
"""Epoch, node type, heuristic, weight, probability and reward."""


class Sample(NamedTuple):
    """Whose attributes each completed node of one type was given: all arrays but the first are nodes x samples."""

    centres: np.ndarray
    nodes: np.ndarray
    sources: np.ndarray
    attention: np.ndarray


@dataclass(frozen=True, eq=False)
class Filling:
    """A ``Fill`` from samples or neighbour means. With neither, missing attributes stay at zero, their mean.

    For the same attributes, fillings with the same ``key`` are equal. One that will not come again has None.
    """

    spans: Mapping[str, slice]
    key: Hashable = "none"
    samples: Mapping[str, Sample] = field(default_factory=dict)
    means: Mapping[str, tuple[np.ndarray, Bags]] = field(default_factory=dict)

    def __call__(self, values: torch.Tensor, node_type: str) -> torch.Tensor:
        span = self.spans[node_type]
        if node_type in self.means and values.shape[1]:
            missing, completed = self.means[node_type][0], self.means[node_type][1].to(values.device) @ values
        elif node_type in self.samples:
            missing, nodes, _, attention = self.samples[node_type]
            completed = weighted(values, nodes, torch.from_numpy(attention))
        else:
            return values[span]
        return (
            completed
            if len(missing) == span.stop - span.start
            else placed(values[span], missing - span.start, completed)
        )


class Completion:
    """What the fit loop asks of completion. This one has nothing left to learn, so runs can share it."""

    learns = False

    def __init__(self, filling: Filling) -> None:
        self.first = self.filling = filling
        self.heuristics: dict[str, list[str]] = {}
        self.history: list[SamplerRow] = []
        """What the sampler did before the model's first epoch."""

    @property
    def nbytes(self) -> int:
        return size_of([self.first.samples, self.filling.samples])

    def renewed(self, epoch: int) -> bool:
        """Whether it changed ``filling`` for the training after that many epochs."""
        return False

    def live_fill(self) -> Fill | None:
        """``filling``, with gradients to the parameters."""
        return None

    def parameters(self) -> Iterator[nn.Parameter]:
        return iter(())

    def loss(self) -> torch.Tensor | float:
        return 0.0

    def update(self, epoch: int) -> list[SamplerRow]:
        return []


def neighbour_means(graph: Graph, present: np.ndarray) -> Filling:
    means = {}
    for node_type, span in graph.spans.items():
        if len(missing := span.start + np.flatnonzero(~present[span])):
            links = undirected(graph)[missing] @ sparse.diags_array(present, dtype=np.float32)
            means[node_type] = missing, Bags.of(sparse.diags_array(1 / np.maximum(links.sum(axis=1), 1)) @ links)
    return Filling(graph.spans, "mean", means=means)


def weighted(values: torch.Tensor, nodes: np.ndarray, weights: torch.Tensor) -> torch.Tensor:
    indices = torch.from_numpy(nodes).to(values.device)
    return functional.embedding_bag(indices, values, mode="sum", per_sample_weights=weights.to(values.device))


def placed(rows: torch.Tensor, places: np.ndarray, others: torch.Tensor) -> torch.Tensor:
    return rows.index_copy(0, torch.from_numpy(places).to(rows.device), others)
