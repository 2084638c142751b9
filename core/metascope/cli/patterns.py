"""Commands about metagraphs: counting them and suggesting them."""

from typing import Annotated

import typer

import metascope as ms
from metascope.cli.console import print_json, print_table, say
from metascope.cli.options import Dataset, Json, MappingFile, Patterns, Predict, read_metagraphs


def count(
    dataset: Dataset,
    pattern: Annotated[str, typer.Argument(help='Such as "(p:paper)--(a:author)--(q:paper WHERE q.year > 2020)".')],
    induced: Annotated[bool, typer.Option("--induced", help="Allow no extra edges among an instance's nodes.")] = False,
    node: Annotated[str | None, typer.Option(help="Also list instances of the target with this id or name.")] = None,
    budget: Annotated[float | None, typer.Option(min=0, help="Steps of work past which to estimate.")] = None,
    mapping: MappingFile = None,
    as_json: Json = False,
) -> None:
    """Show a metagraph's roles and count its instances."""
    graph = ms.load(dataset, mapping=mapping)
    metagraph = ms.Metagraph.parse(pattern, graph.schema, induced=induced)
    field = ms.match(graph, metagraph, budget=budget)
    instances = None if node is None else field.instances(node)
    covered, most = int((field.counts > 0).sum()), round(max(field.counts.tolist(), default=0))
    meeting = {n.name: ms.nodes_meeting(graph, n) for n in metagraph.nodes if n.conditions}
    if as_json:
        found = {
            "pattern": metagraph.text,
            "automorphisms": metagraph.automorphisms,
            "roles": [sorted(role) for role in metagraph.roles],
            "instances": field.total,
            "exact": field.exact,
            "standard_error": field.standard_error,
            "targets_with_an_instance": covered,
            "most_for_one_target": most,
        }
        found |= {"nodes_meeting": {name: int(mask.sum()) for name, mask in meeting.items()}} if meeting else {}
        return print_json(found | ({} if instances is None else {"examples": instances.to_dict("records")}))
    say(f"{metagraph.text}\nRoles: {'; '.join(metagraph.role_names)}")
    for name, mask in meeting.items():
        words = ms.in_words(metagraph.conditions[name])
        say(f"{name}: {mask.sum():,} of {len(mask):,} {metagraph.types[name]} nodes have {words}")
    say(f"Found: {field.total_text}")
    say(f"Targets with an instance: {covered:,} ({field.coverage_text}); most for one target: {most:,}")
    if instances is not None:
        print_table(list(instances.columns), instances.itertuples(index=False))


def suggest(
    dataset: Dataset,
    patterns: Patterns = None,
    limit: Annotated[int, typer.Option(min=1, max=100, help="How many to list.")] = 8,
    mapping: MappingFile = None,
    predict: Predict = None,
    as_json: Json = False,
) -> None:
    """Rank metagraphs by what they tell about the training labels, beyond those given."""
    graph = ms.load(dataset, mapping=mapping, predict=predict)
    found = ms.suggest(graph, read_metagraphs(graph, patterns) or (), limit=limit)
    if as_json:
        return print_json([vars(one) | {"metagraph": one.metagraph.text, "name": one.metagraph.name} for one in found])
    if not found:
        return say("There is no metagraph to suggest: the nodes to predict see no link that is not drawn already.")
    alone = "R² {:.2f}" if graph.require_labels().numeric else "{:.0%}"
    rows = (
        (f"{a.gain:.1%}", f"{a.coverage:.0%}", alone.format(a.accuracy), f"{a.metagraph.name}\n  {a.metagraph}")
        for a in found
    )
    print_table(["Adds", "Covers", "Alone", "Metagraph"], rows)
