"""To and from PyTorch Geometric's ``HeteroData``."""

from typing import Any

import numpy as np
import pandas as pd

from metascope.datasets import limits
from metascope.datasets.in_memory import from_tables
from metascope.errors import InputError
from metascope.graph.graph import Graph, Nodes

_MASKS = {"train": "train_mask", "validation": "val_mask", "test": "test_mask"}


def from_heterodata(data: Any, *, name: str = "graph", predict: str | None = None) -> Graph:
    """``x`` becomes a vector attribute, ``y`` the labels (negative or NaN: none) and the masks the split.

    ``predict`` names the type to classify if several have a ``y``. A relation that only reverses
    another, as ``ToUndirected`` adds them, is merged into it.
    """
    if not hasattr(data, "edge_types"):
        raise InputError(f"Expected a HeteroData, got {type(data).__name__}.")
    labelled = [node_type for node_type in data.node_types if "y" in data[node_type] and predict in (None, node_type)]
    if len(labelled) > 1 or (predict and not labelled):
        raise InputError(f"Set predict to one of the types that have a y: {', '.join(labelled) or 'there is none'}.")
    nodes, task = {}, {}
    for node_type in data.node_types:
        store = data[node_type]
        frame = pd.DataFrame({"id": store.get("node_id", range(store.num_nodes or 0))})
        frame["name"] = store.get("node_name", frame["id"])
        if "x" in store:
            vectors = store.x.detach().to_dense().cpu().float().reshape(len(frame), -1).numpy()
            present = np.asarray(store.get("has_x", np.ones(len(frame), dtype=bool)))
            frame["x"] = [row if has else None for row, has in zip(vectors, present, strict=True)]
        if node_type in labelled:
            task = {"predict": {"type": node_type, **_add_labels(frame, store)}}
        nodes[node_type] = frame
    edges = {}
    for relation in (relation for relation in data.edge_types if "edge_index" in data[relation]):
        ends = zip(("source", "target"), relation[::2], data[relation].edge_index.cpu().numpy(), strict=True)
        edges[relation] = pd.DataFrame({end: nodes[t]["id"].reindex(at).array for end, t, at in ends})
    return from_tables(nodes, edges, name=name, mapping={"merge_reverses": True, **task})


def _add_labels(frame: pd.DataFrame, store: Any) -> dict[str, Any]:
    y = store.y.detach().cpu().double().squeeze(-1).nan_to_num(-1).numpy()
    if (y % 1).any():
        raise InputError("y holds fractions. Metascope classifies: give class numbers, or a 0/1 column per class.")
    names = list(store.get("classes", ())) or [str(i) for i in range(y.shape[1] if y.ndim > 1 else int(y.max()) + 1)]
    numbers = [np.flatnonzero(row > 0) for row in y] if y.ndim > 1 else [[int(i)] * int(i >= 0) for i in y]
    frame["label"] = [[names[i] for i in row] for row in numbers]
    for part, mask in _MASKS.items():
        if mask in store:
            frame.loc[store[mask].cpu().bool().reshape(len(frame), -1)[:, 0].numpy(), "split"] = part
    return {"classes": names, "multilabel": y.ndim > 1}


def to_heterodata(graph: Graph) -> Any:
    """A lone vector attribute becomes ``x`` as it is; other attributes as Metascope encodes them, dense."""
    import torch

    try:
        from torch_geometric.data import HeteroData
    except ModuleNotFoundError:
        raise InputError("This needs PyTorch Geometric. Install it with: pip install torch-geometric") from None
    data = HeteroData()
    for node_type, nodes in graph.nodes.items():
        store = data[node_type]
        store.num_nodes, store.node_id, store.node_name = len(nodes), nodes.ids.tolist(), nodes.names.tolist()
        if nodes.columns:
            store.x = torch.tensor(_dense_attributes(node_type, nodes))
            store.has_x = torch.tensor(nodes.attributes.present)
    for relation, matrix in graph.edges.items():
        data[tuple(relation)].edge_index = torch.tensor(np.array(matrix.nonzero()), dtype=torch.int64)
    if labels := graph.labels:
        store, single = data[labels.node_type], np.where(labels.matrix.any(axis=1), labels.matrix.argmax(axis=1), -1)
        store.y = torch.tensor(labels.matrix.astype(np.float32) if labels.multilabel else single)
        store.classes = list(labels.classes)
        for part, mask in _MASKS.items() if labels.given_split else ():
            store[mask] = torch.tensor(np.isin(np.arange(len(single)), getattr(labels.given_split, part)))
    return data


def _dense_attributes(node_type: str, nodes: Nodes) -> np.ndarray:
    first, *others = nodes.columns.values()
    if first.kind == "vector" and not others:
        return np.nan_to_num(first.values)
    limits.check(f"The dense x of {node_type}", "table cells", len(nodes) * len(nodes.attributes.terms))
    return nodes.attributes.matrix.toarray()
