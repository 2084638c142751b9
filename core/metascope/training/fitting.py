"""The one fit loop, for every model: the joint loss, the bandit's updates and early stopping."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from metascope.completion.completer import LEARNING_RATE
from metascope.completion.filling import Completion, Fill
from metascope.errors import Cancelled, InputError
from metascope.models.base import Model, Output, Task
from metascope.models.slots import completed_apart
from metascope.training import metrics
from metascope.training.objective import FIRST_GUESS, Objective
from metascope.training.progress import Progress

BATCH, GUESS_BATCH, PREDICT_BATCH, MOST_VALIDATED = 2048, 768, 2560, 10_000
EPOCH_SHARE, FEWEST_IN_EPOCH = 1 / 3, 640
"""Where rows cost time, an epoch takes this random share of the training nodes. More gives no better model."""
QUERY_DECAY = 10
"""The attention's query overfits first, so it decays this many times faster than the other weights."""
SNAPSHOT_EVERY = 20
EARLY_SNAPSHOTS = (4, 10)
AVERAGING = 0.15


@dataclass
class Fit:
    """What training leaves besides the model's weights."""

    progress: Progress
    best_epoch: int = 0
    stopped: bool = False
    snapshots: dict[int, np.ndarray] = field(default_factory=dict)  # every target node's attention, by epoch


@torch.no_grad()
def predict(model: Model, rows: torch.Tensor | range, embed: bool = False) -> Output:
    """A range spares the model from copying its inputs."""

    def batch(places: slice) -> Output:
        chosen = rows[places]
        return model(slice(chosen.start, chosen.stop) if isinstance(chosen, range) else chosen, embed=embed)

    model.eval()
    if model.whole_graph or len(rows) <= PREDICT_BATCH:
        return batch(slice(None))
    whole: list[Any] = []
    for places in (slice(start, start + PREDICT_BATCH) for start in range(0, len(rows), PREDICT_BATCH)):
        parts = batch(places)
        whole = whole or [None if part is None else part.new_empty(len(rows), *part.shape[1:]) for part in parts]
        for place, part in zip(whole, parts, strict=True):
            if part is not None:
                place[places] = part
    return Output(*whole)


