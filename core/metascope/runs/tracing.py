"""Some nodes' scores, followed back through the network to each slot's ledger.

With attention and the units' on-off pattern held as they are at a node, its score is linear in its inputs.
So gradient times input splits it exactly, up to a remainder that does not depend on any one input.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from metascope.features.ledger import Ledger
from metascope.features.reach import Own, Role
from metascope.features.slots import CARRIED, REMAINDER, slots_for
from metascope.features.store import BlockStore, empty_slots
from metascope.models.convolution import SlotInputs
from metascope.runs.applying import Applied
from metascope.training.slot_inputs import MetaGNNInputs

ENTRY_COLUMNS = ["slot", "node_type", "column", "value", "contribution", "role", "when", "measure", "amount", "usual"]


@dataclass(frozen=True, eq=False)
class Trace:
    """Arrays have a row per node, then a column per slot. ``entries`` numbers the nodes in its column ``row``."""

    outputs: np.ndarray
    attention: np.ndarray
    slot_logits: np.ndarray
    contributions: np.ndarray
    entries: pd.DataFrame
    members: dict[tuple[int, int], pd.Series]


class Tracer(Applied):
    """Computes the last layer only for the nodes asked for."""

    def slot_names(self, row: int) -> list[str]:
        scene, (stage,) = self.scene, self.model.layers[-1]
        own = scene.attributes.present[scene.targets][row] or self.run.settings.completion == "none"
        return slots_for([slot.name for slot in stage.slots], own)

    def trace(self, rows: np.ndarray, outputs: np.ndarray | None = None) -> Trace:
        """Explains each node's output in ``outputs``, or else the one that is predicted for it."""
        scene, (stage,), target = self.scene, self.model.layers[-1], self.run.target
        raws = [[block.gather_rows(scene, rows) for block in slot.blocks] for slot in stage.slots]
        values = [
            [
                block.transform(scene, raw, rows).float().requires_grad_()
                for block, raw in zip(slot.blocks, each, strict=True)
            ]
            for slot, each in zip(stage.slots, raws, strict=True)
        ]
        carried = [[self._carried(reach, rows).requires_grad_() for reach in slot.carried] for slot in stage.slots]
        inputs = SlotInputs(
            torch.cat([torch.zeros(len(rows), 0, requires_grad=True), *(v for each in values for v in each)], dim=1),
            torch.from_numpy(empty_slots(scene, stage)[:, rows]),
            [[partial(lambda ready, _: ready, ready) for ready in each] for each in carried],
        )
        fused = self.network.layers[-1][stage.node_type](inputs, {}, self.network.classifier.weight)
        slot_logits, attention = (
            fused.readings.permute(2, 1, 0) + self.network.classifier.bias,
            fused.attention.detach(),
        )
        if outputs is None:
            logits = (attention[..., None] * slot_logits).sum(dim=1).detach().numpy()
            outputs = target.chosen(target.estimates(logits, self.run.summary.decoding), self.run.summary.threshold)
        directions = torch.tensor(np.array([target.direction(output) for output in outputs]), dtype=torch.float32)
        contributions = attention * (slot_logits * directions[:, None]).sum(dim=2)
        contributions.sum().backward()

        ledger, totals = Ledger(scene, rows, outputs), contributions.detach().numpy()
        for number, slot in enumerate(stage.slots):
            ledger.slot = number
            for block, raw, value in zip(slot.blocks, raws[number], values[number], strict=True):
                block.account(ledger, raw, _gradient(value))
            for reach, value in zip(slot.carried, carried[number], strict=True):
                self._account_carried(ledger, reach, value)
        entries, names = _with_remainders(ledger.entries(), totals), np.array(list(map(self.slot_names, rows)), object)
        entries = entries.assign(slot=names[entries["row"], entries["slot"]])[["row", *ENTRY_COLUMNS]]
        return Trace(outputs, attention.numpy(), slot_logits.detach().numpy(), totals, entries, ledger.members)

    @cached_property
    @torch.no_grad()
    def _earlier(self) -> dict[str, torch.Tensor]:
        """The output of the layer below the last, for all nodes."""
        cpu = torch.device("cpu")
        stores = [[BlockStore.transform(self.scene, stage, cpu) for stage in layer] for layer in self.model.layers]
        results = self.network.fuse(MetaGNNInputs(self.scene, stores).batch(slice(0, 1)))
        return {node_type: fused.hidden for node_type, fused in results[-2].items()}

    def _carried(self, reach: Own | Role, rows: np.ndarray) -> torch.Tensor:
        return reach.over(self.scene, self._earlier.__getitem__)[rows]

    def _account_carried(self, ledger: Ledger, reach: Own | Role, value: torch.Tensor) -> None:
        gradient = _gradient(value)

        def contribution(node_type: str, shares: sparse.csr_array) -> np.ndarray:
            return shares.data * (self._earlier[node_type].numpy()[shares.indices] @ gradient[0])

        total = (value.detach().numpy() * gradient).sum(axis=1)
        ledger.add(reach, reach.types_read(self.scene)[0], CARRIED, "rest", total)
        ledger.add_members(reach, contribution)


def _gradient(value: torch.Tensor) -> np.ndarray:
    assert value.grad is not None
    return value.grad.numpy()


def _with_remainders(entries: pd.DataFrame, totals: np.ndarray) -> pd.DataFrame:
    """``totals`` is nodes x slots. The result is in the order of the slots."""
    rest = totals.astype(float)
    np.subtract.at(rest, (entries["row"], entries["slot"]), entries["contribution"].to_numpy())
    row, slot = np.indices(rest.shape).reshape(2, -1)
    remainders = {"row": row, "slot": slot, "column": REMAINDER, "measure": "remainder", "contribution": rest.ravel()}
    whole = pd.concat([entries, pd.DataFrame(remainders)]).fillna("")
    return whole[whole["contribution"] != 0].sort_values("slot", kind="stable", ignore_index=True)
