"""``search``: from the default metagraphs to a small set in which each has earned its place."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate
from math import log

import numpy as np

from metascope.discovery.exploring import CONDITION_TOLL, Explorer, conditions_in, merit, size
from metascope.discovery.found import Finding, Found
from metascope.discovery.judge import CLOSE_LOOK, Judge
from metascope.discovery.probe import Probe, Promise
from metascope.errors import Cancelled, InputError, StopSignal
from metascope.graph.graph import Graph
from metascope.graph.splits import Split
from metascope.matching.frequent import default_metagraphs
from metascope.metagraphs.metagraph import Metagraph
from metascope.metagraphs.naming import spoken
from metascope.metagraphs.origin import Origin
from metascope.metagraphs.pattern import MAX_NODES
from metascope.metagraphs.shape import Shape
from metascope.metagraphs.suggestions import joined
from metascope.pool import open_pool
from metascope.runs.selection import origin_of
from metascope.settings import Settings

WORK, SURVEY_SHARE, CLIMB_SHARE, CLOSE_LOOK_WORK = 600, 0.35, 0.13, 4
SHORTLIST, MOST_ROUNDS, PATIENCE = 5, 6, 2
BAR, LEAST_GAIN, STAYING = 9.0, 0.002, 3.0
PRICE, PLAINNESS = 12.0, 0.2
NOTABLE, STRONG, OVERTIME = 0.04, 0.12, 600
"""Shares of what is still open. A notable pattern gets more work, and a strong one no help from the default set."""


@dataclass
class SearchProgress:
    """``share`` runs from 0 to 1, and ``added`` holds what has been found so far."""

    stage: str = "Reading the graph"
    share: float = 0
    tried: int = 0
    added: list[Metagraph] = field(default_factory=list)


def search(
    graph: Graph,
    *,
    split: Split | None = None,
    seed: int = 0,
    train_size: float | None = None,
    validation_size: float | None = None,
    max_nodes: int = 6,
    effort: float = 1,
    jobs: int = 1,
    cluster: str | None = None,
    on_progress: Callable[[SearchProgress], None] | None = None,
    stop: StopSignal | None = None,
) -> Found:
    """A small set of metagraphs for ``train``: the default ones that tell something, and others that add to them.

    It reads the training and validation labels of ``split``, or else of the split that ``train`` makes with this
    ``seed`` and these sizes, and no test label. Each metagraph remembers that split, and ``train`` keeps to it.
    ``effort`` multiplies the number of patterns tried. Once ``stop`` answers True, it returns the best set so far.
    ``jobs`` and ``cluster`` are those of ``Workers``, and do not change the result.
    """
    if not 2 <= max_nodes <= MAX_NODES:
        raise InputError(f"max_nodes must be from 2 to {MAX_NODES}, not {max_nodes}.")
    if not 0 < effort <= 100:
        raise InputError(f"effort must be above 0 and at most 100, not {effort}.")
    split, origin = origin_of(graph, Settings(seed=seed, train_size=train_size, validation_size=validation_size), split)
    report, stop = on_progress or (lambda _: None), stop or (lambda: False)
    report(progress := SearchProgress())
    with open_pool(jobs, cluster) as pool:
        defaults = default_metagraphs(graph)
        try:
            judge = Judge(graph, split, np.union1d(split.train, split.validation), CLOSE_LOOK, stop)
        except Cancelled:
            return Found([Finding(m, False, np.nan, np.nan) for m in defaults], [], 0, split, 0, stopped=True)
        with judge.helped_by(pool, stop):
            return _Search(judge, origin, defaults, max_nodes, effort * WORK, progress, report, stop).run(split)


def _price(shape: Shape) -> float:
    """In deviance, for each link and condition. A pattern costs two more, so that sets stay small."""
    return PRICE * (2 + size(shape))


class _Search:
    def __init__(
        self,
        judge: Judge,
        origin: Origin,
        defaults: list[Metagraph],
        max_nodes: int,
        work: float,
        progress: SearchProgress,
        report: Callable[[SearchProgress], None],
        stop: StopSignal,
    ) -> None:
        self.judge, self.work, self.progress, self.report, self.stop = judge, work, progress, report, stop
        self.origin, self.defaults = origin, {m.canonical[0]: m for m in defaults}
        self.explorer = Explorer(judge, max_nodes, self._going_on)
        self.added: list[Shape] = []
        judge.look_closely(self.defaults)
        self.settled, self.probe = set(self.defaults), self._given(self.defaults)
        self.strong: set[Shape] = set()
        self.stopped = False

    def run(self, split: Split) -> Found:
        self.progress.stage = "Trying paths and cycles"
        self.explorer.against(self.probe)
        self.explorer.survey(SURVEY_SHARE * self.work)
        self.explorer.narrow(self.defaults, self._step)
        self.progress.stage, failures = "Growing the best patterns", 0
        for _ in range(MOST_ROUNDS):
            self.explorer.climb(self._step)
            failures = 0 if self._add_one() else failures + 1
            if failures == PATIENCE or not self._going_on():
                break
        self.progress.stage, self.progress.share = "Dropping what earns nothing", 0.95
        self.report(self.progress)
        kept = self._pruned()
        dropped = [metagraph for shape, metagraph in self.defaults.items() if shape not in kept]
        gain = self._given(kept).explained - self._given(self.defaults).explained
        return Found(self._findings(kept), dropped, gain, split, len(self.explorer.coverages), stopped=self.stopped)

    def _add_one(self) -> bool:
        if (shape := self._next()) is None:
            return False
        self.settled.add(shape)
        if self._share(shape) <= STRONG:
            shape = self._polished(shape, strong=False)
        if strong := self._share(shape) > STRONG:
            shape = self._polished(shape, strong=True)
        self.settled.add(shape)
        if passes := self._passes(shape, self.probe):
            self.added = min(self._ways_to_add(shape), key=self._cost_alone) if strong else [*self.added, shape]
            if self.added[-1] != shape:  # newly joined
                self.added.append(self._polished(self.added.pop(), strong))
            self.strong |= set(self.added[-1:] if strong else ())
            self.progress.added = list(map(self._metagraph, self.added))
            self.probe = self._given([*self.defaults, *self.added])
        self.explorer.against(self.probe)
        return passes

    @property
    def _step(self) -> float:
        return min(CLIMB_SHARE * self.work, self.work - self.explorer.work)

    def _going_on(self) -> bool:
        self.progress.tried = len(self.explorer.coverages)
        self.progress.share = 0.05 + 0.9 * min(1, self.explorer.work / self.work)
        self.report(self.progress)
        self.stopped = self.stopped or self.stop()
        return not self.stopped

    def _given(self, shapes: Iterable[Shape]) -> Probe:
        return self.judge.given(map(self.judge.opinions, shapes))

    def _promise(self, shape: Shape, probe: Probe) -> Promise:
        return probe.promise(self.judge.opinions(shape).values)

    def _share(self, shape: Shape) -> float:
        """How much it explains of what is still open."""
        return self._promise(shape, self.probe).gain / max(1e-3, 1 - self.probe.explained)

    def _next(self) -> Shape | None:
        """The best of a few that pass on a close look."""
        shortlist = [shape for shape in self.explorer.best() if shape not in self.settled][:SHORTLIST]
        self.judge.look_closely(shortlist)
        self.settled |= {shape for shape in shortlist if not self._passes(shape, self.probe)}
        passed = (shape for shape in shortlist if shape not in self.settled)
        return max(passed, key=lambda shape: merit(shape, self._promise(shape, self.probe).strength), default=None)

    def _passes(self, shape: Shape, probe: Probe) -> bool:
        """Of many patterns some look good by luck.

        For independent tests the bar would be 2 ln(rivals). Two nodes read each other's labels, which widens the noise.
        """
        strength, gain = self._promise(shape, probe)
        rivals = 1 + sum(size(other) <= size(shape) for other in self.explorer.coverages)
        return strength > BAR + 3 * log(rivals) + CONDITION_TOLL * conditions_in(shape) and gain > LEAST_GAIN

    def _polished(self, shape: Shape, strong: bool) -> Shape:
        """A score test cannot tell a pattern from a nearly right one, so its variants are fitted in full.

        They are proposed for what its count leaves open. Conditions are not, or the opposite one would look as good.
        """
        held, notable = self._given(self.added) if strong else self.probe, self._share(shape) > NOTABLE
        until = self.work + OVERTIME * (1 if strong else notable / 4)

        @cache
        def cost(other: Shape) -> float:
            self.explorer.work += CLOSE_LOOK_WORK
            if strong:
                return self._cost_alone([*self.added, other])
            return held.given(self.judge.opinions(other).values).deviance + _price(other)

        for thorough in (False, True)[: 1 + notable]:
            while self._going_on():
                self.explorer.against(held.given(self.judge.opinions(shape).values[:1]), in_place=held)
                variants = self.explorer.variants(shape, until, thorough=thorough)
                others = [other for other in variants if other not in self.defaults and other not in self.added]
                self.judge.look_closely(others)
                if (best := min((shape, *others), key=cost)) == shape:
                    break
                shape = best
        return shape

    def _ways_to_add(self, shape: Shape) -> Iterator[list[Shape]]:
        """It may replace an earlier one, and two that matter only together become one."""
        yield [*self.added, shape]
        for earlier in self.added:
            others = [other for other in self.added if other != earlier]
            yield [*others, shape]
            if len((both := joined(earlier, shape)).types) <= self.explorer.max_nodes:
                yield [*others, both.canonical()[0]]

    def _cost_alone(self, shapes: list[Shape]) -> float:
        """With no defaults. Of two sets that fit alike, the one whose counts say more shows its reason."""
        counted = self.judge.unaided.given(np.concatenate([self.judge.opinions(s).values[:1] for s in shapes]))
        fit = (1 - PLAINNESS) * self._given(shapes).deviance + PLAINNESS * counted.deviance
        return fit + sum(map(_price, shapes))

    def _pruned(self) -> list[Shape]:
        """An addition goes if later ones made it idle. A short default gives way only to a strong addition."""
        for shape in self.added[:-1]:
            if not self._passes(shape, self._given(other for other in (*self.defaults, *self.added) if other != shape)):
                self.added.remove(shape)
        strong = [shape for shape in self.added if shape in self.strong]
        short = self._telling([shape for shape in self.defaults if size(shape) <= 2], strong)
        long = self._telling([shape for shape in self.defaults if size(shape) > 2], [*short, *self.added])
        return [*short, *long, *self.added] or list(self.defaults)

    def _telling(self, shapes: list[Shape], beyond: list[Shape]) -> list[Shape]:
        """Each node is a witness here: a few large clusters can prove nothing, and doubt must not cost a place."""
        probe = replace(self._given(beyond), clusters=np.arange(len(self.judge.nodes)))
        return [shape for shape in shapes if self._promise(shape, probe).strength > STAYING]

    def _findings(self, shapes: list[Shape]) -> list[Finding]:
        """The default ones first, the short and strong before others. Each is judged beyond those before it."""
        alone = {s: self._promise(s, self.judge.unaided).gain / size(s) ** 0.5 for s in shapes if s in self.defaults}
        ordered = [*sorted(alone, key=lambda shape: -alone[shape]), *self.added]
        opinions = (self.judge.opinions(shape).values for shape in ordered)
        explained = [probe.explained for probe in accumulate(opinions, Probe.given, initial=self.judge.unaided)]
        return [
            Finding(self._metagraph(shape), shape in self.added, max(0, gain), self.judge.opinions(shape).coverage)
            for shape, gain in zip(ordered, np.diff(explained).tolist(), strict=True)
        ]

    def _metagraph(self, shape: Shape) -> Metagraph:
        return replace(self.defaults.get(shape) or spoken(shape, self.judge.graph), origin=self.origin)
