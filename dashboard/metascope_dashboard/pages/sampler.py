"""How the bandit chose among heuristics, and what one completed node was given."""

import streamlit as st

import metascope as ms
from metascope.settings import SAMPLER_SETTINGS
from metascope_dashboard import jobs, palette, state
from metascope_dashboard.figures.base import bars
from metascope_dashboard.figures.training import f1_curves, sampler_curves
from metascope_dashboard.parts import live, run_header, settings_form
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.parts.node_search import find_node
from metascope_dashboard.text import plain

INTRODUCTION = (
    "A node with no attributes borrows them from nodes that have some. Each *heuristic* is a way to pick those nodes, "
    "and a *bandit* learns, for each type of node, how often to use which."
)
READING = (
    "**Probability** is how often a heuristic is used, never below the dashed floor. It follows the **weight**, "
    "which grows with the **reward**: how useful the heuristic's picks were, where 1 is the mix's average."
)


def show() -> None:
    job = settings_form.training_job()
    if job and not job.finished:
        st.title("Sampler", anchor=False)
        st.markdown(INTRODUCTION)
        return live.while_running(job, lambda: _in_progress(job))
    run = run_header.titled_with_picker("Sampler")
    st.markdown(INTRODUCTION)
    live.outcome(job)
    if (graph := state.graph()) and graph.labels:
        with st.expander("Change the sampler and train again", icon=":material/tune:"):
            settings_form.fields(SAMPLER_SETTINGS)
            with st.container(horizontal=True):
                settings_form.train_button(graph, "Train with these")
                settings_form.reset_button()
    if run is None:
        return
    if run.summary.reconstruction is not None:
        st.markdown(
            f"The attributes of {run.settings.hide_attributes:.0%} of the nodes were hidden. Completions match "
            f"the real ones with a mean cosine of **{run.summary.reconstruction:.2f}**, where 1 is exact."
        )
    if run.summary.sampler_note:
        st.info(plain(run.summary.sampler_note))
        return
    sizes = {node_type: len(run.sample(node_type)[0]) for node_type in run.summary.heuristics}
    node_type = _curves(run, run.summary.sampler_lead, run.summary.best_epoch, sizes)
    _one_node(run, node_type)


def _in_progress(job: jobs.Job) -> None:
    live.progress_with_stop(job, "stop sampling")
    if job.progress and len(sampler := job.progress.sampler):
        _curves(job.progress, job.progress.sampler_lead, None, dict.fromkeys(sampler["node_type"], 0))


def _curves(run: "ms.Run | ms.Progress", lead: int, best_epoch: int | None, sizes: dict[str, int]) -> str:
    sampler, settings = run.sampler, run.settings
    types = sorted(sizes, key=lambda node_type: -sizes[node_type])
    labels = {t: plain(t) + (f" · {sizes[t]:,} completed" if sizes[t] else "") for t in types}
    node_type = st.segmented_control(
        "Type of node", types, default=types[0], required=True, format_func=labels.__getitem__
    )
    curves = sampler[sampler["node_type"] == node_type], None if lead else run.history, settings.p_min, best_epoch
    reading = READING + " This run's mix is fixed, so only the rewards move." * (settings.completion != "bandit")
    kept = " The dotted line is the epoch that was kept." * bool(best_epoch)
    chart("", sampler_curves(*curves), reading + ("" if lead else kept), key="sampler")
    if lead and len(run.history):
        order = "The sampler had finished when the model began, so all these epochs use its final mix."
        chart("The model, on that sample", f1_curves(run.history, best_epoch), order + kept, key="after sampling")
    return node_type


def _one_node(run: ms.Run, node_type: str) -> None:
    st.subheader("One completed node", anchor=False)
    node = find_node(ms.completed_nodes(run, node_type), node_type, f"completed {node_type}")
    if node is None:
        return
    share = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, step=0.01)
    for column, first in zip(st.columns(2, gap="medium"), (True, False), strict=True):
        column.markdown("**Sampled before training**" if first else "**Sampled for the kept model**")
        table = ms.sampled_for(run, node_type, node, first=first)[["name", "heuristic", "attention"]]
        column.dataframe(
            table,
            hide_index=True,
            row_height=28,
            height=min(270, 36 + 28 * len(table)),
            column_config={"attention": share},
        )
    st.caption("The nodes it borrowed from, the heuristic that picked each, and how much each counted.")
    if run.has_graph:
        jobs.imports().result()
        terms = ms.completed_attributes(run, node_type, node)
        if len(terms):
            figure = bars(terms.set_index("term")["value"], palette.colour(0), ".3g", "value")
            chart(
                "The attributes it was given",
                figure,
                "Its strongest terms: the weighted mean of the nodes on the right.",
            )
