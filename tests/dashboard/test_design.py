import math
import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

import metascope as ms
from toys import library


@pytest.fixture
def tab(open_tab, request):
    ms.add_to_workspace(library(600), request.node.name)
    return open_tab(f"design?dataset={request.node.name}", height=1400)


def expect_notation(tab, text):
    expect(tab.field("Notation")).to_have_value(text)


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
    tab.settle()
    expect(page.locator(".canvas .link")).to_have_count(2)
    tab.node("a1").click()
    keys.press("Delete")
    keys.press("Control+z")
    tab.settle()
    tab.reload()
    expect(page.locator(".canvas .node")).to_have_count(3)
    assert tab.centre("c") == pytest.approx((before[0] - 40, before[1] + 70), abs=3)
    tab.press("Tidy")
    assert tab.centre("c")[0] < tab.centre("b")[0] < tab.centre("a1")[0]


def test_roles_explain_themselves_and_typos_keep_the_drawing(tab):
    tab.type("Notation", "(b:book)--(x:author), (b)--(y:author), (b)--(s:shelf)")
    tab.page.locator(".role").first.hover()
    expect(tab.page.locator(".why")).to_contain_text("swapping x with y")
    expect(tab.page.locator(".canvas .node:not(.dim)")).to_have_count(2)
    moving = "chip => (chip.click(), chip.closest('.root').editor.svg.getAnimations({subtree: true}).length)"
    assert tab.page.locator(".role").first.evaluate(moving) == 2
    tab.type("Notation", "(b:book)--(x:autor)")
    expect(tab.page.get_by_text("Did you mean 'author'")).to_be_visible()
    expect(tab.page.locator(".canvas .node")).to_have_count(4)
    tab.type("Notation", "(b:book)--(s:shelf), (b)--(t:shelf)")
    expect(tab.page.locator(".card").first).to_contain_text("No instances")


def test_the_gallery(tab, request):
    page, cards = tab.page, tab.page.locator(".gallery").first.locator(".card")
    graph, count = ms.load(request.node.name), len(ms.Workspace().drawings(request.node.name))
    assert [m.name for m in ms.Workspace().metagraphs(graph)] == [m.name for m in ms.default_metagraphs(graph)]
    tab.click(cards.first.get_by_text("Copy"))
    expect(cards.last).to_contain_text("Same as")
    tab.type("Notation", "(b:book)--(s:shelf)")
    expect(tab.field("Name")).to_have_value("its shelf")
    tab.click(cards.first.get_by_text("On", exact=True))
    expect(cards.first).to_have_class(re.compile("off"))
    tab.click(cards.nth(1).get_by_text("Delete"))
    expect(cards).to_have_count(count)
    assert len(ms.Workspace().metagraphs(graph)) == count - 1
    tab.press("Undo delete")
    expect(cards).to_have_count(count + 1)

    tab.click(page.get_by_text("Suggestions"))
    add = page.locator(".card .add").first
    add.wait_for()
    tab.hurry(150, add, add)
    expect(cards).to_have_count(count + 2)
    expect(cards.last).not_to_contain_text("Same as")
    assert len(ms.Workspace().drawings(graph.name)) == count + 2
    assert sum(m.origin is not None for m in ms.Workspace().metagraphs(graph)) == 1


def test_an_exported_set_can_replace_or_join_another(tab, request):
    page, cards = tab.page, tab.page.locator(".card")
    tab.click(cards.nth(1).locator(".toggle"))
    tab.click(cards.nth(2).locator(".delete"))
    tab.type("Notation", "INDUCED (b:book)--(s:shelf)")
    expect(cards.first).to_contain_text("induced")
    tab.field("Name").fill("typed just now")
    with page.expect_download() as download:
        tab.press("Export")

    def present(dataset):
        found = [d.model_dump(exclude={"id", "colour"}) for d in ms.Workspace().drawings(dataset) if not d.deleted]
        return sorted(found, key=repr)

    def bring_in(dataset, how):
        ms.add_to_workspace(library(600), dataset)
        tab.open(f"design?dataset={dataset}")
        tab.press("Import")
        before = present(dataset)
        page.locator("input[type=file]").set_input_files(download.value.path())
        tab.press(how)
        return before

    exported = present(request.node.name)
    bring_in("replaced", "Replace mine")
    assert present("replaced") == exported and "typed just now" in [drawing["name"] for drawing in exported]
    before = bring_in("joined", "Add the new ones")
    expect(page.get_by_text(f"Added 1 metagraph, and skipped {len(exported) - 1} duplicates")).to_be_visible()
    assert len(present("joined")) == len(before) + 1


def test_an_estimate_that_found_nothing_can_be_counted_exactly(open_tab):
    tab = open_tab("design?dataset=wordnet-verbs")
    tab.type(
        "Notation",
        "(a:verb)--(f:frame)--(b:verb)-->(c:verb)-->(e:verb)<--(b), (a)--(g:frame)--(c), (a)--(h:frame)--(e)",
    )
    expect(tab.page.locator(".count")).to_have_text("No instance in a sample, though there may be some")
    expect(tab.page.get_by_text("The graph has no instance")).to_have_count(0)
    tab.press("Count exactly")
    expect(tab.page.locator(".count")).to_have_text("728 instances")


def test_the_keyboard_keeps_its_place_and_adds_nodes_apart(tab):
    page = tab.page
    switch = page.locator(".card .toggle").nth(1)
    switch.press("Enter")
    tab.settle()
    expect(switch).to_be_focused()
    tab.press("New")
    page.set_viewport_size({"width": 1280, "height": 500})
    tab.click(page.locator(".face").nth(1))
    expect(page.locator(".canvas")).to_be_in_viewport(ratio=0.95)
    for _ in range(5):
        page.locator(".canvas").press("2")
    tab.settle()
    centres = [tab.centre(node.get_attribute("data-name")) for node in page.locator(".canvas .node").all()]
    assert len(centres) == 8 and min(math.dist(*pair) for pair in combinations(centres, 2)) > 80
