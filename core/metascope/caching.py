"""The one in-memory cache for everything computed from a graph, bounded in bytes."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from scipy import sparse

from metascope.spilling import spilled

MAX_BYTES = 1_000_000_000
DISK_DISCOUNT = 50
"""A value larger than the whole cache is kept on disk, where so many bytes count as one."""

T = TypeVar("T")


def size_of(value: Any) -> int:
    """The bytes in the arrays that a value holds. An object with an ``nbytes`` speaks for itself."""
    if sparse.issparse(value):
        return value.data.nbytes + value.indices.nbytes + value.indptr.nbytes
    if isinstance(value, Mapping):
        return sum(map(size_of, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(size_of, value))
    return int(getattr(value, "nbytes", 0))


def _cost(value: Any) -> int:
    """The floor of 20 kB an entry stands for keys and plans, and bounds the number of entries."""
    size = size_of(value)
    return 20_000 + (size // DISK_DISCOUNT if size > MAX_BYTES else size)


def spilled_if_large(value: T) -> T:
    """On disk, if it is larger than the whole cache."""
    return spilled(value) if size_of(value) > MAX_BYTES else value


_cache: LRUCache[Hashable, Any] = LRUCache(MAX_BYTES, getsizeof=_cost)
_latest: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
_lock = threading.Lock()


def cached(key: Hashable, compute: Callable[[], T]) -> T:
    """``key`` must hold a fingerprint of all that the value depends on, never a mere name."""
    with _lock:
        if key in _cache:
            return _cache[key]
    value = spilled_if_large(compute())
    with _lock:
        if _cost(value) <= _cache.maxsize:
            _cache[key] = value
    return value


def is_cached(key: Hashable) -> bool:
    with _lock:
        return key in _cache


def latest(owner: object, key: Hashable, compute: Callable[[], T]) -> T:
    """Room for one value of any size, until the next one replaces it or its owner is gone."""
    if (found := _latest.get(owner)) is None or found[0] != key:
        forget_latest()
        found = _latest[owner] = key, compute()
    return found[1]


def forget_latest() -> None:
    _latest.clear()


def clear_caches() -> None:
    forget_latest()
    with _lock:
        _cache.clear()
