"""Commands about many runs: a comparison, the papers' experiments, and the list of saved ones."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import metascope as ms
from metascope.cli.console import err, figure, plain_warnings, print_json, print_table, progress_bar, say
from metascope.cli.options import Changes, Cluster, Dataset, Jobs, Json, MappingFile, Patterns, Predict
from metascope.cli.saved import own_graph, run_folder
from metascope.cli.training import ExportFolder, metagraphs_to_train


def compare(
    dataset: Dataset,
    variants: Annotated[
        list[str] | None, typer.Argument(help="Such as: default han no-roles gcn,completion=bandit")
    ] = None,
    patterns: Patterns = None,
    changes: Changes = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs for each variant.")] = 5,
    embeddings: Annotated[bool, typer.Option("--embeddings", help="Add SVM and clustering scores.")] = False,
    jobs: Jobs = -1,
    cluster: Cluster = None,
    mapping: MappingFile = None,
    predict: Predict = None,
    as_json: Json = False,
) -> None:
    """Train models, baselines or ablations on the same splits, and print mean and spread."""
    from metascope.experiments.variants import parse_variant

    graph, shared = ms.load(dataset, mapping=mapping, predict=predict), parse_variant(",".join(changes or ()))
    metagraphs = metagraphs_to_train(graph, patterns)
    chosen = graph, variants or ("default", "paper"), metagraphs
    with progress_bar("Runs") as advance, plain_warnings():
        table = ms.compare(
            *chosen, seeds=seeds, embeddings=embeddings, workers=ms.Workers(jobs, cluster, advance), **shared
        )
    if as_json:
        return print_json(table.reset_index().to_dict("records"))
    split = ms.training_split(graph, metagraphs, ms.Settings(**shared)).split
    part, prefix = ("test", "") if len(split.test) else ("validation", "validation_")
    scores = [prefix + name for name in ms.names.SCORES if name not in ("accuracy", "rmse")]
    wanted = (*scores, "svm_macro_f1_20", "svm_macro_f1_80", "nmi", "reconstruction", "seconds")
    shown = [metric for metric in wanted if metric in table]
    groups = table.groupby("variant", sort=False)
    rows = ((variant, *(figure(m, runs[m].mean(), runs[m].std()) for m in shown)) for variant, runs in groups)
    print_table(["variant", *shown], rows, f"Mean ± standard deviation over {seeds} seed(s), on {part} nodes")
    say(f"Unless a variant says otherwise: {ms.display.split_line(graph.require_labels(), split)}.")


def reproduce(
    experiments: Annotated[
        list[str] | None,
        typer.Argument(help="classification, ablation, attention, embeddings or hgb; by default the first four."),
    ] = None,
    folder: Annotated[
        Path | None, typer.Option(help="Run hgb, the Heterogeneous Graph Benchmark, on the DBLP, IMDB and ACM here.")
    ] = None,
    dataset: Annotated[list[str] | None, typer.Option(help="Only this graph; may be repeated.")] = None,
    preset: Annotated[list[str] | None, typer.Option(help="Only default or only paper.")] = None,
    baselines: Annotated[bool, typer.Option("--baselines", help="Also run the papers' baselines, or SeHGNN.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Two seeds in place of five or ten.")] = False,
    jobs: Jobs = -1,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Run the papers' experiments or a public benchmark, and print our figures beside the published ones."""
    from metascope.experiments.published import CAVEAT, HGB_CAVEAT
    from metascope.experiments.reproduction import EXPERIMENTS

    with progress_bar("Runs") as advance:
        table = ms.reproduce(
            experiments or (),
            datasets=dataset or (),
            presets=preset or (),
            baselines=baselines,
            quick=quick,
            folder=folder,
            workers=ms.Workers(jobs, cluster, advance),
        )
    if as_json:
        return print_json(table.to_dict("records"))
    for (experiment, name), part in table.groupby(["experiment", "dataset"], sort=False):
        rows = [
            (r["method"], r["metric"], figure(r["metric"], r["mean"], r["spread"]), figure(r["metric"], r["published"]))
            for r in part.to_dict("records")
        ]
        print_table(["Method", "Metric", "Ours", "Published"], rows, f"\n{EXPERIMENTS[str(experiment)]}: {name}")
    for caveat in dict.fromkeys(HGB_CAVEAT if experiment == "hgb" else CAVEAT for experiment in table["experiment"]):
        say(f"\n{caveat}")


def runs(
    run_id: Annotated[str | None, typer.Argument(help="The run to export: an id, or a folder.")] = None,
    export: ExportFolder = None,
    as_json: Json = False,
) -> None:
    """List the saved runs, or export one."""
    from metascope.experiments.variants import describe

    workspace = ms.Workspace()
    if export:
        folder = run_folder(run_id or "")
        run = ms.open_run(folder)
        run = replace(run, graph=own_graph(run.summary))
        return say(f"Written to {ms.export(run, export, controls=ms.Controls.saved_in(folder))}")
    listed = [(saved, summary) for saved, summary, _ in workspace.runs() if run_id in (None, saved)]
    for problem in workspace.problems:
        err.print(problem)
    rows = [
        {"id": saved, "name": s.name, "dataset": s.dataset, "variant": describe(s.settings), "seed": s.settings.seed}
        | (s.scores if as_json else {"scores": ms.display.score_line(s)})
        | {"split": s.split_text if as_json else " ".join(["/".join(map(str, s.sizes)), s.split_kind])}
        for saved, s in listed
    ]
    if as_json:
        return print_json(rows)
    if not rows:
        return say("No saved runs. Make one with `metascope train`.")
    print_table(list(rows[0]), (list(row.values()) for row in rows))


def settings(as_json: Json = False) -> None:
    """List every setting, with its default and its value in the paper preset."""
    from metascope.experiments.variants import WORDS

    default, paper, fields = (
        ms.Settings().model_dump(),
        ms.Settings(preset="paper").model_dump(),
        ms.Settings.model_fields,
    )
    if as_json:
        return print_json(
            {n: {"default": default[n], "paper": paper[n], "meaning": fields[n].description} for n in fields}
        )
    rows = ((n, default[n], "" if paper[n] == default[n] else paper[n], fields[n].description) for n in fields)
    print_table(["Setting", "Default", "Paper", "Meaning"], rows)
    say(f"\nWords for --set and for variants: {', '.join(WORDS)}")
