"""The canvas, with what the drawing finds in the graph beside it."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

import metascope as ms
from metascope_dashboard import actions, canvas, controls, jobs, palette, state, waiting
from metascope_dashboard.drawings import DrawingSet, Entry
from metascope_dashboard.figures.data import instance_histogram
from metascope_dashboard.parts import conditions, counting, gallery, instances, navigation, settings_form
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.tab import this_tab
from metascope_dashboard.text import plain

PATIENCE = 0.08
"""Seconds to wait for an exact count before showing an estimate while it finishes."""
PANEL_HEIGHT = 650
"""Fixed, so that the cards below stay under the pointer whichever drawing is open."""
PATTERN = {"nodes", "links", "target", "context", "induced"}
_judging = threading.Lock()


def show() -> None:
    st.title("Design", anchor=False)
    if (graph := navigation.graph_or_pointer()) is None:
        return
    if not graph.edge_count:
        st.info(f"Nothing links the rows of {plain(graph.name)}, so there are no metagraphs to draw.")
        return navigation.without_links(graph)
    drawings = DrawingSet(graph)
    if present := drawings.present:
        state.assume(drawing=next(iter(present)))
    entry = Entry.of(present[chosen], graph) if (chosen := state.chosen("drawing")) in present else None
    field, final = _quick_count(graph, entry.metagraph) if entry and entry.metagraph else (None, True)

    left, right = st.columns([2, 1], gap="medium")
    judged = None
    if entry:
        with left:
            edit = actions.message("edit_drawing", dataset=graph.name, drawing_id=entry.drawing.id)
            canvas.editor(
                entry.drawing, graph, _analysis(entry, field, final), edit, conditions.for_canvas(graph, entry.drawing)
            )
            _notation(graph, entry)
        with right.container(height=PANEL_HEIGHT, border=False):
            _properties(graph, entry)
            judged = _findings(graph, entry, field, final)
    elif chosen:
        left.warning("This drawing is not among your metagraphs: it may be in the bin. Open one below, or press New.")
    else:
        left.info("There is no metagraph yet. Press New, or add one of the suggestions below.")
    gallery.your_metagraphs(drawings)
    navigation.link("train", "Next: train a model with these metagraphs")
    gallery.suggestions(drawings)

    if entry and (metagraph := entry.metagraph):
        if judged:
            _prediction(judged, graph, metagraph)
        if not final:
            waiting.unless_interrupted(partial(counting.best_known, graph, metagraph))
            waiting.rerun()


def _quick_count(graph: ms.Graph, metagraph: ms.Metagraph) -> tuple[ms.Field, bool]:
    deadline = time.perf_counter() + PATIENCE
    try:
        return counting.best_known(graph, metagraph, stop=lambda: time.perf_counter() > deadline), True
    except ms.Cancelled:
        return ms.match(graph, metagraph, budget=0), False


def _analysis(entry: Entry, field: ms.Field | None, final: bool) -> dict[str, Any]:
    if entry.metagraph is None or field is None:
        return {"problem": "This drawing does not fit the data any more. " * entry.drawing.finished + entry.problem}
    roles = []
    for nodes, name in zip(entry.metagraph.roles, entry.metagraph.role_names, strict=True):
        why = ms.explain_role(entry.metagraph, min(nodes))
        roles.append({"nodes": sorted(nodes), "name": name, "why": why.text, "swap": next(iter(why.symmetries), None)})
    count = field.total_text[0].upper() + field.total_text[1:] + " (counting…)" * (not final)
    return {"roles": roles, "count": count, "tidy": ms.Drawing.of(entry.metagraph).model_dump()["nodes"]}


def _edit(graph: ms.Graph, drawing: ms.Drawing, **wanted: Any) -> None:
    actions.edit_drawing(graph.name, drawing.id, drawing.model_dump(include=set(wanted)), wanted)


def _notation(graph: ms.Graph, entry: Entry) -> None:
    scratch, drawing = this_tab().scratch, entry.drawing

    def take(text: str) -> None:
        try:
            typed = ms.Drawing.of(ms.Metagraph.parse(text, graph.schema))
        except ms.InputError as error:
            scratch["mistyped"] = drawing, text, str(error)
            return
        scratch.pop("mistyped", None)
        same_nodes = {(n.name, n.type) for n in typed.nodes} == {(n.name, n.type) for n in drawing.nodes}
        places = {node.name: {"x": node.x, "y": node.y} for node in (drawing if same_nodes else typed).nodes}
        typed = typed.but(nodes=[node.model_dump() | places[node.name] for node in typed.nodes])
        _edit(graph, drawing, **typed.model_dump(include=PATTERN))

    of, text, problem = scratch.get("mistyped", (None, "", ""))
    if of != drawing:
        text, problem = entry.metagraph.text if entry.metagraph else "", ""
    example = "(p:paper)-[:cites]->(q:paper), (p)--(a:author)--(q)"
    hint = (
        f"The same metagraph as text, such as `{example}`. The first node is the target. "
        "A condition reads `(p:paper WHERE p.year > 2010)`. Press Enter to draw it."
    )
    options = {"help": hint, "placeholder": "Finish the drawing, or type a pattern"}
    controls.field(st.text_input, "Notation", f"notation {graph.name} {drawing.id}", text, take, **options)
    if problem:
        st.error(plain(problem))


def _properties(graph: ms.Graph, entry: Entry) -> None:
    drawing = entry.drawing

    def field(widget: Any, label: str, name: str, **options: Any) -> None:
        subject, value = f"{name} {graph.name} {drawing.id}", getattr(drawing, name)
        controls.field(widget, label, subject, value, lambda new: _edit(graph, drawing, **{name: new}), **options)

    field(st.text_input, "Name", "name", placeholder=entry.name, max_chars=max(200, len(drawing.name)))
    hint = "Count only instances whose nodes have no further edges among them."
    field(st.toggle, "No extra edges (induced)", "induced", help=hint)


def _findings(graph: ms.Graph, entry: Entry, field: ms.Field | None, final: bool) -> Any:
    """Returns the places for the figures of its worth, which are filled in last."""
    if field is None:
        st.caption("Once the drawing is one connected pattern that fits the data, what it finds appears here.")
        return None
    if final:
        counting.offer_exact(graph, field)
    if not field.coverage:
        if field.exact:
            conditioned = ", or loosen a condition" * bool(field.metagraph.conditions)
            st.warning(f"The graph has no instance of this pattern. Remove a link or a node{conditioned}.")
        return None
    first, *others = st.columns([3, 4, 3], gap=None)
    target, colour = field.metagraph.target_type, palette.colour(entry.drawing.colour)
    hint = f"The share of {plain(target)} nodes that have at least one instance."
    first.metric("Covers", field.coverage_text, help=hint)
    reading = f"How many {plain(target)} nodes have how many instances{'' if field.exact else ', by the sample'}."
    reading += " Each counts only what lies in its past." * (graph.nodes[target].times is not None)
    chart("", instance_histogram(field.counts, colour), reading, key="spread")
    scratch = this_tab().scratch
    turn = scratch.get("example", 0)
    node = field.counts.index[np.random.default_rng(turn).choice(np.flatnonzero(field.counts.to_numpy() > 0))]
    options = {"type": "tertiary", "icon": ":material/shuffle:"}
    controls.button("Another real instance", "example", lambda: scratch.update(example=turn + 1), **options)
    if len(found := field.instances(node, 1, seed=turn, ids=True)):
        instances.draw(field, found, colour, "example instance")
    return others if graph.labels and graph.labels.node_type == target else None


def _prediction(places: Any, graph: ms.Graph, metagraph: ms.Metagraph) -> None:
    def judge(stop: Callable[[], bool]) -> Any:
        with _judging:  # of the drawings that a slider passes through, only the last needs it
            return None if stop() else ms.assess(graph, metagraph, split=split)

    waiting.until_done(jobs.imports())
    split = settings_form.split_to_judge_by(graph)
    judged = waiting.unless_interrupted(judge)
    read = "this metagraph alone: its count, and its roles' columns and labels. No node sees its own label."
    if graph.require_labels().numeric:
        hint = f"The share of the training labels' variation that a quick model explains from {read}"
        value, guess = f"R² {judged.accuracy:.2f}", "guessing: 0"
    else:
        hint = f"How often a quick model finds a training node's class from {read} Of two classes, each counts half."
        value, guess = f"{judged.accuracy:.0%}", f"guessing: {judged.chance:.0%}"
    places[0].metric("Predicts", value, guess, delta_color="off", delta_arrow="off", help=hint)
    hint = "The share of the training labels' variation that it explains beyond own attributes and the wider graph."
    places[1].metric("Adds", f"{judged.gain:.1%}", help=hint)
