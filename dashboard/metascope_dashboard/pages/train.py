"""Settings, the Train button, and the curves of the run in progress or the last one."""

import pandas as pd
import streamlit as st

import metascope as ms
from metascope_dashboard import canvas, controls, jobs, state
from metascope_dashboard.drawings import DrawingSet, as_drawn, editing, slot_colours
from metascope_dashboard.figures import attention
from metascope_dashboard.figures.training import loss_curves, score_curves
from metascope_dashboard.parts import additions, live, navigation, run_header, scorecard, settings_form, training
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.text import plain, run_title

SECTIONS = {
    "Split and schedule": ("train_size", "validation_size", "epochs", "patience"),
    "Learning": (
        *("learning_rate", "weight_decay", "dropout", "hidden"),
        *("dimensions", "class_balance", "self_training", "unit_loss"),
    ),
    "Parts of Meta-GNN": (
        "attributes",
        "use_metagraphs",
        "roles",
        "attention",
        "slots",
        "smoothing",
        "label_inputs",
        "averaging",
        "device",
    ),
    "Completing missing attributes": ms.names.SAMPLER_SETTINGS,
}


def show() -> None:
    st.title("Train", anchor=False)
    if (graph := navigation.graph_or_pointer()) is None:
        return
    graph.require_labels()
    metagraphs = DrawingSet(graph).in_use
    drawings = as_drawn(metagraphs, graph)
    if drawings:
        cards = [canvas.card(drawing, drawing.name) for drawing in drawings]
        canvas.gallery(cards, graph.schema.node_types, "to train")
    elif not graph.edge_count:
        st.info("Nothing links the rows, so the model will read each row's own columns.")
    else:
        navigation.point_to("design", "No metagraph is switched on, so the model will read none.", "Draw one")
    form = settings_form.Form()
    left, right = st.columns([4, 1], vertical_alignment="bottom")
    with left:
        form.fields(("model", "preset", "seed"), per_row=3)
    with right:
        training.button("Train", graph, lambda: _still_in_use(graph, drawings), form)
    form.show_problem()
    before_training = st.container()
    changed = len(form.changes.keys() - {"model", "preset", "seed"})
    if (advanced := controls.view_section("Advanced settings", "advanced")).open:
        with advanced:
            for title, names in SECTIONS.items():
                st.markdown(f"**{title}**")
                form.fields(names)
            form.reset_button()
    elif changed:
        st.caption(f"{changed} advanced setting{'s differ' if changed > 1 else ' differs'} from the preset.")

    with before_training:
        _split_and_copies(graph, metagraphs, form.checked()[0])

    job = training.job()
    if job and not job.finished:
        return live.training_with_plots(job, lambda: _in_progress(job, slot_colours(drawings)))
    live.outcome(job)
    saved = [one.id for one in state.saved_runs() if job is None or one.id in job.saved]
    if job and job.result and job.unsaved and not saved:
        _finished(job.unsaved[-1], None)
    elif saved:
        _finished(state.open_run(saved[0]), saved[0], fresh=job is not None)
    else:
        st.info("Press Train. On the samples it takes a few seconds, and you can change page meanwhile.")


def _split_and_copies(graph: ms.Graph, metagraphs: list[ms.Metagraph], settings: ms.Settings) -> None:
    try:
        split, note, _ = ms.training_split(graph, metagraphs, settings)
    except ms.InputError as error:
        sized = settings.train_size or settings.validation_size
        st.error(plain(f"{error} The sizes are under Advanced settings." if sized else error))
        return _forget_button(graph) if any(m.origin for m in metagraphs) else None
    dated = " Each sees only its past, so there is no wider graph and no sampler." * graph.dated
    st.caption(f"It will use {ms.display.split_line(graph.require_labels(), split)}.{dated}")
    if note:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f":material/info: {note}", width="content")
            _forget_button(graph)
    if copies := ms.label_copies(graph, split):
        st.warning("\n\n".join(map(plain, copies)), icon=":material/warning:")


def _forget_button(graph: ms.Graph) -> None:
    def forget() -> None:
        with editing(graph) as drawings:
            drawings.forget_origins()

    hint = "Treat these metagraphs as drawn by hand. Test scores may then be too high."
    controls.button("Forget the search", f"forget {graph.name}", forget, type="tertiary", help=hint)


def _still_in_use(graph: ms.Graph, shown: list[ms.Drawing]) -> list[ms.Metagraph]:
    metagraphs = DrawingSet(graph).in_use
    if [m.key for m in metagraphs] != [drawing.metagraph(graph.schema).key for drawing in shown]:
        raise ms.InputError("Your metagraphs were changed elsewhere. Look at them, and press Train again.")
    return metagraphs


def _in_progress(job: jobs.Job, colours: dict[str, str]) -> None:
    if job.progress and job.progress.epoch:
        _curves(job.progress.history, job.progress.attention_history, colours, None)


def _finished(run: ms.Run, run_id: str | None, *, fresh: bool = False) -> None:
    st.subheader(f"Result: {plain(run_title(run.summary))}", anchor=False)
    run_header.changes_since(run)
    scorecard.show(run)
    if run_id:
        with st.container(horizontal=True):
            seen = "what it attended to, and why" if run.summary.layers else "its errors"
            navigation.link("attention", f"See {seen}", run=run_id)
            if run.summary.heuristics:
                navigation.link("sampler", "See how the sampler learned", run=run_id)
            if run.model:
                navigation.link("predict", "Predict new nodes", run=run_id)
        additions.show(run, run_id, unasked=fresh)
    colours = slot_colours(as_drawn(run.metagraphs, state.graph()))
    if len(run.history) > 1:
        _curves(run.history, run.attention_history, colours, run.summary.best_epoch)


def _curves(history: pd.DataFrame, means: pd.DataFrame, colours: dict[str, str], best_epoch: int | None) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        reading = "Lower is better. The epoch with the lowest validation loss (dotted) is kept."
        chart("Loss", loss_curves(history, best_epoch), reading)
    with right:
        title, way = ("Error", "Lower is better") if "mae" in history else ("F1", "Higher is better, out of 100")
        reading = f"{way}, on nodes whose labels the model does not train on."
        chart(title, score_curves(history, best_epoch), reading)
    if len(means):
        reading = "The validation nodes' mean attention. What a metagraph is worth is measured under Attention."
        chart("Attention", attention.over_epochs(means, colours, best_epoch), reading)
