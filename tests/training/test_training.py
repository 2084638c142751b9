from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from sklearn.metrics import accuracy_score, f1_score

import metascope as ms
from toys import library, paths, relabelled


@pytest.fixture(scope="module")
def graph():
    return library(400, missing=0.2)


@pytest.fixture(scope="module")
def run(graph):
    return ms.train(graph, paths(graph), train_size=0.3, seed=1)


def test_the_same_seed_gives_the_same_run_whatever_is_cached(graph, run):
    ms.clear_caches()
    again = ms.train(graph, paths(graph), train_size=0.3, seed=1)
    assert again.predictions.equals(run.predictions) and again.attention.equals(run.attention)
    assert again.sampler.equals(run.sampler)
    assert not ms.train(graph, paths(graph), run.settings, seed=2).attention.equals(run.attention)


def test_a_run_after_an_edit_is_the_run_from_cold_caches(graph, run):
    edited = [*paths(graph)[:2], ms.Metagraph.parse("(b:book)-->(c:book)--(a:author)", graph.schema)]
    ms.explain(ms.train(graph, paths(graph), run.settings, hidden=(8, 8), epochs=3), "0")
    ms.train(graph, edited, run.settings, completion="mean", epochs=3)
    ms.train(graph, edited, run.settings, seed=2, epochs=3)
    warm = ms.train(graph, edited, run.settings)
    ms.clear_caches()
    cold = ms.train(graph, edited, run.settings)
    assert warm.probabilities.equals(cold.probabilities) and warm.sampler.equals(cold.sampler)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("changes", [{"epochs": 25}, {"preset": "paper", "epochs": 15}], ids=str)
def test_a_run_in_16_bits_scores_alike_and_is_explained_in_32(graph, monkeypatch, dtype, changes):
    full = ms.train(graph, paths(graph), train_size=0.3, **changes)
    with monkeypatch.context() as patched:
        patched.setattr("metascope.features.store.precision", lambda *_: dtype)
        run = ms.train(graph, paths(graph), full.settings)
    assert not run.probabilities.equals(full.probabilities)
    assert run.scores["micro_f1"] == pytest.approx(full.scores["micro_f1"], abs=0.03)
    for node, logits in zip(run.ids[:10], run.arrays["logits"], strict=False):
        margin = ms.explain(run, node).slots["contribution"].sum()
        assert margin == pytest.approx(logits.max() - logits.mean(), rel=0.02, abs=0.02)


def test_changing_test_labels_changes_no_prediction(graph, run):
    other = ms.train(relabelled(graph, run.split.test), paths(graph), run.settings, split=run.split)
    assert other.probabilities.equals(run.probabilities) and other.embeddings.equals(run.embeddings)
    assert other.scores["micro_f1"] < 0.2 < 0.8 < run.scores["micro_f1"]


@pytest.mark.parametrize("multilabel", [False, True])
def test_scores_are_scikit_learns_on_the_test_nodes(multilabel):
    graph = library(multilabel=multilabel)
    run = ms.train(graph, epochs=5)
    truth, found = (run.predictions[c].iloc[run.split.test].str.get_dummies("|") for c in ("label", "predicted"))
    found = found.reindex(columns=truth.columns, fill_value=0)
    expected = {f"{kind}_f1": f1_score(truth, found, average=kind) for kind in ("micro", "macro")}
    assert run.scores == pytest.approx(expected | {"accuracy": accuracy_score(truth, found)})


def test_early_stopping_restores_the_best_epoch(graph):
    run = ms.train(graph, paths(graph), patience=6, epochs=200, learning_rate=0.1, dropout=0)
    best = run.history.loc[run.history["validation_loss"].idxmin()]
    assert run.summary.best_epoch == best["epoch"] == len(run.history) - 6
    chances = softmax(run.arrays["logits"][run.split.validation], axis=1)
    assert np.square(chances - graph.labels.matrix[run.split.validation]).sum(1).mean() == pytest.approx(
        best["validation_loss"], rel=1e-4
    )


