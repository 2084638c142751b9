"""Build the ``wordnet-verbs`` sample from WordNet 3.0, as Debian's ``wordnet-base`` installs it.

    python -m metascope_samples.build_wordnet_verbs /usr/share/wordnet sample_data/wordnet-verbs

The file format is described in WordNet's manual page wndb(5WN).
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import metascope as ms

FIRST_VERB_FILE = 29
# The verb files of lexnames(5WN), in order.
CATEGORIES = (
    *("body", "change", "cognition", "communication", "competition", "consumption", "contact", "creation"),
    *("emotion", "motion", "perception", "possession", "social", "stative", "weather"),
)


def senses(path: Path) -> Iterator[tuple[str, int, list[str], list[str], str]]:
    """Each sense's offset, file number, words, remaining fields and definition."""
    for line in path.read_text(encoding="utf-8").splitlines():
        if not line.startswith(" "):
            head, gloss = line.split(" | ", 1)
            offset, file, _, count, *rest = head.split()
            end = 2 * int(count, 16)
            words = [word.replace("_", " ") for word in rest[:end:2]]
            yield offset, int(file), words, rest[end:], gloss.split('"')[0].strip(" ;:")


def build(wordnet: Path) -> ms.Graph:
    noun_names = {offset: ", ".join(words[:2]) for offset, _, words, _, _ in senses(wordnet / "data.noun")}
    verbs, kinds, spellings, nouns, frames = [], set(), set(), set(), set()
    for offset, file, words, rest, definition in senses(wordnet / "data.verb"):
        verb = str(int(offset))
        verbs.append((verb, ", ".join(words[:3]), CATEGORIES[file - FIRST_VERB_FILE], definition))
        spellings |= {(verb, word) for word in words}
        end = 1 + 4 * int(rest[0])
        for symbol, other, part_of_speech in zip(rest[1:end:4], rest[2:end:4], rest[3:end:4], strict=True):
            if symbol == "@":
                kinds.add((verb, str(int(other))))
            elif symbol == "+" and part_of_speech == "n":
                nouns.add((verb, str(int(other))))
        frames |= {(verb, int(number)) for number in rest[end + 2 :: 3]}
    related = sorted({noun for _, noun in nouns}, key=int)
    pairs: dict[tuple[str, str, str], set] = {
        ("verb", "kind_of", "verb"): kinds,
        ("verb", "written_as", "word"): spellings,
        ("verb", "related_to", "noun"): nouns,
        ("verb", "used_in", "frame"): frames,
    }
    return ms.from_tables(
        nodes={
            "verb": pd.DataFrame(verbs, columns=["id", "name", "label", "definition"]),
            "word": pd.DataFrame({"id": sorted({word for _, word in spellings})}),
            "noun": pd.DataFrame({"id": related, "name": [noun_names[noun.zfill(8)] for noun in related]}),
            "frame": pd.DataFrame([(i, f"frame {i}") for i in sorted({i for _, i in frames})], columns=["id", "name"]),
        },
        edges={
            relation: pd.DataFrame(sorted(found), columns=["source", "target"]) for relation, found in pairs.items()
        },
        name="wordnet-verbs",
        mapping={
            "description": "English verb senses with their words, related nouns and sentence frames. "
            "Predict each sense's category among 15. Only verbs have attributes, the words of their definitions.",
            "credit": "WordNet 3.0, Copyright 2006 by Princeton University. All rights reserved. "
            "Used under the licence in the sample's LICENSE file.",
        },
    )


if __name__ == "__main__":
    source, folder = map(Path, sys.argv[1:])
    ms.save(build(source), folder, tables="csv")
    lines = (source / "data.verb").read_text(encoding="utf-8").splitlines()
    notice = (line.strip().partition(" ")[2] for line in lines if line.startswith(" "))
    (folder / "LICENSE").write_text("\n".join(notice) + "\n", encoding="utf-8")
