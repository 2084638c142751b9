import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import metascope as ms

MARKUP = '<b>"gift"</b>'
RNG = np.random.default_rng(0)
ORDERS = pd.DataFrame(
    {
        "id": range(900),
        "amount": RNG.integers(100, size=900) + 0.5,
        "kind": RNG.choice([MARKUP, "sale", "loan"], 900),
        "buyer": np.arange(900) % 300,
    }
)


def buyers(name, labels):
    tables = {"buyer": pd.DataFrame({"id": range(300), "age": np.arange(300) % 47 + 0.5, "label": labels})}
    edges = {("order", "by", "buyer"): pd.DataFrame({"source": ORDERS["id"], "target": ORDERS["buyer"]})}
    return ms.add_to_workspace(ms.from_tables(tables | {"order": ORDERS.drop(columns="buyer")}, edges), name)


def expect_count(tab, rows):
    tab.settle()
    expect(tab.page.locator(".count")).to_have_text(f"{rows.sum():,} instances")


def test_conditions_are_set_by_eye_and_outlive_undo_the_notation_and_another_tab(open_tab):
    graph = buyers("conditions", np.arange(300) % 2)
    tab = open_tab("design?dataset=conditions", height=1400)
    page, column, amount = tab.page, tab.page.get_by_label("Column", exact=True), ORDERS["amount"]
    tab.type("Notation", "(b:buyer)--(o:order)")
    tab.click(tab.node("b"))
    tab.press("Condition")
    expect(column.locator("option")).to_have_text(["age"])

    tab.click(tab.node("o"))
    page.keyboard.press("w")
    expect(column).to_have_value("amount")
    box = page.locator(".slider").bounding_box()
    tab.drag(*((box["x"] + 8 + share * (box["width"] - 16), box["y"] + 9) for share in (0, 0.3, 0.6)))
    expect_count(tab, amount >= 60)
    page.get_by_label("Highest value").press_sequentially("905")
    for key in ("Backspace", "Enter"):  # which the canvas must not take for its own
        page.keyboard.press(key)
    expect_count(tab, (amount >= 60) & (amount < 90))
    column.select_option("kind")
    page.get_by_role("checkbox", name=MARKUP).check()
    expect_count(tab, (amount >= 60) & (amount < 90) & (ORDERS["kind"] == MARKUP))
    expect(page.locator(".canvas .asked")).to_have_text(["amount ≥ 60 and amount < 90", f"kind = {MARKUP}"])
    expect(page.locator(".card.selected .asked")).to_contain_text(MARKUP)

    tab.click(page.get_by_label("Remove the condition on amount"))
    expect_count(tab, ORDERS["kind"] == MARKUP)
    for _ in range(4):  # a whole drag is one step
        page.keyboard.press("Control+z")
    expect_count(tab, amount >= 0)
    for _ in range(3):
        page.keyboard.press("Control+y")
    tab.settle()
    tab.type("Notation", tab.field("Notation").input_value().replace("60", "20.5"))
    tab.press("Tidy")
    tab.reload()
    expect_count(tab, wanted := (amount >= 20.5) & (amount < 90) & (ORDERS["kind"] == MARKUP))

    # Another tab changes nothing but a condition. This one must show that, and build on it.
    drawing = next(d for d in ms.Workspace().drawings("conditions") if d.nodes[1].conditions).model_dump()
    drawing["nodes"][1]["conditions"] = drawing["nodes"][1]["conditions"][:1]
    ms.Workspace().save_drawing("conditions", ms.Drawing(**drawing))
    tab.press("Another real instance")
    expect(page.locator(".canvas .asked")).to_have_text(["amount ≥ 20.5"])
    tab.press("Undo")
    with page.expect_download() as download:
        tab.press("Export")
    exported = ms.read_drawings(download.value.path().read_bytes(), graph.schema, "")
    totals = [ms.match(graph, d.metagraph(graph.schema)).total for d in exported if d.nodes[1].conditions]
    assert totals == [wanted.sum()]


def test_the_search_offers_a_set_and_loses_no_drawing(open_tab):
    rare = ORDERS[(ORDERS["amount"] > 50) & (ORDERS["kind"] == "loan")]
    graph = buyers("planted loans", np.isin(np.arange(300), rare["buyer"]).astype(int))
    tab = open_tab('design?dataset=planted loans&settings={"train_size":0.6}', height=1700)
    page, workspace = tab.page, ms.Workspace()
    tab.type("Notation", "(b:buyer WHERE b.age > 20)--(o:order)")
    before = workspace.drawings(graph.name)
    tab.press("Search")
    found = ms.search(graph, split=graph.labels.split(train=0.6))
    expect(page.locator(".st-key-search .name")).to_have_text([re.compile(re.escape(m.name)) for m in found])
    assert found.added and workspace.drawings(graph.name) == before
    tab.press("Use only these")
    assert {m.key for m in workspace.metagraphs(graph)} == {m.key for m in found}
    assert workspace.drawings(graph.name)[0] == before[0].but(enabled=False)

    tab.click(page.locator(".face", has_text=found.added[0].name).and_(page.locator("button")))
    tab.type("Notation", "(b:buyer)--(o:order WHERE o.amount < 7)")
    expect(tab.field("Name")).to_have_value(re.compile("amount < 7"))

    assert all(m.origin for m in workspace.metagraphs(graph))
    tab.open('train?dataset=planted loans&settings={"seed":1,"epochs":1,"completion":"none"}')
    expect(page.get_by_text("The split is the search's")).to_be_visible()
    tab.train()
    assert np.array_equal(workspace.open_run(workspace.runs(graph.name)[0].id).split.test, found.split.test)
    tab.go("Runs")
    tab.press("Compare", "tab")
    expect(page.get_by_text("The split is the search's")).to_be_visible()
    tab.go("Train")
    tab.press("Forget the search")
    assert not any(m.origin for m in workspace.metagraphs(graph))

    buyers("noise", np.random.default_rng(1).integers(2, size=300))
    tab.open("design?dataset=noise")
    tab.press("Search")
    expect(page.get_by_text("None adds to the default set")).to_be_visible()
