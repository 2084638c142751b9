"""Blocks that are weighted means of a signal: reduced attributes, and evidence about the classes."""

from typing import ClassVar, Literal, Self

import numpy as np
import torch
from scipy import sparse

from metascope.features.blocks import Block, Reading, RowIndex
from metascope.features.evidence import FLOOR
from metascope.features.ledger import Ledger
from metascope.features.reach import Fill, Weights
from metascope.features.reduction import Evening
from metascope.features.scene import Scene, SignalName
from metascope.features.slots import LABELS, PLACE, SPREAD_LABELS
from metascope.fitted import NOTHING, Array
from metascope.graph.attributes import as_words
from metascope.matching.aggregation import Bags

INPUT_SIZE = 3.0
"""The typical length of a block."""
FITTED_ROWS = 2048


class _Linear(Block):
    signal: SignalName
    size: float

    @property
    def _columns(self) -> int | None:
        return None

    def gather(self, scene: Scene, fill: Fill | None = None) -> torch.Tensor:
        return self.reach.mean(scene, self.signal, self._columns, fill)

    def _sample(self, scene: Scene, raw: torch.Tensor) -> torch.Tensor:
        """Rows to fit on. Training nodes may be too few, but for dated targets the others lie in the future."""
        if scene.graph.dated:
            return raw[scene.fitted_rows(self.reach.node_type, FITTED_ROWS)]
        return raw[:: max(1, len(raw) // FITTED_ROWS)]


def _mixed(weights: Weights, values: torch.Tensor) -> torch.Tensor:
    """``weights @ values``. The values may be some columns of a large matrix, not worth copying for a role."""
    if isinstance(weights, np.ndarray):
        return torch.from_numpy(weights) @ values
    if weights.nnz < len(values):
        values = values[weights.indices]
        weights = sparse.csr_array(
            (weights.data, np.arange(weights.nnz), weights.indptr), (weights.shape[0], weights.nnz)
        )
    return Bags.of(weights) @ values.contiguous()


def _length(rows: torch.Tensor) -> torch.Tensor:
    return rows.square().sum(dim=-1).mean(dim=0).sqrt().clamp(min=0.01)


class Mean(_Linear):
    """The first ``dimensions`` of the reduced attributes, or of the topology. If ``even``, rows get a common length."""

    kind: Literal["mean"] = "mean"
    reads: ClassVar[frozenset[Reading]] = frozenset({"structure", "columns"})
    dimensions: int
    even: bool
    evening: Evening | None = None
    gain: float = 1

    @property
    def width(self) -> int:
        return self.dimensions

    @property
    def space(self) -> str:
        return self.signal

    @property
    def _columns(self) -> int:
        return self.dimensions

    def gather_rows(self, scene: Scene, rows: np.ndarray) -> torch.Tensor:
        return _mixed(self.reach.weights(scene, rows), scene.signal(self.signal, self.dimensions))

    def fit(self, scene: Scene, raw: torch.Tensor) -> Self:
        if not self.even:
            return self.but(gain=self.size)
        sample = self._sample(scene, raw)
        sample = sample[sample.any(dim=1)] if sample.any() else sample
        evening = Evening.fit(sample, 1 / 10)
        return self.but(evening=evening, gain=self.size / _length(evening.transform(sample)).item())

    def transform(self, scene: Scene, raw: torch.Tensor, rows: RowIndex) -> torch.Tensor:
        return (self.evening.transform(raw) if self.evening else raw) * self.gain

    def account(self, ledger: Ledger, raw: torch.Tensor, gradient: np.ndarray) -> None:
        """A row's length is held as it is, which makes the block a sum over nodes and their terms."""
        scene, reach = ledger.scene, self.reach
        effects = gradient * self.gain * (self.evening.factors(raw).numpy() if self.evening else 1)
        values = scene.signal(self.signal, self.dimensions)
        ledger.add_holders(reach, lambda holders: _mixed(holders, values).numpy() @ effects[0])
        if self.signal == "topology":
            ledger.add(reach, reach.types_read(scene)[0], PLACE, "rest", (raw.numpy() * effects).sum(axis=1))
            return
        weights = reach.weights(scene, ledger.rows) @ sparse.diags_array(scene.attributes.factors)
        ledger.add_terms(reach, weights, effects @ scene.signals.reduction.basis[:, : self.dimensions].T, centred=True)


class _Evidence(_Linear):
    """The evidence for each class over its amount, so that a little evidence says little.

    Each view has its own floor and gain: one for all would let a label reach its own node through the scale.
    """

    floors: Array = NOTHING
    gains: Array = NOTHING
    code: int = 0

    @property
    def width(self) -> int:
        return self.code

    @property
    def space(self) -> str:
        return "classes"

    def gather_rows(self, scene: Scene, rows: np.ndarray) -> torch.Tensor:
        """Only the view that each row reads is filled in."""
        weights, views = self.reach.weights(scene, rows), scene.reads(self.signal)[rows]
        raw = torch.zeros(len(rows), len(self.gains), self.code + 1)
        for view in np.unique(views).tolist():
            readers = np.flatnonzero(views == view)
            raw[readers, view] = _mixed(weights[readers], scene.view(self.signal, view))
        return raw.flatten(1)

    def fit(self, scene: Scene, raw: torch.Tensor) -> Self:
        views = scene.signal(self.signal).shape[1]
        sample = self._sample(scene, raw).unflatten(1, (views, -1))
        amounts = sample[..., -1:].abs()
        reached = (amounts > 1e-4 * amounts.mean(dim=0)).float().mean(dim=0).clamp(min=1e-3)
        floors = amounts.mean(dim=0) / reached * FLOOR + 1e-20
        lengths = (_length(sample[..., :-1] / (amounts + floors)) / reached[:, 0].sqrt()).clamp(min=0.01)
        return self.but(floors=floors[:, 0].numpy(), gains=(self.size / lengths).numpy(), code=sample.shape[2] - 1)

    def transform(self, scene: Scene, raw: torch.Tensor, rows: RowIndex) -> torch.Tensor:
        evidence, factors = self._read(scene, raw, rows)
        return evidence[:, :-1] * factors

    def _effects(self, ledger: Ledger, raw: torch.Tensor, gradient: np.ndarray) -> np.ndarray:
        """Of a unit of evidence for each class, with its amount held as it is. Members are entered too."""
        scene = ledger.scene
        effects = gradient * self._read(scene, raw, ledger.rows)[1].numpy()
        values = scene.view(self.signal, int(scene.reads(self.signal)[ledger.rows[0]]))
        ledger.add_holders(self.reach, lambda holders: _mixed(holders, values).numpy()[:, :-1] @ effects[0])
        return effects

    def _read(self, scene: Scene, raw: torch.Tensor, rows: RowIndex) -> tuple[torch.Tensor, torch.Tensor]:
        """Each row's own view, and what it is multiplied by."""
        view = scene.reads(self.signal)[rows]
        evidence = raw.unflatten(1, (len(self.gains), -1))[np.arange(len(view)), view]
        gains, floors = (raw.new_tensor(values[view, None]) for values in (self.gains, self.floors))
        return evidence, gains / (evidence[:, -1:].abs() + floors)


class TermLabels(_Evidence):
    """What other nodes' labels said, in training, about the words and levels that it reads."""

    kind: Literal["term labels"] = "term labels"
    reads: ClassVar[frozenset[Reading]] = frozenset({"structure", "columns", "fitted labels"})
    signal: SignalName = "terms"

    def account(self, ledger: Ledger, raw: torch.Tensor, gradient: np.ndarray) -> None:
        scene, effects = ledger.scene, self._effects(ledger, raw, gradient)
        assert scene.signals.labels and scene.signals.labels.terms
        table, views = scene.signals.labels.terms.table, scene.reads(self.signal)[ledger.rows]
        of_terms = np.stack([table[:, view, :-1] @ effect for view, effect in zip(views, effects, strict=True)])
        ledger.add_terms(self.reach, self.reach.weights(scene, ledger.rows), of_terms, centred=False)


class NodeLabels(_Evidence):
    """The labels on and around the nodes that it reads."""

    kind: Literal["node labels"] = "node labels"
    reads: ClassVar[frozenset[Reading]] = frozenset({"structure", "labels"})

    def account(self, ledger: Ledger, raw: torch.Tensor, gradient: np.ndarray) -> None:
        scene, effects, labels = ledger.scene, self._effects(ledger, raw, gradient), ledger.scene.signals.labels
        assert labels is not None
        evidence, code = self._read(scene, raw, ledger.rows)[0].numpy(), np.linalg.pinv(labels.code).T[ledger.outputs]
        usual = code @ labels.crossing.centres[-1]
        means = usual + (evidence[:, :-1] * code).sum(axis=1) / np.maximum(evidence[:, -1], 1e-20)
        written = as_words if scene.graph.require_labels().numeric else lambda share: f"{min(max(share, 0), 1):.0%}"
        texts = (list(map(written, each)) for each in (means, usual))
        contribution = (evidence[:, :-1] * effects).sum(axis=1)
        ledger.add(
            self.reach,
            self.reach.types_read(scene)[0],
            LABELS if self.signal == "labels" else SPREAD_LABELS,
            "labels",
            contribution,
            next(texts),
            usual=next(texts),
        )
