"""Whether attention tells the truth, and whether the bandit earns its place.

python benchmarks/faithfulness.py [planted] [attention] [removal] [completion] [GRAPH ...]
"""

import sys

import numpy as np
import pandas as pd
from metascope_samples.build_planted import build
from reporting import GRAPHS, heading, row, split_of
from sklearn.metrics import roc_auc_score

import metascope as ms
from metascope.completion.names import CONTROL
from metascope.training.trials import Trial

SEEDS = 3
COMPLETIONS = ("bandit", "fixed", "mean")
CHOSEN = [name for name in GRAPHS if name in sys.argv] or GRAPHS
WORKERS = ms.Workers(jobs=-1)


def planted() -> None:
    columns = ["People", "Seed", "AUC", "Decoy", "p(2 hops)", "Micro-F1: bandit", "Fixed mix", "Neighbour mean"]
    heading("Planted graphs", columns)
    for seed, people in enumerate((1600, 800, 1200, 3200, 6400)):
        graph, groups = build(people, seed=seed)
        kinds = ("club", "team", "street")
        metagraphs = [ms.Metagraph.parse(f"(p:person)--(c:{k})--(q:person)", graph.schema, name=k) for k in kinds]
        runs = [ms.train(graph, metagraphs, seed=seed, completion=completion) for completion in COMPLETIONS]
        attention, final = runs[0].attention, runs[0].sampler.groupby(["node_type", "heuristic"])["probability"].last()
        found = roc_auc_score(groups == "club", attention["club"] - attention["team"]), attention["street"].mean()
        scores = (f"{100 * run.scores['micro_f1']:.1f}" for run in runs)
        row(people, seed, *(f"{value:.3f}" for value in (*found, final["club", "2 hops"])), *scores)


def attention() -> None:
    columns = ["Graph", "Metagraphs", "Rank correlation", "Largest drop", "Stability of means", "Stability per node"]
    heading(f"Attention against the drop in Macro-F1 on retraining, {SEEDS} seeds", columns)
    for name in CHOSEN:
        found = ms.importance(ms.load(name), None, ms.Settings(**split_of(name)), seeds=SEEDS, workers=WORKERS)
        figures = found.correlation, 100 * found.table["drop"].max(), found.mean_stability, found.node_stability
        row(name, len(found.table), *(f"{value:.2f}" for value in figures))


def removal() -> None:
    heading(
        "Attention against the change in confidence without retraining, seed 0", ["Graph", "Of means", "Within a node"]
    )
    for name in CHOSEN:
        run = ms.train(ms.load(name), **split_of(name))
        names = [metagraph.name for metagraph in run.metagraphs]
        shares, changes = run.attention[names], ms.effects_of_removal(run)[names].abs()
        with np.errstate(invalid="ignore", divide="ignore"):
            within = shares.rank(axis=1).corrwith(changes.rank(axis=1), axis=1).mean()
        row(name, f"{shares.mean().corr(changes.mean(), method='spearman'):.2f}", f"{within:.2f}")


def completion() -> None:
    columns = ["Graph", "Hidden", "Micro-F1: bandit / fixed / mean", "Reconstruction: the same", "Highest p(control)"]
    heading(f"Completion, mean of {SEEDS} seeds", columns)
    for name in CHOSEN:
        graph = ms.load(name)
        for hidden in (0, 0.3, 0.6):
            usual = ms.Settings(hide_attributes=hidden, **split_of(name))
            settings = [usual.but(completion=kind, seed=seed) for kind in COMPLETIONS for seed in range(SEEDS)]
            outcomes = WORKERS.run([Trial(graph, None, each) for each in settings])
            means = pd.DataFrame([o.figures for o in outcomes]).groupby(np.repeat(range(3), SEEDS)).mean()
            control = max(o.final_probabilities.xs(CONTROL, level="heuristic").max() for o in outcomes[:SEEDS])
            scores = " / ".join(f"{100 * value:.1f}" for value in means["micro_f1"])
            row(
                name,
                f"{hidden:.0%}",
                scores,
                " / ".join(f"{v:.2f}" for v in means.get("reconstruction", ())),
                f"{control:.3f}",
            )


if __name__ == "__main__":
    for part in (planted, attention, removal, completion):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
