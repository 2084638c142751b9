"""What the chosen dataset holds."""

import streamlit as st

import metascope as ms
from metascope_dashboard import state
from metascope_dashboard.parts import graph_summary, navigation
from metascope_dashboard.text import plain


def show() -> None:
    st.title(plain(state.chosen("dataset")), anchor=False)
    if (graph := navigation.graph_or_pointer()) is None:
        return
    if graph.description:
        st.markdown(plain(graph.description))
    navigation.link("design", "Next: draw metagraphs, the small patterns that the model will look for around each node")
    graph_summary.show(graph)
    if graph.credit:
        st.caption(plain(graph.credit))
    if (entry := state.dataset()) and entry.kind == "imported":
        with st.popover("Remove from the workspace", icon=":material/delete:"):
            st.write("This deletes Metascope's copy. Your own files, drawings and runs stay.")
            if st.button("Remove", type="primary"):
                ms.remove_from_workspace(graph.name)
                state.choose(dataset=None)
                st.rerun()
