"""The columns and words that matter, for each class."""

import streamlit as st

import metascope as ms
from metascope_dashboard import controls, palette
from metascope_dashboard.figures.base import bars
from metascope_dashboard.figures.reasons import columns_by_slot
from metascope_dashboard.parts import live, training
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.text import plain

MOST_SEGMENTS = 8


def show(run: ms.Run, colours: dict[str, str]) -> None:
    if not training.has_model(run) or (graph := run.graph) is None:
        return
    key = "reasons", run.summary.created, graph.key
    table = live.result_of(key, graph, "Tracing a sample of nodes", lambda job: ms.reasons(run, stop=job.stop.is_set))
    if table is None:
        return
    if table.empty:
        st.info("This model reads no column, word or label that could be named.")
        return
    if run.labels.numeric:
        name = run.labels.classes[0]
        whose, unit = "a sample of nodes", name
    else:
        classes = list(table["class"].unique())
        few = len(classes) <= MOST_SEGMENTS
        options = {each: plain(each) if few else each for each in classes}
        name = controls.view_choice("Class", "reasons_for", options, segmented=few, width="content" if few else 320)
        whose, unit = f"a sample of the nodes that are predicted to be {plain(name)}", "score"
    part = table[table["class"] == name]
    columns, terms = ms.display.columns_that_matter(part), ms.display.terms_that_matter(part)
    left, right = st.columns(2, gap="medium") if len(terms) else (st.container(), None)
    with left:
        reading = (
            f"How far each column moves the {plain(unit)}, either way, on average over {whose}. Colour is what read it."
        )
        chart("Columns", columns_by_slot(columns, colours, f"mean size of contribution to {unit}"), reading)
    if right:
        with right:
            fills = [palette.colour(0 if value > 0 else 5) for value in terms]
            against = "lowers the prediction" if run.labels.numeric else "speaks against the class"
            reading = f"What each adds, on average over the same nodes. A bar to the left {against}."
            reading += " A share can count by being low." * terms.index.str.contains("share with ").any().item()
            chart("Words and categories", bars(terms, fills, ".2~r", "mean contribution"), reading)
