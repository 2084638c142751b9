"""The five benchmark graphs: where they come from, on what terms, and fetching them on request."""

import json
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path

from metascope.errors import InputError, unknown
from metascope.places import download_cache


@dataclass(frozen=True)
class Benchmark:
    name: str
    description: str
    credit: str
    terms: str
    base_url: str
    sha256: dict[str, str]

    @property
    def folder(self) -> Path:
        return download_cache() / self.name

    @property
    def missing(self) -> list[str]:
        return [file for file in self.sha256 if not (self.folder / file).is_file()]

    @property
    def by_hand(self) -> str:
        files = ", ".join(self.missing or self.sha256)
        return f"Without a network, fetch {files} from {self.base_url} elsewhere and put them in {self.folder}."

    def damaged(self) -> list[str]:
        import pooch

        present = (file for file in self.sha256 if file not in self.missing)
        return [file for file in present if pooch.file_hash(str(self.folder / file)) != self.sha256[file]]

    def download(self) -> None:
        """Fetch the files that are missing or damaged. Each is checked against its SHA-256 before it is kept."""
        import pooch

        pooch.get_logger().setLevel("WARNING")
        for file in self.missing + self.damaged():
            try:
                pooch.retrieve(self.base_url + file, self.sha256[file], fname=file, path=self.folder)
            except OSError as error:  # which includes the errors of requests
                raise InputError(f"{file} could not be downloaded ({type(error).__name__}). {self.by_hand}") from None
            except ValueError:
                raise InputError(f"{file} was not kept: it is not the published file. {self.by_hand}") from None

    def verified_folder(self) -> Path:
        if self.missing:
            raise InputError(
                f"{self.name} is not downloaded yet. Run `metascope download {self.name}`, which shows its source "
                f"and terms first. {self.by_hand}"
            )
        for file in self.damaged():
            raise InputError(f"{self.folder / file} is not the published file. Run `metascope download {self.name}`.")
        return self.folder


@cache
def benchmarks() -> dict[str, Benchmark]:
    sources = json.loads(resources.files(__package__).joinpath("sources.json").read_text(encoding="utf-8"))
    return {name: Benchmark(name, **source) for name, source in sources.items()}


def benchmark(name: str) -> Benchmark:
    if name not in benchmarks():
        raise unknown("benchmark graph", name, benchmarks())
    return benchmarks()[name]
