import re

import pytest
from playwright.sync_api import expect

import metascope as ms
from toys import library


@pytest.fixture
def tab(open_tab, request):
    ms.add_to_workspace(library(600), request.node.name)
    return open_tab(f"design?dataset={request.node.name}", height=1400)


def expect_notation(tab, text):
    expect(tab.page.get_by_label("Notation", exact=True)).to_have_value(text)


def test_only_links_of_the_schema_can_be_made(tab):
    tab.type("Notation", "(b:book)--(a:author), (b)--(s:shelf), (b)-->(c:book)")
    tab.drag(tab.ring("a"), tab.centre("s"), release=False)
    expect(tab.page.locator(".node.valid")).to_have_attribute("data-name", "c")
    tab.page.mouse.up()
    tab.settle()
    expect(tab.page.locator(".canvas .link")).to_have_count(3)
    tab.drag(tab.ring("a"), tab.centre("c"))
    assert (
        ms.Link("c", "by", "a")
        in ms.Workspace().metagraphs(ms.load("test_only_links_of_the_schema_can_be_made"))[0].links
    )


def test_editing_with_mouse_and_keyboard(tab):
    page, keys = tab.page, tab.page.keyboard
    tab.type("Notation", "(b:book)-->(c:book)")
    page.locator(".canvas .relation").click()
    tab.press("Flip")
    expect_notation(tab, "(b:book)<-[:cites]-(c:book)")
    page.get_by_label("Relation", exact=True).select_option(label="cites, either direction")
    expect_notation(tab, "(b:book)-[:cites]-(c:book)")
    tab.press("Undo")
    tab.press("Undo")
    expect_notation(tab, "(b:book)-[:cites]->(c:book)")
    tab.press("Redo")
    expect_notation(tab, "(b:book)<-[:cites]-(c:book)")

    before = tab.centre("c")
    tab.drag(before, (before[0] - 40, before[1] + 70))
    tab.press("Make target")
    expect_notation(tab, "(b:book)<-[:cites]-(c:book) RETURN c, b")
    for key in ("2", "l", "n", "n", "Enter"):  # add an author, and link it past the one link to b
        keys.press(key)
    expect(page.locator(".canvas .link")).to_have_count(2)
    tab.node("a1").click()
    keys.press("Delete")
    keys.press("Control+z")
    tab.settle()
    page.reload()
    expect(page.locator(".canvas .node")).to_have_count(3)
    assert tab.centre("c") == pytest.approx((before[0] - 40, before[1] + 70), abs=3)
    tab.press("Tidy")
    assert tab.centre("c")[0] < tab.centre("b")[0] < tab.centre("a1")[0]


def test_roles_explain_themselves_and_typos_keep_the_drawing(tab):
    tab.type("Notation", "(b:book)--(x:author), (b)--(y:author), (b)--(s:shelf)")
    tab.page.locator(".role").first.hover()
    expect(tab.page.locator(".why")).to_contain_text("swapping x with y")
    expect(tab.page.locator(".canvas .node:not(.dim)")).to_have_count(2)
    tab.page.locator(".role").first.click()
    assert tab.page.locator(".canvas").evaluate("svg => svg.getAnimations({subtree: true}).length") == 2
    tab.type("Notation", "(b:book)--(x:autor)")
    expect(tab.page.get_by_text("Did you mean 'author'")).to_be_visible()
    expect(tab.page.locator(".canvas .node")).to_have_count(4)
    tab.type("Notation", "(b:book)--(s:shelf), (b)--(t:shelf)")
    expect(tab.page.locator(".card").first).to_contain_text("No instances")


def test_the_gallery(tab, request):
    page, cards = tab.page, tab.page.locator(".gallery").first.locator(".card")
    graph, count = ms.load(request.node.name), cards.count()
    cards.first.get_by_text("Copy").click()
    expect(cards.last).to_contain_text("Same as")
    cards.first.get_by_text("On", exact=True).click()
    expect(cards.first).to_have_class(re.compile("off"))
    cards.nth(1).get_by_text("Delete").click()
    expect(cards).to_have_count(count)
    assert len(ms.Workspace().metagraphs(graph)) == count - 1
    tab.press("Undo delete")
    expect(cards).to_have_count(count + 1)

    with page.expect_download() as download:
        tab.press("Export")
    tab.press("Import")
    page.locator("input[type=file]").set_input_files(download.value.path())
    expect(cards).to_have_count(2 * (count + 1))
    drawings = [d.model_dump(exclude={"id", "colour"}) for d in ms.Workspace().drawings(graph.name)]
    assert drawings[: count + 1] == drawings[count + 1 :]
    page.keyboard.press("Escape")
    page.get_by_text("Suggestions").click()
    page.locator(".card .add").first.click()
    expect(cards).to_have_count(2 * count + 3)
    expect(cards.last).not_to_contain_text("Same as")
