import doctest
import re
import shlex
import sys
from pathlib import Path

import pytest

import metascope as ms
from customers import write_customers
from metascope.metagraphs import metagraph
from metascope_dashboard.launch import main

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    write_customers(tmp_path / "sales")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert isinstance(names["graph"], ms.Graph)


@pytest.mark.parametrize("page", ["README.md", "python.md"])
def test_the_command_examples_run(page, tmp_path, monkeypatch):
    write_customers(tmp_path / "sales")
    monkeypatch.chdir(tmp_path)
    for line in blocks(page, "sh")[-1].splitlines():
        words = [ms.Workspace().runs()[0].id if word == "RUN" else word for word in shlex.split(line, comments=True)]
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit, match="0"):
            main()


def test_the_mapping_and_docstring_examples_hold():
    assert ms.TableMapping.from_toml(blocks("your-data.md", "toml")[0]).predict.column == "genres"
    assert doctest.testmod(metagraph) == (0, 4)


def test_links_and_pictures_exist():
    for page in PAGES.values():
        for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
