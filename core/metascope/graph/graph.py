"""An attributed heterogeneous graph (Meta-GNN, Def. 1)."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from metascope.errors import InputError
from metascope.graph.attributes import Column, has_values
from metascope.graph.encoding import Attributes, encode
from metascope.graph.labels import Labels
from metascope.graph.schema import Relation, Schema

HUGE = 40_000_000


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of one type. Ids are distinct texts; a node with no name of its own has its id as name."""

    ids: pd.Index
    names: pd.Index
    columns: Mapping[str, Column] = field(default_factory=dict)
    times: np.ndarray | None = None
    """When each node came to be, as ``datetime64[us]``. A target never sees a later node; NaT is always seen."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def attributes(self) -> Attributes:
        return encode(self.columns, len(self))

    def take(self, rows: np.ndarray) -> "Nodes":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Nodes(self.ids[rows], self.names[rows], columns, None if self.times is None else self.times[rows])

    def until(self, moment: np.datetime64) -> "Nodes":
        """Those dated at or before it, and undated ones."""
        return self if self.times is None else self.take(np.flatnonzero(~(self.times > moment)))

    @cached_property
    def hashes(self) -> np.ndarray:
        """64 random bits for each node, which it keeps in every version of its graph."""
        return pd.util.hash_array(self.ids.to_numpy(dtype=object), categorize=False)

    @cached_property
    def with_values(self) -> np.ndarray:
        """Which nodes have a value in any column. Unlike ``attributes``, this encodes nothing."""
        return np.any([np.zeros(len(self), dtype=bool), *map(has_values, self.columns.values())], axis=0)


def adjacency(sources: ArrayLike, targets: ArrayLike, shape: tuple[int, int]) -> sparse.csr_array:
    """The Boolean matrix of the edges between two lists of positions. A repeated edge counts once."""
    ends = np.asarray(sources, dtype=np.int32), np.asarray(targets, dtype=np.int32)
    return sparse.coo_array((np.ones(len(ends[0]), dtype=bool), ends), shape=shape).tocsr()


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Typed nodes, a matrix from ``adjacency`` for each relation, and at most one labelled type.

    A graph is a value: results are cached by its content, so make a changed one with
    ``dataclasses.replace`` and never edit its arrays in place.
    """

    name: str
    nodes: Mapping[str, Nodes]
    edges: Mapping[Relation, sparse.csr_array]
    labels: Labels | None = None
    description: str = ""
    credit: str = ""
    notes: tuple[str, ...] = ()
    """What reading the files merged or left out."""

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(nodes):,} {node_type}" for node_type, nodes in self.nodes.items())
        return f"<Graph {self.name!r}: {sizes}; {self.edge_count:,} edges>"

    @cached_property
    def schema(self) -> Schema:
        return Schema(tuple(self.nodes), tuple(self.edges), self.nodes, self.labels)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each type's nodes lie when all nodes are numbered in one sequence."""
        return spans_of(self.nodes)

    @property
    def size(self) -> int:
        return sum(map(len, self.nodes.values()))

    @property
    def edge_count(self) -> int:
        return sum(matrix.nnz for matrix in self.edges.values())

    @property
    def bulk(self) -> int:
        """What a run's memory follows. A node costs as much as ten edges."""
        return self.edge_count + 10 * self.size

    @property
    def huge(self) -> bool:
        """Whether a run keeps its inputs on disk."""
        return self.bulk > HUGE

    def linked(self, one: str, other: str) -> sparse.csr_array:
        """How many relations, in either direction, join each node of one type to each of another."""
        parts = [m for r, m in self.edges.items() if (r.source, r.target) == (one, other)]
        parts += [m.T for r, m in self.edges.items() if (r.source, r.target) == (other, one)]
        return sum(parts, sparse.csr_array((len(self.nodes[one]), len(self.nodes[other])), dtype=np.float32))

    @property
    def dated(self) -> bool:
        """Whether the nodes to predict have times, so that each may see only its past."""
        return self.labels is not None and self.nodes[self.labels.node_type].times is not None

    def require_labels(self) -> Labels:
        if self.labels is None:
            raise InputError(f"{self.name!r} has no labels. To train, load or import it with a column to predict.")
        return self.labels

    def position(self, node_type: str, node: str) -> int:
        """Where a node stands among those of its type, given its id or else its name."""
        self.schema.require_type(node_type)
        nodes = self.nodes[node_type]
        return locate(nodes.ids, nodes.names, node, node_type)

    @cached_property
    def structure_fingerprint(self) -> str:
        """Identifies the edges and the nodes' times, which are all that matching and topology depend on."""
        parts: list[object] = [[(node_type, len(nodes)) for node_type, nodes in self.nodes.items()]]
        for relation, matrix in self.edges.items():
            parts += [relation, matrix.indptr, matrix.indices]
        for nodes in self.nodes.values():
            parts += [] if nodes.times is None else [nodes.ids, nodes.times]  # a dated sample is seeded by ids
        return digest(parts)

    @cached_property
    def fingerprint(self) -> str:
        """Identifies edges, ids, attributes and labels. Runs store it, so it must never cover more."""
        parts: list[object] = [self.structure_fingerprint]
        for nodes in self.nodes.values():
            parts.append(nodes.ids)
            for name, column in nodes.columns.items():
                parts += [name, column.kind, column.values]
        if labels := self.labels:
            parts += [labels.node_type, labels.classes, labels.multilabel, labels.matrix]
            parts += vars(labels.given_split).values() if labels.given_split else []
            parts += [part for part in (labels.horizon, labels.groups) if part is not None]
        return digest(parts)

    @cached_property
    def key(self) -> str:
        """Stands for the graph in a cache. It adds the nodes' names, which results show and conditions can read."""
        return digest([self.fingerprint, *(nodes.names for nodes in self.nodes.values())])


def spans_of(nodes: Mapping[str, Nodes]) -> dict[str, slice]:
    ends = pairwise(accumulate(map(len, nodes.values()), initial=0))
    return {node_type: slice(*span) for node_type, span in zip(nodes, ends, strict=True)}


def locate(ids: pd.Index, names: pd.Index, node: str, node_type: str) -> int:
    """The position of the node with this id, or else of the only one with this name."""
    if node in ids:
        return int(ids.get_indexer(pd.Index([node]))[0])
    found = np.flatnonzero(names == node)
    if len(found) == 1:
        return int(found[0])
    if len(found) == 0:
        raise InputError(f"No {node_type} has the id or name {node!r}.")
    examples = ", ".join(map(repr, ids[found[:5]]))
    raise InputError(f"{len(found)} {node_type} nodes are named {node!r}. Use an id, such as {examples}.")


def digest(parts: Iterable[object]) -> str:
    running = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.Index | pd.Series):
            part = part.to_numpy() if part.dtype.kind in "fM" else "\0".join(part.fillna("").tolist()).encode()
        if isinstance(part, np.ndarray):
            part = np.ascontiguousarray(part.view(np.int64) if part.dtype.kind == "M" else part).data
        running.update(part if isinstance(part, bytes | memoryview) else repr(part).encode())
    return running.hexdigest()[:32]
