"""Curves over epochs, and scores over seeds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from metascope_dashboard import palette
from metascope_dashboard.figures.base import epoch_marker, figure, line_traces, rows_axis, rows_height
from metascope_dashboard.text import in_figure


def _curves(frame: pd.DataFrame, best_epoch: int | None, title: str) -> go.Figure:
    traces = line_traces(frame, palette.in_order(frame.columns))
    layout = {"xaxis_title": "epoch", "yaxis_title": title, "hovermode": "x unified"}
    return figure(traces, 260, shapes=epoch_marker(best_epoch), **layout)


def loss_curves(history: pd.DataFrame, best_epoch: int | None = None) -> go.Figure:
    frame = history.set_index("epoch")[["train_loss", "validation_loss"]].set_axis(["training", "validation"], axis=1)
    return _curves(frame, best_epoch, "squared error of probabilities")


def f1_curves(history: pd.DataFrame, best_epoch: int | None = None) -> go.Figure:
    frame = 100 * history.set_index("epoch")[["micro_f1", "macro_f1"]].set_axis(["Micro-F1", "Macro-F1"], axis=1)
    return _curves(frame, best_epoch, "validation F1")


def sampler_curves(
    sampler: pd.DataFrame, history: pd.DataFrame, p_min: float, lead: int, best_epoch: int | None = None
) -> go.Figure:
    """One node type's probabilities, weights and rewards above the validation curve, on one time axis.

    The sampler's first ``lead`` epochs came before the model's, and so lie left of zero.
    """
    sampler = sampler.assign(epoch=sampler["epoch"] - lead)
    names = list(sampler["heuristic"].unique())
    colours, traces = palette.in_order(names), []
    for row, value in enumerate(("probability", "weight", "reward"), 1):
        frame = sampler.pivot(index="epoch", columns="heuristic", values=value)[names]
        traces += line_traces(frame, colours, yaxis=f"y{row}", showlegend=row == 1)
    validation = (100 * history.set_index("epoch")["micro_f1"]).to_frame("validation Micro-F1")
    traces += line_traces(
        validation, {"validation Micro-F1": palette.NEUTRAL["wider graph"]}, yaxis="y4", showlegend=False
    )
    floor = min(p_min, 1 / len(names))
    line = {"color": palette.GREY, "width": 1, "dash": "dash"}
    band = {"type": "rect", "x0": -lead, "x1": 0, "yref": "paper", "y0": 0, "y1": 1, "fillcolor": palette.GREY}
    phases = [(-lead / 2, "The sampler learns"), (len(history) / 2, "The model trains on its final sample")]
    titles = [{"x": x, "text": text, "yref": "paper", "y": 0.6, "showarrow": False} for x, text in phases if lead]
    return figure(
        traces,
        600,
        hovermode="x unified",
        xaxis={"title": "epoch of the model" if lead else "epoch", "anchor": "y4"},
        yaxis={
            "title": "probability",
            "domain": [0.62, 1],
            "rangemode": "tozero",
            "tickformat": ".0%",
            "hoverformat": ".1%",
        },
        yaxis2={"title": "weight", "domain": [0.41, 0.58], "type": "log", "exponentformat": "power", "nticks": 4},
        yaxis3={"title": "reward", "domain": [0.2, 0.37], "hoverformat": ".2f"},
        yaxis4={"title": "Micro-F1", "domain": [0, 0.16], "hoverformat": ".1f"},
        shapes=[
            {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": floor, "y1": floor, "line": line},
            *epoch_marker(best_epoch),
            *[band | {"opacity": 0.08, "line_width": 0}] * bool(lead),
        ],
        annotations=[
            {"xref": "paper", "x": 1, "y": floor, "text": "p_min", "showarrow": False, "xanchor": "left"},
            *titles,
        ],
        margin={"l": 4, "r": 48, "t": 8, "b": 4},
    )


def scores_over_seeds(scores: Mapping[str, pd.Series], published: Mapping[str, float], title: str) -> go.Figure:
    """Each seed as a dot, the mean with one standard deviation, and the published figure where there is one."""
    rows = {name: i for i, name in enumerate(scores)}
    dots = go.Scatter(
        x=np.concatenate([values.to_numpy() for values in scores.values()]),
        y=[rows[name] + 0.22 for name, values in scores.items() for _ in values],
        mode="markers",
        name="one run",
        marker={"color": palette.GREY, "size": 6},
        hoverinfo="x",
    )
    means = go.Scatter(
        x=[values.mean() for values in scores.values()],
        y=list(rows.values()),
        error_x={"array": [values.std() if len(values) > 1 else 0 for values in scores.values()]},
        mode="markers",
        name="mean ± standard deviation",
        marker={"color": palette.colour(0), "size": 11},
        customdata=[in_figure(name) for name in scores],
        hovertemplate="%{customdata}: %{x:.2f}<extra></extra>",
    )
    marker = {"color": palette.colour(1), "size": 12, "symbol": "diamond"}
    printed = go.Scatter(
        x=list(published.values()), y=[rows[n] for n in published], mode="markers", name="published", marker=marker
    )
    every = np.nan_to_num([*dots.x, *published.values()])
    reach = [every.min() - 2, every.max() + 2]  # so that a tenth of a point does not fill the plot
    axes = {"yaxis": rows_axis(list(scores), 48), "xaxis": {"title": title, "showgrid": True, "range": reach}}
    return figure([dots, means, printed], 30 + rows_height(len(scores), 38), **axes)
