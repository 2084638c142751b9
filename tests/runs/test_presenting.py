"""What the command line, the dashboard and the report say about a run, checked without a browser."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import metascope as ms
from ledgers import loans, write_loans
from metascope.runs.sentences import facts, sentences
from toys import library, paths


@pytest.fixture(scope="module", params=["risk", "total"])
def run(request):
    graph = loans(request.param)
    return ms.train(graph, [ms.Metagraph.parse("(l:loan)--(p:payment)", graph.schema, name="paid")], epochs=30)


def test_a_waterfall_joins_up_and_ends_at_the_prediction(run):
    why, numeric = ms.explain(run, "l5"), run.labels.numeric
    steps = ms.display.waterfall(why, numeric=numeric, most=2)
    parts = steps[steps["kind"] == "part"]
    assert re.fullmatch(r"\d+ smaller reasons", parts["reason"].iloc[2]) and parts["reason"].iloc[3] == "remainder"
    np.testing.assert_allclose(parts["start"].iloc[1:], parts["end"].iloc[:-1])
    logits = run.arrays["logits"][5]
    wanted = run.predictions["predicted"].iloc[5] if numeric else logits[run.decisions[5]][0] - logits.mean()
    assert steps["end"].iloc[-1] == pytest.approx(wanted, rel=2e-3)

    inside = ms.display.inside(why, "paid").set_index("reason")["contribution"]
    count = ms.match(run.graph, run.metagraphs[0]).counts["l5"]
    assert set(inside.index) == {"role payment (p)", f"{count} instances", "remainder", "the whole metagraph"}
    assert inside.iloc[:-1].sum() == pytest.approx(why.slots["contribution"]["paid"], rel=1e-4)


def test_the_column_that_made_the_label_matters_most(run):
    for _, part in ms.reasons(run).groupby("class"):
        assert ms.display.columns_that_matter(part).index[0] == "payment: amount"


def entries(*rows):
    names = ["slot", "role", "node_type", "column", "measure", "value", "usual", "contribution"]
    return pd.DataFrame(rows, columns=names).assign(amount="", when="")


def test_one_fact_is_said_once():
    single = [
        ("a", "r", "shop", "size", measure, "40", "12", 0.5) for measure in ("mean", "largest", "smallest", "sum")
    ]
    words = [(slot, role, "note", "text", "word", "late", "", 0.3) for slot in "ab" for role in "rs"]
    columns = entries(*single, *words, ("a", "", "", "(instances)", "instances", "0", "3", -1.0))
    assert sentences(columns, "bad") == [
        "The size of its shop is 40, where 12 is usual (in “a”).",
        "Its note nodes have “late” in their text (in “a” and “b”).",
        "Against: it has no instance of “a”, where 3 is usual.",
    ]
    assert facts(columns)["contribution"].tolist() == [2, -1, 0.6, 0.6]
    assert sentences(columns, "cost", numeric=True)[1:] == [
        "Its note nodes have “late” in their text (+1.20, in “a” and “b”).",
        "It has no instance of “a”, where 3 is usual (-1.00).",
    ]


def test_dated_reasons_and_a_category_that_is_lacking():
    columns = entries(
        ("a", "r", "order", "(time)", "latest", "388", "68", 0.9),
        ("a", "r", "order", "amount", "mean", "80", "33", 0.8),
        ("a", "r", "order", "kind", "level", "gift", "40%", 0.7),
    ).assign(when=["", "latest", "half-life 60 days"], amount=["", "", "0%"])
    assert [sentence.removesuffix(" (in “a”).") for sentence in sentences(columns, "no")] == [
        "Its latest order was 388 days earlier, where 68 is usual",
        "The amount of its latest order is 80, where 33 is usual",
        "None of its recent order nodes have kind = gift at a half-life of 60 days, where 40% is usual",
    ]
    assert facts(columns)["reason"].tolist() == [
        "order: latest, 388 days earlier",
        "latest order: amount = 80",
        "order: none with kind = gift (half-life 60 days)",
    ]


def test_the_script_holds_no_password(run):
    script = ms.export_files(run, source="postgresql://ann:s3cret@localhost/shop")["reproduce.py"]()
    assert b"postgresql://ann@localhost/shop" in script and b"s3cret" not in script


@pytest.mark.parametrize("run", ["risk"], indirect=True)
@pytest.mark.parametrize("threshold", [0, 0.2, 0.7, 1])
def test_a_threshold_counts_what_it_would_call(run, threshold):
    card, rows = run.scorecard, run.split.test
    truth = run.predictions["label"].iloc[rows] == card.positive
    _, false, missed, found = confusion_matrix(truth, run.probabilities[card.positive].iloc[rows] > threshold).ravel()
    at = ms.display.at_threshold(card.curve, threshold)
    assert at[["found", "missed", "false_alarms"]].tolist() == [found, missed, false]


def test_ranges_name_the_values_that_they_hold():
    assert ms.display.ranges(np.arange(1.0, 11)).cat.categories.tolist() == [f"{i} to {i + 1}" for i in (1, 3, 5, 7, 9)]
    few = ms.display.ranges(np.array([2, 10, np.nan, 2, 2, 2, 2, 2, 3]))
    assert few.cat.categories.tolist() == ["2", "3", "10"] and few.isna().tolist() == [i == 2 for i in range(9)]


@pytest.mark.parametrize("labels", ["absent", "empty", "few"])
def test_new_files_are_read_as_the_dataset_was(tmp_path, labels):
    source = ms.Source.open(write_loans(tmp_path / "old", 100))
    whole = source.proposal(source.mapping.predicting(("loan", "risk")))[0]
    retyped = [e.model_copy(update={"columns": {"term": "category"}}) if e.type == "loan" else e for e in whole.nodes]
    whole = whole.model_copy(update={"nodes": retyped})
    run = ms.train(ms.add_to_workspace(source.graph(whole), "loans", mapping=whole), epochs=2)
    folder = write_loans(tmp_path / "new", 120)
    table = pd.read_csv(folder / "loan.csv")
    table["risk"] = table["risk"].where(table.index < 2 * (labels == "few"))
    table.drop(columns=["risk"] * (labels == "absent")).to_csv(folder / "loan.csv", index=False)
    for given in (folder, {file.name: file.read_bytes() for file in folder.iterdir()}):
        graph = ms.load_for(run, given)
        assert graph.labels is None and graph.nodes["loan"].columns["term"].kind == "category"
    found = ms.display.prediction_table(run, ms.predict(run, graph))
    assert found.index.tolist() == [f"l{i}" for i in (*range(100, 120), *range(100))] and found["new"].sum() == 20


def test_a_samples_database_is_read_as_the_sample():
    run, database = ms.train(ms.load("shop"), [], epochs=1), ms.list_datasets()["shop"].folder / "shop.sqlite"
    assert ms.load_for(run, database).fingerprint == run.summary.fingerprint


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def report_of(run, **options):
    return Page(ms.export_files(run, **options)["report.html"]().decode())


def test_the_report_holds_the_run(run):
    added = ms.Controls("accuracy", pd.DataFrame({"score": 0.5, "gain": 0.25, "low": 0.125, "high": 0.3}, ["all"]))
    text, lead = report_of(run, controls=added).text, run.scorecard.lead
    wanted = ms.names.score_text(lead, run.scores[lead]), run.summary.split_text, run.metagraphs[0].text, added.verdict
    assert all(part in text for part in (*wanted, "payment: amount", "remainder"))
    assert not re.search(r"\b(nan|None|inf)\b", text.partition("Metascope report on")[2].partition("model =")[0])
    assert "needs the graph" in report_of(replace(run, graph=None)).text


def test_names_in_the_report_stay_text():
    evil = '"><script src=//x.invalid>{{ 7*7 }}</style><img src=x onerror=alert(1)>'
    plain = library(120)
    kinds = {kind: evil + kind for kind in plain.nodes}
    nodes = {
        kinds[kind]: ms.Nodes(n.ids, evil + n.ids, {evil + header: column for header, column in n.columns.items()})
        for kind, n in plain.nodes.items()
    }
    edges = {ms.Relation(kinds[r.source], evil + r.name, kinds[r.target]): m for r, m in plain.edges.items()}
    labels = ms.Labels(kinds["book"], tuple(evil + name for name in "abc"), plain.labels.matrix)
    graph = ms.Graph(evil, nodes, edges, labels, evil, evil)
    page = report_of(ms.train(graph, [replace(ms.default_metagraphs(graph)[0], name=evil)], epochs=3))
    harmless = report_of(ms.train(plain, paths(plain)[:1], epochs=3))
    assert page.tags == harmless.tags and not page.tags & {"script", "img", "link"}
    assert {name for name, _ in page.attributes} <= {name for name, _ in harmless.attributes} | {"marker-end"}
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert all(evil + end in page.text for end in ("book", "blurb", "cites", "a"))


def test_a_gain_that_rounds_to_nothing_has_no_minus():
    assert [ms.names.gain_text("roc_auc", gain) for gain in (-1e-17, -0.0004, -0.002)] == ["+0.0", "+0.0", "-0.2"]
    assert ms.names.gain_text("mae", -1e-17) == "+0.000000"
