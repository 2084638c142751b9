"""Widgets for ``ms.Settings``, made from its fields. The URL keeps only what the user changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, get_args, get_origin

import streamlit as st

import metascope as ms
from metascope_dashboard import controls, state
from metascope_dashboard.text import plain

NAMES = {
    "meta-gnn": "Meta-GNN",
    "attributes": "Attributes only",
    "trees": "Boosted trees on role summaries",
    "gcn": "GCN",
    "gat": "GAT",
    "rgcn": "R-GCN",
    "han": "HAN on metapaths",
    "han-relations": "HAN on relations",
    "dcnn": "DCNN",
    "graph-cnn": "Graph-CNN",
    "hcc": "HCC",
    "cln": "Column Networks",
    "hetgnn": "HetGNN",
    "sehgnn": "SeHGNN",
    "lp-metapath": "Label propagation, metapaths",
    "lp-metagraph": "Label propagation, metagraphs",
    "default": "Default",
    "paper": "As in the papers",
    "bandit": "Bandit sampler",
    "fixed": "Fixed mix of heuristics",
    "attention": "Attention over neighbours",
    "mean": "Mean of neighbours",
    "propagation": "Feature propagation",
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
    "slots": "Keep the slots apart",
    "smoothing": "Read the wider graph",
    "label_inputs": "Read other nodes' labels",
    "use_metagraphs": "Use metagraphs",
    "sampler": "Update rule",
}
SIZES = ("train_size", "validation_size")
"""Typed as text, since a number field cannot be emptied again, and empty means the graph's usual split."""
SHOWN_AS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(SIZES, lambda size: "" if size is None else f"{size:g}"),
    "hidden": lambda widths: " ".join(map(str, widths)),
    "dimensions": str,
    "heuristics": list,
}


@dataclass(frozen=True)
class Form:
    """Changes to ``start``, kept as the choice ``key``. One that is not valid stays on screen, and nothing trains."""

    key: str = "settings"
    start: dict[str, Any] = field(default_factory=dict)

    @property
    def subject(self) -> str:
        return state.subject(self.key)

    @property
    def changes(self) -> dict[str, Any]:
        """Without what no widget could have made, which only a damaged link holds."""
        return {name: value for name, value in state.chosen_json(self.key, dict).items() if _can_show(name, value)}

    def checked(self) -> tuple[ms.Settings, str]:
        """The settings and, if they are not valid, why not; the latest changes are then left out of them."""
        changes, problem = self.changes, ""
        if "hidden" in changes:
            changes["hidden"] = changes["hidden"].replace(",", " ").split()
        changes |= {name: None for name in SIZES if not str(changes.get(name, "given")).strip()}
        while True:
            try:
                return ms.Settings(**(self.start | changes)), problem
            except ms.InputError as error:
                problem = problem or str(error)
                changes.popitem()

    def fields(self, names: Sequence[str], per_row: int = 4) -> None:
        settings, changes = self.checked()[0], self.changes
        for start in range(0, len(names), per_row):
            for name, column in zip(names[start : start + per_row], st.columns(per_row), strict=False):
                with column:
                    self._field(name, changes.get(name, _shown(settings, name)))

    def show_problem(self) -> None:
        place = st.container()
        if problem := self.checked()[1]:
            place.error(f"{plain(problem)} Nothing can be trained until that is corrected.")

    def reset_button(self) -> None:
        reset = partial(state.choose, **{self.key: None})
        options = {"icon": ":material/restart_alt:", "disabled": not self.changes}
        controls.button("Reset settings", f"reset {self.subject}", reset, **options)

    def _field(self, name: str, value: Any) -> None:
        def keep(new: Any) -> None:
            others = {other: value for other, value in self.changes.items() if other != name}
            state.choose(**{self.key: others | {name: new}})

        about, subject = ms.Settings.model_fields[name], f"{self.subject} {name}"
        label, hint = LABELS.get(name, name.replace("_", " ").capitalize()), about.description
        if name == "heuristics":
            hint = "\n\n".join(f"**{_named(key)}.** {meaning}" for key, meaning in ms.names.HEURISTIC_MEANINGS.items())
            controls.several(label, subject, {key: _named(key) for key in ms.names.HEURISTICS}, value, keep, help=hint)
        elif get_origin(about.annotation) is Literal:
            options = {option: _named(option) for option in get_args(about.annotation)}
            controls.choice(label, subject, options, value, keep, help=hint)
        elif name in SIZES:
            controls.field(st.text_input, label, subject, str(value), keep, help=hint, placeholder="usual")
        elif isinstance(value, str | bool):
            controls.field(
                st.toggle if isinstance(value, bool) else st.text_input, label, subject, value, keep, help=hint
            )
        elif about.annotation is int:
            controls.field(st.number_input, label, subject, value, keep, help=hint, step=1)
        else:
            step = 0.001 if 0 < value < 0.02 else 0.01 if value < 1 else 1.0
            controls.field(st.number_input, label, subject, float(value), keep, help=hint, step=step, format="%g")


def _shown(settings: ms.Settings, name: str) -> Any:
    value = getattr(settings, name)
    return SHOWN_AS[name](value) if name in SHOWN_AS else value


def _can_show(name: str, value: Any) -> bool:
    if (about := ms.Settings.model_fields.get(name)) is None:
        return False
    if name == "heuristics":
        return isinstance(value, list) and all(each in ms.names.HEURISTICS for each in value)
    if name in SIZES:
        return type(value) in (str, int, float)
    if about.annotation in (int, float):
        return type(value) in (int, about.annotation) and abs(value) < 2**53
    return type(value) is type(_shown(ms.Settings(), name))


def _named(option: str) -> str:
    return NAMES.get(option, option)


def settings_to_judge_by(graph: ms.Graph) -> ms.Settings:
    """Those that decide the split. Sizes that do not fit this graph are Train's to complain of."""
    settings = Form().checked()[0]
    try:
        ms.training_split(graph, [], settings)
    except ms.InputError:
        return ms.Settings(seed=settings.seed)
    return settings


def split_to_judge_by(graph: ms.Graph) -> ms.Split:
    """The one that training would use now, if it has one."""
    settings = settings_to_judge_by(graph)
    try:
        return ms.training_split(graph, ms.Workspace().metagraphs(graph), settings).split
    except ms.InputError:
        return ms.training_split(graph, [], settings).split
