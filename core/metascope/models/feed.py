"""A block of a convolution's inputs, from a source to numbers of a common size."""

from collections.abc import Callable, Sequence

import torch
from torch import nn

from metascope.matching.aggregation import aggregate
from metascope.matching.field import Field
from metascope.models.evidence import FOLDS, read
from metascope.models.sources import Source

INPUT_SIZE = 3.0
"""The typical length of each block of inputs."""
PIECE = 250_000
"""So many numbers are scaled at a time, which keeps them in the processor's cache."""

Lookup = Callable[[Source | None, str], torch.Tensor]
"""The rows of a source for one node type. The source None is the previous layer's output."""


class Feed(nn.Module):
    """One block of a slot's inputs: a source at the node itself, or averaged over the instances' nodes in some roles.

    With ``evened`` the block is brought to a common size, by statistics taken at its first ``write``.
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
        if not self.is_evidence and not self.evened:
            return block * INPUT_SIZE
        return self._scaled(self._read(block, visible), linear)

    def write(self, block: torch.Tensor, visible: torch.Tensor | None, out: torch.Tensor) -> torch.Tensor:
        """``forward`` for all nodes, into ``out``."""

        def part(rows: slice) -> tuple[torch.Tensor, torch.Tensor | None]:
            return block[rows], visible[rows] if self.is_evidence and visible is not None else None

        if (self.is_evidence or self.evened) and not self.gain:
            self._take_statistics(self._read(*part(slice(0, None, max(1, len(block) // 2048)))))
        step = 1 + PIECE // max(1, block.shape[1])
        for rows in (slice(start, start + step) for start in range(0, len(block), step)):
            out[rows] = self(*part(rows))
        return out

    def _read(self, block: torch.Tensor, visible: torch.Tensor | None) -> torch.Tensor:
        if not self.is_evidence:
            return block
        assert visible is not None
        return read(block, visible)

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
