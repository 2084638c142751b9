"""What the bandits chose: for a table's blank cells, which needs no run, and for a run's nodes with no attributes."""

from typing import NamedTuple

import streamlit as st

import metascope as ms
from metascope_dashboard import controls, jobs, state, waiting
from metascope_dashboard.parts import completed_nodes, filled_cells, live, navigation, run_header, training
from metascope_dashboard.tab import this_tab
from metascope_dashboard.text import counted, plain

MOST_BUTTONS = 8


class Subject(NamedTuple):
    node_type: str
    note: str
    cells: bool = False
    """Whether it is the type's cells, and not its whole nodes in the run."""


def show() -> None:
    job = training.job()
    if job and not job.finished:
        st.title("Sampler", anchor=False)
        st.markdown(completed_nodes.INTRODUCTION)
        return live.training_with_plots(job, lambda: _in_progress(job))
    run = None
    if state.run_id() is None:
        st.title("Sampler", anchor=False)
    else:
        run = run_header.titled_with_picker("Sampler")
    live.outcome(job)
    graph = state.graph() if run else navigation.graph_or_pointer()
    opening, subjects = st.container(), [*_completed(run), *_tables(graph)]
    subject = _pick(subjects) if subjects else None
    if graph and subject and subject.cells:
        st.caption(filled_cells.INTRODUCTION)
        if found := filled_cells.imputed(graph, subject.node_type):
            opening.markdown(f"**{plain(found.sentence)}**")
            filled_cells.show(found)
    elif run and subject:
        opening.markdown(f"**{plain(_sentence(run_header.shown_id(), run.has_graph, subject.node_type, run))}**")
        st.caption(completed_nodes.INTRODUCTION)
        if run.has_graph:
            completed_nodes.train_again(run)
        completed_nodes.curves(run, subject.node_type, run.summary.sampler_lead, run.summary.best_epoch)
        completed_nodes.one_node(run, subject.node_type)
    elif graph:
        st.markdown(f"{plain(graph.name)} has no column of numbers, dates or categories, so it has no cells to fill.")
    _whole_nodes(run, graph)


def _completed(run: ms.Run | None) -> list[Subject]:
    """Those whose attributes were hidden first, since they can be checked, and then the largest."""
    if run is None:
        return []
    sizes = {node_type: len(run.sample(node_type)[0]) for node_type in run.summary.heuristics}
    known = run.require_graph().nodes if run.has_graph and run.settings.hide_attributes else {}
    order = sorted(sizes, key=lambda t: (not (t in known and known[t].columns), -sizes[t]))
    return [Subject(t, f"{sizes[t]:,} completed") for t in order]


def _tables(graph: ms.Graph | None) -> list[Subject]:
    """Those with the most blanks first, and then the largest."""
    if graph is None:
        return []
    blanks = {t: int(found.sum()) for t in graph.nodes if len(found := ms.blank_cells(graph, t))}
    order = sorted(blanks, key=lambda t: (-blanks[t], -len(graph.nodes[t])))
    return [Subject(t, counted(blanks[t], "blank") if blanks[t] else "no blanks", cells=True) for t in order]


def _pick(subjects: list[Subject]) -> Subject:
    known = {f"cells of {each.node_type}" if each.cells else each.node_type: each for each in subjects}
    if state.chosen("completed_type") not in (None, *known):  # chosen in another run
        state.choose(completed_type=None)
    # For want of a choice, a first run changes the subject. A row that was picked before must not come along.
    scratch, memory, first = this_tab().scratch, ("sampler opens with", state.chosen("dataset")), next(iter(known))
    if scratch.get(memory, first) != first and state.chosen("completed_type") is None:
        state.choose(completed=None)
    scratch[memory] = first
    buttons = len(known) <= MOST_BUTTONS
    labels = {
        key: f"{plain(each.node_type) if buttons else each.node_type} · {each.note}" for key, each in known.items()
    }
    return known[controls.view_choice("Type of node", "completed_type", labels, segmented=buttons)]


@st.cache_data(max_entries=32, show_spinner=False)
def _sentence(run_id: str, has_graph: bool, node_type: str, _run: ms.Run) -> str:
    waiting.until_done(jobs.imports())
    return ms.completion_sentence(_run, node_type)


def _whole_nodes(run: ms.Run | None, graph: ms.Graph | None) -> None:
    """Why the page shows no run's sampler, and the way to one."""
    if run and run.summary.sampler_note:
        st.subheader("Nodes with no attributes, in this run", anchor=False)
        st.info(plain(run.summary.sampler_note))
        if run.has_graph:
            completed_nodes.train_again(run)
    elif state.run_id() is None and graph and graph.labels and not graph.dated:
        message = "Nodes with no attributes at all are completed while a model trains. Nothing has been trained yet."
        navigation.point_to("train", message, "Train a model")


def _in_progress(job: jobs.Job) -> None:
    if job.progress and len(sampler := job.progress.sampler):
        labels = {node_type: plain(node_type) for node_type in sampler["node_type"].unique()}
        node_type = controls.view_choice("Type of node", "completed_type", labels, segmented=True)
        completed_nodes.curves(job.progress, node_type, job.progress.sampler_lead, None)
