"""Bringing a user's own files in: it shows the graph that they suggest, asks what to predict, and saves it."""

from functools import partial

import streamlit as st

import metascope as ms
from metascope_dashboard import controls, state, waiting
from metascope_dashboard.import_draft import Draft
from metascope_dashboard.parts import graph_summary, mapping_form, remedies
from metascope_dashboard.tab import acting, this_tab
from metascope_dashboard.text import plain

FORMATS = (
    "One table or several, and Metascope finds how they link: CSV, TSV, Parquet, an Excel workbook, or a zip of them. "
    "Or a SQLite, DuckDB or PostgreSQL database. "
    "Also GraphML, Neo4j files and Heterogeneous Graph Benchmark folders. Nothing leaves this computer."
)


def show() -> None:
    _leave_if_saved()
    draft: Draft = this_tab().scratch.setdefault("import", Draft())
    _preview(draft)
    draft.saving = False  # only now, since a run that is cut short leaves the press to the next


def _leave_if_saved() -> None:
    """A late request for this page can undo the switch, so the mark stays until another page is drawn in full."""
    pages = st.session_state.pages
    if this_tab().scratch.get("imported"):
        st.switch_page(pages["data"])


def _preview(draft: Draft) -> None:
    st.title("Import", anchor=False)
    if not draft.uploads and not draft.path:
        st.markdown(FORMATS)
    _files(draft)
    if not draft.uploads and not draft.path:
        return
    version = draft.version()
    try:
        with st.spinner("Reading"):
            source, proposed, assumed = draft.source(version)
    except ms.InputError as error:
        remedies.refusal(draft, error, None)
        return
    mapping, graph, named = draft.mapping(source, proposed), None, None
    question, preview = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    with question:
        mapping_form.what_to_predict(draft, source, mapping)
        mapping_form.what_it_sees(draft, source, proposed, mapping)
    with preview:
        try:
            with st.spinner("Building the graph"):
                graph = draft.graph(source, mapping)
        except ms.InputError as error:
            named = remedies.refusal(draft, error, mapping)
        if graph and draft.saving:
            with acting():
                _save(draft, graph, mapping, version)
            _leave_if_saved()
        if graph:
            remedies.notes(graph.notes)
            graph_summary.show(graph)
    draft.shown = version
    with question:
        _saving(draft, source, mapping, ready=graph is not None)
    mapping_form.details(draft, source, mapping, graph, assumed, named)


def _files(draft: Draft) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        # The draft keeps the files, since an uploader forgets them on another page. It is then emptied for more.
        key = f"upload {this_tab().token} {id(draft)} {draft.upload_count}"
        label = "Add or correct files" if draft.uploads else "Upload files"
        if uploads := st.file_uploader(label, accept_multiple_files=True, key=key):
            draft.add({file.name: file.getvalue() for file in uploads})
            waiting.rerun()
    with right:
        hint = "Files are read again whenever they change. A database is only read, and its password is not saved."
        label, example = (
            "Or give the path of a file or folder",
            "~/data/my-graph, or postgresql://user:password@host/name",
        )
        controls.field(st.text_input, label, "import path", draft.path, draft.use_path, placeholder=example, help=hint)
    if not draft.uploads and not draft.path:
        return
    with st.container(horizontal=True, gap="small"):
        for name in draft.uploads:
            remove = partial(draft.uploads.pop, name, None)
            controls.button(plain(name), f"import remove {name}", remove, icon=":material/close:", help="Remove it.")
        if draft.path:
            controls.button("Read again", "import again", draft.read_again, icon=":material/refresh:", type="tertiary")
        forget = partial(this_tab().scratch.pop, "import", None)
        controls.button("Start over", "import forget", forget, icon=":material/restart_alt:", type="tertiary")


def _saving(draft: Draft, source: ms.Source, mapping: ms.TableMapping, *, ready: bool) -> None:
    if imported := [name for name, entry in ms.list_datasets().items() if entry.kind == "imported"]:
        options = {"": "A new dataset"} | {name: f"A newer version of {name}" for name in imported}
        hint = (
            "A newer version starts from the saved mapping. Runs and drawings stay, and the old data goes to the bin."
        )
        chosen, choose = draft.replaces if draft.replaces in imported else "", partial(setattr, draft, "replaces")
        controls.choice("Save as", "import replaces", options, chosen, choose, help=hint, width=260)
    if draft.replaces not in imported:
        draft.replaces = None
        name = (mapping.name or source.name) if draft.name is None else draft.name
        rename = partial(setattr, draft, "name")
        controls.field(st.text_input, "Name of the dataset", "import name", name, rename, max_chars=80, width=220)
    label = "Replace in the workspace" if draft.replaces else "Save to the workspace"
    save = partial(setattr, draft, "saving", True)
    controls.button(label, f"import save {draft.replaces}", save, type="primary", disabled=not ready)


def _save(draft: Draft, graph: ms.Graph, mapping: ms.TableMapping, version: object) -> None:
    draft.saving = False
    if version != draft.shown:
        st.warning("The files changed after the last preview, so nothing was saved. This is what they hold now.")
        return
    replacing = ms.Workspace().delete_dataset if draft.replaces else None
    try:
        name = ms.add_to_workspace(graph, draft.replaces or draft.name, mapping=mapping, replacing=replacing).name
    except ms.InputError as error:
        advice = " Give this one another name, or save it as a newer version." * ("exists already" in str(error))
        st.error(plain(f"{error}{advice}"))
        return
    del this_tab().scratch["import"]
    state.choose(dataset=name)
    this_tab().scratch["imported"] = True
