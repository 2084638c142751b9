import numpy as np
import pytest
import torch

import metascope as ms
from metascope import caching
from metascope.matching import solution
from oracles import graph_of

SQUARE = "(p:a)--(x:b)--(q:a)--(y:b)--(p)"


def bipartite(seed=0, edges=900):
    rng = np.random.default_rng(seed)
    pairs = np.c_[rng.integers(60, size=edges), (40 * rng.random(edges) ** 2).astype(int)]
    return graph_of({"a": 62, "b": 40}, {("a", "r", "b"): pairs, ("a", "s", "a"): rng.integers(60, size=(500, 2))})


@pytest.mark.parametrize("induced", [False, True])
@pytest.mark.parametrize(
    "text", [SQUARE, "(p:a)-->(q:a)--(x:b)--(r:a), (q)--(y:b)", "(p:a)--(q:a)--(r:a)--(p)--(x:b)--(q)"]
)
def test_past_the_budget_an_estimate_is_marked_and_its_error_is_honest(text, induced):
    graph = bipartite()
    metagraph = ms.Metagraph.parse(text, graph.schema, induced=induced)
    exact, estimate = ms.match(graph, metagraph), ms.match(graph, metagraph, budget=10)
    assert exact.exact and not exact.standard_error and not estimate.exact and not estimate.exact_roles
    assert abs(estimate.total - exact.total) < 4 * estimate.standard_error < 0.1 * exact.total
    deviations = ((estimate.counts - exact.counts) / estimate.errors)[estimate.errors > 0]
    assert 0.6 < deviations.std() < 1.5 and not estimate.counts[exact.counts == 0].any()
    for role, node_type in enumerate(metagraph.role_types):
        x = torch.rand(len(graph.nodes[node_type]), 2, generator=torch.Generator().manual_seed(0))
        assert (estimate.aggregate(role, x) - exact.aggregate(role, x)).abs().mean() < 0.02


def test_a_plan_states_its_cost_without_running():
    graph = bipartite()
    square = ms.Metagraph.parse(SQUARE, graph.schema)
    assert 1_000 < ms.plan(graph, square).work < 1_000_000 and "Exact" in str(ms.plan(graph, square))
    assert ms.plan(graph, square, budget=10).method == "sampled"


def test_a_plan_that_overruns_its_estimate_falls_back_to_sampling(monkeypatch):
    monkeypatch.setattr(solution, "OVERRUN", 1e-6)
    graph = bipartite(seed=1)
    field = ms.match(graph, ms.Metagraph.parse(SQUARE, graph.schema))
    assert field.plan.method != "sampled" and not field.exact and field.total > 0


def test_a_hopeless_pattern_is_estimated_and_can_be_cancelled():
    graph = graph_of({"a": 400}, {("a", "r", "a"): np.argwhere(np.random.default_rng(0).random((400, 400)) < 0.7)})
    clique = ms.Metagraph.parse(", ".join(f"(n{i}:a)-->(n{j}:a)" for j in range(8) for i in range(j)), graph.schema)
    field = ms.match(graph, clique)
    assert not field.exact and field.total == pytest.approx(np.prod(np.arange(393.0, 401)) * 0.7**28, rel=0.1)
    asked = iter([False] * 5 + [True] * 100)
    with pytest.raises(ms.Cancelled):
        ms.match(graph, clique, budget=1e30, stop=lambda: next(asked))


def test_caches_go_by_content_and_shape_and_stay_bounded(monkeypatch):
    first = ms.match(bipartite(), ms.Metagraph.parse("(p:a)--(x:b)--(q:a)", bipartite().schema, name="same"))
    redrawn = ms.match(bipartite(), ms.Metagraph.parse("(m:a)--(k:b)--(z:a) RETURN z, m", bipartite().schema))
    assert redrawn.operator(0) is first.operator(1) and redrawn.operator(1) is first.operator(0)
    assert ms.match(bipartite(edges=300), first.metagraph).total < first.total
    for number in range(30):
        caching.cached(("filler", number), lambda: np.empty(100_000_000, dtype=np.uint8))
    assert caching._cache.currsize <= caching.MAX_BYTES and ("filler", 0) not in caching._cache
    ms.clear_caches()


def test_wrong_arguments_get_messages():
    graph = bipartite()
    field = ms.match(graph, ms.Metagraph.parse(SQUARE, graph.schema))
    for call, message in (
        (lambda: field.aggregate(0, torch.zeros(3, 2)), "each of the 40 b nodes"),
        (lambda: field.role_matrix(2), "roles 0 to 1"),
        (lambda: field.instances("nobody"), "No a has the id or name"),
        (lambda: ms.match(graph, SQUARE), "Use Metagraph.parse"),
        (lambda: ms.match(ms.load("planted"), field.metagraph), "no node type 'a'"),
    ):
        with pytest.raises(ms.InputError, match=message):
            call()
