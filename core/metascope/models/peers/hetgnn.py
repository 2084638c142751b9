"""Zhang, Song, Huang, Swami and Chawla, *Heterogeneous Graph Neural Network*, KDD 2019.

    f₁(v) = the mean state of its type's Bi-LSTM over the contents of v
    f₂ᵗ(v) = the mean state of a Bi-LSTM over f₁ of the nodes of type t that walks with restart from v visit most
    E(v) = Σ αᵢ fᵢ over f₁ and each f₂ᵗ, with α = softmax(leaky_relu(uᵀ [fᵢ, f₁]))

Departures: it learns from the labels, like every other peer, where the paper learns from walks and fits a classifier
afterwards. The contents are the attributes and the topological embedding, which stands in for DeepWalk's.
"""

from collections.abc import Mapping

import torch
from torch import nn
from torch.nn import functional

from metascope.models.baselines import Body, Rows


class MeanState(nn.Module):
    """From nodes x steps x width to nodes x width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, -(-width // 2), batch_first=True, bidirectional=True)

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        self.lstm.flatten_parameters()  # cuDNN wants them in one piece, which those of a copy are not
        return self.lstm(steps)[0].mean(dim=1)[:, : steps.shape[2]]


class HetGNN(Body):
    """``neighbours`` is targets x types x places: positions within the type, or -1 where no walk met it."""

    neighbours: torch.Tensor
    topology: torch.Tensor

    def __init__(
        self, neighbours: torch.Tensor, topology: torch.Tensor, spans: Mapping[str, slice], target_type: str, width: int
    ) -> None:
        super().__init__()
        self.spans, self.target_type, self.width = dict(spans), target_type, width
        self.register_buffer("neighbours", neighbours, persistent=False)
        self.register_buffer("topology", topology, persistent=False)
        self.place = nn.Linear(topology.shape[1], width)
        self.contents, self.groups = (nn.ModuleList(MeanState(width) for _ in spans) for _ in range(2))
        self.attention = nn.Linear(2 * width, 1, bias=False)

    def forward(self, encoded: dict[str, torch.Tensor], rows: Rows) -> torch.Tensor:
        neighbours = self.neighbours[rows]
        targets = torch.arange(len(self.neighbours), device=neighbours.device)[rows]
        own = self._content(encoded, self.target_type, targets)
        parts = [own]
        for node_type, group, nodes in zip(self.spans, self.groups, neighbours.unbind(dim=1), strict=True):
            distinct, places = nodes.clamp(min=0).unique(return_inverse=True)
            parts.append(group(functional.embedding(places, self._content(encoded, node_type, distinct))))
        stacked = torch.stack(parts, dim=1)
        scores = functional.leaky_relu(self.attention(torch.cat([stacked, own[:, None].expand_as(stacked)], dim=2)))
        unmet = functional.pad(neighbours[:, :, :1] < 0, (0, 0, 1, 0))
        return (scores.masked_fill(unmet, -torch.inf).softmax(dim=1) * stacked).sum(dim=1)

    def _content(self, encoded: dict[str, torch.Tensor], node_type: str, nodes: torch.Tensor) -> torch.Tensor:
        steps = encoded[node_type][nodes], self.place(self.topology[self.spans[node_type]][nodes])
        return self.contents[list(self.spans).index(node_type)](torch.stack(steps, dim=1))
