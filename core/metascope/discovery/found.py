"""What a search returns."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from metascope.graph.splits import Split
from metascope.metagraphs.metagraph import Metagraph


class Finding(NamedTuple):
    """``new`` is False for one of the default set. The figures are NaN if the search stopped before it judged any.

    ``gain`` is the share of the labels' variance that it explains beyond own attributes, the wider graph and the
    findings before it. ``coverage`` is the share of labelled nodes with an instance.
    """

    metagraph: Metagraph
    new: bool
    gain: float
    coverage: float


class Found(list[Metagraph]):
    """The metagraphs, ready for ``train``. ``dropped`` are the default ones that added nothing.

    ``gain`` is the share of the labels' variance that the set explains, less what the default set does.
    """

    def __init__(
        self,
        findings: Sequence[Finding],
        dropped: Sequence[Metagraph],
        gain: float,
        split: Split,
        tried: int,
        *,
        stopped: bool,
    ) -> None:
        super().__init__(finding.metagraph for finding in findings)
        self.findings, self.dropped, self.gain = list(findings), list(dropped), gain
        self.split, self.tried, self.stopped = split, tried, stopped

    @property
    def added(self) -> list[Metagraph]:
        """Those that the default set lacks."""
        return [finding.metagraph for finding in self.findings if finding.new]

    @property
    def table(self) -> pd.DataFrame:
        rows = [(m.name, new, gain, coverage, m.text) for m, new, gain, coverage in self.findings]
        return pd.DataFrame(rows, columns=["name", "new", "gain", "coverage", "pattern"]).set_index("name")

    @property
    def verdict(self) -> str:
        """The outcome, in a few sentences."""
        if not self.tried and not self.stopped:
            return "The nodes to predict see no link, so there is no pattern to try."
        if not self.tried:
            return "Stopped before any pattern was tried, so this is the default set."
        count = len(self.added)
        sentences = [f"{'Stopped after' if self.stopped else 'Tried'} {self.tried:,} pattern{'s' * (self.tried != 1)}."]
        if count:
            subject = "One adds" if count == 1 else f"{count} add"
            sentences.append(
                f"{subject} to the default set: {max(0, self.gain):.1%} more of the labels' variation is explained."
            )
        else:
            sentences.append("None adds to the default set beyond chance.")
        if dropped := len(self.dropped):
            subject = "One default metagraph was" if dropped == 1 else f"{dropped} default metagraphs were"
            sentences.append(f"{subject} dropped for adding nothing more.")
        return " ".join(sentences)
