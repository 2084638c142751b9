"""A saved run applied to newer data: the new nodes first, a sheet of them, and the reasons for any."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import streamlit as st

import metascope as ms
from metascope_dashboard import controls, jobs, state, waiting
from metascope_dashboard.drawings import as_drawn, slot_colours
from metascope_dashboard.import_draft import Draft
from metascope_dashboard.parts import live, node_table, run_header, training, why
from metascope_dashboard.parts.node_search import find_node
from metascope_dashboard.tab import this_tab
from metascope_dashboard.text import counted, plain

SOURCES = {"dataset": "A dataset", "files": "New files"}


@dataclass
class NewFiles:
    """The files that a tab has brought for one dataset, and the graph that was last read from them."""

    draft: Draft = field(default_factory=Draft)
    address: str = field(default="", repr=False)
    """The path as typed, which may hold a password. ``draft.path`` is the one to show."""

    def use_path(self, typed: str) -> None:
        self.address = typed.strip().strip("\"'")
        self.draft.use_path(typed)
        state.choose(new_node=None)

    def graph(self, run: ms.Run) -> ms.Graph:
        draft = self.draft
        return draft.once("graph", draft.version(), lambda: ms.load_for(run, draft.uploads or self.address))


def show() -> None:
    run = run_header.titled_with_picker("Predict", note_changes=False)
    if run is None or not training.has_model(run):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source = "files" if state.chosen("source") == "files" else "dataset"
        keep = state.chooser("source", new_node=None)
        controls.choice("Apply this run to", "source", SOURCES, source, keep, segmented=True, width="content")
        graph = _dataset(run) if source == "dataset" else None
    graph = _files(run) if source == "files" else graph
    if graph is None or (found := _predicted(run, graph)) is None:
        return
    new, order = ms.display.is_new(run, found), ms.display.in_order_of_need(run, found)
    unlabelled = found.predictions["label"].isna().to_numpy()
    which, first = ("new", new) if new.any() else ("unlabelled", unlabelled)
    title = counted(first.sum(), f"{which} {plain(run.labels.node_type)} node") if first.any() else "No new nodes"
    st.subheader(title, anchor=False)
    hint = " For new ones, bring new files, or import a newer version of the dataset." * (not new.any())
    st.markdown(plain(" ".join(ms.display.prediction_lines(run, found)) + hint))
    _downloads(run, found, graph, {which: int(first.sum()), "all": len(order)})
    node_table.listing(found, order, state.chooser("new_node"), "explain", new if new.any() else None)
    _one_node(run, found, graph, order)


def _dataset(run: ms.Run) -> ms.Graph | None:
    own, ready = run.summary.dataset, [name for name, entry in ms.list_datasets().items() if entry.ready]
    options = {name: f"{name}, as it is now" for name in ready if name == own}
    options = (options or {"": "Choose one"}) | {name: name for name in ready if name != own}
    chosen = name if (name := state.chosen("apply_to")) in options else next(iter(options))
    keep = state.chooser("apply_to", new_node=None)
    controls.choice("With the same types and columns", state.subject("apply_to"), options, chosen, keep, width=320)
    return state.graph(chosen) if chosen else None


def _files(run: ms.Run) -> ms.Graph | None:
    scratch, key = this_tab().scratch, ("new files", run.summary.dataset)
    files: NewFiles = scratch.setdefault(key, NewFiles())
    draft = files.draft
    left, right = st.columns(2, gap="medium")
    with left:
        name = f"new files {this_tab().token} {id(files)} {draft.upload_count}"
        if uploads := st.file_uploader("Upload files", accept_multiple_files=True, key=name):
            draft.add({file.name: file.getvalue() for file in uploads})
            state.choose(new_node=None)
            waiting.rerun()
    with right:
        label = "Or give the path of a file or folder"
        controls.field(
            st.text_input,
            label,
            f"path {key}",
            draft.path,
            files.use_path,
            placeholder="~/data/this-week, or a database's URL",
        )
    if not draft.uploads and not draft.path:
        st.caption(
            f"Bring all the tables of {plain(run.summary.dataset)}, with the new rows in them. They are read as that "
            "was, and the label column may be empty or absent. Nothing is trained, and the dataset stays as it is."
        )
        return None
    with st.container(horizontal=True, gap="small"):
        for name in draft.uploads:
            remove = partial(draft.uploads.pop, name, None)
            controls.button(plain(name), f"remove {key} {name}", remove, icon=":material/close:", help="Remove it.")
    with st.spinner("Reading"):
        graph = files.graph(run)
    if graph.notes:
        with st.expander(f"{counted(len(graph.notes), 'note')} on reading the files"):
            st.markdown("\n".join(f"- {plain(note)}" for note in graph.notes))
    return graph


def _predicted(run: ms.Run, graph: ms.Graph) -> ms.Predictions | None:
    if run.trained_on(graph):
        return run
    scratch, key = this_tab().scratch, ("predict", run.summary.created, graph.key)
    queue, (earlier_queue, earlier_key) = live.queue_for(graph), scratch.get("predicting", (jobs.chores(), None))
    if earlier_key != key and (earlier := earlier_queue.get(earlier_key)):
        earlier_queue.forget(earlier)
    scratch["predicting"] = queue, key
    return live.result_of(key, graph, "Predicting", lambda job: ms.predict(run, graph, stop=job.stop.is_set))


def _downloads(run: ms.Run, found: ms.Predictions, graph: ms.Graph, sheets: dict[str, int]) -> None:
    """Each sheet has so many of the table's first rows."""

    def sheet(rows: int) -> bytes:
        return ms.to_csv(ms.display.prediction_table(run, found).iloc[:rows])

    with st.container(horizontal=True):
        for which, rows in ((which, rows) for which, rows in sheets.items() if rows):
            st.download_button(
                f"Download {which} nodes",
                partial(sheet, rows),
                f"{ms.file_stem(graph.name)}-{which}-predictions.csv",
                icon=":material/download:",
                on_click="ignore",
                type="secondary" if which == "all" else "primary",
                key=f"{which} {run.summary.created} {graph.key}",
            )


def _one_node(run: ms.Run, found: ms.Predictions, graph: ms.Graph, order: np.ndarray) -> None:
    if (node := find_node(found.predictions["name"].iloc[order], run.labels.node_type, "new_node")) is None:
        return
    row = found.position(node)
    why.headline(found, row, graph)
    if explanation := why.traced(run, graph, node, why.class_to_explain(found, row, "new_class")):
        why.reasons(run, explanation, slot_colours(as_drawn(run.metagraphs, state.graph())))
