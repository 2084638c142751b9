"""Matching against DuckDB, on random patterns, and ranked suggestions.

    python benchmarks/matching.py [reference] [slider] [random] [suggestions] [--seed N]

Both sides start from a loaded graph with nothing cached, and end with one aggregation of 64
columns through every role. DuckDB has its edge tables loaded, uses all cores, and is timed
with the faster of two queries: one per role, or the join stored once and grouped per role.

The benchmark graphs have only words, so for conditions every type gets a random ``year`` and ``kind``. DuckDB has
those loaded as node tables, with the kind as an enum, and Metascope has read each column once.
"""

import argparse
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from itertools import combinations
from statistics import geometric_mean

import duckdb
import numpy as np
import pandas as pd
import torch
from reporting import GRAPHS, heading, keep_seeds, row, timed
from scipy import sparse

import metascope as ms
from metascope.matching.aggregation import Bags
from metascope.metagraphs.roles import symmetry

CITES = "(p:paper)-[:cites]->(q:paper)"
PATTERNS = [
    ("dblp-p", "cites", CITES),
    ("dblp-p", "shares an author", "(p:paper)--(a:author)--(q:paper)"),
    ("dblp-p", "shares a venue", "(p:paper)--(v:venue)--(q:paper)"),
    ("dblp-p", "cites the same paper", f"{CITES}<--(r:paper)"),
    ("dblp-p", "two citation steps", f"{CITES}-->(r:paper)"),
    ("dblp-p", "cites two papers", f"{CITES}, (p)-->(r:paper)"),
    ("dblp-p", "self-citation triangle", f"{CITES}--(a:author)--(p)"),
    ("dblp-p", "citation triangle", f"{CITES}-->(r:paper)<--(p)"),
    ("dblp-p", "shares two authors", "(p:paper)--(a:author)--(q:paper)--(b:author)--(p)"),
    ("dblp-p", "shares an author and the venue", "(p:paper)--(a:author)--(q:paper)--(v:venue)--(p)"),
    ("dblp-p", "two papers with their venues", "(a:author)--(p:paper)--(v:venue), (a)--(q:paper)--(w:venue)"),
    ("dblp-p", "citation four-clique", f"{CITES}-->(r:paper)-->(s:paper)<--(p)-->(r), (q)-->(s)"),
    ("dblp", "APVPA", "(a:author)--(p:paper)--(v:venue)--(q:paper)--(b:author)"),
    ("dblp", "APTPA", "(a:author)--(p:paper)--(t:term)--(q:paper)--(b:author)"),
    ("dblp", "shares a term and the venue", "(p:paper)--(t:term)--(q:paper)--(v:venue)--(p)"),
    ("movie", "shares a user", "(m:movie)--(u:user)--(n:movie)"),
    ("movie", "shares a user and a tag", "(m:movie)--(u:user)--(n:movie)--(t:tag)--(m)"),
    ("imdb", "shares the director and an actor", "(m:movie)--(d:director)--(n:movie)--(a:actor)--(m)"),
    ("acm", "shares a subject", "(p:paper)--(s:subject)--(q:paper)"),
]
CONDITIONED = [
    ("dblp-p", "shares an author with a recent paper", "(p:paper)--(a:author)--(q:paper WHERE q.year >= 2015)"),
    ("dblp-p", "cites an old and a recent paper", f"{CITES}, (p)-->(r:paper) WHERE q.year < 2012 AND r.year > 2005"),
    ("dblp-p", "citation triangle of one kind", f"{CITES}-->(r:paper)<--(p) WHERE q.kind = 'a' AND r.kind = 'a'"),
    (
        "dblp",
        "APVPA through recent papers",
        "(a:author)--(p:paper)--(v:venue)--(q:paper)--(b:author) WHERE p.year >= 2010 AND q.year >= 2015",
    ),
    (
        "movie",
        "shares a user of two kinds and a tag",
        "(m:movie)--(u:user WHERE u.kind IN ['a', 'c'])--(n:movie)--(t:tag)--(m)",
    ),
    ("acm", "recent, and shares an author", "(p:paper WHERE p.year > 2010)--(a:author)--(q:paper {kind: 'b'})"),
]


def with_columns(graph: ms.Graph) -> ms.Graph:
    rng = np.random.default_rng(0)

    def columns(size: int) -> dict[str, ms.Column]:
        years, kinds = rng.integers(2000, 2025, size), rng.choice(list("abcd"), size, p=[0.4, 0.3, 0.2, 0.1])
        return {
            "year": ms.Column("number", pd.Series(years, dtype=float)),
            "kind": ms.Column("category", pd.Series(kinds)),
        }

    return replace(graph, nodes={t: replace(nodes, columns=columns(len(nodes))) for t, nodes in graph.nodes.items()})


