"""A small graph as users' files, and a plain description of any graph for comparing two."""

import numpy as np

PRODUCTS = [["id", "name", "label", "price", "colour", "blurb"]] + [
    [
        ["007", "7", "NA"][i] if i < 3 else f"p{i}",
        ["Café crème", "Naïve, “bold”", "Süß"][i] if i < 3 else f"Product {i}",
        ["food", "toys"][i % 2],
        f"{1.5 + 210.25 * i}",
        ["red", "green", "blue"][i % 3],
        f"{['tasty fresh', 'plastic fun'][i % 2]} item number{i // 2} for you",
    ]
    for i in range(12)
]
SOLD_AT = [["source", "target"]] + [[row[0], ["7", "north", "south"][i % 3]] for i, row in enumerate(PRODUCTS[1:])]


def as_csv(rows, delimiter=",", newline="\n"):
    return "".join(delimiter.join(f'"{c}"' if delimiter in c else c for c in row) + newline for row in rows)


def write(folder, products=None, sold_at=None, **more):
    """Each file is given as bytes, text or rows."""
    files = {"nodes/product.csv": products or PRODUCTS, "edges/product__sold_at__shop.csv": sold_at or SOLD_AT} | more
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = as_csv(content) if isinstance(content, list) else content
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def changed(rows, row, column, value):
    """``row`` as a spreadsheet numbers it."""
    rows = [list(cells) for cells in rows]
    rows[row - 1][rows[0].index(column)] = value
    return rows


def content(graph):
    def cells(column):
        values = column.values if column.kind == "vector" else column.values.astype(object).fillna(np.nan)
        return column.kind, repr(values.tolist())

    labels = graph.labels
    return {
        "nodes": {
            t: (list(n.ids), list(n.names), {h: cells(c) for h, c in n.columns.items()}) for t, n in graph.nodes.items()
        },
        "edges": {
            tuple(r): sorted(
                (graph.nodes[r.source].ids[i], graph.nodes[r.target].ids[j]) for i, j in zip(*m.nonzero(), strict=True)
            )
            for r, m in graph.edges.items()
        },
        "labels": labels and (labels.node_type, labels.classes, labels.multilabel, labels.matrix.tolist()),
        "split": labels and labels.given_split and [part.tolist() for part in vars(labels.given_split).values()],
    }
