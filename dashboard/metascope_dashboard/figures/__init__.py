"""Figures: each is a pure function from data to a Plotly figure."""
