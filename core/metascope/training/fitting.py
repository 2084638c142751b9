"""The one fit loop, for every model: the joint loss, the bandit's updates and early stopping."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.optim.swa_utils import get_ema_multi_avg_fn

from metascope.completion.completer import LEARNING_RATE
from metascope.completion.outcome import Completion
from metascope.errors import Cancelled, InputError
from metascope.features.slots import completed_apart
from metascope.models.network import Network, Response
from metascope.optimising import Adam
from metascope.targets import metrics
from metascope.targets.base import Decoding
from metascope.training.objective import FIRST_GUESS, FIRST_VERDICT, Objective
from metascope.training.progress import Progress
from metascope.training.task import Inputs, Task

BATCH, GUESS_BATCH, PREDICT_BATCH, MOST_VALIDATED = 1024, 768, 2560, 10_000
MOST_CALIBRATED = 25_000
"""Calibrating on more logits than these would take longer than the epoch."""
MOST_HELD = 250_000
"""On a huge graph so many training nodes are held in memory. The others' labels are still inputs."""
FEWEST_IN_EPOCH, MANY_LABELS = 640, 2000
"""Past so many labels, an epoch's random rows grow with the root of their number, and the decay falls with it."""
FEW_LABELS = 1 / 6
"""Self-training helps while a smaller share of the nodes trains. With more it costs accuracy, and half the time."""
SNAPSHOT_EVERY = 20
EARLY_SNAPSHOTS = (4, 10)
AVERAGING = 0.85
"""The share of the running average of the weights that each step keeps."""


@dataclass
class Fit:
    """What training leaves besides the model's weights."""

    progress: Progress
    best_epoch: int = 0
    stopped: bool = False
    snapshots: dict[int, np.ndarray] = field(default_factory=dict)  # every target node's attention, by epoch


@torch.no_grad()
def respond(network: Network, inputs: Inputs, rows: torch.Tensor | range, embed: bool = False) -> Response:
    """A range spares the inputs from being copied."""

    def batch(places: slice) -> Response:
        chosen = rows[places]
        return network(inputs.batch(slice(chosen.start, chosen.stop) if isinstance(chosen, range) else chosen), embed)

    network.eval()
    if inputs.whole_graph or len(rows) <= PREDICT_BATCH:
        return batch(slice(None))
    whole: list[Any] = []
    for places in (slice(start, start + PREDICT_BATCH) for start in range(0, len(rows), PREDICT_BATCH)):
        parts = batch(places)
        whole = whole or [None if part is None else part.new_empty(len(rows), *part.shape[1:]) for part in parts]
        for place, part in zip(whole, parts, strict=True):
            if part is not None:
                place[places] = part
    return Response(*whole)


