"""What is to be predicted, and which labelled nodes train, validate and test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metascope.errors import InputError


@dataclass(frozen=True, eq=False)
class Split:
    """Positions among the nodes of the labelled type."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def part_of(self, size: int) -> pd.Series:
        """For each of ``size`` nodes "train", "validation" or "test", and NA for the others."""
        parts = np.full(size, None)
        for part, nodes in vars(self).items():
            parts[nodes] = part
        return pd.Series(parts, dtype="str")


@dataclass(frozen=True, eq=False)
class Labels:
    """``matrix[i, c]`` is True where node ``i`` has class ``c``; an unlabelled node's row is all False.

    ``given_split`` is the user's own split, if the data came with one.
    """

    node_type: str
    classes: tuple[str, ...]
    matrix: np.ndarray
    multilabel: bool = False
    given_split: Split | None = None

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.matrix.any(axis=1))

    def as_text(self, matrix: np.ndarray, separator: str = "|") -> pd.Series:
        """The class names in each row of a matrix like ``self.matrix``, and NA where it has none."""
        packed = np.ascontiguousarray(np.packbits(matrix, axis=1))
        _, first, kind = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
        names = [separator.join(np.array(self.classes)[matrix[row]]) or None for row in first]
        return pd.Series(pd.array(names, dtype="str").take(kind))

    def split(self, *, train: float = 0.1, validation: float = 0.1, seed: int = 0) -> Split:
        """The user's own split, or else a random one.

        A size below 1 is a share of the labelled nodes, any other a number of nodes. The rest
        are test nodes. The draw does not look at classes, so test labels cannot sway training.
        """
        if self.given_split is not None:
            return self.given_split
        nodes = np.random.default_rng(seed).permutation(self.labelled)
        first, second = (max(2, round(size * len(nodes))) if size < 1 else round(size) for size in (train, validation))
        if first < 2 or second < 1 or first + second >= len(nodes):
            raise InputError(
                f"{len(nodes):,} labelled {self.node_type} nodes cannot be split into {first:,} for training "
                f"(at least 2), {second:,} for validation (at least 1) and some for testing. "
                "Label more nodes, or change the sizes of the split."
            )
        return Split(*(np.sort(part) for part in np.split(nodes, [first, first + second])))
