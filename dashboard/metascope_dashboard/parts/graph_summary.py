"""A graph at a glance: its schema, its types and its classes."""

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
        st.dataframe(
            _types(graph), hide_index=True, column_config={"Nodes": st.column_config.NumberColumn(format="localized")}
        )
    with right:
        labels = graph.labels
        if labels is None:
            st.info("This graph has no labels. You can draw and count metagraphs on it, but not train.")
            return
        reading = f"{len(labels.labelled):,} of {len(labels.matrix):,} {plain(labels.node_type)} nodes are labelled"
        reading += ", some with several classes." if labels.multilabel else "."
        if len(labels.classes) > figures.MOST_CLASSES:
            reading += f" These are the {figures.MOST_CLASSES} largest of {len(labels.classes)} classes."
        chart("Classes", figures.class_balance(labels), reading + " Small classes are the hardest to learn.")


def _types(graph: ms.Graph) -> pd.DataFrame:
    rows = []
    for node_type, nodes in graph.nodes.items():
        columns = ", ".join(f"{header} ({column.kind})" for header, column in nodes.columns.items())
        lacking = int((~nodes.with_values).sum())
        rows.append((node_type, len(nodes), "all" if lacking == len(nodes) else f"{lacking:,}", columns or "none"))
    return pd.DataFrame(rows, columns=["Type", "Nodes", "Without attributes", "Attributes"])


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
