"""Figures in which nodes can be selected: the map of embeddings and the confusion matrix."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from metascope_dashboard import palette
from metascope_dashboard.figures.base import figure, named_axis, rows_axis
from metascope_dashboard.text import in_figure

HEIGHT = 470


def embedding_map(points: np.ndarray, groups: pd.Series, names: pd.Series, colours: Mapping[str, str]) -> go.Figure:
    """Once the colours run out, the symbol changes."""
    traces = [
        go.Scatter(
            x=points[inside, 0],
            y=points[inside, 1],
            mode="markers",
            name=in_figure(group, 22),
            marker={
                "color": colour,
                "size": 5,
                "opacity": 0.75,
                "symbol": palette.SYMBOLS[i // 10 % len(palette.SYMBOLS)],
            },
            text=[in_figure(name, 60) for name in names[inside]],
            hoverinfo="text+name",
        )
        for i, (group, colour) in enumerate(colours.items())
        if (inside := (groups == group).to_numpy()).any()
    ]
    legend = {"orientation": "h", "y": 0, "yanchor": "top", "itemsizing": "constant", "font_size": 11}
    return figure(traces, HEIGHT, dragmode="lasso", xaxis_visible=False, yaxis_visible=False, legend=legend)


def confusion(counts: np.ndarray, classes: Sequence[str]) -> go.Figure:
    """Squares in a scatter plot, because a heatmap's cells cannot be selected."""
    true, predicted = np.nonzero(counts)
    shares = counts[true, predicted] / counts.sum(axis=1)[true]
    side = min(60, 310 / len(classes))
    cells = go.Scatter(
        x=predicted,
        y=true,
        mode="markers+text" if len(classes) <= 15 else "markers",
        text=counts[true, predicted],
        textfont_size=min(12, side / 2.3),
        marker={
            "symbol": "square",
            "size": side,
            "color": shares**0.7,
            "cmin": 0,
            "cmax": 1.8,
            "colorscale": palette.SEQUENTIAL,
        },
        customdata=[
            f"{in_figure(classes[i])} taken for {in_figure(classes[j])}"
            for i, j in zip(true.tolist(), predicted.tolist(), strict=True)
        ],
        hovertemplate="%{customdata}: %{text}<extra></extra>",
    )
    x_axis = named_axis(classes, 14, title="predicted", range=[-0.5, len(classes) - 0.5], fixedrange=True)
    return figure(
        [cells], HEIGHT, xaxis=x_axis, yaxis=rows_axis(classes, 14) | {"title": "true"}, clickmode="event+select"
    )
