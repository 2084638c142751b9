"""Tables whose rows have no links, or none that a prediction may see."""

import numpy as np
import pytest

import metascope as ms
from customers import customers, write_customers

CHURNED = "customers", "churned"


@pytest.fixture
def file(tmp_path):
    return write_customers(tmp_path / "sales") / "customers.csv"


def test_one_table_keeps_its_columns_and_is_saved_as_it_is(file):
    graph = ms.load(file, predict=CHURNED)
    assert list(graph.nodes) == ["customers"] and list(graph.nodes["customers"].columns) == ["plan", "fee"]
    assert "there are no metagraphs" in graph.notes[-1] and ms.default_metagraphs(graph) == []
    assert ms.load(ms.add_to_workspace(graph).name).key == graph.key


def test_saved_tables_with_the_same_ids_gain_no_links(tmp_path):
    table = customers()["customers"].rename(columns={"customer_id": "id"})
    nodes = [{"table": name, "type": name, "links": []} for name in "ab"]
    graph = ms.from_tables({"a": table, "b": table}, mapping={"nodes": nodes})
    assert not graph.edges and ms.load(ms.save(graph, tmp_path / "saved")).key == graph.key


def test_one_table_is_filled_from_its_own_columns(file):
    filled = ms.impute(ms.load(file), "customers").values
    assert list(filled["plan"]) == ["basic", "pro"] * 60
    np.testing.assert_allclose(filled["fee"], [10.5, 30.5] * 60, atol=2)


def test_one_table_is_trained_on_and_explained(file):
    run = ms.train(ms.load(file, predict=("customers", "plan")))
    columns = ms.explain(run, "C1").columns.set_index("column")["contribution"]
    assert run.predictions.loc["C1", "predicted"] == "pro" and columns["fee"].sum() > abs(columns["churned"].sum())
    assert "wider graph" not in run.attention and "no pattern to try" in ms.search(run.graph).verdict


def test_a_time_that_hides_every_link_is_pointed_out_and_can_be_switched_off(tmp_path):
    folder = write_customers(tmp_path / "sales", signups=True)
    blind = ms.load(folder, predict=CHURNED)
    assert "see 0 of the 600 links from customers to orders" in blind.notes[-1]
    assert ms.train(blind, epochs=2).metagraphs == []
    seeing = ms.load(folder, predict=CHURNED, times={"customers": ""})
    assert not seeing.dated and not any("dated" in note for note in seeing.notes)
    assert ms.train(seeing).scores["roc_auc"] > 0.9
