import pytest
from driver import Tab, chromium, dashboard


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(autouse=True)
def private_folders(home, monkeypatch):
    """The tests read the workspace that their server writes."""
    monkeypatch.setenv("METASCOPE_HOME", str(home))
    monkeypatch.setenv("METASCOPE_DATA", str(home / "downloads"))


@pytest.fixture(scope="module")
def server(home):
    with dashboard(home, {"METASCOPE_DATA": str(home / "downloads")}) as running:
        yield running
    assert "Traceback" not in (home / "server.log").read_text()


@pytest.fixture
def open_tab(browser, server):
    """Every tab must end with no script error, and without having tried to load anything from elsewhere."""
    tabs = []

    def opened(path="", on=server, **options):
        tabs.append(Tab(browser, on, path, **options))
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.page.context.close()
    assert [problem for tab in tabs for problem in tab.foreign + tab.errors] == []
