"""Where work runs: in this process, on local cores or on a Dask cluster."""

import pickle
import signal
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import joblib
from joblib.externals.loky import process_executor

from metascope.caching import MAX_BYTES
from metascope.errors import InputError

PATIENCE = 10
"""Seconds to wait for a scheduler, and for its first worker."""

T = TypeVar("T")


@dataclass(frozen=True)
class Pool:
    """Make one with ``open_pool``. A ``serial`` one has no workers, so its callers do the work themselves."""

    jobs: int = 1
    client: Any = None
    shared: tuple = ()

    @property
    def serial(self) -> bool:
        return self.jobs == 1 and self.client is None

    @contextmanager
    def sharing(self, value: object) -> Iterator["Pool"]:
        """A pool that passes ``value`` as the first argument of every call, and sends it to each worker once."""
        if self.serial:
            yield self
        elif self.client:
            with _answering("The Dask cluster has no worker"):
                self.client.wait_for_workers(1, timeout=PATIENCE)
            if (threads := joblib.effective_n_jobs(-1)) == 1:  # joblib does the work of a single thread itself
                yield Pool()
            else:
                sent = self.client.scatter([value], broadcast=True, hash=False)
                yield replace(self, jobs=threads, shared=tuple(sent))
        else:
            with tempfile.TemporaryDirectory() as folder:  # no other user can write to it
                with (path := Path(folder) / "shared").open("wb") as file:
                    pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
                yield replace(self, shared=(_OnDisk(path),))

    def map(self, function: Callable[..., T], items: Iterable[object]) -> Iterator[T]:
        """In order. Leaving off early ends the workers' tasks."""
        # Large arrays travel as copies: PyTorch and Numba do not take read-only memory maps.
        options = {"max_nbytes": None, "initializer": _prepare_worker, "return_as": "generator"}
        parallel = joblib.Parallel(-1 if self.client else self.jobs, **options)
        try:
            yield from parallel(joblib.delayed(function)(*self.shared, item) for item in items)
        except CancelledError:
            raise InputError("The cluster dropped the work. Check that its scheduler and workers still run.") from None


@contextmanager
def open_pool(jobs: int, cluster: str | None) -> Iterator[Pool]:
    """``jobs`` is the number of local processes, -1 for all cores; ``cluster`` the address of a Dask scheduler."""
    if jobs == 0:
        raise InputError("jobs must be at least 1, or -1 for all cores.")
    if not cluster and joblib.effective_n_jobs(jobs) == 1:
        yield Pool()
        return
    with ExitStack() as stack:
        # joblib renews a worker whose cache has grown, which is harmless, and warns of a leak.
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        if cluster:
            client = stack.enter_context(_client(cluster))
            stack.enter_context(joblib.parallel_config(backend="dask"))
        yield Pool(client=client) if cluster else Pool(joblib.effective_n_jobs(jobs))


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError('A cluster needs Dask. Install it with: pip install "dask[distributed]"') from None
    with _answering(f"No Dask scheduler answers at {address}"):
        return Client(address, timeout=PATIENCE)


@contextmanager
def _answering(complaint: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f"{complaint}: {error}") from None


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches every process, and is for the first to answer
    # joblib takes a worker's growth by 300 MB for a leak, and a new worker's imports take longer than most runs.
    process_executor._MAX_MEMORY_LEAK_SIZE = 3 * MAX_BYTES


@dataclass(frozen=True)
class _OnDisk:
    """It arrives in a worker as the value in the file."""

    path: Path

    def __reduce__(self) -> tuple:
        return _loaded, (self.path,)


@lru_cache(maxsize=1)
def _loaded(path: Path) -> object:
    with path.open("rb") as file:
        return pickle.load(file)
