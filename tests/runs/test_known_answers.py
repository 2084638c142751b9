"""Where the cause of the class is known, attention and explanations must name it."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from known_answers import CAUSES, bank, deletion_test
from metascope_samples.build_planted import build, drawn
from sklearn.metrics import roc_auc_score

import metascope as ms


@cache
def trained(rule):
    with warnings.catch_warnings(action="ignore", category=ms.LeakWarning):
        return ms.train(*bank(rule, 2000, seed=7))


@pytest.mark.parametrize("rule", CAUSES)
def test_attention_and_reasons_go_to_the_cause(rule):
    run, (slot, column) = trained(rule), CAUSES[rule]
    assert run.scores["micro_f1"] >= 0.96 and run.attention.mean().idxmax() == slot
    assert run.attention["branch"].mean() < 0.05
    if slot == "own attributes":
        shares = [ms.explain(run, node).slots["contribution"].abs() for node in run.ids[:10]]
        assert run.attention[slot].mean() >= 0.85 and sum(shares)[slot] / sum(shares).sum() >= 0.85
    strongest = ms.reasons(run, nodes=60).query("`class` == 'high'").iloc[0]
    assert (strongest["slot"], strongest["column"]) == (slot, column)
    assert strongest["measure"] == {"own": "value", "count": "instances"}.get(rule, rule)


def test_sentences_give_the_nodes_own_figures():
    run = trained("count")
    counts = ms.match(run.graph, run.metagraphs[0]).counts
    usual = round(counts.iloc[run.split.train].median())
    assert (
        ms.explain(run, counts.idxmax()).sentences[0]
        == f"It has {counts.max()} instances of “ring”, where {usual} is usual."
    )
    run = trained("largest")
    node = run.probabilities["high"].idxmax()
    orders = run.graph.linked("account", "order")[[run.position(node)]].indices
    amounts = run.graph.nodes["order"].columns["amount"].values[orders]
    why = ms.explain(run, node)
    assert f"The largest amount of its order nodes is {amounts.max():.4g}" in why.sentences[0]
    assert why.neighbours.query("metagraph == 'orders'").iloc[0]["id"] == str(amounts.idxmax())


@pytest.mark.parametrize("rule", ["word", "largest"])
def test_deleting_the_top_reasons_moves_a_prediction_far_more_than_deleting_others(rule):
    top, random = deletion_test(trained(rule), nodes=6)
    assert top > 0.25 and top > 3 * abs(random)


def test_the_controls_say_whether_the_metagraphs_add_anything():
    added = ms.controls(trained("count"))
    assert added.table["score"].iloc[0] < 0.6 and added.table["low"].iloc[-1] > 0 and "improve" in added.verdict
    assert "add nothing" in ms.controls(trained("own")).verdict


def test_the_controls_look_at_no_test_label(tmp_path):
    graph, metagraphs = bank("count", 400)
    split, matrix = graph.labels.split(), graph.labels.matrix.copy()
    matrix[split.test] = ~matrix[split.test]
    graphs = graph, replace(graph, labels=replace(graph.labels, matrix=matrix))
    first, second = (ms.controls(ms.train(each, metagraphs, split=split, epochs=8)) for each in graphs)
    first.save(tmp_path)
    assert ms.Controls.saved_in(tmp_path).table.equals(second.table)


@pytest.mark.parametrize(("people", "seed"), [(1600, 0), (1000, 21)])
def test_on_planted_attention_finds_the_groups_and_the_bandit_the_documents(people, seed):
    graph, groups = build(people, seed=seed)
    run = ms.train(graph, drawn(graph), seed=seed)
    attention, social = run.attention, groups != "events"
    assert 0.7 < run.scores["micro_f1"] < 0.92
    assert roc_auc_score(groups[social] == "club", (attention["club"] - attention["team"])[social]) >= 0.85
    assert attention["street"].mean() < 0.05 and attention[~social].mean().idxmax() == "events"
    final = run.sampler.groupby(["node_type", "heuristic"])["probability"].last()
    assert final["club", "2 hops"] > 0.7 and final["team", "2 hops"] > 0.7 and final["club", "uniform (control)"] < 0.04
    alone = [ms.train(graph, drawn(graph), label_inputs=False, completion=kind) for kind in ("bandit", "mean")]
    assert np.subtract(*(each.scores["micro_f1"] for each in alone)) > 0.2


def test_a_role_reads_the_words_of_a_small_table_beside_a_large_one():
    rng = np.random.default_rng(0)

    def texts(count, words, letter):
        return pd.Series([" ".join(f"{letter}{i}" for i in row) for row in rng.integers(words, size=(count, 5))])

    kinds, bought = rng.choice(["fragile", "sturdy"], 1000), rng.integers(1000, size=1500)
    tables = {
        "order": pd.DataFrame({"id": range(1500), "product_id": bought, "label": kinds[bought]}),
        "product": pd.DataFrame({"id": range(1000), "text": texts(1000, 300, "w") + " " + kinds}),
        "review": pd.DataFrame({"id": range(30_000), "product_id": 0, "text": texts(30_000, 100, "r")}),
    }
    graph = ms.from_tables(tables)
    drawn = [ms.Metagraph.parse("(o:order)--(p:product)", graph.schema)]
    run = ms.train(graph, drawn, train_size=0.1, label_inputs=False, smoothing=False, completion="none")
    assert run.scores["micro_f1"] > 0.97
    assert set(ms.reasons(run, nodes=20).groupby("class")["value"].first()) == {"fragile", "sturdy"}


@pytest.mark.parametrize("seed", [0, 3])
def test_a_summed_column_comes_before_the_count_that_is_part_of_its_sum(seed):
    """Here the count outweighs each single summary of the amounts."""
    reasons = ms.reasons(ms.train(*bank("sum", 2000, seed)), nodes=60).query("`class` == 'high'")
    assert list(reasons["column"].unique()[:2]) == ["amount", "(instances)"] and reasons["measure"].iloc[0] == "sum"
