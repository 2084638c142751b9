"""What the fit loop asks of a model, and the pieces that all models share."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from metascope.completion.filling import Fill, Filling
from metascope.completion.reduction import JointAttributes
from metascope.errors import StopSignal
from metascope.graph.graph import Graph
from metascope.graph.labels import Labels, Split
from metascope.metagraphs.metagraph import Metagraph
from metascope.settings import Settings

Rows = torch.Tensor | slice


@dataclass(frozen=True, eq=False)
class Task:
    graph: Graph
    metagraphs: Sequence[Metagraph]
    split: Split
    attributes: JointAttributes
    settings: Settings
    stop: StopSignal | None = None

    @property
    def labels(self) -> Labels:
        return self.graph.require_labels()

    @property
    def key(self) -> tuple:
        """Stands for the graph, its attributes and the training nodes in the cache."""
        return self.attributes.key, hash(self.split.train.tobytes())

    @property
    def targets(self) -> slice:
        """Where the labelled type lies among all nodes."""
        return self.graph.spans[self.labels.node_type]


class Output(NamedTuple):
    """A row per node asked for. Only a model with attention gives the last three, each with a column per slot."""

    logits: torch.Tensor
    embedding: torch.Tensor | None = None
    attention: torch.Tensor | None = None
    slot_logits: torch.Tensor | None = None
    available: torch.Tensor | None = None


class Model(nn.Module):
    whole_graph = True
    """Whether a forward pass costs the same for any number of rows, so that batches would only add work."""

    slot_names: list[str]
    """The columns of the attention, in a model that has any."""

    def prepare(self, fill: Filling) -> None:
        """Take in newly completed attributes, and keep whatever need not be computed again until the next call."""

    def release_sources(self) -> None:
        """Let go of what only another ``prepare`` would need."""

    def forward(self, rows: Rows, fill: Fill | None = None, embed: bool = False) -> Output:
        """Given ``fill``, complete the attributes within this pass, so that gradients flow through it.

        Without ``embed``, the embedding may be left out.
        """
        raise NotImplementedError


_building = threading.Lock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For building a model. Layers draw their first weights from PyTorch's one generator, which all threads share."""
    with _building, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def own_generator() -> np.random.Generator:
    """Call it under ``seeded``. Whatever is random in training draws from one of these."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


class Dropout(nn.Module):
    """Dropout that reads its mask from a random place in one long pool: drawing it anew costs more than a layer."""

    SPARE = 100_000

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share
        self._pool, self._rng = torch.zeros(0), own_generator()

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if not self.training or not self.share:
            return values
        if len(self._pool) < values.numel() + self.SPARE:
            # A prime length, so that the repeats do not line up with the rows.
            pattern = torch.from_numpy(self._rng.random(262_139) >= self.share).to(values) / (1 - self.share)
            self._pool = pattern.repeat(2 + (values.numel() + self.SPARE) // len(pattern))
        start = self._rng.integers(len(self._pool) - values.numel())
        return values * self._pool[start : start + values.numel()].view(values.shape)
