"""Finding a metagraph in a graph: plans, counts, role operators and instances."""