class Trainer:
    def __init__(self, task: Task, model: Model, completion: Completion, device: torch.device) -> None:
        self.task, self.settings, self.model, self.completion = task, task.settings, model, completion
        self.objective = Objective(task, device)
        self.everyone, self.device = range(len(task.labels.matrix)), device
        self.validation = task.split.validation[:: 1 + (len(task.split.validation) - 1) // MOST_VALIDATED]
        self.parameters = list(model.parameters())
        self.average = [parameter.detach().clone() for parameter in self.parameters]
        by_decay = defaultdict(list)
        for name, parameter in model.named_parameters():
            times = QUERY_DECAY if name.endswith(".query") and self.settings.slots else parameter.ndim > 1
            by_decay[times * self.settings.weight_decay].append(parameter)
        groups: list[dict[str, Any]] = [{"params": part, "weight_decay": decay} for decay, part in by_decay.items()]
        groups.append({"params": list(completion.parameters()), "lr": LEARNING_RATE})
        self.optimiser = torch.optim.Adam(groups, lr=self.settings.learning_rate, fused=True)
        self.steps, self.rng = 0, np.random.default_rng([self.settings.seed, 1])

    def fit(self, progress: Progress, report: Callable[[], None]) -> Fit:
        """Train the prepared model, and leave it and the completion as they were at the best epoch."""
        settings, completion = self.settings, self.completion
        progress.sampler_rows += completion.history
        progress.sampler_lead = completion.history[-1][0] if completion.history else 0
        fit, best_loss, best_weights, best_filling = Fit(progress), np.inf, [], completion.filling
        for epoch in range(1, settings.epochs + 1):
            if renewed := epoch > 1 and completion.renewed(epoch - 1):
                self.model.prepare(completion.filling)
            train_loss = self._train_epoch(completion.live_fill() if renewed else None)
            progress.sampler_rows += completion.update(epoch)
            with self._averaged():
                loss = self._validate(epoch, train_loss, progress)
                if loss < best_loss:
                    best_loss, best_filling, fit.best_epoch = loss, completion.filling, epoch
                    best_weights = [parameter.detach().clone() for parameter in self.parameters]
                if epoch in EARLY_SNAPSHOTS or epoch % SNAPSHOT_EVERY == 0:
                    self._look_at_everyone(epoch, fit)
            report()
            fit.stopped = bool(self.task.stop and self.task.stop())
            if fit.stopped or epoch - fit.best_epoch >= settings.patience:
                break
        if not best_weights:
            raise Cancelled if fit.stopped else InputError("Training diverged. Lower the learning rate.")
        for parameter, weights in zip(self.parameters, best_weights, strict=True):
            parameter.data = weights
        if completion.filling is not best_filling:
            completion.filling = best_filling
            self.model.prepare(completion.filling)
        return fit

    def _train_epoch(self, fill: Fill | None) -> float:
        """With ``fill``, the prediction loss of the first batch also reaches the completion's attention."""
        self.model.train()
        train = self.objective.train[self.rng.permutation(len(self.objective.train))]
        batches: Sequence[torch.Tensor] = [train]
        if not self.model.whole_graph:
            train = train[: max(FEWEST_IN_EPOCH, round(EPOCH_SHARE * len(train)))]
            batches = train.chunk(-(-len(train) // BATCH))
        total = 0.0
        for number, labelled in enumerate(batches):
            rows = labelled
            if self.objective.has_guesses:
                rows = torch.cat([labelled, self._rows(self.rng.integers(len(self.everyone), size=GUESS_BATCH))])
            output = self.model(rows, None if number else fill)
            loss = self.objective(output, rows, len(labelled))
            total += self.objective.squared_error(output, labelled)
            if not number:
                loss = loss + self.settings.gamma * self.completion.loss()
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            self.steps += 1
            share = max(AVERAGING, 1 / self.steps) if self.settings.averaging else 1
            for average, parameter in zip(self.average, self.parameters, strict=True):
                average.lerp_(parameter.data, share)
            if self.task.stop and self.task.stop():
                break
        return total / (number + 1)

    def _rows(self, places: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(places).to(self.device)

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        current = [parameter.data for parameter in self.parameters]
        for parameter, average in zip(self.parameters, self.average, strict=True):
            parameter.data = average
        yield
        for parameter, weights in zip(self.parameters, current, strict=True):
            parameter.data = weights

    def _validate(self, epoch: int, train_loss: float, progress: Progress) -> float:
        labels = self.task.labels
        output, truth = predict(self.model, self._rows(self.validation)), labels.matrix[self.validation]
        chances = metrics.probabilities(output.logits.cpu().numpy(), labels.multilabel)
        loss = metrics.brier(truth, chances)
        threshold = metrics.best_threshold(truth, chances) if labels.multilabel and np.isfinite(loss) else None
        scores = metrics.f1_scores(truth, metrics.decide(chances, threshold))
        if output.attention is not None:
            own = self.task.attributes.present[self.task.targets] | (self.settings.completion == "none")
            found = self.model.slot_names, output.attention.cpu().numpy(), own, self.validation
            progress.slots, attention = completed_apart(*found)
            progress.attention_rows.append(attention.mean(axis=0))
        progress.epoch_rows.append((epoch, train_loss, loss, scores["micro_f1"], scores["macro_f1"]))
        return loss

    def _look_at_everyone(self, epoch: int, fit: Fit) -> None:
        guessing = self.settings.self_training and epoch >= FIRST_GUESS
        if guessing or fit.progress.attention_rows:
            output = predict(self.model, self.everyone)
            if guessing:
                self.objective.guess(output.logits)
            if output.attention is not None:
                fit.snapshots[epoch] = output.attention.half().cpu().numpy()
