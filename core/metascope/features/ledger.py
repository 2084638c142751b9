"""Where each slot's contribution to a few nodes' scores comes from: which column, word or neighbour."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from metascope.features.reach import Reach, Role, Weights
from metascope.features.scene import Scene
from metascope.features.slots import INSTANCES
from metascope.features.strongest import strongest_in_rows

Measure = Literal[
    "word",
    "level",
    "value",
    "mean",
    "sum",
    "largest",
    "smallest",
    "instances",
    "latest",
    "earliest",
    "number",
    "labels",
    "blend",
    "rest",
    "remainder",
]
"""What an entry is about. "latest", "earliest" and "number" are of a dated role's members, the first two in days.
A "blend" is a narrow column as the reduced attributes hold it, and "rest" is all of
a wide column that has no entry of its own."""
SUBJECT = ["slot", "role", "when", "row", "node_type", "column"]
FIELDS = [*SUBJECT, "measure", "value", "amount", "usual", "contribution"]
NUMERIC = {"slot": int, "row": int, "contribution": float}
Entries = tuple[Any, ...]
"""For each of the ``FIELDS`` in turn, an array or one value for all."""
MOST_TERMS = 12
"""For each node and role, so many words and levels get an entry."""


class Reader(NamedTuple):
    slot: int
    role: str = ""
    when: str = ""


class Ledger:
    """``rows`` are target nodes, and ``outputs`` the class that is explained for each.

    Entries are kept as arrays until all slots are in: a table for each would take longer than all the rest.
    """

    def __init__(self, scene: Scene, rows: np.ndarray, outputs: np.ndarray) -> None:
        self.scene, self.rows, self.outputs = scene, rows, outputs
        self.members: dict[tuple[int, int], pd.Series] = {}
        """By metagraph and role, each member's contribution. Kept only when one node is explained."""
        self.slot = 0
        """The number of the slot that is being entered."""
        self._entries: list[Entries] = []
        self._terms: dict[Reader, list[sparse.csr_array]] = defaultdict(list)

    def add(
        self,
        reach: Reach,
        node_type: str,
        column: str,
        measure: Measure,
        contribution: np.ndarray,
        value: Sequence[str] | str = "",
        amount: Sequence[str] | str = "",
        usual: Sequence[str] | str = "",
    ) -> None:
        """One entry for each row. ``amount`` says how much of the value the node has, and ``usual`` is for contrast."""
        subject = *self._reader(reach), np.arange(len(self.rows)), node_type, column
        self._entries.append((*subject, measure, value, amount, usual, contribution))

    def add_instances(self, reach: Role, contribution: np.ndarray, usual: str = "") -> None:
        counts = self.scene.fields[reach.metagraph].counts.to_numpy(dtype=float)[self.rows]
        texts = [f"{count:,.0f}" for count in counts]
        self.add(reach.but(roles=()), "", INSTANCES, "instances", contribution, texts, usual=usual)

    def without_number(
        self, reach: Role, contribution: np.ndarray, total: np.ndarray, by_number: np.ndarray, usual: np.ndarray | float
    ) -> np.ndarray:
        """A sum also tells how many there are. That part goes to the instances, and the rest is returned.

        ``by_number`` is what the ``total`` would be for as many members, all of the usual kind.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.nan_to_num((by_number - usual) / (total - usual)).clip(0, 1)
        self.add_instances(reach, (contribution * share).reshape(len(self.rows), -1).sum(axis=1))
        return contribution * (1 - share)

    def add_terms(self, reach: Reach, weights: Weights, effects: np.ndarray, centred: bool) -> None:
        """Each row reads the nodes with these ``weights``, and a unit of each term has these ``effects`` on it."""
        attributes, vocabulary = self.scene.attributes, self.scene.vocabulary
        self._terms[self._reader(reach)].append(sparse.csr_array((weights @ attributes.terms) * effects))
        if centred:
            read = {t: weights[:, span] @ attributes.present[span] for t, span in self.scene.graph.spans.items()}
            usual = (effects * vocabulary.usual) @ vocabulary.of_column
            for (node_type, column, measure), effect in zip(vocabulary.columns, usual.T, strict=True):
                if read[node_type].any():
                    self.add(reach, node_type, column, measure, -read[node_type] * effect)

    def add_members(self, reach: Reach, contribution: Callable[[str, sparse.csr_array], np.ndarray]) -> None:
        """``contribution`` gets a role's node type and its row of D^-1 A_k, and answers for each entry."""
        if not isinstance(reach, Role) or len(self.rows) != 1:
            return
        for role, node_type in zip(reach.roles, reach.types_read(self.scene), strict=True):
            shares, key = reach.shares(self.scene, role, self.rows), (reach.metagraph, role)
            found = pd.Series(contribution(node_type, shares), shares.indices, dtype=float)
            self.members[key] = self.members[key].add(found, fill_value=0) if key in self.members else found

    def add_holders(self, reach: Reach, score: Callable[[sparse.csr_array], np.ndarray]) -> None:
        """For a linear block. ``score`` gets, for each member, the weights of the nodes whose values it holds."""

        def contribution(node_type: str, shares: sparse.csr_array) -> np.ndarray:
            assert isinstance(reach, Role)
            holders = reach.holders(self.scene, node_type, shares.indices)
            return shares.data * score(reach.without_target(self.scene, holders, self.rows.repeat(shares.nnz)))

        self.add_members(reach, contribution)

    def entries(self) -> pd.DataFrame:
        """Entries about the same thing are merged. Texts that do not apply are empty."""
        terms = (self._term_entries(reader, sum(parts[1:], parts[0])) for reader, parts in self._terms.items())
        whole = _blends_merged(_table([*self._entries, *chain.from_iterable(terms)]))
        whole[["amount", "usual"]] = whole[["amount", "usual"]].where(lambda texts: texts != "")
        merged = whole.groupby([*SUBJECT, "measure", "value"], as_index=False, sort=False)
        found = merged.agg(amount=("amount", "first"), usual=("usual", "first"), contribution=("contribution", "sum"))
        return found.fillna("")

    def _term_entries(self, reader: Reader, contributions: sparse.csr_array) -> Iterator[Entries]:
        """The strongest words and levels, then all else of each column."""
        vocabulary, found = self.scene.vocabulary, contributions.tocoo()
        strengths = np.abs(found.data) * ~vocabulary.blended[found.col]
        top = strongest_in_rows(found.row, strengths, MOST_TERMS)
        top = top[strengths[top] > 0]
        yield *reader, found.row[top], *vocabulary.terms[found.col[top]].T, "", "", found.data[top]
        found.data[top] = 0
        sums = (found @ vocabulary.of_column).tocoo()
        yield *reader, sums.row, *vocabulary.columns[sums.col].T, "", "", "", sums.data

    def _reader(self, reach: Reach) -> Reader:
        if not isinstance(reach, Role):
            return Reader(self.slot)
        names = self.scene.metagraphs[reach.metagraph].role_names
        when = reach.recency and reach.recency.text
        return Reader(self.slot, ", ".join(names[role] for role in reach.roles), when or "")


def _table(parts: list[Entries]) -> pd.DataFrame:
    ends = np.cumsum([0, *(len(part[-1]) for part in parts)])
    columns = {name: np.empty(ends[-1], NUMERIC.get(name, object)) for name in FIELDS}
    for part, (start, end) in zip(parts, pairwise(ends), strict=True):
        for column, values in zip(columns.values(), part, strict=True):
            column[start:end] = values
    return pd.DataFrame(columns)


def _blends_merged(entries: pd.DataFrame) -> pd.DataFrame:
    """A blend says again what a node's own value or a role's mean says, so it takes that entry's name."""
    exact = entries["measure"].isin(["value", "mean"]) | ((entries["measure"] == "level") & (entries["amount"] == ""))
    names = entries[exact].drop_duplicates(SUBJECT)[[*SUBJECT, "measure", "value"]]
    blends = entries.loc[entries["measure"] == "blend", SUBJECT].reset_index().merge(names).set_index("index")
    entries.loc[blends.index, ["measure", "value"]] = blends[["measure", "value"]]
    return entries
