import json
import tracemalloc
from itertools import combinations
from math import comb

import numpy as np
import pytest
import torch

import metascope as ms
from metascope.matching import execution, joins, planner
from oracles import (
    brute_instances,
    brute_matrices,
    graph_of,
    random_graph,
    random_metagraph,
    with_columns,
    with_conditions,
)


@pytest.fixture(params=["factored", "enumerated"])
def method(request, monkeypatch):
    """Tiny graphs would always be enumerated, so each kind of plan is forced in turn."""

    def forced(graph, shape, induced, budget, stop):
        plans = planner.Planner(graph, shape, induced)
        return (request.param == "factored" and plans.factored(np.inf, None)) or plans.enumerated(budget)

    monkeypatch.setattr("metascope.matching.solution.make_plan", forced)
    ms.clear_caches()


def assert_agrees_with_brute_force(graph, metagraph):
    counts, matrices = brute_matrices(graph, metagraph)
    field = ms.match(graph, metagraph)
    assert field.exact and field.exact_roles
    assert field.counts.tolist() == counts.tolist(), metagraph
    for role, matrix in enumerate(matrices):
        np.testing.assert_array_equal(field.role_matrix(role).toarray(), matrix, err_msg=metagraph.text)
        mean = torch.tensor(matrix / np.maximum(counts, 1)[:, None], dtype=torch.float32)
        x = torch.randn(matrix.shape[1], 3, generator=torch.Generator().manual_seed(role), requires_grad=True)
        pull = torch.arange(len(counts) * 3.0).reshape(-1, 3).cos()
        result = field.aggregate(role, x)
        result.backward(pull)
        torch.testing.assert_close(result, mean @ x, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(x.grad, mean.T @ pull, atol=1e-4, rtol=1e-4)
        assert not result[counts == 0].any()
    return counts.sum()


@pytest.mark.parametrize("seed", range(10))
def test_random_patterns_agree_with_brute_force(seed, method):
    rng = np.random.default_rng(seed)
    with_instances = 0
    for _ in range(20):
        size = int(rng.integers(2, 7))
        graph = random_graph(rng, most_nodes=7 if size < 6 else 6)
        metagraph = random_metagraph(rng, graph.schema, size, induced=size < 6 and rng.random() < 0.25)
        with_instances += assert_agrees_with_brute_force(graph, metagraph) > 0
    assert with_instances >= 5


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_conditions_agree_with_brute_force(seed, method):
    rng = np.random.default_rng(seed)
    with_instances = 0
    for _ in range(25):
        graph = with_columns(rng, random_graph(rng, most_nodes=9))
        plain = random_metagraph(rng, graph.schema, int(rng.integers(2, 6)), induced=rng.random() < 0.2)
        with_instances += assert_agrees_with_brute_force(graph, with_conditions(rng, plain, graph.schema)) > 0
    assert with_instances >= 5


@pytest.mark.parametrize(
    "pairs",
    [
        [(i, i + 1) for i in range(7)],
        [(i, (i + 1) % 8) for i in range(8)],
        [(0, i) for i in range(1, 8)],
        [(i, j) for i in range(8) for j in range(i) if (i ^ j).bit_count() == 1],
        [*combinations(range(1, 5), 2), (0, 1), (3, 5), (5, 6), (6, 4)],
        list(combinations(range(5), 2)),
    ],
    ids=["path", "cycle", "star", "cube", "clique with a handle", "clique"],
)
def test_large_patterns_agree_with_brute_force(pairs, method):
    side = ["ab"[i.bit_count() % 2] if len(pairs) == 12 else "ab"[i % 2] for i in range(8)]
    edges = {(a, "r", b): np.argwhere(np.random.default_rng(3).random((5, 5)) < 0.75) for a, b in ("aa", "ab", "bb")}
    graph = graph_of({"a": 5, "b": 5}, edges | {("a", "r", "a"): list(combinations(range(5), 2))})
    text = ", ".join(f"(n{i}:{side[i]})--(n{j}:{side[j]})" for i, j in pairs)
    assert assert_agrees_with_brute_force(graph, ms.Metagraph.parse(text, graph.schema)) > 0


def test_joins_that_pause_share_cores_and_run_again_give_the_same(method, monkeypatch):
    for limit in ("WATCHED_WORK", "ENTRIES_PER_CALL", "WORK_PER_THREAD"):
        monkeypatch.setattr(joins, limit, 5)
    monkeypatch.setattr(execution, "ROWS_KEPT_IN_CASE", 2)
    rng = np.random.default_rng(0)
    graph = graph_of({"a": 70, "b": 4}, {("a", "r", "b"): rng.integers(0, (70, 4), size=(250, 2))})
    square = ms.Metagraph.parse("(p:a)--(x:b)--(q:a)--(y:b)--(p)", graph.schema)
    assert assert_agrees_with_brute_force(graph, square) > 0


def test_wide_products_agree_with_dense_algebra():
    links = np.random.default_rng(0).random((300, 300)) < 0.05
    links = np.triu(links, 1) | np.triu(links, 1).T
    graph = graph_of({"a": 300}, {("a", "r", "a"): np.argwhere(links)})
    paths = links.astype(int) @ links.astype(int)
    np.fill_diagonal(paths, 0)
    field = ms.match(graph, ms.Metagraph.parse("(p:a)--(x:a)--(q:a)--(y:a)--(p)", graph.schema))
    np.testing.assert_array_equal(field.role_matrix(1).toarray(), paths * (paths - 1) // 2)


@pytest.fixture(scope="module")
def hubs():
    """Hub 0 has 100,000 leaves, hub 1 has six others, and hub 2 has four."""
    hub_of = np.repeat([0, 1, 2], [100_000, 6, 4])
    return graph_of({"leaf": len(hub_of), "hub": 3}, {("leaf", "on", "hub"): np.c_[np.arange(len(hub_of)), hub_of]})


def test_a_path_through_a_hub_takes_linear_memory(hubs):
    path = ms.Metagraph.parse("(a:leaf)--(h:hub)--(b:leaf)", hubs.schema)
    x = torch.arange(100_010.0)[:, None]
    tracemalloc.start()
    field = ms.match(hubs, path)
    means = field.aggregate(1, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * 100_010
    assert field.total == 100_000 * 99_999 + 6 * 5 + 4 * 3
    assert means[0].item() == pytest.approx(50_000) and means[-1].item() == pytest.approx(100_007)
    with pytest.raises(ms.InputError, match="use aggregate"):
        field.role_matrix(1)


def test_a_star_on_a_hub_neither_overflows_nor_rounds_small_hubs_away(hubs):
    leaves = ", ".join(f"(h)--(l{i}:leaf)" for i in range(4))
    x = torch.cat([torch.full((100_000,), 1e6), torch.arange(10.0) / 1000])[:, None]
    field = ms.match(hubs, ms.Metagraph.parse(f"(h:hub)--(l:leaf), {leaves}", hubs.schema))
    assert field.counts.tolist() == [comb(100_000, 5), 6, 0] and field.total == comb(100_000, 5) + 6
    assert field.aggregate(0, x)[:, 0].tolist() == pytest.approx([5e6, 5 * 0.0025, 0], rel=1e-6, abs=0)

    field = ms.match(hubs, ms.Metagraph.parse(f"(l:leaf)--(h:hub), {leaves}", hubs.schema))
    assert field.counts.iloc[[0, 100_000, -1]].tolist() == [comb(99_999, 4), 5, 0]
    assert field.aggregate(1, x)[[0, 100_000, -1], 0].tolist() == pytest.approx([4e6, 4 * 0.003, 0], rel=1e-6, abs=0)


def test_huge_terms_cancel_to_exactly_zero(hubs):
    arms = ", ".join(f"({hub})--({hub}{i}:leaf)" for hub in "gh" for i in range(2))
    field = ms.match(hubs, ms.Metagraph.parse(f"(l:leaf)--(g:hub), (l)--(h:hub), {arms}", hubs.schema))
    assert field.exact and field.total == 0


@pytest.mark.parametrize("seed", range(5))
def test_listed_and_sampled_instances_are_the_real_ones(seed):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        graph = random_graph(rng)
        metagraph = random_metagraph(rng, graph.schema, int(rng.integers(2, 6)), induced=rng.random() < 0.2)
        types, node = metagraph.types, f"{metagraph.target_type}1"

        def summary(named, metagraph=metagraph):
            return [sorted(named[name] for name in role) for role in metagraph.roles]

        real = [m for m in brute_instances(graph, metagraph) if m[metagraph.target] == 1]
        real = sorted(summary({name: f"{types[name]}{i}" for name, i in m.items()}) for m in real)
        field = ms.match(graph, metagraph)
        for chosen in (field.instances(node, 1000), field.instances(node, max(1, len(real)), seed=1)):
            assert sorted(summary(row) for _, row in chosen.iterrows()) == real
        few = field.instances(node, 2, seed=0)
        assert len(few) == min(2, len(real)) and all(summary(row) in real for _, row in few.iterrows())


def test_instances_on_a_hub_come_without_listing_the_rest(hubs):
    star = ms.Metagraph.parse("(h:hub)--(a:leaf), (h)--(b:leaf), (h)--(c:leaf), (h)--(d:leaf)", hubs.schema)
    field = ms.match(hubs, star)
    assert len(field.instances("hub0", 7).drop_duplicates()) == 7
    assert field.instances("hub0", 7, seed=0)["a"].nunique() == 7


def test_the_reference_counts(shared, benchmark_graph):
    rows = json.loads((shared / "reference" / "instance_counts.json").read_text())
    assert len(rows) == 19
    for row in rows:
        graph = benchmark_graph(row["dataset"])
        metagraph = ms.Metagraph.parse(row["pattern"], graph.schema)
        field = ms.match(graph, metagraph)
        assert field.exact and field.exact_roles
        found = {
            "automorphisms": metagraph.automorphisms,
            "roles": [sorted(role) for role in metagraph.roles],
            "instances": field.total,
            "targets_with_an_instance": (field.counts > 0).sum(),
            "most_for_one_target": field.counts.max(),
            "nonzeros_per_role": [field.role_matrix(k).nnz for k in range(len(metagraph.roles))],
        }
        if "induced_instances" in row:
            found["induced_instances"] = ms.match(graph, metagraph, induced=True).total
        assert found == {key: row[key] for key in row.keys() - {"dataset", "name", "pattern"}}, row["name"]
