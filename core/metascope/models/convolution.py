"""One Meta-GNN layer for one node type: metagraph convolution (Eq. 2) fused by attention (Eq. 3)."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from metascope.fitted import Fitted
from metascope.models.randomness import Dropout
from metascope.recipes import SUMMARY, Recipe

Carry = Callable[[Mapping[str, torch.Tensor]], torch.Tensor]
"""A linear map from the earlier layer's output, by node type, to the nodes of this one."""
EMPTY_START = -4.0
"""An empty slot starts with next to no attention, and earns some only if being empty tells the class."""


class SlotInputs(NamedTuple):
    values: torch.Tensor  # nodes x inputs: one slot's after the other
    empty: torch.Tensor  # slots x nodes
    carried: Sequence[Sequence[Carry]] = ()  # for each slot


class Fused(NamedTuple):
    attention: torch.Tensor  # nodes x slots
    units: torch.Tensor  # slots x nodes x width
    readings: torch.Tensor  # outputs x slots x nodes: each unit's, by the ``readout`` given

    @property
    def hidden(self) -> torch.Tensor:
        total = self.attention.new_zeros(self.units.shape[1:])
        for share, unit in zip(self.attention.T[..., None], self.units, strict=True):
            total.addcmul_(share, unit)
        return total


class UnitSizes(Fitted):
    """For each slot: the width of each block of its inputs, and how many times it reads the earlier layer.

    Blocks in one named space, such as the reduced attributes, have columns that mean the same.
    """

    blocks: list[list[tuple[int, str | None]]]
    carries: list[int]


class SharedWeights(nn.Module):
    """Weights for all slots' inputs, with a gain for each block.

    A block in a space has its own weights plus its gain times the space's common ones: with few labels, what a word
    says about the class then need not be learned again for every role. A ``SUMMARY``'s gain scales its own weights,
    and does not decay, so the few that matter among hundreds can stand out.
    """

    places: torch.Tensor
    block_of: torch.Tensor
    is_summary: torch.Tensor
    in_space: torch.Tensor

    def __init__(self, blocks: list[tuple[int, str | None]], width: int, recipe: Recipe) -> None:
        super().__init__()
        sizes = {space: max(n for n, other in blocks if other == space) for _, space in blocks}
        starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
        columns = [
            (starts[space] + i, block, space == SUMMARY, space not in (None, SUMMARY))
            for block, (n, space) in enumerate(blocks)
            for i in range(n)
        ]
        names = "places", "block_of", "is_summary", "in_space"
        for name, values in zip(names, torch.tensor(columns).long().view(-1, 4).T, strict=True):
            self.register_buffer(name, values.contiguous(), persistent=False)
        self.recipe = recipe
        self.common = nn.Parameter(_uniform(256, sum(sizes.values()), width))
        self.gains = nn.Parameter(torch.ones(len(blocks)))

    def forward(self, own: torch.Tensor) -> torch.Tensor:
        gains, recipe = self.gains[self.block_of], self.recipe
        of_own = 1 + (recipe.own_weights - 1) * self.in_space + recipe.summary_gain * (gains - 1) * self.is_summary
        # On CUDA, the gradient of `index_select` adds up in no fixed order, and a seed would not repeat its run.
        common = functional.embedding(self.places, self.common) * (gains * self.in_space)[:, None]
        return common.addcmul(own, of_own[:, None])


class Convolution(nn.Module):
    """``below`` is the earlier layer's width. Without ``attention`` all nodes get the same weights."""

    def __init__(
        self, sizes: UnitSizes, below: int, width: int, recipe: Recipe, dropout: float, attention: bool
    ) -> None:
        super().__init__()
        self.recipe, self.attention = recipe, attention
        self.widths = [sum(n for n, _ in blocks) for blocks in sizes.blocks]
        self.carried = [below * carries for carries in sizes.carries]
        totals = [own + more for own, more in zip(self.widths, self.carried, strict=True)]
        self.weights, self.carried_weights, self.biases = (
            nn.Parameter(torch.cat([_uniform(total, rows, width) for total, rows in zip(totals, part, strict=True)]))
            for part in (self.widths, self.carried, [1] * len(totals))
        )
        blocks = [block for blocks in sizes.blocks for block in blocks]
        self.shared = SharedWeights(blocks, width, recipe) if recipe.own_weights < 1 else nn.Identity()
        self.query = nn.Parameter(torch.zeros(1, width))
        self.standing = nn.Parameter(torch.zeros(len(totals)))
        self.when_empty = nn.Parameter(torch.full((len(totals),), EMPTY_START))
        self.dropout = Dropout(dropout)

    def forward(
        self, inputs: SlotInputs, earlier: Mapping[str, torch.Tensor], readout: torch.Tensor | None = None
    ) -> Fused:
        """The units are computed in the precision of the inputs. ``readout`` shares the query's pass over them."""
        dtype, parts = inputs.values.dtype, self.dropout(inputs.values).split(self.widths, dim=1)
        weights = self.shared(self.weights).to(dtype).split(self.widths)
        sums = [torch.addmm(*each) for each in zip(self.biases.to(dtype), parts, weights, strict=True)]
        for slot, (carried, more) in enumerate(
            zip(inputs.carried, self.carried_weights.split(self.carried), strict=False)
        ):
            if carried:
                sums[slot] = sums[slot] + self.dropout(torch.cat([carry(earlier) for carry in carried], dim=1)) @ more
        units = torch.stack(sums).relu_()
        units = units if self.training else units.float()
        readers = self.query if readout is None else torch.cat([self.query, readout])
        # With the nodes on the last axis, sums over the few slots and classes are several times faster.
        read = (readers.to(units.dtype) @ units.flatten(end_dim=1).T).float().view(-1, *units.shape[:2])
        agreement, readings = read.split([1, len(read) - 1])
        return Fused(self._scores(agreement[0], inputs.empty).softmax(dim=0).T, units, readings)

    def _scores(self, agreement: torch.Tensor, empty: torch.Tensor) -> torch.Tensor:
        recipe = self.recipe
        if not self.attention:
            return self.standing[:, None].expand_as(agreement)
        scores = agreement / self.query.shape[1] ** 0.5 if recipe.scaled_scores else agreement
        return scores.add(self.standing[:, None] + self.when_empty[:, None] * empty, alpha=recipe.score_bias)


def _uniform(inputs: int, *shape: int) -> torch.Tensor:
    """As ``nn.Linear`` starts, which does not take a slot with no inputs."""
    return (2 * torch.rand(shape) - 1) / max(1, inputs) ** 0.5
