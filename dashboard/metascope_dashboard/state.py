"""What a browser tab is looking at. The choices live in the URL, so Back, a refresh or a link restores them."""

import json
from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

import metascope as ms
from metascope_dashboard import jobs
from metascope_dashboard.tab import this_tab

BELONGS_TO: dict[str, str | None] = {
    **dict.fromkeys(("dataset", "settings", "advanced", "suggest", "view", "runs_view", "tune", "colour", "tsne")),
    **dict.fromkeys(("variants", "split", "seeds", "score", "svm", "all_scores", "source")),
    **dict.fromkeys(("drawing", "run", "node", "completed_type", "threshold", "apply_to", "new_node"), "dataset"),
    **dict.fromkeys(("layer", "cells", "lasso", "errors", "sampler_settings", "box", "reasons_for"), "run"),
    **dict.fromkeys(("explained", "metagraph", "visited"), "node"),
    "completed": "completed_type",
    "new_class": "new_node",
}
"""Every choice, with the one that it is part of. It is forgotten when that one changes."""


def read_url(page: str) -> None:
    """Only a link, a refresh and Back bring news. Otherwise the browser's URL may lag behind the choices."""
    tab, context = this_tab(), get_script_run_ctx()
    linked = {key: value for key, value in st.query_params.items() if key in BELONGS_TO and value}
    if tab.page is None or (context and context.is_history_navigation):
        tab.choices = linked
        for saved in ms.Workspace().runs() if "run" in linked else ():
            if saved.id == linked["run"]:
                tab.choices["dataset"] = saved.summary.dataset
        if "node" in linked:
            assume(view="One node")
    elif page != tab.page:
        choose(**linked)
    tab.page = page


def write_url() -> None:
    choices = this_tab().choices
    wanted = {key: choices[key] for key in BELONGS_TO if key in choices}
    if st.query_params.to_dict() != wanted:
        st.query_params.from_dict(wanted)


def chosen(key: str) -> Any:
    """A text, or None."""
    return this_tab().choices.get(key)


def chosen_json(key: str, kind: type) -> Any:
    """For a list or a dict. Whatever else a link holds counts as empty."""
    try:
        value = json.loads(chosen(key) or "null")
    except ValueError:
        value = None
    return value if isinstance(value, kind) else kind()


def choose(**values: Any) -> None:
    """An empty value or False takes a choice back. Anything but text is kept as JSON."""
    choices = this_tab().choices
    texts = {key: _text(value) for key, value in values.items()}
    changed = {key for key, text in texts.items() if text != choices.get(key)}
    for key in list(choices):
        if changed.intersection([key, *_owners(key)]):
            del choices[key]
    choices.update({key: text for key, text in texts.items() if text})


def chooser(key: str, **also: Any) -> Callable[[Any], None]:
    """A handler that makes a choice, unless what it is part of has been changed meanwhile."""
    seen = subject(key)
    return lambda value: choose(**{key: value}, **also) if subject(key) == seen else None


def assume(**values: str) -> None:
    """Keep what a page shows for want of a choice, so that it does not change under the user's hands."""
    for key, value in values.items():
        this_tab().choices.setdefault(key, value)


def subject(key: str) -> str:
    """A name for the control of a choice, which holds all that the choice is part of."""
    return repr([key, *map(chosen, _owners(key))])


def _owners(key: str) -> list[str]:
    owner = BELONGS_TO[key]
    return [owner, *_owners(owner)] if owner else []


def _text(value: Any) -> str | None:
    return None if not value else value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def dataset() -> ms.Dataset | None:
    """None if only runs are left of it."""
    return ms.list_datasets().get(chosen("dataset"))


def graph(name: str | None = None) -> ms.Graph | None:
    entry = ms.list_datasets().get(name or chosen("dataset"))
    if not entry or not entry.ready:
        return None
    version = entry.folder.stat()
    return _load(entry.name, (version.st_ino, version.st_mtime_ns))


def require_graph(name: str) -> ms.Graph:
    if (found := graph(name)) is None:
        raise ms.InputError(f"{name} is no longer in the workspace, so nothing was changed.")
    return found


@st.cache_resource(max_entries=3, show_spinner="Loading the graph")
def _load(name: str, version: tuple[int, int]) -> ms.Graph:
    return ms.load(name)


def saved_runs() -> list[ms.SavedRun]:
    return ms.Workspace().runs(chosen("dataset"))


def run_id() -> str | None:
    """The chosen run, which may be gone, or else the newest."""
    if chosen("run") or not (saved := saved_runs()):
        return chosen("run")
    training = jobs.training().get(("train", chosen("dataset")))
    if not training or training.finished:  # otherwise its run is about to be the newest
        assume(run=saved[0].id)
    return saved[0].id


def open_run(run_id: str) -> "ms.Run":
    record, current = ms.Workspace().run_folder(run_id) / "run.json", graph()
    return _open(run_id, record.stat().st_mtime_ns, current.key if current else None, current)


@st.cache_resource(max_entries=2, show_spinner=False)
def _open(run_id: str, modified: int, data: str | None, _graph: ms.Graph | None) -> "ms.Run":
    return ms.Workspace().open_run(run_id, _graph)
