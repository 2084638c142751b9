"""Which patterns get a glance: all short paths and cycles, then the neighbours of those that promise most."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, tee, zip_longest
from math import inf
from typing import NamedTuple

from metascope.discovery.judge import GLANCE, Judge, Opinions
from metascope.discovery.probe import Probe
from metascope.discovery.thresholds import Thresholds
from metascope.metagraphs.roles import symmetry
from metascope.metagraphs.shape import Shape
from metascope.metagraphs.suggestions import branches, closings, detours, extensions, simplifications

LONGEST_PATH, CONDITIONS_TRIED, MOST_CONDITIONS, MOST_REMEMBERED, VARIANTS = 4, 3, 3, 80, 3
SHRINKING, TOLL = 0.97, 1.5
"""Each link and each condition costs a pattern this share of its strength, and this much besides."""
CONDITION_TOLL = 8.0
"""A condition is the best of many cuts, and so looks this much stronger than it is."""
NO_BETTER = 0.25
"""A pattern that does not beat the one it came from owes its strength to that one, and waits far longer."""


def conditions_in(shape: Shape) -> int:
    return sum(len(asked) for _, asked in shape.filters)


def size(shape: Shape) -> int:
    return len(shape.links) + conditions_in(shape)


def merit(shape: Shape, strength: float) -> float:
    return strength * SHRINKING ** size(shape) - TOLL * size(shape) - CONDITION_TOLL * conditions_in(shape)


class _Tried(NamedTuple):
    opinions: Opinions
    merit: float
    parent: Shape | None


class Explorer:
    """Effort is counted in work and not in seconds, so that a search gives one result on every machine.

    ``going_on`` is asked before each glance.
    """

    def __init__(self, judge: Judge, max_nodes: int, going_on: Callable[[], bool]) -> None:
        self.judge, self.max_nodes, self.going_on = judge, max_nodes, going_on
        self.schema, self.thresholds = judge.graph.schema, Thresholds(judge.reader)
        self.probe = self._in_place = judge.unaided.first(judge.size(GLANCE))
        self.work = 0.0
        self.coverages: dict[Shape, float] = {}
        self._tried: dict[Shape, _Tried] = {}
        self._expanded: set[Shape] = set()

    def against(self, probe: Probe, in_place: Probe | None = None) -> None:
        """From now on, patterns must add to this probe. Narrower and simpler ones may answer to ``in_place``."""
        self.probe = probe.first(self.judge.size(GLANCE))
        self._in_place = in_place.first(self.judge.size(GLANCE)) if in_place else self.probe
        for shape in self.best()[MOST_REMEMBERED:]:
            if size(shape) > 2 and shape not in self._expanded:
                del self._tried[shape]
        for shape, tried in self._tried.items():
            self._tried[shape] = tried._replace(merit=self._merit(shape, tried.opinions))

    def best(self) -> list[Shape]:
        """The most promising first."""
        return sorted(self._tried, key=self._priority, reverse=True)

    def survey(self, work: float) -> None:
        """A cycle's parts may say nothing, so no climb would lead to it."""
        paths, until = [Shape((self.judge.node_type,), ())], self.work + work
        for steps in range(1, self.max_nodes):
            paths = [longer for path in paths for longer in branches(path, self.schema, steps - 1)][
                : 1 + int(20 * work)
            ]
            cycles = (closings(path, self.schema, 0, steps) for path in paths if steps > 1)
            self._try(chain(paths if steps < LONGEST_PATH else (), *cycles), None, until)
            paths = [path for path in paths if self.coverages.get(path.canonical()[0], 1)]

    def narrow(self, shapes: Iterable[Shape], work: float) -> None:
        """Try conditions on patterns that are in use, and so promise nothing themselves."""
        until = self.work + work
        for shape in shapes if self.work < until else ():
            if not self._try(self._narrowed(shape), None, until):
                break

    def climb(self, work: float) -> None:
        """Try the neighbours of the best pattern, again and again."""
        until = self.work + work
        while self.work < until and self.going_on():
            if not (waiting := [shape for shape in self.best() if shape not in self._expanded]):
                return
            self._expand(waiting[0], until + work)

    def variants(self, shape: Shape, until: float, *, thorough: bool) -> list[Shape]:
        """The few patterns that are likeliest to be better in its place.

        A bare leaf may say nothing, so a ``thorough`` look also tries each with a condition, and with a second node
        behind it, which may close a cycle.
        """
        simpler, narrower = list(simplifications(shape)), [*self._narrowed(shape), *self._retuned(shape)]
        self._try([*simpler, *narrower], shape, inf)
        tried = [other for other in dict.fromkeys(s.canonical()[0] for s in simpler) if other in self._tried]
        found = sorted(tried, key=lambda other: -self._in_place.promise(self._tried[other].opinions.values).strength)[
            :2
        ]
        groups = [(narrower, len(narrower))]
        if self.work < until:
            groups.append((self._expand(shape, until), VARIANTS))
        if thorough and len(shape.types) < self.max_nodes and self.work < until:
            new = len(shape.types)
            leaves = [leaf for stem in range(new) for leaf in branches(shape, self.schema, stem)]
            asking = [other for leaf in leaves for other in self._narrowed(leaf, 1, [new])]
            tails = [tail for leaf in leaves for tail in branches(leaf, self.schema, new) if new + 1 < self.max_nodes]
            loops = [loop for tail in tails for end in range(new) for loop in closings(tail, self.schema, end, new + 1)]
            self._try([*asking, *loops, *tails], shape, until)
            groups += [(asking, VARIANTS), (loops, VARIANTS), (tails, VARIANTS)]
        for shapes, count in groups:
            tried = [other for other in dict.fromkeys(s.canonical()[0] for s in shapes) if other in self._tried]
            found += sorted(tried, key=lambda other: -self._tried[other].merit)[:count]
        return list(dict.fromkeys(found))

    def _expand(self, shape: Shape, until: float) -> list[Shape]:
        self._expanded.add(shape)
        grown = extensions(shape, self.schema, self.max_nodes), detours(shape, self.schema, self.max_nodes)
        in_turn = filter(None, chain.from_iterable(zip_longest(*grown)))
        near = [other.canonical()[0] for other in chain(self._narrowed(shape), simplifications(shape), in_turn)]
        self._try(near, shape, until)
        return near

    def _narrowed(self, shape: Shape, limit: int = CONDITIONS_TRIED, nodes: Sequence[int] = ()) -> list[Shape]:
        """The target gets no condition, since that is no pattern."""
        nodes = nodes or [role[0] for role in symmetry(shape).roles]
        columns = sum(len(self.thresholds.bins(shape.types[node])) for node in nodes)
        if not columns or conditions_in(shape) >= MOST_CONDITIONS or not self.going_on():
            return []
        self.work += 0.5 + columns / 3
        found = self.judge.instances(shape, False, GLANCE)
        return self.thresholds.narrowed(shape, nodes, found, self._in_place)[:limit]

    def _retuned(self, shape: Shape) -> list[Shape]:
        """With one condition chosen anew."""
        relaxed = (other for other in simplifications(shape) if other.links == shape.links)
        return [new for other in relaxed for new in self._narrowed(other, 1)]

    def _try(self, shapes: Iterable[Shape], parent: Shape | None, until: float) -> bool:
        """Whether it got through them all. Workers may read ahead, but only what is taken here counts."""
        in_turn, ahead = tee(drawn.canonical()[0] for drawn in shapes)
        glances = self.judge.glances(self._new_among(ahead))
        for shape in in_turn:
            if self.work >= until or not self.going_on():
                return False
            if self._is_new(shape):
                opinions = next(glances)
                self.coverages[shape], self.work = opinions.coverage, self.work + opinions.work
                if opinions.coverage:
                    self._tried[shape] = _Tried(opinions, self._merit(shape, opinions), parent)
        return True

    def _is_new(self, shape: Shape) -> bool:
        return shape not in self._tried and self.coverages.get(shape, 1) > 0

    def _new_among(self, shapes: Iterable[Shape]) -> Iterator[Shape]:
        seen = set()
        for shape in shapes:
            if shape not in seen and self._is_new(shape):
                seen.add(shape)
                yield shape

    def _merit(self, shape: Shape, opinions: Opinions) -> float:
        return merit(shape, self.probe.promise(opinions.values).strength)

    def _priority(self, shape: Shape) -> float:
        _, own, parent = self._tried[shape]
        beaten = parent in self._tried and self._tried[parent].merit >= own
        return min(own, own * NO_BETTER) if beaten else own
