"""Showing jobs while they run. A page polls only while there is one, since polling resets a plot's zoom."""

from collections.abc import Callable

import streamlit as st

from metascope_dashboard import jobs
from metascope_dashboard.text import plain


def while_running(job: jobs.Job, draw: Callable[[], object], *, every: float = 0.5) -> None:
    """Redraw until the job ends, then run the whole page again."""

    @st.fragment(run_every=every)
    def poll() -> None:
        if job.finished:
            st.rerun()
        draw()

    poll()


def progress_with_stop(job: jobs.Job, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(job.share, plain(job.status))
        st.button("Stop", key=key, icon=":material/stop:", on_click=job.stop.set, disabled=job.stop.is_set())


def outcome(job: jobs.Job | None) -> None:
    if job and job.error:
        st.error(f"{plain(job.title)} failed. {plain(job.error)}")
    elif job and job.finished and job.result is None:
        st.info(f"{plain(job.title)} was stopped before it had a result.")


def jobs_in_progress() -> None:
    active = jobs.training().active()

    def draw() -> None:
        for job in active:
            st.progress(job.share, plain(f"{job.title} on {job.dataset}: {job.status.lower()}"))

    if active:
        while_running(active[0], draw, every=1)
