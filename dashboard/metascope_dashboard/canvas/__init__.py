"""Three plain-SVG components that share one way of drawing a graph: the editor, the gallery and a picture.

Text reaches the page only through ``textContent``, so a name is never read as markup.
"""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import resources
from typing import Any

import streamlit as st

import metascope as ms
from metascope_dashboard import palette

Handler = Callable[[dict[str, Any]], None]


@cache
def _component(name: str, *scripts: str) -> Callable[..., Any]:
    def read(file: str) -> str:
        return resources.files(__package__).joinpath(file).read_text(encoding="utf-8")

    code = "\n".join(read(f"{script}.js") for script in ("draw", *scripts, name))
    return st.components.v2.component(
        f"metascope_{name}", html="<div class='root'></div>\n", css=read("style.css"), js=code
    )


def _mount(component: Callable[..., Any], key: str, data: dict[str, Any], on_event: Handler | None) -> None:
    def changed() -> None:
        if on_event and (event := st.session_state[key].get("event")):
            on_event(event)

    component(key=key, data=data | {"listens": on_event is not None}, on_event_change=changed)


def editor(drawing: ms.Drawing, schema: ms.Schema, revision: int, analysis: dict[str, Any], on_edit: Handler) -> None:
    """``revision`` is that of the last edit taken in: the canvas ignores any reply older than its own state."""
    data = {
        "drawing": drawing.model_dump(),
        "types": schema.node_types,
        "relations": [relation._asdict() for relation in schema.relations],
        "colours": palette.COLOURS,
        "revision": revision,
        "analysis": analysis,
    }
    _mount(_component("editor", "edits", "gestures"), "editor", data, on_edit)


def card(drawing: ms.Drawing, name: str, note: str = "", **more: Any) -> dict[str, Any]:
    """``more`` may hold ``warning``, ``selected`` and ``actions``."""
    return drawing.model_dump() | {"name": name, "note": note, "colour": palette.colour(drawing.colour)} | more


def gallery(cards: Sequence[dict[str, Any]], types: Sequence[str], key: str, on_action: Handler | None = None) -> None:
    _mount(_component("gallery"), key, {"cards": cards, "types": types}, on_action)


def picture(
    nodes: Sequence[dict[str, Any]],
    links: Sequence[dict[str, Any]],
    types: Sequence[str],
    key: str,
    *,
    height: int,
    on_click: Handler | None = None,
) -> None:
    """A node has name, type, x, y, caption and optionally detail, colour and hollow; a link as in a drawing."""
    _mount(_component("picture"), key, {"nodes": nodes, "links": links, "types": types, "height": height}, on_click)
