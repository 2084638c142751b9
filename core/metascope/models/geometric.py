"""Baselines built from PyTorch Geometric's layers, which is an optional dependency."""

import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional
from torch_geometric.nn import GATConv, GCNConv, HANConv, MetaPath2Vec, RGCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

from metascope.caching import cached
from metascope.completion.topology import undirected
from metascope.errors import raise_if_stopped
from metascope.matching.factors import base_factor
from metascope.matching.sampling import sample
from metascope.metagraphs.paths import metapath
from metascope.metagraphs.shape import Shape
from metascope.models.base import Model, Task
from metascope.models.baselines import Network
from metascope.models.feed import INPUT_SIZE

HEADS = 4
METAPATH_NEIGHBOURS = 24
"""Metapath graphs are sampled: through a venue or a term they would have millions of edges."""


def _edge_index(matrix: sparse.sparray) -> torch.Tensor:
    return torch.from_numpy(np.array(matrix.nonzero(), dtype=np.int64))


def _metapaths(task: Task) -> list[Shape]:
    return list(dict.fromkeys(metapath(m) for m in task.metagraphs if m.target_type == task.labels.node_type))


class Homogeneous(Network):
    """GCN, GAT or R-GCN over all nodes."""

    edges: torch.Tensor
    kinds: torch.Tensor | None

    def __init__(self, task: Task) -> None:
        graph, name, hidden = task.graph, task.settings.model, task.settings.hidden
        super().__init__(task, list(graph.nodes), hidden[-1])
        self.targets, edges, kinds = task.targets, _edge_index(undirected(graph)), None
        widths = list(pairwise((hidden[0], *hidden)))
        if name == "gcn":
            with warnings.catch_warnings(action="ignore"):  # PyTorch calls its CSR tensors a beta
                edges = to_torch_csr_tensor(*gcn_norm(edges, num_nodes=graph.size), size=graph.size)
            layers = [GCNConv(a, b, normalize=False) for a, b in widths]
        elif name == "gat":
            layers = [GATConv(a, b // heads, heads) for a, b in widths for heads in [1 if b % HEADS else HEADS]]
        else:
            starts = [[[graph.spans[r.source].start], [graph.spans[r.target].start]] for r in graph.edges]
            parts = [_edge_index(m) + torch.tensor(s) for m, s in zip(graph.edges.values(), starts, strict=True)]
            parts += [part.flip(0) for part in parts]
            edges, kinds = torch.cat(parts, dim=1), torch.repeat_interleave(torch.tensor([p.shape[1] for p in parts]))
            layers = [RGCNConv(a, b, len(parts), is_sorted=True) for a, b in widths]
        self.layers = nn.ModuleList(layers)
        self.register_buffer("edges", edges, persistent=False)
        self.register_buffer("kinds", kinds, persistent=False)

    def embed(self, encoded: dict[str, torch.Tensor]) -> torch.Tensor:
        hidden = torch.cat(list(encoded.values()))
        for depth, layer in enumerate(self.layers):
            hidden = functional.elu(layer(self.dropout(hidden) if depth else hidden, self.edges, self.kinds))
        return hidden[self.targets]


class HAN(Network):
    """On metapath graphs among the targets, as published, or on the plain relations and their reverses."""

    def __init__(self, task: Task) -> None:
        graph, hidden, target = task.graph, task.settings.hidden, task.labels.node_type
        self.edges: dict[tuple[str, str, str], torch.Tensor] = {}
        on_paths = task.settings.model == "han"
        node_types = [target] if on_paths else list(graph.nodes)
        # PyTorch Geometric makes attribute names of these, so users' names cannot serve.
        self.alias = {node_type: f"t{i}" for i, node_type in enumerate(node_types)}
        super().__init__(task, node_types, hidden[-1])

        def add(source: str, end: str, edges: torch.Tensor) -> None:
            self.edges[self.alias[source], f"r{len(self.edges)}", self.alias[end]] = edges

        everyone = np.arange(len(graph.nodes[target]))
        for path in _metapaths(task) if on_paths else ():
            drawn = sample(graph, path, False, everyone, METAPATH_NEIGHBOURS, task.settings.seed, task.stop)
            reached = drawn.role_matrix((len(path.types) - 1,), len(everyone)) + sparse.eye_array(len(everyone))
            add(target, target, _edge_index(reached).flip(0))
        if not on_paths:
            for relation, matrix in graph.edges.items():
                add(relation.source, relation.target, _edge_index(matrix))
                add(relation.target, relation.source, _edge_index(matrix).flip(0))
            for node_type, nodes in graph.nodes.items():
                add(node_type, node_type, torch.arange(len(nodes)).expand(2, -1))
        metadata = list(self.alias.values()), list(self.edges)
        widths = pairwise((hidden[0], *hidden))
        self.layers = nn.ModuleList(HANConv(a, b, metadata, heads=1 if b % HEADS else HEADS) for a, b in widths)

    def embed(self, encoded: dict[str, torch.Tensor]) -> torch.Tensor:
        hidden = {self.alias[node_type]: values for node_type, values in encoded.items()}
        edges = {key: index.to(self.classifier.weight.device) for key, index in self.edges.items()}
        for depth, layer in enumerate(self.layers):
            hidden = layer({key: self.dropout(values) if depth else values for key, values in hidden.items()}, edges)
        return hidden[self.alias[self.target_type]]


class Metapath2Vec(Network):
    """Skip-gram embeddings from each metapath's walks, side by side and fixed, with or without attributes."""

    walked: torch.Tensor

    WIDTH, PASSES, BATCH = 32, 3, 128

    def __init__(self, task: Task) -> None:
        self.with_attributes = task.settings.model.endswith("+attributes")
        key = "metapath2vec", task.graph.structure_fingerprint
        walked = torch.cat([cached((*key, path), lambda p=path: self._learn(task, p)) for path in _metapaths(task)], 1)  # type: ignore[misc]
        width = walked.shape[1] + task.settings.hidden[0] * self.with_attributes
        super().__init__(task, [task.labels.node_type], width)
        self.register_buffer("walked", walked, persistent=False)

    def _learn(self, task: Task, path: Shape) -> torch.Tensor:
        alias = {node_type: f"t{i}" for i, node_type in enumerate(dict.fromkeys(path.types))}
        edges = {}
        for i, j, arcs in path.links:
            factor, flipped = base_factor(task.graph, path.types[i], arcs, path.types[j])
            index = _edge_index(factor.matrix)
            edges[alias[path.types[i]], f"r{i}", alias[path.types[j]]] = index.flip(0) if flipped else index
        sizes = {name: len(task.graph.nodes[node_type]) for node_type, name in alias.items()}
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)  # it uses no labels, so all seeds can share it
            model = MetaPath2Vec(edges, self.WIDTH, list(edges), 8, 5, 3, 2, sizes, sparse=True)
            nn.init.normal_(model.embedding.weight, std=0.1)
            optimiser = torch.optim.SparseAdam(list(model.parameters()), lr=0.03)
            for _ in range(self.PASSES):
                for real, false in model.loader(batch_size=self.BATCH, shuffle=True):
                    raise_if_stopped(task.stop)
                    optimiser.zero_grad()
                    model.loss(real, false).backward()
                    optimiser.step()
        vectors = model("t0").detach()
        return functional.normalize(vectors - vectors.mean(dim=0)) * INPUT_SIZE / 2

    def embed(self, encoded: dict[str, torch.Tensor]) -> torch.Tensor:
        return torch.cat([self.walked, encoded[self.target_type]], dim=1) if self.with_attributes else self.walked


MODELS: dict[str, Callable[[Task], Model]] = {
    **dict.fromkeys(("gcn", "gat", "rgcn"), Homogeneous),
    **dict.fromkeys(("han", "han-relations"), HAN),
    **dict.fromkeys(("metapath2vec", "metapath2vec+attributes"), Metapath2Vec),
}
