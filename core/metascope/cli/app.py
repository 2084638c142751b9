"""The ``metascope`` command, less the dashboard, which adds itself."""

import atexit
import gc
import io
import sys

import typer

from metascope.cli import applying, data, experiments, imputing, patterns, searching, training
from metascope.cli.console import err
from metascope.errors import InputError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

for command in (
    *(patterns.count, patterns.suggest, searching.search),
    *(training.train, applying.predict, applying.explain, training.retrain, imputing.impute),
    *(experiments.compare, experiments.reproduce, experiments.runs, experiments.settings),
    *(data.datasets, data.show, data.download),
):
    app.command()(command)
app.command("import")(data.import_graph)


def run() -> None:
    # Searching the libraries' million objects for garbage, as they load and again at exit, takes a seventh of a run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe has no arrows, and few of the world's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="metascope")
    except InputError as error:
        err.print(f"Error: {error}")
        sys.exit(1)
