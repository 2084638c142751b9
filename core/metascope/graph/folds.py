"""Training labels in folds, so that they can be spread over a graph without any returning to its own node."""

import networkx as nx
import numpy as np

from metascope.graph.graph import Graph

MAX_CODE = 48


def label_code(classes: int) -> np.ndarray:
    """A row for each class: one-hot, or for very many classes a shorter random code."""
    if classes <= MAX_CODE:
        return np.eye(classes, dtype=np.float32)
    return np.random.default_rng(0).choice([-1, 1], (classes, MAX_CODE)).astype(np.float32) / MAX_CODE**0.5


def fold_labels(graph: Graph, train: np.ndarray, folds: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels as nodes x folds x (code + 1), and each node's fold, -1 outside training.

    A training node fills only its own fold: its centred label, then a 1 that counts it.
    Whatever is computed from this linearly stays separate by fold.
    """
    labels = graph.require_labels()
    coded = labels.matrix[train] @ label_code(len(labels.classes))
    fold = np.full(len(labels.matrix), -1)
    fold[train] = np.random.default_rng(0).permutation(len(train)) % folds
    known = np.zeros((len(fold), folds, coded.shape[1] + 1), dtype=np.float32)
    for number in np.unique(fold[train]):
        inside = fold[train] == number
        # Centred within the fold, unless it is so small that this would erase its labels.
        centre = coded[inside].mean(axis=0) if inside.sum() >= 10 else label_code(len(labels.classes)).mean(axis=0)
        known[train[inside], number, :-1] = coded[inside] - centre
    known[train, fold[train], -1] = 1
    return known, fold


def nearest_labels(graph: Graph, known: np.ndarray) -> dict[str, np.ndarray]:
    """For each type that can be reached, the shrunken mean of ``known`` over its nodes' nearest training nodes."""
    start = graph.require_labels().node_type
    near = {start: known}
    for inner, outer in nx.bfs_edges(nx.Graph([(start, start), *(r[::2] for r in graph.edges)]), start):
        sums = graph.linked(outer, inner) @ near[inner].reshape(-1, known[0].size)
        near[outer] = sums.reshape(-1, *known.shape[1:])
    return {node_type: sums / (1 + sums[..., -1:]) for node_type, sums in near.items()}
