"""Every baseline's test scores on the six graphs.

    python benchmarks/baselines.py [MODEL ...] [GRAPH ...] [--afresh]

It goes model by model, the cheapest first, or in the order given. Every run goes to docs/seeds/baselines.csv as it
ends, and is not run again while the model's settings stay the same; --afresh forgets those of the models named.
"""

import hashlib
import sys
from functools import cache

from reporting import ALL_GRAPHS, DEVICE, heading, load, row, spread
from resuming import Record

import metascope as ms
from metascope.baseline_settings import BASELINES
from metascope.experiments.trials import Trial
from metascope.experiments.variants import parse_variant

SEEDS = 3
CHEAPEST_FIRST = (
    *("lp-metapath", "lp-metagraph", "attributes", "hcc", "trees", "dcnn", "cln", "gcn", "graph-cnn", "hetgnn"),
    *("sehgnn,label_inputs=false", "sehgnn", "metapath2vec", "metapath2vec+attributes"),
    *("han", "han-relations", "gat", "rgcn"),
)
assert set(CHEAPEST_FIRST) >= set(BASELINES)
graph = cache(load)


def measure(record: Record, model: str, name: str) -> str:
    chosen = ms.Settings(**parse_variant(model))
    settings = "#" + hashlib.sha256(chosen.model_dump_json().encode()).hexdigest()[:8]
    key = {"model": model, "graph": name}
    if len(record.rows(**key, settings=settings)) < len(record.rows(**key)):
        record.forget(**key)
    for seed in (seed for seed in range(SEEDS) if record.rows(**key, seed=seed).empty):
        figures = ms.Workers().run([Trial(graph(name), None, chosen.but(seed=seed))])[0].figures
        found = {score: figures[score] for score in ("micro_f1", "macro_f1", "validation_micro_f1", "epochs")}
        record.add(**key, seed=seed, **found, device=DEVICE, settings=settings)
    return spread(record.rows(**key)["micro_f1"])


if __name__ == "__main__":
    if strange := set(sys.argv[1:]) - {*CHEAPEST_FIRST, *ALL_GRAPHS, "--afresh"}:
        sys.exit(f"Neither a baseline nor a graph: {', '.join(strange)}")
    names, record = [name for name in ALL_GRAPHS if name in sys.argv] or ALL_GRAPHS, Record("baselines")
    heading(f"Micro-F1, {SEEDS} seeds", ["Model", *names])
    for model in [model for model in sys.argv if model in CHEAPEST_FIRST] or CHEAPEST_FIRST:
        for name in names if "--afresh" in sys.argv else ():
            record.forget(model=model, graph=name)
        row(model, *(measure(record, model, name) for name in names))
