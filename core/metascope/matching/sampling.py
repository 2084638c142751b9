"""Random instances with importance weights: the estimate for patterns that are past the budget."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from metascope.errors import StopSignal, raise_if_stopped
from metascope.graph.graph import Graph
from metascope.matching.execution import Executor
from metascope.matching.planner import Planner
from metascope.metagraphs.shape import Shape

DRAWS_BETWEEN_CHECKS = 100_000


class Sample(NamedTuple):
    """``maps[i, d]`` is the d-th draw for the i-th target, a graph node for each pattern node.

    ``weights[i]`` sums to an unbiased estimate of that target's instances; a dead end has weight zero.
    """

    maps: np.ndarray
    weights: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return self.weights.sum(axis=1)

    @property
    def errors(self) -> np.ndarray:
        """The standard error of each count."""
        return self.weights.std(axis=1, ddof=1) * np.sqrt(self.weights.shape[1])

    def role_matrix(self, role: tuple[int, ...], width: int) -> sparse.csr_array:
        alive = self.weights > 0
        indptr = np.concatenate([[0], np.cumsum(alive.sum(axis=1))]) * len(role)
        entries = np.repeat(self.weights[alive], len(role)), self.maps[alive][:, role].ravel(), indptr
        return sparse.csr_array(entries, shape=(len(alive), width))


def sample(
    graph: Graph,
    shape: Shape,
    induced: bool,
    targets: np.ndarray,
    draws: int,
    seed: int,
    stop: StopSignal | None = None,
) -> Sample:
    from metascope.matching import kernels, layout  # Numba loads only if a pattern needs it

    planner = Planner(graph, shape, induced)
    step, nodes = planner.whole(from_target=True, once=False)
    factor = Executor(0).factor
    # Steer towards nodes with many ways to go on, counted along a spanning tree.
    promise = [np.ones(size) for size in step.sizes]
    for level in range(len(nodes) - 1, 0, -1):
        is_leaf = all(use.first != level for use in step.links)
        for k, use in enumerate(use for use in step.links if use.second == level):
            matrix = factor(use).matrix.T if use.flipped else factor(use).matrix
            onward = factor(use).degrees[use.flipped] if is_leaf else matrix @ promise[level]
            promise[use.first] *= onward if k == 0 else onward > 0
    packed = layout.pack(step, factor, promise, with_values=False)
    roots = np.repeat(targets.astype(np.int64), draws)
    maps, weights = np.empty((len(roots), len(nodes)), dtype=np.int32), np.empty(len(roots))
    random = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for start in range(0, len(roots), DRAWS_BETWEEN_CHECKS):
        raise_if_stopped(stop)
        part = slice(start, start + DRAWS_BETWEEN_CHECKS)
        kernels.draw(packed, roots[part], random, maps[part], weights[part])
    return Sample(
        maps[:, np.argsort(nodes)].reshape(len(targets), draws, len(nodes)),
        weights.reshape(len(targets), draws) / (draws * planner.symmetry.automorphisms),
    )
