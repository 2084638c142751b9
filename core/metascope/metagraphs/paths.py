"""The metapath behind a metagraph, for methods that only know paths between two nodes of the target's type."""

from itertools import pairwise

import networkx as nx

from metascope.metagraphs.metagraph import Metagraph
from metascope.metagraphs.pattern import MAX_NODES
from metascope.metagraphs.shape import Shape, reverse


def metapath(metagraph: Metagraph) -> Shape:
    """The shortest way from target to context and, if that is of another type, the same way back."""
    shape, around = metagraph.shape, metagraph.shape.neighbours()
    context = list(metagraph.types).index(metagraph.context)
    way = nx.shortest_path(nx.Graph([link[:2] for link in shape.links]), 0, context)
    if shape.types[context] != shape.types[0]:
        way = way[: (MAX_NODES + 1) // 2]
    types, arcs = [shape.types[node] for node in way], [around[a][b][:1] for a, b in pairwise(way)]
    if types[-1] != types[0]:
        types, arcs = types + types[-2::-1], arcs + [reverse(step) for step in arcs[::-1]]
    return Shape.of(types, ((i, i + 1, step) for i, step in enumerate(arcs)))
