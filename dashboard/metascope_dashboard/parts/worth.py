"""Attention beside what is lost without each metagraph: at once, and after retraining."""

import pandas as pd
import streamlit as st

import metascope as ms
from metascope_dashboard import controls, jobs
from metascope_dashboard.figures.attention import beside_drop
from metascope_dashboard.parts import live, run_header
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.text import in_figure

SEEDS = 3


def show(run: ms.Run, colours: dict[str, str]) -> None:
    if len(run.summary.layers[-1].slots) < 2:
        st.info("This model has a single input, so there is nothing to compare it with.")
        return
    effects = ms.effects_of_removal(run)
    if run.labels.numeric:
        drop, title = effects.abs().mean(), f"change in predicted {in_figure(run.labels.classes[0], 30)}"
    else:
        drop, title = 100 * effects.mean(), "fall in confidence, points"
    reading = (
        "The same model with one input switched off. The two agree almost by construction, since attention is the "
        "weight of an input. Only retraining shows whether the model could do without it."
    )
    table = pd.DataFrame({"attention": run.attention.mean(), "drop": drop})
    chart("Without it, at once", beside_drop(table, colours, title), reading)

    st.subheader("Without it, retrained", anchor=False)
    if sum(metagraph.name in run.attention for metagraph in run.metagraphs) < 2:
        st.info("This takes at least two metagraphs. Train and Runs show what they add together.")
        return
    run_id = run_header.shown_id()
    job = jobs.training().get(("importance", run_id))
    if job and not job.finished:
        return live.while_running(job, lambda: live.progress_with_stop(job))
    live.outcome(job)
    if found := (job and job.result) or ms.Importance.saved_in(ms.Workspace().run_folder(run_id)):
        score = ms.names.SCORES[found.score]
        table = found.table.copy()
        table[["drop", "drop_spread"]] *= 100 if score.in_percent else 1
        reading = (
            f"Mean and spread over {SEEDS} seeds, on validation nodes, so choosing metagraphs by it keeps the test "
            f"score honest. Rank correlation {found.correlation:.2f}. Between seeds, a node's attention correlates by "
            f"{found.node_stability:.2f}. Much attention and no drop means that a metagraph has a stand-in."
        )
        chart(
            "",
            beside_drop(table, colours, f"drop in validation {score.title}" + ", points" * score.in_percent),
            reading,
            key="retrained",
        )
        return

    def measure(job: jobs.Job) -> ms.Importance:
        job.result = ms.importance(
            run.require_graph(), run.metagraphs, run.settings, seeds=SEEDS, split=run.split, workers=job.workers()
        )
        job.result.save(ms.Workspace().run_folder(run_id))  # if this fails, the result is still shown
        return job.result

    st.write(
        "The paper's own test: train again without each metagraph, and see what is lost on the validation nodes. "
        f"It takes up to {SEEDS * (1 + len(run.metagraphs))} runs, and the result is saved with this one."
    )
    controls.button(
        "Retrain without each",
        f"importance {run_id}",
        lambda: jobs.training().submit(("importance", run_id), run.summary.dataset, "Retraining", measure),
        disabled=not run.has_graph,
    )
