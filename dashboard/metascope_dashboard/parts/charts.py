"""A figure with its title and the sentence that says how to read it."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

CONFIG = {"displaylogo": False, "modeBarButtonsToRemove": ["autoScale2d", "zoomIn2d", "zoomOut2d", "sendChartToCloud"]}


def chart(title: str, figure: go.Figure, reading: str, **options: Any) -> Any:
    if title:
        st.subheader(title, anchor=False)
    options.setdefault("key", title)
    event = st.plotly_chart(figure, config=CONFIG, **options)
    st.caption(reading)
    return event
