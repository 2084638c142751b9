"""Packing a step's links into the flat arrays that the kernels walk."""

from collections.abc import Callable, Sequence

import numpy as np

from metascope.matching.factors import Factor
from metascope.matching.kernels import Layout
from metascope.matching.steps import Step, Use


def packed_links(step: Step) -> list[Use]:
    """All links in the kernels' order."""
    return sorted((*step.links, *step.absent), key=lambda use: (use.second, use.first))


def pack(
    step: Step, factor_of: Callable[[Use], Factor], weights: Sequence[np.ndarray | None], with_values: bool = True
) -> Layout:
    """``weights`` has a vector over the nodes of each level, or None for all ones."""
    links = packed_links(step)
    pointers, indices, values, stored = [], [], [], 0
    for use in links:
        factor = factor_of(use)
        indptr, neighbours = factor.lists(use.flipped)
        pointers.append(indptr.astype(np.int64) + stored)
        indices.append(neighbours)
        values.append(factor.values(use.flipped and isinstance(use.source, Step)))  # a relation's are all ones
        stored += len(neighbours)
    rules = np.zeros((len(step.sizes), len(step.sizes)), dtype=np.int64)
    for earlier, later, rule in step.rules:
        rules[later, earlier] = rule
    return Layout(
        first_link=np.searchsorted([use.second for use in links], np.arange(len(step.sizes) + 1)),
        origin=np.array([use.first for use in links], dtype=np.int64),
        absent=np.array([use in step.absent for use in links]),
        row_offset=np.cumsum([0, *map(len, pointers)]),
        indptr=np.concatenate(pointers),
        indices=np.concatenate(indices, dtype=np.int32),
        values=np.concatenate(values) if with_values else np.zeros(0),
        node_offset=np.cumsum([0, *step.sizes]),
        weights=np.concatenate([np.ones(n) if w is None else w for n, w in zip(step.sizes, weights, strict=True)]),
        rules=rules,
    )
