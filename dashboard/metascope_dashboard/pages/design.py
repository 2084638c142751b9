"""The canvas, with what the drawing finds in the graph beside it."""

import time
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

import metascope as ms
from metascope_dashboard import canvas, jobs, palette, state
from metascope_dashboard.drawings import DrawingSet, Entry
from metascope_dashboard.figures.data import instance_histogram
from metascope_dashboard.parts import gallery, instances, navigation, settings_form
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.text import amount, plain

PATIENCE = 0.08
"""Seconds to wait for an exact count before showing an estimate while it finishes."""


def show() -> None:
    st.title("Design", anchor=False)
    if (graph := navigation.graph_or_pointer()) is None:
        return
    drawings = DrawingSet(graph)
    entries = drawings.entries
    entry = next(
        (each for each in entries if each.drawing.id == state.chosen("drawing")), entries[0] if entries else None
    )
    # A newer run of the page replaces the token, which cancels whatever this one is still counting.
    latest = st.session_state.setdefault("latest", [None])
    latest[0] = token = object()
    field, final = _quick_count(graph, entry.metagraph) if entry and entry.metagraph else (None, True)

    left, right = st.columns([2, 1], gap="medium")
    if entry:
        state.choose(drawing=entry.drawing.id)
        with left:
            revision, analysis = st.session_state.get("revision", 0), _analysis(entry, field, final)
            canvas.editor(entry.drawing, graph.schema, revision, analysis, partial(_take_edit, graph))
            _notation(graph, entry)
    else:
        left.info("There is no metagraph yet. Press New, or add one of the suggestions below.")
    with right:
        judged = _side_panel(graph, entry, field) if entry else None
    gallery.your_metagraphs(drawings)
    navigation.link("train", "Next: train a model with these metagraphs")
    gallery.suggestions(drawings)

    try:
        if entry and entry.metagraph and judged:
            _prediction(judged, graph, entry.metagraph)
        if entry and entry.metagraph and not final:
            ms.match(graph, entry.metagraph, stop=lambda: latest[0] is not token)
            st.rerun()
    except ms.Cancelled:
        return


def _quick_count(graph: ms.Graph, metagraph: ms.Metagraph) -> tuple[ms.Field, bool]:
    deadline = time.perf_counter() + PATIENCE
    try:
        return ms.match(graph, metagraph, stop=lambda: time.perf_counter() > deadline), True
    except ms.Cancelled:
        return ms.match(graph, metagraph, budget=0), False


def _analysis(entry: Entry, field: ms.Field | None, final: bool) -> dict[str, Any]:
    if entry.metagraph is None or field is None:
        return {"problem": entry.problem}
    roles = []
    for nodes, name in zip(entry.metagraph.roles, entry.metagraph.role_names, strict=True):
        why = ms.explain_role(entry.metagraph, min(nodes))
        roles.append({"nodes": sorted(nodes), "name": name, "why": why.text, "swap": next(iter(why.symmetries), None)})
    count = f"{amount(field.total)} instance{'s' * (field.total != 1)}"
    if not field.exact:
        count = f"About {count} ± {amount(field.standard_error)} ({'a sampled estimate' if final else 'counting…'})"
    return {"roles": roles, "count": count}


def _take_edit(graph: ms.Graph, edit: dict[str, Any]) -> None:
    drawings = DrawingSet(graph)
    drawings.change(edit["id"], **edit["pattern"])
    st.session_state.revision = edit["revision"]
    if edit.get("tidy") and (metagraph := Entry.of(drawings.stored[edit["id"]], graph).metagraph):
        drawings.change(edit["id"], nodes=ms.Drawing.of(metagraph).model_dump()["nodes"])


def _notation(graph: ms.Graph, entry: Entry) -> None:
    def take() -> None:
        try:
            typed = ms.Drawing.of(ms.Metagraph.parse(st.session_state.notation, graph.schema))
        except ms.InputError as error:
            st.session_state.mistyped = entry.drawing, str(error)
            return
        st.session_state.mistyped = None
        same_nodes = {(n.name, n.type) for n in typed.nodes} == {(n.name, n.type) for n in entry.drawing.nodes}
        places = {node.name: node for node in (entry.drawing if same_nodes else typed).nodes}
        typed = typed.model_copy(update={"nodes": tuple(places[node.name] for node in typed.nodes)})
        DrawingSet(graph).change(entry.drawing.id, **typed.model_dump(include={"nodes", "links", "target", "context"}))

    of, problem = st.session_state.get("mistyped") or (None, "")
    _follow("notation", entry.metagraph.text if entry.metagraph else "", of == entry.drawing)
    example = "(p:paper)-[:cites]->(q:paper), (p)--(a:author)--(q)"
    hint = f"The same metagraph as text, such as `{example}`. The first node is the target. Press Enter to draw it."
    st.text_input(
        "Notation", key="notation", on_change=take, help=hint, placeholder="Finish the drawing, or type a pattern"
    )
    if of == entry.drawing:
        st.error(plain(problem))


def _follow(key: str, value: object, keep_typed: bool = False) -> None:
    """Set a widget only when it differs, so that a rerun does not wipe what is being typed."""
    if st.session_state.get(key) != value and not keep_typed:
        st.session_state[key] = value


def _side_panel(graph: ms.Graph, entry: Entry, field: ms.Field | None) -> Any:
    """Returns the place for the prediction figure, which is filled in last."""

    def change(name: str) -> None:
        DrawingSet(graph).change(entry.drawing.id, **{name: st.session_state[f"drawing {name}"]})

    _follow("drawing name", entry.drawing.name)
    _follow("drawing induced", entry.drawing.induced)
    st.text_input("Name", key="drawing name", placeholder=entry.name, max_chars=80, on_change=change, args=("name",))
    hint = "Count only instances whose nodes have no further edges among them."
    st.toggle("No extra edges (induced)", key="drawing induced", help=hint, on_change=change, args=("induced",))
    if field is None:
        st.caption("Once the drawing is one connected pattern, what it finds in the graph appears here.")
        return None
    first, second = st.columns(2)
    target, colour = field.metagraph.target_type, palette.colour(entry.drawing.colour)
    hint = f"The share of {plain(target)} nodes that have at least one instance."
    first.metric("Covers", f"{'' if field.exact else '≥ '}{field.coverage:.0%}", help=hint)
    if not field.coverage:
        st.warning("The graph has no instance of this pattern. Remove a link or a node.")
        return None
    chart(
        "",
        instance_histogram(field.counts, colour),
        f"How many {plain(target)} nodes have how many instances.",
        key="spread",
    )
    turn = st.session_state.get("example", 0)
    node = field.counts.index[np.random.default_rng(turn).choice(np.flatnonzero(field.counts.to_numpy() > 0))]
    if len(found := field.instances(node, 1, seed=turn, ids=True)):
        instances.draw(field, found, colour, "example instance")
    st.button(
        "Another real instance",
        type="tertiary",
        icon=":material/shuffle:",
        on_click=lambda: state.choose(example=turn + 1),
    )
    return second if graph.labels and graph.labels.node_type == target else None


def _prediction(place: Any, graph: ms.Graph, metagraph: ms.Metagraph) -> None:
    jobs.imports().result()
    judged = ms.assess(graph, metagraph, split=settings_form.split(graph))
    hint = (
        "How often a quick vote among the nodes in its roles finds a training node's class, without that node's label."
    )
    guess = f"guessing: {judged.chance:.0%}"
    place.metric("Predicts", f"{judged.accuracy:.0%}", guess, delta_color="off", delta_arrow="off", help=hint)
