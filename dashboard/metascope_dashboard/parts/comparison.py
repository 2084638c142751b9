"""Saved runs grouped by all but their seed, and a job that adds baselines and ablations to them."""

from collections import defaultdict
from contextlib import suppress
from functools import partial

import pandas as pd
import streamlit as st

import metascope as ms
from metascope_dashboard import controls, jobs, state, waiting
from metascope_dashboard.drawings import DrawingSet
from metascope_dashboard.figures.training import scores_over_seeds
from metascope_dashboard.parts import live
from metascope_dashboard.parts.charts import chart
from metascope_dashboard.parts.settings_form import NAMES
from metascope_dashboard.text import as_chosen

VARIANTS = {
    "default": "Meta-GNN",
    "paper": "Meta-GNN as in the papers",
    "no-metagraphs": "Without metagraphs",
    "no-attributes": "Without attributes",
    "no-roles": "Without roles",
    "no-attention": "Without attention",
    **{f"completion={name}": f"Completion: {NAMES[name].lower()}" for name in ms.names.COMPLETIONS[1:]},
    **{model: NAMES.get(model, model) for model in ms.names.MODELS[1:]},
}
SPLITS = {"usual": "The usual one", "0.1": "10 % train, 10 % validate", "400": "400 train, 400 validate"}
MOST_SEEDS = 20
EMBEDDING_METRICS = {
    "svm_macro_f1_20": "SVM at 20 %",
    "svm_macro_f1_80": "SVM at 80 %",
    "nmi": "NMI × 100",
    "ari": "ARI × 100",
}


def show() -> None:
    if (graph := state.graph()) and graph.labels:
        _launcher(graph)
    groups = grouped(state.saved_runs(), graph)
    if not groups:
        return
    found = {name: [ms.display.held_out(one.summary)[1] for one in runs] for name, runs in groups.items()}
    newest = list(found.values())[-1][0]
    metrics = {name: ms.names.SCORES[name].title for name in dict.fromkeys([*ms.display.telling(newest), *newest])}
    single_label = "micro_f1" in newest and not (graph and graph.labels and graph.labels.multilabel)
    hint = (
        "How well a linear SVM and k-means recover the test nodes' classes from their embeddings. Slow the first time."
    )
    if single_label and controls.view_switch("Add SVM and clustering scores", "svm", help=hint):
        metrics |= EMBEDDING_METRICS
        for name, runs in groups.items():
            found[name] = [scores | _embedding_scores(one.id) for scores, one in zip(found[name], runs, strict=True)]
    scores = {name: pd.DataFrame(rows, columns=list(metrics), dtype=float) for name, rows in found.items()}
    is_benchmark = (entry := state.dataset()) is not None and entry.kind == "benchmark"
    printed = {
        name: ms.published(runs[0].summary.dataset, runs[0].summary.settings) if is_benchmark else {}
        for name, runs in groups.items()
    }
    _figure(controls.view_choice("Score", "score", metrics, segmented=True), metrics, scores, printed, groups)

    rows = {}
    for name, runs in groups.items():
        rows[name] = {"Seeds": ", ".join(map(str, sorted(one.summary.settings.seed for one in runs)))}
        rows[name] |= {title: _cell(key, scores[name][key], printed[name].get(key)) for key, title in metrics.items()}
        rows[name]["Seconds"] = f"{pd.Series([one.summary.seconds for one in runs]).mean():.1f}"
        rows[name]["Split"] = runs[0].summary.split_text
    st.dataframe(pd.DataFrame(rows).T.rename_axis("Variant"))
    settings = pd.DataFrame({name: _all_settings(runs[0]) for name, runs in groups.items()})
    if len(differing := settings[settings.nunique(axis=1) > 1]):
        with st.expander("How their settings differ"):
            st.dataframe(differing.rename_axis("Setting"))


def _figure(
    metric: str,
    titles: dict[str, str],
    scores: dict[str, pd.DataFrame],
    printed: dict[str, dict[str, float]],
    groups: dict[str, list[ms.SavedRun]],
) -> None:
    score = ms.names.SCORES[_written_like(metric)]
    scale, summaries = 100 if score.in_percent else 1, [runs[0].summary for runs in groups.values()]
    marks = {name: scale * found[metric] for name, found in printed.items() if metric in found}
    parts = " or ".join(sorted({ms.display.held_out(summary)[0] for summary in summaries}))
    title = f"{titles[metric]} on {parts} nodes" + ", where lower is better" * (not score.higher_is_better)
    figure = scores_over_seeds({name: scale * table[metric] for name, table in scores.items()}, marks, title)
    splits = {summary.split_text for summary in summaries}
    reading = "Runs that differ only in their seed share a row. Where two bars overlap, the difference may be chance. "
    reading += f"All have {splits.pop()}." if len(splits) == 1 else "Their splits differ, as the table says."
    chart("", figure, reading + f" {ms.CAVEAT}" * bool(marks), key="comparison")


