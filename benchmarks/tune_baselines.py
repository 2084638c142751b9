"""Choose each baseline's settings on validation nodes, one choice for all graphs.

    python benchmarks/tune_baselines.py [MODEL ...]

Starting from the model's present settings, each change is tried in turn and kept if it raises
the mean validation F1. The splits use a seed that no reported result uses. The winners go
into ``_BASELINES`` in ``metascope/settings.py``.
"""

import sys

import numpy as np
from reporting import GRAPHS, split_of

import metascope as ms
from metascope.settings import MODELS
from metascope.training.trials import Trial

SEED = 100
CHANGES = [
    {"weight_decay": 5e-4},
    {"self_training": 1.0, "averaging": True, "class_balance": 0.25},
    {"dropout": 0.25},
    {"learning_rate": 0.025},
    {"completion": "mean"},
]


def score(graphs: list[ms.Graph], settings: ms.Settings) -> float:
    trials = [Trial(graph, None, settings.but(seed=SEED, **split_of(graph.name))) for graph in graphs]
    figures = [outcome.figures for outcome in ms.Workers(jobs=-1).run(trials)]
    each = [50 * (found["validation_micro_f1"] + found["validation_macro_f1"]) for found in figures]
    print(f"{np.mean(each):.2f}", np.round(each, 1), settings.changes(), flush=True)
    return float(np.mean(each))


if __name__ == "__main__":
    loaded = [ms.load(name) for name in ("wordnet-verbs", *GRAPHS)]
    for model in sys.argv[1:] or MODELS[1:]:
        best = ms.Settings(model=model)
        best_score = score(loaded, best)
        for change in CHANGES:
            if (candidate := best.but(**change)) != best and (found := score(loaded, candidate)) > best_score:
                best, best_score = candidate, found
        print(f"Best for {model}: {best.changes()}\n", flush=True)
