"""Users' files as tables with a mapping, whatever their format: the step before a graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metascope.datasets import files as file_sets
from metascope.datasets import limits
from metascope.datasets.assemble import assemble
from metascope.datasets.graphml import read_graphml
from metascope.datasets.hgb import is_hgb, read_hgb
from metascope.datasets.mapping import Predict, TableMapping
from metascope.datasets.neo4j import is_neo4j, read_neo4j
from metascope.datasets.tables import Table, decode
from metascope.errors import InputError
from metascope.graph.graph import Graph

MappingLike = TableMapping | Mapping[str, Any] | str | Path | None
"""A mapping, the same as a dictionary, or the path of a TOML file that holds one."""


@dataclass(frozen=True, eq=False)
class Source:
    """Tables that have been read once, and can be mapped to a graph in different ways."""

    name: str
    tables: dict[str, Table]
    mapping: TableMapping
    notes: list[str]

    @classmethod
    def open(cls, path: str | Path, mapping: MappingLike = None) -> "Source":
        path = Path(path).expanduser()
        try:
            if not path.exists():
                raise InputError(f"There is no file or folder at {path}.")
            name = path.resolve().name if path.is_dir() else path.stem
            return cls._of(name, file_sets.on_disk(path), as_mapping(mapping))
        except OSError as error:
            raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from None

    @classmethod
    def from_bytes(cls, uploads: Mapping[str, bytes], mapping: MappingLike = None) -> "Source":
        """Files held in memory, by name."""
        for name, data in uploads.items():
            limits.check(name, "bytes in one file", len(data))
        files = file_sets.unzipped({name: data.__bytes__ for name, data in uploads.items()})
        return cls._of(Path(next(iter(uploads))).stem, files, as_mapping(mapping))

    @classmethod
    def _of(cls, name: str, files: file_sets.Files, given: TableMapping) -> "Source":
        mapping = given
        if "dataset.toml" in files:
            mapping = TableMapping.from_toml(decode("dataset.toml", files["dataset.toml"]())).overridden_by(given)
        notes: list[str] = []
        drawn = [file for file in files if file.lower().endswith((".graphml", ".xml"))]
        if is_hgb(files):
            tables, found = read_hgb(files, mapping, notes)
        elif len(drawn) == 1 and files.keys() <= {*drawn, "dataset.toml"}:
            tables, found = read_graphml(drawn[0], files[drawn[0]](), mapping, notes)
        else:
            tables, found = file_sets.read_tables(files, notes), TableMapping()
            if is_neo4j(tables):
                tables, found = read_neo4j(tables, mapping, notes)
        if not tables:
            raise InputError(f"{name} holds no table. Give CSV, TSV, Parquet or .xlsx files, or one GraphML file.")
        return cls(name, tables, found.overridden_by(mapping), notes)

    def graph(self, mapping: TableMapping | None = None, *, predict: tuple[str, str] | None = None) -> Graph:
        mapping = mapping or self.mapping
        if predict and not (mapping.predict and predict == (mapping.predict.type, mapping.predict.column)):
            mapping = mapping.model_copy(update={"predict": Predict(type=predict[0], column=predict[1])})
        return assemble(self.name, self.tables, mapping, self.notes)


def as_mapping(mapping: MappingLike) -> TableMapping:
    if isinstance(mapping, str | Path):
        return TableMapping.from_toml(decode(str(mapping), Path(mapping).expanduser().read_bytes()), str(mapping))
    return mapping if isinstance(mapping, TableMapping) else TableMapping.of(mapping or {})
