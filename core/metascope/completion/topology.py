"""The graph with its types forgotten: diffusion over it, and each node's topological embedding H."""

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from metascope.caching import cached
from metascope.graph.graph import Graph
from metascope.matching.aggregation import Bags

EMBEDDING_WIDTH = 32
ITERATIONS = 16
REGULARISATION = 0.3
"""Added to every degree, times the mean degree, so that small loose pieces do not take the leading directions."""


def undirected(graph: Graph) -> sparse.csr_array:
    """All edges between all nodes, both ways, in the numbering of ``graph.spans``."""

    def build() -> sparse.csr_array:
        ends = [np.array(matrix.nonzero(), dtype=np.int32) for matrix in graph.edges.values()]
        for pairs, relation in zip(ends, graph.edges, strict=True):
            pairs += np.array(
                [[graph.spans[relation.source].start], [graph.spans[relation.target].start]], dtype=np.int32
            )
        sources, targets = np.hstack(ends)
        one_way = sparse.csr_array((np.ones(len(sources), dtype=bool), (sources, targets)), shape=(graph.size,) * 2)
        return one_way + one_way.T

    return cached(("undirected", graph.structure_fingerprint), build)


def normalised(graph: Graph, regularisation: float = 0.0) -> Bags:
    """D^-1/2 A D^-1/2."""

    def build() -> Bags:
        edges = undirected(graph)
        degrees = np.diff(edges.indptr)
        scale = (np.maximum(degrees + regularisation * degrees.mean(), 1) ** -0.5).astype(np.float32)
        values = np.repeat(scale, degrees) * scale.take(edges.indices)
        return Bags.of(sparse.csr_array((values, edges.indices, edges.indptr), shape=edges.shape))

    return cached(("normalised", graph.structure_fingerprint, regularisation), build)


def diffuse(graph: Graph, values: torch.Tensor, *, decay: float, steps: int) -> torch.Tensor:
    """The sum over 1 to ``steps`` hops of the values that arrive, each hop weighted ``decay`` times the one before."""
    hop = normalised(graph).to(values.device)
    total = hop @ values
    for _ in range(steps - 1):
        total = hop @ torch.add(values, total, alpha=decay, out=total)
    return total


def orthonormal(columns: torch.Tensor) -> torch.Tensor:
    """A basis of the columns' span, strongest direction first; faster than QR on a tall matrix."""
    strengths, directions = torch.linalg.eigh((columns.T @ columns).double())
    return columns @ (directions / strengths.clamp(min=1e-30 + strengths[-1].item() * 1e-7).sqrt()).flip(1).float()


def embedding(graph: Graph, width: int = EMBEDDING_WIDTH) -> torch.Tensor:
    """Unit rows from the leading eigenvectors of the lazy walk, by randomised subspace iteration."""

    def build() -> torch.Tensor:
        hop = normalised(graph, REGULARISATION)
        basis = torch.randn(graph.size, min(width, 1 + graph.size // 4), generator=torch.Generator().manual_seed(0))
        for iteration in range(1, ITERATIONS + 1):
            basis += hop @ basis
            if iteration % 8 == 0:
                basis = orthonormal(basis)
        return functional.normalize(basis)

    return cached(("embedding", graph.structure_fingerprint, width), build)
