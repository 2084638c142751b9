"""The record of one training run. It needs neither PyTorch nor the graph to be read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metascope.errors import InputError
from metascope.graph.graph import Graph
from metascope.runs.predictions import Predictions
from metascope.runs.scorecard import Scorecard, scorecard


class ModelState(NamedTuple):
    """A ``StoredModel`` as JSON and arrays."""

    record: dict[str, Any]
    arrays: Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Run(Predictions):
    history: pd.DataFrame
    attention_history: pd.DataFrame
    sampler: pd.DataFrame
    model: ModelState | None
    """What ``predict`` and ``explain`` apply. A baseline has none, nor has a run in format 1 or 2."""
    graph: Graph | None = None
    """Needed only to look behind a prediction or a completion."""

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {score:.3f}" for name, score in self.scores.items())
        return f"<Run of {self.settings.model} on {self.summary.dataset!r}, {self.summary.split_text}: {scores}>"

    @property
    def scores(self) -> dict[str, float]:
        return self.summary.scores

    @cached_property
    def scorecard(self) -> Scorecard:
        return scorecard(self)

    def trained_on(self, graph: Graph) -> bool:
        """Whether this is the run's graph, unchanged. Its fingerprint leaves out the nodes' names."""
        same = graph.fingerprint == self.summary.fingerprint
        return same and all(nodes.names.equals(graph.nodes[t].names) for t, nodes in self.nodes.items())

    @cached_property
    def has_graph(self) -> bool:
        return self.graph is not None and self.trained_on(self.graph)

    def require_graph(self) -> Graph:
        if self.graph is None or not self.has_graph:
            raise InputError(f"This needs {self.summary.dataset!r} exactly as it was when the run was trained.")
        return self.graph

    @cached_property
    def embeddings(self) -> pd.DataFrame:
        return pd.DataFrame(self.arrays["embeddings"], self.ids)

    def sample(self, node_type: str, *, first: bool = False) -> list[np.ndarray]:
        """The completed nodes of a type and, for each, the sampled nodes, their heuristics and their attention."""
        prefix = f"sample {list(self.nodes).index(node_type)} {'first' if first else 'kept'}"
        return [self.arrays[f"{prefix} {part}"] for part in ("centres", "nodes", "sources", "attention")]

    def attention_over_epochs(self, node: str) -> pd.DataFrame:
        """One node's attention at epochs 4, 10, every twentieth, and the best."""
        row, prefix = self.position(node), "attention at "
        found = {int(key.removeprefix(prefix)): a[row] for key, a in self.arrays.items() if key.startswith(prefix)}
        found[self.summary.best_epoch] = self.arrays[self.summary.layers[-1].key][row]
        frame = pd.DataFrame(
            np.array(list(found.values()), dtype=np.float32), pd.Index(found, name="epoch"), self.slots_of(row)
        )
        return frame.sort_index()
