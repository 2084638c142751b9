"""What the buttons, the canvas, the cards and the pictures ask for.

A message names its action, its subject and the wanted state, so it means the same late, twice or after a restart.
The browser keeps sending it until ``Tab.done`` has reached its number.
"""

from collections.abc import Callable
from typing import Any

import streamlit as st

import metascope as ms
from metascope_dashboard import controls, state
from metascope_dashboard.drawings import editing
from metascope_dashboard.tab import acting, errors_as_notices, notify, this_tab


def take_messages() -> None:
    outbox = (st.session_state.get("messenger") or {}).get("outbox")
    with acting() as tab:
        if not outbox or outbox["token"] != tab.token:
            return
        for message in outbox["messages"]:
            if message["number"] > tab.done:
                with errors_as_notices():
                    ACTIONS[message["do"]](**message["with"])
                tab.done = message["number"]
        tab.done = max(tab.done, outbox["last"])


def message(do: str, **arguments: Any) -> dict[str, Any]:
    """For a component to send. With ``new_id=None``, the browser fills in a fresh id."""
    return {"do": do, "with": arguments}


def adding(dataset: str, metagraph: ms.Metagraph) -> dict[str, Any]:
    """The message that adds a found or suggested metagraph."""
    about = ms.Drawing.of(metagraph).model_dump(include={"name", "origin"})
    return message("add_metagraph", dataset=dataset, text=metagraph.text, **about)


def open_drawing(dataset: str, drawing_id: str) -> None:
    if state.chosen("dataset") == dataset:
        state.choose(drawing=drawing_id)
        this_tab().scratch["opened"] = this_tab().scratch.get("opened", 0) + 1  # the canvas scrolls into view


def edit_drawing(dataset: str, drawing_id: str, seen: dict[str, Any], wanted: dict[str, Any]) -> None:
    """``seen`` holds the fields that ``wanted`` replaces, as the user saw them."""
    copies = this_tab().scratch.setdefault("copies", {})
    with editing(state.require_graph(dataset)) as drawings:
        copy = drawings.stored.get(copies.get((dataset, drawing_id)))
        # Edits that were already on their way follow the first one into its copy.
        edited = copy.id if copy and copy.but(**seen) == copy else drawing_id
        kept_as = drawings.edit(edited, seen, wanted)
    if kept_as != edited:
        copies[dataset, drawing_id] = kept_as
        notify("That drawing had been changed or deleted elsewhere. It stays so, and your edit is kept as a copy.")
        if (state.chosen("dataset"), state.chosen("drawing")) == (dataset, edited):
            state.choose(drawing=kept_as)


def switch_drawing(dataset: str, drawing_id: str, enabled: bool) -> None:
    with editing(state.require_graph(dataset)) as drawings:
        drawings.change(drawing_id, enabled=enabled)


def copy_drawing(dataset: str, drawing_id: str, new_id: str) -> None:
    with editing(state.require_graph(dataset)) as drawings:
        drawing = drawings.require(drawing_id)
        open_drawing(dataset, drawings.add(drawings.copy_of(drawing), new_id))


def delete_drawing(dataset: str, drawing_id: str) -> None:
    with editing(state.require_graph(dataset)) as drawings:
        if drawing_id in drawings.present:
            drawings.change(drawing_id, deleted=True)
    if (state.chosen("dataset"), state.chosen("drawing")) == (dataset, drawing_id):
        state.choose(drawing=None)


def add_metagraph(dataset: str, text: str, name: str, origin: dict[str, Any] | None = None) -> None:
    graph = state.require_graph(dataset)
    with editing(graph) as drawings:
        drawing = ms.Drawing.of(ms.Metagraph.parse(text, graph.schema)).but(name=name, origin=origin)
        open_drawing(dataset, drawings.switch_on(drawing))


def ask_for_column(dataset: str, node_type: str, column: str | None) -> None:
    this_tab().scratch["column asked for"] = dataset, node_type, column


def look_at(dataset: str, choices: dict[str, Any]) -> None:
    if state.chosen("dataset") == dataset:
        state.choose(**choices)


ACTIONS: dict[str, Callable[..., None]] = {
    action.__name__: action
    for action in (
        *(open_drawing, edit_drawing, switch_drawing, copy_drawing, delete_drawing, add_metagraph),
        *(ask_for_column, look_at, controls.press),
    )
}