def test_the_record_has_the_documented_shape(graph, run):
    assert list(run.sampler) == ["epoch", "node_type", "heuristic", "weight", "probability", "reward"]
    np.testing.assert_allclose(run.sampler.groupby(["epoch", "node_type"])["probability"].sum(), 1)
    assert list(run.attention) == ["own attributes", "completed attributes", "wider graph", "author", "shelf", "cites"]
    np.testing.assert_allclose(run.attention.sum(axis=1), 1, atol=1e-5)
    at_best = run.attention_history.loc[run.summary.best_epoch]
    pd.testing.assert_series_equal(
        at_best, run.attention.iloc[run.split.validation].mean(), check_names=False, check_dtype=False, atol=1e-4
    )
    has_text = graph.nodes["book"].attributes.present
    assert (
        not run.attention["own attributes"][~has_text].any()
        and not run.attention["completed attributes"][has_text].any()
    )


def test_a_metagraph_gets_next_to_no_attention_where_having_no_instance_tells_nothing(graph):
    cited = ms.Metagraph.parse("(b:book)<--(c:book)", graph.schema, name="cited")
    attention, empty = ms.train(graph, [cited, cited]).attention, ms.match(graph, cited).counts == 0
    assert attention["cited"][empty].max() < 0.02 < attention["cited"][~empty].mean() and "cited (2)" in attention


def test_a_metagraph_gets_the_attention_where_having_no_instance_is_the_cause(graph):
    cited = ms.Metagraph.parse("(b:book)<--(c:book)", graph.schema, name="cited")
    empty = ms.match(graph, cited).counts.to_numpy() == 0
    run = ms.train(replace(graph, labels=ms.Labels("book", ("cited", "not"), np.c_[~empty, empty])), [cited])
    assert run.scores["accuracy"] > 0.97 and run.attention["cited"][empty].mean() > 0.6


def test_stopping_keeps_what_was_learned_or_cancels(graph):
    seen = []
    run = ms.train(graph, on_progress=lambda now: seen.append(now.epoch), stop=lambda: 4 in seen)
    assert run.summary.stopped and len(run.history) <= 5
    with pytest.raises(ms.Cancelled):
        ms.train(graph, stop=lambda: True)


def test_an_estimated_metagraph_can_be_trained_on(graph, monkeypatch):
    monkeypatch.setattr("metascope.matching.field.default_budget", lambda graph: 0)
    assert not ms.match(graph, paths(graph)[0]).exact
    assert ms.train(graph, paths(graph)[:1], smoothing=False, train_size=0.3).scores["micro_f1"] > 0.8


def test_no_attributes_and_many_classes():
    run = ms.train(library(3000, classes=60, text=False), train_size=0.2)
    assert run.scores["micro_f1"] > 0.6 and run.sampler.empty and "topology" in run.summary.sampler_note


def test_one_numeric_attribute_on_every_node_and_unlabelled_nodes():
    size = np.random.default_rng(0).normal(size=400)
    table = pd.DataFrame({"size": size, "label": np.where(np.abs(size) > 0.7, "odd", "usual")})
    table.loc[350:, "label"] = None
    ring = pd.DataFrame({"source": range(400), "target": np.roll(range(400), 1)})
    run = ms.train(ms.from_tables({"item": table}, {("item", "next", "item"): ring}), train_size=0.5)
    assert run.scores["micro_f1"] > 0.85 and "Every node has attributes" in run.summary.sampler_note
    unlabelled = run.predictions.iloc[350:]
    assert unlabelled["label"].isna().all() and unlabelled["confidence"].between(0.5, 1).all()
    assert ((unlabelled["predicted"] == "odd") == (np.abs(size[350:]) > 0.7)).mean() > 0.8


def test_the_default_on_dblp_p(benchmark_graph):
    run = ms.train(benchmark_graph("dblp-p"))
    assert run.scores["micro_f1"] > 0.74 and run.attention.std().max() > 0.05
    assert run.sampler.query("heuristic == 'uniform (control)'").groupby("node_type")["probability"].last().max() < 0.04


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"epoch": 3}, "epoch: there is no such setting"),
        ({"dropout": 1.5}, r"dropout: Input should be less than 1 \(got 1.5\)"),
        ({"train_size": 0.95, "validation_size": 0.2}, "cannot be split"),
        ({"dimensions": "wide"}, "dimensions: Input should be a valid integer"),
        ({"dimensions": 0}, "needs a baseline"),
        ({"metagraphs": ["(b:book)--(a:author)"]}, "Metagraph.parse"),
    ],
)
def test_bad_settings_get_messages(graph, changes, message):
    with pytest.raises(ms.InputError, match=message):
        ms.train(graph, **changes)
    with pytest.raises(ms.InputError, match="has no labels"):
        ms.train(replace(graph, labels=None))
