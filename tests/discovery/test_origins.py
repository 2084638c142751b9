"""No run is tested on nodes whose labels chose its metagraphs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import metascope as ms
from metascope.cli.app import app
from toys import library, paths, relabelled

GRAPH, QUICK = library(), {"epochs": 1, "completion": "none"}


def search(**split):
    return ms.search(GRAPH, effort=0.01, max_nodes=3, **split)


def held_out(metagraphs, graph=GRAPH, **settings):
    return list(ms.training_split(graph, metagraphs, ms.Settings(**settings)).split.test)


def exported(metagraphs):
    text = ms.write_drawings([ms.Drawing.of(m) for m in metagraphs])
    return [drawing.metagraph(GRAPH.schema) for drawing in ms.read_drawings(text, GRAPH.schema, "file")]


def in_workspace(metagraphs):
    for metagraph in metagraphs:
        ms.Workspace().save_drawing(GRAPH.name, ms.Drawing.of(metagraph).copied(induced=True))
    return ms.Workspace().metagraphs(GRAPH)


def in_a_run(metagraphs):
    workspace = ms.Workspace()
    run = ms.train(GRAPH, metagraphs, seed=2, train_size=0.5, **QUICK)
    return workspace.open_run(workspace.save_run(run)).metagraphs


@pytest.fixture(scope="module")
def found():
    return search(seed=2, train_size=0.5)


@pytest.mark.parametrize("kept", [lambda found: paths(GRAPH) + found[-1:], exported, in_workspace, in_a_run])
def test_the_split_is_kept_however_the_set_is(found, kept):
    with pytest.warns(ms.SplitWarning, match="whatever the seed"):
        run = ms.train(GRAPH, kept(found), seed=1, **QUICK)
    assert list(run.split.test) == list(GRAPH.labels.split(train=0.5, seed=2).test)


def test_every_seed_of_an_experiment_keeps_it(found):
    runs, chosen = [], paths(GRAPH)[:1] + found[:1]
    workers = ms.Workers(on_run=runs.append)
    with pytest.warns(ms.SplitWarning) as told:
        ms.compare(GRAPH, ["no-metagraphs"], chosen, seeds=2, workers=workers, **QUICK)
        ms.importance(GRAPH, chosen, ms.Settings(**QUICK), seeds=1, workers=workers)
    assert [each.category for each in told].count(ms.SplitWarning) == 2
    assert [list(run.split.test) for run in runs] == [list(found.split.test)] * 5


def test_what_no_split_suits_is_refused(found):
    assert held_out(found, train_size=0.5) == list(found.split.test)
    with pytest.raises(ms.InputError, match="With these sizes"):
        held_out(found, train_size=0.2)
    with pytest.raises(ms.InputError, match="different splits"):
        held_out(found + search(seed=3))


def test_it_goes_by_the_labels_and_not_by_the_rest_of_the_graph(found):
    fewer = replace(GRAPH, edges=dict(list(GRAPH.edges.items())[:2]))
    assert held_out(found, fewer) == list(found.split.test)
    other = relabelled(GRAPH, np.arange(5))
    split, note, _ = ms.training_split(other, found, ms.Settings())
    assert list(split.test) == list(other.labels.split().test) and "other labels" in note


def test_a_split_that_was_passed_in_is_kept_or_asked_for():
    split = GRAPH.labels.split(train=0.4, seed=5)
    found = search(split=split)
    assert held_out(found[:1]) == held_out(exported(found), train_size=0.4, seed=5) == list(split.test)
    with pytest.raises(ms.InputError, match="pass that split"):
        held_out(exported(found))


def test_suggestions_keep_their_split_and_join_that_of_a_search(found):
    (alone,) = ms.suggest(GRAPH, limit=1, max_nodes=2, settings=ms.Settings(seed=4))
    assert held_out(exported([alone.metagraph])) == list(GRAPH.labels.split(seed=4).test)
    (beside,) = ms.suggest(GRAPH, found, limit=1, max_nodes=3)
    assert held_out([beside.metagraph]) == list(found.split.test)


def test_only_what_has_an_origin_is_stored_as_version_3(found):
    drawing = ms.Drawing.of(found[0])
    assert drawing.version == found[0].to_dict()["version"] == 3
    stored = json.loads(ms.Drawing.of(paths(GRAPH)[0]).model_dump_json())
    released = {"id", "name", "nodes", "links", "target", "context", "induced", "enabled", "deleted", "colour"}
    assert stored.pop("version") == 1 and stored.keys() == released
    with pytest.raises(ms.InputError, match=r"origin\.seed"):
        drawing.but(origin=drawing.model_dump()["origin"] | {"seed": -1})


def test_the_command_line_keeps_the_split_and_says_so():
    ms.add_to_workspace(GRAPH)
    graph = ms.load("library")
    for metagraph in ms.default_metagraphs(graph):
        ms.Workspace().save_drawing("library", ms.Drawing.of(metagraph))
    for command in (
        "search library --effort 0.01 --max-nodes 3 --seed 2 --train-size 0.5 --save",
        "train library -m saved -s epochs=1,completion=none",
        "compare library default -m saved -s epochs=1,completion=none --seeds 2 --jobs 1",
    ):
        printed = CliRunner().invoke(app, command.split(), catch_exceptions=False).output
        assert printed.count("The split is the search's") == (not command.startswith("search"))
    assert "120 training" in printed
    run = ms.Workspace().open_run(ms.Workspace().runs()[0].id)
    assert list(run.split.test) == list(graph.labels.split(train=0.5, seed=2).test)
