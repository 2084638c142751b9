"""Printing for people and for programs. Users' text is never read as markup."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from metascope.errors import LeakWarning, SplitWarning

if TYPE_CHECKING:
    import pandas as pd

PIPE_WIDTH = 400
"""A pipe or a file has no edge, so a row stays on one line."""

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def say(text: str) -> None:
    out.print(text, soft_wrap=True)


def print_json(value: Any) -> None:
    """NaN becomes null, which JSON has."""
    text = json.dumps(value, default=lambda item: item.tolist())
    print(
        json.dumps(
            json.loads(text, parse_constant=lambda _: None), indent=1, ensure_ascii=not out.encoding.startswith("utf")
        )
    )


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    table = Table(title=title, title_justify="left", box=None, header_style="bold", pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    out.size = out.size if out.is_terminal else (PIPE_WIDTH, out.height)
    out.print(table)


def print_frame(frame: "pd.DataFrame", title: str | None = None) -> None:
    print_table([str(frame.index.name), *frame.columns], frame.itertuples(), title)


def figure(metric: str, mean: float | None, spread: float | None = None) -> str:
    """F1 and its like in per cent, as the papers print them."""
    if mean is None or mean != mean:
        return ""
    in_percent = any(word in metric for word in ("f1", "drop", "auc", "precision", "accuracy"))
    scale, digits = (100, 2) if in_percent else (1, 1 if metric in ("seconds", "epochs") else 3)
    return f"{mean * scale:.{digits}f}" + (
        f" ± {spread * scale:.{digits}f}" if spread is not None and spread >= 0 else ""
    )


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Each is shown once, without the line of code that raised it."""
    shown: set[str] = set()

    def show(message: object, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            err.print(str(message) if isinstance(message, SplitWarning) else f"Warning: {message}")

    with warnings.catch_warnings():
        for category in (LeakWarning, SplitWarning):
            warnings.simplefilter("always", category)
        warnings.showwarning = show
        yield


@contextmanager
def progress_bar(what: str) -> Iterator[Callable[[int, int], None]]:
    columns = TextColumn(what, markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def update(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not err.is_terminal and what == "Runs":
                err.print(f"{done} of {total} runs")

        yield update
