"""Many runs at once, on local cores or a Dask cluster, each reduced to its figures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from metascope.errors import StopSignal, raise_if_stopped
from metascope.experiments.evaluation import embedding_scores
from metascope.graph.graph import Graph
from metascope.graph.splits import Split
from metascope.metagraphs.metagraph import Metagraph
from metascope.pool import open_pool
from metascope.runs.run import Run
from metascope.settings import Settings
from metascope.targets.metrics import f1_scores
from metascope.training.progress import Progress

ATTENTION_NODES = 2_000


class Trial(NamedTuple):
    graph: Graph
    metagraphs: tuple[Metagraph, ...] | None
    settings: Settings
    embedding_repeats: int = 0
    split: Split | None = None


class Outcome(NamedTuple):
    figures: dict[str, float]
    mean_attention: pd.Series
    attention: pd.DataFrame  # of the same few nodes in every trial on a graph
    final_probabilities: pd.Series  # of the sampler, by node type and heuristic
    run: Run | None = None  # only on its way to ``Workers.on_run``, and without the graph


@dataclass(frozen=True)
class Workers:
    """``jobs`` is the number of local processes, -1 for all cores; ``cluster`` the address of a Dask scheduler."""

    jobs: int = 1
    cluster: str | None = None
    on_progress: Callable[[int, int], None] | None = None
    """Called with the number of finished runs and of all runs."""
    stop: StopSignal | None = None
    on_run: Callable[[Run], None] | None = None
    """Called in this process with each finished run, for instance to save it. A stopped run is not finished."""
    on_epoch: Callable[[Progress], None] | None = None
    """The ``on_progress`` of each run that trains in this process."""

    def run(self, trials: Sequence[Trial]) -> list[Outcome]:
        """Equal trials run once."""
        distinct = list(dict.fromkeys(trials))
        outcomes = {}
        for trial, outcome in zip(distinct, self._outcomes(distinct), strict=True):
            if self.on_run and outcome.run and not outcome.run.summary.stopped:
                self.on_run(replace(outcome.run, graph=trial.graph))
            raise_if_stopped(self.stop)
            outcomes[trial] = outcome._replace(run=None)
            if self.on_progress:
                self.on_progress(len(outcomes), len(distinct))
        return [outcomes[trial] for trial in trials]

    def _outcomes(self, trials: list[Trial]) -> Iterator[Outcome]:
        with open_pool(self.jobs, self.cluster) as pool:
            if pool.serial:
                yield from (_outcome(trial, bool(self.on_run), self.stop, self.on_epoch) for trial in trials)
            else:
                yield from pool.map(partial(_outcome, with_run=bool(self.on_run)), trials)


def _outcome(
    trial: Trial, with_run: bool, stop: StopSignal | None = None, on_epoch: Callable[[Progress], None] | None = None
) -> Outcome:
    import torch

    from metascope.runs.pipeline import train

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # sums then round alike wherever the trial runs
    try:
        run = train(trial.graph, trial.metagraphs, trial.settings, split=trial.split, stop=stop, on_progress=on_epoch)
    finally:
        torch.set_num_threads(threads)
    summary = run.summary
    figures = summary.scores | {f"validation_{name}": score for name, score in summary.validation_scores.items()}
    figures |= {"seconds": summary.seconds, "epochs": len(run.history)}
    if run.labels.multilabel:  # as most papers decide: no calibration, no chosen threshold, and perhaps no class
        at_half = f1_scores(run.labels.matrix[run.split.test], run.arrays["logits"][run.split.test] > 0)
        figures |= {f"{name}_at_half": score for name, score in at_half.items()}
    if summary.reconstruction is not None:
        figures["reconstruction"] = summary.reconstruction
    if trial.embedding_repeats:
        figures |= embedding_scores(run, trial.embedding_repeats)
    nodes = np.random.default_rng(0).permutation(len(run.ids))[:ATTENTION_NODES]
    final = run.sampler.groupby(["node_type", "heuristic"])["probability"].last()
    return Outcome(
        figures, run.attention.mean(), run.attention.iloc[nodes], final, replace(run, graph=None) if with_run else None
    )
