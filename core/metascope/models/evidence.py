"""What the training labels say about every node, directly and through the attributes' terms.

All of it is linear in ``fold_labels`` and so stays separate by fold. A training node reads only
the folds that it is not in: its own label cannot reach it, however far the labels have spread.
"""

from dataclasses import dataclass

import torch

from metascope.caching import cached, size_of
from metascope.completion.completer import Guide
from metascope.completion.topology import diffuse
from metascope.graph.folds import fold_labels, nearest_labels
from metascope.matching.aggregation import Bags
from metascope.models.base import Task

FOLDS = 6
OWN_LABEL_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each matrix is nodes x (folds x (classes + 1)), the extra column of a fold being the amount of evidence.

    ``terms`` is the mean evidence on a node's terms, where a term has that of the nodes that use it.
    Unlike a reduction of the attributes, it loses nothing of a rare word.
    """

    known: torch.Tensor
    spread: torch.Tensor
    terms: torch.Tensor
    spread_terms: torch.Tensor
    echo: torch.Tensor  # the part of ``terms`` that is a node's own vote coming back through its words
    visible: torch.Tensor  # target nodes x folds: the weight with which a node reads each fold

    @property
    def nbytes(self) -> int:
        return size_of(vars(self))


def evidence(task: Task) -> Evidence:
    return cached(("evidence", task.attributes.key, hash(task.split.train.tobytes())), lambda: _gather(task))


def read(values: torch.Tensor, visible: torch.Tensor) -> torch.Tensor:
    """Rows of evidence summed over the folds that each row's node may see."""
    return torch.bmm(visible[:, None], values.view(len(values), FOLDS, -1))[:, 0]


def guide(task: Task) -> Guide:
    """What attribute completion can aim at: each fold's nearest labels, against the terms' evidence from the others."""

    def build() -> Guide:
        found = evidence(task)
        known = found.known[task.targets].view(len(found.visible), FOLDS, -1)
        wanted = torch.zeros(task.graph.size, FOLDS, known.shape[2] - 1)
        for node_type, near in nearest_labels(task.graph, known.numpy()).items():
            wanted[task.graph.spans[node_type]] = torch.from_numpy(near[..., :-1])
        others = (1 - torch.eye(FOLDS)) @ (found.terms - found.echo).view(task.graph.size, FOLDS, -1)
        offered = others[..., :-1] / (others[..., -1:].abs() + others[..., -1].mean() / 10 + 1e-20)
        present = torch.from_numpy(task.attributes.present)
        return Guide(wanted.flatten(1), (offered - offered[present].mean(dim=0)).flatten(1))

    return cached(("guide", task.attributes.key, hash(task.split.train.tobytes())), build)


def _gather(task: Task) -> Evidence:
    by_fold, fold = (torch.from_numpy(array) for array in fold_labels(task.graph, task.split.train, FOLDS))
    known = torch.zeros(task.graph.size, by_fold[0].numel())
    known[task.targets] = by_fold.flatten(1)
    spread = diffuse(task.graph, known, decay=0.9, steps=8)
    visible = (fold[:, None] != torch.arange(FOLDS)).float()
    visible *= FOLDS / visible.sum(dim=1, keepdim=True)

    matrix = task.attributes.terms
    terms = echo = torch.zeros(task.graph.size, 0)
    if matrix.nnz:
        # Damp the nodes that much evidence reaches, so that hubs do not decide what every word means.
        votes = spread / (amount(spread)[:, None].sqrt() + 1e-10)
        votes /= amount(votes)[task.targets].mean() + 1e-20
        votes += known * (OWN_LABEL_SHARE / amount(known)[task.targets].mean())
        signed = Bags.of(matrix), Bags.of(matrix.T.tocsr())
        uses = (Bags.of(abs(matrix).T.tocsr()) @ torch.ones(task.graph.size, 1)) + 1
        terms = signed[0] @ (signed[1] @ votes / uses)
        echo = votes * (Bags.of(matrix.power(2)) @ (1 / uses))
        if matrix.data.min() < 0:  # a negative number speaks against a class, but is no less evidence
            forth, back = (bags._replace(weights=bags.weights.abs()) for bags in signed)
            amounts = votes.view(len(votes), FOLDS, -1)[..., -1].contiguous()
            terms.view(len(votes), FOLDS, -1)[..., -1] = forth @ (back @ amounts / uses)
    spread_terms = diffuse(task.graph, terms, decay=0.8, steps=4) if matrix.nnz else terms
    return Evidence(known, spread, terms, spread_terms, echo, visible)


def amount(values: torch.Tensor) -> torch.Tensor:
    return values.view(len(values), FOLDS, -1)[..., -1].sum(dim=1)
