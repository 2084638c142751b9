"""The frame around every page: navigation, the dataset picker, and the jobs in progress."""

from collections.abc import Callable
from importlib import import_module

import streamlit as st

import metascope as ms
from metascope_dashboard import jobs, state
from metascope_dashboard.parts import live, navigation
from metascope_dashboard.text import plain

STYLE = """<style>
[data-testid=stMainBlockContainer] { padding: 1.6rem 2.6rem 4rem; max-width: 1500px; }
[data-testid=stHeader] { background: none; pointer-events: none; }
[data-testid=stHeader] * { pointer-events: none; }
[data-testid=stHeader] button { pointer-events: auto; }
[data-testid=stCaptionContainer] { opacity: 0.75; }
</style>"""
LOGO = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 150 28">
<path d="M5 21L15 7L25 21Z" fill="none" stroke="#8a94a0" stroke-width="2"/><circle cx="5" cy="21" r="5" fill="#2f8fd0"/>
<circle cx="15" cy="7" r="5" fill="#e69f00"/><circle cx="25" cy="21" r="5" fill="#009e73"/>
<text x="38" y="21" font-family="sans-serif" font-size="19" font-weight="700" fill="#2f8fd0">Metascope</text></svg>"""


def main() -> None:
    st.set_page_config("Metascope", page_icon="🔭", layout="wide", initial_sidebar_state=220)
    st.html(STYLE)
    st.logo(LOGO)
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
    notes = {name: "" if entry.ready else " (download)" for name, entry in known.items()} | {"planted": " (synthetic)"}
    notes |= {name: " (runs only)" for saved in ms.Workspace().runs() if (name := saved.summary.dataset) not in notes}
    if state.chosen("dataset") not in notes:
        state.choose(dataset=next(iter(notes)))
    st.session_state.dataset_picker = state.chosen("dataset")
    st.selectbox(
        "Dataset",
        notes,
        format_func=lambda name: name + notes[name],
        key="dataset_picker",
        on_change=lambda: state.choose(dataset=st.session_state.dataset_picker),
    )
