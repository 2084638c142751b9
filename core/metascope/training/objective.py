"""The prediction loss (Meta-GNN, Eq. 4), with the default's additions."""

import torch
from torch.nn import functional

from metascope.completion.topology import diffuse
from metascope.models.base import Output, Task

GUESS_TEMPERATURE = 0.5
CREDIT, MULTILABEL_CREDIT = 2.0, 0.5
"""Weight of the loss that moves attention to the slots which are right about a node.

With several labels, different slots may each be right about one, so favouring a single slot costs more.
"""
IDLE, IDLE_BELOW = 2.0, 0.3
"""Weight of the loss on attention to a slot that knows less than that share of what the best slot knows.

The fused loss alone leaves attention on a useless slot, since one that says nothing does no harm.
"""
FIRST_GUESS = 10
"""Self-training starts after this many epochs."""


class Objective:
    """Holds a wanted distribution for every target node: its label if it trains, else the model's latest guess."""

    def __init__(self, task: Task, device: torch.device) -> None:
        self.task, self.multilabel = task, task.labels.multilabel
        self.train = torch.from_numpy(task.split.train).to(device)
        self.truth = torch.from_numpy(task.labels.matrix[task.split.train]).float().to(device)
        self.wanted = self.truth.new_zeros(task.labels.matrix.shape).index_copy_(0, self.train, self.truth)
        self.prior = self.truth.mean(dim=0)
        self.prior_logits = self.prior.logit(1e-4) if self.multilabel else (self.prior + 1e-5).log()
        weights = (self.prior + 1e-3) ** -task.settings.class_balance
        self.class_weights = weights * self.prior.sum() / (weights * self.prior).sum()
        self.has_guesses = False

    def __call__(self, output: Output, rows: torch.Tensor, labelled: int) -> torch.Tensor:
        """The first ``labelled`` rows are training nodes, and the rest are there for their guesses."""
        settings, wanted = self.task.settings, self.wanted[rows].T.contiguous().T  # laid out like the logits
        errors = self._errors(output.logits, wanted)
        loss = errors[:labelled].mean()
        if len(rows) > labelled:
            loss = loss + settings.self_training * errors[labelled:].mean()
        if settings.unit_loss and output.slot_logits is not None:
            loss = loss + settings.unit_loss * self._slot_loss(output, wanted, labelled)
        return loss

    def _slot_loss(self, output: Output, wanted: torch.Tensor, labelled: int) -> torch.Tensor:
        """Each slot must predict on its own, and attention must go to those that do."""
        assert output.slot_logits is not None and output.attention is not None and output.available is not None
        alone, spoken = self._errors(output.slot_logits, wanted[:, None]), output.available
        own = (alone[:labelled] * spoken[:labelled]).sum() / spoken[:labelled].sum()
        mixed = (output.attention * (-alone.detach()).exp()).sum(dim=1)
        credit = -(mixed + 1e-6).log().mean() * (MULTILABEL_CREDIT if self.multilabel else CREDIT)
        blind = self._errors(self.prior_logits.expand_as(wanted), wanted)
        known = ((blind[:, None] - alone.detach()) * spoken).sum(dim=0) / spoken.sum(dim=0).clamp(min=1)
        idle = (1 - known / (IDLE_BELOW * known.max().clamp(min=1e-3))).clamp(0, 1)
        return own + credit + IDLE * output.attention.mean(dim=0) @ idle

    @torch.no_grad()
    def squared_error(self, output: Output, labelled: torch.Tensor) -> float:
        """On the training rows, in the measure of the validation loss, so that the two curves can be compared."""
        return (self._chances(output.logits[: len(labelled)]) - self.wanted[labelled]).square().sum(dim=1).mean().item()

    def _chances(self, logits: torch.Tensor) -> torch.Tensor:
        return logits.sigmoid() if self.multilabel else logits.softmax(dim=1)

    def guess(self, logits: torch.Tensor) -> None:
        """Average each node's prediction with those around it, sharpen it, and keep the classes' shares."""
        task = self.task
        chances = self._chances(logits)
        everywhere = chances.new_zeros(task.graph.size, chances.shape[1] + 1)
        everywhere[task.targets] = functional.pad(chances.index_copy(0, self.train, self.truth), (0, 1), value=1)
        around = diffuse(task.graph, everywhere, decay=0.7, steps=4)[task.targets]
        around = torch.where(around[:, -1:] > 0, around[:, :-1] / around[:, -1:], chances)
        chances = ((chances + around) / 2).clamp(1e-5, 1 - 1e-5)
        if self.multilabel:
            guesses = (chances.logit() / GUESS_TEMPERATURE).sigmoid()
        else:
            guesses = (chances.log() / GUESS_TEMPERATURE).softmax(dim=1)
            guesses = functional.normalize(guesses * self.prior / guesses.mean(dim=0), p=1)
        self.wanted, self.has_guesses = guesses.index_copy_(0, self.train, self.truth), True

    def _errors(self, logits: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        if not self.multilabel:
            weighted = wanted * self.class_weights
            return weighted.sum(dim=-1) * logits.logsumexp(dim=-1) - (weighted * logits).sum(dim=-1)
        each = functional.binary_cross_entropy_with_logits(
            logits,
            wanted.expand_as(logits),
            pos_weight=self.class_weights,
            reduction="none",
        )
        return each.sum(dim=-1) / 2
