"""Comparisons and searches give the same results wherever they run. One file, so that they share their workers."""

import socket
from dataclasses import replace

import pandas as pd
import pytest
from distributed import LocalCluster
from known_answers import bank
from typer.testing import CliRunner

import metascope as ms
from metascope import pool
from metascope.cli.app import app
from metascope.discovery.readings import Reader
from toys import library

QUICK = {"seeds": 2, "epochs": 8, "train_size": 0.3}
PEERS = ["sehgnn,hidden=16", "cln,label_inputs=true"]


@pytest.fixture(scope="module")
def serial():
    return ms.compare(library(), ["default", "no-roles,dropout=0.1"], **QUICK)


def test_a_comparison_reports_every_seed(serial):
    assert list(serial.index) == [(variant, seed) for variant in ("default", "no-roles,dropout=0.1") for seed in (0, 1)]
    alone = ms.train(library(), roles=False, dropout=0.1, seed=1, epochs=8, train_size=0.3)
    assert serial["micro_f1"].iloc[-1] == pytest.approx(alone.scores["micro_f1"], abs=0.02)


def test_local_processes_give_the_results_of_a_serial_run(serial):
    runs = []
    workers = ms.Workers(jobs=2, on_run=runs.append)
    spread = ms.compare(library(), ["default", "no-roles,dropout=0.1"], workers=workers, **QUICK)
    assert sorted(run.scores["micro_f1"] for run in runs) == sorted(serial["micro_f1"])
    assert spread.drop(columns="seconds").equals(serial.drop(columns="seconds"))


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as running:
        yield running.scheduler_address


@pytest.fixture(params=["jobs", "cluster"])
def spread(request):
    return {"jobs": 2} if request.param == "jobs" else {"cluster": request.getfixturevalue("cluster")}


def test_a_dask_cluster_gives_the_results_of_a_serial_run(serial, cluster):
    workers = ms.Workers(cluster=cluster)
    spread = ms.compare(library(), ["default", "no-roles,dropout=0.1", *PEERS], workers=workers, **QUICK)
    serial = pd.concat([serial, ms.compare(library(), PEERS, **QUICK)])
    assert spread.drop(columns="seconds").equals(serial.drop(columns="seconds"))


@pytest.mark.parametrize("make", [lambda: bank("count", 800)[0], lambda: ms.load("shop")], ids=["cycle", "dated"])
def test_workers_read_the_patterns_and_the_search_finds_the_same(spread, make, monkeypatch):
    graph, read_here, sent, through = make(), [], [], Reader.through
    monkeypatch.setattr(Reader, "through", lambda *given: read_here.append(1) or through(*given))
    monkeypatch.setattr(Reader, "__getstate__", lambda reader: sent.append(1) or vars(reader), raising=False)
    ms.clear_caches()
    found = ms.search(graph, effort=0.05, **spread)
    assert len(read_here) < 5 < found.tried and len(sent) == 1
    ms.clear_caches()
    alone = ms.search(graph, effort=0.05)
    assert found.table.equals(alone.table) and (found.tried, found.gain) == (alone.tried, alone.gain)


def test_a_spread_search_stops_where_a_serial_one_does(spread):
    def stopped(**where):
        seen = []
        watching = {"on_progress": lambda now: seen.append(replace(now)), "stop": lambda: seen[-1].tried >= 20}
        ms.clear_caches()
        return ms.search(library(), **watching, **where)

    found = stopped(**spread)
    assert found.stopped and found.tried == 20 and found.table.equals(stopped().table)
    assert ms.search(library(), stop=lambda: True, **spread) == ms.default_metagraphs(library())


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ms.InputError, match=f"No Dask scheduler answers at {address}"):
            ms.compare(library(), workers=ms.Workers(cluster=address))
        result = CliRunner().invoke(app, ["search", "planted", "--cluster", address])
    assert result.exit_code and f"No Dask scheduler answers at {address}" in f"{result.output}{result.exception}"


def test_a_cluster_without_workers_is_not_waited_for_and_one_thread_will_do(monkeypatch):
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, **local) as small:
        with monkeypatch.context() as patch, pytest.raises(ms.InputError, match="has no worker"):
            patch.setattr(pool, "PATIENCE", 0.5)
            ms.search(library(), cluster=small.scheduler_address)
        small.scale(1)
        assert ms.search(library(), effort=0.01, cluster=small.scheduler_address) == ms.search(library(), effort=0.01)
