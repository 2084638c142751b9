"""What every kind of target must provide. Losses use only a tensor's own methods, so PyTorch is never imported."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from metascope.graph.labels import Labels
from metascope.graph.splits import Split

if TYPE_CHECKING:
    from torch import Tensor

MAX_CODE = 48


class Decoding(NamedTuple):
    """Estimates come from ``logits / temperature + offsets``, and decisions from those and the ``threshold``."""

    temperature: float = 1.0
    offsets: tuple[float, ...] = ()
    threshold: float | None = None


@dataclass(frozen=True)
class Target:
    """``truth`` and ``decisions`` are rows like those of ``labels.matrix``. Estimates are probabilities, or numbers."""

    labels: Labels
    positive: int | None = None

    @property
    def outputs(self) -> int:
        return len(self.labels.classes)

    @property
    def code(self) -> np.ndarray:
        """A row for each class, by which labels pass over the graph: one-hot, or for very many a shorter random one."""
        if self.outputs <= MAX_CODE:
            return np.eye(self.outputs, dtype=np.float32)
        return np.random.default_rng(0).choice([-1, 1], (self.outputs, MAX_CODE)).astype(np.float32) / MAX_CODE**0.5

    @property
    def is_one_hot(self) -> bool:
        return 1 < self.outputs <= MAX_CODE

    def wanted(self, rows: np.ndarray) -> np.ndarray:
        """These nodes' labels, as the loss takes them."""
        return self.labels.matrix[rows].astype(np.float32)

    def coded(self, rows: np.ndarray) -> np.ndarray:
        return self.labels.matrix[rows] @ self.code

    def check_training(self, rows: np.ndarray) -> None:
        """Raise an ``InputError`` if there is nothing to learn from the labels at ``rows``."""

    def drifts(self, split: Split) -> bool:
        """Whether the classes' shares may differ between training and validation nodes, by more than chance."""
        return False

    # Training

    alone: float = 0.5
    """Weight of the loss on each slot's own prediction."""
    guesses: bool = True
    """Whether the model's own guesses can be sharpened, for self-training."""
    history_scores: tuple[str, str] = ("micro_f1", "macro_f1")

    def class_weights(self, prior: "Tensor", balance: float) -> "Tensor":
        """At a ``balance`` of 0 all nodes weigh the same, and at 1 all classes."""
        weights = (prior + 1e-3) ** -balance
        return weights * prior.sum() / (weights * prior).sum()

    def errors(self, logits: "Tensor", wanted: "Tensor", class_weights: "Tensor") -> "Tensor":
        """The loss of each row."""
        raise NotImplementedError

    def expected(self, logits: "Tensor") -> "Tensor":
        """What the logits say, in the form of ``wanted``."""
        raise NotImplementedError

    def sharpened(self, chances: "Tensor", prior: "Tensor") -> "Tensor":
        """More confident guesses, for self-training."""
        raise NotImplementedError

    # Decoding

    def calibrate(self, logits: np.ndarray, truth: np.ndarray, class_weights: np.ndarray) -> Decoding:
        """From validation nodes, for a model that was trained with these ``class_weights``."""
        raise NotImplementedError

    @property
    def uncalibrated(self) -> Decoding:
        return Decoding()

    def estimates(self, logits: np.ndarray, decoding: Decoding) -> np.ndarray:
        raise NotImplementedError

    def threshold(self, chances: np.ndarray, truth: np.ndarray) -> float | None:
        return None

    def decide(self, chances: np.ndarray, threshold: float | None) -> np.ndarray:
        raise NotImplementedError

    def chosen(self, chances: np.ndarray, threshold: float | None) -> np.ndarray:
        """For each node, the likeliest of its predicted classes."""
        return (chances * self.decide(chances, threshold)).argmax(axis=1)

    def describe(self, chances: np.ndarray, decisions: np.ndarray) -> dict[str, Any]:
        """The columns of a table of predictions, for all nodes."""
        raise NotImplementedError

    # Explaining

    def groups(self, decisions: np.ndarray) -> dict[int, np.ndarray]:
        """For each output, the nodes whose reasons are summed up for it."""
        return {output: rows for output in range(self.outputs) if len(rows := np.flatnonzero(decisions[:, output]))}

    def direction(self, output: int) -> np.ndarray:
        """The weights of the logits in the score that an explanation of this output breaks down."""
        raise NotImplementedError

    # Scoring

    def scores(self, truth: np.ndarray, chances: np.ndarray, decisions: np.ndarray) -> dict[str, float]:
        raise NotImplementedError

    def guess_scores(self, train: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        """Those of giving every node the mean training label."""
        usual = np.tile(self.labels.matrix[train].mean(axis=0), (len(truth), 1))
        return self.scores(truth, usual, self.decide(usual, None))

    def hit_rate(self, truth: np.ndarray, estimates: np.ndarray) -> float:
        """A rough score from 0 to 1, for suggestions: how often the likeliest class is one of a node's."""
        return float(truth[np.arange(len(truth)), estimates.argmax(axis=1)].mean())

    def lead_score(self, usual: np.ndarray) -> str:
        """The score that suits the ``usual`` row of training labels."""
        raise NotImplementedError

    def by_class(self, truth: np.ndarray, decisions: np.ndarray) -> pd.DataFrame | None:
        return None

    def curve(self, truth: np.ndarray, chances: np.ndarray) -> pd.DataFrame | None:
        """What each threshold would give, where there is one to choose."""
        return None
