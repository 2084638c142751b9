import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from known_answers import bank, without_targets

import metascope as ms
from metascope.features.layout import Sizes
from toys import library, paths, relabelled


@pytest.fixture(scope="module")
def run():
    graph = library(900, missing=0.2)
    return ms.train(graph, paths(graph), train_size=0.4)


def test_corrected_names_make_another_graph_with_the_same_fingerprint(run, tmp_path):
    graph, books = run.graph, run.graph.nodes["book"]
    renamed = replace(graph, nodes={**graph.nodes, "book": replace(books, names=books.names + "!")})
    assert renamed.fingerprint == graph.fingerprint and renamed.key != graph.key
    folder = ms.save_run(run, tmp_path / "run")
    assert ms.open_run(folder, ms.load(ms.save(graph, tmp_path / "graph"))).has_graph
    assert not ms.open_run(folder, renamed).has_graph


def test_a_type_with_no_attributes_is_said_to_borrow_from_those_that_have_some(run):
    bare = next(t for t, nodes in run.graph.nodes.items() if not nodes.columns)
    assert ms.completion_sentence(run, bare).startswith(f"No {bare} node has attributes, so they borrow those of book")
    assert "borrow" not in ms.completion_sentence(run, "book")


def with_books(graph, **columns):
    return replace(graph, nodes={**graph.nodes, "book": replace(graph.nodes["book"], columns=columns)})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"preset": "paper"},
        {"attributes": False},
        {"completion": "mean", "hide_attributes": 0.3},
        {"hidden": (8, 8)},
    ],
    ids=str,
)
def test_from_its_folder_alone_a_run_repeats_itself(tmp_path, changes):
    graph = library(missing=0.2, multilabel="hidden" in changes)
    run = ms.train(graph, paths(graph), epochs=14, **changes)
    folder = ms.save_run(run, tmp_path / "run")
    assert {file.suffix for file in folder.iterdir()} == {".json", ".parquet", ".safetensors"}
    ms.clear_caches()
    again = ms.predict(ms.open_run(folder), library(missing=0.2, multilabel="hidden" in changes))
    for table in ("predictions", "probabilities", "attention"):
        pd.testing.assert_frame_equal(getattr(again, table), getattr(run, table), atol=1e-4)


def test_held_out_labels_are_never_read_and_new_ones_are_but_not_by_their_own_node(run):
    held_out = np.r_[run.split.validation, run.split.test]
    assert ms.predict(run, relabelled(run.graph, held_out)).probabilities.equals(
        ms.predict(run, run.graph).probabilities
    )
    earlier = ms.train(without_targets(run.graph, np.arange(800, 900)), paths(run.graph), epochs=10)
    before, after = (ms.predict(earlier, g).probabilities for g in (run.graph, relabelled(run.graph, [850])))
    assert before.iloc[850].equals(after.iloc[850]) and not before.equals(after)
    assert ms.predict(earlier, run.graph).predictions["split"].isna().sum() == 100


@pytest.mark.parametrize("text", [True, False])
def test_nodes_added_later_are_predicted_about_as_well_and_can_be_explained(text):
    graph, new = library(1500, text=text), np.arange(1200, 1500)
    matrix = graph.labels.matrix.copy()
    matrix[new] = False
    grown = replace(graph, labels=replace(graph.labels, matrix=matrix))
    earlier = ms.train(without_targets(graph, new), paths(graph))
    found, had = ms.predict(earlier, grown), ms.train(grown, paths(graph))
    right = [(each.decisions[new] == graph.labels.matrix[new]).all(axis=1).mean() for each in (found, had)]
    assert right[0] > max(0.85, right[1] - 0.02)
    why = ms.explain(earlier, "Book 1499", graph=grown)
    assert why.probability == pytest.approx(found.predictions["confidence"].iloc[-1], abs=1e-3)
    with pytest.raises(ms.InputError, match="No book has the id or name"):
        ms.explain(earlier, "Book 1499")


def test_a_graph_with_no_labels_is_predicted_as_by_a_model_that_never_read_any(run):
    found = ms.predict(run, replace(run.graph, labels=None))
    right = (found.decisions == run.labels.matrix)[run.split.test].all(axis=1).mean()
    assert right > ms.retrain(run, label_inputs=False).scores["accuracy"] - 0.02
    assert found.predictions["label"].isna().all()


def test_another_graph_of_the_same_schema():
    run, (other, _) = ms.train(*bank("sum", 1000)), bank("sum", 700, seed=1)
    assert ms.predict(run, other).scores_on(np.arange(700))["accuracy"] > 0.93


def test_order_extra_things_new_words_and_new_classes_do_not_matter(run):
    graph, blurb = run.graph, run.graph.nodes["book"].columns["blurb"].values
    other = with_books(
        graph, extra=ms.Column("number", pd.Series(np.ones(900))), blurb=ms.Column("category", blurb + " novel")
    )
    matrix = np.c_[np.zeros(900, dtype=bool), graph.labels.matrix[:, ::-1]]
    other = replace(
        other,
        nodes={"spare": graph.nodes["shelf"], **dict(reversed(other.nodes.items()))},
        edges=dict(reversed(graph.edges.items())),
        labels=ms.Labels("book", ("new", *graph.labels.classes[::-1]), matrix),
    )
    pd.testing.assert_frame_equal(ms.predict(run, other).predictions, run.predictions, atol=1e-4)


def test_what_is_missing_is_named(run):
    graph = run.graph
    edges = {relation: matrix for relation, matrix in graph.edges.items() if relation.name != "on"}
    for other, message in (
        (with_books(graph), "column 'blurb' of book, which 'library' lacks"),
        (with_books(graph, blurb=ms.Column("number", pd.Series(np.ones(900)))), "as a text, but .* as a number"),
        (replace(graph, edges=edges), "relation 'book on shelf'"),
        (
            replace(graph, edges=edges, nodes={t: n for t, n in graph.nodes.items() if t != "shelf"}),
            "node type 'shelf'",
        ),
        ("library", "Expected a Graph"),
    ):
        with pytest.raises(ms.InputError, match=message):
            ms.predict(run, other)
    with pytest.raises(ms.InputError, match="is a baseline"):
        ms.predict(ms.train(graph, model="attributes", epochs=1), graph)


def test_a_corrected_label_or_a_changed_default_leaves_a_run_explained(run, tmp_path, monkeypatch):
    folder, before = ms.save_run(run, tmp_path / "run"), ms.explain(run, "3")
    monkeypatch.setattr("metascope.settings.SEPARATE_SLOTS", ms.Settings(slots=False).recipe)
    monkeypatch.setattr("metascope.features.layout.ROLE_SIZES", Sizes(3, 1, 1, 1))
    monkeypatch.setattr("metascope.features.steps.LEVELS", (0, 1))
    after = ms.explain(ms.open_run(folder, relabelled(run.graph, run.split.test[:1])), "3")
    pd.testing.assert_frame_equal(after.columns, before.columns)
    (folder / "model.json").write_text(json.dumps({"layers": []}))
    with pytest.raises(ms.InputError, match="model is damaged"):
        ms.predict(ms.open_run(folder), run.graph)
