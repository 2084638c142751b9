from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from known_answers import bank
from planted_patterns import labelled

import metascope as ms
from toys import library, relabelled

search = partial(ms.search, effort=0.05)


def test_a_diamond_is_found_though_its_parts_say_nothing():
    graph, (ring, *_) = bank("count", 800)
    found = ms.search(graph, effort=0.1)
    assert [m.key for m in found.added] == [ring.key] and "One adds" in found.verdict
    assert found.table.loc["accounts that share a card and a device", "gain"] > 0.3


def test_conditions_on_two_nodes_are_found():
    rng, ids = np.random.default_rng(0), np.arange(3000)
    orders = pd.DataFrame({"id": ids, "amount": rng.integers(100, size=3000) * 10.0})
    orders["paid"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=3000), "D")
    shops = pd.DataFrame({"id": range(400), "kind": rng.choice(["web", "mall", "stall"], 400)})
    owner, shop = ids % 1000, rng.integers(400, size=3000)
    risky = np.bincount(owner, (orders["amount"] > 500) & (shops["kind"].to_numpy()[shop] == "web")) > 0
    edges = {
        ("account", "placed", "order"): pd.DataFrame({"source": owner, "target": ids}),
        ("order", "at", "shop"): pd.DataFrame({"source": ids, "target": shop}),
    }
    graph = labelled(
        ms.from_tables({"account": pd.DataFrame({"id": range(1000)}), "order": orders, "shop": shops}, edges), risky
    )
    (found,) = ms.search(graph, effort=0.1).added
    assert {c.column for asked in found.conditions.values() for c in asked} == {"amount", "kind"}
    assert ((ms.match(graph, found).counts > 0) == risky).mean() > 0.97


def test_with_random_labels_nothing_is_added():
    graph = bank("count", 800)[0]
    found = ms.search(labelled(graph, np.random.default_rng(0).random(800) < 0.5), effort=0.15)
    assert found and not found.added and found.tried > 50 and "None adds" in found.verdict


def as_number(graph):
    numbers = graph.labels.matrix.argmax(axis=1)[:, None] * 10.0
    return replace(graph, labels=ms.Labels("book", ("price",), numbers))


def in_groups(graph):
    return replace(graph, labels=replace(graph.labels, groups=np.arange(300) // 5))


@pytest.mark.parametrize("kind", [lambda graph: graph, as_number, in_groups])
def test_no_test_label_is_seen_for_the_split_that_training_uses(kind):
    graph = kind(library(300, multilabel=kind is in_groups))
    found = search(graph, seed=3)
    run = ms.train(graph, found, seed=3, epochs=1, completion="none")
    assert np.array_equal(run.split.test, found.split.test) and found.table["gain"].sum() > 0.01
    matrix = graph.labels.matrix.copy()
    matrix[run.split.test] = matrix[run.split.test[::-1]]
    other = replace(graph, labels=replace(graph.labels, matrix=matrix))
    assert search(other, split=run.split).table.equals(found.table)
    if kind is not as_number:
        assert not search(relabelled(graph, run.split.validation), split=run.split).table.equals(found.table)


def test_nothing_later_than_the_validation_nodes_is_seen():
    graph = ms.load("shop")
    found = search(graph)
    orders, last = graph.nodes["order"], graph.nodes["question"].times[found.split.validation].max()
    columns = {n: ms.Column(c.kind, c.values.mask(orders.times > last, 1e6)) for n, c in orders.columns.items()}
    other = replace(graph, nodes={**graph.nodes, "order": replace(orders, columns=columns)})
    assert search(other).table.equals(found.table) and found.table["gain"].sum() > 0.05


def test_stopping_gives_the_best_so_far():
    graph, (ring, *_) = bank("count", 800)
    assert ms.search(graph, stop=lambda: True) == ms.default_metagraphs(graph)
    seen = []
    found = ms.search(graph, on_progress=lambda now: seen.append(replace(now)), stop=lambda: seen[-1].tried >= 60)
    assert found.stopped and found.tried == 60 and ring.key in {m.key for m in found}
    assert [now.share for now in seen] == sorted(now.share for now in seen)


@pytest.mark.parametrize("given", [{"max_nodes": 9}, {"effort": 0}, {"jobs": 0}])
def test_bad_settings_are_named(given):
    with pytest.raises(ms.InputError, match=next(iter(given))):
        ms.search(library(60), **given)
