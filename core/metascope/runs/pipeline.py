"""``train``: from a graph and metagraphs to the record of a run."""

import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from metascope.caching import cached, forget_latest
from metascope.completion.completer import Completer
from metascope.completion.outcome import Completion
from metascope.completion.propagation import Propagation
from metascope.errors import InputError, LeakWarning, StopSignal, raise_if_stopped
from metascope.features.filling import Filling
from metascope.features.layout import lay_out
from metascope.features.reduction import JointAttributes, Reduction
from metascope.features.scene import fit_scene
from metascope.features.store import store_for
from metascope.graph.graph import Graph
from metascope.graph.labels import Labels
from metascope.graph.splits import Split
from metascope.metagraphs.columns import shape_key
from metascope.metagraphs.metagraph import Metagraph
from metascope.models.baselines import Given
from metascope.models.meta_gnn import MetaGNN
from metascope.models.network import Network
from metascope.models.randomness import seeded
from metascope.runs.conforming import split_on
from metascope.runs.recording import record
from metascope.runs.run import Run
from metascope.runs.selection import chosen_metagraphs, split_of_selection
from metascope.settings import SAMPLER_SETTINGS, UNSAMPLED, Settings
from metascope.spilling import spilled
from metascope.targets.copies import label_copies
from metascope.targets.kinds import fitted_target
from metascope.training.capacity import check_capacity
from metascope.training.fitting import Trainer
from metascope.training.peers import baseline
from metascope.training.progress import Progress
from metascope.training.slot_inputs import MetaGNNInputs
from metascope.training.task import Inputs, Task


def train(
    graph: Graph,
    metagraphs: Sequence[Metagraph] | None = None,
    settings: Settings | None = None,
    *,
    split: Split | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    stop: StopSignal | None = None,
    **changes: Any,
) -> Run:
    """Train a model with attribute completion, and record both.

    With ``metagraphs=None`` it takes the 3-node ones that the schema suggests, and with ``[]`` none. ``split``
    overrides the graph's and the settings'. ``changes`` are fields of ``Settings``, such as ``seed=1``.
    ``on_progress`` is called after every stage and epoch. Once ``stop`` answers True, the run ends with its best
    epoch so far, or raises ``Cancelled`` if there has been none.
    """
    start = time.perf_counter()
    settings = settings.but(**changes) if settings else Settings(**changes)
    progress, given = Progress(settings), split is not None
    split = split or split_of_selection(graph, metagraphs, settings)

    def report(stage: str | None = None) -> None:
        if stage:
            raise_if_stopped(stop)
            progress.stage = stage
        if on_progress:
            on_progress(progress)

    forget_latest()  # an explained model may be as large as this run
    report("Encoding attributes")
    task = make_task(graph, metagraphs, settings, split, stop)
    for copy in label_copies(graph, task.split):
        warnings.warn(copy, LeakWarning, stacklevel=2)
    report("Completing attributes")
    completion = make_completion(task)
    report("Reading the graph through the metagraphs")
    trainer = Trainer(task, *make_model(task, completion), completion)
    report("Training")
    return record(trainer, trainer.fit(progress, report), start, "" if given else task.labels.split_kind)


def retrain(run: Run, graph: Graph | None = None, **changes: Any) -> Run:
    """Train again with a run's metagraphs, settings and split. ``changes`` are any keyword arguments of ``train``."""
    if (graph := graph or run.graph) is None:
        raise InputError("Training again needs the graph. Open the run with it, or pass it.")
    labels = graph.require_labels()
    if labels.node_type != run.labels.node_type:
        raise InputError(f"The run predicts {run.labels.node_type} nodes, but the labels are on {labels.node_type}.")
    parts = vars(split_on(run, graph.nodes[labels.node_type].ids)).values()
    split = Split(*(np.intersect1d(part, labels.labelled) for part in parts))
    return train(graph, run.metagraphs, run.settings, split=split, **changes)


