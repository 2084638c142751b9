"""Users' files as tables with a mapping, whatever their format: the step before a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from metascope.datasets import files as file_sets
from metascope.datasets import limits
from metascope.datasets.addresses import is_address, without_password
from metascope.datasets.assemble import assemble
from metascope.datasets.columns import guess_kind
from metascope.datasets.databases import read_server
from metascope.datasets.graphml import read_graphml
from metascope.datasets.hgb import is_hgb, read_hgb
from metascope.datasets.labelling import labelled_types
from metascope.datasets.mapping import LinkColumn, Predict, TableMapping
from metascope.datasets.neo4j import is_neo4j, read_neo4j
from metascope.datasets.node_lists import is_node_list, read_node_list
from metascope.datasets.proposal import likeliest_link, propose
from metascope.datasets.reading import read_tables
from metascope.datasets.remedies import REMEDIES, reworded
from metascope.datasets.tables import Table, decode
from metascope.errors import InputError
from metascope.graph.attributes import ColumnKind
from metascope.graph.graph import Graph
from metascope.places import user_path

MappingLike = TableMapping | Mapping[str, Any] | str | Path | None
"""A mapping, the same as a dictionary, or the path of a TOML file that holds one."""
Times = Mapping[str, str] | None
"""The column that dates each type's rows, or "" for none."""


@dataclass(frozen=True, eq=False)
class Source:
    """Tables that have been read once, and can be mapped to a graph in different ways."""

    name: str
    tables: dict[str, Table]
    mapping: TableMapping
    notes: list[str]
    _kinds: dict[tuple[str, str], Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def open(cls, path: str | Path, mapping: MappingLike = None, *, earlier: TableMapping | None = None) -> "Source":
        """``earlier`` is the mapping of an earlier version of these files, which serves as far as it still fits."""
        if is_address(path):
            given, notes = as_mapping(mapping), list[str]()
            given = earlier.for_reading().overridden_by(given) if earlier else given
            name, tables = read_server(str(path), given.ignore, notes)
            return cls(name, tables, earlier.adapted_to(tables).overridden_by(given) if earlier else given, notes)
        path = user_path(path)
        try:
            if not path.exists():
                raise InputError(f"There is no file or folder at {without_password(path)}.")
            name = path.resolve().name if path.is_dir() else _stem(path.name)
            return cls._of(name, file_sets.on_disk(path), as_mapping(mapping), earlier)
        except OSError as error:
            raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from None

    @classmethod
    def from_bytes(
        cls, uploads: Mapping[str, bytes], mapping: MappingLike = None, *, earlier: TableMapping | None = None
    ) -> "Source":
        """Files held in memory, by name."""
        for name, data in uploads.items():
            limits.check(name, "bytes in one file", len(data))
        files = file_sets.unzipped({name: data.__bytes__ for name, data in uploads.items()})
        return cls._of(_stem(next(iter(uploads))), files, as_mapping(mapping), earlier)

    @classmethod
    def _of(cls, name: str, files: file_sets.Files, given: TableMapping, earlier: TableMapping | None) -> "Source":
        mapping = earlier.for_reading() if earlier else TableMapping()
        if "dataset.toml" in files:
            own = TableMapping.from_toml(decode("dataset.toml", files["dataset.toml"]()))
            mapping = mapping.overridden_by(own)
        mapping = mapping.overridden_by(given)
        notes: list[str] = []
        drawn = [file for file in files if file.lower().endswith((".graphml", ".xml"))]
        if is_hgb(files):
            tables, found = read_hgb(files, mapping, notes)
        elif len(drawn) == 1 and files.keys() <= {*drawn, "dataset.toml"}:
            tables, found = read_graphml(drawn[0], files[drawn[0]](), mapping, notes)
        else:
            tables, found = read_tables(files, mapping, notes), TableMapping()
            plain_files = not any(table.declared for table in tables.values())
            if plain_files and is_neo4j(tables) and not mapping.written_by_save:
                tables, found = read_neo4j(tables, mapping, notes)
            elif plain_files and is_node_list(tables, mapping):
                tables, found = read_node_list(tables, mapping, notes)
        if not tables:
            raise InputError(
                f"{name} holds no table. Give CSV, TSV, Parquet, .xlsx, SQLite or DuckDB files, or one GraphML file."
            )
        if earlier:
            found = found.overridden_by(earlier.adapted_to(tables))
        return cls(name, tables, found.overridden_by(mapping), notes)

    def proposal(self, mapping: MappingLike = None, *, times: Times = None) -> tuple[TableMapping, list[str]]:
        """The mapping with all that it leaves open filled in from the tables, and a note on each assumption."""
        whole, assumed = propose(self.tables, self.mapping if mapping is None else as_mapping(mapping))
        if times:
            whole, assumed = whole.with_times(times), [note for note in assumed if not note.endswith(REMEDIES["time"])]
        if whole.predict is None and len(labelled := labelled_types(self.tables, whole)) == 1:
            whole = whole.model_copy(update={"predict": Predict(type=labelled[0])})
        return whole, assumed

    def link(self, table: str, column: str, mapping: TableMapping) -> LinkColumn:
        """How a column would link its rows if it were asked to: to a table that it fits, or else to new nodes."""
        return likeliest_link(self.tables, mapping, table, column)

    @staticmethod
    def remedies(message: str, words: Mapping[str, str]) -> tuple[str, list[str]]:
        """A note or refusal with ``words`` in place of each sentence about a key of the mapping, and those keys."""
        return reworded(message, words), [key for key, sentence in REMEDIES.items() if sentence in message]

    is_address = staticmethod(is_address)
    without_password = staticmethod(without_password)

    def kind(self, table: str, column: str) -> ColumnKind | Literal["ignore"]:
        """How a column is read if the mapping does not say."""
        if (table, column) not in self._kinds:
            self._kinds[table, column] = guess_kind(self.tables[table].without_totals(), column)
        return self._kinds[table, column]

    def graph(
        self, mapping: TableMapping | None = None, *, predict: tuple[str, str] | None = None, times: Times = None
    ) -> Graph:
        whole, assumed = self.proposal((mapping or self.mapping).predicting(predict), times=times)
        return assemble(self.name, self.tables, whole, self.notes + assumed)


def _stem(name: str) -> str:
    return Path(name.removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz")).stem


def as_mapping(mapping: MappingLike) -> TableMapping:
    if not isinstance(mapping, str | Path):
        return mapping if isinstance(mapping, TableMapping) else TableMapping.of(mapping or {})
    try:
        return TableMapping.from_toml(decode(str(mapping), user_path(mapping).read_bytes()), str(mapping))
    except OSError as error:
        raise InputError(f"{mapping} cannot be read: {error.strerror}.") from None
