"""The short paths that most targets have, found without matching them all.

R relations within a type give 4 R² paths of two steps. One sparse product per first step bounds the
coverage of all its continuations, and only paths whose bound could still win are matched.
"""

import heapq
from bisect import insort
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, islice, takewhile

import numpy as np
from scipy import sparse

from metascope.errors import StopSignal
from metascope.graph.graph import Graph
from metascope.graph.schema import Relation
from metascope.matching.dated import is_dated
from metascope.matching.field import match
from metascope.metagraphs.metagraph import Metagraph
from metascope.metagraphs.naming import spoken_name
from metascope.metagraphs.pattern import MAX_NODES
from metascope.metagraphs.shape import OUT, Shape
from metascope.metagraphs.suggestions import branches, named

FREQUENT_ENOUGH, MOST, FARTHEST_TABLE, JOIN_COLUMNS = 0.1, 8, 3, 2
MOST_OTHERS, FEW = 24, 8


def default_metagraphs(graph: Graph, stop: StopSignal | None = None) -> list[Metagraph]:
    """The 3-node metagraphs that occur often enough, as in the paper, and paths to all that those leave out.

    There are none if no target has a link that it may see.
    """
    target_type = graph.require_labels().node_type
    found = frequent_paths(graph, target_type, 2, stop) or frequent_paths(graph, target_type, 1, stop)
    if not found:
        return []
    found += paths_to_tables(graph, target_type, stop)
    distinct = {m.key: m for m in (*found, *paths_to_the_rest(graph, found, stop))}
    return [replace(m, name=spoken_name(m, graph)) for m in distinct.values()]


def frequent_paths(graph: Graph, target_type: str, steps: int, stop: StopSignal | None) -> list[Metagraph]:
    """Up to eight paths of one or two steps, in the schema's order. Those that end in the target's type go first."""
    bounds = _bounds(graph, target_type, steps)
    paths = list(bounds)
    alike: dict[tuple, int] = {}

    @cache
    def coverage(at: int) -> float:
        field = match(graph, named(paths[at], graph.schema), stop=stop)
        # Paths that differ only in the direction of a symmetric relation have the same counts, and one is enough.
        relations = frozenset(link.relation for link in field.metagraph.links)
        key = paths[at].types, relations, hash(field.counts.to_numpy().tobytes())
        return field.coverage if alike.setdefault(key, at) == at else 0

    def best_first(places: Iterable[int]) -> Iterator[int]:
        queue = sorted((-bounds[paths[at]], at, False) for at in places)
        while queue and queue[0][0] < 0:
            _, at, exact = heapq.heappop(queue)
            if exact:
                yield at
            else:
                heapq.heappush(queue, (-coverage(at), at, True))

    least = FREQUENT_ENOUGH * max(map(coverage, islice(best_first(range(len(paths))), 1)), default=np.inf)
    groups = ([at for at, p in enumerate(paths) if (p.types[-1] == target_type) == back] for back in (True, False))
    frequent = (takewhile(lambda at: coverage(at) >= least, best_first(group)) for group in groups)
    return [named(paths[at], graph.schema) for at in sorted(islice(chain.from_iterable(frequent), MOST))]


def paths_to_tables(graph: Graph, target_type: str, stop: StopSignal | None) -> list[Metagraph]:
    """A shortest path to each nearby type that has times, numbers or categories, so that its sums are its own.

    Every direct link counts. Of several longer paths to a type, the one that most targets have does.
    """
    paths, reached, found = [Shape((target_type,), ())], {target_type}, []
    for step in range(FARTHEST_TABLE):
        if not _tables(graph) - reached:
            break
        longer = (onward for path in paths for onward in branches(path, graph.schema, step))
        fields = {
            p: match(graph, named(p, graph.schema), stop=stop)
            for p in islice((p for p in longer if p.types[-1] not in reached), 4 * MOST)
        }
        paths = sorted((path for path in fields if fields[path].coverage), key=lambda path: -fields[path].coverage)
        paths = paths if step == 0 else list({path.types[-1]: path for path in reversed(paths)}.values())[::-1]
        reached |= {path.types[-1] for path in paths}
        found += [fields[path].metagraph for path in paths if path.types[-1] in _tables(graph)]
        # A path through a wide table of many rows would only say again what that table's own path says.
        paths = [path for path in paths if step == 0 or len(graph.nodes[path.types[-1]].columns) <= JOIN_COLUMNS]
    return found[:MOST]


