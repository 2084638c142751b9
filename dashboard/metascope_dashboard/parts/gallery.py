"""The set of metagraphs as cards, and the suggestions for it."""

import time
from functools import partial
from typing import Any

import streamlit as st

import metascope as ms
from metascope.datasets.tables import decode
from metascope.metagraphs.drawing import read_drawings, write_drawings
from metascope.places import file_stem
from metascope_dashboard import canvas, jobs, state
from metascope_dashboard.drawings import DrawingSet, Entry
from metascope_dashboard.parts import live, settings_form
from metascope_dashboard.text import amount, plain

COUNTING_TIME = 0.5


def your_metagraphs(drawings: DrawingSet) -> None:
    graph, entries = drawings.graph, drawings.entries
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Your metagraphs", anchor=False, width="stretch")
        if deleted := [
            i for i in st.session_state.get("deleted", []) if i in drawings.stored and drawings.stored[i].deleted
        ]:
            st.button(
                "Undo delete",
                icon=":material/undo:",
                on_click=_act,
                args=(graph, {"action": "restore", "id": deleted[-1]}),
            )
        st.button("New", type="primary", icon=":material/add:", on_click=_act, args=(graph, {"action": "new"}))
        with st.popover("Import", icon=":material/upload:"):
            key = f"metagraph file {st.session_state.get('imports', 0)}"
            st.file_uploader(
                "An exported file, or text with one metagraph a line", key=key, on_change=_import, args=(graph, key)
            )
        exported = write_drawings([entry.drawing for entry in entries])
        name = f"{file_stem(graph.name)}-metagraphs.json"
        st.download_button(
            "Export", exported, name, icon=":material/download:", on_click="ignore", disabled=not entries
        )
    notices = st.container()
    for problem in filter(None, [*drawings.workspace.problems, st.session_state.pop("import problem", "")]):
        notices.error(plain(problem))
    deadline = time.perf_counter() + COUNTING_TIME
    first_with: dict[str, Entry] = {}
    cards = []
    for entry in entries:
        twin = first_with.setdefault(entry.metagraph.key, entry) if entry.metagraph else entry
        note, warning = _findings(graph, entry, deadline)
        more = {
            "selected": entry.drawing.id == state.chosen("drawing"),
            "actions": ["edit", "toggle", "duplicate", "delete"],
        }
        cards.append(
            canvas.card(
                entry.drawing, entry.name, note, warning=warning if twin is entry else f"Same as {twin.name}", **more
            )
        )
    canvas.gallery(cards, graph.schema.node_types, "gallery", partial(_act, graph))


def _findings(graph: ms.Graph, entry: Entry, deadline: float) -> tuple[str, str]:
    if entry.metagraph is None:
        return "", "Unfinished, so not used"
    open_now = entry.drawing.id == state.chosen("drawing")  # the page counts that one itself
    try:
        field = ms.match(graph, entry.metagraph, stop=lambda: open_now or time.perf_counter() > deadline)
    except ms.Cancelled:
        return "Open it to count", ""
    note = f"{'' if field.exact else '≈ '}{amount(field.total)} · covers {field.coverage:.0%}"
    if graph.labels and entry.metagraph.target_type != graph.labels.node_type:
        note += " · acts through a second layer"
    return (note, "") if field.coverage else ("", "No instances")


def _act(graph: ms.Graph, event: dict[str, Any]) -> None:
    drawings, action = DrawingSet(graph), event["action"]
    if action == "new":
        return state.choose(drawing=drawings.add(drawings.blank()))
    if (drawing := drawings.stored.get(event["id"])) is None:
        return
    if action == "duplicate":
        state.choose(drawing=drawings.add(drawing.but(name=drawing.name and f"{drawing.name} copy")))
    elif action == "toggle":
        drawings.change(drawing.id, enabled=not drawing.enabled)
    elif action == "delete":
        drawings.change(drawing.id, deleted=True)
        st.session_state.setdefault("deleted", []).append(drawing.id)
    else:
        drawings.change(drawing.id, deleted=False)
        state.choose(drawing=drawing.id)


def _import(graph: ms.Graph, key: str) -> None:
    file, drawings = st.session_state[key], DrawingSet(graph)
    st.session_state.imports = st.session_state.get("imports", 0) + 1  # a new key empties the uploader
    try:
        for drawing in read_drawings(decode(file.name, file.getvalue()), graph.schema, file.name) if file else ():
            state.choose(drawing=drawings.add(drawing))
    except ms.InputError as error:
        st.session_state["import problem"] = str(error)


def suggestions(drawings: DrawingSet) -> None:
    graph, chosen = drawings.graph, drawings.in_use
    if graph.labels is None:
        return
    section = st.expander(
        "Suggestions", expanded=not chosen, key="suggesting", on_change="rerun", icon=":material/lightbulb:"
    )
    if not section.open:
        return
    split = settings_form.split(graph)
    key = "suggest", graph.fingerprint, frozenset(m.key for m in chosen), split.train.tobytes()
    job = jobs.chores().get(key)
    if job is None or (job.stop.is_set() and job.result is None):
        if outdated := st.session_state.get("suggestion job"):
            outdated.stop.set()
        job = jobs.chores().submit(
            key,
            graph.name,
            "Ranking",
            lambda job: ms.suggest(graph, chosen, limit=6, split=split, stop=job.stop.is_set),
        )
    st.session_state["suggestion job"] = job
    with section:
        if not job.finished:
            return live.while_running(
                job, lambda: st.caption("Ranking the metagraphs that the schema allows…"), every=0.3
            )
        live.outcome(job)
        offered = {found.metagraph.key: (ms.Drawing.of(found.metagraph), found) for found in job.result or ()}
        cards = [
            canvas.card(drawing, drawing.name, f"adds {found.gain:.1%} · covers {found.coverage:.0%}", actions=["add"])
            | {"id": key, "text": found.metagraph.text, "colour": "#8a94a0"}
            for key, (drawing, found) in offered.items()
        ]

        def add(event: dict[str, Any]) -> None:
            if event["id"] in offered:
                state.choose(drawing=DrawingSet(graph).add(offered[event["id"]][0].but(name="")))

        canvas.gallery(cards, graph.schema.node_types, "suggested", add)
        st.caption(
            "Best first. “Adds” is how much of the training labels' variation a metagraph explains beyond your set and "
            "the suggestions before it. Validation and test labels play no part."
        )
