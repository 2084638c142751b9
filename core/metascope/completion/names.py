"""The heuristics by the names that tables and plots show, and what each does."""

PAGERANK = "PageRank"
SIMILAR = "similar topology"
CONTROL = "uniform (control)"

MEANINGS = {
    "hops": "Nodes a fixed number of links away; the counts come from the schema.",
    "pagerank": "Nodes that a random walk from here visits, the near ones most.",
    "embedding": "Nodes in a similar place in the graph, linked or not.",
    "metagraphs": "Nodes at the far end of your metagraphs' instances.",
    "uniform": "Any node at all. A control: it should lose.",
}
