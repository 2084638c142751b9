from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

import metascope as ms
import postgres
from customers import customers, write_customers
from metascope.datasets.remedies import REMEDIES
from metascope_dashboard.parts.remedies import WORDS
from metascope_dashboard.text import copyable
from shop import PRODUCTS, SOLD_AT, as_csv, changed, write
from toys import library

CASES = Path(__file__).parents[1] / "datasets/cases"
PATH = "Or give the path of a file or folder"


def upload(tab, *files):
    tab.page.locator("input[type=file]").set_input_files(files)
    expect(tab.page.get_by_role("button", name=files[-1].name).filter(has_text="close")).to_be_visible()
    tab.settle()


def fold(tab):
    tab.click(tab.page.get_by_text("How the files are read"))


def test_every_remedy_has_words_for_the_page():
    assert WORDS.keys() == REMEDIES.keys()


def test_customers_dated_by_signing_up_can_see_their_orders(open_tab, tmp_path):
    tab = open_tab("import")
    tab.type(PATH, str(write_customers(tmp_path / "signups", signups=True)))
    tab.pick("Column to predict", "churned")
    expect(warning := tab.page.get_by_text("Predictions see 0 of the 600 links")).to_be_visible()
    tab.pick("A prediction may see", "All rows")
    expect(warning).to_have_count(0)
    tab.press("Save to the workspace")
    expect(tab.page.locator("h1")).to_have_text("signups")
    assert not ms.load("signups").dated


def test_a_table_with_no_links_has_nothing_to_draw_but_is_filled_and_trained(open_tab):
    ms.add_to_workspace(
        ms.from_tables({"customers": customers()["customers"]}, predict=("customers", "churned")), "one"
    )
    tab = open_tab("design?dataset=one")
    expect(tab.page.get_by_text("there are no metagraphs to draw")).to_be_visible()
    tab.press("Fill blank cells", "link")
    expect(tab.page.get_by_text("Filled all 24 blank cells")).to_be_visible()
    tab.train()


def test_choices_outlive_a_rename_a_fold_an_added_file_and_another_page(open_tab):
    tab = open_tab("import", height=2200)
    upload(tab, CASES / "shop/customers.csv", CASES / "shop/orders.csv")
    tab.pick("Column to predict", "segment")
    fold(tab)
    tab.type("Type of node", "buyer")
    tab.pick("age", "Category")
    fold(tab)
    upload(tab, CASES / "shop/products.csv")
    tab.go("Runs")
    tab.go("Import")
    tab.field("Name of the dataset").fill("sales")  # and no Enter
    tab.press("Save to the workspace")
    expect(tab.page.locator("h1")).to_have_text("sales")
    graph = ms.load("sales")
    assert {t: len(nodes) for t, nodes in graph.nodes.items()} == {"buyer": 200, "orders": 900, "products": 60}
    assert graph.labels.node_type == "buyer" and graph.nodes["buyer"].columns["age"].kind == "category"
    assert graph.nodes["buyer"].ids[graph.edges["orders", "has_customer", "buyer"].indices[0]] == "131"


def test_remedies_on_the_page_and_a_newer_version(open_tab, tmp_path):
    rows = [["Title", "Lead", "Director", "Out", "Region"]]
    rows += [[f"F{i}", f"P{i % 25}", f"P{i % 22}", f"0{i % 9 + 1}/02/2024", ["NA", "生物"][i % 2]] for i in range(60)]
    (file := tmp_path / "regions.csv").write_bytes(as_csv(rows).encode("gbk"))
    tab = open_tab("import", height=2200)
    tab.type(PATH, "~films.csv")
    expect(tab.page.get_by_text("There is no file or folder at ~films.csv")).to_be_visible()
    tab.type(PATH, str(file))
    tab.pick("Encoding", "Chinese, simplified")
    expect(tab.page.get_by_text("Choose the “Order in dates”")).to_be_visible()
    tab.pick("Order in dates", "Day first")
    tab.pick("Column to predict", "regions: Region")
    tab.pick("Always a class", "NA")
    for column in ("Lead", "Director"):
        tab.type(f"{column} names nodes of type", "person")
    tab.type("Relation for Lead", "stars")
    file.write_bytes(as_csv(rows[:-2]).encode("gbk"))
    tab.press("Save to the workspace")
    expect(tab.page.get_by_text("The files changed after the last preview")).to_be_visible()
    tab.press("Save to the workspace")
    expect(tab.page.locator("h1")).to_have_text("regions")
    graph = ms.load("regions")
    assert graph.labels.classes == ("NA", "生物") and len(graph.labels.labelled) == 58
    assert [r[1:] for r in graph.edges] == [("stars", "person"), ("has_director", "person")]

    run_id = ms.Workspace().save_run(ms.train(graph, epochs=1, train_size=0.5))
    (file := tmp_path / "regions (1).csv").write_text(as_csv(rows), encoding="utf-8")
    tab.go("Import")
    upload(tab, file)
    tab.pick("Save as", "A newer version of regions")
    tab.press("Replace in the workspace")
    expect(tab.page.locator("h1")).to_have_text("regions")
    newer = ms.load("regions")
    assert (newer.schema, newer.labels.classes, len(newer.labels.labelled)) == (graph.schema, ("NA", "生物"), 60)
    assert [saved.id for saved in ms.Workspace().runs("regions")] == [run_id]


