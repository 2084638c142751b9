"""Every score's name in tables, its title for people, and how it is written."""

import math
from typing import NamedTuple


class Score(NamedTuple):
    title: str
    higher_is_better: bool = True
    in_percent: bool = True


SCORES = {
    "micro_f1": Score("Micro-F1"),
    "macro_f1": Score("Macro-F1"),
    "accuracy": Score("Accuracy"),
    "roc_auc": Score("ROC AUC"),
    "average_precision": Score("Average precision"),
    "mae": Score("MAE", higher_is_better=False, in_percent=False),
    "rmse": Score("RMSE", higher_is_better=False, in_percent=False),
    "r2": Score("R²", in_percent=False),
}


def score_text(name: str, value: float, sign: str = "") -> str:
    if math.isnan(value):
        return "n/a"
    return f"{100 * value:{sign}z.1f}" if SCORES[name].in_percent else f"{value:{sign}z,.{_decimals(value)}f}"


def gain_text(name: str, value: float) -> str:
    return score_text(name, value, "+")


def _decimals(value: float) -> int:
    """For about four digits."""
    return max(0, 3 - max(-3, math.floor(math.log10(abs(value))))) if value else 0
