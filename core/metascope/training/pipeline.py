"""``train``: from a graph and metagraphs to the record of a run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from metascope.completion.completer import Completer
from metascope.completion.reduction import joint_attributes
from metascope.errors import InputError, StopSignal, raise_if_stopped
from metascope.graph.graph import Graph, Nodes
from metascope.matching.ranking import default_metagraphs
from metascope.metagraphs.metagraph import Metagraph
from metascope.models.base import Model, Task
from metascope.models.evidence import guide
from metascope.models.meta_gnn import MetaGNN
from metascope.models.slots import MEANINGS
from metascope.settings import Settings
from metascope.training import metrics
from metascope.training.fitting import Fit, Trainer, predict
from metascope.training.progress import Progress
from metascope.training.run import Layer, Run, Summary


def train(
    graph: Graph,
    metagraphs: Sequence[Metagraph] | None = None,
    settings: Settings | None = None,
    *,
    on_progress: Callable[[Progress], None] | None = None,
    stop: StopSignal | None = None,
    **changes: Any,
) -> Run:
    """Train a model with attribute completion, and record both.

    Without metagraphs, it takes the 3-node ones that the schema suggests. ``changes`` are
    fields of ``Settings``, such as ``seed=1`` or ``preset="paper"``. ``on_progress`` is called
    after every stage and epoch. Once ``stop`` answers True, the run ends with its best epoch
    so far, or raises ``Cancelled`` if there has been none.
    """
    start = time.perf_counter()
    settings = settings.but(**changes) if settings else Settings(**changes)
    progress = Progress(settings.epochs)

    def report(stage: str | None = None) -> None:
        if stage:
            raise_if_stopped(stop)
            progress.stage = stage
        if on_progress:
            on_progress(progress)

    device = _device(settings)
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(settings.seed)
        report("Encoding attributes")
        task = make_task(graph, metagraphs, settings, stop)
        report("Matching metagraphs")
        model = make_model(task).to(device)
        report("Preparing the sampler")
        completer = make_completer(task).to(device)
        progress.slots = [slot.name for slot in model.last.slots] if isinstance(model, MetaGNN) else []
        report("Training")
        trainer = Trainer(task, model, completer, device)
        return _record(trainer, trainer.fit(progress, report), start)


def make_task(
    graph: Graph, metagraphs: Sequence[Metagraph] | None, settings: Settings, stop: StopSignal | None = None
) -> Task:
    labels = graph.require_labels()
    split = labels.split(train=settings.train_size, validation=settings.validation_size, seed=settings.seed)
    if labels.matrix[split.train].any(axis=0).sum() < 2:
        raise InputError(f"The {len(split.train)} training nodes all have one class. Train on a larger share.")
    chosen = _checked(graph, default_metagraphs(graph, stop) if metagraphs is None else metagraphs)
    attributes = joint_attributes(
        graph, settings.dimensions, use=settings.attributes, hide=settings.hide_attributes, seed=settings.seed
    )
    return Task(graph, chosen, split, attributes, settings, stop)


def make_model(task: Task) -> Model:
    if task.settings.model == "meta-gnn":
        return MetaGNN(task)
    from metascope.models.baselines import baseline

    return baseline(task)


def make_completer(task: Task) -> Completer:
    settings, present = task.settings, task.attributes.present
    samples = settings.completion not in ("none", "mean") and present.any() and not present.all()
    guidance = guide(task) if samples and settings.sampler == "tuned" else None
    return Completer(task.graph, task.attributes, settings, task.metagraphs, guidance)


def _device(settings: Settings) -> torch.device:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InputError('PyTorch finds no CUDA device. Use device="auto" or "cpu".')
    return torch.device("cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu")


def _checked(graph: Graph, metagraphs: Sequence[Metagraph]) -> list[Metagraph]:
    """The metagraphs with distinct names, since these head the columns of the attention table."""
    if isinstance(metagraphs, str | Metagraph) or not all(isinstance(m, Metagraph) for m in metagraphs):
        raise InputError("metagraphs must be a list of Metagraph objects. Make each with Metagraph.parse.")
    node_type = graph.require_labels().node_type
    if not any(m.target_type == node_type for m in metagraphs):
        raise InputError(
            f"The labels are on {node_type} nodes, so at least one metagraph needs a {node_type} as target."
        )
    named: dict[str, Metagraph] = {}
    for metagraph in metagraphs:
        names = (metagraph.name + (f" ({i})" if i > 1 else "") for i in range(1, len(metagraphs) + 3))
        name = next(name for name in names if name not in named and name not in MEANINGS)
        named[name] = replace(metagraph.on(graph.schema), name=name)
    return list(named.values())


@torch.no_grad()
def _record(trainer: Trainer, fit: Fit, start: float) -> Run:
    task, model, completer = trainer.task, trainer.model, trainer.completer
    graph, labels, split = task.graph, task.labels, task.split
    output = predict(model, trainer.everyone)
    tensors = {"logits": output.logits, "embeddings": output.embedding}
    tensors |= {f"weights {name}": value for name, value in model.state_dict().items()}
    layers = []
    if isinstance(model, MetaGNN) and output.attention is not None and output.slot_logits is not None:
        found = [
            (c, fused[t].attention)
            for layer, fused in zip(model.layers, model.earlier_layers()[1:], strict=False)
            for t, c in layer.items()
        ]
        for convolution, attention in (*found, (model.last, output.attention)):
            number = 1 + next(i for i, layer in enumerate(model.layers) if convolution in layer.values())
            names = [slot.name for slot in convolution.slots]
            layers.append(Layer(number, convolution.node_type, names, f"attention {len(layers)}"))
            tensors[layers[-1].key] = attention
        tensors["slot logits"] = output.slot_logits.half()
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}
    arrays |= {f"attention at {epoch}": attention for epoch, attention in fit.snapshots.items()}
    for number, (node_type, span) in enumerate(graph.spans.items()):
        arrays[f"present {number}"] = task.attributes.present[span]
        for when, samples in (("first", fit.first_samples), ("kept", completer.samples)):
            if node_type in samples:
                arrays |= {f"sample {number} {when} {part}": a for part, a in samples[node_type]._asdict().items()}

    truth, logits = labels.matrix, arrays["logits"]
    temperature = metrics.best_temperature(truth[trainer.validation], logits[trainer.validation], labels.multilabel)
    chances = metrics.probabilities(logits / temperature, labels.multilabel)
    threshold = (
        metrics.best_threshold(truth[split.validation], chances[split.validation]) if labels.multilabel else None
    )
    decisions = metrics.decide(chances, threshold)
    summary = Summary(
        dataset=graph.name,
        fingerprint=graph.fingerprint,
        settings=task.settings,
        scores=metrics.f1_scores(truth[split.test], decisions[split.test]),
        validation_scores=metrics.f1_scores(truth[split.validation], decisions[split.validation]),
        best_epoch=fit.best_epoch,
        seconds=time.perf_counter() - start,
        stopped=fit.stopped,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        temperature=temperature,
        threshold=threshold,
        layers=layers,
        heuristics={node_type: sampler.names for node_type, sampler in completer.samplers.items()},
        sampler_note=_sampler_note(task, completer),
        reconstruction=_reconstruction(task, completer),
    )
    nodes = {node_type: Nodes(found.ids, found.names) for node_type, found in graph.nodes.items()}
    tables = fit.progress.history, fit.progress.attention_history, fit.progress.sampler
    return Run(summary, task.metagraphs, nodes, labels, split, *tables, arrays, graph)


def _sampler_note(task: Task, completer: Completer) -> str:
    if completer.samplers:
        return ""
    if not task.attributes.present.any():
        return "No node has attributes in this run, so there is nothing to complete them from. It trained on topology."
    if task.attributes.present.all():
        return "Every node has attributes, so nothing needed completing."
    if task.settings.completion in ("none", "mean"):
        return f'This run\'s completion is "{task.settings.completion}", which samples nothing.'
    return "The chosen heuristics reach no attributed node from any node that lacks attributes."


def _reconstruction(task: Task, completer: Completer) -> float | None:
    attributes = task.attributes
    if not attributes.truth.numel():
        return None
    completed = torch.cat([completer.fill(attributes.dense, node_type) for node_type in task.graph.nodes])[
        attributes.hidden
    ]
    return float(np.mean(functional.cosine_similarity(completed, attributes.truth).numpy()))