def test_graphml_with_an_unknown_node_and_a_header_row(open_tab, tmp_path):
    text = (CASES / "graphml-tinkerpop/g.graphml").read_text().replace('source="2"', 'source="9"')
    (tmp_path / "g.graphml").write_text(text)
    tab = open_tab("import", height=2200)
    tab.type(PATH, str(tmp_path / "g.graphml"))
    tab.pick("If an edge names an unknown node", "Leave those edges out")
    expect(tab.page.get_by_text("1 edge(s) to unknown nodes")).to_be_visible()
    tab.press("Start over")
    tab.type(PATH, str(write(tmp_path / "shop", [["id", "as", "of", "May"], ["", ""], *PRODUCTS])))
    tab.type("Header row", "3")
    expect(tab.page.get_by_text("12 of 12 product nodes are labelled")).to_be_visible()


def test_a_flat_table_becomes_a_trainable_graph(open_tab, tmp_path):
    rows = [["Film title", "genres", "actor_1_name", "actor_2_name", "minutes"]]
    rows += [[f"Film {i}", ["a|b", "b", "c"][i % 3], f"A{i % 21}", f"A{i % 6}", f"{90 + i},5"] for i in range(90)]
    (tmp_path / "films.csv").write_text("My films\n" + as_csv(rows, ";"))
    tab = open_tab("import", height=1800)
    upload(tab, tmp_path / "films.csv")
    tab.pick("Column to predict", "genres")
    expect(tab.page.get_by_text("above the header were skipped")).to_be_visible()
    assert "films" not in ms.list_datasets()
    tab.press("Save to the workspace")
    expect(tab.page.locator("h1")).to_have_text("films")
    graph = ms.load("films")
    assert {t: len(nodes) for t, nodes in graph.nodes.items()} == {"films": 90, "actor": 21} and graph.labels.multilabel
    assert graph.nodes["films"].columns["minutes"].values[1] == 91.5 and list(graph.nodes["films"].columns) == [
        "minutes"
    ]
    again = ms.load(tmp_path / "films.csv", mapping=ms.list_datasets()["films"].folder / "mapping.toml")
    assert again.fingerprint == graph.fingerprint
    tab.train()
    assert ms.Workspace().runs("films")[0].summary.scores["micro_f1"] > 0.6


def test_a_folder_with_a_mistake_says_where_and_can_be_mended(open_tab, tmp_path):
    tab = open_tab("import", height=1800)
    tab.type(PATH, str(write(tmp_path / "shop", None, changed(SOLD_AT, 4, "source", "x"))))
    expect(tab.page.get_by_text("row 4: no product has the id 'x'")).to_be_visible()
    tab.pick("If an edge names an unknown node", "Leave those edges out")
    expect(tab.page.get_by_text("1 edge(s) to unknown nodes were left out")).to_be_visible()
    tab.press("Save to the workspace")
    expect(tab.page.locator("h1")).to_have_text("shop")
    assert ms.load("shop").edges["product", "sold_at", "shop"].nnz == 11


