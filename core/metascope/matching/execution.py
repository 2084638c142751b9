"""Running a plan's steps: their sums, and on request the rows that were summed."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from metascope.errors import StopSignal, raise_if_stopped
from metascope.matching.factors import Factor
from metascope.matching.planner import ENTRY_COST, Hop, Plan
from metascope.matching.steps import Step, Use

EXACT_IN_FLOAT = 2.0**53
WORK_BETWEEN_CHECKS = 4_000_000
ROWS_KEPT_IN_CASE = 200_000
"""A join this small keeps its rows, so that building the roles need not run it again."""


class OverBudget(Exception):
    """The work or memory turned out greater than the plan's estimate allowed for."""


class Rows(NamedTuple):
    """For each row of a join: where it was summed, its node at each level, its entry in each link."""

    places: np.ndarray
    nodes: list[np.ndarray]
    entries: list[np.ndarray | slice]


class Executor:
    def __init__(self, limit: float, stop: StopSignal | None = None) -> None:
        self.work_left = limit
        self.stop = stop
        self._results: dict[Step, np.ndarray | Factor] = {}
        self._rows: dict[Step, Rows] = {}
        self._row_counts: dict[Step, int] = {}
        self._integers: dict[Step, np.ndarray] = {}

    def counts(self, plan: Plan, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Exact instances per target, and the size of the terms that cancelled to give each."""
        total, magnitude = np.zeros(size), np.zeros(size)
        for step, weight in plan.terms.items():
            total += weight * self._values(step)
            magnitude += abs(weight) * self._values(step)
        if magnitude.max(initial=0) < EXACT_IN_FLOAT:
            return total.astype(np.int64) // plan.divisor, magnitude / plan.divisor
        whole = sum(weight * self._exact(step) for step, weight in plan.terms.items()) // plan.divisor
        return whole.astype(np.int64) if whole.max() < 2**63 else whole, magnitude / plan.divisor

    def matrix(self, hop: Hop) -> sparse.csr_array:
        """What carries values on the hop's input to its step's result. It may hold duplicate entries."""
        step, rows = hop.step, self.rows(hop.step)
        inputs = self._inputs(step, rows)
        if hop.through == "level":
            columns, width = rows.nodes[hop.number], step.sizes[hop.number]
        else:
            source, at = inputs.pop(hop.number + (len(step.links) if hop.through == "weight" else 0))
            width = len(self._values(source))
            columns = np.arange(width, dtype=np.int32) if isinstance(at, slice) else at
        parts = [self._values(source)[at] for source, at in inputs if isinstance(source, Step)]
        data = reduce(np.multiply, parts) if parts else np.ones(len(columns))
        entries = sparse.coo_array((data, (rows.places, columns)), shape=(len(self._values(step)), width))
        entries.has_canonical_format = True  # spares the sort; products add duplicates up anyway
        return entries.tocsr()

    def row_count(self, step: Step) -> int:
        self._result(step)
        return self._row_counts[step]

    def rows(self, step: Step) -> Rows:
        count = self.row_count(step)
        if step not in self._rows:
            self._rows[step] = self._simple_rows(step) if _is_simple(step) else self.join(step, count)[1]
        return self._rows[step]

    def _simple_rows(self, step: Step) -> Rows:
        if not step.links:
            nodes = np.arange(step.sizes[0], dtype=np.int32)
            return Rows(nodes, [nodes], [])
        matrix = self.factor(step.links[0]).matrix
        ends = [np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr)), matrix.indices]
        return Rows(ends[step.links[0].flipped], ends[::-1] if step.links[0].flipped else ends, [slice(None)])

    def factor(self, use: Use) -> Factor:
        result = self._result(use.source)
        assert isinstance(result, Factor)
        return result

    def _values(self, source: Step | Factor) -> np.ndarray:
        result = self._result(source)
        return result.matrix.data if isinstance(result, Factor) else result

    def _inputs(self, step: Step, rows: Rows) -> list[tuple[Step | Factor, np.ndarray | slice]]:
        """Each link, then each weight, with the index of its value in every row."""
        links = [(use.source, at) for use, at in zip(step.links, rows.entries, strict=True)]
        return [*links, *((source, rows.nodes[level]) for level, source in step.weights)]

    def _weights(self, step: Step, level: int) -> np.ndarray | None:
        vectors = [self._values(source) for at, source in step.weights if at == level]
        return reduce(np.multiply, vectors) if vectors else None

    def _result(self, step: Step | Factor) -> np.ndarray | Factor:
        if isinstance(step, Factor):
            return step
        if step not in self._results:
            raise_if_stopped(self.stop)
            if not _is_simple(step):
                self._results[step], rows = self.join(step, ROWS_KEPT_IN_CASE if step.rows < 2e6 else 0)
                if len(rows.places) == self._row_counts[step]:
                    self._rows[step] = rows
                return self._results[step]
            weights = self._weights(step, len(step.sizes) - 1)
            result = np.ones(step.sizes[-1]) if weights is None else weights
            self._row_counts[step] = len(result)
            for use in step.links:
                matrix = self.factor(use).matrix
                result = (matrix.T if use.flipped else matrix) @ result
                self._row_counts[step] = matrix.nnz
            self._results[step] = result
        return self._results[step]

    def _exact(self, step: Step) -> np.ndarray:
        """A step's sums as Python integers, summed anew only where floats have lost digits."""
        if step not in self._integers:
            values = self._values(step)
            large = values >= EXACT_IN_FLOAT
            sums = np.where(large, 0, values).astype(np.int64).astype(object)
            if large.any():
                self._spend(20 * self.row_count(step))
                rows = self.rows(step)
                redo = np.flatnonzero(large[rows.places])
                parts = [
                    self._exact(source)[redo if isinstance(at, slice) else at[redo]]
                    for source, at in self._inputs(step, rows)
                    if isinstance(source, Step)
                ]
                np.add.at(sums, rows.places[redo], reduce(np.multiply, parts))
            self._integers[step] = sums
        return self._integers[step]

    def _spend(self, work: float) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise OverBudget

    def join(self, step: Step, keep: int, root: int | None = None) -> tuple[np.ndarray | Factor, Rows]:
        """The step's result and its first ``keep`` rows. Given a ``root``, only as much as the work left allows."""
        from metascope.matching import kernels, layout  # Numba loads only if a pattern needs it

        packed = layout.pack(step, self.factor, [self._weights(step, level) for level in range(len(step.sizes))])
        places = [layout.packed_links(step).index(use) for use in step.links]
        if len(step.kept) == 1:
            kind, number, room = kernels.TO_LEVEL, step.kept[0], step.sizes[step.kept[0]]
        elif step.mask is not None:
            kind, number, room = kernels.TO_LINK, places[step.mask], self.factor(step.links[step.mask]).matrix.nnz
        else:
            kind, number, room = kernels.TO_NEW_MATRIX, step.kept[1], WORK_BETWEEN_CHECKS + step.sizes[step.kept[1]]
        record = np.empty((keep, 1 + len(step.sizes) + len(packed.origin)), dtype=np.int32)
        lengths = np.zeros(step.sizes[0] + 1, dtype=np.int32)
        out = kernels.Output(kind, number, np.zeros(room), np.empty(room, dtype=np.int32), lengths[1:], record)
        marks = np.full((len(packed.origin), max(step.sizes)), -1, dtype=np.int32)
        state = np.array([root or 0, 0, 0, 0], dtype=np.int64)
        end = step.sizes[0] if root is None else root + 1
        sums, columns = [out.values[:0]], [out.indices[:0]]
        while state[kernels.NEXT_ROOT] < end:
            raise_if_stopped(self.stop)
            state[kernels.WORK], before = 0, state[kernels.ENTRIES]
            limit = int(min(self.work_left, 2**62))
            kernels.join(packed, out, marks, state, end, min(limit + 1, WORK_BETWEEN_CHECKS), limit)
            made = state[kernels.ENTRIES] - before
            sums.append(out.values[:made].copy())
            columns.append(out.indices[:made].copy())
            if root is None and step not in self._results:
                self._spend(state[kernels.WORK] + ENTRY_COST * made)
        self._row_counts[step] = int(state[kernels.ROWS])

        found = record[: state[kernels.ROWS]].T
        starts = packed.indptr[packed.row_offset[:-1]].astype(np.int32)
        entries = [
            self.factor(use).entries(use.flipped, found[1 + len(step.sizes) + k] - starts[k])
            for use, k in zip(step.links, places, strict=True)
        ]
        rows = Rows(found[0], list(found[1 : 1 + len(step.sizes)]), entries)
        shape = tuple(step.sizes[level] for level in step.kept)
        if len(shape) == 1:
            return out.values, rows
        if step.mask is None:
            parts = np.concatenate(sums), np.concatenate(columns), np.cumsum(lengths, dtype=np.int32)
            return Factor(sparse.csr_array(parts, shape=shape)), rows
        indptr, indices = self.factor(step.links[step.mask]).lists(step.links[step.mask].flipped)
        alive = out.values != 0
        before_each = np.concatenate([[0], np.cumsum(alive)], dtype=np.int32)
        matrix = sparse.csr_array((out.values[alive], indices[alive], before_each[indptr]), shape=shape)
        return Factor(matrix), rows._replace(places=before_each[rows.places])


def _is_simple(step: Step) -> bool:
    """A product of vectors, or of a matrix and a vector: no kernel is needed."""
    return len(step.sizes) <= 2
