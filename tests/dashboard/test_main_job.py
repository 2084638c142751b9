import http.client
import re

import pandas as pd
from playwright.sync_api import expect

import metascope as ms
from toys import library


def test_from_the_first_page_to_attention_and_sampler(open_tab):
    tab = open_tab(height=1300)
    page, graph = tab.page, ms.load("wordnet-verbs")
    expect(page.locator(".picture")).to_contain_text("kind_of 13,239")
    expect(page.locator(".picture .hollow")).to_have_count(3)

    tab.go("Design")
    expect(page.locator(".card")).to_have_count(5)
    tab.press("New")
    for name, kind, place in (("v1", "word", (0.5, 0.25)), ("v1", "word", (0.5, 0.7))):
        tab.drag(tab.ring(name), tab.spot(*place))
        tab.click(page.locator(".menu").get_by_role("button", name=kind))
    button = page.get_by_role("button", name="Add verb").bounding_box()
    tab.drag((button["x"] + 9, button["y"] + 9), tab.spot(0.85, 0.5))
    expect(page.locator(".results")).to_contain_text("'v2' is not connected")
    tab.drag(tab.ring("v2"), tab.centre("w1"))
    tab.drag(tab.ring("w2"), tab.centre("v2"))
    words = graph.linked("verb", "word")
    shared = (words @ words.T).tocoo()
    pairs = int(sum(n * (n - 1) // 2 for n in shared.data[shared.row != shared.col]))
    expect(page.locator(".count")).to_have_text(f"{pairs:,} instances")
    expect(page.locator(".role")).to_have_text([re.compile(r"word \(w1, w2\)"), re.compile(r"verb \(v2\)")])
    fills = [tab.node(name).evaluate("node => node.style.fill") for name in ("w1", "w2", "v2")]
    assert fills[0] == fills[1] != fills[2]
    tab.type("Name", "two words")

    tab.go("Train")
    tab.press("Train")
    tab.reload()
    expect(page.get_by_role("heading", name="Result:")).to_be_visible(timeout=200_000)
    tab.settle()
    # What the metagraphs added is measured in other tests. Here it would only take time.
    page.get_by_role("button", name="Stop").evaluate_all("found => found.forEach((button) => button.click())")
    (saved,) = ms.Workspace().runs("wordnet-verbs")
    run = ms.Workspace().open_run(saved.id)
    assert run.metagraphs[-1].name == "two words" and run.scores["micro_f1"] > 0.7
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(f"{100 * run.scores[run.scorecard.lead]:.1f}")

    tab.go("Attention")
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    tab.press("One node", "tab")
    tab.type("Search verb nodes", "waltz")
    expect(page.get_by_role("heading", name="waltz")).to_be_visible()
    expect(page.get_by_role("heading", name="Inside one metagraph")).to_be_visible()
    node = re.search(r"node=(\d+)", page.url)[1]
    widths = page.locator(".js-plotly-plot").nth(1).evaluate("plot => Array.from(plot._fullData[0].x)")
    assert pd.Series(widths).round(5).tolist() == run.attention.loc[node].astype(float).round(5).tolist()
    other = page.locator(".picture .node:not(.target)").filter(has=page.locator("title", has_text="(verb)")).first
    name = other.locator("title").text_content().removesuffix(" (verb)")
    tab.click(other.locator(".body"))
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()

    tab.go("Sampler")
    expect(page.locator(".legend").first).to_contain_text("uniform (control)")
    control = run.sampler.query("node_type == 'noun' and heuristic == 'uniform (control)'")["probability"].tolist()
    drawn = "plot => Array.from(plot._fullData.find(line => line.name == 'uniform (control)').y)"
    assert page.locator(".js-plotly-plot").first.evaluate(drawn) == control
    expect(page.locator(".xtitle")).to_have_text(["epoch", "value"])
    expect(page.get_by_role("heading", name="The attributes it was given")).to_be_visible()


def test_a_sampler_that_learns_with_the_model_shares_its_axis(open_tab):
    run = ms.train(ms.add_to_workspace(library(), "printed"), sampler="printed", epochs=5)
    run_id = ms.Workspace().save_run(run)
    page = open_tab(f"sampler?run={run_id}").page
    plot = page.locator(".js-plotly-plot").first
    expect(plot.locator(".xtitle")).to_have_text(["epoch"])
    shown = plot.evaluate("plot => Array.from(plot._fullData.at(-1).y)")
    assert shown == (100 * run.history["micro_f1"]).tolist()


def test_selections_filter_the_nodes_and_runs_can_be_managed(open_tab):
    run = ms.train(ms.add_to_workspace(library(), "managed"), epochs=15)
    run_id = ms.Workspace().save_run(run)
    tab = open_tab(f"attention?run={run_id}", height=1400)
    page = tab.page
    tab.press("Map and errors", "tab")
    expect(page.get_by_role("heading", name="All 240 nodes")).to_be_visible()
    cell = page.locator(".js-plotly-plot").nth(1).locator(".point").first.bounding_box()
    page.mouse.move(cell["x"] + cell["width"] / 2 - 2, cell["y"] + cell["height"] / 2)
    expect(page.locator(".hovertext")).to_be_visible()
    page.mouse.click(cell["x"] + cell["width"] / 2, cell["y"] + cell["height"] / 2)
    right = len(run.predictions.query("split == 'test' and label == '0' and predicted == '0'"))
    expect(page.get_by_role("heading", name=f"{right} selected nodes")).to_be_visible()
    tab.press("Clear selection")
    box = page.locator(".js-plotly-plot").first.locator(".nsewdrag").bounding_box()
    corners = [
        (box["x"] + x * box["width"], box["y"] + y * box["height"])
        for x, y in ((0.02, 0.1), (0.5, 0.1), (0.5, 0.95), (0.02, 0.95))
    ]
    tab.drag(*corners)
    heading = page.get_by_role("heading", name="selected nodes")
    assert 15 < int(heading.inner_text().split()[0]) < 225
    tab.press("Worth", "tab")
    expect(page.get_by_role("heading", name="Without it, at once")).to_be_visible()
    tab.press("One node", "tab")
    tab.type("Search book nodes", "Book 1")
    for place in (1, 2):
        tab.open_list("found")
        node = page.get_by_role("option").nth(place).inner_text().split(" · ")[1]
        page.get_by_role("option").nth(place).click()
        expect(page).to_have_url(re.compile(f"node={node}(&|$)"))
        tab.settle()

    tab.go("Runs")
    tab.type("Name", "my best")
    assert ms.Workspace().open_run(run_id).summary.name == "my best"
    with page.expect_download() as download:
        tab.press("Predictions")
    assert pd.read_csv(download.value.path(), dtype=str)["predicted"].tolist() == run.predictions["predicted"].tolist()
    tab.press("Compare", "tab")
    tab.type("Seeds", "2")
    tab.press("Run")
    expect(page.locator(".ytick")).to_have_text(["epochs=15", "Meta-GNN", "Attributes only"], timeout=200_000)
    tab.press("This run", "tab")
    tab.press("Delete")
    tab.press("Delete this run")
    assert len(ms.Workspace().runs("managed")) == 4 and run_id not in [saved.id for saved in ms.Workspace().runs()]


def test_a_benchmark_shows_its_terms_before_any_download(open_tab):
    tab = open_tab()
    tab.pick("Dataset", "dblp (download)")
    expect(tab.page.get_by_text("academic and educational use only")).to_be_visible()
    expect(tab.page.get_by_text("author_label.txt")).to_be_visible()
    tab.go("Attention")
    expect(tab.page.get_by_text("Nothing has been trained")).to_be_visible()


def test_the_server_answers_only_to_its_own_name(server, home):
    def status(host):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request("GET", "/", headers={"Host": host})
        return connection.getresponse().status

    assert (status(f"localhost:{server.port}"), status("rebound.example")) == (200, 400)
    log = (home / "server.log").read_text()
    assert "127.0.0.1" in log and "Network URL" not in log and "mail" not in log
