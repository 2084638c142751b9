"""What a metagraph tells about some labels, beyond own attributes, the wider graph and other metagraphs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from metascope.caching import cached, is_cached
from metascope.discovery.batches import Request, read, read_all
from metascope.discovery.listing import Instances, instances
from metascope.discovery.probe import FOLDS, Probe
from metascope.discovery.readings import Reader, Reading
from metascope.errors import StopSignal
from metascope.graph.graph import Graph
from metascope.graph.splits import Split
from metascope.metagraphs.shape import Shape
from metascope.pool import Pool
from metascope.targets.base import MAX_CODE
from metascope.targets.kinds import fitted_target

FEWEST_SUBJECTS = 50


class Care(NamedTuple):
    """How many nodes are judged, how many nodes x outputs, and how many instances of each are read."""

    nodes: int
    cells: int
    instances: int


GLANCE, QUICK_LOOK, CLOSE_LOOK = Care(1200, 12_000, 24), Care(2000, 20_000, 96), Care(5000, 50_000, 256)


class Opinions(NamedTuple):
    """A metagraph's, as opinions x nodes x outputs. The first is its count's."""

    values: np.ndarray
    coverage: float
    work: float
    """What reading them took, in units of a few milliseconds."""


class Judge:
    """It reads the labels of the nodes that it judges, and lets only those of training nodes pass through the graph."""

    def __init__(self, graph: Graph, split: Split, judged: np.ndarray, care: Care, stop: StopSignal | None) -> None:
        labels = graph.require_labels()
        self.graph, self.node_type, self.target = graph, labels.node_type, fitted_target(labels, split.train)
        self.reader = Reader.of(graph, split, stop)
        self.care, self.key = care, (graph.key, hash(split.train.tobytes()), hash(judged.tobytes()), care)
        commonest = np.argsort(-labels.matrix[split.train].sum(axis=0), kind="stable")[:MAX_CODE]
        self.outputs = np.sort(commonest) if self.target.positive is None else np.array([self.target.positive])
        self.nodes = np.random.default_rng(0).permutation(judged)[: self.size(care)]
        truth = self.target.wanted(self.nodes)[:, self.outputs]
        self.guessing = Probe.guessing(truth, labels.numeric, *self._witnesses())
        self.unaided = self.guessing.given(self._opinions(self.reader.unaided(self.nodes), self.guessing))
        self._glancing = self.unaided.first(self.size(GLANCE))
        self._read_all: Callable[[Iterable[Request]], Iterator[Reading]] = partial(map, partial(read, self.reader))

    @contextmanager
    def helped_by(self, pool: Pool, stop: StopSignal) -> Iterator[None]:
        alone = self._read_all
        with pool.sharing(self.reader) as sharing:
            self._read_all = partial(read_all, self.reader, sharing, stop)
            yield
        self._read_all = alone

    @property
    def nbytes(self) -> int:
        return self.reader.nbytes

    def size(self, care: Care) -> int:
        return min(care.nodes, care.cells // len(self.outputs))

    def instances(self, shape: Shape, induced: bool, care: Care) -> Instances:
        return instances(self.graph, *self._request(shape, induced, care))

    def glances(self, shapes: Iterable[Shape]) -> Iterator[Opinions]:
        """For the first nodes only. With workers, more shapes are taken than have been asked for."""
        readings = self._read_all(self._request(shape, False, GLANCE) for shape in shapes)
        return (self._judged(reading, self._glancing) for reading in readings)

    def look_closely(self, shapes: Iterable[Shape]) -> None:
        """Read together those whose ``opinions`` are about to be asked for."""
        new = [shape for shape in shapes if not is_cached(("opinions", self.key, shape, False))]
        readings = self._read_all(self._request(shape, False, self.care) for shape in new)
        for shape, reading in zip(new, readings, strict=True):
            cached(("opinions", self.key, shape, False), partial(self._judged, reading, self.unaided))

    def opinions(self, shape: Shape, induced: bool = False) -> Opinions:
        """On what own attributes and the wider graph miss."""
        key = "opinions", self.key, shape, induced
        return cached(key, lambda: self._judged(self._close_look(shape, induced), self.unaided))

    def hit_rate_alone(self, shape: Shape, induced: bool) -> float:
        def fit() -> float:
            opinions = self._judged(self._close_look(shape, induced), self.guessing)
            return self.hit_rate(self.guessing.given(opinions.values))

        return cached(("alone", self.key, shape, induced), fit)

    def given(self, opinions: Iterable[Opinions]) -> Probe:
        """The probe that has these besides own attributes and the wider graph."""
        return self.unaided.given(np.concatenate([self.guessing.opinions, *(each.values for each in opinions)]))

    def hit_rate(self, probe: Probe) -> float:
        """Of two classes each counts half, or no pattern could beat always naming the commoner one."""
        if self.target.positive is None:
            return self.target.hit_rate(probe.truth, probe.estimates)
        right = (probe.logits > self.guessing.logits) == probe.truth
        return float(pd.Series(right[:, 0]).groupby(probe.truth[:, 0]).mean().mean())

    def _close_look(self, shape: Shape, induced: bool) -> Reading:
        return cached(
            ("reading", self.key, shape, induced), partial(read, self.reader, self._request(shape, induced, self.care))
        )

    def _request(self, shape: Shape, induced: bool, care: Care) -> Request:
        return Request(shape, induced, self.nodes[: self.size(care)], care.instances)

    def _judged(self, reading: Reading, against: Probe) -> Opinions:
        values, columns = self._opinions(reading, against), sum(each.shape[1] for each in reading.columns)
        return Opinions(values, reading.coverage, 0.4 + (reading.members + values.size) / 200_000 + columns / 80)

    def _opinions(self, reading: Reading, against: Probe) -> np.ndarray:
        decoder = np.sign(self.target.code.T) if self.guessing.numeric else self.target.code.T[:, self.outputs]
        opinions = [*map(against.opinion, reading.columns), *(evidence @ decoder for evidence in reading.evidence)]
        stacked = np.array(opinions, dtype=np.float32).reshape(-1, *against.truth.shape)
        return stacked / np.maximum(np.sqrt(np.square(stacked).mean(axis=(1, 2), keepdims=True)), 1e-6)

    def _witnesses(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's fold and cluster. A fold cuts no group, and dated folds are stretches of time."""
        labels, count = self.graph.require_labels(), len(self.nodes)
        if labels.groups is not None:
            clusters = pd.factorize(labels.groups[self.nodes])[0]
            return clusters % FOLDS, clusters
        if (times := self.graph.nodes[self.node_type].times) is not None:
            moments = times[self.nodes].view(np.int64)
            return np.sort(moments).searchsorted(moments) * FOLDS // count, self._subjects()
        return np.arange(count) % FOLDS, np.arange(count)

    def _subjects(self) -> np.ndarray:
        """Dated questions about one driver or customer are much alike. Their subject is the narrowest single link."""
        found = []
        for relation, matrix in self.graph.edges.items():
            for end, links in ((relation.source, matrix), (relation.target, matrix.T)):
                if end == self.node_type and (np.diff((rows := links.tocsr()[self.nodes]).indptr) == 1).all():
                    found.append(pd.factorize(rows.indices)[0])
        return max(
            (each for each in found if each.max() >= FEWEST_SUBJECTS), key=np.max, default=np.arange(len(self.nodes))
        )
