"""The one fit loop, for every model: the joint loss, the bandit's updates and early stopping."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from metascope.completion.completer import LEARNING_RATE
from metascope.completion.filling import Completion, Fill, Filling
from metascope.errors import Cancelled, InputError
from metascope.models.base import Model, Output, Task
from metascope.models.slots import completed_apart
from metascope.training import metrics
from metascope.training.objective import FIRST_GUESS, Objective
from metascope.training.progress import Progress

BATCH, GUESS_BATCH, PREDICT_BATCH, MOST_VALIDATED = 2048, 768, 2560, 10_000
SNAPSHOT_EVERY = 20
EARLY_SNAPSHOTS = (4, 10)
AVERAGING = 0.15


@dataclass
class Fit:
    """What training leaves besides the model's weights."""

    progress: Progress
    first_filling: Filling
    best_epoch: int = 0
    stopped: bool = False
    snapshots: dict[int, np.ndarray] = field(default_factory=dict)  # every target node's attention, by epoch


@torch.no_grad()
def predict(model: Model, rows: torch.Tensor, embed: bool = False) -> Output:
    model.eval()
    if model.whole_graph or len(rows) <= PREDICT_BATCH:
        return model(rows, embed=embed)
    whole: list[Any] = []
    for start in range(0, len(rows), PREDICT_BATCH):
        parts = model(rows[start : start + PREDICT_BATCH], embed=embed)
        whole = whole or [None if part is None else part.new_empty(len(rows), *part.shape[1:]) for part in parts]
        for place, part in zip(whole, parts, strict=True):
            if part is not None:
                place[start : start + PREDICT_BATCH] = part
    return Output(*whole)


class Trainer:
    def __init__(self, task: Task, model: Model, completion: Completion, device: torch.device) -> None:
        self.task, self.settings, self.model, self.completion = task, task.settings, model, completion
        self.objective = Objective(task, device)
        self.everyone = torch.arange(len(task.labels.matrix), device=device)
        self.validation = task.split.validation[:: 1 + (len(task.split.validation) - 1) // MOST_VALIDATED]
        self.parameters = list(model.parameters())
        self.average = [parameter.detach().clone() for parameter in self.parameters]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in self.parameters if p.ndim > 1], "weight_decay": self.settings.weight_decay},
            {"params": [p for p in self.parameters if p.ndim <= 1]},
            {"params": list(completion.parameters()), "lr": LEARNING_RATE},
        ]
        self.optimiser = torch.optim.Adam(groups, lr=self.settings.learning_rate, fused=True)
        self.steps, self.rng = 0, np.random.default_rng([self.settings.seed, 1])

    def fit(self, progress: Progress, report: Callable[[], None]) -> Fit:
        """Train, and leave the model and the completion as they were at the best epoch."""
        settings, completion = self.settings, self.completion
        progress.sampler_rows += completion.update(0)
        completion.renewed(0)
        self.model.prepare(completion.filling)
        fit, best_loss, best_weights, best_filling = Fit(progress, completion.filling), np.inf, [], completion.filling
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
        train, whole = self.objective.train, self.model.whole_graph
        batches = train[self.rng.permutation(len(train))].chunk(1 if whole else -(-len(train) // BATCH))
        total = 0.0
        for number, labelled in enumerate(batches):
            rows = labelled
            if self.objective.has_guesses:
                rows = torch.cat([labelled, self.everyone[self.rng.integers(len(self.everyone), size=GUESS_BATCH)]])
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
        output, truth = predict(self.model, self.everyone[self.validation]), labels.matrix[self.validation]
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
