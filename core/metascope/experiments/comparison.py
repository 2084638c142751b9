"""Comparing variants over seeds, and measuring what each metagraph is worth (Meta-GNN, Fig. 3)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metascope.errors import InputError
from metascope.experiments.trials import Trial, Workers
from metascope.experiments.variants import parse_variant
from metascope.graph.graph import Graph
from metascope.graph.splits import Split
from metascope.metagraphs.metagraph import Metagraph
from metascope.runs.attachments import attach, attached
from metascope.runs.selection import chosen_metagraphs, splits_of_selection
from metascope.settings import Settings

WORTH_FILE, WORTH_VERSION = "worth.json", 1


def compare(
    graph: Graph,
    variants: Sequence[str] = ("default", "paper"),
    metagraphs: Sequence[Metagraph] | None = None,
    *,
    seeds: int | Iterable[int] = 5,
    embeddings: bool = False,
    workers: Workers | None = None,
    **changes: Any,
) -> pd.DataFrame:
    """A row of figures for each variant and seed. All variants of one seed share its split.

    Metagraphs that a search chose keep its split, so their seeds differ only in training.
    A variant is a text such as ``"han"``, ``"no-roles"`` or ``"gcn,completion=bandit"``; ``changes``
    apply to all. With ``embeddings``, the SVM and clustering scores are added.
    """
    numbers = _seeds(seeds)
    keys = [(variant, seed) for seed in numbers for variant in variants]  # if stopped, all have had the first seeds
    chosen = tuple(chosen_metagraphs(graph, metagraphs))
    settings = [Settings(**(changes | parse_variant(variant) | {"seed": seed})) for variant, seed in keys]
    splits = splits_of_selection(graph, chosen, settings)
    trials = [Trial(graph, chosen, s, 10 * embeddings, split) for s, split in zip(settings, splits, strict=True)]
    outcomes = (workers or Workers()).run(trials)
    index = pd.MultiIndex.from_tuples(keys, names=["variant", "seed"])
    by_variant = np.arange(len(keys)).reshape(len(numbers), -1).T.ravel()
    return pd.DataFrame([outcome.figures for outcome in outcomes], index).iloc[by_variant]


@dataclass(frozen=True, eq=False)
class Importance:
    """``table`` has a row per metagraph: mean attention, and the drop in the validation ``score`` without it.

    People choose metagraphs by it, so test labels play no part.
    ``correlation`` is Spearman's between the two. Stability is the mean correlation between two
    seeds: Spearman's of the metagraphs' mean attention, and Pearson's of each node's attention.
    """

    table: pd.DataFrame
    correlation: float
    mean_stability: float
    node_stability: float
    score: str = "macro_f1"
    """For a number it is "r2"."""

    def save(self, run_folder: Path) -> None:
        """Keep it with the saved run whose metagraphs and settings it measured."""
        attach(run_folder / WORTH_FILE, WORTH_VERSION, {**vars(self), "table": self.table.to_dict("index")})

    @classmethod
    def saved_in(cls, run_folder: Path) -> "Importance | None":
        def build(stored: dict[str, Any]) -> Importance:
            return cls(pd.DataFrame.from_dict(stored.pop("table"), "index").rename_axis("metagraph"), **stored)

        return attached(run_folder / WORTH_FILE, WORTH_VERSION, build)


def importance(
    graph: Graph,
    metagraphs: Sequence[Metagraph] | None = None,
    settings: Settings | None = None,
    *,
    seeds: int | Iterable[int] = 3,
    split: Split | None = None,
    workers: Workers | None = None,
) -> Importance:
    """Each seed makes its own split, unless one is given or a search chose the metagraphs."""
    settings, numbers = settings or Settings(), _seeds(seeds)
    chosen = tuple(chosen_metagraphs(graph, metagraphs))
    removable = [m for m in chosen if m.target_type == graph.require_labels().node_type]
    if settings.model != "meta-gnn" or len(removable) < 2:
        raise InputError("Measuring what a metagraph is worth takes Meta-GNN and at least two metagraphs.")
    sets = [chosen, *(tuple(m for m in chosen if m is not removed) for removed in removable)]
    seeded = [settings.but(seed=seed) for seed in numbers]
    splits = [split] * len(seeded) if split else splits_of_selection(graph, chosen, seeded)
    trials = [Trial(graph, kept, s, split=on) for kept in sets for s, on in zip(seeded, splits, strict=True)]
    outcomes = (workers or Workers()).run(trials)
    score = "r2" if graph.require_labels().numeric else "macro_f1"
    scores = np.reshape([outcome.figures[f"validation_{score}"] for outcome in outcomes], (len(sets), len(numbers)))
    names, full = [m.name for m in removable], outcomes[: len(numbers)]
    attention = pd.DataFrame([outcome.mean_attention[names] for outcome in full])
    drops = pd.DataFrame((scores[0] - scores[1:]).T, columns=names)
    columns = {"attention": attention.mean(), "attention_spread": attention.std(), "drop": drops.mean()}
    table = pd.DataFrame(columns | {"drop_spread": drops.std()}).rename_axis("metagraph")

    pairs = list(combinations(full, 2))
    means = [a.mean_attention[names].corr(b.mean_attention[names], method="spearman") for a, b in pairs]
    with np.errstate(invalid="ignore", divide="ignore"):  # attention that is the same for all nodes has none
        nodes = [a.attention[names].corrwith(b.attention[names]).mean() for a, b in pairs]
    correlation = table["attention"].corr(table["drop"], method="spearman")
    of_means, of_nodes = (pd.Series(each, dtype=float).mean() for each in (means, nodes))
    return Importance(table, correlation, of_means, of_nodes, score)


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    numbers = list(range(seeds) if isinstance(seeds, int) else seeds)
    if not numbers:
        raise InputError("Give at least one seed.")
    return numbers
