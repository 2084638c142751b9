"""Which metagraphs a run trains with, and on which split if labels have chosen them."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from metascope.caching import cached
from metascope.errors import InputError, SplitWarning, StopSignal
from metascope.features.slots import MEANINGS
from metascope.graph.graph import Graph, digest
from metascope.graph.splits import Split
from metascope.matching.frequent import default_metagraphs
from metascope.metagraphs.metagraph import Metagraph
from metascope.metagraphs.origin import Origin
from metascope.settings import Settings

KEPT = "The split is the search's, whatever the seed, since another would test on nodes that chose these metagraphs."
UNKNOWN = "A search chose these metagraphs on other labels; if it read those of today's test nodes, search again."


class TrainingSplit(NamedTuple):
    """``note`` is a sentence for the user, or empty. There is an ``origin`` if the split is not the settings' own."""

    split: Split
    note: str = ""
    origin: Origin | None = None


def origin_of(
    graph: Graph, settings: Settings, passed: Split | None, beside: Sequence[Metagraph] = ()
) -> tuple[Split, Origin]:
    """The split for a search, and the mark for what it chooses. It is the one that those ``beside`` it train on."""
    if not passed and _found(beside):
        with suppress(InputError):  # that is for training to complain of
            if (kept := training_split(graph, beside, settings)).origin:
                return kept.split, kept.origin
    split, sizes = passed or _made(graph, settings), (settings.train_size, settings.validation_size)
    return split, Origin(_labels_key(graph), _split_key(split), settings.seed, *sizes, passed)


def training_split(graph: Graph, metagraphs: Sequence[Metagraph] | None, settings: Settings) -> TrainingSplit:
    """The split that ``train`` uses: the settings' own, unless its test nodes helped a search to choose metagraphs."""
    own, found = _made(graph, settings), _found(metagraphs)
    here = {m.origin: m.name for m in found if m.origin and m.origin.labels == _labels_key(graph)}
    searched = {origin: _recalled(graph, origin, own) for origin in here}
    if _is_unseen(own, searched.values()):
        return TrainingSplit(own, UNKNOWN * any(m.origin not in here for m in found))
    clean = [origin for origin, split in searched.items() if _is_unseen(split, searched.values())]
    if not clean:
        names = " and ".join(map(repr, {origin.split: name for origin, name in here.items()}.values()))
        raise InputError(
            f"Searches on different splits chose {names}, so each split tests on nodes that another read. "
            "Use the metagraphs of one search."
        )
    origin, asked = clean[0], (settings.train_size, settings.validation_size)
    if any(asked) and asked != (origin.train_size, origin.validation_size) and own.sizes != searched[origin].sizes:
        raise InputError(
            "With these sizes, some test nodes helped to choose the metagraphs. "
            "Leave the sizes out, or search again with them."
        )
    return TrainingSplit(searched[origin], KEPT, origin)


def splits_of_selection(
    graph: Graph, metagraphs: Sequence[Metagraph] | None, settings: Sequence[Settings]
) -> list[Split | None]:
    """For each of the settings, the split to use in place of its own, if any. The user is told once."""
    if not _found(metagraphs):
        return [None] * len(settings)
    chosen = [training_split(graph, metagraphs, each) for each in settings]
    for note in dict.fromkeys(each.note for each in chosen if each.note):
        warnings.warn(note, SplitWarning, stacklevel=3)
    return [each.split if each.origin else None for each in chosen]


def split_of_selection(graph: Graph, metagraphs: Sequence[Metagraph] | None, settings: Settings) -> Split | None:
    return splits_of_selection(graph, metagraphs, [settings])[0]


def _found(metagraphs: Sequence[Metagraph] | None) -> list[Metagraph]:
    """What is no list of metagraphs is for ``chosen_metagraphs`` to complain of."""
    given = metagraphs if isinstance(metagraphs, Iterable) else ()
    return [m for m in given if isinstance(m, Metagraph) and m.origin]


def _made(graph: Graph, by: Settings | Origin) -> Split:
    return graph.require_labels().split(train=by.train_size, validation=by.validation_size, seed=by.seed)


def _recalled(graph: Graph, origin: Origin, own: Split) -> Split:
    for split in filter(None, (own, origin.passed)):
        if _split_key(split) == origin.split:
            return split
    with suppress(InputError):
        if _split_key(split := _made(graph, origin)) == origin.split:
            return split
    raise InputError(
        "A search chose these metagraphs on a split that its seed does not make, and another would test on nodes "
        "that it read. Search again, or pass that split to ms.train."
    )


def _is_unseen(split: Split, searched: Iterable[Split]) -> bool:
    return not any(np.isin(split.test, np.r_[each.train, each.validation]).any() for each in searched)


def _labels_key(graph: Graph) -> str:
    """Not the graph's fingerprint: with another column or relation, the search has still read these labels."""
    labels = graph.require_labels()
    parts = [labels.node_type, graph.nodes[labels.node_type].ids, labels.matrix]
    return cached(("labels key", graph.fingerprint), lambda: digest(parts))


def _split_key(split: Split) -> str:
    return digest([split.sizes, *(np.sort(part).astype(np.int64) for part in vars(split).values())])


def chosen_metagraphs(
    graph: Graph, metagraphs: Sequence[Metagraph] | None, stop: StopSignal | None = None
) -> list[Metagraph]:
    """Those given or else the default ones, with distinct names, since these head the attention table."""
    metagraphs = default_metagraphs(graph, stop) if metagraphs is None else metagraphs
    if isinstance(metagraphs, str | Metagraph) or not all(isinstance(m, Metagraph) for m in metagraphs):
        raise InputError("metagraphs must be a list of Metagraph objects. Make each with Metagraph.parse.")
    node_type = graph.require_labels().node_type
    if metagraphs and not any(m.target_type == node_type for m in metagraphs):
        raise InputError(f"The labels are on {node_type} nodes, so at least one metagraph needs one as its target.")
    named: dict[str, Metagraph] = {}
    for metagraph in metagraphs:
        names = (metagraph.name + (f" ({i})" if i > 1 else "") for i in range(1, len(metagraphs) + 3))
        name = next(name for name in names if name not in named and name not in MEANINGS)
        named[name] = replace(metagraph.on(graph.schema), name=name)
    return list(named.values())
