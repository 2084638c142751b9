"""The frame around every page: navigation, the dataset picker, and the jobs in progress."""

from collections.abc import Callable
from importlib import import_module

import streamlit as st

import metascope as ms
from metascope_dashboard import jobs, state
from metascope_dashboard.parts import live, navigation
from metascope_dashboard.text import plain

KINDS = {"sample": "sample", "benchmark": "benchmark", "imported": "yours"}


def main() -> None:
    st.set_page_config("Metascope", page_icon="🔭", layout="wide", initial_sidebar_state=210)
    state.read_url()
    pages = {
        name: st.Page(_page(name), title=title, icon=f":material/{icon}:", url_path=name, default=name == "data")
        for name, (title, icon) in navigation.PAGES.items()
    }
    st.session_state.pages = pages
    page = st.navigation(list(pages.values()))
    with st.sidebar:
        _dataset_picker()
        progress = st.container()
    state.write_url()
    try:
        page.run()
    except ms.InputError as error:
        st.error(plain(error))
    with progress:
        live.jobs_in_progress()
    state.write_url()
    jobs.imports()


def _page(name: str) -> Callable[[], None]:
    return lambda: import_module(f"metascope_dashboard.pages.{'importing' if name == 'import' else name}").show()


def _dataset_picker() -> None:
    known = ms.list_datasets()
    notes = {name: KINDS[entry.kind] if entry.ready else "download" for name, entry in known.items()}
    notes["planted"] = "synthetic"
    notes |= {name: "runs only" for saved in ms.Workspace().runs() if (name := saved.summary.dataset) not in notes}
    if state.chosen("dataset") not in notes:
        state.choose(dataset=next(iter(notes)))
    st.session_state.dataset_picker = state.chosen("dataset")
    st.selectbox(
        "Dataset",
        notes,
        format_func=lambda name: f"{name} · {notes[name]}",
        key="dataset_picker",
        on_change=lambda: state.choose(dataset=st.session_state.dataset_picker),
    )