class Trainer:
    def __init__(self, task: Task, inputs: Inputs, network: Network, completion: Completion) -> None:
        self.task, self.settings, self.completion = task, task.settings, completion
        self.inputs, self.network, self.objective = inputs, network.to(task.device), Objective(task)
        self.everyone = range(len(task.labels.matrix))
        self.validation = task.split.validation[:: 1 + (len(task.split.validation) - 1) // MOST_VALIDATED]
        self.drifts = task.target.drifts(task.split)
        # PyTorch's AveragedModel does the same, but walks both networks at every step: a twentieth of a small run.
        self.average, self.averaged = deepcopy(self.network), False
        self._pair = list(self.average.parameters()), list(self.network.parameters())
        self.plenty = 1 if inputs.whole_graph else max(1, len(task.split.train) / MANY_LABELS) ** 0.5
        by_decay = defaultdict(list)
        for parameter, factor in network.decay_factors().items():
            by_decay[factor * self.settings.weight_decay / self.plenty].append(parameter)
        self.optimisers = [(Adam(part, decay=decay), self.settings.learning_rate) for decay, part in by_decay.items()]
        self.optimisers.append((Adam(completion.parameters()), LEARNING_RATE))
        self.rng, train = np.random.default_rng([self.settings.seed, 1]), task.split.train
        if task.graph.huge:
            train = train[:: 1 + (len(train) - 1) // MOST_HELD]
            inputs.hold(np.union1d(train, self.validation))
        self.train = self._rows(train)

    def fit(self, progress: Progress, report: Callable[[], None]) -> Fit:
        """Train, and leave the network, the inputs and the completion as they were at the best epoch."""
        settings, completion = self.settings, self.completion
        progress.scores = self.task.target.history_scores
        progress.sampler_rows += completion.history
        progress.sampler_lead = completion.history[-1][0] if completion.history else 0
        fit, best_loss, best_weights, kept = Fit(progress), np.inf, {}, (completion.filling, completion.sampling)
        for epoch in range(1, settings.epochs + 1):
            train_loss = self._train_epoch(joint=completion.learns(epoch))
            progress.sampler_rows += completion.update(epoch)
            if completion.renewed(epoch):
                self.inputs.complete(completion.filling)
            if (loss := self._validate(epoch, train_loss, progress)) < best_loss:
                best_loss, kept, fit.best_epoch = loss, (completion.filling, completion.sampling), epoch
                best_weights = {name: value.clone() for name, value in self.average.state_dict().items()}
            if (epoch in EARLY_SNAPSHOTS or epoch % SNAPSHOT_EVERY == 0) and not self.task.graph.huge:
                self._look_at_everyone(epoch, fit)
            report()
            fit.stopped = bool(self.task.stop and self.task.stop())
            if fit.stopped or epoch - fit.best_epoch >= settings.patience:
                break
        if not best_weights:
            raise Cancelled if fit.stopped else InputError("Training diverged. Lower the learning rate.")
        self.network.load_state_dict(best_weights)
        if completion.filling is not kept[0]:
            completion.filling, completion.sampling = kept
            self.inputs.complete(completion.filling)
        return fit

    def calibration(self, logits: np.ndarray, step: int = 1) -> Decoding:
        """From the logits of the ``validation`` nodes, of which it takes one in ``step``."""
        truth = self.task.labels.matrix[self.validation[::step]]
        return self.task.target.calibrate(logits[::step], truth, self.objective.class_weights.cpu().numpy())

    def _train_epoch(self, joint: bool) -> float:
        """In a ``joint`` one, the prediction loss reaches the completion, and the completion's own loss is added."""
        self.network.train()
        train = self.train[self.rng.permutation(len(self.train))]
        batches: Sequence[torch.Tensor] = [train]
        if not self.inputs.whole_graph:
            train = train[: round(FEWEST_IN_EPOCH * self.plenty)]
            batches = train.chunk(-(-len(train) // BATCH))
        errors = []
        for labelled in batches:
            rows = labelled
            if self.objective.has_guesses:
                rows = torch.cat([labelled, self._rows(self.rng.integers(len(self.everyone), size=GUESS_BATCH))])
            response = self.network(
                self.inputs.batch(rows, self.completion.live_fill() if joint else None, training=True)
            )
            loss = self.objective(response, rows, len(labelled))
            errors.append(self.objective.squared_error(response, labelled))
            if joint:
                loss = loss + self.settings.gamma * self.completion.loss()
            loss.backward()
            for optimiser, rate in self.optimisers:
                optimiser.step(rate)
            get_ema_multi_avg_fn(AVERAGING * (self.settings.averaging and self.averaged))(*self._pair, None)
            self.averaged = True
            if self.task.stop and self.task.stop():
                break
        return float(np.mean(errors))

    def _rows(self, places: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(places).to(self.task.device)

    def _respond(self, rows: torch.Tensor | range) -> Response:
        return respond(self.average, self.inputs, rows)

    def _validate(self, epoch: int, train_loss: float, progress: Progress) -> float:
        target, response = self.task.target, self._respond(self._rows(self.validation))
        loss = metrics.brier(target.wanted(self.validation), target.expected(response.logits).cpu().numpy())
        logits, truth = response.logits.cpu().numpy(), target.labels.matrix[self.validation]
        if self.drifts and np.isfinite(loss):  # or an early epoch wins whose bias happens to match the drift
            estimates = target.estimates(logits, self.calibration(logits, 1 + logits.size // MOST_CALIBRATED))
            loss = metrics.brier(truth, estimates)
        else:
            estimates = target.estimates(logits, target.uncalibrated)
        threshold = target.threshold(estimates, truth) if np.isfinite(loss) else None
        scores = target.scores(truth, estimates, target.decide(estimates, threshold))
        if epoch >= FIRST_VERDICT:
            self.objective.judge_slots(response, self.validation)
        if response.attention is not None:
            own = self.task.attributes.present[self.task.targets] | (self.settings.completion == "none")
            found = list(self.inputs.slot_names), response.attention.cpu().numpy(), own, self.validation
            progress.slots, attention = completed_apart(*found)
            progress.attention_rows.append(attention.mean(axis=0))
        progress.epoch_rows.append((epoch, train_loss, loss, *(scores[name] for name in progress.scores)))
        return loss

    def _look_at_everyone(self, epoch: int, fit: Fit) -> None:
        few_labels = len(self.train) < FEW_LABELS * len(self.everyone)
        guessing = self.settings.self_training and self.task.target.guesses and few_labels and epoch >= FIRST_GUESS
        if guessing or fit.progress.attention_rows:
            response = self._respond(self.everyone)
            if guessing:
                self.objective.guess(response.logits)
            if response.attention is not None:
                fit.snapshots[epoch] = response.attention.half().cpu().numpy()