def make_task(
    graph: Graph,
    metagraphs: Sequence[Metagraph] | None,
    settings: Settings,
    split: Split | None = None,
    stop: StopSignal | None = None,
) -> Task:
    labels, device = graph.require_labels(), device_for(settings)
    check_capacity(graph, settings)
    split = split or labels.split(train=settings.train_size, validation=settings.validation_size, seed=settings.seed)
    if not len(split.validation):
        raise InputError("The split has no validation nodes, which choose the epoch and calibrate the probabilities.")
    target = fitted_target(labels, split.train)
    target.check_training(split.train)
    chosen = chosen_metagraphs(graph, metagraphs if settings.use_metagraphs else [], stop)
    width = settings.dimensions
    if width == "auto":  # more labels can tell more dimensions apart; with few, the weak ones are only noise
        width = min(max(len(split.train) // 128 * 64, 256), 512)
        has_wide_column = any(c.kind in ("text", "vector") for c in graph.nodes[labels.node_type].columns.values())
        width = 64 if graph.dated and not has_wide_column else width  # only roles read them, and few
    times = graph.nodes[labels.node_type].times
    until = None if times is None else times[split.train].max()
    settings = _for_dated_targets(settings, chosen, labels) if graph.dated else settings
    if graph.huge:  # both would read every node many times
        sampled = settings.completion not in UNSAMPLED
        settings = settings.but(self_training=0, completion="mean" if sampled else settings.completion)
    use, hide = settings.attributes, settings.hide_attributes
    attributes = Reduction.fit(graph, width, use=use, hide=hide, seed=settings.seed, until=until)
    return Task(graph, chosen, target, split, attributes, settings, device, stop)


def _for_dated_targets(settings: Settings, metagraphs: Sequence[Metagraph], labels: Labels) -> Settings:
    """Without all that would pass through a node that has one state for all times, and so knows the future."""
    deep = len(settings.hidden) > 1 or any(m.target_type != labels.node_type for m in metagraphs)
    if settings.model not in ("meta-gnn", "trees", "attributes") or (settings.model == "meta-gnn" and deep):
        raise InputError(
            f"The {labels.node_type} nodes are dated, and this model would let each see its future. Use Meta-GNN with "
            f"one layer and metagraphs whose target is a {labels.node_type}, or the baselines trees and attributes."
        )
    readable = settings.label_inputs and labels.horizon is not None
    return settings.but(smoothing=False, completion="none", self_training=0, label_inputs=readable)


def make_completion(task: Task) -> Completion:
    graph, settings, present = task.graph, task.settings, task.attributes.present
    if settings.completion in UNSAMPLED or present.all() or not present.any():
        return Completion(unsampled_filling(graph, task.attributes, settings))
    completer = partial(Completer, graph, task.attributes, settings, task.metagraphs, stop=task.stop)
    if settings.sampler == "printed":
        return completer()
    chosen = tuple(getattr(settings, name) for name in (*SAMPLER_SETTINGS, "seed"))
    used = tuple((m, shape_key(graph, m.shape)) for m in task.metagraphs) if "metagraphs" in settings.heuristics else ()
    return cached(("completion", task.attributes.key, chosen, used), lambda: completer().warmed_up()).copy(settings)


def unsampled_filling(graph: Graph, attributes: JointAttributes, settings: Settings) -> Filling:
    if settings.completion == "mean" and attributes.present.any():
        filling = Filling.neighbour_means(graph, attributes.present)
        return spilled(filling) if graph.huge else filling
    if settings.completion == "propagation" and attributes.present.any():
        return Propagation(graph.spans, "propagation", graph=graph, present=attributes.present)
    return Filling(graph.spans)


def make_model(task: Task, completion: Completion) -> tuple[Inputs, Network]:
    settings = task.settings
    if settings.model not in ("meta-gnn", "trees"):
        with seeded(settings.seed):
            return baseline(task, completion.filling)
    given = task.graph, task.metagraphs, task.attributes, task.target, task.split.train
    scene = fit_scene(*given, labels=settings.label_inputs, spread=settings.smoothing, stop=task.stop)
    scene.complete(completion.filling)
    if settings.model == "trees":
        from metascope.training.trees import Boosted  # scikit-learn is slow to import

        return Boosted(task, scene), Given(task.target.outputs)
    stores = [
        [store_for(scene).fit(scene, stage, task.device) for stage in layer] for layer in lay_out(scene, settings)
    ]
    if not completion.last_epoch:
        scene.held.clear()
    inputs = MetaGNNInputs(scene, stores)
    with seeded(settings.seed):
        return inputs, MetaGNN(inputs.architecture(settings, task.target.outputs))


def device_for(settings: Settings) -> torch.device:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InputError('PyTorch finds no CUDA device. Use device="auto" or "cpu".')
    return torch.device("cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu")
