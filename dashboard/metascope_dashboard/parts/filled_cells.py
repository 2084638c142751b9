"""A table with its blanks filled: how each column fared, the cells themselves, and whom one came from."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

import metascope as ms
from metascope_dashboard import controls, jobs, palette, state
from metascope_dashboard.drawings import DrawingSet
from metascope_dashboard.figures.base import bars
from metascope_dashboard.figures.filling import against_known, probability_curves
from metascope_dashboard.parts import live
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.parts.node_search import find_node
from metascope_dashboard.tab import this_tab
from metascope_dashboard.text import plain

MOST_ROWS, MOST_CELLS, MOST_SOURCES = 300, 10_000, 7
MARK = "background-color: rgba(230,159,0,0.3)"
INTRODUCTION = (
    "A blank cell is filled from the row's other columns, from its linked rows, and from *donors*: rows that hold a "
    "value. Each *heuristic* is a way to find donors, and each column has a *bandit* that learns how often to use "
    "which. No label is read."
)


def imputed(graph: ms.Graph, node_type: str) -> ms.Imputation | None:
    """None until its job is done. A table with no blanks has all its columns measured."""
    blanks, drawn = ms.blank_cells(graph, node_type), DrawingSet(graph).in_use
    metagraphs = [metagraph for metagraph in drawn if list(metagraph.types.values()).count(node_type) > 1]
    columns = None if blanks.any() else list(blanks.index)
    scratch, key = this_tab().scratch, ("impute", graph.key, graph.name, node_type, tuple(metagraphs))
    queue, (earlier_queue, earlier_key) = live.queue_for(graph), scratch.get("imputing", (jobs.chores(), None))
    earlier = earlier_queue.get(earlier_key) if earlier_key != key else None
    if earlier and (not earlier.finished or earlier_queue is jobs.training()):  # it holds this up, or much memory
        earlier_queue.forget(earlier)
    scratch["imputing"] = queue, key

    def work(job: jobs.Job) -> ms.Imputation:
        stop = job.stop.is_set
        return ms.impute(graph, node_type, columns=columns, metagraphs=metagraphs, on_progress=job.count, stop=stop)

    return live.result_of(key, graph, "Filling the cells" if blanks.any() else "Hiding and filling cells", work)


def show(found: ms.Imputation) -> None:
    for note in found.notes:
        st.caption(f":material/info: {plain(note)}")
    st.dataframe(found.scores_in_words.rename_axis("Column"), row_height=30)
    st.caption("Errors are on known cells that were held out and filled again: the mean distance, or the share wrong.")
    column = _chosen_column(found)
    if has_fills := found.filled.to_numpy().any():
        _table(found)
    labels = {name: name for name in found.scores.index}
    controls.choice("Column", f"column {state.subject('completed')}", labels, column, _chooser(), width=320)
    # The last rows first: the oldest of a dated table had little to learn from.
    held_out = found.held_out(column)[::-1]
    if has_fills:
        _one_cell(found, column, found.cells(column).index)
    _bandit(found, column)
    if len(held_out):
        _hidden_values(held_out, "probability" in held_out)
    if len(held_out) and not has_fills:
        _one_cell(found, column, held_out.index)


def _chosen_column(found: ms.Imputation) -> str:
    chosen = this_tab().scratch.get(("column", state.subject("completed")))
    return str(chosen if chosen in found.scores.index else found.featured)


def _chooser() -> Callable[..., None]:
    """A handler that takes a column and, if given, a row."""
    scratch, key, keep_row = this_tab().scratch, ("column", state.subject("completed")), state.chooser("completed")

    def choose(column: str, node: str | None = None) -> None:
        scratch[key] = column
        keep_row(node)

    return choose


def _table(found: ms.Imputation) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("The filled table", anchor=False, width="content")
        st.download_button(
            "Download the filled table",
            partial(ms.filled_csv, found),
            f"{ms.file_stem(found.original.name)}-{ms.file_stem(found.node_type)}-filled.csv",
            icon=":material/download:",
            on_click="ignore",
            type="primary",
            key=f"filled {id(found)}",
        )
    every = np.flatnonzero(found.filled.to_numpy().any(axis=1))
    most = min(MOST_ROWS, MOST_CELLS // found.values.shape[1])
    rows, names, choose = every[:most], found.original.nodes[found.node_type].names, _chooser()
    table, marks = found.values.iloc[rows], found.filled.iloc[rows].to_numpy()

    def pick(cells: list[tuple[int, str]]) -> None:
        for row, name in cells:
            if name in found.scores.index and found.filled[name].iloc[rows[row]]:
                choose(name, table.index[row])

    name = f"filled cells {id(found)}"
    key = controls.bind(name, [], pick, read=lambda event: list(map(tuple, event["selection"]["cells"]))).key
    shown = table.set_axis(names[rows]).reset_index(names=" ")
    styles = np.column_stack([np.full(len(rows), ""), np.where(marks, MARK, "")])
    styled = shown.style.apply(lambda _: styles, axis=None).format(ms.value_text)
    options: dict[str, Any] = {"on_select": "rerun", "selection_mode": "single-cell", "key": key, "placeholder": ""}
    st.dataframe(styled, hide_index=True, row_height=28, height=min(290, 38 + 28 * len(rows)), **options)
    listed = f"The first {most} of the {len(every):,} rows" if len(every) > most else "The rows"
    st.caption(f"{listed} that had a blank. Filled cells are shaded: click one. The download has all rows.")


def _one_cell(found: ms.Imputation, column: str, ids: pd.Index) -> None:
    st.subheader("Whom a cell came from", anchor=False)
    nodes = found.original.nodes[found.node_type]
    names = pd.Series(nodes.names[nodes.ids.get_indexer(ids)], ids)
    if (node := find_node(names, found.node_type, "completed")) is None:
        return
    st.markdown(plain(found.cell_in_words(node, column)))
    table = found.sources_in_words(node, column)
    share = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, step=0.01, width=140)
    height = min(262, 38 + 28 * len(table))
    st.dataframe(table, hide_index=True, row_height=28, height=height, column_config={"Share": share})
    if found.scores.loc[column, "kind"] == "category":
        st.caption("The value is the weighted vote of these sources.")
    else:
        st.caption(
            "The value is the weighted mean or median of what these count as. "
            "A donor's value may be shifted by how its other columns differ from this row's."
        )


def _bandit(found: ms.Imputation, column: str) -> None:
    st.subheader(f"The bandit for {plain(column)}", anchor=False)
    st.markdown(plain(found.sentence_for(column)))
    if not len(curves := found.sampler[found.sampler["column"] == column]):
        return
    left, right = st.columns([3, 2], gap="medium")
    colours = palette.in_order(curves.groupby("heuristic")["probability"].mean().sort_values(ascending=False).index)
    credit = pd.Series(found.credit.loc[column]).nlargest(MOST_SOURCES).loc[lambda shares: shares >= 0.005]
    dated = found.original.nodes[found.node_type].times is not None
    with left:
        reading = "How often it draws a donor by each heuristic." + " Later rounds learn from later rows." * dated
        chart("", probability_curves(curves, colours), reading, key="column's sampler")
    with right:
        shades = [colours.get(name, palette.NEUTRAL[ms.names.WIDER]) for name in credit.index]
        figure = bars(credit, shades, ".0%", "share of the weight").update_xaxes(tickformat=".0%")
        chart("", figure, "What the values were made of. Donors count only where they add something.", key="credit")


def _hidden_values(held_out: pd.DataFrame, is_category: bool) -> None:
    st.subheader("Hidden values beside their completions", anchor=False)
    left, right = (st.container(), None) if is_category else st.columns(2, gap="medium")
    titles = {"known": "hidden", "value": "filled with", "plain": "the mode" if is_category else "the mean"}
    table = held_out.iloc[:: 1 + len(held_out) // MOST_ROWS].rename(columns=titles)
    sure = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, step=0.01, width=140)
    shown = table if is_category else table.style.format(ms.value_text)
    height = min(340, 38 + 28 * len(table))
    left.dataframe(shown, row_height=28, height=height, column_config={"probability": sure}, placeholder="")
    left.caption(
        "Known cells that the bandit did not learn from." + " Low and high span a 90 % interval." * (not is_category)
    )
    if right:
        with right:
            chart("", against_known(held_out), "The nearer the dashed line, the better.", key="against known")
