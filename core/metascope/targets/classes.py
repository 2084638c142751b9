"""Targets that are classes: one of many, one of two, or several at once."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, log_softmax, softmax

from metascope.errors import InputError
from metascope.graph.splits import Split
from metascope.targets import metrics
from metascope.targets.base import Decoding, Target

if TYPE_CHECKING:
    from torch import Tensor

GUESS_TEMPERATURE = 0.5
RARE = 0.4
"""A class is rare if it has less than this share of the average class's nodes."""
OFFSET_PENALTY, SLOPE_PENALTY = 1.0, 2.0
"""Priors of the calibration, in units of one node's loss. They matter only with few validation nodes."""
DRIFT = 4
"""A class whose share differs by so many standard errors between two parts of a split was not dealt out at random."""


@dataclass(frozen=True)
class Classes(Target):
    """Each node has one class."""

    def check_training(self, rows: np.ndarray) -> None:
        if self.labels.matrix[rows].any(axis=0).sum() < 2:
            raise InputError(f"The {len(rows)} training nodes all have one class. Train on a larger share.")

    def errors(self, logits: "Tensor", wanted: "Tensor", class_weights: "Tensor") -> "Tensor":
        weighted = wanted * class_weights
        return weighted.sum(dim=-1) * logits.logsumexp(dim=-1) - (weighted * logits).sum(dim=-1)

    def drifts(self, split: Split) -> bool:
        train, validation = self.labels.matrix[split.train], self.labels.matrix[split.validation]
        shares = (train.sum(axis=0) + validation.sum(axis=0)) / (len(train) + len(validation))
        error = np.sqrt(shares * (1 - shares) * (1 / len(train) + 1 / len(validation)))
        gaps = abs(train.mean(axis=0) - validation.mean(axis=0))
        return self.labels.times is not None or bool((gaps > DRIFT * error).any())

    def expected(self, logits: "Tensor") -> "Tensor":
        return logits.softmax(dim=-1)

    def _logits_of(self, chances: "Tensor") -> "Tensor":
        return chances.clamp(min=1e-5).log()

    def sharpened(self, chances: "Tensor", prior: "Tensor") -> "Tensor":
        """The classes keep their shares."""
        guesses = self.expected(self._logits_of(chances) / GUESS_TEMPERATURE)
        guesses = guesses * prior / guesses.mean(dim=0)
        return guesses / guesses.sum(dim=1, keepdim=True)

    def calibrate(self, logits: np.ndarray, truth: np.ndarray, class_weights: np.ndarray) -> Decoding:
        """One slope and an offset per class, by maximum likelihood. The offsets start by undoing the class weights."""
        from scipy.optimize import minimize

        unweighted = logits - np.log(class_weights)

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            log_slope, offsets = point[0], point[1:]
            scaled = np.exp(log_slope) * unweighted
            misses = self.estimates(scaled + offsets, Decoding()) - truth
            prior = SLOPE_PENALTY * log_slope**2 / 2 + OFFSET_PENALTY * offsets @ offsets / 2
            slope = (misses * scaled).sum() + SLOPE_PENALTY * log_slope
            gradient = np.r_[slope, misses.sum(axis=0) + OFFSET_PENALTY * offsets]
            return prior - self._log_likelihood(scaled + offsets, truth), gradient

        start = np.zeros(1 + self.outputs)
        # L-BFGS-B would wake the BLAS threads, which then spin on the cores that the next epoch needs.
        log_slope, *offsets = minimize(loss, start, jac=True, method="TNC", options={"maxfun": 2000}).x
        shifts = offsets - np.exp(log_slope) * np.log(class_weights)
        decoding = Decoding(float(np.exp(-log_slope)), tuple(shifts.tolist()))
        return decoding._replace(threshold=self.threshold(self.estimates(logits, decoding), truth))

    def _log_likelihood(self, logits: np.ndarray, truth: np.ndarray) -> float:
        return log_softmax(logits, axis=1)[truth].sum()

    def estimates(self, logits: np.ndarray, decoding: Decoding) -> np.ndarray:
        return softmax(_calibrated(logits, decoding), axis=-1)

    def decide(self, chances: np.ndarray, threshold: float | None) -> np.ndarray:
        return chances.argmax(axis=1)[:, None] == np.arange(self.outputs)

    def describe(self, chances: np.ndarray, decisions: np.ndarray) -> dict[str, Any]:
        truth = self.labels.matrix
        return {
            "predicted": self.labels.as_text(decisions),
            "confidence": (chances * decisions).max(axis=1),
            "label": self.labels.as_text(truth),
            "correct": pd.Series((truth == decisions).all(axis=1), dtype="boolean").where(truth.sum(axis=1) > 0),
        }

    def direction(self, output: int) -> np.ndarray:
        """A class's logit less the mean logit, since only differences count."""
        return (np.arange(self.outputs) == output) - 1 / self.outputs

    def scores(self, truth: np.ndarray, chances: np.ndarray, decisions: np.ndarray) -> dict[str, float]:
        return metrics.f1_scores(truth, decisions) | {"accuracy": metrics.accuracy(truth, decisions)}

    def lead_score(self, usual: np.ndarray) -> str:
        """Micro-F1 hides a rare class."""
        return "macro_f1" if usual[usual > 0].min() < RARE * usual.mean() else "micro_f1"

    def by_class(self, truth: np.ndarray, decisions: np.ndarray) -> pd.DataFrame:
        index = pd.Index(self.labels.classes, name="class")
        hits, nodes, called = (pd.Series(each.sum(axis=0), index) for each in (truth & decisions, truth, decisions))
        scores = {"precision": hits / called, "recall": hits / nodes, "f1": 2 * hits / (nodes + called)}
        return pd.DataFrame({"nodes": nodes, "predicted": called} | scores)


