"""``ms.search`` as a job: its button, and the set that it found."""

from dataclasses import replace
from functools import partial

import streamlit as st

import metascope as ms
from metascope_dashboard import actions, canvas, controls, jobs, palette, state
from metascope_dashboard.drawings import DrawingSet, editing
from metascope_dashboard.parts import live, settings_form
from metascope_dashboard.tab import notify
from metascope_dashboard.text import counted, plain


def _job(graph: ms.Graph) -> jobs.Job | None:
    return jobs.training().get(("search", graph.name, graph.key))


def button(graph: ms.Graph) -> None:
    def start() -> None:
        split = settings_form.settings_to_judge_by(graph).model_dump(include={"seed", *settings_form.SIZES})

        def search(job: jobs.Job) -> ms.Found:
            def report(now: ms.SearchProgress) -> None:
                tally = f" · {counted(now.tried, 'pattern')} tried, {len(now.added)} found" * bool(now.tried)
                job.stage = now.share, now.stage + tally

            return ms.search(graph, **split, on_progress=report, stop=job.stop.is_set)

        jobs.training().submit(("search", graph.name, graph.key), graph.name, "Searching", search)

    if graph.labels:
        hint = "Look for the patterns, cycles and conditions that help to predict. Your set stays as it is."
        running = bool((job := _job(graph)) and not job.finished)
        controls.button("Search", f"search {graph.name}", start, icon=":material/search:", help=hint, disabled=running)


def show(drawings: DrawingSet) -> None:
    if (job := _job(drawings.graph)) is None:
        return
    with st.container(border=True, key="search"):
        if not job.finished:
            return live.while_running(job, lambda: live.progress_with_stop(job))
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("**What the search found**", width="stretch")
            if job.result:
                _offer(drawings, job)
            controls.button("Close", f"close {id(job)}", partial(jobs.training().forget, job), type="tertiary")
        live.outcome(job)
        if job.result is not None:
            _findings(drawings, job.result)


def _clash(drawings: DrawingSet, found: ms.Found) -> bool:
    """Whether no split would suit both sets."""
    try:
        ms.training_split(drawings.graph, [*drawings.in_use, *found], ms.Settings())
    except ms.InputError:
        return True
    return False


def _offer(drawings: DrawingSet, job: jobs.Job) -> None:
    graph, found = drawings.graph, job.result

    def take(*, only: bool) -> None:
        with editing(graph) as current:
            before = {metagraph.key for metagraph in current.in_use}
            unchosen = set() if only else {m.key for m in current.in_use if not m.origin}  # in use without the search
            ids = [current.switch_on(ms.Drawing.of(replace(m, origin=None) if m.key in unchosen else m)) for m in found]
            others = [d.id for d in current.present.values() if only and d.enabled and d.id not in ids]
            for drawing_id in others:
                current.change(drawing_id, enabled=False)
        added = [drawing_id for drawing_id, m in zip(ids, found, strict=True) if m.key not in before]
        if added and state.chosen("dataset") == graph.name:
            state.choose(drawing=added[0])
        off = f" Switched off {len(others)}, which you still have." * bool(others)
        notify(f"Added {counted(len(added), 'metagraph')}.{off}")

    mine, theirs = ({metagraph.key for metagraph in each} for each in (drawings.in_use, found))
    if not theirs <= mine and not _clash(drawings, found):
        controls.button("Add to mine", f"add {id(job)}", partial(take, only=False), type="primary")
    if not mine <= theirs or any(m.origin not in (None, found[0].origin) for m in drawings.in_use):
        hint = "Your other metagraphs are switched off. None is deleted."
        controls.button("Use only these", f"only {id(job)}", partial(take, only=True), help=hint)
    elif mine == theirs:
        st.caption("This is the set that you are using.", width="content")


def _findings(drawings: DrawingSet, found: ms.Found) -> None:
    graph, mine = drawings.graph, {metagraph.key for metagraph in drawings.in_use}
    st.markdown(plain(found.verdict))
    cards, clash = [], _clash(drawings, found)
    for metagraph, new, gain, coverage in found.findings:
        note = f"adds {gain:.1%} · covers {coverage:.0%}\n" * bool(found.tried) + ("new" if new else "default")
        card = canvas.card(ms.Drawing.of(metagraph), metagraph.name, note + ", in your set" * (metagraph.key in mine))
        offered = {} if metagraph.key in mine or clash else {"add": actions.adding(graph.name, metagraph)}
        looks = {"id": metagraph.key, "text": metagraph.text, "colour": palette.colour(0) if new else palette.GREY}
        cards.append(card | looks | {"actions": offered})
    canvas.gallery(cards, graph.schema.node_types, "found")
    st.caption(
        "“Adds” is how much more of the labels' variation it explains, beyond own attributes, the wider graph and the "
        "cards before it. The search read the training and validation labels of the split that Train was set to, and "
        "no test label. Training with what it found keeps that split."
    )
    if clash:
        st.info("Some of your metagraphs were chosen on another split, so these can replace them but not join them.")
