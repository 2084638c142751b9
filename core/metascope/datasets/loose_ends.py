"""Notes on what a model could not use of a graph, or would see too early."""

from collections.abc import Iterator

from metascope.datasets.remedies import REMEDIES
from metascope.graph.graph import Graph

HARDLY_ANY = 0.05


def loose_ends(graph: Graph) -> list[str]:
    notes = list(_unlinked(graph))
    if graph.dated:
        notes += [*_always_seen(graph), *_never_seen(graph)]
    return notes


def _unlinked(graph: Graph) -> Iterator[str]:
    if not graph.edge_count:
        yield f"Nothing links the rows, so there are no metagraphs: a row has only its own columns. {REMEDIES['edges']}"
        return
    joined = {node_type for relation, matrix in graph.edges.items() if matrix.nnz for node_type in relation[::2]}
    yield from (f"No edge reaches the type {t}, so no metagraph can use it." for t in graph.nodes if t not in joined)


def _always_seen(graph: Graph) -> Iterator[str]:
    for node_type, nodes in graph.nodes.items():
        dates = [header for header, column in nodes.columns.items() if column.kind == "date"]
        if dates and nodes.times is None:
            has = f"{node_type} has {', '.join(map(repr, dates))} but no time"
            yield f"{has}, so every prediction sees all its rows. {REMEDIES['time']}"


def _never_seen(graph: Graph) -> Iterator[str]:
    """A customer who is dated by signing up has no orders yet."""
    target = graph.require_labels().node_type
    own = graph.nodes[target].times
    for other in graph.schema.neighbours(target):
        if own is None or other == target or (times := graph.nodes[other].times) is None:
            continue
        rows, linked = graph.linked(target, other).nonzero()
        if (seen := len(rows) - int((times[linked] > own[rows]).sum())) < HARDLY_ANY * len(rows):
            yield (
                f"Predictions see {seen:,} of the {len(rows):,} links from {target} to {other}: the rest are "
                f"dated after their {target} row. If all {other} rows came before the outcome that you predict, "
                f"{target} needs no time. {REMEDIES['time']}"
            )
