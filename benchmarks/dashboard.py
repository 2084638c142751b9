"""How long the dashboard takes to answer, measured in Chromium from the input event to the changed page.

python benchmarks/dashboard.py [DATASET]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from driver import Tab, chromium, dashboard
from reporting import heading, row

# Starts its clock when the mouse is next released, and stops it on the frame in which the condition holds.
STOPWATCH = """(condition) => {
  const components = () => [...document.querySelectorAll("[data-testid=stBidiComponentIsolated]")];
  const roots = () => [document, ...components().map((element) => element.shadowRoot).filter(Boolean)];
  const all = (selector) => roots().flatMap((root) => [...root.querySelectorAll(selector)]);
  const text = (selector) => all(selector).map((element) => element.textContent).join();
  const holds = new Function("all", "text", "return " + condition);
  window.measured = new Promise((done, fail) => {
    setTimeout(() => fail(new Error("never true: " + condition)), 15000);
    const listening = new AbortController();
    const begin = () => {
      listening.abort();
      const start = performance.now();
      const check = () => (holds(all, text) ? done(performance.now() - start) : requestAnimationFrame(check));
      requestAnimationFrame(check);
    };
    window.addEventListener("pointerup", begin, { capture: true, signal: listening.signal });
  });
}"""
READY = {
    "Data": "text('h3').includes('Classes')",
    "Design": "all('.count').length",
    "Train": "text('h3').includes('Loss')",
    "Attention": "text('h3').includes('How nodes differ')",
    "Sampler": "text('.legend').includes('PageRank')",
    "Runs": "text('h3').includes('Download')",
}


def measure(tab: Tab, act: Callable[[], None], condition: str) -> float:
    tab.page.evaluate(STOPWATCH, condition)
    act()
    milliseconds = tab.page.evaluate("window.measured")
    tab.settle()
    return milliseconds


def edits(tab: Tab, count: int) -> list[float]:
    """Grow the open drawing by one linked node at a time, three times, then take those back."""
    times = []
    for number in range(count):
        before = tab.page.locator(".role").count()
        shown = f"!all('.stale').length && all('.role').length != {before}"
        if number % 6 < 3:
            name = tab.page.locator(".canvas .node").nth(0 if number % 6 == 0 else -1).get_attribute("data-name")
            tab.drag(tab.ring(name), tab.spot(0.3 + 0.25 * (number % 6), 0.15), release=False)
            tab.page.evaluate(STOPWATCH, shown)
            tab.page.mouse.up()
            if (choices := tab.page.locator(".menu button")).count():
                times.append(measure(tab, choices.nth(number // 6 % choices.count()).click, shown))
            else:
                times.append(tab.page.evaluate("window.measured"))
                tab.settle()
        else:
            times.append(measure(tab, tab.page.get_by_role("button", name="Undo", exact=True).click, shown))
    return times


def report(what: str, times: list[float]) -> None:
    row(what, f"{median(times):,.0f}", f"{max(times):,.0f}", len(times))


if __name__ == "__main__":
    dataset = sys.argv[1] if len(sys.argv) > 1 else "wordnet-verbs"
    heading(f"Milliseconds on {dataset}", ["What", "Median", "Slowest", "Times"])
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        launched = time.perf_counter()
        with dashboard(Path(home)) as server:
            page = browser.new_page()
            page.goto(f"{server.url}/?dataset={dataset}")
            page.locator(".picture .node").first.wait_for()
            report("Launch to first page", [1000 * (time.perf_counter() - launched)])
            page.close()
            tab = Tab(browser, server, f"?dataset={dataset}")
            tab.train()
            links = tab.page.get_by_test_id("stSidebarNav").get_by_role("link")
            pages = [(title, ready) for _ in range(3) for title, ready in READY.items()]
            report(
                "Change of page", [measure(tab, links.filter(has_text=title).click, ready) for title, ready in pages]
            )
            tab.go("Attention")
            tab.press("One node", "tab")
            times = []
            for place in range(1, 11):
                tab.open_list("found")
                name = tab.page.locator("h3").first.inner_text()
                option = tab.page.get_by_role("option").filter(has_not_text=name).nth(place % 4)
                times.append(measure(tab, option.click, f"all('h3')[0].textContent != {name!r}"))
            report("Choosing a node", times)
            tab.go("Design")
            report("An edit shows its roles and count", edits(tab, 24))
            tab.go("Train")
            tab.page.get_by_text("Advanced settings", exact=True).click()
            for setting in ("Epochs", "Patience"):
                tab.type(setting, "10000")
            tab.press("Train")
            tab.go("Design")
            tab.page.locator(".face").nth(2).click()
            tab.settle()
            report("The same while training", edits(tab, 24))
