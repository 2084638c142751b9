"""The frame around every page: navigation, the dataset picker, and the jobs in progress."""

import time
from collections.abc import Callable
from importlib import import_module

import streamlit as st

import metascope as ms
from metascope_dashboard import actions, canvas, controls, jobs, state, waiting
from metascope_dashboard.parts import live, navigation
from metascope_dashboard.tab import this_tab
from metascope_dashboard.text import plain

STYLE = """<style>
[data-testid=stMainBlockContainer] { padding: 1.6rem 2.6rem 4rem; max-width: 1500px; }
[data-testid=stHeader] { background: none; pointer-events: none; }
[data-testid=stHeader] * { pointer-events: none; }
[data-testid=stHeader] button { pointer-events: auto; }
[data-testid=stCaptionContainer] { opacity: 0.75; }
[data-testid=stToastContainer] { top: auto; bottom: 0; }
.st-key-headline [data-testid=stMetricValue] { font-size: 2.4rem; font-weight: 600; }
.st-key-messenger, .st-key-marks { display: none; }
/* Plotly guesses the colour of text badly on see-through cells. */
.heatmap-label text, .textpoint text { fill: currentColor !important; fill-opacity: 1 !important; }
</style>"""
LOGO = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 150 28">
<path d="M5 21L15 7L25 21Z" fill="none" stroke="#8a94a0" stroke-width="2"/><circle cx="5" cy="21" r="5" fill="#2f8fd0"/>
<circle cx="15" cy="7" r="5" fill="#e69f00"/><circle cx="25" cy="21" r="5" fill="#009e73"/>
<text x="38" y="21" font-family="sans-serif" font-size="19" font-weight="700" fill="#2f8fd0">Metascope</text></svg>"""


def main() -> None:
    st.set_page_config("Metascope", page_icon="🔭", layout="wide", initial_sidebar_state=220)
    st.html(STYLE)
    st.logo(LOGO)
    pages = {
        name: st.Page(_page(name), title=title, icon=f":material/{icon}:", url_path=name, default=name == "data")
        for name, (title, icon) in navigation.PAGES.items()
    }
    st.session_state.pages = pages
    page = st.navigation(list(pages.values()))
    controls.take_input()
    actions.take_messages()
    state.read_url(page.url_path)
    under_way = jobs.training().active() + jobs.chores().active()
    canvas.messenger()
    with st.sidebar:
        known = _dataset_picker()
        progress = st.container()
        _redraw_on_reconnect()
        marks = st.container(key="marks")
    # A program that drives the page tells by these two marks that a run has begun, and that it is drawn in full.
    marks.html(mark := f'<data value="{time.time_ns() // 1000}">·</data>')
    state.write_url()
    try:
        if known or page.url_path in ("import", "bin"):
            page.run()
        else:
            _unknown_dataset()
    except ms.InputError as error:
        st.error(plain(error))
    with progress:
        live.jobs_in_progress()
    if any(job.finished for job in under_way):  # a part of the page may have missed that, and nothing polls for it
        waiting.rerun()
    state.write_url()
    while notices := this_tab().notices:
        st.toast(plain(notices[0]), duration="long")
        del notices[0]
    if page.url_path != "import":
        this_tab().scratch.pop("imported", None)
    marks.html(mark)
    jobs.imports()


@st.fragment(run_every="1d")
def _redraw_on_reconnect() -> None:
    """After a restart, a tab's controls are dead until it asks for its page. It does so only if something polls."""


def _unknown_dataset() -> None:
    st.title("No such dataset", anchor=False)
    message = f"The workspace has no dataset named “{plain(state.chosen('dataset'))}”. Choose one in the sidebar."
    navigation.point_to("bin", message, "Look in the bin")


def _page(name: str) -> Callable[[], None]:
    return lambda: import_module(f"metascope_dashboard.pages.{'importing' if name == 'import' else name}").show()


def _dataset_picker() -> bool:
    """Returns whether the chosen dataset is among the choices."""
    known = ms.list_datasets()
    notes = {name: "" if entry.ready else " (download)" for name, entry in known.items()}
    notes |= {name: " (synthetic)" for name in ("planted", "shop") if known[name].kind == "sample"}
    notes |= {name: " (runs only)" for saved in ms.Workspace().runs() if (name := saved.summary.dataset) not in notes}
    state.assume(dataset=next(iter(notes)))
    labels = {name: name + note for name, note in notes.items()}
    chosen = state.chosen("dataset")
    controls.choice("Dataset", "dataset", labels, chosen if chosen in labels else None, state.chooser("dataset"))
    return chosen in labels
