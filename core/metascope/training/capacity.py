"""What a run needs of this computer, estimated before it starts."""

import shutil
from pathlib import Path

import psutil

from metascope.errors import InputError
from metascope.graph.graph import Graph
from metascope.places import workspace_root
from metascope.settings import Settings

GIGABYTE = 1e9
MEMORY, DISK = 48, 85
"""Bytes for each unit of ``Graph.bulk``, as measured on huge graphs by benchmarks/scale.py."""
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_capacity(graph: Graph, settings: Settings) -> None:
    """The estimates are low ones, so that a run which would fit is not refused."""
    memory, remedy = MEMORY * graph.bulk, "Train on a part of it, or on a larger computer."
    _require(graph, memory, _memory(), "memory", remedy)
    if len(settings.hidden) > 1:  # every layer keeps a few values for each node, and their gradients
        memory += graph.size * sum(settings.hidden) * 4 * 6
        _require(graph, memory, _memory(), "memory", "Use Meta-GNN with one layer.")
    if graph.huge:
        folder = next(place for place in (workspace_root(), *workspace_root().absolute().parents) if place.exists())
        remedy = "Free some, or set METASCOPE_HOME to a folder on a larger disk."
        _require(graph, DISK * graph.bulk, shutil.disk_usage(folder).free, f"free disk space in {folder}", remedy)


def _memory() -> int:
    """Inside a container, psutil reports the whole computer's."""
    total = psutil.virtual_memory().total
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    return min(int(limit), total) if limit.isdigit() else total


def _require(graph: Graph, needed: float, available: int, what: str, remedy: str) -> None:
    if needed > available:
        raise InputError(
            f"{graph.name!r} has {graph.size:,} nodes and {graph.edge_count:,} edges. This run needs about "
            f"{needed / GIGABYTE:,.1f} GB of {what}, and there are {available / GIGABYTE:,.1f} GB. {remedy}"
        )
