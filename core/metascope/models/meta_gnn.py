"""Meta-GNN (Sankar, Zhang and Chang): stacked metagraph convolutions, then a linear classifier."""

from collections.abc import Iterator

import torch
from torch import nn

from metascope.caching import cached
from metascope.completion.filling import Fill, Filling
from metascope.completion.topology import orthonormal
from metascope.errors import raise_if_stopped
from metascope.matching.field import Field, match
from metascope.models.base import Dropout, Model, Output, Rows, Task
from metascope.models.convolution import Convolution, Fused, Slot
from metascope.models.evidence import evidence, forget_evidence
from metascope.models.feed import Feed, Lookup
from metascope.models.slots import EARLIER_LAYER, OWN, WIDER
from metascope.models.sources import Source, sources

FEW = 0.03
"""A smaller share of completed nodes in a type gets no weights of its own, and no gradient from the predictions."""
SMALL, LARGE = 2_000_000, 100_000_000
"""Counts of prepared inputs. Small ones gain nothing from 16 bits; large ones always take them, and are not cached."""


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
        self.fill = self._unfilled = Filling(task.graph.spans)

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
    def prepare(self, fill: Filling) -> None:
        """Aggregate every source once. After the first time, only completed ones can have changed."""
        self.fill, lookup = fill, self.lookup(fill, {})
        for convolution in (convolution for layer in self.layers for convolution in layer.values()):
            if first := convolution not in self._inputs:
                shape = convolution.available.shape[1], sum(convolution.widths)
                dtype = _precision(shape[0] * shape[1], self.classifier.weight.device)
                self._inputs[convolution] = self.classifier.weight.new_empty(shape, dtype=dtype)
            for feed, columns in convolution.columns():
                if first:
                    raise_if_stopped(self.task.stop)
                if feed.source is not None and (first or self._completed(feed, convolution)):
                    self._write(feed, convolution, lookup, self._inputs[convolution][:, columns])

    def release_sources(self) -> None:
        forget_evidence(self.task)
        for source in (source for part in vars(self.sources).values() for source in part):
            source.values = source.values.new_empty(0)

    def _write(self, feed: Feed, convolution: Convolution, lookup: Lookup, out: torch.Tensor) -> None:
        """Blocks are cached with their statistics, so that a run after an edit computes only the edited metagraph's."""

        def compute(into: torch.Tensor) -> list[torch.Tensor]:
            feed.write(feed.gather(lookup, convolution.node_type), self.visible, into)
            return [into, *(statistic.clone() for statistic in feed.buffers())]

        filled = self.fill.key if self._completed(feed, convolution) else "none"
        # Statistics that were taken earlier, or loaded with the weights, give another block than fresh ones.
        if filled is None or feed.gain or self._inputs[convolution].numel() > LARGE:
            compute(out)
            return
        inputs = self.task.key if feed.is_evidence else self.task.attributes.key
        key = "block", inputs, convolution.node_type, feed.key, filled, out.dtype, out.device
        found = cached(key, lambda: compute(out.new_empty(out.shape)))
        for place, values in zip((out, *feed.buffers()), found, strict=True):
            place.copy_(values)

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

    def inputs(self, convolution: Convolution, lookup: Lookup, rows: Rows, live: bool) -> torch.Tensor:
        """Prepared columns, and fresh ones for the previous layer's output and, if ``live``, completed attributes."""
        prepared = self._inputs[convolution]
        prepared = prepared[rows] if isinstance(rows, slice) else prepared.index_select(0, rows)
        prepared = prepared.float() if prepared.dtype == torch.float16 else prepared
        fresh = [
            feed
            for slot in convolution.slots
            for feed in slot.feeds
            if feed.source is None or (live and self._completed(feed, convolution) > FEW)
        ]
        if not fresh:
            return prepared
        visible = self.visible[rows] if self.visible is not None and convolution is self.last else None
        blocks = (
            feed(feed.gather(lookup, convolution.node_type)[rows], visible).to(prepared.dtype)
            if feed in fresh
            else prepared[:, columns]
            for feed, columns in convolution.columns()
        )
        return torch.cat(list(blocks), dim=1)

    def input_summary(self, width: int) -> torch.Tensor:
        """Every target node's inputs to the last layer, reduced to their leading directions."""
        lookup, count = self.lookup(None, hidden_states(self.earlier_layers()[-1])), self.last.available.shape[1]
        sample = self.inputs(self.last, lookup, slice(0, count, 1 + count // 2000), False)
        centre = sample.mean(dim=0)
        sample, basis = sample - centre, sample.new_zeros(sample.shape[1], min(width, sample.shape[1]))
        basis[torch.arange(len(basis)), torch.arange(len(basis)) % basis.shape[1]] = 1
        for _ in range(3):
            basis = orthonormal((sample.T @ (sample @ basis)).float()).to(sample.dtype)
        step = count if self.whole_graph else 2048
        summary = basis.new_empty(count, basis.shape[1], dtype=torch.float32)
        for rows in (slice(start, start + step) for start in range(0, count, step)):
            summary[rows] = self.inputs(self.last, lookup, rows, False) @ basis
        return summary.sub_(centre @ basis)

    def earlier_layers(self, fill: Fill | None = None) -> list[dict[str, Fused]]:
        results: list[dict[str, Fused]] = [{}]
        for layer in self.layers[:-1]:
            lookup, everyone = self.lookup(fill, hidden_states(results[-1])), slice(None)
            results.append({t: c(self.inputs(c, lookup, everyone, bool(fill)), everyone) for t, c in layer.items()})
        return results

    def forward(self, rows: Rows, fill: Fill | None = None, embed: bool = False) -> Output:
        lookup = self.lookup(fill, hidden_states(self.earlier_layers(fill)[-1]))
        fused = self.last(self.inputs(self.last, lookup, rows, bool(fill)), rows, self.classifier.weight)
        slot_logits = fused.readings + self.classifier.bias[:, None, None]
        if self.training and self.dropout.share:
            logits = self.classifier(self.dropout(fused.hidden))
        else:  # the same, since the classifier is linear
            logits = (slot_logits * fused.attention.T).sum(dim=1).T
        return Output(
            logits, fused.hidden if embed else None, fused.attention, slot_logits.permute(2, 1, 0), fused.available
        )


def _precision(numbers: int, device: torch.device) -> torch.dtype:
    """A processor with instructions for bfloat16 multiplies it about five times faster. float16 only saves memory."""
    if numbers > SMALL and device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return torch.float16 if numbers > LARGE else torch.float32


def hidden_states(layer: dict[str, Fused]) -> dict[str, torch.Tensor]:
    return {node_type: fused.hidden for node_type, fused in layer.items()}
