"""What a node can attend to besides its metagraphs, by the names that tables and plots show."""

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
