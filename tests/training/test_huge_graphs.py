"""The path for graphs that do not fit in memory, on a small graph with the limits lowered."""

from types import SimpleNamespace

import numpy as np
import pytest

import metascope as ms
from metascope.features.store import BlockStore
from metascope.spilling import on_disk
from toys import library, paths


@pytest.fixture
def huge(monkeypatch):
    monkeypatch.setattr("metascope.graph.graph.HUGE", 0)
    ms.clear_caches()
    yield library(missing=0.2)
    ms.clear_caches()


def test_a_run_on_disk_is_the_run_in_memory(huge, monkeypatch, tmp_path):
    with monkeypatch.context() as patched:
        patched.setattr("metascope.runs.pipeline.store_for", lambda _: BlockStore)
        expected = ms.train(huge, paths(huge), epochs=15)
    ms.clear_caches()
    monkeypatch.setattr("metascope.spilling.SMALLEST", 100)
    monkeypatch.setattr("metascope.caching.MAX_BYTES", 100)
    run = ms.train(huge, paths(huge), epochs=15)
    assert on_disk(run.arrays["logits"]) and not on_disk(expected.arrays["logits"])
    assert run.probabilities.equals(expected.probabilities) and "too large" in run.summary.sampler_note
    opened = ms.open_run(ms.save_run(run, tmp_path / "run"), huge)
    np.testing.assert_allclose(ms.predict(opened, huge).estimates, run.estimates, atol=1e-5)
    assert ms.explain(opened, "3").probability == pytest.approx(run.estimates[3].max(), abs=1e-4)


def test_a_graph_that_will_not_fit_is_refused_with_the_estimate(huge, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(ms.InputError, match=r"needs about 0\.0 GB of free disk space"):
        ms.train(huge)
    monkeypatch.setattr(ms.Graph, "edge_count", 3_000_000_000_000)
    with pytest.raises(ms.InputError, match=r"3,000,000,000,000 edges.*about 144,000\.0 GB of memory"):
        ms.train(huge)


@pytest.mark.parametrize(("limit", "named"), [("4000000000\n", "4.0"), ("max\n", "16.0"), (f"{2**63}\n", "16.0")])
def test_a_containers_limit_counts_where_it_is_lower(huge, monkeypatch, tmp_path, limit, named):
    (file := tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr("metascope.training.capacity.CONTAINER_LIMIT", file)
    monkeypatch.setattr(ms.Graph, "edge_count", 3_000_000_000)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=16e9))
    with pytest.raises(ms.InputError, match=f"of memory, and there are {named} GB"):
        ms.train(huge)
