from dataclasses import replace

import numpy as np
import pytest
import torch

import metascope as ms
from metascope.features.means import INPUT_SIZE
from metascope.settings import COMPLETIONS, MODELS
from oracles import brute_matrices
from toys import built, library, paths

AUTHORS_BOOKS = "(a:author)--(b:book)"


def test_the_paper_preset_is_equations_2_and_3_computed_densely():
    graph = library(30)
    two_authors = ms.Metagraph.parse("(b:book)--(a:author), (b)--(c:author)", graph.schema)
    metagraphs = [paths(graph)[0], two_authors, ms.Metagraph.parse(AUTHORS_BOOKS, graph.schema)]
    inputs, network, completion = built(graph, metagraphs, preset="paper")
    hidden = {t: completion.filling(inputs.scene.attributes.dense, t) * INPUT_SIZE for t in graph.nodes}
    for layer in network.layers:
        below, hidden = hidden, {}
        for node_type, convolution in layer.items():
            drawn, units = [m for m in metagraphs if m.target_type == node_type], []
            weights = torch.cat([convolution.weights, convolution.carried_weights]).split(len(below[node_type].T))
            for metagraph, bias in zip(drawn, convolution.biases, strict=True):
                counts, matrices = brute_matrices(graph, metagraph)
                (own, *by_role), weights = weights[: 1 + len(matrices)], weights[1 + len(matrices) :]
                total = below[node_type] @ own + bias
                for matrix, role_type, of_role in zip(matrices, metagraph.role_types, by_role, strict=True):
                    means = torch.tensor(matrix / np.maximum(counts, 1)[:, None]).float() @ below[role_type]
                    total = total + means @ of_role
                units.append(total.relu())
            scores = [unit @ convolution.query[0] / unit.shape[1] ** 0.5 for unit in units]
            attention = torch.stack(scores, 1).softmax(1)
            hidden[node_type] = sum(attention[:, [k]] * unit for k, unit in enumerate(units))
    response = network(inputs.batch(torch.arange(30)))
    assert [list(layer) for layer in network.layers] == [["book", "author"], ["book"]]
    assert attention.std(dim=0).min() > 0.01
    torch.testing.assert_close(response.attention, attention, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(response.logits, network.classifier(hidden["book"]), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_every_model_learns_and_gives_the_same_record(model, multilabel):
    graph = library(multilabel=multilabel)
    narrow = tuple(min(width, 64) for width in ms.Settings(model=model).hidden)
    run = ms.train(graph, paths(graph), model=model, hidden=narrow, train_size=0.4, epochs=30)
    assert run.scores["micro_f1"] > 0.5
    assert len(run.predictions) == len(run.embeddings) == len(run.attention) == 240
    assert list(run.history["epoch"]) == list(range(1, len(run.history) + 1))
    np.testing.assert_array_equal(run.split.test, graph.labels.split(train=0.4).test)


@pytest.mark.parametrize("completion", COMPLETIONS)
@pytest.mark.parametrize("model", ["meta-gnn", "gcn", "han"])
def test_every_completion_feeds_every_network(model, completion):
    graph = library(missing=0.4)
    run = ms.train(graph, paths(graph), model=model, completion=completion, train_size=0.4, epochs=25)
    assert run.scores["micro_f1"] > 0.5
    assert run.sampler.empty == (completion in ("mean", "propagation", "none")) == bool(run.summary.sampler_note)
    moved = run.sampler.groupby(["node_type", "heuristic"])["probability"].nunique().max() > 1
    assert moved == (completion == "bandit")


def test_a_sparse_baseline_gives_a_node_the_mean_of_its_neighbours():
    graph = library()
    inputs, network, _ = built(graph, paths(graph), model="gcn", completion="mean")
    links, terms = graph.linked("author", "book").toarray(), graph.nodes["book"].attributes.matrix.toarray()
    expected = torch.tensor(links / links.sum(axis=1, keepdims=True) @ terms) @ network.weights * INPUT_SIZE
    torch.testing.assert_close(network.encode(inputs.batch(slice(None)))["author"], expected + network.free[1])


def test_the_ablations_remove_what_they_name():
    graph = library()
    same = ms.train(graph, paths(graph)[:2], attention=False, completion="none", epochs=10).attention
    assert same.std().max() < 1e-6
    blind = ms.train(graph, paths(graph), attributes=False, epochs=10)
    bare = replace(graph, nodes={t: ms.Nodes(nodes.ids, nodes.names) for t, nodes in graph.nodes.items()})
    assert blind.probabilities.equals(ms.train(bare, paths(graph), epochs=10).probabilities)
    assert "own attributes" not in blind.attention and "trained on topology" in blind.summary.sampler_note
    networks = (built(graph, paths(graph), preset="paper", hidden=(8,), roles=roles)[1] for roles in (True, False))
    with_roles, without = (network.layers[-1]["book"].widths for network in networks)
    assert (with_roles, without) == ([3 * 36, 3 * 36, 2 * 36], [2 * 36] * 3)


def test_the_control_has_no_metagraphs():
    graph = library()
    run = ms.train(graph, [], epochs=20)
    assert list(run.attention) == ["own attributes", "wider graph"] and run.scores["micro_f1"] > 0.8
    assert ms.train(graph, paths(graph), use_metagraphs=False, epochs=20).predictions.equals(run.predictions)
    assert list(ms.train(graph, [], smoothing=False, epochs=1).attention) == ["own attributes"]
    with pytest.raises(ms.InputError, match="needs at least one"):
        ms.train(graph, [], model="han")
