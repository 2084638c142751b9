"""Where to draw a schema's types so that no caption, label or arrow lies on another."""

from functools import lru_cache
from itertools import product

import numpy as np

import metascope as ms

WIDTH, ROW_HEIGHT = 580, 125
MOST_ON_GRID, TRIES = 10, 900


@lru_cache(maxsize=32)
def layout(schema: ms.Schema) -> tuple[list[tuple[float, float]], int]:
    """Each type's place, 0 to 1 in both directions, and the picture's height in pixels."""
    count = len(schema.node_types)
    if count > MOST_ON_GRID:
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return list(zip(0.5 + 0.42 * np.cos(angles), 0.47 + 0.42 * np.sin(angles), strict=True)), 560
    number = schema.node_types.index
    pairs = {tuple(sorted((number(r.source), number(r.target)))) for r in schema.relations if r.source != r.target}
    links = np.array(sorted(pairs), dtype=int).reshape(-1, 2)
    rows = 1 if count <= 3 and len(links) < count else 2 if count <= 4 else 3 if count <= 7 else 4
    height = 40 + ROW_HEIGHT * rows
    grid = np.array(list(product(np.linspace(0.11, 0.89, 5) * WIDTH, 72 + ROW_HEIGHT * np.arange(rows))))
    rng = np.random.default_rng(0)
    best, least = np.arange(len(grid)), np.inf
    order, cost = best, np.inf
    for step in range(TRIES if rows > 1 else 60):
        if step % 150 == 0:  # start afresh now and then, or one early choice decides everything
            order, cost = rng.permutation(len(grid)), np.inf
        tried, (i, j) = order.copy(), (rng.integers(count), rng.integers(len(grid)))
        tried[[i, j]] = tried[[j, i]]
        if (found := _clutter(grid[tried[:count]], links)) <= cost:
            order, cost = tried, found
        if cost < least:
            best, least = order, cost
    return [(x / WIDTH, y / height) for x, y in grid[best[:count]].tolist()], height


def _clutter(places: np.ndarray, links: np.ndarray) -> float:
    starts, ends = places[links[:, 0]], places[links[:, 1]]
    texts = np.vstack([places + np.array([0, 36]), (starts + ends) / 2])  # captions hang below their nodes
    gaps = np.abs(texts[:, None] - texts)
    overlaps = ((gaps[..., 0] < 125) & (gaps[..., 1] < 30)).sum()
    along = starts + np.linspace(0.15, 0.85, 11)[:, None, None] * (ends - starts)
    gaps = np.abs(along[:, :, None] - np.vstack([texts, places]))
    struck = ((gaps[..., 0] < 34) & (gaps[..., 1] < 16)).any(axis=0).sum()
    return float(3 * overlaps + struck + np.square(np.linalg.norm(ends - starts, axis=1) / 230 - 1).sum())
