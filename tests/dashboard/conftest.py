"""One server and a few browser tabs serve all tests, since starting either takes longer than most tests do."""

import pytest
from driver import Tab, chromium, dashboard

# Without a GPU, a shimmering placeholder keeps a core busy.
NO_ANIMATIONS = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("*, ::before, ::after { animation: none !important; transition: none !important; }");
  document.adoptedStyleSheets = [sheet];
}"""

# A test's page is too short-lived to repay optimising its scripts or collecting its garbage, and no core is spare.
FRUGAL = "--js-flags=--no-turbofan --no-maglev --single-threaded --min-semi-space-size=64 --initial-old-space-size=1024"


@pytest.fixture(scope="session")
def browser():
    with chromium(FRUGAL) as launched:
        yield launched


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="module")
def home(shared_home, tmp_path_factory):
    """Each file of tests begins with an empty workspace."""
    yield shared_home
    aside = tmp_path_factory.mktemp("used")
    for folder in filter(lambda path: path.is_dir(), list(shared_home.iterdir())):
        folder.rename(aside / folder.name)


@pytest.fixture(autouse=True)
def private_folders(home, monkeypatch):
    """The tests read the workspace that their server writes."""
    monkeypatch.setenv("METASCOPE_HOME", str(home))
    monkeypatch.setenv("METASCOPE_DATA", str(home / "downloads"))


@pytest.fixture(scope="session")
def server(shared_home):
    variables = {"METASCOPE_DATA": str(shared_home / "downloads"), "OMP_NUM_THREADS": "1"}
    with dashboard(shared_home, variables) as running:
        yield running


@pytest.fixture(scope="session")
def spare_tabs():
    return []


@pytest.fixture
def open_tab(browser, server, spare_tabs):
    """Each tab is a new session. It must end with no error, and without having tried to load from elsewhere."""
    tabs, log = [], server.home / "server.log"
    logged = len(log.read_text())

    def opened(path="", height=900):
        if not spare_tabs:
            spare_tabs.append(Tab(browser, server, None))
            spare_tabs[0].page.add_init_script(NO_ANIMATIONS)
        tabs.append(tab := spare_tabs.pop())
        tab.page.set_viewport_size({"width": 1280, "height": height})
        tab.open(path)
        return tab

    yield opened
    problems = []
    for tab in reversed(tabs):
        problems += tab.foreign + tab.errors
        tab.page.goto(f"{server.url}/_stcore/health")  # on the same site, so that its compiled scripts are kept
        tab.page.evaluate("sessionStorage.clear(), localStorage.clear()")
        tab.foreign, tab.errors = [], []
        spare_tabs.append(tab)
    assert problems == []
    assert "Traceback" not in log.read_text()[logged:]
