"""The layout and the few kinds of plot that the figures are made of."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from metascope_dashboard import palette
from metascope_dashboard.text import in_figure

DASHES = ("solid", "dash", "dot", "dashdot")


def figure(traces: Sequence[Any], height: int, **layout: Any) -> go.Figure:
    legend = {"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0, "traceorder": "normal"}
    usual = {
        "height": height,
        "margin": {"l": 4, "r": 8, "t": 8, "b": 4},
        "legend": legend,
        "hoverlabel_namelength": -1,
    }
    return go.Figure(traces, usual | layout)


def named_axis(names: Iterable[object], most: int = 32, **more: Any) -> dict[str, Any]:
    """Positions 0, 1, 2, ... with names as ticks, so that Plotly never takes a name for a number or a date."""
    ticks = [in_figure(name, most) for name in names]
    return {"tickvals": list(range(len(ticks))), "ticktext": ticks, "showgrid": False, "zeroline": False} | more


def rows_axis(names: Sequence[object] | pd.Index, most: int = 32) -> dict[str, Any]:
    return named_axis(names, most, range=[len(names) - 0.5, -0.5], fixedrange=True)


def rows_height(rows: int, each: int = 28) -> int:
    return 70 + each * rows


def bar_trace(values: pd.Series, colours: Sequence[str] | str, form: str, **more: Any) -> go.Bar:
    return go.Bar(
        x=values.to_numpy(),
        y=np.arange(len(values)),
        orientation="h",
        marker_color=colours,
        customdata=[in_figure(name) for name in values.index],
        hovertemplate=f"%{{customdata}}: %{{x:{form}}}<extra></extra>",
        **({"showlegend": False} | more),
    )


def bars(values: pd.Series, colours: Sequence[str] | str, form: str, axis_title: str) -> go.Figure:
    trace = bar_trace(values, colours, form, texttemplate=f"%{{x:{form}}}", textposition="outside", cliponaxis=False)
    low, high = min(0, values.min()), max(0, values.max())
    room = 0.18 * (high - low or 1)
    x_axis = {"title": axis_title, "range": [low - room * (low < 0), high + room]}
    return figure([trace], rows_height(len(values), 26), yaxis=rows_axis(values.index, 40), xaxis=x_axis)


def line_traces(frame: pd.DataFrame, colours: Mapping[str, str], **more: Any) -> list[go.Scatter]:
    """A line per column. Dashes differ as well as colours."""
    return [
        go.Scatter(
            x=frame.index.to_numpy(),
            y=frame[name].to_numpy(),
            name=in_figure(name, 36),
            legendgroup=str(i),
            mode="lines" if len(frame) > 12 else "lines+markers",
            line={"color": colours.get(name, palette.GREY), "width": 2, "dash": DASHES[i // 3 % len(DASHES)]},
            **more,
        )
        for i, name in enumerate(frame.columns)
    ]


def epoch_marker(epoch: int | None) -> list[dict[str, Any]]:
    line = {"color": palette.GREY, "width": 1, "dash": "dot"}
    return (
        [{"type": "line", "x0": epoch, "x1": epoch, "yref": "paper", "y0": 0, "y1": 1, "line": line}] if epoch else []
    )
