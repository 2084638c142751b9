"""Scores of decisions and probabilities. Each is NaN where the nodes cannot give it."""

import numpy as np


def f1_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """As in scikit-learn, the macro mean leaves out classes that neither occur nor are predicted."""
    hits, sizes = 2 * (truth & predicted).sum(axis=0), truth.sum(axis=0) + predicted.sum(axis=0)
    if not sizes.any():
        return {"micro_f1": np.nan, "macro_f1": np.nan}
    return {"micro_f1": float(hits.sum() / sizes.sum()), "macro_f1": float((hits[sizes > 0] / sizes[sizes > 0]).mean())}


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The share of nodes whose classes are all right."""
    return float((truth == predicted).all(axis=1).mean()) if len(truth) else np.nan


def threshold_curve(positive: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct chance from the highest down, and the true and false positives among the nodes that reach it."""
    order = np.argsort(-chances)
    last = np.flatnonzero(np.diff(chances[order], append=-np.inf))
    hits = positive[order].cumsum()[last]
    return chances[order][last], hits, 1 + last - hits


def ranking_scores(positive: np.ndarray, chances: np.ndarray) -> dict[str, float]:
    """Written out, since importing scikit-learn's takes longer than many a run."""
    if positive.all() or not positive.any():
        return {"roc_auc": np.nan, "average_precision": np.nan}
    _, hits, false = threshold_curve(positive, chances)
    return {
        "roc_auc": float(np.trapezoid(np.r_[0, hits / hits[-1]], np.r_[0, false / false[-1]])),
        "average_precision": float(np.diff(hits, prepend=0) @ (hits / (hits + false)) / hits[-1]),
    }


def best_threshold(truth: np.ndarray, chances: np.ndarray) -> float:
    """The one threshold for all classes with the best Micro-F1, had no node been forced to have a class."""
    order = np.argsort(-chances, axis=None)
    f1 = truth.ravel()[order].cumsum() / (truth.sum() + np.arange(1, truth.size + 1))
    near_best = np.flatnonzero(f1 >= 0.99 * f1.max())  # the middle of the plateau is steadier than its peak
    return float(chances.ravel()[order[near_best[len(near_best) // 2]]])


def balanced_threshold(chances: np.ndarray) -> float:
    """The threshold with the best expected Macro-F1 of two classes; among equals, the nearest to one half."""
    tried = np.linspace(0.5, 0.02, 49)
    ordered = np.sort(chances).astype(float)
    passed_over = np.searchsorted(ordered, tried, side="right")
    called, expected, missed = len(ordered) - passed_over, ordered.sum(), np.r_[0, ordered.cumsum()][passed_over]
    positive = 2 * (expected - missed) / (called + expected + 1e-9)
    negative = 2 * (passed_over - missed) / (passed_over + len(ordered) - expected + 1e-9)
    return round(float(tried[(positive + negative).argmax()]), 2)


def brier(truth: np.ndarray, chances: np.ndarray) -> float:
    """The validation loss. Unlike cross-entropy, it is not ruled by a few confident mistakes."""
    return float(np.square(chances - truth).sum(axis=1).mean())
