"""Turning a trained model into the record of its run."""

import time
from datetime import UTC, datetime

import numpy as np
import torch
from torch.nn import functional

from metascope.caching import spilled_if_large
from metascope.completion.outcome import Completion
from metascope.features.filling import Filling
from metascope.graph.graph import Graph, Nodes
from metascope.models.meta_gnn import MetaGNN
from metascope.models.network import Response
from metascope.models.randomness import seeded
from metascope.runs.model import StoredModel
from metascope.runs.run import ModelState, Run
from metascope.runs.summary import Layer, Summary
from metascope.settings import UNSAMPLED
from metascope.training.fitting import PREDICT_BATCH, Fit, Trainer, respond
from metascope.training.slot_inputs import MetaGNNInputs
from metascope.training.task import Task

SUMMARISED_ROWS = 2000


@torch.no_grad()
def record(trainer: Trainer, fit: Fit, start: float, split_kind: str) -> Run:
    task, inputs, network, completion = trainer.task, trainer.inputs, trainer.network, trainer.completion
    graph, target, split = task.graph, task.target, task.split
    response = respond(network, inputs, trainer.everyone, embed=True)
    assert response.embedding is not None
    tensors, model = {"logits": response.logits, "embeddings": response.embedding}, None
    layers: list[Layer] = []
    if isinstance(inputs, MetaGNNInputs) and isinstance(network, MetaGNN):
        layers, attention = attention_arrays(inputs, network, response)
        tensors |= attention | {
            "embeddings": _embeddings(inputs, response.embedding, task.settings.recipe.summary_width)
        }
        model = ModelState(*_stored(inputs, network, completion).state())
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}
    arrays = spilled_if_large(arrays)
    arrays |= {f"attention at {epoch}": attention for epoch, attention in fit.snapshots.items()}
    arrays |= presence_arrays(graph, task.attributes.present)
    for number, node_type in enumerate(graph.nodes):
        for when, donors in (("first", completion.first.donors), ("kept", completion.filling.donors)):
            if node_type in donors:
                arrays |= {f"sample {number} {when} {part}": a for part, a in donors[node_type]._asdict().items()}

    truth, logits = target.labels.matrix, arrays["logits"]
    decoding = trainer.calibration(logits[trainer.validation])

    def scores(rows: np.ndarray) -> dict[str, float]:
        chances = target.estimates(logits[rows], decoding)
        return target.scores(truth[rows], chances, target.decide(chances, decoding.threshold))

    summary = Summary(
        dataset=graph.name,
        fingerprint=graph.fingerprint,
        settings=task.settings,
        scores=scores(split.test),
        validation_scores=scores(split.validation),
        sizes=split.sizes,
        split_kind=split_kind,
        best_epoch=fit.best_epoch,
        seconds=time.perf_counter() - start,
        stopped=fit.stopped,
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        temperature=decoding.temperature,
        offsets=decoding.offsets,
        threshold=decoding.threshold,
        positive=target.positive,
        threads=torch.get_num_threads(),
        layers=layers,
        heuristics=completion.heuristics,
        sampler_note=_sampler_note(task, completion),
        sampler_lead=fit.progress.sampler_lead,
        reconstruction=_reconstruction(task, completion.filling),
    )
    nodes = {node_type: Nodes(found.ids, found.names) for node_type, found in graph.nodes.items()}
    tables = fit.progress.history, fit.progress.attention_history, fit.progress.sampler
    return Run(summary, task.metagraphs, nodes, target.labels, split, arrays, *tables, model, graph)


def presence_arrays(graph: Graph, present: np.ndarray) -> dict[str, np.ndarray]:
    return {f"present {number}": present[span] for number, span in enumerate(graph.spans.values())}


def attention_arrays(
    inputs: MetaGNNInputs, network: MetaGNN, response: Response
) -> tuple[list[Layer], dict[str, torch.Tensor]]:
    """Every layer's attention, and the slots' own logits. ``response`` is that of all target nodes."""
    assert response.attention is not None and response.slot_logits is not None
    earlier = network.fuse(inputs.batch(slice(0, 1)))[:-1]
    layers: list[Layer] = []
    tensors = {"slot logits": response.slot_logits.half()}
    for number, stages in enumerate(inputs.layers):
        for stage in stages:
            layers.append(Layer(number + 1, stage.node_type, [s.name for s in stage.slots], f"attention {len(layers)}"))
            last = number == len(earlier)
            tensors[layers[-1].key] = response.attention if last else earlier[number][stage.node_type].attention
    return layers, tensors


def _stored(inputs: MetaGNNInputs, network: MetaGNN, completion: Completion) -> StoredModel:
    return StoredModel(
        relations=list(inputs.scene.graph.edges),
        structure=inputs.scene.graph.structure_fingerprint,
        dated=[node_type for node_type, nodes in inputs.scene.graph.nodes.items() if nodes.times is not None],
        signals=inputs.scene.signals,
        sampling=completion.sampling,
        layers=inputs.layers,
        architecture=network.architecture,
        weights={name: value.cpu().numpy() for name, value in network.state_dict().items()},
    )


def _embeddings(inputs: MetaGNNInputs, hidden: torch.Tensor, width: int) -> torch.Tensor:
    """The last hidden layer, followed by ``width`` leading directions of its inputs.

    Trained on a few hundred labels, the hidden layer forgets much that a later task could use.
    """
    if inputs.scene.graph.huge:
        return hidden
    values = inputs.last.values
    sample = values[:: 1 + len(values) // SUMMARISED_ROWS].float()
    if not (width := min(width, *sample.shape)):
        return hidden
    with seeded(0):
        basis, centre = torch.pca_lowrank(sample, width, niter=1)[2], sample.mean(dim=0)
    summary = torch.cat([part.float() @ basis for part in values.split(PREDICT_BATCH)])
    return torch.cat([functional.normalize(hidden), functional.normalize(summary.sub_(centre @ basis)) / 2], dim=1)


def _sampler_note(task: Task, completion: Completion) -> str:
    if completion.heuristics:
        return ""
    if task.graph.dated:
        return "The nodes to predict are dated, so nothing is completed: a completed node would hold later ones."
    if not task.attributes.present.any():
        return "No node has attributes in this run, so there is nothing to complete them from. It trained on topology."
    if task.attributes.present.all():
        return "Every node has attributes, so nothing needed completing."
    if task.graph.huge and task.settings.completion == "mean":
        return "The graph is too large to sample for every node, so each was completed with its neighbours' mean."
    if task.settings.completion in UNSAMPLED:
        return f'This run\'s completion is "{task.settings.completion}", which samples nothing.'
    return "The chosen heuristics reach no attributed node from any node that lacks attributes."


def _reconstruction(task: Task, fill: Filling) -> float | None:
    attributes = task.attributes
    if not attributes.truth.numel():
        return None
    completed = torch.cat([fill(attributes.dense, node_type) for node_type in task.graph.nodes])[attributes.hidden]
    return float(np.mean(functional.cosine_similarity(completed, attributes.truth).numpy()))
