"""The baselines that need no graph network, and the choice among all of them."""

import torch
from torch import nn

from metascope.completion.filling import Fill, Filling
from metascope.completion.topology import embedding
from metascope.errors import InputError
from metascope.graph.folds import label_code
from metascope.matching.aggregation import Bags
from metascope.matching.field import match
from metascope.metagraphs.metagraph import Metagraph
from metascope.metagraphs.paths import metapath
from metascope.metagraphs.suggestions import named
from metascope.models.base import Dropout, Model, Output, Rows, Task
from metascope.models.evidence import evidence, read
from metascope.models.feed import INPUT_SIZE


def baseline(task: Task) -> Model:
    name = task.settings.model
    if name == "attributes":
        return AttributesOnly(task)
    if name.startswith("lp-"):
        return LabelPropagation(task)
    try:
        from metascope.models import geometric
    except ModuleNotFoundError:
        raise InputError(f"{name} needs PyTorch Geometric. Install it with: pip install torch-geometric") from None
    return geometric.MODELS[name](task)


class Encoder(nn.Module):
    """Every node's attributes, completed or sparse, as one hidden vector.

    Without completion, a node that lacks attributes has a learned vector of its own, which is
    what a one-hot input comes to. A graph with no attributes at all is encoded by its topology.
    """

    def __init__(self, task: Task, node_types: list[str]) -> None:
        super().__init__()
        attributes, width = task.attributes, task.settings.hidden[0]
        self.spans = {node_type: task.graph.spans[node_type] for node_type in node_types}
        self.dense = attributes.dense if attributes.present.any() else embedding(task.graph, 128)
        self.terms = None if self.dense.shape[1] else Bags.of(attributes.terms)
        inputs = self.dense.shape[1] or attributes.terms.shape[1]
        self.weights = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, width)))
        lonely = task.settings.completion == "none" and attributes.present.any()
        rows = [s.stop - s.start if lonely and not attributes.present[s].any() else 1 for s in self.spans.values()]
        self.free = nn.ParameterList(torch.zeros(count, width) for count in rows)
        self.dropout = Dropout(task.settings.dropout)
        self._filled: dict[str, torch.Tensor] = {}
        self._fill: Fill = Filling(task.graph.spans)

    def filled(self, fill: Fill) -> dict[str, torch.Tensor]:
        return {t: fill(self.dense, t).to(self.weights.device) * INPUT_SIZE for t in self.spans}

    @torch.no_grad()
    def prepare(self, fill: Fill) -> None:
        self._fill, self._filled = fill, self.filled(fill)

    def forward(self, fill: Fill | None) -> dict[str, torch.Tensor]:
        if self.terms is None:
            encoded = [self.dropout(x) @ self.weights for x in (self.filled(fill) if fill else self._filled).values()]
        else:  # a neighbour mean is linear, so it can as well follow the weights
            terms = self.terms.to(self.weights.device)
            own = terms._replace(weights=self.dropout(terms.weights) * INPUT_SIZE) @ self.weights
            encoded = [self._fill(own, node_type) for node_type in self.spans]
        return {t: x + free for t, x, free in zip(self.spans, encoded, self.free, strict=True)}


class Network(Model):
    """An encoder, something that turns its output into the targets' embeddings, and a linear classifier."""

    def __init__(self, task: Task, node_types: list[str], width: int) -> None:
        super().__init__()
        self.target_type, self.encoder = task.labels.node_type, Encoder(task, node_types)
        self.dropout = Dropout(task.settings.dropout)
        self.classifier = nn.Linear(width, len(task.labels.classes))

    def prepare(self, fill: Fill) -> None:
        self.encoder.prepare(fill)

    def embed(self, encoded: dict[str, torch.Tensor]) -> torch.Tensor:
        raise NotImplementedError

    def forward(self, rows: Rows, fill: Fill | None = None, embed: bool = False) -> Output:
        hidden = self.embed(self.encoder(fill))[rows]
        return Output(self.classifier(self.dropout(hidden)), hidden)


class AttributesOnly(Network):
    def __init__(self, task: Task) -> None:
        super().__init__(task, [task.labels.node_type], task.settings.hidden[0])

    def embed(self, encoded: dict[str, torch.Tensor]) -> torch.Tensor:
        return encoded[self.target_type].relu()


class LabelPropagation(Model):
    """Labels spread along each pattern and along all together; only the weight of each way is learned."""

    spread: torch.Tensor

    STEPS, DECAY = 6, 0.7

    def __init__(self, task: Task) -> None:
        super().__init__()
        found, node_type = evidence(task), task.labels.node_type

        def pattern(metagraph: Metagraph) -> Metagraph:
            whole = task.settings.model == "lp-metagraph" and node_type in metagraph.role_types
            return metagraph if whole else named(metapath(metagraph), task.graph.schema)

        fields = [match(task.graph, pattern(m), stop=task.stop) for m in task.metagraphs if m.target_type == node_type]
        ways = [[(f, k) for k, t in enumerate(f.metagraph.role_types) if t == node_type] for f in fields]
        code, spread = torch.from_numpy(label_code(len(task.labels.classes))), []
        for roles in (*ways, [role for way in ways for role in way]):
            moving, total = found.known[task.targets], torch.zeros(())
            for step in range(self.STEPS):
                moving = torch.stack([field.aggregate(role, moving) for field, role in roles]).mean(dim=0)
                total = total + moving * self.DECAY**step
            seen = read(total, found.visible)
            spread.append(seen[:, :-1] / (seen[:, -1:] + seen[:, -1].mean() / 10 + 1e-20) @ code.T)
        self.register_buffer("spread", torch.stack(spread, dim=2), persistent=False)
        self.weights = nn.Parameter(torch.ones(len(spread)))
        self.bias = nn.Parameter(torch.zeros(len(task.labels.classes)))

    def forward(self, rows: Rows, fill: Fill | None = None, embed: bool = False) -> Output:
        logits = self.spread[rows] @ self.weights + self.bias
        return Output(logits, logits)
