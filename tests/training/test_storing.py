import io
import json
import runpy
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metascope as ms
from metascope.runs.exports import export_files
from toys import library, paths, relabelled

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def run():
    graph = library(missing=0.2)
    return ms.train(graph, paths(graph), hidden=(8, 8), epochs=12)


def test_a_saved_run_opens_whole(run):
    run_id = ms.Workspace().save_run(run)
    again = ms.Workspace().open_run(run_id)
    assert again.summary == run.summary and again.metagraphs == run.metagraphs
    for table in ("predictions", "attention", "embeddings", "history", "attention_history", "sampler"):
        pd.testing.assert_frame_equal(getattr(again, table), getattr(run, table))
    assert again.arrays.keys() == run.arrays.keys() and ms.sampled_for(again, "author", "0").equals(
        ms.sampled_for(run, "author", "0")
    )
    assert ms.explain(ms.Workspace().open_run(run_id, run.graph), "3").neighbours.equals(
        ms.explain(run, "3").neighbours
    )
    with pytest.raises(ms.InputError, match="needs the graph"):
        ms.explain(again, "3")


def test_a_run_with_no_test_nodes_opens_too(tmp_path):
    graph = library()
    split = ms.Split(np.arange(100), np.arange(100, 240), np.arange(0))
    run = ms.train(replace(graph, labels=replace(graph.labels, given_split=split)), epochs=2)
    assert np.isnan(ms.open_run(ms.save_run(run, tmp_path / "run")).scores["micro_f1"])


def test_runs_are_renamed_deleted_and_listed_past_damaged_ones(run):
    workspace = ms.Workspace()
    kept, newer, broken, gone = (workspace.save_run(run) for _ in range(4))
    workspace.rename_run(kept, "../my *best*")
    workspace.delete_run(gone)
    record = workspace.run_folder(newer) / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"version": 99}))
    (workspace.run_folder(broken) / "run.json").write_text("{")
    (workspace.root / "runs/.writing-killed/half").mkdir(parents=True)
    assert [(saved.id, saved.summary.name) for saved in workspace.runs()] == [(kept, "../my *best*")]
    assert len(workspace.problems) == 2 and "Upgrade Metascope" in str(workspace.problems)
    with pytest.raises(ms.InputError, match="has no run"):
        workspace.delete_run("..")


def test_exported_names_stay_text_and_the_script_trains_the_same_run(tmp_path):
    graph = library()
    books = graph.nodes["book"]
    names = pd.Index(["=1+1", "+49 30", "@home", "-2", *books.names[4:]])
    graph = replace(graph, nodes={**graph.nodes, "book": replace(books, names=names)})
    graph = ms.add_to_workspace(graph, "it's\"\nimport os")
    run = ms.train(graph, [replace(paths(graph)[0], name="=A1')\nboom(")], epochs=6, seed=4)
    folder = ms.export(run, tmp_path / "out")
    assert {file.name for file in folder.iterdir()} == {
        *(
            f"{name}.csv"
            for name in ("predictions", "attention", "embeddings", "completed-attributes", "sampler", "history")
        ),
        "report.html",
        "reproduce.py",
    }
    sheet = pd.read_csv(folder / "attention.csv")
    assert list(sheet["name"][:5]) == ["'=1+1", "'+49 30", "'@home", "'-2", "Book 4"] and sheet.columns[-1].startswith(
        "'=A1"
    )
    assert (pd.read_csv(folder / "embeddings.csv").dtypes.iloc[2:] == "float64").sum() > 10
    assert runpy.run_path(folder / "reproduce.py")["run"].predictions.equals(run.predictions)
    with pytest.raises(ms.InputError, match="already exists"):
        ms.export(run, folder)


def test_the_script_refuses_another_graph_of_the_same_name(run, tmp_path):
    ms.add_to_workspace(relabelled(run.graph, [0]))
    with pytest.raises(SystemExit, match="trained on other data"):
        runpy.run_path(ms.export(run, tmp_path / "out") / "reproduce.py")