@dataclass(frozen=True)
class TwoClasses(Classes):
    """The ``positive`` class is predicted wherever its probability passes a threshold."""

    positive: int = 1

    def threshold(self, chances: np.ndarray, truth: np.ndarray) -> float:
        """Where Macro-F1 is best if the probabilities are right. At one half, a rare class would never be predicted."""
        return metrics.balanced_threshold(chances[:, self.positive])

    def decide(self, chances: np.ndarray, threshold: float | None) -> np.ndarray:
        above = chances[:, self.positive] > (0.5 if threshold is None else threshold)
        return above[:, None] == (np.arange(2) == self.positive)

    def scores(self, truth: np.ndarray, chances: np.ndarray, decisions: np.ndarray) -> dict[str, float]:
        ranking = metrics.ranking_scores(truth[:, self.positive], chances[:, self.positive])
        return super().scores(truth, chances, decisions) | ranking

    def lead_score(self, usual: np.ndarray) -> str:
        return "average_precision" if usual.min() < RARE * usual.mean() else "roc_auc"

    def curve(self, truth: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
        """A row counts the nodes whose probability is at least its threshold."""
        positive = truth[:, self.positive]
        thresholds, hits, false = metrics.threshold_curve(positive, chances[:, self.positive])
        table = pd.DataFrame({"threshold": thresholds, "found": hits, "false_alarms": false, "missed": hits[-1] - hits})
        return table.assign(
            precision=hits / (hits + false),
            recall=hits / max(1, hits[-1]),
            false_positive_rate=false / max(1, false[-1]),
        )


@dataclass(frozen=True)
class SeveralClasses(Classes):
    """Each node has one class or more, and each class has a probability of its own."""

    def errors(self, logits: "Tensor", wanted: "Tensor", class_weights: "Tensor") -> "Tensor":
        """Half the binary cross-entropy, with the weights on the classes that a node has."""
        missed = (-logits).logaddexp(logits.new_zeros(()))
        return ((class_weights * wanted + 1 - wanted) * missed + (1 - wanted) * logits).sum(dim=-1) / 2

    def expected(self, logits: "Tensor") -> "Tensor":
        return logits.sigmoid()

    def _logits_of(self, chances: "Tensor") -> "Tensor":
        return chances.logit(1e-5)

    def sharpened(self, chances: "Tensor", prior: "Tensor") -> "Tensor":
        return self.expected(self._logits_of(chances) / GUESS_TEMPERATURE)

    def _log_likelihood(self, logits: np.ndarray, truth: np.ndarray) -> float:
        return log_expit(np.where(truth, logits, -logits)).sum()

    def estimates(self, logits: np.ndarray, decoding: Decoding) -> np.ndarray:
        return expit(_calibrated(logits, decoding))

    def threshold(self, chances: np.ndarray, truth: np.ndarray) -> float:
        return metrics.best_threshold(truth, chances)

    def decide(self, chances: np.ndarray, threshold: float | None) -> np.ndarray:
        """The likeliest class, and every other above the threshold."""
        return super().decide(chances, None) | (chances > (0.5 if threshold is None else threshold))

    def direction(self, output: int) -> np.ndarray:
        return 1.0 * (np.arange(self.outputs) == output)


def _calibrated(logits: np.ndarray, decoding: Decoding) -> np.ndarray:
    return logits / decoding.temperature + np.array(decoding.offsets or 0, dtype=logits.dtype)
