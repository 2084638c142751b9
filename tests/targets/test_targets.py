from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from known_answers import bank
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn import metrics
from torch.nn import functional

import metascope as ms
from metascope.targets.classes import OFFSET_PENALTY, SLOPE_PENALTY
from metascope.targets.kinds import fitted_target
from metascope.targets.metrics import balanced_threshold
from toys import library


def labels_of(*sizes):
    classes = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    return ms.Labels("a", tuple(map(str, range(len(sizes)))), np.eye(len(sizes), dtype=bool)[classes])


def with_accounts(graph, **columns):
    accounts = graph.nodes["account"]
    return replace(graph, nodes={**graph.nodes, "account": replace(accounts, columns={**accounts.columns, **columns})})


@pytest.fixture(scope="module")
def rare():
    """A tenth of the accounts are bad, mostly those with a low balance."""
    graph, metagraphs = bank("own", 3000)
    risk = 1 / (1 + np.exp(2.9 + 1.5 * (np.log(graph.nodes["account"].columns["balance"].values.to_numpy()) - 8)))
    bad = np.random.default_rng(0).random(3000) < risk
    return ms.train(replace(graph, labels=ms.Labels("account", ("bad", "good"), np.c_[bad, ~bad])), metagraphs), risk


@pytest.mark.parametrize("sizes", [(297, 3), (990, 10), (50, 30, 3, 3), (400, 300, 200, 100)], ids=str)
def test_a_split_has_every_class_in_every_part_and_keeps_their_shares(sizes):
    labels = labels_of(*sizes)
    for seed in range(10):
        split = labels.split(seed=seed)
        assert sorted(np.concatenate(list(vars(split).values()))) == list(range(sum(sizes)))
        assert split.sizes[0] == round(0.7 * sum(sizes))
        for rows in vars(split).values():
            counts = labels.matrix[rows].sum(axis=0)
            assert counts.all() and np.abs(counts - np.multiply(sizes, len(rows) / sum(sizes))).max() <= 2.5
    assert not np.array_equal(split.train, labels.split().train)


def test_sizes_protocols_and_given_splits():
    labels = labels_of(51, 50)
    assert labels.split(train=0.9).sizes == (91, 10, 0) and labels.split(train=0.5, validation=0.5).sizes[2] <= 1
    assert labels.split(validation=0.5).sizes == (51, 50, 0) and labels.split(train=20, validation=5).sizes == (
        20,
        5,
        76,
    )
    paper = replace(labels, protocol=(0.1, 0.2)).split(seed=3)
    assert paper.sizes == (10, 20, 71) and set(paper.train) == set(np.random.default_rng(3).permutation(101)[:10])
    with pytest.raises(ms.InputError, match="comes with its own split"):
        replace(labels, given_split=paper).split(train=0.5)
    with pytest.raises(ms.InputError, match="cannot be split"):
        labels.split(train=0.8, validation=0.5)


def test_a_run_with_no_test_nodes_shows_its_validation_scores(tmp_path):
    run = ms.open_run(ms.save_run(ms.train(library(), train_size=0.9, epochs=2), tmp_path / "run"))
    assert np.isnan(run.scores["micro_f1"]) and run.scorecard.part == "validation"
    assert run.scorecard.scores["value"].to_dict() == pytest.approx(run.summary.validation_scores)


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_losses_are_pytorchs(multilabel):
    logits, wanted, weights = torch.randn(9, 4) * 5, torch.rand(9, 4).softmax(dim=1), torch.rand(4) + 0.5
    expected = functional.cross_entropy(logits, wanted, weights, reduction="none")
    if multilabel:
        expected = (
            functional.binary_cross_entropy_with_logits(logits, wanted, pos_weight=weights, reduction="none").sum(1) / 2
        )
    target = fitted_target(replace(labels_of(1, 1, 1, 1), multilabel=multilabel), np.arange(4))
    torch.testing.assert_close(target.errors(logits, wanted, weights), expected)


def test_the_scores_of_two_classes_are_scikit_learns_and_lead_with_the_rare_one(rare):
    run, card = rare[0], rare[0].scorecard
    test = run.predictions.iloc[run.split.test]
    bad, risk = test["label"] == "bad", run.probabilities["bad"].iloc[run.split.test]
    assert run.scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(bad, risk))
    assert run.scores["average_precision"] == pytest.approx(metrics.average_precision_score(bad, risk))
    assert run.scores["accuracy"] == pytest.approx(metrics.accuracy_score(test["label"], test["predicted"]))
    expected = metrics.precision_recall_fscore_support(test["label"], test["predicted"])
    np.testing.assert_allclose(card.by_class[["precision", "recall", "f1", "nodes"]].T, expected)
    assert (card.lead, card.positive) == ("average_precision", "bad") and card.by_class.loc["bad", "recall"] > 0.2
    guesses = card.scores.loc[["accuracy", "roc_auc", "average_precision"], "guess"]
    assert list(guesses) == pytest.approx([1 - bad.mean(), 0.5, bad.mean()])
    point = card.curve.iloc[40]
    assert point["precision"] == pytest.approx(bad[risk >= point["threshold"]].mean())
    accuracy = card.scores.loc["accuracy"]
    error = (accuracy["value"] * (1 - accuracy["value"]) / len(test)) ** 0.5
    assert accuracy["high"] - accuracy["low"] == pytest.approx(2 * 1.96 * error, rel=0.25)


