"""All types' attributes in one space, as sparse terms and as a few dense dimensions."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from metascope.caching import cached, size_of
from metascope.completion.topology import orthonormal
from metascope.graph.graph import Graph
from metascope.matching.aggregation import Bags

MOST_VALUES, FEWEST_DIMENSIONS = 64_000_000, 64
"""On a large graph the dense attributes are narrower than asked, to bound their memory."""


@dataclass(frozen=True, eq=False)
class JointAttributes:
    """A row for every node of the graph, zero where ``present`` is False. Each type has its own columns.

    ``hidden`` are the nodes whose attributes were removed on purpose, and ``truth`` their dense rows.
    """

    key: tuple
    terms: sparse.csr_array
    dense: torch.Tensor
    present: np.ndarray
    hidden: np.ndarray
    truth: torch.Tensor

    @property
    def nbytes(self) -> int:
        return size_of([self.terms, self.dense, self.truth])


def term_matrix(graph: Graph) -> sparse.csr_array:
    return sparse.csr_array(sparse.block_diag([nodes.attributes.matrix for nodes in graph.nodes.values()], "csr"))


def joint_attributes(
    graph: Graph, dimensions: int, *, use: bool = True, hide: float = 0, seed: int = 0
) -> JointAttributes:
    """``hide`` removes the attributes of that share of nodes, chosen by ``seed``, before anything is fitted."""
    key = ("attributes", graph.fingerprint, dimensions, use, hide, seed if hide else 0)

    def build() -> JointAttributes:
        whole, present = sparse.csr_array((graph.size, 0), dtype=np.float32), np.zeros(graph.size, dtype=bool)
        if use:
            whole, present = term_matrix(graph), np.concatenate([n.attributes.present for n in graph.nodes.values()])
        attributed = np.flatnonzero(present)
        hidden = np.sort(np.random.default_rng(seed).permutation(attributed)[: int(hide * len(attributed))])
        present[hidden] = False
        terms = sparse.diags_array(present, dtype=np.float32) @ whole if len(hidden) else whole
        dense = torch.zeros(graph.size, 0)
        if dimensions and present.any():
            width = min(dimensions, max(FEWEST_DIMENSIONS, MOST_VALUES // graph.size))
            dense = Bags.of(whole) @ _leading_directions(terms[present], width)
            for span in graph.spans.values():
                if present[span].any():
                    dense[span] = evened(dense[span], present[span])
        truth = dense[hidden]
        return JointAttributes(key, terms, dense.mul_(torch.from_numpy(present)[:, None]), present, hidden, truth)

    return cached(key, build)


def evened(rows: torch.Tensor, reference: np.ndarray | None = None) -> torch.Tensor:
    """Centred rows, most of them near unit length. Short rows stay shorter, so a lone number keeps its size."""
    typical = rows if reference is None or reference.all() else rows[reference]
    typical = typical[:: max(1, len(typical) // 4096)]
    centre = typical.mean(dim=0)
    floor = (typical - centre).square().sum(dim=1).mean() / 4 + 1e-20
    rows = rows - centre
    return rows.mul_((torch.linalg.vector_norm(rows, dim=1, keepdim=True).square() + floor).rsqrt())


def _leading_directions(terms: sparse.csr_array, count: int) -> torch.Tensor:
    """The leading right singular vectors, by randomised subspace iteration."""
    terms = terms[:: max(1, terms.shape[0] // 100_000)]
    forward, back = Bags.of(terms), Bags.of(terms.T.tocsr())
    if terms.shape[1] <= count:
        basis = torch.eye(terms.shape[1])
    else:
        basis = torch.randn(terms.shape[1], count, generator=torch.Generator().manual_seed(0))
        for _ in range(3):
            basis = orthonormal(back @ (forward @ basis))
    return basis @ torch.linalg.eigh(basis.T @ (back @ (forward @ basis)))[1].flip(1)
