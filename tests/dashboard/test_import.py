import pandas as pd
from playwright.sync_api import expect

import metascope as ms
from shop import SOLD_AT, as_csv, changed, write
from toys import library


def test_a_flat_table_becomes_a_trainable_graph(open_tab, tmp_path):
    rows = [["Film title", "genres", "actor_1_name", "actor_2_name", "minutes"]]
    rows += [[f"Film {i}", ["a|b", "b", "c"][i % 3], f"A{i % 9}", f"A{i % 6}", f"{90 + i},5"] for i in range(90)]
    (tmp_path / "films.csv").write_text("My films\n" + as_csv(rows, ";"))
    tab = open_tab("import", height=1800)
    tab.page.locator("input[type=file]").set_input_files(tmp_path / "films.csv")
    expect(tab.page.get_by_text("has no edges")).to_be_visible()
    tab.pick("Column to predict", "genres")
    for column in ("actor_1_name", "actor_2_name"):
        tab.pick("Columns whose values are nodes", column)
    expect(tab.page.get_by_text("above the header were skipped")).to_be_visible()
    assert "films" not in ms.list_datasets()
    tab.press("Save to the workspace")
    expect(tab.page.locator("h1")).to_have_text("films")
    graph = ms.load("films")
    assert {t: len(nodes) for t, nodes in graph.nodes.items()} == {"films": 90, "actor": 9} and graph.labels.multilabel
    assert graph.nodes["films"].columns["minutes"].values[1] == 91.5 and list(graph.nodes["films"].columns) == [
        "minutes"
    ]
    again = ms.load(tmp_path / "films.csv", mapping=ms.list_datasets()["films"].folder / "mapping.toml")
    assert again.fingerprint == graph.fingerprint
    tab.train()
    assert ms.Workspace().runs("films")[0].summary.scores["micro_f1"] > 0.6


def test_a_folder_with_a_mistake_says_where_and_can_be_mended(open_tab, tmp_path):
    tab = open_tab("import", height=1800)
    tab.type(
        "Or give the path of a file or folder", str(write(tmp_path / "shop", None, changed(SOLD_AT, 4, "source", "x")))
    )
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
