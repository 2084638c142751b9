"""What a node can attend to besides its metagraphs, by the names that tables and plots show."""

import numpy as np

OWN = "own attributes"
COMPLETED = "completed attributes"
WIDER = "wider graph"
EARLIER_LAYER = "earlier layer"

MEANINGS = {
    OWN: "The node's own attributes, with nothing from the graph.",
    COMPLETED: "Attributes filled in from other nodes, for a node that has none.",
    WIDER: "Attributes, topology and other nodes' training labels, spread over all edges regardless of type.",
    EARLIER_LAYER: "What the layer below made of this node.",
}


def completed_apart(
    slots: list[str], values: np.ndarray, own: np.ndarray, rows: np.ndarray | slice = slice(None)
) -> tuple[list[str], np.ndarray]:
    """One unit reads own and completed attributes alike, but only own ones hold nothing from the graph.

    ``values`` has a column per slot for the nodes at ``rows``; ``own`` marks all that were not completed.
    """
    if OWN not in slots or own.all():
        return slots, values
    if not own.any():
        return [COMPLETED, *slots[1:]], values
    parts = [values[:, 0] * own[rows], values[:, 0] * ~own[rows], values[:, 1:]]
    return [OWN, COMPLETED, *slots[1:]], np.column_stack(parts)
