"""``explain``: one node's prediction by slot, role, neighbour and column. ``reasons``: the same over many nodes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metascope.caching import latest
from metascope.errors import InputError, StopSignal, raise_if_stopped, unknown
from metascope.graph.graph import Graph
from metascope.runs.removal import removal_table
from metascope.runs.run import Run
from metascope.runs.sentences import caption, conditions_behind, sentences
from metascope.runs.tracing import ENTRY_COLUMNS, Trace, Tracer

MOST_WEIGHTS = 10_000_000
"""Nodes are traced in batches, each of which holds a weight for every node of the graph."""


@dataclass(frozen=True, eq=False)
class Explanation:
    """Contributions are to the ``score`` of ``explained_class``: its logit, less the mean logit of rival classes.

    The rows of ``slots`` add up to the score, and so do those of ``columns``, where each slot has a remainder that
    no one input accounts for. A role's contribution is the sum over all its members, of which ``neighbours``
    lists the strongest.
    """

    explained_class: str
    probability: float
    score: float
    sentences: list[str]
    slots: pd.DataFrame
    columns: pd.DataFrame
    roles: pd.DataFrame
    neighbours: pd.DataFrame


def explain(
    run: Run,
    node: str,
    *,
    graph: Graph | None = None,
    of_class: str | None = None,
    top: int = 5,
    stop: StopSignal | None = None,
) -> Explanation:
    """Explain the predicted class, or another. ``graph`` may be any that ``predict`` takes; by default the run's."""
    classes = run.labels.classes
    if of_class is not None and of_class not in classes:
        raise unknown("class", of_class, classes)
    tracer = _tracer(run, graph, stop)
    row = tracer.scene.graph.position(run.labels.node_type, node)
    trace = tracer.trace(np.array([row]), None if of_class is None else np.array([classes.index(of_class)]))
    output, attention, slot_logits = trace.outputs[0], trace.attention[0], trace.slot_logits[0]
    slots = removal_table(run, tracer.slot_names(row), attention, slot_logits, output)
    columns = trace.entries[ENTRY_COLUMNS].sort_values("contribution", key=abs, ascending=False, ignore_index=True)
    columns["conditions"] = conditions_behind(columns, run.metagraphs)
    columns["reason"] = [caption(entry) for entry in columns.to_dict("records")]
    return Explanation(
        classes[output],
        float(run.target.estimates(attention @ slot_logits, run.summary.decoding)[output]),
        float(trace.contributions.sum()),
        sentences(columns, classes[output], numeric=run.labels.numeric),
        slots.assign(contribution=trace.contributions[0]),
        columns,
        *_members(tracer, trace, row, top),
    )


def reasons(run: Run, *, graph: Graph | None = None, nodes: int = 400, stop: StopSignal | None = None) -> pd.DataFrame:
    """What speaks for each class, over a sample of about so many of the nodes that are predicted to have it.

    A row is a column, word or level in one slot. ``contribution`` is its mean over the class's sampled nodes,
    ``size`` its mean absolute value, and ``share`` the share of them for which it counts at all.
    As in the plots, a column ranks by the sizes of all its rows, so that its mean, sum and extremes count together.
    """
    from metascope.runs.applying import predict

    tracer, rng = _tracer(run, graph, stop), np.random.default_rng(0)
    given = graph or run.graph
    assert given is not None
    found = run if run.trained_on(given) else predict(run, given, stop=stop)
    groups = run.target.groups(found.decisions)
    chosen = [rng.permutation(rows)[: max(10, nodes // len(groups))] for rows in groups.values()]
    rows, outputs, parts = np.concatenate(chosen), np.repeat(list(groups), list(map(len, chosen))), []
    step = int(np.clip(MOST_WEIGHTS // tracer.scene.graph.size, 16, 512))
    for batch in (slice(start, start + step) for start in range(0, len(rows), step)):
        raise_if_stopped(stop)
        entries = tracer.trace(rows[batch], outputs[batch]).entries.query("measure != 'remainder'")
        parts.append(entries.assign(output=outputs[batch][entries["row"]], row=entries["row"] + batch.start))
    entries = pd.concat(parts, ignore_index=True)
    share, usual = (pd.to_numeric(entries[c].str.removesuffix("%"), errors="coerce") for c in ("amount", "usual"))
    entries["measure"] = entries["measure"].mask(share < usual, "lack")  # or a level would speak for every class
    entries["value"] = entries["value"].where(entries["measure"].isin(["word", "level", "lack"]), "")
    keys = ["output", "slot", "node_type", "column", "when", "measure", "value"]
    each = entries.groupby([*keys, "row"])["contribution"].sum()
    sums = pd.DataFrame({"contribution": each, "size": each.abs(), "share": 1.0}).groupby(keys).sum()
    table = sums.div(pd.Series(outputs).value_counts(), axis=0, level="output").reset_index()
    table["whole"] = table.groupby(["output", "slot", "node_type", "column"])["size"].transform("sum")
    table = table.sort_values(["output", "whole", "size"], ascending=[True, False, False], ignore_index=True)
    table["reason"] = [caption(entry) for entry in table.to_dict("records")]
    table.insert(0, "class", np.array(run.labels.classes, dtype=object)[table.pop("output")])
    return table.drop(columns="whole")


def _tracer(run: Run, graph: Graph | None, stop: StopSignal | None) -> Tracer:
    """It is kept, so that the next node is quick."""
    if (given := run.graph if graph is None else graph) is None:
        raise InputError("An explanation needs the graph. Open the run with it, or pass graph=.")
    tracer = latest(run, given, lambda: Tracer(run, given, stop))
    tracer.scene.stop = stop
    return tracer


def _members(tracer: Tracer, trace: Trace, row: int, top: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    scene, roles, neighbours = tracer.scene, [], []
    for (number, role), parts in trace.members.items():
        metagraph = scene.metagraphs[number]
        where, node_type = (metagraph.name, metagraph.role_names[role]), metagraph.role_types[role]
        instances, nodes = scene.fields[number].role_matrix(role, np.array([row])), scene.graph.nodes[node_type]
        roles.append((*where, len(parts), parts.sum()))
        for other in parts.abs().nlargest(top).index:
            neighbours.append(
                (*where, node_type, nodes.ids[other], nodes.names[other], instances[0, other], parts[other])
            )
    return (
        pd.DataFrame(roles, columns=["metagraph", "role", "neighbours", "contribution"]),
        pd.DataFrame(neighbours, columns=["metagraph", "role", "type", "id", "name", "instances", "contribution"]),
    )
