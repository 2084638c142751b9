"""One Meta-GNN layer for one node type: metagraph convolution (Eq. 2) fused by attention (Eq. 3)."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self, cast

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from metascope.models.base import Dropout, Rows, own_generator
from metascope.models.feed import Feed
from metascope.settings import Settings

BIAS_GAIN = 4.0
"""Lets a slot's standing with all nodes move faster than the weights, so that a useless one is dropped within a run."""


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
        total = self.attention.new_zeros(self.units.shape[1:])
        for share, unit in zip(self.attention.T[..., None], self.units, strict=True):
            total.addcmul_(share, unit)
        return total


class Convolution(nn.Module):
    available: torch.Tensor

    SLOT_DROPOUT = 0.4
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

    def forward(self, inputs: torch.Tensor, rows: Rows, readout: torch.Tensor | None = None) -> Fused:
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
