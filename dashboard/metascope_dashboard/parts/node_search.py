"""Finding one node among a million by its name or id."""

import numpy as np
import pandas as pd
import streamlit as st

from metascope_dashboard import state
from metascope_dashboard.text import plain, shortened

MOST_MATCHES = 60


def find_node(names: pd.Series, what: str, key: str) -> str | None:
    """``names`` is indexed by id. The id that is picked is kept as ``state.chosen(key)``, which others may set too."""
    left, right = st.columns([2, 3])
    query = left.text_input(
        f"Search {plain(what)} nodes",
        key=f"{key} query",
        placeholder="Part of a name, or an id",
        on_change=lambda: state.choose(**{key: None}),
    ).strip()
    matches = names
    if query:
        matches = names[names.str.contains(query, case=False, regex=False).to_numpy() | (names.index == query)]
        matches = matches.iloc[np.argsort(matches.str.len().to_numpy() * (matches.index != query), kind="stable")]
    options, current = list(matches.index[:MOST_MATCHES]), state.chosen(key)
    if current in names.index and current not in options:
        options.insert(0, current)
    if not options:
        right.info(f"No {plain(what)} matches that. Try a shorter part of the name.")
        return None
    state.choose(**dict.fromkeys((key, f"{key} picker"), current if current in options else options[0]))
    labels = {node: shortened(name, 90) + f" · {node}" * (name != node) for node, name in names[options].items()}
    return right.selectbox(
        f"{len(matches):,} found" + f", the first {MOST_MATCHES} listed" * (len(matches) > MOST_MATCHES),
        options,
        format_func=lambda node: labels.get(node, node),
        key=f"{key} picker",
        on_change=lambda: state.choose(**{key: st.session_state[f"{key} picker"]}),
    )
