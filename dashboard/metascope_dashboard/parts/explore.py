"""The map of embeddings and the confusion matrix, whose selections filter a table of nodes."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

import metascope as ms
from metascope_dashboard import jobs, palette, projection, state
from metascope_dashboard.figures import attention as attention_figures
from metascope_dashboard.figures import nodes as figures
from metascope_dashboard.parts import live
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.text import plain

MOST_ROWS = 2_000
OUTCOMES = {"right": palette.colour(0), "wrong": palette.colour(5), "no label": palette.GREY}


def show(run: ms.Run, colours: dict[str, str]) -> None:
    turn = f"{run.summary.created} {st.session_state.get('selections', 0)}"
    left, right = st.columns(2, gap="medium")
    with left:
        lassoed = _map(run, colours, turn)
    with right:
        in_cell, cell = _confusion(run, turn)
    chosen = lassoed & in_cell
    with st.container(horizontal=True, vertical_alignment="center"):
        what = f"All {len(chosen):,} nodes" if chosen.all() else f"{chosen.sum():,} selected nodes{cell}"
        st.subheader(what, anchor=False, width="content")
        if not chosen.all():
            st.button(
                "Clear selection", on_click=lambda: state.choose(selections=st.session_state.get("selections", 0) + 1)
            )
    if not chosen.any():
        st.info("No node is in both selections.")
        return
    if run.summary.layers and not chosen.all():
        figure = attention_figures.against_average(
            run.attention[chosen].mean(), run.attention.mean(), colours, "all nodes"
        )
        chart("", figure, "Bars are the selection's mean attention, and diamonds that of all nodes.", key="selection")
    node_table(run, np.flatnonzero(chosen), "nodes")


def node_table(run: ms.Run, rows: np.ndarray, key: str) -> None:
    table = run.predictions.iloc[rows[:MOST_ROWS]].drop(columns="correct")
    if run.summary.layers:
        table["attends most to"] = run.attention.iloc[rows[:MOST_ROWS]].idxmax(axis=1)

    def open_node() -> None:
        for row in st.session_state[key].selection.rows:
            state.choose(node=table.index[row], view="One node", visited=None)

    confidence = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, step=0.01)
    options: dict[str, Any] = {"on_select": open_node, "selection_mode": "single-row", "key": key, "placeholder": ""}
    st.dataframe(
        table,
        column_config={"confidence": confidence},
        hide_index=True,
        height=min(360, 40 + 35 * len(table)),
        **options,
    )
    st.caption(f"The first {MOST_ROWS:,} are listed. " * (len(rows) > MOST_ROWS) + "Tick a row to open that node.")


def _map(run: ms.Run, colours: dict[str, str], turn: str) -> np.ndarray:
    st.subheader("Map of the embeddings", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        options = ["Class", "Error", "Attention"][: 3 if run.summary.layers else 2]
        by = st.segmented_control("Colour by", options, default="Class", required=True, label_visibility="collapsed")
        untangled = st.toggle(
            "t-SNE", help="Keeps neighbours together and separates many classes better. Takes a few seconds."
        )
    embeddings, job = run.arrays["embeddings"], None
    if untangled:
        key = "t-sne", run.summary.created
        job = jobs.chores().get(key) or jobs.chores().submit(
            key, "", "t-SNE", lambda _: projection.neighbour_plane(embeddings)
        )
        if not job.finished:
            live.while_running(job, lambda: st.caption("Laying out the map…"))
        live.outcome(job)
    laid_out = job is not None and job.result is not None
    points = job.result if job and laid_out else projection.principal_plane(embeddings)
    shown = projection.shown_nodes(len(points))
    groups: pd.Series
    if by == "Class":
        groups = run.probabilities.iloc[shown].idxmax(axis=1)
        legend, meaning = palette.in_order(run.labels.classes), "predicted class"
    elif by == "Error":
        groups = run.predictions["correct"].iloc[shown].map({True: "right", False: "wrong"}).fillna("no label")
        legend, meaning = OUTCOMES, "whether the prediction is right"
    else:
        groups, legend, meaning = run.attention.iloc[shown].idxmax(axis=1), colours, "what a node attends to most"
    sample = f"{len(shown):,} random nodes are drawn, but a lasso catches all. " * (len(shown) < len(points))
    event = chart(
        "",
        figures.embedding_map(points[shown], groups, run.predictions["name"].iloc[shown], legend),
        f"Nodes that the model finds alike lie close. Colour is {meaning}. {sample}Drag around some to select them.",
        key=f"map {turn} {laid_out}",
        on_select="rerun",
        selection_mode="lasso",
    )
    lassos = [projection.inside(points, lasso["x"], lasso["y"]) for lasso in event.selection.lasso]
    return np.any(lassos, axis=0) if lassos else np.ones(len(points), dtype=bool)


def _confusion(run: ms.Run, turn: str) -> tuple[np.ndarray, str]:
    part, nodes = ("Test", run.split.test) if len(run.split.test) else ("Validation", run.split.validation)
    truth, decisions, classes = run.labels.matrix, run.decisions, run.labels.classes
    counts = (truth[nodes].T.astype(np.float32) @ decisions[nodes].astype(np.float32)).astype(int)
    several = " A node with several classes counts in several cells." * run.labels.multilabel
    reading = (
        f"{part} nodes by true and predicted class; off the diagonal are mistakes.{several} Click a cell to select it."
    )
    options = {"key": f"confusion {turn}", "on_select": "rerun", "selection_mode": "points"}
    cells = chart("Confusion matrix", figures.confusion(counts, classes), reading, **options).selection.points
    if not cells:
        return np.ones(len(truth), dtype=bool), ""
    true, predicted = int(cells[0]["y"]), int(cells[0]["x"])
    inside = pd.RangeIndex(len(truth)).isin(nodes) & truth[:, true] & decisions[:, predicted]
    return inside, f": {plain(classes[true])}, predicted as {plain(classes[predicted])}"
