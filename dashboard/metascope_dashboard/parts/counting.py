"""Counting exactly, on request, a pattern that is past the budget."""

import math
from collections.abc import Callable

import streamlit as st

import metascope as ms
from metascope_dashboard import controls, jobs
from metascope_dashboard.parts import live


def _key(graph: ms.Graph, metagraph: ms.Metagraph) -> tuple[str, ...]:
    return "count", graph.key, metagraph.key


def _was_counted(graph: ms.Graph, metagraph: ms.Metagraph) -> bool:
    return bool((job := jobs.training().get(_key(graph, metagraph))) and job.result)


def best_known(graph: ms.Graph, metagraph: ms.Metagraph, stop: Callable[[], bool]) -> ms.Field:
    return ms.match(graph, metagraph, budget=math.inf if _was_counted(graph, metagraph) else None, stop=stop)


def offer_exact(graph: ms.Graph, field: ms.Field) -> None:
    metagraph, key = field.metagraph, _key(graph, field.metagraph)
    if field.exact:
        if _was_counted(graph, metagraph):
            st.caption("Counted exactly, on request. Training reads a sample of the instances, and may miss rare ones.")
        return
    job = jobs.training().get(key)
    if job and not job.finished:
        return live.while_running(job, lambda: live.progress_with_stop(job))
    live.outcome(job)
    found = (
        "The count is an estimate from a sample." if field.coverage else "A sample met none: they are rare or absent."
    )
    st.info(f"This pattern is slow to count. {found}")

    def count(job: jobs.Job) -> bool:
        return ms.match(graph, metagraph, budget=math.inf, stop=job.stop.is_set).exact  # the library keeps the counts

    controls.button("Count exactly", repr(key), lambda: jobs.training().submit(key, graph.name, "Counting", count))
