"""Graphs by name or path: the samples, the benchmark graphs, and those imported into the workspace."""

import dataclasses
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Literal

import pyarrow

from metascope.datasets.addresses import without_password
from metascope.datasets.benchmark_readers import read_benchmark
from metascope.datasets.downloads import benchmarks
from metascope.datasets.mapping import TableMapping
from metascope.datasets.sources import MappingLike, Source, Times, as_mapping
from metascope.datasets.writing import save
from metascope.errors import InputError, unknown
from metascope.graph.graph import Graph
from metascope.places import file_stem, workspace_root, written_whole

SAMPLES = ("wordnet-verbs", "planted", "shop")
GIVES_WAY = ("shop",)
"""Users have data of their own by such a name, and theirs comes first."""


@dataclass(frozen=True)
class Dataset:
    name: str
    kind: Literal["sample", "benchmark", "imported"]
    folder: Path

    @property
    def mapping(self) -> TableMapping | None:
        """The mapping with which it was imported, if one was kept."""
        return as_mapping(file) if (file := self.folder / "mapping.toml").is_file() else None

    @property
    def ready(self) -> bool:
        source = benchmarks()[self.name] if self.kind == "benchmark" else None
        return source is None or not (source.missing or source.damaged())


def list_datasets() -> dict[str, Dataset]:
    """Everything that ``load`` knows by name, the default first."""
    samples = Path(str(resources.files("metascope_samples")))
    found = {name: Dataset(name, "sample", samples / name) for name in SAMPLES}
    found |= {name: Dataset(name, "benchmark", source.folder) for name, source in benchmarks().items()}
    for file in sorted(workspace_root().glob("graphs/[!.]*/dataset.toml")):
        try:
            name = TableMapping.from_toml(file.read_text(encoding="utf-8")).name or file.parent.name
        except (InputError, OSError, UnicodeError):  # still listed, so that loading it says what is wrong
            name = file.parent.name
        if name not in found or _gives_way(found[name]):
            found[name] = Dataset(name, "imported", file.parent)
    return found


def _gives_way(dataset: Dataset) -> bool:
    return dataset.kind == "sample" and dataset.name in GIVES_WAY


def load(
    source: str | Path, *, mapping: MappingLike = None, predict: tuple[str, str] | None = None, times: Times = None
) -> Graph:
    """A graph by known name, or from a folder, archive, workbook, table, GraphML file or database (file or URL).

    ``predict`` is the node type and the column to predict. ``times`` overrules which column dates a type's rows,
    with "" for none. Whatever reading merged or left out is logged as a warning, and kept in ``Graph.notes``.
    """
    known = list_datasets().get(source) if isinstance(source, str) else None
    if known and known.kind == "benchmark" and not (mapping or predict or times):
        return read_benchmark(known.name)
    graph = open_source(source, mapping).graph(predict=predict, times=times)
    pyarrow.default_memory_pool().release_unused()  # the tables' text is several times the size of the graph
    return reported(graph)


def open_source(source: str | Path, mapping: MappingLike = None) -> Source:
    """The tables behind whatever ``load`` takes."""
    known = list_datasets().get(source) if isinstance(source, str) else None
    if known and known.kind == "benchmark":
        raise InputError(f"{known.name} is a benchmark graph with a fixed task: it takes no mapping.")
    if not known and str(source) == Path(source).stem and not os.path.lexists(source):
        raise unknown("dataset, file or folder", without_password(source), list_datasets())
    by_name = known and not (_gives_way(known) and os.path.lexists(source))
    return Source.open(known.folder if known and by_name else source, mapping)


def reported(graph: Graph) -> Graph:
    for note in graph.notes:
        logging.getLogger("metascope").warning(note)
    return graph


def add_to_workspace(
    graph: Graph,
    name: str | None = None,
    *,
    mapping: TableMapping | None = None,
    replacing: Callable[[str], None] | None = None,
) -> Graph:
    """Keep a copy that ``load`` and the dashboard find by name, beside the mapping that made it.

    To replace an imported dataset of that name, give a function that removes it, like ``Workspace().delete_dataset``.
    It is called only once the new copy is written. Runs and drawings go by the name, and so they stay.
    """
    graph = dataclasses.replace(graph, name=(graph.name if name is None else name).strip(), notes=())
    earlier = list_datasets().get(graph.name)
    earlier = None if earlier and _gives_way(earlier) else earlier
    if not graph.name or (earlier and not (replacing and earlier.kind == "imported")):
        raise InputError(f"A dataset named {graph.name!r} exists already." if graph.name else "Give it a name.")
    folder = earlier.folder if earlier else workspace_root() / "graphs" / file_stem(graph.name).lower()
    while folder.exists() and not earlier:
        folder = folder.with_name(folder.name + "-2")
    with written_whole(folder) as draft:
        save(graph, draft)
        if mapping:
            (draft / "mapping.toml").write_text(mapping.to_toml(), encoding="utf-8")
        if earlier and replacing:
            replacing(graph.name)
    return graph
