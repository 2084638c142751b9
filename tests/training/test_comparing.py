from dataclasses import replace

import numpy as np
import pytest

import metascope as ms
from metascope.experiments.published import published
from metascope.experiments.variants import describe, parse_variant
from toys import library, paths, relabelled

QUICK = {"seeds": 2, "epochs": 8, "train_size": 0.3}


def test_retraining_shows_which_metagraph_matters():
    graph = library(600)
    found = ms.importance(
        graph, paths(graph)[:2], ms.Settings(smoothing=False, label_inputs=False, train_size=0.2), seeds=2
    )
    assert found.table.loc["author", "drop"] > 0.1 > found.table.loc["shelf", "drop"]
    assert found.correlation == pytest.approx(1) and found.mean_stability == pytest.approx(1)


def test_worth_ignores_test_labels_and_is_kept_with_a_run(tmp_path):
    graph, settings = library(), ms.Settings(epochs=5)
    graph = replace(graph, labels=replace(graph.labels, given_split=graph.labels.split()))  # a draw looks at classes
    found, moved = (
        ms.importance(each, paths(graph)[:2], settings, seeds=[0])
        for each in (graph, relabelled(graph, graph.labels.split().test))
    )
    assert found.table["drop"].any() and found.table.equals(moved.table)
    assert ms.Importance.saved_in(tmp_path) is None
    found.save(tmp_path)
    assert ms.Importance.saved_in(tmp_path).table.equals(found.table.astype(float))
    (tmp_path / "worth.json").write_text('{"version": 99}')
    with pytest.raises(ms.InputError, match="Upgrade"):
        ms.Importance.saved_in(tmp_path)


def test_each_finished_run_is_handed_over_before_a_stop():
    runs = []
    workers = ms.Workers(on_run=runs.append, stop=lambda: len(runs) == 3)
    with pytest.raises(ms.Cancelled):
        ms.compare(library(), ["default", "no-roles"], workers=workers, **QUICK)
    assert [(run.settings.seed, run.settings.roles) for run in runs] == [(0, True), (0, False), (1, True)]
    assert all(run.has_graph for run in runs)


def test_embedding_scores_use_only_test_nodes():
    run = ms.train(library(), epochs=1, train_size=0.1)
    run.arrays["embeddings"][:] = np.random.default_rng(0).normal(size=run.embeddings.shape) * 100
    run.arrays["embeddings"][run.split.test] = np.pad(
        run.labels.matrix[run.split.test], ((0, 0), (0, run.embeddings.shape[1] - 3))
    )
    scores = ms.embedding_scores(run, repeats=1)
    assert len(scores) == 12 and all(score == pytest.approx(1) for score in scores.values())


@pytest.mark.parametrize(
    "text", ["default", "paper,no-roles", "gcn,completion=bandit", "hidden=32+16,heuristics=hops+uniform"]
)
def test_variant_texts_read_back(text):
    assert describe(ms.Settings(**parse_variant(text), seed=3)) == text


def test_published_figures_stand_only_beside_their_own_protocol():
    assert published("dblp-p", ms.Settings()) == pytest.approx({"micro_f1": 0.7458, "macro_f1": 0.6676})
    assert published("imdb", ms.Settings(train_size=400, validation_size=400))["nmi"] == 0.1391
    assert not published("dblp-p", ms.Settings(train_size=0.5)) and not published("imdb", ms.Settings(train_size=0.1))
    assert not published("dblp-p", ms.Settings(model="gcn", attributes=False))


def test_reproduce_sets_our_figures_beside_the_papers(shared, monkeypatch):
    monkeypatch.setenv("METASCOPE_DATA", str(shared / "datasets"))
    table = ms.reproduce(["embeddings"], datasets=["imdb"], presets=["default"], quick=True).set_index("metric")
    assert len(table) == 12 and table.loc["svm_macro_f1_80", "published"] == pytest.approx(0.6145)
    assert table.loc["nmi", "mean"] == pytest.approx(np.mean(table.loc["nmi", "seeds"])) and table["mean"].min() > 0.1
