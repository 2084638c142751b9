"""The compiled loops of the sampler: random walks, and drawing from a mix of heuristics."""

import numpy as np
from numba import njit

from metascope.matching.kernels import next_random


@njit(cache=True, nogil=True)
def walk(
    indptr: np.ndarray,
    indices: np.ndarray,
    cumulative: np.ndarray,
    centres: np.ndarray,
    chances: np.ndarray,
    random: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fill each centre's row with the ends of walks of m + 1 steps, m drawn in proportion to ``chances[row]``.

    ``cumulative[m]`` adds up, edge by edge, the chance of standing on an allowed node m steps
    after taking that edge. Steps follow it, so no walk is wasted on an end that is not allowed.
    """
    for row in range(len(centres)):
        total, filled = chances[row].sum(), 0
        for _ in range(2 * table.shape[1] if total > 0 else 0):
            mark, left = next_random(random) * total, 0
            while mark >= chances[row, left] and left < chances.shape[1] - 1:
                mark -= chances[row, left]
                left += 1
            node = centres[row]
            for remaining in range(left, -1, -1):
                low, length = indptr[node], indptr[node + 1] - indptr[node]
                before = cumulative[remaining, low]
                mark = before + next_random(random) * (cumulative[remaining, low + length] - before)
                while length > 1:
                    half = length >> 1
                    low += half * (cumulative[remaining, low + half] <= mark)
                    length -= half
                node = indices[low]
            if node != centres[row]:
                table[row, filled] = node
                filled += 1
            if filled == table.shape[1]:
                break


@njit(cache=True, nogil=True)
def draw(
    tables: np.ndarray,
    lengths: np.ndarray,
    rows: np.ndarray,
    probabilities: np.ndarray,
    random: np.ndarray,
    nodes: np.ndarray,
    sources: np.ndarray,
    preferences: np.ndarray,
    mixture: np.ndarray,
) -> None:
    """Sample from Eq. 6 for each row, and give each sampled node's Q_k and psi.

    The probabilities are renormalised over the heuristics that have candidates for the row.
    Heuristics take their turns at even spacing, which lowers the variance at no cost.
    """
    count, samples = len(probabilities), nodes.shape[1]
    for at in range(len(rows)):
        row, total = rows[at], 0.0
        for k in range(count):
            total += probabilities[k] * (lengths[row, k] > 0)
        if not total:
            continue
        offset, k, reached = next_random(random), -1, 0.0
        for sample in range(samples):
            while reached <= min(sample + offset, samples - 1e-6) / samples * total:
                k += 1
                reached += probabilities[k] * (lengths[row, k] > 0)
            node = tables[row, k, int(next_random(random) * lengths[row, k])]
            nodes[at, sample], sources[at, sample], psi = node, k, 0.0
            for other in range(count):
                times = 0
                for candidate in tables[row, other]:
                    times += candidate == node
                preferences[at, sample, other] = times / max(1, lengths[row, other])
                psi += probabilities[other] * preferences[at, sample, other]
            mixture[at, sample] = psi / total
