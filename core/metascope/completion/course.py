"""The tuned sampler's course of learning: what it does in each epoch, worked out once and shared between runs.

It learns from its own loss alone, so an edit to a metagraph or to the model changes none of it.
"""

import torch

from metascope.caching import size_of
from metascope.completion.completer import LEARNING_RATE, Completer
from metascope.completion.filling import Completion, SamplerRow
from metascope.errors import StopSignal, raise_if_stopped

NEW_SAMPLES = (0, 10, 30)
"""After so many updates the sample is drawn anew. By the last, the probabilities have settled."""


class Course:
    def __init__(self, completer: Completer, stop: StopSignal | None = None) -> None:
        settings = completer.settings
        self.heuristics = completer.heuristics
        self.rows, self.fillings = [completer.update(0)], {0: completer.resample()}
        if not completer.samplers:
            return
        optimiser = torch.optim.Adam(completer.parameters(), LEARNING_RATE, fused=True)
        due = [updates * settings.period for updates in NEW_SAMPLES]
        for epoch in range(1, min(due[-1], settings.epochs) + 1):
            raise_if_stopped(stop)
            if isinstance(loss := settings.gamma * completer.loss(), torch.Tensor):
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            self.rows.append(completer.update(epoch))
            if epoch in due and epoch < settings.epochs:
                self.fillings[epoch] = completer.resample()

    @property
    def nbytes(self) -> int:
        return size_of([filling.samples for filling in self.fillings.values()])


class Following(Completion):
    """One run's way through a course."""

    def __init__(self, course: Course) -> None:
        super().__init__(course.fillings[0])
        self.course, self.heuristics = course, course.heuristics

    def renewed(self, epoch: int) -> bool:
        self.filling = self.course.fillings.get(epoch, self.filling)
        return epoch in self.course.fillings

    def update(self, epoch: int) -> list[SamplerRow]:
        return self.course.rows[epoch] if epoch < len(self.course.rows) else []
