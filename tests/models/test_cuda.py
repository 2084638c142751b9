"""A real GPU against the CPU. Without one these are skipped, and test_devices.py stands in."""

import numpy as np
import pytest
import torch

import metascope as ms
from metascope.settings import MODELS
from toys import library, paths

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

CASES = [
    *({"model": model} for model in MODELS),
    {"preset": "paper", "period": 1},
    {"hidden": (16, 16)},
    {"model": "cln", "completion": "bandit", "sampler": "printed", "label_inputs": True},
    {"model": "dcnn", "dimensions": 0},
]


@pytest.mark.parametrize("changes", CASES, ids=str)
def test_cuda_trains_as_the_cpu_does(changes):
    graph, changes = library(120, missing=0.3), changes | {"epochs": 13, "dropout": 0}
    expected = ms.train(graph, paths(graph), device="cpu", **changes)
    torch.cuda.reset_peak_memory_stats()
    idle = torch.cuda.memory_allocated()
    found = ms.train(graph, paths(graph), device="cuda", **changes)
    assert torch.cuda.max_memory_allocated() > idle
    assert np.abs(found.arrays["logits"] - expected.arrays["logits"]).mean() < 0.02


@pytest.mark.parametrize("name", ["planted", "shop"])
def test_a_run_from_cuda_is_saved_applied_and_explained_with_or_without_it(name, tmp_path, monkeypatch):
    graph = ms.load(name)
    run = ms.train(graph, device="cuda")
    assert ms.train(graph, device="cuda").scores == run.scores
    opened = ms.open_run(ms.save_run(run, tmp_path / "run"), graph)
    why = ms.explain(opened, run.ids[-1])
    np.testing.assert_allclose(ms.predict(opened, graph).estimates, run.estimates, atol=1e-3)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    np.testing.assert_allclose(ms.predict(opened, graph).estimates, run.estimates, atol=0.03)
    assert why.sentences == ms.explain(opened, run.ids[-1]).sentences


def test_a_seed_repeats_its_run_exactly():
    graph = ms.load("wordnet-verbs")
    first, second = (ms.train(graph, device="cuda", epochs=25).arrays["logits"] for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_a_huge_graph_trains_from_disk_on_cuda(monkeypatch):
    monkeypatch.setattr("metascope.graph.graph.HUGE", 0)
    monkeypatch.setattr("metascope.spilling.SMALLEST", 100)
    graph = library(130, missing=0.2)
    expected, found = (ms.train(graph, paths(graph), epochs=13, device=device) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(found.estimates, expected.estimates, atol=0.02)
    np.testing.assert_allclose(ms.predict(found, graph).estimates, found.estimates, atol=1e-3)
