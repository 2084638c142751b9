"""The pages, and the empty states that point from one to the next."""

from functools import partial

import streamlit as st

import metascope as ms
from metascope_dashboard import controls, jobs, state
from metascope_dashboard.parts import live
from metascope_dashboard.text import copyable, plain

PAGES = {
    "data": ("Data", "database"),
    "design": ("Design", "polyline"),
    "train": ("Train", "play_circle"),
    "attention": ("Attention", "visibility"),
    "sampler": ("Sampler", "casino"),
    "predict": ("Predict", "online_prediction"),
    "runs": ("Runs", "history"),
    "import": ("Import", "upload"),
    "bin": ("Bin", "delete"),
}


def link(page: str, label: str, **choices: str) -> None:
    st.page_link(st.session_state.pages[page], label=label, icon=":material/arrow_forward:", query_params=choices)


def point_to(page: str, message: str, label: str) -> None:
    st.info(message)
    link(page, label)


def without_links(graph: ms.Graph) -> None:
    """What is left to do with a graph that has no edges."""
    if graph.labels:
        link("train", "Train a model on each row's own columns")
    link("sampler", "Fill blank cells")


def graph_or_pointer() -> ms.Graph | None:
    """The graph or, if it is not here, the way to get it."""
    graph, name = state.graph(), state.chosen("dataset")
    if graph is None and state.dataset() is None:
        point_to(
            "import",
            f"Only runs are left of {plain(name)}. Import the graph, or restore it from the bin, to work on it.",
            "Import a graph",
        )
    elif graph is None:
        _offer_download(name)
    return graph


def _offer_download(name: str) -> None:
    source = ms.benchmark(name)
    with st.container(border=True):
        st.subheader(f"{plain(name)} is not on this computer yet", anchor=False)
        st.text(source.description)
        st.markdown(f"**Credit.** {plain(source.credit)}\n\n**Terms.** {plain(source.terms)}\n\n**Source.**")
        st.code(source.base_url, language=None, wrap_lines=True)
        job = jobs.chores().get(key := ("download", name))
        if job and not job.finished:
            live.while_running(job, lambda: st.caption("Downloading…"))
        else:
            if job and job.error:
                st.error(copyable(job.error))
            start = partial(jobs.chores().submit, key, name, "Downloading", lambda job: source.download())
            controls.button(
                "Accept the terms and download", repr(key), start, type="primary", icon=":material/download:"
            )
        st.caption(plain(source.by_hand))