def _written_like(metric: str) -> str:
    return metric if metric in ms.names.SCORES else "accuracy"


def _cell(metric: str, values: pd.Series, paper: float | None) -> str:
    text = partial(ms.names.score_text, _written_like(metric))
    spread = f" ± {text(values.std())}" if values.count() > 1 else ""
    return text(values.mean()) + spread + ("" if paper is None else f" (paper {text(paper)})")


def _all_settings(saved: ms.SavedRun) -> dict[str, str]:
    values = saved.summary.settings.model_dump(exclude={"seed"})
    return {name: str(value) for name, value in values.items()} | {
        "metagraphs": "; ".join(m.name for m in saved.metagraphs)
    }


def grouped(saved: list[ms.SavedRun], graph: ms.Graph | None) -> dict[str, list[ms.SavedRun]]:
    """A seed that was run twice counts once, since it would make the spread look smaller than it is."""
    groups: dict[str, dict[int, ms.SavedRun]] = defaultdict(dict)
    sets = list(dict.fromkeys(frozenset(m.key for m in one.metagraphs) for one in reversed(saved) if one.metagraphs))
    for one in reversed(saved):
        summary = one.summary
        variant = ms.describe(as_chosen(summary).but(train_size=None, validation_size=None))
        parts = [VARIANTS.get(variant, variant)]
        if any(sizes := (summary.settings.train_size, summary.settings.validation_size)):
            parts.append("split " + "/".join(f"{size:g}" if size else "usual" for size in sizes))
        if one.metagraphs:
            parts += [f"metagraph set {1 + sets.index(frozenset(m.key for m in one.metagraphs))}"] * (len(sets) > 1)
        elif summary.settings.use_metagraphs:
            parts.append("no metagraphs")
        if summary.fingerprint != (graph.fingerprint if graph else None):
            parts.append(f"earlier data {summary.fingerprint[:4]}")
        parts += ["stopped by hand"] * summary.stopped
        groups[" · ".join(parts)][summary.settings.seed] = one
    return {name: list(runs.values()) for name, runs in groups.items()}


@st.cache_data(max_entries=1000, show_spinner="Fitting SVMs")
def _embedding_scores(run_id: str) -> dict[str, float]:
    waiting.until_done(jobs.imports())
    return waiting.until_done(waiting.begin(lambda: ms.embedding_scores(ms.Workspace().open_run(run_id), repeats=3)))


def _launcher(graph: ms.Graph) -> None:
    job = jobs.training().get(("compare", graph.name))
    if job and not job.finished:
        return live.while_running(job, lambda: live.progress_with_stop(job))
    live.outcome(job)
    with st.container(border=True, horizontal=True, vertical_alignment="bottom"):
        variants, seeds = _plan()
        controls.several(
            "Train and compare", "variants", VARIANTS, variants, lambda new: state.choose(variants=new or "[]")
        )
        controls.view_choice(
            "Split", "split", SPLITS, width=220, disabled=graph.require_labels().given_split is not None
        )
        limits = {"min_value": 1, "max_value": MOST_SEEDS, "width": 110}
        controls.field(st.number_input, "Seeds", "seeds", seeds, state.chooser("seeds"), **limits)
        options = {"type": "primary", "icon": ":material/play_arrow:", "disabled": not variants}
        controls.button("Run", f"compare {graph.name}", lambda: _start(graph), **options)
    with suppress(ms.InputError):  # pressing Run reports it
        metagraphs = DrawingSet(graph).in_use
        tried = range(min(seeds, 2) if any(m.origin for m in metagraphs) else 0)  # one seed may be the search's
        if note := max((ms.training_split(graph, metagraphs, ms.Settings(seed=s)).note for s in tried), default=""):
            st.caption(f":material/info: {note}")


def _plan() -> tuple[list[str], int]:
    variants = state.chosen_json("variants", list) if state.chosen("variants") else ["default", "attributes"]
    seeds = next((number for number in range(1, MOST_SEEDS + 1) if str(number) == state.chosen("seeds")), 3)
    return [variant for variant in map(str, variants) if variant in VARIANTS], seeds


def _start(graph: ms.Graph) -> None:
    (variants, seeds), metagraphs = _plan(), DrawingSet(graph).in_use
    own_split = graph.require_labels().given_split is not None
    size = float(state.chosen("split")) if state.chosen("split") in list(SPLITS)[1:] and not own_split else None

    def work(job: jobs.Job) -> pd.DataFrame:
        job.count(0, len(variants) * seeds)
        workers = job.workers(on_run=job.keep)
        return ms.compare(
            graph, variants, metagraphs, seeds=seeds, workers=workers, train_size=size, validation_size=size
        )

    jobs.training().submit(("compare", graph.name), graph.name, "Comparing", work)
