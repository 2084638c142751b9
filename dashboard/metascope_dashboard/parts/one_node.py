"""One node: its prediction, its attention, what contributed, and its instances."""

import json
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

import metascope as ms
from metascope_dashboard import jobs, state
from metascope_dashboard.figures import attention as figures
from metascope_dashboard.figures.base import bars
from metascope_dashboard.parts import instances, live
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.parts.explore import node_table
from metascope_dashboard.parts.node_search import find_node
from metascope_dashboard.text import amount, plain, shortened

INSTANCES = 6
LARGE_GRAPH = 200_000


def show(run: ms.Run, colours: dict[str, str]) -> None:
    node = find_node(run.predictions["name"], run.labels.node_type, "node")
    if node is None:
        return
    row = run.position(node)
    _headline(run, row)
    if not run.summary.layers:
        return
    likeliest = int(run.probabilities.to_numpy()[row].argmax())
    left, right = st.columns(2, gap="medium")
    with left:
        average = run.attention[run.decisions[:, likeliest]].mean()
        figure = figures.against_average(
            run.attention.iloc[row], average, colours, f"mean of {run.labels.classes[likeliest]}"
        )
        reading = "Bars are this node, diamonds its predicted class. A metagraph with no instance here gets none."
        chart("Its attention", figure, reading)
    with right:
        reading = "Recorded at the dots. The dotted line is the epoch that was kept."
        chart(
            "While training",
            figures.over_epochs(run.attention_over_epochs(node), colours, run.summary.best_epoch),
            reading,
        )
    if run.has_graph and (explanation := _traced(run, node)):
        _breakdown(explanation, colours)
        _inside_a_metagraph(run, node, explanation, colours)


def _traced(run: ms.Run, node: str) -> "ms.Explanation | None":
    """On a large graph the first node takes a third as long as the run did, so it is a job that can be stopped."""
    if run.require_graph().size < LARGE_GRAPH:
        with st.spinner("Tracing the prediction"):
            jobs.imports().result()
            return ms.explain(run, node)
    key = "trace", run.summary.created, node
    job = jobs.training().get(key)
    if job and job.result:
        return job.result
    live.outcome(job)
    if not job or (job.finished and st.button("Trace the prediction")):
        job = jobs.training().submit(
            key, run.summary.dataset, "Tracing", lambda job: ms.explain(run, node, stop=job.stop.is_set)
        )
    if not job.finished:
        st.caption("Tracing the prediction to its neighbours. The first node of a run takes longest.")
        live.while_running(job, lambda: live.progress_with_stop(job, "stop tracing"), every=0.3)
    return job.result


def _headline(run: ms.Run, row: int) -> None:
    found = run.predictions.iloc[row]
    st.subheader(plain(found["name"]), anchor=False)
    predicted = (
        f"Predicted **{plain(found['predicted'].replace('|', ', '))}** with confidence {found['confidence']:.0%}."
    )
    if pd.isna(found["label"]):
        st.markdown(f"{predicted} It has no label.")
    else:
        verdict = ":green-badge[right]" if found["correct"] else ":orange-badge[wrong]"
        part = "" if pd.isna(found["split"]) else f" It is a {found['split'].replace('train', 'training')} node."
        st.markdown(f"{predicted} Its label is **{plain(found['label'].replace('|', ', '))}**. {part} {verdict}")
    columns = run.require_graph().nodes[run.labels.node_type].columns if run.has_graph else {}
    values = {header: column.values.iloc[row] for header, column in columns.items() if column.kind != "vector"}
    if described := [
        f"{header}: {value}" for header, value in values.items() if pd.notna(value) and value != found["name"]
    ]:
        st.caption(plain(shortened(" · ".join(described), 400)))


def _breakdown(found: "ms.Explanation", colours: dict[str, str]) -> None:
    st.subheader(f"Why {plain(found.explained_class)}", anchor=False)
    slots = found.slots[found.slots["attention"] > 0].sort_values("contribution", ascending=False)
    left, right = st.columns(2, gap="medium")
    with left:
        reading = "What each input adds to this class's score. A bar to the left speaks against it."
        chart(
            "",
            bars(slots["contribution"], [colours[slot] for slot in slots.index], ".2f", "contribution"),
            reading,
            key="why",
        )
    with right:
        table = slots[["predicted_without", "probability_without"]].set_axis(
            ["Prediction without it", "Confidence"], axis=1
        )
        confidence = st.column_config.NumberColumn(format="percent", step=0.01)
        st.dataframe(table.rename_axis("Input"), column_config={"Confidence": confidence}, row_height=28)
        st.caption("What the model says with one input switched off, and its confidence in the class above.")


def _inside_a_metagraph(run: ms.Run, node: str, explanation: "ms.Explanation", colours: dict[str, str]) -> None:
    attention, graph = run.attention.loc[node], run.require_graph()
    fields = {m.name: ms.match(graph, m) for m in run.metagraphs if m.name in attention}
    names = sorted((name for name in fields if fields[name].counts[node]), key=lambda name: -attention[name])
    st.subheader("Inside one metagraph", anchor=False)
    if not names:
        st.info("This node has no instance of any metagraph, so its prediction rests on its other inputs.")
        return
    name = st.selectbox("Metagraph", names, format_func=lambda name: f"{name} · {attention[name]:.0%} of its attention")

    def visit(event: dict[str, Any]) -> None:
        node_type, clicked = json.loads(event["name"])
        same = node_type == run.labels.node_type
        state.choose(**({"node": clicked, "visited": None} if same else {"visited": (node, node_type, clicked)}))

    left, right = st.columns(2, gap="medium")
    with left:
        found, total = fields[name].instances(node, INSTANCES, seed=0, ids=True), fields[name].counts[node]
        if len(found):
            instances.draw(fields[name], found, colours[name], "instances", visit)
        st.caption(
            f"{len(found)} of its {amount(total)} instances. It is the node on the left; click another to go there."
        )
    if (visited := state.chosen("visited")) and visited[0] == node:
        _visited(run, *visited[1:])
    with right:
        roles = explanation.roles
        for role in roles[(roles["metagraph"] == name) & (roles["neighbours"] > 0)].to_dict("records"):
            st.markdown(
                f"Role **{plain(role['role'])}**: {role['neighbours']:,} node(s) add {role['contribution']:+.2f}"
            )
            inside = explanation.neighbours.groupby(["metagraph", "role"]).get_group((name, role["role"]))
            table = inside[["name", "instances", "contribution"]]
            st.dataframe(
                table,
                hide_index=True,
                row_height=28,
                column_config={"contribution": st.column_config.NumberColumn(format="%+.3f")},
            )
        st.caption("The neighbours in each role that moved the class's score most.")


def _visited(run: ms.Run, node_type: str, node: str) -> None:
    """A node of another type has no prediction, so show those of the nodes it links to."""
    graph = run.require_graph()
    at = graph.position(node_type, node)
    linked = graph.linked(node_type, run.labels.node_type)[[at]].indices
    title = f"{plain(graph.nodes[node_type].names[at])} ({plain(node_type)})"
    st.markdown(f"**{title}** is linked to {len(linked):,} {plain(run.labels.node_type)} node(s).")
    if len(linked):
        node_table(run, np.sort(linked), f"linked to {node_type} {node}")
