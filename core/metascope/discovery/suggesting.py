"""Quick answers while drawing: what one metagraph tells, and which others would add most. Training labels only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from metascope.caching import cached
from metascope.discovery.exploring import Explorer, merit
from metascope.discovery.judge import QUICK_LOOK, Judge, Opinions
from metascope.errors import InputError, StopSignal, raise_if_stopped
from metascope.graph.graph import Graph
from metascope.graph.splits import Split
from metascope.metagraphs.metagraph import Metagraph
from metascope.metagraphs.naming import spoken
from metascope.runs.selection import origin_of
from metascope.settings import Settings

WORK, WORK_FOR_EACH = 120, 10


@dataclass(frozen=True)
class Assessment:
    """All figures are about training nodes.

    ``accuracy`` is how often the metagraph alone finds a node's class, and ``chance`` how often the commonest class
    would. Of two classes each counts half, so ``chance`` is ½; for a number they are R² and 0.
    ``gain`` is the share of the labels' variance that it explains beyond own attributes,
    the wider graph and the other metagraphs.
    """

    metagraph: Metagraph
    coverage: float
    accuracy: float
    chance: float
    gain: float


def assess(
    graph: Graph, metagraph: Metagraph, others: Sequence[Metagraph] = (), *, split: Split | None = None
) -> Assessment:
    """Judge a metagraph by what the model would read from it: its count, and its roles' columns and labels."""
    node_type = graph.require_labels().node_type
    if metagraph.target_type != node_type:
        raise InputError(f"The labels are on {node_type} nodes, but this target is a {metagraph.target_type}.")
    judge = _judge(graph, origin_of(graph, Settings(), split, [metagraph, *others])[0], None)
    return _assessment(judge, metagraph, _opinions(judge, others))


def suggest(
    graph: Graph,
    chosen: Sequence[Metagraph] = (),
    *,
    limit: int = 8,
    max_nodes: int = 5,
    split: Split | None = None,
    settings: Settings | None = None,
    stop: StopSignal | None = None,
) -> list[Assessment]:
    """The metagraphs that add most to those ``chosen``, each also judged beyond the suggestions before it.

    Without a ``split``, it takes the one that ``train`` would with these ``settings``. Each metagraph remembers it.
    """
    split, origin = origin_of(graph, settings or Settings(), split, chosen)
    judge = _judge(graph, split, stop)
    held = _opinions(judge, chosen)
    explorer = Explorer(judge, max_nodes, lambda: not (stop and stop()))
    explorer.against(judge.given(held))
    explorer.survey(WORK)
    explorer.climb(WORK_FOR_EACH * min(limit, 20))
    raise_if_stopped(stop)
    taken, suggestions = {m.canonical[0] for m in chosen}, list[Assessment]()
    while len(suggestions) < limit and (shortlist := [s for s in explorer.best() if s not in taken][:3]):
        raise_if_stopped(stop)
        probe = judge.given(held)
        best = max(shortlist, key=lambda shape: merit(shape, probe.promise(judge.opinions(shape).values).strength))
        suggestions.append(_assessment(judge, replace(spoken(best, graph), origin=origin), held))
        taken.add(best)
        held.append(judge.opinions(best))
        explorer.against(judge.given(held))
    return suggestions


def _judge(graph: Graph, split: Split, stop: StopSignal | None) -> Judge:
    return cached(
        ("judge", graph.key, hash(split.train.tobytes())),
        lambda: Judge(graph, split, split.train, QUICK_LOOK, stop),
    )


def _opinions(judge: Judge, metagraphs: Sequence[Metagraph]) -> list[Opinions]:
    fitting = [m.on(judge.graph.schema) for m in metagraphs if m.target_type == judge.node_type]
    return [judge.opinions(m.canonical[0], m.induced) for m in fitting]


def _assessment(judge: Judge, metagraph: Metagraph, held: list[Opinions]) -> Assessment:
    (opinions,) = _opinions(judge, [metagraph])
    alone = judge.hit_rate_alone(metagraph.on(judge.graph.schema).canonical[0], metagraph.induced)
    before = judge.given(held)
    gain = before.given(opinions.values).explained - before.explained
    return Assessment(metagraph, opinions.coverage, alone, judge.hit_rate(judge.guessing), max(0, round(gain, 4)))