@pytest.mark.parametrize(("version", "lead"), [(1, 0), (2, 30), (3, 30)])
def test_a_workspace_of_each_format_version_opens_whole(tmp_path, version, lead):
    """Each archive was written by the release that introduced its format. Never write one again: add another."""
    zipfile.ZipFile(STORED / f"workspace-{version}.zip").extractall(tmp_path / "home")
    workspace, graph = ms.Workspace(), ms.load("library")
    assert (len(graph.nodes["book"]), graph.nodes["book"].columns["blurb"].kind, graph.labels.classes) == (
        60,
        "text",
        ("0", "1", "2"),
    )
    assert [m.name for m in workspace.metagraphs(graph)] == ["author", "shelf"] and len(
        workspace.drawings("library")
    ) == 4
    (saved,) = workspace.runs()
    run = workspace.open_run(saved.id, graph)
    assert run.has_graph and not workspace.problems and [m.name for m in run.metagraphs] == ["author", "shelf"]
    assert run.scores["micro_f1"] == pytest.approx(run.predictions.query("split == 'test'")["correct"].mean())
    assert run.summary.sampler_lead == lead
    workspace.rename_run(saved.id, "renamed")
    assert workspace.open_run(saved.id).summary == replace(run.summary, name="renamed")
    assert ms.without_each(run, "Book 3")["attention"].sum() == pytest.approx(1)
    assert run.summary.sizes == run.split.sizes and run.scorecard.scores["value"]["micro_f1"] == run.scores["micro_f1"]
    if version < 3:
        with pytest.raises(ms.NeedsTraining, match="Train it again"):
            ms.explain(run, "Book 3")
        again = ms.retrain(run)
        assert again.metagraphs == run.metagraphs and again.predictions["split"].equals(run.predictions["split"])
        assert ms.explain(again, "Book 3").slots["attention"].sum() == pytest.approx(1)
    else:
        np.testing.assert_allclose(ms.predict(run, graph).probabilities, run.probabilities, atol=1e-4)
        assert ms.explain(run, "Book 3").probability == pytest.approx(run.predictions["confidence"].iloc[3], abs=1e-4)
    for name, make in export_files(run).items():
        assert not name.endswith(".csv") or len(pd.read_csv(io.BytesIO(make()))) > 1


@pytest.mark.parametrize("name", ["bank", "dated", "deep"])
def test_every_kind_of_block_that_format_3_stored_gives_what_it_gave(tmp_path, name):
    """The release that introduced the format wrote the archive. Never write it again."""
    zipfile.ZipFile(STORED / "models-3.zip").extractall(tmp_path)
    graph = ms.load(tmp_path / name / "graph")
    run = ms.open_run(tmp_path / name / "run", graph)
    np.testing.assert_allclose(ms.predict(run, graph).estimates, run.estimates, atol=1e-3, rtol=1e-3)
    assert ms.explain(run, run.ids[-1]).sentences


def test_the_script_repeats_a_split_that_was_passed(tmp_path):
    graph = ms.add_to_workspace(library())
    run = ms.train(graph, [], split=ms.Split(np.arange(50), np.arange(50, 90), np.arange(0)), epochs=3)
    assert runpy.run_path(ms.export(run, tmp_path / "out") / "reproduce.py")["run"].predictions.equals(run.predictions)


def test_an_earlier_run_keeps_its_sizes_unless_a_given_split_overrode_them(tmp_path):
    zipfile.ZipFile(STORED / "workspace-2.zip").extractall(tmp_path)
    (folder,) = (tmp_path / "runs").iterdir()
    record = json.loads((folder / "run.json").read_text())
    assert ms.open_run(folder).settings.train_size == record["summary"]["settings"]["train_size"]
    record["summary"]["settings"]["train_size"] = 0.77
    (folder / "run.json").write_text(json.dumps(record))
    assert ms.open_run(folder).settings.train_size is None


def test_drawings_of_each_later_format_open_whole(tmp_path):
    """Like the archives, these files were written by the releases that introduced their formats."""
    zipfile.ZipFile(STORED / "workspace-3.zip").extractall(tmp_path / "home")
    graph = ms.load("library")

    def opened(version):
        (drawing,) = ms.read_drawings((STORED / f"drawings-{version}.json").read_text(), graph.schema, "file")
        assert drawing.version == version
        return drawing.metagraph(graph.schema)

    text = '(b:book)-->(c:book WHERE c.blurb IN ["w2 w9 w22", "w4 w1 w4"])'
    assert opened(2) == ms.Metagraph.parse(text, graph.schema)
    held_out = ms.training_split(graph, [opened(3)], ms.Settings()).split.test
    assert list(held_out) == list(graph.labels.split(train=0.5, seed=2).test)
