"""What the sampler gave each completed node: from whom, by which heuristic, and in the data's own terms."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import norm

from metascope.completion.names import CONTROL
from metascope.errors import InputError, unknown
from metascope.features.strongest import strongest_in_rows
from metascope.graph.graph import spans_of
from metascope.runs.run import Run

ROWS_AT_ONCE = 4096


def completed_nodes(run: Run, node_type: str) -> pd.Series:
    """The names of the completed nodes of a type, by id."""
    if node_type not in run.summary.heuristics:
        raise unknown("type with sampled completion named", node_type, run.summary.heuristics)
    at, nodes = run.sample(node_type)[0] - spans_of(run.nodes)[node_type].start, run.nodes[node_type]
    return pd.Series(nodes.names[at], nodes.ids[at].rename("id"), name="name")


def sampled_for(run: Run, node_type: str, node: str, *, first: bool = False) -> pd.DataFrame:
    """The sample that the kept model uses, or the ``first`` one, drawn before any training."""
    row = _row(run, node_type, node)
    nodes, sources, attention = (array[row] for array in run.sample(node_type, first=first)[1:])
    spans, rows = spans_of(run.nodes), []
    for other, source, weight in zip(nodes[sources >= 0], sources[sources >= 0], attention[sources >= 0], strict=True):
        kind = next(kind for kind, span in spans.items() if other < span.stop)
        at, heuristic = other - spans[kind].start, run.summary.heuristics[node_type][source]
        rows.append((kind, run.nodes[kind].ids[at], run.nodes[kind].names[at], heuristic, 1, float(weight)))
    frame = pd.DataFrame(rows, columns=["type", "id", "name", "heuristic", "times", "attention"])
    merged = frame.groupby(["type", "id", "name", "heuristic"], as_index=False).sum()
    return merged.sort_values("attention", ascending=False, ignore_index=True)


def completed_attributes(run: Run, node_type: str, node: str | None = None, *, top: int = 10) -> pd.DataFrame:
    """The strongest terms of one completed node, or of all of a type.

    ``value`` is the attention-weighted mean over the sampled nodes: a TF-IDF weight for a word,
    a share for a category, and the mean in the column's own units for a number.
    """
    graph, names = run.require_graph(), completed_nodes(run, node_type)
    rows = np.arange(len(names)) if node is None else np.array([_row(run, node_type, node)])
    _, nodes, _, attention = (array[rows] for array in run.sample(node_type))
    weights, parts = _weights(nodes, attention, graph.size), []
    for kind, span in graph.spans.items():
        attributes, shares = graph.nodes[kind].attributes, weights[:, span]
        row, term, value = _strongest(shares, attributes.matrix, top)
        terms = pd.Index(attributes.terms, dtype="str")[term]
        part = pd.DataFrame({"row": row, "term": terms, "value": value.astype(float), "strength": np.abs(value)})
        for header, column in graph.nodes[kind].columns.items():
            if column.kind == "number":
                part.loc[terms == header, "value"] = _means(shares, column.values)[row[terms == header]]
        parts.append(part)
    whole = pd.concat(parts)
    best = whole.iloc[strongest_in_rows(whole["row"].to_numpy(), whole["strength"].to_numpy(), top)]
    found = names.iloc[rows[best["row"]]].reset_index()
    return found.assign(term=best["term"].array, value=best["value"].array)


def _strongest(shares: sparse.csr_array, matrix: sparse.csr_array, top: int) -> list[np.ndarray]:
    """Row, column and value of the ``top`` entries in each row of the product, which is never held whole."""
    pieces = []
    for start in range(0, shares.shape[0], ROWS_AT_ONCE):
        mixed = (shares[start : start + ROWS_AT_ONCE] @ matrix).tocoo()
        kept = strongest_in_rows(mixed.row, np.abs(mixed.data), top)
        pieces.append((start + mixed.row[kept], mixed.col[kept], mixed.data[kept]))
    return [np.concatenate(arrays) for arrays in zip(*pieces, strict=True)]


def _row(run: Run, node_type: str, node: str) -> int:
    ids = completed_nodes(run, node_type).index
    row = ids.get_indexer(run.nodes[node_type].ids[[run.position(node, node_type)]])[0]
    if row < 0:
        raise InputError(f"{node!r} has attributes of its own, so it was not completed.")
    return int(row)


def _credit(run: Run, node_type: str) -> pd.Series:
    """Each heuristic's share of the attention in a type's completed nodes, the largest first."""
    names, (_, _, sources, attention) = run.summary.heuristics[node_type], run.sample(node_type)
    shares = np.bincount(sources[sources >= 0], attention[sources >= 0], len(names))
    return pd.Series(shares / max(shares.sum(), 1e-30), names).sort_values(ascending=False, kind="stable")


def _lenders(run: Run, node_type: str) -> list[str]:
    _, nodes, sources, _ = run.sample(node_type)
    donors = nodes[sources >= 0]
    return [kind for kind, span in spans_of(run.nodes).items() if ((donors >= span.start) & (donors < span.stop)).any()]


def _cosines(run: Run, node_type: str) -> tuple[float, float] | None:
    """How well completions, and the plain mean of the type, match the attributes that the run hid, if it hid any."""
    graph, (centres, nodes, _, attention) = run.require_graph(), run.sample(node_type)
    attributes, span = graph.nodes[node_type].attributes, graph.spans[node_type]
    shown = attributes.present.copy()
    shown[centres - span.start] = False
    rows = np.flatnonzero(attributes.present[centres - span.start])
    if not len(rows := rows[:: 1 + len(rows) // ROWS_AT_ONCE]):
        return None
    truth, mean = attributes.matrix[centres[rows] - span.start], shown @ attributes.matrix
    completed = _weights(nodes[rows], attention[rows], graph.size)[:, span] @ attributes.matrix
    cosines = truth.multiply(completed).sum(axis=1) / np.maximum(norm(truth, axis=1) * norm(completed, axis=1), 1e-30)
    plain = truth @ mean / np.maximum(norm(truth, axis=1) * np.linalg.norm(mean), 1e-30)
    return float(cosines.mean()), float(plain.mean())


def completion_sentence(run: Run, node_type: str) -> str:
    """Which heuristic won for a type, and how that compares with a plain mean."""
    size, credit = len(completed_nodes(run, node_type)), _credit(run, node_type)
    best, share = credit.index[0], f"{credit.iloc[0]:.0%} of the completed values"
    said = f"For the {size:,} {node_type} node{'s' * (size > 1)} with no attributes, "
    if not run.present(node_type).any():
        lenders = " and ".join(_lenders(run, node_type)) or "other"
        said = f"No {node_type} node has attributes, so they borrow those of {lenders} nodes. In finding these, "
    if run.settings.completion != "bandit" or len(credit) == 1:
        said += f"no bandit chose, and the heuristic “{best}” has {share}."
    elif best == CONTROL:
        said += f"no heuristic did better than drawing at random, which is a plain mean ({share})."
    else:
        said += f"the heuristic “{best}” won ({share})."
        last = run.sampler[run.sampler["node_type"] == node_type].tail(len(credit)).set_index("heuristic")
        if (likeliest := last["probability"].idxmax()) != best:
            said += f" The bandit ended up drawing “{likeliest}” most, where it has candidates."
    if run.has_graph and (cosines := _cosines(run, node_type)):
        match = "Completions match the hidden attributes with a cosine of {:.2f}, where a plain mean reaches {:.2f}."
        return f"{said} {match.format(*cosines)}"
    if CONTROL in credit.index[1:]:
        return f"{said} Drawing at random, which is a plain mean, has {credit[CONTROL]:.0%}."
    return said


def hidden_attributes(run: Run, node_type: str, node: str, *, top: int = 10) -> pd.DataFrame:
    """A node's strongest ``real`` and ``completed`` terms, side by side. Empty unless the run hid its attributes."""
    graph, row = run.require_graph(), _row(run, node_type, node)
    nodes, at = graph.nodes[node_type], run.position(node, node_type)
    _, donors, _, attention = (array[[row]] for array in run.sample(node_type))
    shares, attributes = _weights(donors, attention, graph.size)[:, graph.spans[node_type]], nodes.attributes
    both = np.vstack([attributes.matrix[[at]].toarray(), (shares @ attributes.matrix).toarray()]).astype(float)
    strongest = [np.argsort(-np.abs(values), kind="stable")[: min(top, np.count_nonzero(values))] for values in both]
    kept = pd.unique(np.concatenate(strongest))[: top + top // 2 if attributes.present[at] else 0]
    table = pd.DataFrame(both.T[kept], pd.Index(attributes.terms, name="term")[kept], ["real", "completed"])
    for header, column in nodes.columns.items():
        if column.kind == "number" and header in table.index:
            table.loc[header] = column.values.iloc[at], _means(shares, column.values)[0]
    return table


def _weights(nodes: np.ndarray, attention: np.ndarray, size: int) -> sparse.csr_array:
    starts = np.arange(len(nodes) + 1) * nodes.shape[1]
    return sparse.csr_array((attention.ravel(), nodes.ravel(), starts), shape=(len(nodes), size), dtype=np.float32)


def _means(shares: sparse.csr_array, values: pd.Series) -> np.ndarray:
    return shares @ values.fillna(0).to_numpy() / np.maximum(shares @ values.notna(), 1e-30)