def database_of(graph: ms.Graph) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect()
    for relation, matrix in graph.edges.items():
        database.from_df(pd.DataFrame(dict(zip("st", matrix.nonzero(), strict=True)))).create(relation.name)
    for node_type, nodes in graph.nodes.items():
        table = pd.DataFrame({name: column.values for name, column in nodes.columns.items()}).reset_index(names="id")
        database.from_df(table.astype({"id": "int32", "kind": "category"})).create(f"{node_type}_nodes")
    return database


def with_metascope(graph: ms.Graph, metagraph: ms.Metagraph, x: dict[str, torch.Tensor]) -> list[torch.Tensor]:
    ms.clear_caches()
    field = ms.match(graph, replace(metagraph))
    assert field.exact and field.exact_roles
    return [field.aggregate(role, x[node_type]) for role, node_type in enumerate(metagraph.role_types)]


def instances_in_sql(metagraph: ms.Metagraph) -> str:
    """A row per instance, with a column per metagraph node."""
    column: dict[str, str] = {}
    conditions = []
    for i, link in enumerate(metagraph.links):
        for name, end in ((link.source, f"e{i}.s"), (link.target, f"e{i}.t")):
            if column.setdefault(name, end) != end:
                conditions.append(f"{column[name]} = {end}")
    names, types = list(metagraph.types), metagraph.types
    conditions += [f"{column[a]} <> {column[b]}" for a, b in combinations(names, 2) if types[a] == types[b]]
    conditions += [f"{column[names[i]]} < {column[names[j]]}" for i, j in symmetry(metagraph.shape).ordered]
    tables = ", ".join(f"{link.relation} e{i}" for i, link in enumerate(metagraph.links))
    for name, asked in metagraph.conditions.items():
        tests = (f"{c} {operator} {value!r}" for c, operator, value in asked)
        tables += f", (SELECT id FROM {types[name]}_nodes WHERE {' AND '.join(tests)}) n_{name}"
        conditions.append(f"n_{name}.id = {column[name]}")
    return (
        f"SELECT {', '.join(f'{end} AS {name}' for name, end in column.items())} FROM {tables} WHERE "
        + " AND ".join(conditions or ["true"])
    )


def with_duckdb(
    database: duckdb.DuckDBPyConnection, metagraph: ms.Metagraph, x: dict[str, torch.Tensor], store: bool
) -> list[torch.Tensor]:
    source = f"({instances_in_sql(metagraph)})"
    if store:
        database.execute(f"CREATE OR REPLACE TEMP TABLE instances AS {source}")
        source = "instances"
    results = []
    for role, node_type in zip(metagraph.roles, metagraph.role_types, strict=True):
        member = min(role) if len(role) == 1 else f"unnest([{', '.join(role)}])"
        pairs = f"SELECT {metagraph.target} AS i, {member} AS j FROM {source}"
        found = database.execute(f"SELECT i, j, count(*)::FLOAT AS n FROM ({pairs}) GROUP BY i, j").fetchnumpy()
        shape = len(x[metagraph.target_type]), len(x[node_type])
        entries = sparse.coo_array((found["n"], (found["i"], found["j"])), shape=shape)
        entries.has_canonical_format = True  # grouped already, so spare it the sort
        matrix = entries.tocsr()
        counts = torch.from_numpy(matrix.sum(axis=1) / len(role)).clamp(min=1)
        results.append(Bags.of(matrix) @ x[node_type] / counts[:, None])
    return results


def best_of(work: partial, times: int) -> tuple[float, list[torch.Tensor]]:
    runs = [timed(work)]
    runs += [timed(work) for _ in range(times - 1 if runs[0][0] < 1 else 0)]
    return min(runs, key=lambda run: run[0])


def reference(graphs: dict[str, ms.Graph]) -> None:
    heading("Reference patterns, best of 5", ["Graph", "Pattern", "DuckDB ms", "Metascope ms", "Ratio", "Peak MB"])
    figures = []
    for name, title, text in (*PATTERNS, *CONDITIONED):
        graph = with_columns(graphs[name])
        database = database_of(graph)
        metagraph = ms.Metagraph.parse(text, graph.schema)
        x = {node_type: torch.randn(len(nodes), 64) for node_type, nodes in graph.nodes.items()}
        runs = (best_of(partial(with_duckdb, database, metagraph, x, store), 5) for store in (False, True))
        theirs, expected = min(runs, key=lambda run: run[0])
        ours, found = best_of(partial(with_metascope, graph, metagraph, x), 5)
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
        tracemalloc.start()  # sees NumPy's memory; the tensors that come out are added to it
        with_metascope(graph, metagraph, x)
        peak = tracemalloc.get_traced_memory()[1] + 2 * sum(tensor.nbytes for tensor in found)
        tracemalloc.stop()
        figures.append((name, title, theirs * 1e3, ours * 1e3, theirs / ours, peak / 1e6))
        row(name, title, *(f"{figure:,.1f}" for figure in figures[-1][2:]))
    table = pd.DataFrame(figures, columns=["graph", "pattern", "duckdb_ms", "metascope_ms", "ratio", "peak_mb"])
    keep_seeds("matching", table.round(1))
    ratios = table["ratio"].tolist()
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")
    plain, conditioned = (geometric_mean(part) for part in (ratios[: len(PATTERNS)], ratios[len(PATTERNS) :]))
    print(f"Without conditions {plain:.1f}x, with conditions {conditioned:.1f}x")


