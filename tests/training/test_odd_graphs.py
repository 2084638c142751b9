"""Tiny graphs with empty relations, isolated nodes and odd attributes give a result or a message, never a traceback."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metascope as ms
from metascope.runs.exports import export_files
from metascope.settings import COMPLETIONS, HEURISTICS, MODELS
from oracles import random_graph, random_metagraph


def odd_task(rng):
    graph = random_graph(rng, most_nodes=40)

    def with_attributes(nodes):
        size = len(nodes)
        gone = rng.random(size) < rng.choice([0, 0.5, 1], p=[0.4, 0.5, 0.1])
        columns = {
            "number": pd.Series(rng.normal(size=size) * rng.choice([0, 1, 1e12])).mask(gone),
            "category": pd.Series(rng.choice(["x", "y"], size)).mask(gone),
            "text": pd.Series([f"w{rng.integers(rng.choice([3, 1000]))} z" for _ in range(size)]).mask(gone),
            "date": pd.Series(rng.integers(9000, size=size).astype("datetime64[D]")).mask(gone),
            "vector": np.where(gone[:, None], np.nan, rng.normal(size=(size, 2))).astype(np.float32),
        }
        return replace(nodes, columns={k: ms.Column(k, v) for k, v in columns.items() if rng.random() < 0.25})

    matrix = np.eye(4, dtype=bool)[rng.integers(3, size=len(graph.nodes["a"]))] & (
        rng.random((len(graph.nodes["a"]), 1)) < 0.9
    )
    labels = ms.Labels("a", tuple("pqrs"), matrix, multilabel=bool(rng.random() < 0.3))
    graph = replace(graph, nodes={t: with_attributes(nodes) for t, nodes in graph.nodes.items()}, labels=labels)
    drawn = [random_metagraph(rng, graph.schema, int(rng.integers(2, 5)), rng.random() < 0.2) for _ in range(3)]
    changes = {"epochs": int(rng.choice([3, 22])), "train_size": 0.4, "completion": str(rng.choice(COMPLETIONS))}
    changes |= {"heuristics": tuple(map(str, rng.permutation(HEURISTICS)[: rng.integers(1, 6)]))}
    if rng.random() < 0.3:
        changes["model"] = str(rng.choice(MODELS))
    switches = ("attributes", "roles", "attention", "slots", "smoothing", "label_inputs")
    changes |= {name: bool(rng.random() < 0.7) for name in switches}
    return graph, drawn if rng.random() < 0.6 else None, changes | {"hide_attributes": float(rng.choice([0, 0.5]))}


@pytest.mark.parametrize("seeds", [range(start, start + 20) for start in (0, 20)], ids=str)
def test_odd_graphs(seeds):
    trained = 0
    for seed in seeds:
        graph, metagraphs, changes = odd_task(np.random.default_rng(seed))
        try:
            run = ms.train(graph, metagraphs, **changes)
        except ms.InputError as error:
            assert any(cause in str(error) for cause in ("cannot be split", "one class", "at least one")), seed
            continue
        trained += 1
        assert np.isfinite(run.probabilities).all(axis=None) and np.isfinite(run.embeddings).all(axis=None), seed
        assert all(make() for make in export_files(run).values())
        assert all(0 <= found.gain <= 1 for found in ms.suggest(graph, run.metagraphs, limit=2, max_nodes=3)), seed
        if run.summary.layers:
            np.testing.assert_allclose(run.attention.sum(axis=1), 1, atol=1e-4)
        if run.summary.layers and changes["completion"] != "propagation":
            why = ms.explain(run, "a0")
            assert why.columns["contribution"].sum() == pytest.approx(why.score, abs=1e-3), seed
            np.testing.assert_allclose(ms.predict(run, graph).probabilities, run.probabilities, atol=1e-3)
    assert trained >= len(seeds) / 4
