"""The ``metascope`` command: the library's commands, and the dashboard when none is given."""

from typing import Annotated

import typer

from metascope.cli.app import app, run


@app.callback(invoke_without_command=True)
def dashboard(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default the first free one from 8501.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Draw metagraphs, classify nodes, and see what the model used. Without a command, open the dashboard."""
    if context.invoked_subcommand is None:
        from metascope_dashboard.server import serve

        serve(port, browser)


def main() -> None:
    run()
