"""What the chosen dataset holds."""

import streamlit as st

import metascope as ms
from metascope_dashboard import controls, state
from metascope_dashboard.parts import graph_summary, navigation
from metascope_dashboard.tab import notify
from metascope_dashboard.text import copyable, plain


def show() -> None:
    st.title(plain(state.chosen("dataset")), anchor=False)
    entry = state.dataset()
    if entry and entry.kind == "benchmark" and (damaged := ms.benchmark(entry.name).damaged()):
        st.warning(plain(f"The copy of {', '.join(damaged)} here is not the published file. Download it again."))
    try:
        if (graph := navigation.graph_or_pointer()) is not None:
            _describe(graph, sample=bool(entry and entry.kind == "sample"))
    except ms.InputError as error:  # a damaged dataset can still be removed
        st.error(copyable(error))
    if entry and entry.kind == "imported":
        _removal(entry.name)


def _describe(graph: ms.Graph, *, sample: bool) -> None:
    if graph.description:
        st.markdown(plain(graph.description))
    with st.container(horizontal=True):
        if graph.edge_count:
            label = "Next: draw metagraphs, the small patterns that the model will look for around each node"
            navigation.link("design", label)
        else:
            navigation.without_links(graph)
        if sample:
            navigation.link("import", "Or import your own tables")
    graph_summary.show(graph)
    if graph.credit:
        st.caption(plain(graph.credit))


def _removal(name: str) -> None:
    def remove() -> None:
        ms.Workspace().delete_dataset(name)
        notify(f"Moved {name} to the bin.")
        state.choose(dataset=None)

    with st.popover("Remove from the workspace", icon=":material/delete:"):
        st.write("This moves Metascope's copy to the bin. Your own files, drawings and runs stay.")
        controls.button("Remove", f"remove {name}", remove, type="primary")
