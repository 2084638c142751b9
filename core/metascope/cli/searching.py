"""The command that searches for a set of metagraphs."""

import shlex
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import metascope as ms
from metascope.cli.console import err, print_json, print_table, progress_bar, say
from metascope.cli.options import Cluster, Dataset, Jobs, Json, MappingFile, Predict

Save = Annotated[
    bool, typer.Option("--save", help="Make it the set that the dashboard and `-m saved` use; others are switched off.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write the set to this new file, for `-m FILE`.")]


def search(
    dataset: Dataset,
    seed: Annotated[int, typer.Option(min=0, help="Decides the split, which training with the set then keeps.")] = 0,
    train_size: Annotated[float | None, typer.Option(help="A share or a number of nodes, as in training.")] = None,
    validation_size: Annotated[float | None, typer.Option(help="Likewise.")] = None,
    max_nodes: Annotated[int, typer.Option(help="The most nodes in a pattern.")] = 6,
    effort: Annotated[float, typer.Option(help="Multiplies the number of patterns tried.")] = 1,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    save: Save = False,
    output: Output = None,
    mapping: MappingFile = None,
    predict: Predict = None,
    as_json: Json = False,
) -> None:
    """Find a small set of metagraphs to train with. It reads no test label; Ctrl+C gives the best so far."""
    if output and output.exists():
        raise ms.InputError(f"{output} exists already. Choose a new file.")
    graph = ms.load(dataset, mapping=mapping, predict=predict)
    with progress_bar("Searching") as advance, _interruptible() as stop:
        found = ms.search(
            graph,
            seed=seed,
            train_size=train_size,
            validation_size=validation_size,
            max_nodes=max_nodes,
            effort=effort,
            jobs=jobs,
            cluster=cluster,
            on_progress=lambda now: advance(round(100 * now.share), 100),
            stop=stop,
        )
    if as_json:
        about = {
            "verdict": found.verdict,
            "gain": found.gain,
            "tried": found.tried,
            "stopped": found.stopped,
            "seed": seed,
        }
        rows = found.table.reset_index().to_dict("records")
        print_json(about | {"metagraphs": rows, "dropped": [metagraph.text for metagraph in found.dropped]})
    else:
        _print(found)
    if save:
        _switch_on_only(found, graph)
    if output:
        _write(found, output)
    if not as_json and (save or output):
        reading = [*(["--mapping", str(mapping)] if mapping else []), *(["--predict", *predict] if predict else [])]
        given = [*reading, "-m", str(output or "saved"), "--seed", str(seed)]
        say(f"Train with it: metascope train {'URL' if '://' in dataset else shlex.quote(dataset)} {shlex.join(given)}")
    elif not as_json:
        say("Nothing was saved. To keep the set, add --save or --output FILE.")


@contextmanager
def _interruptible() -> Iterator[Callable[[], bool]]:
    """The first Ctrl+C asks the search to stop, and a second ends the program."""
    asked, usual = threading.Event(), signal.getsignal(signal.SIGINT)

    def ask(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        asked.set()

    signal.signal(signal.SIGINT, ask)
    try:
        yield asked.is_set
    finally:
        signal.signal(signal.SIGINT, usual)


def _print(found: "ms.Found") -> None:
    rows = (
        (
            *((f"{gain:.1%}", f"{covers:.0%}") if found.tried else ("", "")),
            "new" if new else "default",
            f"{m.name}\n  {m}",
        )
        for m, new, gain, covers in found.findings
    )
    print_table(["Adds", "Covers", "From", "Metagraph"], rows)
    say(f"\n{found.verdict}")


def _switch_on_only(found: "ms.Found", graph: "ms.Graph") -> None:
    """No drawing is deleted, and one that is there already keeps its name and layout."""
    workspace, missing = ms.Workspace(), {metagraph.key: metagraph for metagraph in found}
    present = [drawing for drawing in workspace.drawings(graph.name) if not drawing.deleted]
    switched_off = 0
    for drawing in present:
        try:
            twin = missing.pop(drawing.metagraph(graph.schema).key, None)
        except ms.InputError:
            continue
        changed = (
            drawing.but(enabled=True, origin=twin.origin or drawing.origin) if twin else drawing.but(enabled=False)
        )
        if changed != drawing:
            workspace.save_drawing(graph.name, changed)
            switched_off += not twin
    for colour, metagraph in enumerate(missing.values(), len(present)):
        workspace.save_drawing(graph.name, ms.Drawing.of(metagraph).but(colour=colour))
    if switched_off:
        err.print(f"Switched off {switched_off} of the saved metagraphs. Design can switch them on again.")


def _write(found: "ms.Found", file: Path) -> None:
    from metascope.places import written_whole

    with written_whole(file) as draft:
        drawings = [ms.Drawing.of(metagraph).but(colour=colour) for colour, metagraph in enumerate(found)]
        draft.write_text(ms.write_drawings(drawings), encoding="utf-8")