def test_names_like_markup_show_as_typed_and_fetch_nothing(open_tab, server):
    """Every address points at this server under another name, which the tab counts as foreign."""
    here = f"http://127.0.0.1:{server.port}"
    image, tag = f"![a]({here}/a)", f'<img src="{here}/b">'
    classes = ("<b>$x$</b>", ":smile: *y*", image)
    plain, kinds = library(120), {"book": "**b**", "author": image, "shelf": "<i>s"}
    names = pd.Index([f"{tag} {image} ={i}" for i in range(120)])
    nodes = {
        kinds[t]: ms.Nodes(n.ids, names[: len(n)], dict(zip([image], n.columns.values(), strict=False)))
        for t, n in plain.nodes.items()
    }
    edges = {ms.Relation(kinds[r.source], tag + r.name, kinds[r.target]): matrix for r, matrix in plain.edges.items()}
    graph = ms.add_to_workspace(
        ms.Graph("x", nodes, edges, ms.Labels("**b**", classes, plain.labels.matrix), image, tag), image
    )
    run_id = ms.Workspace().save_run(ms.train(graph, epochs=3, train_size=0.4))
    ms.Workspace().rename_run(run_id, image)

    tab = open_tab(f"?run={run_id}", height=1800)

    def shown(locator):
        assert not tab.page.locator("[data-testid=stMain] img, .katex").count()
        return " ".join(locator.all_text_contents()).replace("\u2060", "")

    assert shown(tab.page.locator("h1")) == image
    assert all(name in shown(tab.page.locator(".ytick")) for name in classes)
    tab.go("Design")
    assert "<i>s" in shown(tab.page.locator(".tools")) and "**b**" in shown(tab.page.locator(".canvas"))
    tab.type("Notation", f"(a:`{tag}`)--(b)")
    assert tag in shown(tab.page.get_by_test_id("stAlert"))
    tab.go("Train")
    assert image in shown(tab.page.locator("h3"))
    tab.go("Attention")
    assert "<b>$x$</b>" in shown(tab.page.locator(".xtick"))
    tab.press("Map and errors", "tab")
    assert "<b>$x$</b>" in shown(tab.page.locator(".ytick"))
    tab.press("One node", "tab")
    expect(tab.page.get_by_role("heading", name="Inside one metagraph")).to_be_visible()
    assert names[0] in shown(tab.page.locator("h3"))
    tab.go("Sampler")
    assert image in shown(tab.page.get_by_test_id("stButtonGroup"))
    tab.go("Runs")
    assert "**b**" in shown(tab.page.locator(".card"))


def test_a_database_with_dates_and_a_number_to_predict(open_tab):
    tab = open_tab("import", height=2600)
    upload(tab, ms.list_datasets()["planted"].folder.parent / "shop/shop.sqlite")
    tab.pick("Column to predict", "will_spend")
    expect(tab.page.get_by_text("With no horizon")).to_be_visible()
    fold(tab)
    tab.type("Label is known after", "60")
    tab.pick("A split keeps together", "linked customer")
    tab.pick("Time", "None")
    tab.field("Name of the dataset").fill("spending")
    tab.press("Save to the workspace")
    expect(tab.page.get_by_text("a label is known 60 days after")).to_be_visible()
    graph = ms.load("spending")
    assert graph.labels.numeric and graph.labels.groups.max() == 399 and not graph.nodes["question"].columns
    assert [t for t, nodes in graph.nodes.items() if nodes.times is not None] == ["order", "question", "return"]


def test_a_servers_password_is_neither_shown_nor_kept(open_tab, home):
    tab = open_tab("import", height=1600)
    with postgres.server() as (address, sql):
        sql("CREATE TABLE a (k int PRIMARY KEY, up int REFERENCES a); INSERT INTO a VALUES (1, 1), (2, 1)")
        for password, shown in ((":s3cret", "authentication failed"), (f":{postgres.PASSWORD}", "Schema")):
            tab.type(PATH, address.format(password))
            expect(tab.page.get_by_text(shown)).to_be_visible()
            expect(tab.field(PATH)).to_have_value(address.format(""))
            stored = tab.page.evaluate("JSON.stringify([localStorage, sessionStorage])")
            assert "s3cr" not in tab.page.content() + tab.page.url + stored
        tab.press("Save to the workspace")
        expect(tab.page.locator("h1")).to_have_text("postgres")
    assert not any(b"s3cr" in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_the_address_of_a_damaged_benchmark_copies_cleanly(open_tab, home):
    source = ms.benchmark("imdb")
    source.folder.mkdir(parents=True)
    for file in source.sha256:
        (source.folder / file).write_text("half a file")
    tab = open_tab("?dataset=imdb")
    expect(tab.page.get_by_text(source.base_url, exact=True)).to_be_visible()
    expect(tab.page.get_by_text("is not the published file")).to_be_visible()
    assert f"`{source.base_url}`" in copyable(f"It failed. The source is {source.base_url}")
