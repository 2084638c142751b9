"""One Meta-GNN layer for one node type: metagraph convolution (Eq. 2) fused by attention (Eq. 3)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Self, cast

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from metascope.matching.aggregation import aggregate
from metascope.matching.field import Field
from metascope.models.base import Dropout, own_generator
from metascope.models.evidence import FOLDS, read
from metascope.models.sources import Source
from metascope.settings import Settings

INPUT_SIZE = 3.0
"""The typical length of each block of inputs."""
BIAS_GAIN = 4.0
"""Lets a slot's standing with all nodes move faster than the weights, so that a useless one is dropped within a run."""

Lookup = Callable[[Source | None, str], torch.Tensor]
"""The rows of a source for one node type. The source None is the previous layer's output."""


class Feed(nn.Module):
    """One block of a slot's inputs: a source at the node itself, or averaged over the instances' nodes in some roles.

    With ``evened`` the block is brought to a common size, by statistics taken at its first use.
    """

    centre: torch.Tensor
    floor: torch.Tensor
    gain: torch.Tensor

    def __init__(
        self, source: Source | None, width: int, evened: bool, field: Field | None = None, roles: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.source, self.field, self.roles, self.evened = source, field, roles, evened and source is not None
        self.is_evidence = source is not None and source.is_evidence
        self.width = width // FOLDS - 1 if self.is_evidence else width
        self.register_buffer("centre", torch.zeros(self.width))
        self.register_buffer("floor", torch.zeros(()))
        self.register_buffer("gain", torch.zeros(()))

    @property
    def key(self) -> tuple:
        """What the block depends on besides the task and the completion."""
        assert self.source is not None
        pattern = self.field and (self.field.metagraph.shape, self.field.metagraph.induced, self.field.exact_roles)
        return self.source.name, self.source.gain, self.evened, pattern, tuple(self.roles)

    def types_read(self, node_type: str) -> list[str]:
        return [node_type] if self.field is None else [self.field.metagraph.role_types[role] for role in self.roles]

    def gather(self, lookup: Lookup, node_type: str) -> torch.Tensor:
        if self.field is None:
            return lookup(self.source, node_type)
        types = self.field.metagraph.role_types
        first, *others = (
            aggregate(self.field.operator(k), lookup(self.source, types[k]), rough=True) for k in self.roles
        )
        return sum(others, first)

    def forward(self, block: torch.Tensor, visible: torch.Tensor | None, linear: bool = False) -> torch.Tensor:
        """``linear`` holds each row's divisor constant, which makes the result a sum over neighbours."""
        if self.source is None:
            return block
        if self.is_evidence:
            assert visible is not None
            block = read(block, visible)
        elif not self.evened:
            return block * INPUT_SIZE
        if not self.gain:
            self._take_statistics(block.detach()[:: max(1, len(block) // 2048)])
        return self._scaled(block, linear)

    def _scaled(self, block: torch.Tensor, linear: bool = False) -> torch.Tensor:
        if self.is_evidence:
            block, divisor = block[:, :-1], block[:, -1:] + self.floor
        else:
            block = block - self.centre
            divisor = (torch.linalg.vector_norm(block, dim=1, keepdim=True).square() + self.floor).sqrt()
        scaled = block * (self.gain / (divisor.detach() if linear else divisor))
        return scaled - self.centre * self.gain if self.is_evidence else scaled

    def _take_statistics(self, block: torch.Tensor) -> None:
        assert self.source is not None
        block = block[block.any(dim=1)] if block.any() else block
        self.gain.fill_(1)
        if self.is_evidence:
            self.floor.copy_(block[:, -1].mean() / 10 + 1e-20)
            self.centre.copy_(self._scaled(block).mean(dim=0))
        else:
            self.centre.copy_(block.mean(dim=0))
            self.floor.copy_((block - self.centre).square().sum(dim=1).mean() / 10 + 1e-12)
        size = self._scaled(block).square().sum(dim=1).mean().sqrt()
        self.gain.copy_(INPUT_SIZE * self.source.gain / size.clamp(min=0.01))


class Slot(NamedTuple):
    """Something to attend to: a metagraph, the node's own attributes, or the wider graph."""

    name: str
    feeds: list[Feed]
    available: torch.Tensor  # for which nodes it has anything to say


class Fused(NamedTuple):
    attention: torch.Tensor  # nodes x slots
    units: torch.Tensor  # slots x nodes x width
    available: torch.Tensor  # nodes x slots
    readings: torch.Tensor  # outputs x slots x nodes: each unit's, by the ``readout`` given

    @property
    def hidden(self) -> torch.Tensor:
        return (self.attention.T[..., None] * self.units).sum(dim=0)


class Convolution(nn.Module):
    available: torch.Tensor

    SLOT_DROPOUT = 0.3
    """Leaving slots out in training makes each learn to stand alone, so attention reflects what it knows."""

    def __init__(self, node_type: str, slots: Sequence[Slot], width: int, settings: Settings) -> None:
        super().__init__()
        self.node_type, self.slots, self.settings = node_type, slots, settings
        self.feeds = nn.ModuleList(feed for slot in slots for feed in slot.feeds)
        self.widths = [sum(feed.width for feed in slot.feeds) for slot in slots]
        self.units = nn.ModuleList(nn.Linear(inputs, width) for inputs in self.widths)
        self.query = nn.Parameter(torch.zeros(1, width))
        self.bias = nn.Parameter(torch.zeros(len(slots)))
        self.dropout, self._rng = Dropout(settings.dropout), own_generator()
        available = torch.stack([slot.available for slot in slots])
        self.register_buffer("available", available | ~available.any(dim=0), persistent=False)

    def train(self, mode: bool = True) -> Self:
        """Visiting every feed and unit, which behave the same in both modes, would take a tenth of an epoch."""
        self.training = self.dropout.training = mode
        return self

    def columns(self) -> Iterator[tuple[Feed, slice]]:
        """Each feed, and where its block lies in a row of inputs."""
        start = 0
        for feed in (feed for slot in self.slots for feed in slot.feeds):
            yield feed, slice(start, start := start + feed.width)

    def forward(self, inputs: torch.Tensor, rows: torch.Tensor | slice, readout: torch.Tensor | None = None) -> Fused:
        """The units are computed in the precision of the inputs. ``readout`` shares the query's pass over them."""
        parts, dtype = self.dropout(inputs).split(self.widths, dim=1), inputs.dtype
        pairs = zip(parts, cast(Iterable[nn.Linear], self.units), strict=True)
        units = torch.stack(
            [functional.linear(part, u.weight.to(dtype), u.bias.to(dtype)) for part, u in pairs]
        ).relu_()
        units = units if self.training else units.float()
        readers = self.query if readout is None else torch.cat([self.query, readout])
        # With the nodes on the last axis, sums over the few slots and classes are several times faster.
        read = (readers.to(units.dtype) @ units.flatten(end_dim=1).T).float().view(-1, *units.shape[:2])
        agreement, readings = read.split([1, len(read) - 1])
        if not self.settings.attention:
            scores = self.bias[:, None].expand(-1, len(inputs))
        elif self.settings.slots:  # the paper's division by sqrt(|z|) leaves attention much the same for all nodes
            scores = agreement[0].add(self.bias[:, None], alpha=BIAS_GAIN)
        else:
            scores = agreement[0] / self.query.shape[1] ** 0.5
        available = self.available[:, rows]
        penalty = ~available * 1e9
        if self.training and self.settings.slots:
            left_out = self._rng.random(available.shape, dtype=np.float32) < self.SLOT_DROPOUT
            penalty.add_(torch.from_numpy(left_out).to(inputs.device), alpha=100)
        return Fused((scores - penalty).softmax(dim=0).T, units, available.T, readings)