def slider(graphs: dict[str, ms.Graph]) -> None:
    """Each move parses the pattern with a new threshold, and counts it."""
    heading("Twenty moves of a slider, in CPU time", ["Graph", "Pattern", "Median ms", "Slowest ms"])
    shop = "(q:question)--(c:customer)--(x:order WHERE x.amount > {}), (c)--(y:order)--(r:return)"
    patterns = [(ms.load("shop"), "orders and returns", shop, range(10, 110, 5))]
    for name, title, text in PATTERNS:
        graph = with_columns(graphs[name])
        last = ms.Metagraph.parse(text, graph.schema).context
        patterns.append((graph, title, f"{text} WHERE {last}.year > {{}}", range(2000, 2020)))
    for graph, title, text, values in patterns:
        ms.clear_caches()
        moments = [time.process_time()]
        for value in values:
            ms.match(graph, ms.Metagraph.parse(text.format(value), graph.schema))
            moments.append(time.process_time())
        row(graph.name, title, *(f"{1e3 * of(np.diff(moments)):.1f}" for of in (np.median, np.max)))


def random_pattern(rng: np.random.Generator, graph: ms.Graph) -> ms.Metagraph:
    """A random tree of 3 to 6 nodes from the labelled type; half get one or two more links where the schema allows."""
    types, links = [graph.require_labels().node_type], []

    def link(i: int, j: int) -> None:
        relations = graph.schema.relations
        options = [(a, r.name, b) for a, b in ((i, j), (j, i)) for r in relations if r[::2] == (types[a], types[b])]
        links.append(options[rng.integers(len(options))])

    for node in range(1, rng.integers(3, 7)):
        stem = int(rng.integers(node))
        types.append(str(rng.choice(graph.schema.neighbours(types[stem]))))
        link(stem, node)
    for _ in range(rng.choice([0, 0, 1, 2])):
        pairs = [p for p in combinations(range(len(types)), 2) if graph.schema.between(types[p[0]], types[p[1]])]
        if free := [p for p in pairs if not any({a, b} == set(p) for a, _, b in links)]:
            link(*free[rng.integers(len(free))])
    nodes = [ms.Node(f"n{i}", node_type) for i, node_type in enumerate(types)]
    return ms.Metagraph.build(nodes, [ms.Link(f"n{a}", name, f"n{b}") for a, name, b in links], graph.schema)


def random_patterns(graphs: dict[str, ms.Graph], seed: int) -> None:
    rng = np.random.default_rng(seed)
    results: dict[tuple[str, str], tuple] = {}
    while len(results) < 200:
        graph = graphs[GRAPHS[len(results) % len(GRAPHS)]]
        metagraph = random_pattern(rng, graph)
        if (graph.name, metagraph.key) not in results:
            ms.clear_caches()
            seconds, field = timed(partial(ms.match, graph, metagraph))
            results[graph.name, metagraph.key] = seconds, graph.name, metagraph.name, field.exact
    heading(f"The slowest of 200 distinct random patterns, seed {seed}", ["Graph", "Pattern", "ms", "Exact"])
    for seconds, name, pattern, exact in sorted(results.values(), reverse=True)[:10]:
        row(name, pattern, f"{seconds * 1e3:.0f}", "yes" if exact else "no")
    times = np.array([result[0] for result in results.values()]) * 1e3
    estimates = sum(not result[3] for result in results.values())
    print(f"\n{np.mean(times < 100):.1%} under 100 ms, median {np.median(times):.1f} ms, {estimates} estimates")


def suggestions(graphs: dict[str, ms.Graph]) -> None:
    heading("Ranked suggestions", ["Graph", "Seconds", "First suggestion"])
    for name, graph in graphs.items():
        ms.clear_caches()
        seconds, found = timed(partial(ms.suggest, graph))
        row(name, f"{seconds:.2f}", found[0].metagraph.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["reference", "slider", "random", "suggestions"])
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    loaded = {name: ms.load(name) for name in GRAPHS}
    square = ms.Metagraph.parse("(m:movie)--(a:actor)--(n:movie)--(b:actor)--(m)", loaded["imdb"].schema)
    first_use, _ = timed(lambda: [ms.match(loaded["imdb"], square, budget=budget) for budget in (None, 1)])
    print(f"Loading the compiled kernels, once per process and not in the times below: {first_use:.2f} s")
    if "reference" in options.parts:
        reference(loaded)
    if "slider" in options.parts:
        slider(loaded)
    if "random" in options.parts:
        random_patterns(loaded, options.seed)
    if "suggestions" in options.parts:
        suggestions(loaded)
