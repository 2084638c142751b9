"""The matrices that Meta-GNN reads, each with a row for every node of the graph."""

from dataclasses import dataclass, field
from functools import partial

import torch

from metascope.caching import cached
from metascope.completion.reduction import evened
from metascope.completion.topology import diffuse, embedding
from metascope.errors import raise_if_stopped
from metascope.models.base import Task
from metascope.models.evidence import amount, evidence

ROLE_WIDTH = 64
OWN_SHARE = 0.25
"""How much a node's own attributes count in a role, beside the smoothed ones."""
COMPLETED_WIDTH, COMPLETED_GAIN = 32, 0.7
USUAL_WIDTH = 256
"""Wider smoothed attributes are made longer, since more columns share the length."""
EVIDENCE_GAIN = 0.5
"""Spread labels are learned first and overfit, unless they are weaker than the attributes."""


@dataclass(eq=False)
class Source:
    """The rows of a ``completed`` source go through attribute completion first. ``name`` is for the cache."""

    name: str
    values: torch.Tensor
    completed: bool = False
    is_evidence: bool = False
    gain: float = 1.0


@dataclass
class Sources:
    """What stands for a node itself, for the wider graph around it, and for it in a role.

    ``filled_role`` is added for a role in whose type more than a few nodes lack attributes. Kept
    apart from the smoothed attributes, completed ones can earn a weight of their own.
    """

    own: list[Source] = field(default_factory=list)
    wider: list[Source] = field(default_factory=list)
    role: list[Source] = field(default_factory=list)
    filled_role: list[Source] = field(default_factory=list)


def sources(task: Task) -> Sources:
    graph, settings, dense = task.graph, task.settings, task.attributes.dense
    # A few dimensions are repeated, so that dropout blurs them and does not wipe them out.
    own = dense.repeat(1, ROLE_WIDTH // dense.shape[1]) if 0 < dense.shape[1] < ROLE_WIDTH else dense
    found = Sources(own=[Source("attributes", own, completed=True)] if dense.shape[1] else [])
    if settings.smoothing and found.own:
        smoothed = cached(("smoothed", task.attributes.key), lambda: _smoothed(task))
        found.wider.append(Source("smoothed", smoothed, gain=max(1, smoothed.shape[1] / USUAL_WIDTH)))
        found.role.append(Source("narrow smoothed", smoothed[:, :ROLE_WIDTH] + OWN_SHARE * dense[:, :ROLE_WIDTH]))
        found.filled_role.append(
            Source("narrow attributes", dense[:, :COMPLETED_WIDTH].contiguous(), completed=True, gain=COMPLETED_GAIN)
        )
    else:
        found.role += found.own
    if dense.shape[1] < ROLE_WIDTH and (settings.smoothing or not found.own):  # topology makes up for thin attributes
        topology, gain = embedding(graph, 2 * ROLE_WIDTH), 0.5 if found.own else 1.0
        found.wider.append(Source("topology", topology, gain=gain))
        found.role.append(Source("narrow topology", topology[:, :ROLE_WIDTH].contiguous(), gain=gain))
    raise_if_stopped(task.stop)
    if settings.label_inputs:
        labels = evidence(task)
        balance = amount(labels.known).sum() / (amount(labels.spread).sum() + 1e-20)
        spread = partial(Source, is_evidence=True, gain=EVIDENCE_GAIN)
        found.wider.append(spread("spread labels", labels.spread))
        found.role.append(spread("all labels", labels.known + labels.spread * balance))
        if found.own:
            terms = Source("terms", labels.terms, completed=True, is_evidence=True)
            found.wider += [terms, spread("spread terms", labels.spread_terms)]
            found.role.append(spread("all terms", labels.terms + labels.spread_terms))
            found.filled_role.append(terms)
    if settings.completion == "none":
        found.filled_role.clear()
    return found


def _smoothed(task: Task) -> torch.Tensor:
    # In blocks of columns that fit the processor's cache, which is twice as fast.
    blocks = task.attributes.dense.split(64, dim=1)
    smoothed = torch.cat([diffuse(task.graph, block.contiguous(), decay=0.9, steps=6) for block in blocks], dim=1)
    for span in task.graph.spans.values():
        smoothed[span] = evened(smoothed[span])
    return smoothed
