"""The models' names, and the settings that each baseline starts from."""

from typing import Any, Literal

ModelName = Literal[
    "meta-gnn",
    "attributes",
    "trees",
    "gcn",
    "gat",
    "rgcn",
    "han",
    "han-relations",
    "metapath2vec",
    "metapath2vec+attributes",
    "lp-metapath",
    "lp-metagraph",
    "dcnn",
    "graph-cnn",
    "hcc",
    "cln",
    "hetgnn",
    "sehgnn",
]

_SHALLOW = {
    "hidden": (64,),
    "epochs": 120,
    "learning_rate": 0.01,
    "weight_decay": 5e-4,
    "completion": "none",
    "dimensions": 0,
    "label_inputs": False,
}
_DEEP = _SHALLOW | {"hidden": (64, 64, 64), "completion": "mean"}
_PLAIN_LOSS = {"self_training": 0.0, "averaging": False, "class_balance": 0.0}
# One setting for all graphs, from benchmarks/tuning.py.
BASELINES: dict[str, dict[str, Any]] = {
    "attributes": _SHALLOW | {"learning_rate": 0.02, "weight_decay": 2e-3},
    "trees": _PLAIN_LOSS | {"epochs": 1, "learning_rate": 1e-4, "completion": "mean"},  # the trees need no epochs
    "gcn": _DEEP | {"hidden": (64, 64, 64, 64), "weight_decay": 2e-3},
    "gat": _SHALLOW
    | _PLAIN_LOSS
    | {"hidden": (64, 64), "learning_rate": 0.02, "dimensions": "auto", "label_inputs": True},
    "rgcn": _DEEP | {"dropout": 0.7, "dimensions": "auto"},
    "han": _DEEP | {"hidden": (64, 64), "weight_decay": 2e-3, "dimensions": "auto"},
    "han-relations": _DEEP | {"hidden": (64, 64), "learning_rate": 0.025, "weight_decay": 2e-3},
    "metapath2vec": _SHALLOW | {"learning_rate": 0.04, "weight_decay": 1.25e-4, "label_inputs": True},
    "metapath2vec+attributes": _SHALLOW | {"learning_rate": 0.008},
    "lp-metapath": _SHALLOW | {"learning_rate": 0.16},
    "lp-metagraph": _SHALLOW | {"learning_rate": 0.16},
    "dcnn": _DEEP,
    "graph-cnn": _DEEP | {"hidden": (64, 64), "dimensions": "auto"},
    "hcc": _SHALLOW | {"learning_rate": 0.02, "weight_decay": 2e-3, "self_training": 0.0},
    "cln": _DEEP | {"hidden": (64, 64)},
    "hetgnn": _SHALLOW
    | {"completion": "mean", "epochs": 60, "patience": 15, "label_inputs": True, "self_training": 0.0},
    "sehgnn": _SHALLOW
    | {"hidden": (256, 256), "dimensions": "auto", "label_inputs": True}
    | {"learning_rate": 0.0012, "weight_decay": 0.0, "self_training": 0.0},
}
