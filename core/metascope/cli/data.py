"""Commands about graphs: listing, describing, downloading and importing them."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

import metascope as ms
from metascope.cli.console import print_json, print_table, say
from metascope.cli.options import Dataset, Group, Horizon, Json, MappingFile, Predict, Task, Times


def datasets(as_json: Json = False) -> None:
    """List the graphs that can be loaded by name."""
    rows = [{"name": d.name, "kind": d.kind, "ready": d.ready} for d in ms.list_datasets().values()]
    if as_json:
        return print_json(rows)
    print_table(["Name", "Kind", ""], ((r["name"], r["kind"], "" if r["ready"] else "not downloaded") for r in rows))


def show(
    dataset: Dataset,
    mapping: MappingFile = None,
    predict: Predict = None,
    times: Times = None,
    task: Task = None,
    horizon: Horizon = None,
    group: Group = None,
    as_json: Json = False,
) -> None:
    """Describe a graph, and what reading it merged or left out."""
    from metascope.datasets.catalogue import open_source

    if times or task or horizon or group:
        graph = _read(open_source(dataset, mapping), predict, times, task=task, horizon=horizon, group=group)[0]
    else:
        graph = ms.load(dataset, mapping=mapping, predict=predict)
    _describe(graph, as_json)


def download(
    name: Annotated[str, typer.Argument(help="dblp-p, movie, dblp, imdb or acm.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept the terms without being asked.")] = False,
) -> None:
    """Fetch a benchmark graph, after showing its source and terms."""
    source = ms.benchmark(name)
    say(f"{source.description}\nCredit: {source.credit}\nSource: {source.base_url}\nTerms: {source.terms}")
    if yes or typer.confirm("Download it?", abort=True):
        source.download()
        say(f"{name} is in {source.folder}.")


def import_graph(
    path: Annotated[str, typer.Argument(help="A folder, archive, workbook, table, GraphML file, database or URL.")],
    name: Annotated[str | None, typer.Option(help="What to call it; by default, as the file.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the dataset of this name, starting from its mapping.")
    ] = False,
    mapping: MappingFile = None,
    predict: Predict = None,
    times: Times = None,
    task: Task = None,
    horizon: Horizon = None,
    group: Group = None,
    as_json: Json = False,
) -> None:
    """Copy a graph into the workspace, where the dashboard and all commands find it by name."""
    if replace and not name and ms.Source.is_address(path):
        raise ms.InputError("Give the --name of the dataset to replace.")
    earlier = ms.list_datasets().get(name := name or Path(path).resolve().stem) if replace else None
    if replace and not (earlier and earlier.kind == "imported"):
        raise ms.InputError(f"There is no dataset {name!r} to replace. Give its --name.")
    source = ms.Source.open(path, mapping, earlier=earlier.mapping if earlier else None)
    graph, whole = _read(source, predict, times, task=task, horizon=horizon, group=group)
    replacing = ms.Workspace().delete_dataset if replace else None
    _describe(ms.add_to_workspace(graph, name, mapping=whole, replacing=replacing), as_json, graph.notes)


def _read(
    source: "ms.Source", predict: tuple[str, str] | None, times: list[str] | None, **target: str | None
) -> "tuple[ms.Graph, ms.TableMapping]":
    """The graph and its whole mapping, with the options laid over the source's own."""
    from metascope.datasets.catalogue import reported

    for time in (time for time in times or () if "=" not in time):
        raise ms.InputError(f"--time takes TYPE=COLUMN, such as order=placed_at, not {time!r}.")
    dating = dict(time.split("=", 1) for time in times or ())
    whole, assumed = source.proposal(source.mapping.predicting(predict), times=dating)
    if given := {key: value for key, value in target.items() if value is not None}:
        if not whole.predict:
            raise ms.InputError(f"--{next(iter(given))} needs --predict TYPE COLUMN.")
        whole = whole.overridden_by(ms.TableMapping.of({"predict": whole.predict.model_dump() | given}, "The options"))
    graph = source.graph(whole)
    return reported(dataclasses.replace(graph, notes=(*assumed, *graph.notes))), whole


def _labels(labels: "ms.Labels") -> dict[str, Any]:
    found: dict[str, Any] = {"type": labels.node_type, "multilabel": labels.multilabel}
    if labels.numeric:
        values = labels.matrix[labels.labelled, 0]
        found |= {"task": "regression", "column": labels.classes[0], "count": len(values)}
        found |= {"least": float(values.min()), "mean": float(values.mean()), "most": float(values.max())}
    else:
        counts = labels.matrix.sum(axis=0).tolist()
        found |= {"task": "classification", "classes": dict(zip(labels.classes, counts, strict=True))}
    return found | {
        "horizon_days": None if labels.horizon is None else labels.horizon.total_seconds() / 86_400,
        "groups": None if labels.groups is None else int(labels.groups.max()) + 1,
    }


def _say_labels(found: dict[str, Any]) -> None:
    if "classes" in found:
        say(f"\nClasses of {found['type']}: " + ", ".join(f"{name} {n:,}" for name, n in found["classes"].items()))
    else:
        say(
            "\nTo predict: {column} of {type}; {count:,} numbers from {least:g} to {most:g}, mean {mean:g}".format(
                **found
            )
        )
    if found["horizon_days"] is not None:
        say(f"A label is known {found['horizon_days']:g} days after its time.")
    if found["groups"]:
        say(f"A split keeps each of {found['groups']:,} groups in one part.")


def _describe(graph: "ms.Graph", as_json: bool, notes: tuple[str, ...] = ()) -> None:
    import pandas as pd

    labels = _labels(graph.labels) if graph.labels else None
    times = {t: pd.Series(nodes.times).dropna() for t, nodes in graph.nodes.items() if nodes.times is not None}
    dated = {t: [str(end.date()) for end in (known.min(), known.max())] for t, known in times.items() if len(known)}
    kinds = {t: {header: column.kind for header, column in nodes.columns.items()} for t, nodes in graph.nodes.items()}
    if as_json:
        return print_json(
            {
                "name": graph.name,
                "fingerprint": graph.fingerprint,
                "nodes": {t: {"count": len(nodes), "attributes": kinds[t]} for t, nodes in graph.nodes.items()},
                "edges": [relation._asdict() | {"count": matrix.nnz} for relation, matrix in graph.edges.items()],
                "dated": dated,
                "labels": labels,
                "notes": notes or graph.notes,
            }
        )
    say("\n".join(filter(None, [graph.name, graph.description, graph.credit])) + "\n")
    listed = {t: ", ".join(f"{header} ({kind})" for header, kind in found.items()) for t, found in kinds.items()}
    print_table(
        ["Type", "Nodes", "Attributes"], ((t, f"{len(n):,}", listed[t] or "none") for t, n in graph.nodes.items())
    )
    if graph.edges:
        say("")
        print_table(["Relation", "Edges"], ((relation, f"{matrix.nnz:,}") for relation, matrix in graph.edges.items()))
    if dated:
        say("")
        print_table(["Dated type", "From", "To"], ((t, *ends) for t, ends in dated.items()))
    _say_labels(labels) if labels else say("\nNo labels. To train, choose a column with --predict TYPE COLUMN.")
