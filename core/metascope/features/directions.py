"""The few directions that stand for all types' terms. Each lies within one type's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from metascope.features.topology import whitening
from metascope.matching.aggregation import Bags

ROLE_DIMENSIONS = 32
"""A role reads only the first so many."""
FITTED_ROWS = 100_000


class Terms(NamedTuple):
    """One type's. They are ``wide`` if they hold a column that only these directions bring to a role."""

    matrix: sparse.csr_array
    present: np.ndarray
    wide: bool
    weight: float = 1


def joint_directions(types: Sequence[Terms], count: int) -> torch.Tensor:
    """A row for each term and up to ``count`` columns, the strongest first.

    But those that a role reads are dealt out evenly among the wide types. By strength alone the largest table would
    take them all, and a role on another would be blind to its words.
    """
    bases, strengths, turns = [], [], []
    dealt = ROLE_DIMENSIONS // max(1, sum(terms.wide for terms in types))
    for matrix, present, wide, weight in types:
        step = max(1, present.sum() // FITTED_ROWS)
        basis, strength = _leading(matrix[np.flatnonzero(present)[::step]], count)
        bases.append(basis)
        strengths.append(strength * step * weight)
        turns.append(np.arange(len(strength)).clip(0 if wide else dealt, dealt))
    chosen = np.lexsort((-np.concatenate(strengths), np.concatenate(turns)))[:count]
    owners = np.repeat(np.arange(len(types)), list(map(len, strengths)))[chosen]
    parts = [torch.zeros(len(basis), len(chosen)) for basis in bases]
    for owner, (part, basis) in enumerate(zip(parts, bases, strict=True)):
        places = np.flatnonzero(owners == owner)
        part[:, places] = basis[:, : len(places)]
    return torch.cat(parts)


def _leading(terms: sparse.csr_array, count: int) -> tuple[torch.Tensor, np.ndarray]:
    """Right singular vectors and squared values, by subspace iteration. ``torch.svd_lowrank`` takes 5x as long."""
    if not count or not terms.nnz:
        return torch.zeros(terms.shape[1], 0), np.zeros(0)
    forward, back = Bags.of(terms), Bags.of(terms.T.tocsr())
    if terms.shape[1] <= count:
        basis = torch.eye(terms.shape[1])
    else:
        basis = torch.randn(terms.shape[1], count, generator=torch.Generator().manual_seed(0))
        for _ in range(3):
            basis = back @ (forward @ basis)
            basis = basis @ whitening(basis)
    strengths, turn = torch.linalg.eigh(basis.T @ (back @ (forward @ basis)))
    return basis @ turn.flip(1), strengths.flip(0).numpy()
