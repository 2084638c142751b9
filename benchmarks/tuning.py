"""Tune the default and its peers, with the same number of trials each, on nodes that no reported run tests on.

    python benchmarks/tuning.py FOLDER [MODEL ...] [--trials 6] [--afresh]

FOLDER holds the Heterogeneous Graph Benchmark. Half of DBLP's and ACM's given training nodes train and half validate;
the test labels are removed. A model's first trial is its present settings. Each later one makes the next change on
the model's list to the best so far, by the mean validation F1. Every run goes to docs/seeds/tuning.csv as it ends,
and is not run again: more --trials carry on from there, and --afresh forgets those of the models named.
The winners go into metascope/baseline_settings.py. docs/baselines.md has the protocol's limits.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from reporting import DEVICE, heading, row
from resuming import Record

import metascope as ms
from metascope.experiments import hgb
from metascope.experiments.trials import Trial
from metascope.settings import MODELS

SEED, TRIALS = 100, 6
TUNED_ON = ("hgb-dblp", "hgb-acm")
HELD_OUT = ("dblp-p", "movie", "imdb", "wordnet-verbs", "hgb-imdb")

CHANGES: dict[str, Callable[[ms.Settings], dict[str, Any]]] = {
    "label inputs": lambda s: {"label_inputs": not s.label_inputs},
    "dense attributes": lambda s: {"dimensions": 0 if s.dimensions else "auto"},
    "fewer dimensions": lambda s: {"dimensions": 128},
    "faster": lambda s: {"learning_rate": s.learning_rate * 2},
    "slower": lambda s: {"learning_rate": s.learning_rate * 0.4},
    "deeper": lambda s: {"hidden": (*s.hidden, s.hidden[-1])[:4]},
    "shallower": lambda s: {"hidden": s.hidden[:-1] or s.hidden},
    "wider": lambda s: {"hidden": tuple(2 * width for width in s.hidden)},
    "more dropout": lambda s: {"dropout": (1 + 2 * s.dropout) / 3},
    "less dropout": lambda s: {"dropout": s.dropout / 2},
    "more decay": lambda s: {"weight_decay": s.weight_decay * 4 or 5e-4},
    "less decay": lambda s: {"weight_decay": s.weight_decay / 4},
    "completion": lambda s: {"completion": "none" if s.completion == "mean" else "mean"},
    "self-training": lambda s: {"self_training": float(not s.self_training)},
    "class balance": lambda s: {"class_balance": 0.0 if s.class_balance else 0.25},
    "wider graph": lambda s: {"smoothing": not s.smoothing},
}
_FITTING = ("more decay", "faster", "less dropout", "slower", "wider")
_NETWORK = ("label inputs", "dense attributes", "more decay", "deeper", "shallower", "completion", *_FITTING[1:])
_PROPAGATION = ("slower", "class balance", "self-training", "faster")
SPACES = dict.fromkeys(MODELS, _NETWORK) | {
    "meta-gnn": ("label inputs", "wider", "more decay", "fewer dimensions", "less decay", "slower", "less dropout"),
    "attributes": ("dense attributes", *_FITTING),
    "trees": ("label inputs", "completion", "wider graph", "fewer dimensions"),
    "metapath2vec": ("label inputs", *_FITTING[:-1]),
    "metapath2vec+attributes": ("label inputs", "dense attributes", "completion", *_FITTING),
    "lp-metapath": _PROPAGATION,
    "lp-metagraph": _PROPAGATION,
    "hcc": ("dense attributes", *_FITTING),
    "hetgnn": ("label inputs", "dense attributes", "more decay", "completion", *_FITTING[1:]),
    "sehgnn": ("deeper", "wider", "more decay", "label inputs", "slower", "more dropout", "completion"),
}
"""Each model's changes, the likeliest to matter first."""


@cache
def tuning_graph(folder: str, name: str) -> ms.Graph:
    """Without term nodes, which repeat the papers' words and would take most of the time."""
    graph = hgb.read(hgb.locate(folder, name), name)
    split, matrix = hgb.split(graph, SEED, validation=0.5), graph.labels.matrix.copy()
    matrix[split.test] = False
    return replace(
        graph,
        nodes={node_type: nodes for node_type, nodes in graph.nodes.items() if node_type != "term"},
        edges={r: edges for r, edges in graph.edges.items() if "term" not in (r.source, r.target)},
        labels=replace(graph.labels, matrix=matrix, given_split=replace(split, test=np.zeros(0, dtype=int))),
    )


def score(record: Record, folder: str, number: int, change: str, settings: ms.Settings) -> float:
    key = {"model": settings.model, "trial": number}
    for name in (name for name in TUNED_ON if record.rows(**key, graph=name).empty):
        figures = ms.Workers().run([Trial(tuning_graph(folder, name), None, settings)])[0].figures
        found = {measure: figures[f"validation_{measure}"] for measure in ("macro_f1", "micro_f1")}
        found |= {"epochs": figures["epochs"], "device": DEVICE}
        record.add(**key, graph=name, change=change, **found, settings=settings.model_dump_json())
    return 100 * record.rows(**key)[["macro_f1", "micro_f1"]].mean(axis=None)


def search(record: Record, folder: str, model: str, trials: int) -> None:
    earlier = record.rows(model=model, trial=1)  # the present settings may be this search's own winner
    best = (
        ms.Settings(model=model, seed=SEED) if earlier.empty else ms.Settings(**json.loads(earlier["settings"].iloc[0]))
    )
    first = best_score = score(record, folder, 1, "none", best)
    for number, change in enumerate(SPACES[model][: trials - 1], start=2):
        candidate = best.but(**CHANGES[change](best))
        if (found := score(record, folder, number, change, candidate)) > best_score:
            best, best_score = candidate, found
    to_adopt = {name: value for name, value in best.changes().items() if name not in ("model", "seed")}
    row(model, f"{first:.2f}", f"{best_score:.2f}", to_adopt or "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--trials", type=int, default=TRIALS)
    parser.add_argument("--afresh", action="store_true")
    given, record = parser.parse_intermixed_args(), Record("tuning")
    heading(f"Mean validation F1, without {', '.join(HELD_OUT)}", ["Model", "First trial", "Best", "Not yet adopted"])
    for model in given.models:
        if given.afresh:
            record.forget(model=model)
        search(record, given.folder, model, given.trials)
