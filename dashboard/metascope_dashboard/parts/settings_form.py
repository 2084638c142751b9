"""Widgets for ``ms.Settings``, made from its fields. A tab keeps only what its user changed."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args, get_origin

import streamlit as st

import metascope as ms
from metascope.completion.names import MEANINGS
from metascope.settings import HEURISTICS
from metascope_dashboard import jobs, state
from metascope_dashboard.drawings import DrawingSet
from metascope_dashboard.text import plain

NAMES = {
    "meta-gnn": "Meta-GNN",
    "attributes": "Attributes only",
    "gcn": "GCN",
    "gat": "GAT",
    "rgcn": "R-GCN",
    "han": "HAN on metapaths",
    "han-relations": "HAN on relations",
    "lp-metapath": "Label propagation, metapaths",
    "lp-metagraph": "Label propagation, metagraphs",
    "default": "Default",
    "paper": "As in the papers",
    "bandit": "Bandit sampler",
    "fixed": "Fixed mix of heuristics",
    "attention": "Attention over neighbours",
    "mean": "Mean of neighbours",
    "none": "None",
    "pagerank": "PageRank",
    "embedding": "similar topology",
}
LABELS = {
    "p_min": "Least probability (p_min)",
    "period": "Update period",
    "gamma": "Completion weight (gamma)",
    "hide_attributes": "Hide a share of attributes",
    "hidden": "Layer widths",
    "attributes": "Use attributes",
    "roles": "Tell roles apart",
    "attention": "Attention per node",
    "slots": "Own slot for attributes",
    "sampler": "Update rule",
}
SHOWN_AS: dict[str, Callable[[Any], Any]] = {
    "hidden": lambda widths: " ".join(map(str, widths)),
    "dimensions": str,
    "heuristics": list,
}


def changes() -> dict[str, Any]:
    return st.session_state.setdefault("changes", {})


def current() -> ms.Settings:
    return ms.Settings(**changes())


def fields(names: Sequence[str], per_row: int = 4) -> None:
    for start in range(0, len(names), per_row):
        for name, column in zip(names[start : start + per_row], st.columns(per_row), strict=False):
            with column:
                _field(name)


def _field(name: str) -> None:
    field, key = ms.Settings.model_fields[name], f"setting {name}"
    value = getattr(current(), name)
    st.session_state[key] = SHOWN_AS[name](value) if name in SHOWN_AS else value
    label = LABELS.get(name, name.replace("_", " ").capitalize())
    options: dict[str, Any] = {"key": key, "help": field.description, "on_change": _keep, "args": (name, key)}
    if name == "heuristics":
        options["help"] = "\n\n".join(f"**{_named(key)}.** {meaning}" for key, meaning in MEANINGS.items())
        st.multiselect(label, HEURISTICS, format_func=_named, **options)
    elif name in ("hidden", "dimensions"):
        st.text_input(label, **options)
    elif get_origin(field.annotation) is Literal:
        st.selectbox(label, get_args(field.annotation), format_func=_named, **options)
    elif isinstance(value, bool):
        st.toggle(label, **options)
    elif field.annotation is int:
        st.number_input(label, step=1, **options)
    else:
        st.number_input(label, step=0.001 if 0 < value < 0.02 else 0.01 if value < 1 else 1.0, format="%g", **options)


def _named(option: str) -> str:
    return NAMES.get(option, option)


def _keep(name: str, key: str) -> None:
    value = st.session_state[key]
    wanted = changes() | {name: value.replace(",", " ").split() if name == "hidden" else value}
    try:
        ms.Settings(**wanted)
    except ms.InputError as error:
        st.toast(plain(error), icon=":material/error:")
    else:
        st.session_state.changes = wanted


def reset_button() -> None:
    st.button("Reset settings", icon=":material/restart_alt:", on_click=changes().clear, disabled=not changes())


def training_job() -> jobs.Job | None:
    return jobs.training().get(("train", state.chosen("dataset")))


def train_button(graph: ms.Graph, label: str = "Train") -> None:
    def start() -> None:
        metagraphs, settings = DrawingSet(graph).in_use, current()

        def work(job: jobs.Job) -> str:
            run = ms.train(graph, metagraphs, settings, on_progress=job.watch, stop=job.stop.is_set)
            return ms.Workspace().save_run(run)

        jobs.training().submit(("train", graph.name), graph.name, "Training", work)
        state.choose(run=None)

    job = training_job()
    st.button(
        label, type="primary", icon=":material/play_arrow:", on_click=start, disabled=bool(job and not job.finished)
    )


def split(graph: ms.Graph) -> ms.Split:
    """The split that training would use now, so that judging a metagraph sees only its training labels."""
    settings = current()
    return graph.require_labels().split(
        train=settings.train_size, validation=settings.validation_size, seed=settings.seed
    )
