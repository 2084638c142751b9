"""What the model attended to: over all nodes, in a selection, at one node, and against what it is worth."""

import pandas as pd
import streamlit as st

import metascope as ms
from metascope.models.slots import MEANINGS
from metascope_dashboard import jobs, state
from metascope_dashboard.drawings import slot_colours
from metascope_dashboard.figures import attention as figures
from metascope_dashboard.parts import explore, live, navigation, one_node, run_header
from metascope_dashboard.parts.charts import chart

MOST_CLASSES = 40


def show() -> None:
    if (run := run_header.titled_with_picker("Attention")) is None:
        return
    views = {"Overview": _overview, "Map and errors": explore.show, "One node": one_node.show, "Worth": _worth}
    colours = {}
    if run.summary.layers:
        colours = slot_colours(run_header.metagraph_strip(run, "trained with"))
    else:
        navigation.point_to(
            "train", "This run is a baseline, which has no attention over metagraphs.", "Train Meta-GNN"
        )
        del views["Overview"], views["Worth"]
    if state.chosen("node") and not state.chosen("view"):  # a link to a node
        state.choose(view="One node")
    for tab, view in zip(st.tabs(list(views), key="view", on_change="rerun"), views.values(), strict=True):
        if tab.open:
            with tab:
                view(run, colours)


def _overview(run: ms.Run, colours: dict[str, str]) -> None:
    layers = run.summary.layers[::-1]
    layer = layers[0]
    if len(layers) > 1:
        layer = st.selectbox("Layer", layers, format_func=lambda each: f"Layer {each.number}, {each.node_type} nodes")
    attention = run.layer_attention(layer)
    left, right = st.columns(2, gap="medium")
    with left:
        reading = (
            "Each node shares out 100 %. A box holds the middle half of the nodes and its whiskers 90 %: a wide one "
        )
        chart(
            "How nodes differ",
            figures.distribution(attention, colours),
            reading + "matters to some nodes and not to others.",
        )
    with right:
        names = pd.Series(run.nodes[layer.node_type].names, attention.index)
        sampled = f"{figures.HEATMAP_NODES} random nodes" if len(attention) > figures.HEATMAP_NODES else "All nodes"
        reading = (
            f"{sampled}, one per thin column, grouped by what they attend to most. Stronger colour is more attention."
        )
        chart("Node by node", figures.by_node(attention, names), reading)
    st.caption(
        " ".join(f"**{slot.capitalize()}:** {meaning}" for slot, meaning in MEANINGS.items() if slot in attention)
    )
    if layer.node_type == run.labels.node_type:
        truth, classes = run.labels.matrix, run.labels.classes
        largest = sorted(truth.sum(axis=0).argsort()[::-1][:MOST_CLASSES])
        means = pd.DataFrame({classes[c]: attention[truth[:, c]].mean() for c in largest if truth[:, c].any()}).T
        reading = "Mean attention of each class's nodes. A row shows which classes rely on a metagraph."
        chart(
            "By class",
            figures.by_class(means),
            reading + f" The {MOST_CLASSES} largest classes." * (len(classes) > MOST_CLASSES),
        )
    reading = "The last layer's mean attention on validation nodes. The dotted line is the epoch that was kept."
    chart("Over epochs", figures.over_epochs(run.attention_history, colours, run.summary.best_epoch), reading)


def _worth(run: ms.Run, colours: dict[str, str]) -> None:
    table = pd.DataFrame({"attention": run.attention.mean(), "drop": 100 * ms.effects_of_removal(run).mean()})
    reading = "The same model with one input switched off. If attention is truthful, long bars stand side by side."
    chart("Without it, at once", figures.beside_drop(table, colours, "fall in confidence, points"), reading)

    st.subheader("Without it, retrained", anchor=False)
    key = "importance", run.summary.created
    job = jobs.training().get(key)
    if job and not job.finished:
        return live.while_running(job, lambda: live.progress_with_stop(job, "stop importance"))
    live.outcome(job)
    if job and job.result:
        found = job.result
        table = found.table.assign(drop=100 * found.table["drop"], drop_spread=100 * found.table["drop_spread"])
        reading = (
            f"Mean and spread over 3 seeds; rank correlation {found.correlation:.2f}. Between seeds, "
            f"a node's attention correlates by {found.node_stability:.2f}. Much attention and no drop means "
            "that a metagraph is useful but has a stand-in."
        )
        chart("", figures.beside_drop(table, colours, "drop in test Macro-F1, points"), reading, key="retrained")
        return

    def measure(job: jobs.Job) -> object:
        workers = ms.Workers(on_progress=job.count, stop=job.stop.is_set)
        return ms.importance(run.require_graph(), run.metagraphs, run.settings, workers=workers)

    runs = 3 * (1 + len(run.metagraphs))
    st.write(f"The paper's own test: train again without each metagraph, and see what is lost. It takes {runs} runs.")
    if st.button("Retrain without each"):
        jobs.training().submit(key, run.summary.dataset, "Retraining", measure)
        st.rerun()
