"""Meta-GNN (Sankar, Zhang and Chang): stacked metagraph convolutions, then a linear classifier."""

from collections.abc import Iterator

import torch
from torch import nn

from metascope.completion.completer import Fill
from metascope.completion.topology import orthonormal
from metascope.matching.field import Field, match
from metascope.models.base import Dropout, Model, Output, Task
from metascope.models.convolution import Convolution, Feed, Fused, Lookup, Slot
from metascope.models.evidence import evidence
from metascope.models.slots import EARLIER_LAYER, OWN, WIDER
from metascope.models.sources import Source, sources

FEW = 0.03
"""A smaller share of completed nodes in a type gets no weights of its own, and no gradient from the predictions."""
MOST_FULL_PRECISION = 100_000_000
"""Prepared inputs with more numbers than this are kept in half precision."""


class MetaGNN(Model):
    """Each layer has a convolution for every node type that a later layer reads.

    Evidence from labels enters only the last layer. In an earlier one it would reach a
    neighbour's hidden state, and from there the label's own node.
    """

    visible: torch.Tensor | None

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task, self.sources = task, sources(task)
        settings, node_type = task.settings, task.labels.node_type
        self._missing = {
            t: (~task.attributes.present[s]).sum() / max(1, s.stop - s.start) for t, s in task.graph.spans.items()
        }
        self.fields = [match(task.graph, metagraph, stop=task.stop) for metagraph in task.metagraphs]
        widths = list(settings.hidden)
        if len(widths) == 1 and any(m.target_type != node_type for m in task.metagraphs):
            widths *= 2  # other types' metagraphs can only act through a second layer
        self.layers: list[dict[str, Convolution]] = []
        needed = [node_type]
        for depth in reversed(range(len(widths))):
            below = widths[depth - 1] if depth else None
            slots = {t: list(self._slots(t, below, last=depth == len(widths) - 1)) for t in needed}
            self.layers.insert(0, {t: Convolution(t, slots[t], widths[depth], settings) for t in needed})
            read = (t for m in task.metagraphs if m.target_type in needed for t in m.role_types)
            needed = list(dict.fromkeys([*needed, *read]))
        self.convolutions = nn.ModuleList(convolution for layer in self.layers for convolution in layer.values())
        self.last = self.layers[-1][node_type]
        self.slot_names = [slot.name for slot in self.last.slots]
        self.dropout = Dropout(0 if settings.slots else settings.dropout)
        self.classifier = nn.Linear(widths[-1], len(task.labels.classes))
        self.register_buffer("visible", evidence(task).visible if settings.label_inputs else None, persistent=False)
        self.whole_graph = len(widths) > 1
        self._inputs: dict[Convolution, torch.Tensor] = {}
        self.fill: Fill = self._unfilled

    def _slots(self, node_type: str, below: int | None, last: bool) -> Iterator[Slot]:
        settings = self.task.settings
        everywhere = torch.ones(len(self.task.graph.nodes[node_type]), dtype=torch.bool)

        def feeds(offered: list[Source], earlier: bool, field: Field | None = None, *roles: int) -> list[Feed]:
            usable = [source for source in offered if (last if source.is_evidence else below is None)]
            found = [Feed(source, source.values.shape[1], settings.slots, field, roles) for source in usable]
            return [Feed(None, below, False, field, roles), *found] if earlier and below else found

        def itself() -> list[Feed]:
            return feeds(self.sources.own + self.sources.wider, True)

        fields = [field for field in self.fields if field.metagraph.target_type == node_type]
        if settings.slots:
            known = torch.from_numpy(self.task.attributes.present[self.task.graph.spans[node_type]])
            has_own = everywhere if below or settings.completion != "none" else known
            if (own := feeds(self.sources.own, True)) and (has_own.any() or not (fields or self.sources.wider)):
                yield Slot(EARLIER_LAYER if below else OWN, own, has_own)
            if wider := feeds(self.sources.wider, False):
                yield Slot(WIDER, wider, everywhere)
        elif not fields:
            yield Slot(OWN, itself(), everywhere)
        for field in fields:
            roles = range(len(field.metagraph.roles))
            groups = [(role,) for role in roles] if settings.roles else [tuple(roles)]
            through = []
            for group in groups:
                filled = any(self._missing[field.metagraph.role_types[role]] > FEW for role in group)
                through += feeds(self.sources.role + self.sources.filled_role * filled, True, field, *group)
            if settings.slots:
                yield Slot(field.metagraph.name, through, torch.from_numpy(field.counts.to_numpy() > 0))
            else:
                yield Slot(field.metagraph.name, itself() + through, everywhere)

    @torch.no_grad()
    def prepare(self, fill: Fill) -> None:
        """Aggregate every source once. After the first time, only completed ones can have changed."""
        self.fill, lookup = fill, self.lookup(fill, {})
        for convolution in (convolution for layer in self.layers for convolution in layer.values()):
            first = convolution not in self._inputs
            if first:
                shape = len(convolution.available), sum(convolution.widths)
                dtype = torch.float16 if shape[0] * shape[1] > MOST_FULL_PRECISION else torch.float32
                self._inputs[convolution] = self.classifier.weight.new_empty(shape, dtype=dtype)
            for feed, columns in convolution.columns():
                if feed.source is not None and (first or self._completed(feed, convolution)):
                    block = feed(feed.gather(lookup, convolution.node_type), self.visible)
                    self._inputs[convolution][:, columns] = block

    def _unfilled(self, values: torch.Tensor, node_type: str) -> torch.Tensor:
        return values[self.task.graph.spans[node_type]]

    def _completed(self, feed: Feed, convolution: Convolution) -> float:
        """The share of the nodes read by the feed whose values come from completion."""
        if feed.source is None or not feed.source.completed:
            return 0
        return max(self._missing[node_type] for node_type in feed.types_read(convolution.node_type))

    def lookup(self, fill: Fill | None, hidden: dict[str, torch.Tensor]) -> Lookup:
        matrices: dict[tuple[int, str], torch.Tensor] = {}

        def rows_of(source: Source | None, node_type: str) -> torch.Tensor:
            if source is None:
                return hidden[node_type]
            if (key := (id(source), node_type)) not in matrices:
                rows = ((fill or self.fill) if source.completed else self._unfilled)(source.values, node_type)
                matrices[key] = rows.to(self.classifier.weight.device)
            return matrices[key]

        return rows_of

    def inputs(self, convolution: Convolution, lookup: Lookup, rows: torch.Tensor | slice, live: bool) -> torch.Tensor:
        """Prepared columns, and fresh ones for the previous layer's output and, if ``live``, completed attributes."""
        prepared = self._inputs[convolution]
        prepared = (prepared[rows] if isinstance(rows, slice) else prepared.index_select(0, rows)).float()
        fresh = [
            feed
            for feed, _ in convolution.columns()
            if feed.source is None or (live and self._completed(feed, convolution) > FEW)
        ]
        if not fresh:
            return prepared
        visible = self.visible[rows] if self.visible is not None and convolution is self.last else None
        blocks = (
            feed(feed.gather(lookup, convolution.node_type)[rows], visible) if feed in fresh else prepared[:, columns]
            for feed, columns in convolution.columns()
        )
        return torch.cat(list(blocks), dim=1)

    def input_summary(self, width: int) -> torch.Tensor:
        """Every target node's inputs to the last layer, reduced to their leading directions."""
        lookup, count = self.lookup(None, hidden_states(self.earlier_layers()[-1])), len(self.last.available)
        sample = self.inputs(self.last, lookup, slice(0, count, 1 + count // 2000), False)
        centre = sample.mean(dim=0)
        sample, basis = sample - centre, sample.new_zeros(sample.shape[1], min(width, sample.shape[1]))
        basis[torch.arange(len(basis)), torch.arange(len(basis)) % basis.shape[1]] = 1
        for _ in range(3):
            basis = orthonormal(sample.T @ (sample @ basis))
        step = count if self.whole_graph else 2048
        summary = basis.new_empty(count, basis.shape[1])
        for rows in (slice(start, start + step) for start in range(0, count, step)):
            summary[rows] = self.inputs(self.last, lookup, rows, False) @ basis
        return summary.sub_(centre @ basis)

    def earlier_layers(self, fill: Fill | None = None) -> list[dict[str, Fused]]:
        results: list[dict[str, Fused]] = [{}]
        for layer in self.layers[:-1]:
            lookup, everyone = self.lookup(fill, hidden_states(results[-1])), slice(None)
            results.append({t: c(self.inputs(c, lookup, everyone, bool(fill)), everyone) for t, c in layer.items()})
        return results

    def forward(self, rows: torch.Tensor, fill: Fill | None = None) -> Output:
        lookup = self.lookup(fill, hidden_states(self.earlier_layers(fill)[-1]))
        fused = self.last(self.inputs(self.last, lookup, rows, bool(fill)), rows)
        slot_logits = self.classifier(fused.units).transpose(0, 1)
        logits = self.classifier(self.dropout(fused.hidden))
        return Output(logits, fused.hidden, fused.attention, slot_logits, fused.available)


def hidden_states(layer: dict[str, Fused]) -> dict[str, torch.Tensor]:
    return {node_type: fused.hidden for node_type, fused in layer.items()}