def test_probabilities_are_calibrated(rare):
    run, risk = rare
    found, true = run.probabilities["bad"].to_numpy()[run.split.test], risk[run.split.test]
    assert found.mean() == pytest.approx(true.mean(), abs=0.015)
    assert found[found > 0.2].mean() == pytest.approx(true[found > 0.2].mean(), abs=0.08)


@pytest.mark.parametrize("cause", ["time", "a given split"])
def test_where_the_classes_drift_the_epoch_is_chosen_by_its_calibrated_probabilities(cause):
    graph = ms.load("shop") if cause == "time" else library(600)
    split = graph.labels.split()
    if cause == "a given split":
        first = split.train[graph.labels.matrix[split.train, 0]]
        split = ms.Split(np.setdiff1d(split.train, first[20:]), split.validation, split.test)
    run = ms.train(graph, [], split=split, epochs=10)
    misses = (run.probabilities.to_numpy() - graph.labels.matrix)[split.validation]
    assert run.history["validation_loss"].min() == pytest.approx(np.square(misses).sum(axis=1).mean(), rel=1e-3)


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_calibration_finds_the_optimum_whatever_the_scale_of_the_logits(scale):
    rng, labels = np.random.default_rng(0), labels_of(2000, 1000)
    logits = (scale * (rng.normal(size=(3000, 2)) + labels.matrix) + [0.5, -0.5]).astype(np.float32)

    def loss(point):
        log_slope, offsets = point[0], point[1:]
        penalty = (SLOPE_PENALTY * log_slope**2 + OFFSET_PENALTY * offsets @ offsets) / 2
        return penalty - log_softmax(np.exp(log_slope) * logits + offsets, axis=1)[labels.matrix].sum()

    found = fitted_target(labels, np.arange(3000)).calibrate(logits, labels.matrix, np.ones(2))
    point = np.r_[-np.log(found.temperature), found.offsets]
    assert loss(point) - minimize(loss, point, method="Nelder-Mead").fun < 0.01


def test_a_random_split_does_not_drift():
    labels = replace(labels_of(900, 60, 30, 10), protocol=(0.2, 0.2))
    splits = [labels.split(seed=seed) for seed in range(50)]
    assert not any(fitted_target(labels, split.train).drifts(split) for split in splits)


def test_a_column_or_a_link_that_copies_the_label_is_pointed_out():
    graph, _ = bank("count", 600)
    assert ms.label_copies(graph) == []
    high = pd.Series(graph.labels.matrix[:, 0])
    columns = {
        "status": ms.Column("category", high.map({True: "A", False: "B"}).astype("str")),
        "fine": ms.Column("number", pd.Series(np.arange(600.0)).where(high)),
    }
    with pytest.warns(ms.LeakWarning) as found:
        ms.train(with_accounts(graph, **columns), [], epochs=1)
    assert [str(each.message).split(" alone")[0] for each in found] == ["The column 'status'", "The column 'fine'"]
    books = pd.DataFrame({"id": range(90), "label": list("xyz") * 30})
    reviews = pd.DataFrame({"id": range(90), "verdict": books["label"] + "!"})
    edges = {
        ("book", "in", "genre"): pd.DataFrame({"source": books["id"], "target": books["label"]}),
        ("book", "has", "review"): pd.DataFrame({"source": books["id"], "target": books["id"]}),
    }
    found = ms.label_copies(ms.from_tables({"book": books, "review": reviews}, edges))
    assert {each.split(" alone")[0] for each in found} == {"The link to genre", "The column 'verdict' of review"}


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_of_two_classes_has_the_best_expected_macro_f1(seed):
    chances = np.random.default_rng(seed).beta(1, 1 + 3 * seed, 300)

    def expected(threshold):
        """Each node counts as positive and as negative, weighted by its chances."""
        truth, weights = np.repeat([True, False], 300), np.r_[chances, 1 - chances]
        return metrics.f1_score(truth, np.tile(chances > threshold, 2), sample_weight=weights, average="macro")

    assert expected(balanced_threshold(chances)) == pytest.approx(max(map(expected, np.linspace(0.5, 0.02, 49))))