def paths_to_the_rest(graph: Graph, found: list[Metagraph], stop: StopSignal | None) -> list[Metagraph]:
    """The target's links that no metagraph starts with, then a shortest path to each type that none holds.

    A table of numbers that is linked to itself gets that link as well. A path that another goes on from is left out.
    """
    start, schema = Shape((found[0].target_type,), ()), graph.schema
    used = {(m.shape.types[j], arcs[0][0]) for m in found for j, arcs in m.shape.neighbours()[0].items()}

    def is_missing(link: Shape) -> bool:
        is_loop = link.types[1] == link.types[0]
        return link.types[0] in _tables(graph) if is_loop else (link.types[1], link.links[0][2][0][0]) not in used

    def occurs(path: Shape) -> bool:
        return match(graph, named(path, schema), budget=FEW if is_dated(graph, path) else None, stop=stop).coverage > 0

    direct = filter(is_missing, branches(start, schema, 0))
    rest = list(islice(filter(occurs, direct), MOST))
    held = {node_type for path in (*rest, *(m.shape for m in found)) for node_type in path.types}
    queue = sorted((*rest, *(m.shape for m in found)), key=lambda path: len(path.types))
    while queue and len(rest) < MOST_OTHERS:
        stem = queue.pop(0)
        for path in branches(stem, schema, len(stem.types) - 1) if len(stem.types) < MAX_NODES else ():
            if path.types[-1] not in held and len(rest) < MOST_OTHERS and occurs(path):
                held.add(path.types[-1])
                insort(queue, path, key=lambda each: len(each.types))
                rest = [*(other for other in rest if other != stem or len(stem.types) == 2), path]
    return [named(path, schema) for path in rest]


def _tables(graph: Graph) -> set[str]:
    return {
        node_type
        for node_type, nodes in graph.nodes.items()
        if nodes.times is not None or any(c.kind in ("number", "category", "date") for c in nodes.columns.values())
    }


def _bounds(graph: Graph, target_type: str, steps: int) -> dict[Shape, float]:
    """For each path, the share of targets from which it can be walked if nodes may repeat."""

    def last_step(path: Shape) -> sparse.sparray:
        ((name, way),), (one, other) = path.links[-1][2], path.types[-2:]
        return graph.edges[Relation(one, name, other)] if way == OUT else graph.edges[Relation(other, name, one)].T

    @cache
    def onward(node_type: str) -> tuple[list[Shape], np.ndarray]:
        """The steps from a type, and which nodes can take each."""
        ways = list(branches(Shape((node_type,), ()), graph.schema, 0))
        return ways, np.array([last_step(way).sum(axis=1) > 0 for way in ways]).T

    firsts, possible = onward(target_type)
    size = max(1, len(graph.nodes[target_type]))
    if steps == 1 or not firsts:
        return dict(zip(firsts, np.atleast_1d(possible.sum(axis=0)) / size, strict=False))
    bounds = {}
    for first in firsts:
        shares = (last_step(first) @ onward(first.types[1])[1]).sum(axis=0) / size
        for path, share in zip(branches(first, graph.schema, 1), shares, strict=True):
            # A step within the target's type and then out of it only repeats, for a neighbour, what another path says.
            if path.types[1] != target_type or path.types[2] == target_type:
                bounds[path] = float(share)
    return bounds
