"""Commands that use a saved run: predicting with it, and explaining it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import metascope as ms
from metascope.cli.console import err, print_json, print_table, say
from metascope.cli.options import Json, MappingFile
from metascope.cli.saved import GraphOption, RunName, graph_for, run_folder
from metascope.errors import unknown
from metascope.places import user_path, written_whole

if TYPE_CHECKING:
    import pandas as pd

Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write the whole table to this new CSV file.")]
SHOWN_ROWS = 20


def predict(
    run: RunName,
    dataset: Annotated[
        str | None, typer.Argument(help="A name, folder or file; by default the run's dataset as it is now.")
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Only nodes that the run has not seen.")] = False,
    output: Output = None,
    mapping: MappingFile = None,
    as_json: Json = False,
) -> None:
    """Apply a saved run to a newer version of its graph, or to another of the same schema.

    New nodes come first, and then those without a label.
    """
    _require_new(output)
    opened = ms.open_run(run_folder(run))
    with _pointing_to_retrain(run):
        found = ms.predict(opened, graph_for(opened, dataset, mapping))
    table = ms.display.prediction_table(opened, found)
    table = table[table["new"]] if new else table
    _write(table, output)
    if as_json:
        return print_json(_records(table.reset_index()))
    say("\n".join(ms.display.prediction_lines(opened, found)))
    if output:
        return say(f"{len(table):,} rows are in {output}.")
    shown = table.drop(columns=[c for c in table.columns if c.startswith("probability of ") or c == "correct"])[
        :SHOWN_ROWS
    ]
    shown = shown.assign(new=shown["new"].map({True: "new", False: ""})).astype(object).fillna("")
    cells = ([ms.display.number(v) if isinstance(v, float) else v for v in row] for row in shown.itertuples())
    print_table(["id", *shown.columns], cells)
    if len(table) > SHOWN_ROWS:
        say(f"These are the first {SHOWN_ROWS}. Get all {len(table):,} with --output FILE.csv or --json.")


def explain(
    run: RunName,
    node: Annotated[str | None, typer.Argument(help="An id or name. Without it: what matters over all nodes.")] = None,
    graph: GraphOption = None,
    of_class: Annotated[str | None, typer.Option("--class", help="Explain this class, not the predicted one.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many reasons to print.")] = 10,
    output: Output = None,
    mapping: MappingFile = None,
    as_json: Json = False,
) -> None:
    """Say why a node got its prediction, or which columns and words matter for each class."""
    _require_new(output)
    opened = ms.open_run(run_folder(run))
    if of_class is not None and of_class not in opened.labels.classes:
        raise unknown("class", of_class, opened.labels.classes)
    with _pointing_to_retrain(run):
        given = graph_for(opened, graph, mapping)
        if node is not None:
            why = ms.explain(opened, node, graph=given, of_class=of_class)
        else:
            table = ms.reasons(opened, graph=given)
    if graph is None and not opened.trained_on(given):
        err.print(f"{given.name} has changed since the run. This is about the data as it is now.")
    if node is not None:
        _write(why.columns.set_index("slot"), output)
        return print_json(_as_json(node, why, opened)) if as_json else _print_explanation(node, why, opened, top)
    table = table if of_class is None else table[table["class"] == of_class]
    _write(table.set_index("class"), output)
    return print_json(_records(table)) if as_json else _print_reasons(table, opened, top)


def _print_explanation(node: str, why: "ms.Explanation", run: "ms.Run", top: int) -> None:
    if run.labels.numeric:
        say(f"{node}: {why.explained_class} is predicted to be {ms.display.number(why.probability)}")
    else:
        say(f"{node}: {why.explained_class} has a probability of {ms.display.chance(why.probability)}")
    say("".join(f"- {sentence}\n" for sentence in why.sentences))
    steps = ms.display.waterfall(why, numeric=run.labels.numeric, most=top)
    print_table(["Adds", "Reason", "Read by"], steps[["text", "reason", "slot"]].itertuples(index=False))


def _as_json(node: str, why: "ms.Explanation", run: "ms.Run") -> dict[str, object]:
    names = ("target", "predicted") if run.labels.numeric else ("class", "probability")
    found: dict[str, object] = {
        "node": node,
        names[0]: why.explained_class,
        names[1]: why.probability,
        "score": why.score,
    }
    tables = {"slots": why.slots.reset_index(), "columns": why.columns, "roles": why.roles}
    tables["neighbours"] = why.neighbours
    found["sentences"] = why.sentences
    return found | {name: _records(table) for name, table in tables.items()}


def _print_reasons(table: "pd.DataFrame", run: "ms.Run", top: int) -> None:
    for name, part in table.groupby("class", sort=False):
        columns, terms = ms.display.columns_that_matter(part, top), ms.display.terms_that_matter(part, top)
        sizes = columns.sum(axis=1)
        rows = ((ms.display.amount(size, sizes.max()), column) for column, size in sizes.items())
        print_table(["Size", "Column"], rows, f"\n{'What moves' if run.labels.numeric else 'For'} {name}")
        if len(terms):
            rows = ((ms.display.amount(value, terms.abs().max(), "+"), term) for term, value in terms.items())
            print_table(["Adds", "Word or category"], rows)


@contextmanager
def _pointing_to_retrain(run: str) -> Iterator[None]:
    try:
        yield
    except ms.NeedsTraining as error:
        raise ms.InputError(str(error).replace("ms.retrain(run).", f"metascope retrain {run}")) from None


def _records(table: "pd.DataFrame") -> list[dict]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _require_new(output: Path | None) -> None:
    if output and user_path(output).exists():
        raise ms.InputError(f"{output} already exists. Choose a new file.")


def _write(table: "pd.DataFrame", output: Path | None) -> None:
    if output:
        with written_whole(user_path(output)) as draft:
            draft.write_bytes(ms.to_csv(table))
