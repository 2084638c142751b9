"""Reading patterns ahead on a pool's workers.

Only reading is spread. It is most of the work, and has no dense products, whose rounding follows the number of threads.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np

from metascope.discovery.listing import instances
from metascope.discovery.readings import Reader, Reading
from metascope.errors import StopSignal
from metascope.metagraphs.shape import Shape
from metascope.pool import Pool

AHEAD = 6
"""Patterns for each worker in a batch. Those that are read past the end of the effort are wasted."""


class Request(NamedTuple):
    """Up to ``keep`` instances for each of the ``targets``."""

    shape: Shape
    induced: bool
    targets: np.ndarray
    keep: int


def read(reader: Reader, request: Request) -> Reading:
    return reader.through(request.shape, instances(reader.graph, *request), request.targets)


def read_all(reader: Reader, pool: Pool, stop: StopSignal, requests: Iterable[Request]) -> Iterator[Reading]:
    """In order, and a batch at a time. The ``pool`` shares the reader. Once stopped, the workers get no more."""
    requests = iter(requests)
    while not pool.serial and not stop() and (batch := list(islice(requests, AHEAD * pool.jobs))):
        try:
            yield from list(pool.map(read, batch))
        except BrokenExecutor:  # Ctrl+C ends a worker that is still starting
            if not stop():
                raise
            yield from (read(reader, request) for request in batch)
    yield from (read(reader, request) for request in requests)
