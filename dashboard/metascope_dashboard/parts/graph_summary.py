"""A graph at a glance: its schema, its types and its labels."""

import pandas as pd
import streamlit as st

import metascope as ms
from metascope_dashboard import canvas, palette
from metascope_dashboard.figures import data as figures
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.schema_layout import layout
from metascope_dashboard.text import plain


def show(graph: ms.Graph) -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left:
        st.subheader("Schema", anchor=False)
        _schema(graph)
        st.caption(
            "A shape is a type of node and an arrow a relation, each with its count. Hollow types have no attributes."
        )
    with right:
        labels = graph.labels
        if labels is None:
            st.info("This graph has no labels. To train, choose the column to predict when you import it.")
        else:
            _labels(labels)
    counts = {"Nodes": st.column_config.NumberColumn(format="localized")}
    st.dataframe(_types(graph), hide_index=True, column_config=counts)


def _labels(labels: ms.Labels) -> None:
    reading = f"{len(labels.labelled):,} of {len(labels.matrix):,} {plain(labels.node_type)} nodes are labelled"
    if labels.numeric:
        values = pd.Series(labels.matrix[labels.labelled, 0])
        least, median, most = (f"{value:,.6g}" for value in values.quantile([0, 0.5, 1]))
        reading += f", from {least} to {most}, with a median of {median}."
        chart("The number to predict", figures.spread_of_values(labels), reading)
    else:
        reading += ", some with several classes." if labels.multilabel else "."
        if len(labels.classes) > figures.MOST_CLASSES:
            reading += f" These are the {figures.MOST_CLASSES} largest of {len(labels.classes)} classes."
        chart("Classes", figures.class_balance(labels), reading + " Small classes are the hardest to learn.")
    if labels.times is not None:
        rule = f"Each {plain(labels.node_type)} node sees only what is dated at or before it"
        if labels.horizon is None:
            st.markdown(f"{rule}. With no horizon, it sees no other's label.")
        else:
            st.markdown(f"{rule}, and a label is known {labels.horizon / pd.Timedelta(days=1):g} days after its time.")
    if labels.groups is not None:
        st.markdown(f"A split keeps each of {labels.groups.max() + 1:,} groups in one part.")


def _types(graph: ms.Graph) -> pd.DataFrame:
    rows = []
    for node_type, nodes in graph.nodes.items():
        columns = ", ".join(f"{header} ({column.kind})" for header, column in nodes.columns.items())
        lacking = int((~nodes.with_values).sum())
        without = "all" if lacking == len(nodes) else f"{lacking:,}"
        rows.append((node_type, len(nodes), _period(nodes), without, columns or "none"))
    table = pd.DataFrame(rows, columns=["Type", "Nodes", "Dated", "Without attributes", "Attributes"])
    return table if table["Dated"].any() else table.drop(columns="Dated")


def _period(nodes: ms.Nodes) -> str:
    known = pd.Series(nodes.times).dropna()
    return f"{known.min().date()} to {known.max().date()}" if len(known) else ""


def _schema(graph: ms.Graph) -> None:
    places, height = layout(graph.schema)
    labelled = graph.labels and graph.labels.node_type
    nodes = [
        {
            "name": t,
            "type": t,
            "x": x,
            "y": y,
            "caption": t,
            "colour": palette.colour(0),
            "hollow": not graph.nodes[t].columns,
        }
        | {"detail": f"{len(graph.nodes[t]):,}" + (" · labelled" if t == labelled else "")}
        for t, (x, y) in zip(graph.nodes, places, strict=True)
    ]
    links = [r._asdict() | {"directed": True, "label": f"{r.name} {matrix.nnz:,}"} for r, matrix in graph.edges.items()]
    canvas.picture(nodes, links, graph.schema.node_types, "schema", height=height)
