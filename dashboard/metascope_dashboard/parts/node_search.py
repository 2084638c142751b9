"""Finding one node among a million by its name or id."""

import numpy as np
import pandas as pd
import streamlit as st

from metascope_dashboard.text import plain, shortened

MOST_MATCHES = 60


def find_node(names: pd.Series, what: str, key: str, current: str | None) -> str | None:
    """``names`` is indexed by id. Returns the id of the node that is picked."""
    left, right = st.columns([2, 3])
    query = left.text_input(
        f"Search {plain(what)} nodes", key=f"{key} query", placeholder="Part of a name, or an id"
    ).strip()
    searched = st.session_state.get(f"{key} searched", "") != query
    st.session_state[f"{key} searched"] = query
    matches = names
    if query:
        matches = names[names.str.contains(query, case=False, regex=False).to_numpy() | (names.index == query)]
        matches = matches.iloc[np.argsort(matches.str.len().to_numpy() * (matches.index != query), kind="stable")]
    if matches.empty:
        right.info(f"No {plain(what)} matches that. Try a shorter part of the name.")
        return None
    options = list(matches.index[:MOST_MATCHES])
    if current in names.index and not (searched and query):
        options = options if current in options else [current, *options]
        start = options.index(current)
    else:
        start = 0
    labels = {
        node: shortened(name, 90) + (f" · {node}" if name != node else "") for node, name in names[options].items()
    }
    shown = f"{len(matches):,} found" + (f", the first {MOST_MATCHES} listed" if len(matches) > MOST_MATCHES else "")
    return right.selectbox(shown, options, start, format_func=labels.__getitem__, key=f"{key} {query} {options[start]}")
