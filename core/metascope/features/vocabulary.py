"""What each term of the joint attributes is called in an explanation."""

import numpy as np
from scipy import sparse

from metascope.features.reduction import JointAttributes, is_narrow


class Vocabulary:
    """``columns`` has the node type, name and measure of each column as a whole, and ``terms`` the same for each term,
    with the word or level that it is. ``usual`` is a term's mean over the nodes of its type that have attributes.
    """

    def __init__(self, attributes: JointAttributes) -> None:
        columns: list[tuple[str, str, str]] = []
        terms: list[tuple[str, str, str, str]] = []
        sizes, attributed = [], []
        for node_type, encoders in attributes.reduction.encoders.items():
            for name, encoder in encoders.items():
                measure, values = (
                    ("level", encoder.levels) if encoder.kind == "category" else ("word", encoder.terms(name))
                )
                columns.append((node_type, name, "blend" if is_narrow(encoder) else "rest"))
                terms += [(node_type, name, measure, value) for value in values]
                sizes.append(len(values))
                attributed.append(max(attributes.attributed[node_type], 1))
        self.columns = np.array(columns, dtype=object).reshape(-1, 3)
        self.terms = np.array(terms, dtype=object).reshape(-1, 4)
        owners = np.repeat(np.arange(len(columns)), sizes)
        self.of_column = sparse.eye_array(len(columns), format="csr")[owners]
        self.blended = (self.columns[:, 2] == "blend")[owners]
        self.usual = attributes.terms.sum(axis=0) / np.repeat(attributed, sizes)
