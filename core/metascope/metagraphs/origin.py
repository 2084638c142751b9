"""Which split's labels chose a metagraph, so that no run is tested on them."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field, InstanceOf

from metascope.graph.splits import Split


@dataclass(frozen=True)
class Origin:
    """``labels`` and ``split`` are fingerprints. The seed and sizes make the split again, unless it was passed."""

    labels: str
    split: str
    seed: Annotated[int, Field(ge=0)] = 0
    train_size: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    validation_size: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    passed: Annotated[InstanceOf[Split] | None, Field(exclude=True)] = field(default=None, compare=False, repr=False)
    """Never stored, since it is as large as the labels."""
