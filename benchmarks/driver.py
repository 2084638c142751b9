"""Starting the dashboard and driving it in Chromium, for the browser tests, the timings and the screenshots."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET += ["--disable-gpu", "--disable-software-rasterizer"]  # an emulated GPU is slower than none
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)
# The page marks each run's beginning and its end with one rising number. A request to run it (field 11 of Streamlit's
# message) is answered by a run that began after it. Polls, which timers send, need no answer and pause during a wait.
WATCH_REQUESTS = """{
  const [send, repeat] = [WebSocket.prototype.send, window.setInterval];
  const marks = () => [...document.querySelectorAll(".st-key-marks data")].map((mark) => Number(mark.value));
  const idle = "[data-testid=stApp][data-test-script-state=notRunning][data-test-connection-state=CONNECTED]";
  const blank = "[data-testid=stSkeleton], [data-testid=stPlotlyChart]:not(:has(.main-svg))";
  let [askedAfter, polling] = [0, false];
  WebSocket.prototype.send = function (data) {
    if (data[0] >> 3 === 11 && !polling) askedAfter = marks()[0] ?? 0;
    send.call(this, data);
  };
  window.setInterval = (act, ...more) => repeat(() => {
    polling = true;
    try { if (!window.settling) act(); } finally { polling = false; }
  }, ...more);
  window.awaited = () => {
    const [begun, drawn] = marks();
    // The first is the messenger, which shows nothing.
    const components = [...document.querySelectorAll("[data-testid=stBidiComponentIsolated]")].slice(1);
    const arrived = {
      "a run that answers": begun > askedAfter && begun === drawn,
      "an empty outbox": window.metascopePost?.messages.length === 0,
      "an idle, connected server": document.querySelector(idle),
      "the components": components.every((each) => each.shadowRoot?.querySelector(".root > *")),
      "the plots and widgets": !document.querySelector(blank),
    };
    return Object.keys(arrived).filter((what) => !arrived[what]).join("; ");
  };
}"""
# Input is sent, and components draw, a task or a frame after their cause. So it must hold on three frames in a row.
SETTLE = """async (patience) => {
  const deadline = performance.now() + patience;
  window.settling = true;
  for (let frames = 0; frames < 3; frames = window.awaited() ? 0 : frames + 1) {
    await new Promise((next) => (frames ? requestAnimationFrame(() => setTimeout(next)) : setTimeout(next, 15)));
    if (document.querySelector("[data-testid=stException]")) throw new Error("The page failed: see server.log.");
    if (performance.now() > deadline) throw new Error(`The page still waits for ${window.awaited()}.`);
  }
  window.settling = false;
  window.dispatchEvent(new MouseEvent("click", { detail: 1 })); // so that the next is no half of a double click
}"""


class Server:
    """A dashboard on a free port, with its workspace in ``home``. Its output goes to ``home/server.log``."""

    def __init__(self, home: Path, environment: Mapping[str, str]) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.home, self.url = home, f"http://localhost:{self.port}"
        self._variables = {**os.environ, "METASCOPE_HOME": str(home), **environment}
        home.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "metascope_dashboard", "--port", str(self.port), "--no-browser"]
        with (self.home / "server.log").open("a") as log:
            self.process = subprocess.Popen(command, env=self._variables, cwd=self.home, stdout=log, stderr=log)
        while self.process.poll() is None:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)
        raise RuntimeError((self.home / "server.log").read_text())

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def dashboard(home: Path, environment: Mapping[str, str] | None = None) -> Iterator[Server]:
    server = Server(home, environment or {})
    try:
        yield server
    finally:
        server.kill()


@contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    """The Chromium on PATH, or else Playwright's own."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*QUIET, *flags])


