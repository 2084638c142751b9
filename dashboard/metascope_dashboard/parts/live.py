"""Showing jobs while they run. A page polls only while there is one, since polling resets a plot's zoom."""

from collections.abc import Callable, Hashable
from typing import Any

import streamlit as st

import metascope as ms
from metascope_dashboard import controls, jobs, waiting
from metascope_dashboard.text import counted, plain, run_title

LARGE_GRAPH = 200_000


def while_running(job: jobs.Job, draw: Callable[[], object], *, every: float = 0.5) -> None:
    """Redraw until the job ends, then run the whole page again."""

    @st.fragment(run_every=every)
    def poll() -> None:
        if controls.take_input() or job.finished:
            waiting.rerun()
        draw()

    poll()


def training_with_plots(job: jobs.Job, draw: Callable[[], object]) -> None:
    """Redrawing the plots as often as the bar would keep a core busy, which the training needs."""
    while_running(job, lambda: progress_with_stop(job))
    while_running(job, draw, every=2)


def progress_with_stop(job: jobs.Job) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(job.share, plain(job.status))
        controls.button("Stop", f"stop {id(job)}", job.stop.set, icon=":material/stop:", disabled=job.stop.is_set())


def outcome(job: jobs.Job | None) -> None:
    if job is None:
        return
    kept = f" {counted(len(job.saved), 'finished run')} can be found under Runs." * bool(job.saved)
    if job.error:
        st.error(f"{plain(job.title)} failed. {plain(job.error)}{kept}")
    elif job.finished and job.result is None:
        st.info(
            f"{plain(job.title)} was stopped{'.' if job.saved or job.unsaved else ' before it had a result.'}{kept}"
        )
    if job.unsaved:
        scores = [f"- {plain(run_title(run.summary))}: {ms.display.score_line(run.summary)}" for run in job.unsaved]
        advice = f"Not saved: {plain(job.why_unsaved)} Make room, and save again before you close Metascope."
        st.error("\n".join([advice, *scores]))
        controls.button("Save again", f"save {id(job)}", job.save_again, icon=":material/save:")


def queue_for(graph: ms.Graph) -> jobs.Queue:
    """Work on a large graph waits for a run in progress, since memory may not hold both."""
    return jobs.chores() if graph.size < LARGE_GRAPH else jobs.training()


def result_of(key: Hashable, graph: ms.Graph, title: str, work: Callable[[jobs.Job], Any]) -> Any:
    """What a page needs starts by itself, as a job that can be stopped. Until that is done, this returns None."""
    queue = queue_for(graph)
    job = queue.get(key) or queue.submit(key, graph.name, title, work)
    if not job.finished:
        st.caption(f"{title}…")
        while_running(job, lambda: progress_with_stop(job), every=0.3)
    elif job.result is None:
        outcome(job)
        again = {"icon": ":material/refresh:"}
        controls.button("Try again", f"again {id(job)}", lambda: queue.submit(key, graph.name, title, work), **again)
    else:
        return job.result
    return None


def jobs_in_progress() -> None:
    active = jobs.training().active()

    def draw() -> None:
        for job in active:
            st.progress(job.share, plain(f"{job.title} on {job.dataset}: {job.status.lower()}"))

    if active:
        while_running(active[0], draw, every=1)
