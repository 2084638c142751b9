"""What the benchmark scripts share: a stopwatch, and tables in Markdown."""

import os
import platform
import resource
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import pandas as pd
import torch

import metascope as ms

T = TypeVar("T")

GRAPHS = ("dblp-p", "movie", "dblp", "imdb", "acm")
ALL_GRAPHS = (*GRAPHS, "wordnet-verbs")
SEEDS = Path(__file__).parents[1] / "docs" / "seeds"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n{title} ({os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()})\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def load(name: str) -> ms.Graph:
    """The papers' graphs come with their protocol. The sample is given Meta-GNN's."""
    graph = ms.load(name)
    return replace(graph, labels=replace(graph.labels, protocol=graph.labels.protocol or (0.1, 0.1)))


def spread(values: Iterable[float], scale: float = 100, digits: int = 1) -> str:
    found = pd.Series(list(values)) * scale
    return f"{found.mean():.{digits}f} ± {found.std():.{digits}f}"


def keep_seeds(name: str, table: pd.DataFrame) -> None:
    """Every seed's figures go beside the page that gives their means."""
    SEEDS.mkdir(exist_ok=True)
    table.round(4).convert_dtypes().to_csv(SEEDS / f"{name}.csv", index=False)


def chosen(*parts: Callable[[], None]) -> None:
    """Run those named on the command line, or all."""
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part()


def peak_megabytes() -> float:
    """Of this process, libraries included."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if platform.system() == "Darwin" else 1e3)
