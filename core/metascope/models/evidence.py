"""What the training labels say about every node, directly and through the attributes' terms.

All of it is linear in ``fold_labels`` and so stays separate by fold. A training node reads only
the folds that it is not in: its own label cannot reach it, however far the labels have spread.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch

from metascope.caching import cached, size_of
from metascope.completion.completer import Guide
from metascope.completion.topology import diffuse
from metascope.errors import raise_if_stopped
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
    visible: torch.Tensor  # target nodes x folds: the weight with which a node reads each fold

    @property
    def nbytes(self) -> int:
        return size_of(vars(self))


_in_use: WeakKeyDictionary[Task, Evidence] = WeakKeyDictionary()


def evidence(task: Task) -> Evidence:
    """Kept for as long as the task, even where it is too large for the cache."""
    if task not in _in_use:
        _in_use[task] = cached(("evidence", task.key), lambda: _gather(task))
    return _in_use[task]


def forget_evidence(task: Task) -> None:
    _in_use.pop(task, None)


def read(values: torch.Tensor, visible: torch.Tensor) -> torch.Tensor:
    """Rows of evidence summed over the folds that each row's node may see."""
    return torch.bmm(visible[:, None], values.unflatten(1, (FOLDS, -1)))[:, 0]


def guide(task: Task) -> Guide | None:
    """What completion can aim at: each fold's nearest labels, against the terms' evidence from the other folds."""
    found, matrix = evidence(task), task.attributes.terms
    if not matrix.nnz:
        return None
    known = found.known[task.targets].unflatten(1, (FOLDS, -1))
    wanted = torch.zeros(task.graph.size, FOLDS, known.shape[2] - 1, dtype=torch.float16)
    for node_type, near in nearest_labels(task.graph, known.numpy()).items():
        wanted[task.graph.spans[node_type]] = torch.from_numpy(near[..., :-1])
    # The guide judges attributes, so a node's own vote must not come back to it through its words.
    returned = _votes(task, found.known, found.spread).mul_(Bags.of(matrix.power(2)) @ (1 / _uses(task)))
    by_fold = returned.neg_().add_(found.terms).unflatten(1, (FOLDS, -1))
    others = torch.sub(by_fold.sum(dim=1, keepdim=True), by_fold, out=by_fold)
    offered = others[..., :-1] / (others[..., -1:].abs() + others[..., -1].mean() / 10 + 1e-20)
    offered -= offered[torch.from_numpy(task.attributes.present)].mean(dim=0)
    return Guide(wanted.flatten(1), offered.flatten(1).half())


def _gather(task: Task) -> Evidence:
    by_fold, fold = (torch.from_numpy(array) for array in fold_labels(task.graph, task.split.train, FOLDS))
    known = torch.zeros(task.graph.size, by_fold[0].numel())
    known[task.targets] = by_fold.flatten(1)
    spread = diffuse(task.graph, known, decay=0.9, steps=8)
    raise_if_stopped(task.stop)
    visible = (fold[:, None] != torch.arange(FOLDS)).float()
    visible *= FOLDS / visible.sum(dim=1, keepdim=True)

    matrix = task.attributes.terms
    if not matrix.nnz:
        return Evidence(known, spread, known[:, :0], known[:, :0], visible)
    votes, uses = _votes(task, known, spread), _uses(task)
    signed = Bags.of(matrix), Bags.of(matrix.T.tocsr())
    terms = signed[0] @ (signed[1] @ votes / uses)
    if matrix.data.min() < 0:  # a negative number speaks against a class, but is no less evidence
        forth, back = (bags._replace(weights=bags.weights.abs()) for bags in signed)
        amounts = votes.view(len(votes), FOLDS, -1)[..., -1].contiguous()
        terms.view(len(votes), FOLDS, -1)[..., -1] = forth @ (back @ amounts / uses)
    return Evidence(known, spread, terms, diffuse(task.graph, terms, decay=0.8, steps=4), visible)


def _votes(task: Task, known: torch.Tensor, spread: torch.Tensor) -> torch.Tensor:
    """What each node tells its terms. Nodes that much evidence reaches are damped, or hubs would define every word."""
    votes = spread / (amount(spread)[:, None].sqrt() + 1e-10)
    votes /= amount(votes)[task.targets].mean() + 1e-20
    return votes.add_(known, alpha=OWN_LABEL_SHARE / amount(known)[task.targets].mean().item())


def _uses(task: Task) -> torch.Tensor:
    return torch.from_numpy(abs(task.attributes.terms).sum(axis=0))[:, None] + 1


def amount(values: torch.Tensor) -> torch.Tensor:
    return values.view(len(values), FOLDS, -1)[..., -1].sum(dim=1)
