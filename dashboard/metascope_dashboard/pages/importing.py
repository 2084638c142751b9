"""Bringing a user's own files in: choose them, map them, preview the graph, save it."""

from collections.abc import Hashable
from pathlib import Path

import streamlit as st

import metascope as ms
from metascope_dashboard import state
from metascope_dashboard.parts import graph_summary, mapping_form
from metascope_dashboard.text import plain

FORMATS = (
    "One flat table, or a table per node type and relation: CSV, TSV, Parquet, an Excel workbook, or a zip of them. "
    "Also GraphML, Neo4j import files and Heterogeneous Graph Benchmark folders. Nothing leaves this computer."
)


def show() -> None:
    st.title("Import", anchor=False)
    st.markdown(FORMATS)
    left, right = st.columns(2, gap="medium")
    uploads = left.file_uploader("Upload files", accept_multiple_files=True)
    path = right.text_input("Or give the path of a file or folder", placeholder="~/data/my-graph").strip().strip("\"'")
    if not uploads and not path:
        return
    key = tuple(file.file_id for file in uploads) or path
    with right.container(horizontal=True):
        if not uploads and st.button("Read again", icon=":material/refresh:", help="After you changed the files."):
            st.session_state.pop("source", None)
        names = [file.name for file in uploads] or [path]
        is_graphml = any(name.lower().endswith((".graphml", ".xml")) for name in names)
        type_key = st.text_input("The GraphML key that holds a node's type").strip() if is_graphml else ""
    chosen = {"type_key": type_key} if type_key else None
    if st.session_state.get("source", (None,))[0] != (key, type_key):
        with st.spinner("Reading"):
            files = {file.name: file.getvalue() for file in uploads}
            opened = ms.Source.from_bytes(files, chosen) if files else ms.Source.open(Path(path), chosen)
        st.session_state.update(source=((key, type_key), opened), preview=(None, None))
    source = st.session_state.source[1]
    _preview(source, mapping_form.show(source, f"{key} {type_key}"))


def _preview(source: ms.Source, mapping: ms.TableMapping) -> None:
    st.subheader("Preview", anchor=False)
    key: Hashable = mapping.to_toml()
    if st.session_state.preview[0] != key:
        with st.spinner("Building the graph"):
            st.session_state.preview = key, source.graph(mapping)
    graph = st.session_state.preview[1]
    for note in graph.notes[:20]:
        st.warning(plain(note))
    if len(graph.notes) > 20:
        st.expander(f"{len(graph.notes) - 20} more notes").text("\n".join(graph.notes[20:]))
    graph_summary.show(graph)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the dataset", graph.name, max_chars=80)
        saving = st.button("Save to the workspace", type="primary", icon=":material/save:")
        hint = "Use it with `metascope import --mapping`, or keep it beside your files as dataset.toml."
        st.download_button(
            "Mapping", mapping.to_toml(), "dataset.toml", icon=":material/download:", help=hint, on_click="ignore"
        )
    if saving:
        state.choose(dataset=ms.add_to_workspace(graph, name, mapping=mapping).name)
        del st.session_state.source, st.session_state.preview
        st.switch_page(st.session_state.pages["data"])