class Tab:
    """``foreign`` collects every attempt to load something from elsewhere, and ``errors`` every script error.

    With no ``path``, nothing is opened yet. Each action waits for the page to settle, before and after.
    """

    def __init__(
        self, browser: Browser, server: Server, path: str | None = "", *, height: int = 900, dark: bool = False
    ) -> None:
        options = {"viewport": {"width": 1280, "height": height}, "color_scheme": "dark" if dark else "light"}
        self.page: Page = browser.new_context(**options).new_page()
        self.server = server
        self.foreign: list[str] = []
        self.errors: list[str] = []
        own = (server.url, "data:", "blob:")
        self.page.on("request", lambda request: request.url.startswith(own) or self.foreign.append(request.url))
        self.page.on("console", lambda message: "Security Policy" in message.text and self.foreign.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.set_default_timeout(PATIENCE)
        self.page.add_init_script(WATCH_REQUESTS)
        if path is not None:
            self.open(path)

    def open(self, path: str) -> None:
        self.page.goto(f"{self.server.url}/{path}")
        self.settle()

    def reload(self) -> None:
        self.page.reload()
        self.settle()

    def settle(self) -> None:
        """Wait until the server has answered all input, and everything is drawn."""
        self.page.evaluate(SETTLE, PATIENCE)

    @contextmanager
    def _settled(self) -> Iterator[None]:
        if self.page.evaluate("window.awaited()"):
            self.settle()
        yield
        self.settle()

    def click(self, element: Locator) -> None:
        with self._settled():
            element.click()

    def go(self, title: str) -> None:
        self.click(self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title))

    def press(self, name: str, role: str = "button") -> None:
        self.click(self.page.get_by_role(role).filter(has=self.page.get_by_text(name, exact=True)).first)

    def middle(self, element: Locator) -> tuple[float, float]:
        element.scroll_into_view_if_needed()
        box = element.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def hurry(self, gap: int, *elements: Locator) -> None:
        """Click where these are now, ``gap`` milliseconds apart, whatever the page does meanwhile."""
        self.settle()
        points = [self.middle(element) for element in elements]
        for number, point in enumerate(points):
            self.page.wait_for_timeout(gap if number else 0)
            self.page.mouse.move(*point)
            count = 2 if number and point == points[number - 1] else 1
            self.page.mouse.down(click_count=count)
            self.page.mouse.up(click_count=count)
        self.page.mouse.click(260, 5)  # on nothing, which closes what is open
        self.settle()

    def field(self, label: str) -> Locator:
        """A widget that was replaced stays in the page, hidden, until the script ends."""
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def type(self, label: str, text: str) -> None:
        with self._settled():
            self.field(label).fill(text)
            self.field(label).press("Enter")

    def pick(self, label: str, option: str) -> None:
        self.open_list(label).fill(option)
        self.click(self.page.get_by_role("option").filter(has_text=option).first)
        if self.page.get_by_role("listbox").count():  # a multiple choice stays open
            self.page.keyboard.press("Escape")

    def open_list(self, label: str) -> Locator:
        field = self.page.get_by_role("combobox", name=label)
        with self._settled():  # a list closes when the page scrolls, and that is announced a frame later
            field.scroll_into_view_if_needed()
        field.click()
        expect(self.page.get_by_role("option").first).to_be_visible()
        return field

    def train(self) -> None:
        self.go("Train")
        result = self.page.get_by_role("heading", name="Result:")
        before = result.inner_text() if result.count() else "nothing yet"
        self.press("Train")
        expect(result).not_to_have_text(before, timeout=300_000)
        self.settle()

    def node(self, name: str) -> Locator:
        return self.page.locator(f'.canvas .node[data-name="{name}"] .body')

    def centre(self, name: str) -> tuple[float, float]:
        box = self.page.locator(f'.canvas .node[data-name="{name}"] .halo').bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def spot(self, x: float, y: float) -> tuple[float, float]:
        box = self.page.locator(".canvas").bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def ring(self, name: str) -> tuple[float, float]:
        x, y = self.centre(name)
        return x - 24, y - 24

    def drag(self, start: tuple[float, float], *through: tuple[float, float], release: bool = True) -> None:
        self.page.mouse.move(*start)
        self.page.mouse.down()
        for point in through:
            self.page.mouse.move(*point, steps=5)
        if release:
            self.page.mouse.up()
            self.settle()
