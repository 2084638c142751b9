"""Turning a table's column into the labels to predict, and another into the user's own split."""

import re

import numpy as np
import pandas as pd

from metascope.datasets import limits
from metascope.datasets.columns import split_cells
from metascope.datasets.mapping import Predict
from metascope.datasets.tables import Table, spelling
from metascope.errors import InputError
from metascope.graph.labels import Labels, Split

FEWEST_LABELS = 6
_PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2, "testing": 2}
_BLANKS = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?", "-"]


def read_labels(table: Table, predict: Predict, size: int, notes: list[str]) -> Labels:
    """``size`` may exceed the table's length: nodes known only from edges follow, unlabelled."""
    where = f"{table.origin}, column {predict.column!r}"
    items = split_cells(table, predict.column, "|" if predict.separator is None else predict.separator)
    blank = items.isin(_BLANKS) & ~items.isin(predict.classes)
    if blank.any():
        notes.append(
            f"{where}: {blank.sum():,} cell(s) such as {items[blank].iloc[0]!r} count as unlabelled. "
            "If that is a class, list it under classes in the mapping."
        )
        items = items[~blank]
    found = items.unique()
    limits.check(where, "classes", len(found))
    classes = [*predict.classes, *sorted(set(found) - set(predict.classes), key=_natural)]
    if not predict.classes:
        _check_spelling(table, items, classes, predict)
    if len(found) < 2:
        has = f"only the class {found[0]!r}" if len(found) else "no labels"
        raise InputError(f"{where} has {has}. Label nodes of at least two classes, or predict another column.")
    matrix = np.zeros((size, len(classes)), dtype=bool)
    matrix[table.rows.index.get_indexer(items.index), pd.Index(classes).get_indexer(pd.Index(items))] = True
    labelled = matrix.sum(axis=1) > 0
    if labelled.sum() < FEWEST_LABELS:
        raise InputError(
            f"{where} labels only {labelled.sum()} nodes: too few to split into training, validation and test. "
            f"Label at least {FEWEST_LABELS}."
        )
    multilabel = predict.multilabel or bool((matrix.sum(axis=1) > 1).any())
    split = _read_split(table, predict.split, labelled, notes) if predict.split else None
    return Labels(predict.type, tuple(classes), matrix, multilabel, split)


def _natural(name: str) -> list[str]:
    """A sort key that puts "class 2" before "class 10"."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)] + [name]


def _check_spelling(table: Table, items: pd.Series, classes: list[str], predict: Predict) -> None:
    """Refuse classes that are likely one class typed two ways, or lists with another separator."""
    seen: dict[str, str] = {}
    for name in classes:
        problem = None
        if (first := seen.setdefault(spelling(name), name)) != name:
            problem = f"the classes {name!r} and {first!r} differ only in how they are typed. Make them the same"
            problem += ", or list both under classes in the mapping."
        for mark in ";," if predict.separator is None else "":
            if mark in name and any(part.strip() in classes for part in name.split(mark)):
                problem = f'{name!r} could be one class or several. Set separator = "{mark}" or "" in the mapping.'
        if problem:
            raise table.error(items.index[items == name][0], problem)


def _read_split(table: Table, header: str, labelled: np.ndarray, notes: list[str]) -> Split:
    written = table.text(header)
    part = written.str.casefold().map(_PARTS)
    for row in written.index[written.notna() & part.isna()][:1]:
        raise table.error(row, f"{header!r} is {written[row]!r}. Write train, validation or test, or leave it empty.")
    train, validation, test = (np.flatnonzero((part == i) & labelled[: len(part)]) for i in range(3))
    if unused := labelled.sum() - len(train) - len(validation) - len(test):
        notes.append(f"{table.origin}: {unused:,} labelled nodes are in no part of the split and are not used.")
    if len(train) < 3:
        raise InputError(f"{table.origin}: {header!r} marks {len(train)} labelled nodes as train. Mark at least 3.")
    if not len(validation):
        validation = np.sort(np.random.default_rng(0).permutation(train)[: max(1, len(train) // 5)])
        train = np.setdiff1d(train, validation)
        notes.append(f"{table.origin}: no validation nodes are marked, so {len(validation):,} training nodes serve.")
    return Split(train, validation, test)
