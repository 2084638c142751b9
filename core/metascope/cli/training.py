"""Commands that train one run, and how its result is printed."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import metascope as ms
from metascope.cli import options
from metascope.cli.console import err, plain_warnings, print_frame, print_json, print_table, progress_bar, say
from metascope.cli.options import Changes, Dataset, Json, MappingFile, Patterns, Predict
from metascope.cli.saved import GraphOption, RunName, graph_for, run_folder

ExportFolder = Annotated[
    Path | None, typer.Option("--export", help="Write sheets and an HTML report to this new folder.")
]
WithControls = Annotated[
    bool, typer.Option("--controls", help="Train twice more, to measure what the wider graph and the metagraphs add.")
]
MOST_CLASSES = 30


def train(
    dataset: Dataset,
    patterns: Patterns = None,
    changes: Changes = None,
    seed: Annotated[int | None, typer.Option(help="Decides all randomness, and the split unless a search has.")] = None,
    save: Annotated[bool, typer.Option(help="Keep the run in the workspace, where the dashboard shows it.")] = True,
    controls: WithControls = False,
    export: ExportFolder = None,
    mapping: MappingFile = None,
    predict: Predict = None,
    as_json: Json = False,
) -> None:
    """Train one model and print its scores. With `-s no-metagraphs` it reads no metagraph."""
    from metascope.experiments.variants import parse_variant
    from metascope.places import new_folder

    chosen = ms.Settings(**parse_variant(",".join(changes or ())) | ({} if seed is None else {"seed": seed}))
    if controls and not (chosen.model == "meta-gnn" and chosen.use_metagraphs):
        raise ms.InputError("--controls measures what the metagraphs add, so it takes Meta-GNN with metagraphs.")
    export = export and new_folder(export)
    graph = ms.load(dataset, mapping=mapping, predict=predict)
    metagraphs = metagraphs_to_train(graph, patterns)
    run = _watched(lambda **watching: ms.train(graph, metagraphs, chosen, **watching))
    added = _conclude(run, save=save, controls=controls, as_json=as_json)
    if export:
        ms.export(run, export, controls=added, source=dataset, mapping=mapping, predict=predict)


def retrain(
    run: RunName,
    graph: GraphOption = None,
    controls: WithControls = False,
    mapping: MappingFile = None,
    as_json: Json = False,
) -> None:
    """Train a saved run again with its metagraphs, settings and split, and save that as a new run."""
    earlier = ms.open_run(run_folder(run))
    given = graph_for(earlier, graph, mapping)
    again = _watched(lambda **watching: ms.retrain(earlier, given, **watching))
    _conclude(again, save=True, controls=controls, as_json=as_json)


def metagraphs_to_train(graph: "ms.Graph", patterns: list[str] | None) -> "list[ms.Metagraph] | None":
    """Asking for metagraphs and getting none is a mistake, though training with none is not."""
    if (found := options.read_metagraphs(graph, patterns)) == []:
        raise ms.InputError(
            f"{' and '.join(patterns or ())} holds no metagraph that is switched on. Give at least one metagraph, "
            "or train with none: -s no-metagraphs."
        )
    return found


def _watched(train: Callable[..., "ms.Run"]) -> "ms.Run":
    with progress_bar("Epochs") as advance, plain_warnings():
        return train(on_progress=lambda now: advance(now.epoch, now.epochs))


def _conclude(run: "ms.Run", *, save: bool, controls: bool, as_json: bool) -> "ms.Controls | None":
    """The run is saved and shown before its controls are trained, so that Ctrl+C does not cost it."""
    run_id = _kept(lambda: ms.Workspace().save_run(run)) if save else None
    if not as_json:
        _print_run(run, run_id)
    added = None
    if controls and not run.metagraphs:
        err.print("The run has no metagraphs, so there is nothing for --controls to measure.")
    elif controls:
        with warnings.catch_warnings(action="ignore", category=ms.LeakWarning):
            added = ms.controls(run)
    if added and run_id:
        _kept(lambda: added.save(ms.Workspace().run_folder(run_id)))
    if as_json:
        print_json({"run": run_id} | _as_json(run, added))
    elif added:
        say("")
        print_frame(ms.display.gain_table(added.score, added.table))
        say(added.verdict)
    return added


def _kept(save: Callable[[], Any]) -> Any:
    try:
        return save()
    except ms.InputError as error:  # a full disk must not cost the scores
        return err.print(f"The run was not saved. {error}")


def _print_run(run: "ms.Run", run_id: str | None) -> None:
    summary, table, by_class = run.summary, ms.display.score_table(run), run.scorecard.by_class
    value, interval, guess = table.iloc[0]
    lead = ms.display.scored_on(run.scorecard.part, run.scorecard.lead)
    say(f"{lead} {value} ({interval}); {ms.display.guessing(run.labels)} scores {guess}")
    say(f"{summary.split_text}; best epoch {summary.best_epoch}, {summary.seconds:.1f} s\n")
    print_frame(table)
    if by_class is not None and len(by_class) <= MOST_CLASSES:
        say("")
        print_frame(ms.display.class_table(by_class))
    if run.scorecard.positive and summary.threshold is not None:
        say(f"{run.scorecard.positive} is predicted above a probability of {summary.threshold:.0%}.")
    if len(attention := run.attention.mean()):
        say("")
        print_table(["Mean attention", "On"], ((f"{share:.3f}", slot) for slot, share in attention.items()))
    if run_id:
        say(f"\nSaved as run {run_id}")


def _as_json(run: "ms.Run", added: "ms.Controls | None") -> dict[str, Any]:
    summary, card = run.summary, run.scorecard
    return {
        "scores": run.scores,
        "validation_scores": summary.validation_scores,
        "split": dict(zip(vars(run.split), summary.sizes, strict=True)) | {"kind": summary.split_kind},
        "scorecard": {
            "part": card.part,
            "lead": card.lead,
            "scores": card.scores.to_dict("index"),
            "by_class": None if card.by_class is None else card.by_class.to_dict("index"),
            "threshold": summary.threshold,
        },
        "controls": added and {"score": added.score, "stages": added.table.to_dict("index"), "verdict": added.verdict},
        "best_epoch": summary.best_epoch,
        "seconds": summary.seconds,
        "attention": run.attention.mean().to_dict(),
        "settings": run.settings.model_dump(),
        "metagraphs": [metagraph.text for metagraph in run.metagraphs],
    }
