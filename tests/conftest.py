import gc
import os
from functools import cache
from pathlib import Path

import pytest

import metascope as ms

SHARED = Path(__file__).parents[2] / "shared"

gc.set_threshold(100_000)  # as the command line does


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test reads or writes the user's own workspace or download cache."""
    monkeypatch.setenv("METASCOPE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("METASCOPE_DATA", str(tmp_path / "downloads"))


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "datasets").is_dir():
        pytest.skip("needs the benchmark graphs in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def benchmark_graph(shared):
    @cache
    def load(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("METASCOPE_DATA", os.fspath(shared / "datasets"))
            return ms.load(name)

    return load
