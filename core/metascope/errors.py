"""The exceptions that callers are meant to catch."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

StopSignal = Callable[[], bool]
"""Asked now and then during long work; answers True once the result is no longer wanted."""


class InputError(ValueError):
    """Bad input, with a message that a user can act on."""


class NeedsTraining(InputError):
    """A run that holds no model was asked to predict or explain. ``retrain`` gives one that does."""


class LeakWarning(UserWarning):
    """An input nearly copies the label."""


class SplitWarning(UserWarning):
    """A search chose the metagraphs, so its split is kept in place of the settings', or cannot be."""


class Cancelled(Exception):
    """The caller's stop signal ended the work before it had a result."""


def raise_if_stopped(stop: StopSignal | None) -> None:
    if stop is not None and stop():
        raise Cancelled


def unknown(what: str, given: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among ``known``, with the likeliest one if there is one."""
    names = list(known)
    close = get_close_matches(given, names, n=1)
    listed = ", ".join(repr(name) for name in names[:12]) + (", …" if len(names) > 12 else "")
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {listed}." if names else ""
    return InputError(f"There is no {what} {given!r}. {hint}".strip())


def invalid(what: str, error: "ValidationError") -> InputError:
    """The first complaint of a pydantic check, as a sentence."""
    first = error.errors()[0]
    where = ".".join(str(part) for part in first["loc"] if part != "constrained-int")  # a union's member
    problem = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
    got = f" (got {first['input']!r})" if isinstance(first["input"], str | int | float) else ""
    return InputError(f"{what}: {where + ': ' if where else ''}{problem.removeprefix('Value error, ')}{got}.")
