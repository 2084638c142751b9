"""A role's matrix as a sum of products of sparse matrices, multiplied out only where that is cheaper."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from metascope.caching import size_of
from metascope.errors import InputError
from metascope.matching.planner import Hop, Route

Chain = list[sparse.csr_array]

MAX_PRODUCT_WORK = 400_000_000
ROW_COST = 4
"""Writing and reading back a row of an intermediate result costs about as much as this many entries."""


class RoleOperator:
    """The paper's A_k, as ``sum(reduce(matmul, chain) for chain in chains) / divisor``."""

    def __init__(self, chains: Sequence[Chain], divisor: float, counts: np.ndarray, width: int) -> None:
        stored = [chain[0] for chain in chains if len(chain) == 1]
        self.chains = [chain for chain in chains if len(chain) > 1]
        if stored:
            self.chains.append([sum(stored[1:], stored[0])])
        self.divisor = divisor
        self.shape = (len(counts), width)
        self.scale = np.divide(1 / divisor, counts, out=np.zeros(len(counts)), where=counts > 0)
        """Turns a chain's rows into rows of D^-1 A_k. It is exactly zero for a node with no instance."""
        self.tensors: dict[Any, Any] = {}

    @classmethod
    def along(cls, routes: Counter[Route], matrix: Callable[[Hop], sparse.csr_array], *rest: Any) -> "RoleOperator":
        chains = []
        for route, weight in routes.items():
            if weight:
                head, *tail = _shortened([matrix(hop) for hop in reversed(route)])
                chains.append([head if weight == 1 else head * weight, *tail])
        return cls(chains, *rest)

    @property
    def nbytes(self) -> int:
        return 3 * size_of(self.chains)  # counting the tensors that may come, forward and transposed

    def matrix(self, rows: np.ndarray | None = None) -> sparse.csr_array:
        """A_k, or some of its rows, multiplied out."""

        def times(left: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
            if min(_product_work(left, right), left.shape[0] * right.shape[1]) > MAX_PRODUCT_WORK:
                raise InputError(
                    f"This role's matrix could have over {MAX_PRODUCT_WORK:,} entries. "
                    "Ask for fewer rows, or use aggregate, which never builds it."
                )
            return left @ right

        total = sparse.csr_array((self.shape[0] if rows is None else len(rows), self.shape[1]))
        for head, *tail in self.chains:
            total = total + reduce(times, tail, head if rows is None else head[rows])
        total.sum_duplicates()
        total.data /= self.divisor
        return total

    def mean(self, values: np.ndarray) -> np.ndarray:
        """D^-1 A_k values, in double precision, for a vector or a matrix."""
        total = np.zeros((self.shape[0], *values.shape[1:]))
        for chain in self.chains:
            total += reduce(lambda right, left: left @ right, reversed(chain), values)
        return (total.T * self.scale).T

    @cached_property
    def needs_double(self) -> bool:
        """Whether single precision would suffer from cancellation, very long sums or very large entries."""
        matrices = [matrix for chain in self.chains for matrix in chain if matrix.nnz]
        if any(np.diff(matrix.indptr).max() > 10_000 for matrix in matrices):
            return True
        magnitude = np.zeros(self.shape[0])
        for chain in (chain for chain in self.chains if len(chain) > 1):
            magnitude += np.abs(reduce(lambda right, left: left @ right, reversed(chain), np.ones(self.shape[1])))
        return bool((magnitude * self.scale).max(initial=0) > 50 or magnitude.max(initial=0) > 1e18)


def _product_work(left: sparse.csr_array, right: sparse.csr_array) -> int:
    return int(np.diff(right.indptr).take(left.indices).sum(dtype=np.int64))


def _shortened(chain: Chain) -> Chain:
    """Multiply neighbours in the chain while the product is quick to make and no dearer to apply."""
    done = chain[:1]
    for right in chain[1:]:
        while done:
            apart = done[-1].nnz + right.nnz + ROW_COST * right.shape[0]
            if _product_work(done[-1], right) > 2 * apart or (product := done[-1] @ right).nnz > apart:
                break
            right = product
            done.pop()
        done.append(right)
    return done
