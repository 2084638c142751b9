"""From logits to decisions, and from decisions to F1."""

import numpy as np
from scipy.special import expit, softmax


def probabilities(logits: np.ndarray, multilabel: bool) -> np.ndarray:
    return expit(logits) if multilabel else softmax(logits, axis=-1)


def decide(chances: np.ndarray, threshold: float | None) -> np.ndarray:
    """The likeliest class of each node and, given a threshold, every class above it."""
    chosen = np.zeros(chances.shape, dtype=bool) if threshold is None else chances > threshold
    chosen[np.arange(len(chances)), chances.argmax(axis=1)] = True
    return chosen


def f1_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """As in scikit-learn, the macro mean leaves out classes that neither occur nor are predicted."""
    hits, sizes = 2 * (truth & predicted).sum(axis=0), truth.sum(axis=0) + predicted.sum(axis=0)
    if not sizes.any():
        return {"micro_f1": np.nan, "macro_f1": np.nan}
    return {"micro_f1": float(hits.sum() / sizes.sum()), "macro_f1": float((hits[sizes > 0] / sizes[sizes > 0]).mean())}


def best_threshold(truth: np.ndarray, chances: np.ndarray) -> float:
    """The one threshold for all classes with the best Micro-F1, had no node been forced to have a class."""
    order = np.argsort(-chances, axis=None)
    f1 = truth.ravel()[order].cumsum() / (truth.sum() + np.arange(1, truth.size + 1))
    near_best = np.flatnonzero(f1 >= 0.99 * f1.max())  # the middle of the plateau is steadier than its peak
    return float(chances.ravel()[order[near_best[len(near_best) // 2]]])


def brier(truth: np.ndarray, chances: np.ndarray) -> float:
    """The validation loss. Unlike cross-entropy, it is not ruled by a few confident mistakes."""
    return float(np.square(chances - truth).sum(axis=1).mean())


def best_temperature(truth: np.ndarray, logits: np.ndarray, multilabel: bool) -> float:
    """What to divide logits by, so that confidence matches how often the model is right."""
    return min(np.geomspace(0.5, 4, 13), key=lambda t: brier(truth, probabilities(logits / t, multilabel))).item()
