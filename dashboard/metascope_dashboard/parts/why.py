"""One node's prediction and the reasons for it, on the run's own graph or on another."""

import numpy as np
import pandas as pd
import streamlit as st

import metascope as ms
from metascope_dashboard import controls, jobs, palette, waiting
from metascope_dashboard.figures.base import bars
from metascope_dashboard.figures.reasons import waterfall
from metascope_dashboard.parts import live
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.text import plain, shortened

MOST_CLASSES = 8


def headline(found: ms.Predictions, row: int, graph: ms.Graph | None) -> None:
    """``graph`` is the one that was predicted on, if it is still there."""
    node, number = found.predictions.iloc[row], ms.display.number
    st.subheader(plain(node["name"]), anchor=False)
    if found.labels.numeric:
        predicted = f"Predicted {plain(found.labels.classes[0])} **{plain(number(node['predicted']))}**."
    else:
        chances = found.probabilities.iloc[row][found.decisions[row]].sort_values(ascending=False)
        each = (f"**{plain(name)}** with confidence {ms.display.chance(p)}" for name, p in chances.items())
        predicted = f"Predicted {', '.join(each)}."
        if len(found.labels.classes) == 2 and chances.iloc[0] < 0.5 and found.summary.threshold:
            predicted += f" That passes the threshold of {found.summary.threshold:.0%} for this rarer class."
    part = "" if pd.isna(node["split"]) else f" It is a {node['split'].replace('train', 'training')} node."
    if pd.isna(node["label"]):
        st.markdown(f"{predicted} It has no label.")
    elif found.labels.numeric:
        st.markdown(f"{predicted} Its true value is **{plain(number(node['label']))}**.{part}")
    else:
        partly = "partly right" if (found.decisions[row] & found.labels.matrix[row]).any() else "wrong"
        verdict = ":green-badge[right]" if node["correct"] else f":orange-badge[{partly}]"
        st.markdown(f"{predicted} Its label is **{plain(node['label'].replace('|', ', '))}**.{part} {verdict}")
    columns = graph.nodes[found.labels.node_type].columns if graph else {}
    values = {header: column.values.iloc[row] for header, column in columns.items() if column.kind != "vector"}
    if described := [
        f"{h}: {_written(value)}" for h, value in values.items() if pd.notna(value) and value != node["name"]
    ]:
        st.caption(plain(shortened(" · ".join(described), 400)))


def _written(value: object) -> str:
    return f"{value:,.10g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def class_to_explain(found: ms.Predictions, row: int, key: str) -> str:
    """The predicted one. A node that may have several shows its confidence in each, and ``key`` chooses."""
    classes, threshold = list(found.labels.classes), found.summary.threshold
    if not found.labels.multilabel:
        return classes[found.decisions[row].argmax()]
    given, true = (pd.Series(matrix[row], classes) for matrix in (found.decisions, found.labels.matrix))
    chances = found.probabilities.iloc[row].sort_values(ascending=False, kind="stable")
    chances = chances[(given | true)[chances.index] | (np.arange(len(chances)) < MOST_CLASSES)]
    verdicts = {(True, True): "found", (True, False): "wrongly added", (False, True): "missed", (False, False): ""}
    notes = {c: verdicts[given[c], true[c]] if true.any() else "predicted" * bool(given[c]) for c in chances.index}
    labels = {c: c + f" ({note})" * bool(note) for c, note in notes.items()}
    fills = [palette.colour(0) if given[c] else palette.GREY for c in labels]
    figure = bars(chances.rename(labels), fills, ".0%", "confidence").update_xaxes(range=[0, 1.1], tickformat=".0%")
    figure.add_vline(threshold, line_dash="dash", line_color=palette.GREY, line_width=1)
    reading = f"Each class above the dashed threshold of {threshold:.0%} is predicted, and the likeliest always is."
    chart("", figure, reading, key="confidences")
    if not found.summary.layers:
        return chances.index[0]
    return controls.view_choice("Class to explain", key, {c: plain(c) for c in labels}, segmented=True)


def traced(run: ms.Run, graph: ms.Graph, node: str, of_class: str) -> "ms.Explanation | None":
    """On a large graph the first node takes a while, so it is a job that can be stopped."""
    if graph.size >= live.LARGE_GRAPH:
        return live.result_of(
            ("trace", run.summary.created, graph.key, node, of_class),
            graph,
            "Tracing the prediction",
            lambda job: ms.explain(run, node, graph=graph, of_class=of_class, stop=job.stop.is_set),
        )
    try:
        with st.spinner("Tracing the prediction"):
            return _explained(run.summary.created, graph.key, node, of_class, run, graph)
    except ms.InputError as error:  # the data has changed too much
        st.warning(plain(f"This cannot be explained on the data as it is now. {error}"))
        return None


@st.cache_resource(max_entries=50, show_spinner=False)
def _explained(made: str, data: str, node: str, of_class: str, _run: ms.Run, _graph: ms.Graph) -> "ms.Explanation":
    waiting.until_done(jobs.imports())
    return waiting.unless_interrupted(lambda stop: ms.explain(_run, node, graph=_graph, of_class=of_class, stop=stop))


def reasons(run: ms.Run, why: "ms.Explanation", colours: dict[str, str]) -> None:
    numeric, name = run.labels.numeric, why.explained_class
    st.subheader(f"Why {plain(ms.display.number(why.probability) if numeric else name)}", anchor=False)
    st.markdown("\n".join(f"- {plain(sentence)}" for sentence in why.sentences))
    if numeric:
        reading = f"From the typical {plain(name)}, each reason moves the prediction up or down, in its own units."
    else:
        reading = "The parts add up to the class's score. A step to the left speaks against it."
    figure = waterfall(ms.display.waterfall(why, numeric=numeric), colours, name if numeric else "score")
    chart("", figure, f"{reading} Colour is what read the input. {ms.display.REMAINDER_MEANING}", key="waterfall")
