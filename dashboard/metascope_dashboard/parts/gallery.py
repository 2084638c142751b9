"""The set of metagraphs as cards, and the suggestions for it."""

import time
from functools import partial

import streamlit as st

import metascope as ms
from metascope_dashboard import actions, canvas, controls, jobs, palette, state
from metascope_dashboard.drawings import DrawingSet, Entry, editing
from metascope_dashboard.parts import counting, exchange, live, search, settings_form
from metascope_dashboard.tab import this_tab
from metascope_dashboard.text import plain

COUNTING_TIME = 0.5


def your_metagraphs(drawings: DrawingSet) -> None:
    graph, entries = drawings.graph, drawings.entries
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Your metagraphs", anchor=False, width="stretch")
        undo = st.container(width="content")  # always there, so that the others keep their places
        if last := drawings.last_deleted:
            with undo:
                restore = partial(_restore, graph, last.id)
                controls.button(
                    "Undo delete",
                    f"restore {graph.name} {last.id}",
                    restore,
                    icon=":material/undo:",
                    help=plain(last.title),
                )
        controls.button("New", f"new {graph.name}", partial(_new, graph), type="primary", icon=":material/add:")
        search.button(graph)
        exchange.import_button(drawings)
        exchange.export_button(drawings)
    notices = st.container()
    for problem in drawings.workspace.problems:
        notices.error(plain(problem))
    deadline = time.perf_counter() + COUNTING_TIME
    first_with: dict[str, Entry] = {}
    cards = []
    for entry in entries:
        twin = first_with.setdefault(entry.metagraph.key, entry) if entry.metagraph else entry
        note, warning = _findings(graph, entry, deadline)
        message = partial(actions.message, dataset=graph.name, drawing_id=entry.drawing.id)
        more = {
            "selected": entry.drawing.id == state.chosen("drawing"),
            "actions": {
                "open": message("open_drawing"),
                "toggle": message("switch_drawing"),
                "duplicate": message("copy_drawing", new_id=None),
                "delete": message("delete_drawing"),
            },
        }
        cards.append(
            canvas.card(
                entry.drawing, entry.name, note, warning=warning if twin is entry else f"Same as {twin.name}", **more
            )
        )
    canvas.gallery(cards, graph.schema.node_types, "gallery")
    with st.container():  # always there, so that what follows keeps its place
        search.show(drawings)


def _findings(graph: ms.Graph, entry: Entry, deadline: float) -> tuple[str, str]:
    if entry.metagraph is None:
        return "", f"{'Does not fit the data' if entry.drawing.finished else 'Unfinished'}, so not used"
    open_now = entry.drawing.id == state.chosen("drawing")  # the page counts that one itself
    try:
        field = counting.best_known(graph, entry.metagraph, stop=lambda: open_now or time.perf_counter() > deadline)
    except ms.Cancelled:
        return "Open it to count", ""
    if not field.coverage:
        return "", "No instances" if field.exact else "None in a sample; open it to count"
    note = f"{field.total_text}\ncovers {field.coverage_text}"
    if graph.labels and entry.metagraph.target_type != graph.labels.node_type:
        note += "\nacts through a second layer"
    return note, ""


def _new(graph: ms.Graph) -> None:
    """A new drawing that nobody has touched yet serves again."""
    with editing(graph) as drawings:
        blank = drawings.blank()
        twin = drawings.twin_of(blank)
        actions.open_drawing(graph.name, twin.id if twin and not twin.name else drawings.add(blank))


def _restore(graph: ms.Graph, drawing_id: str) -> None:
    with editing(graph) as drawings:
        if drawing := drawings.stored.get(drawing_id):
            drawings.save(drawing.but(deleted=False))
            state.choose(drawing=drawing_id)


def suggestions(drawings: DrawingSet) -> None:
    graph, chosen = drawings.graph, drawings.in_use
    if graph.labels is None:
        return
    if not chosen:
        state.assume(suggest="true")
    section = controls.view_section("Suggestions", "suggest", icon=":material/lightbulb:")
    if not section.open:
        return
    settings, split = settings_form.settings_to_judge_by(graph), settings_form.split_to_judge_by(graph)
    key = "suggest", graph.key, frozenset(m.key for m in chosen), split.train.tobytes(), split.sizes
    job = jobs.chores().get(key)
    if job is None or (job.stop.is_set() and job.result is None):
        if outdated := this_tab().scratch.get("suggestion job"):
            outdated.stop.set()
        job = jobs.chores().submit(
            key,
            graph.name,
            "Ranking",
            lambda job: ms.suggest(graph, chosen, limit=6, settings=settings, stop=job.stop.is_set),
        )
    this_tab().scratch["suggestion job"] = job
    with section:
        if not job.finished:
            return live.while_running(
                job, lambda: st.caption("Ranking the metagraphs that the schema allows…"), every=0.3
            )
        live.outcome(job)
        cards = []
        for found in job.result or ():
            drawing, text = ms.Drawing.of(found.metagraph), found.metagraph.text
            covers = f"{found.coverage:.0%}" if found.coverage >= 0.01 else "under 1%"
            add = actions.adding(graph.name, found.metagraph)
            card = canvas.card(drawing, drawing.name, f"adds {found.gain:.1%} · covers {covers}", actions={"add": add})
            cards.append(card | {"id": found.metagraph.key, "text": text, "colour": palette.GREY})
        canvas.gallery(cards, graph.schema.node_types, "suggested")
        st.caption(
            "Best first. “Adds” is how much of the training labels' variation a metagraph explains beyond own "
            "attributes, the wider graph, your set and the suggestions before it. Validation and test labels play "
            "no part, so training with a suggestion keeps this split."
        )
