import io
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import metascope as ms
from metascope.datasets import limits
from metascope.graph.graph import adjacency
from shop import PRODUCTS, SOLD_AT, as_csv, changed, content, write


@pytest.fixture
def clean(tmp_path):
    return content(ms.load(write(tmp_path / "clean")))


def test_a_clean_folder(tmp_path):
    graph = ms.load(write(tmp_path))
    products = graph.nodes["product"]
    assert list(products.ids[:3]) == ["007", "7", "NA"] and products.names[1] == "Naïve, “bold”"
    assert list(graph.nodes["shop"].ids) == ["7", "north", "south"]
    assert {h: c.kind for h, c in products.columns.items()} == {
        "price": "number",
        "colour": "category",
        "blurb": "text",
    }
    assert products.columns["price"].values[5] == 1052.75
    assert graph.labels.classes == ("food", "toys") and graph.labels.matrix[:, 1].tolist() == [False, True] * 6
    assert graph.edges["product", "sold_at", "shop"].toarray().argmax(axis=1).tolist() == [0, 1, 2] * 4
    assert graph.notes == ()


def with_decimal_commas(rows, grouped=False):
    def number(cell):
        return f"{float(cell):{',' * grouped}}".translate(str.maketrans(".,", ",."))

    return [[number(c) if "." in c else c for c in row] for row in rows]


SAVED_AS = {
    "semicolons and decimal commas": lambda rows: as_csv(with_decimal_commas(rows), ";"),
    "grouped thousands": lambda rows: as_csv(with_decimal_commas(rows, grouped=True), ";"),
    "tabs": lambda rows: as_csv(rows, "\t"),
    "byte-order mark": lambda rows: as_csv(rows).encode("utf-8-sig"),
    "Windows text": lambda rows: as_csv(rows, newline="\r\n").encode("cp1252"),
    "UTF-16": lambda rows: as_csv(rows, "\t", "\r\n").encode("utf-16"),
    "old Mac line ends": lambda rows: as_csv(rows, newline="\r"),
    "header case and spaces": lambda rows: [[f" {h.upper()} " for h in rows[0]], *rows[1:]],
    "spaces after commas": lambda rows: [[c if "," in c else f" {c}" for c in row] for row in rows],
    "empty rows": lambda rows: [[], *rows[:3], [], [""] * len(rows[0]), ["  "], *rows[3:], []],
    "a title": lambda rows: [["Exported from the shop"], [], *rows],
    "a title from a spreadsheet": lambda rows: [["Stock", "2024", *[""] * (len(rows[0]) - 2)], *rows],
    "empty columns": lambda rows: [[*row, "", ""] for row in rows],
    "accents as two characters": lambda rows: unicodedata.normalize("NFD", as_csv(rows)),
    "no-break spaces": lambda rows: as_csv(rows).replace(" ", "\u00a0"),
    "a row of totals": lambda rows: [*rows, ["Total", "", "", "13894.5", "", ""]] if len(rows[0]) > 2 else rows,
    "a repeated row": lambda rows: [*rows, rows[2]],
    "no last line end": lambda rows: as_csv(rows).rstrip(),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_files_as_people_save_them_give_the_same_graph(way, tmp_path, clean):
    assert content(ms.load(write(tmp_path / "saved", SAVED_AS[way](PRODUCTS), SAVED_AS[way](SOLD_AT)))) == clean


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def test_a_zip_from_a_mac(tmp_path, clean):
    files = {"shop/nodes/product.csv": as_csv(PRODUCTS), "shop/edges/product__sold_at__shop.csv": as_csv(SOLD_AT)}
    litter = {"__MACOSX/shop/nodes/._product.csv": "\0\5", "shop/.DS_Store": "\0", "shop/photo.png": "\0"}
    (tmp_path / "shop.zip").write_bytes(zipped(files | litter))
    graph = ms.load(tmp_path / "shop.zip")
    assert content(graph) == clean and [note.split()[0] for note in graph.notes] == ["photo.png"]


def test_a_workbook_and_parquet(tmp_path, clean):
    book = openpyxl.Workbook()
    for title, rows in (("product", [["Our stock"], *PRODUCTS]), ("product__sold_at__shop", SOLD_AT)):
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([float(c) if "." in c else 7 if c == "7" else c for c in row])
    book.save(tmp_path / "shop.xlsx")
    assert content(ms.load(tmp_path / "shop.xlsx")) == clean
    folder = write(tmp_path / "typed")
    (folder / "nodes/product.csv").unlink()
    pd.DataFrame(PRODUCTS[1:], columns=PRODUCTS[0]).astype({"price": float}).to_parquet(
        folder / "nodes/product.parquet"
    )
    assert content(ms.load(folder)) == clean


def with_column(header, cells):
    return [[*row, cell] for row, cell in zip(PRODUCTS, [header, *cells], strict=True)]


REFUSED = {
    "row 6: the id 'p3' is also in row 5": {"products": changed(PRODUCTS, 6, "id", "p3")},
    "row 4: 'id' is empty": {"products": changed(PRODUCTS, 4, "id", " ")},
    "shop.csv, row 3: no product has the id '07'.*unknown_nodes": {"sold_at": changed(SOLD_AT, 3, "source", "07")},
    "row 5: 'price' is 'inf', which is not a finite": {"products": changed(PRODUCTS, 5, "price", "inf")},
    "row 5: 'price' is '1e999'|row 5: 'price' is 1e999": {"products": changed(PRODUCTS, 5, "price", "1e999")},
    "row 7: 'price' is '12 kg'": {"products": changed(PRODUCTS, 7, "price", "12 kg")},
    "row 2: 'size' is '1,250', which could be a decimal": {"products": with_column("size", ["1,250"] + ["3"] * 11)},
    "row 4: 'v' has 2 numbers, but most rows have 3": {
        "products": with_column("v", ["1 2 3", "1 2 3", "1 2"] + ["4 5 6"] * 9)
    },
    "row 2: 'v' holds a number that is not finite": {"products": with_column("v", ["1 nan 3"] + ["4 5 6"] * 11)},
    "only the class 'food'": {"products": [PRODUCTS[0], *([*r[:2], "food", *r[3:]] for r in PRODUCTS[1:])]},
    "labels only 4 nodes": {"products": [*PRODUCTS[:5], *([*r[:2], "", *r[3:]] for r in PRODUCTS[5:])]},
    "row 2: the classes 'Food' and 'food' differ only": {"products": changed(PRODUCTS, 2, "label", "Food")},
    "row 2: 'food;toys' could be one class or several": {"products": changed(PRODUCTS, 2, "label", "food;toys")},
    "row 3: 'split' is 'trian'": {"products": with_column("split", ["train", "trian"] + ["test"] * 10)},
    "row 14: 7 cells, but the header has 6": {"products": [*PRODUCTS, ["p99", "a", "b", "c", "d", "e", "f"]]},
    "a quote is opened and never closed": {"products": changed(PRODUCTS, 9, "blurb", '"never closed')},
    "no column 'target'": {"sold_at": changed(SOLD_AT, 1, "target", "shop")},
    "2 columns are headed 'price'": {"products": changed(PRODUCTS, 1, "colour", "price")},
    "is empty": {"products": "\n\n"},
    "not UTF-8 text": {"products": bytes(range(256))},
    "not valid TOML": {"dataset.toml": "name = shop"},
    "unknown_node: there is no such setting": {"dataset.toml": 'unknown_node = "add"'},
    "format version 2. Upgrade": {"dataset.toml": "version = 2"},
    "not a readable Parquet file": {"nodes/shop.parquet": "text"},
    "shop.xlsx is damaged": {"nodes/shop.xlsx": "text"},
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_place(message, tmp_path):
    with pytest.raises(ms.InputError, match=message):
        ms.load(write(tmp_path, **REFUSED[message]))


def test_what_is_merged_or_left_out_is_counted(tmp_path, caplog):
    edges = [[*row, "1"] for row in [*SOLD_AT, SOLD_AT[1], ["p99", "north"]]]
    edges[0][2] = "weight"
    folder = write(tmp_path, changed(PRODUCTS, 3, "label", "N/A"), edges, **{"notes.csv": "a,b\n1,2\n"})
    skipped = ms.load(folder, mapping={"unknown_nodes": "skip"})
    for expected in ("1 repeated edge", "1 edge(s) to unknown", "notes.csv was left", "'N/A'"):
        assert expected in " ".join(skipped.notes) and expected in caplog.text
    added = ms.load(folder, mapping={"unknown_nodes": "add"})
    assert added.nodes["product"].ids[-1] == "p99" and added.nodes["product"].with_values.tolist() == [True] * 12 + [
        False
    ]
    assert len(skipped.nodes["product"]) == 12 and len(added.labels.labelled) == 11


def test_several_labels_and_an_own_split(tmp_path):
    rows = changed(with_column("split", ["train"] * 6 + ["Val"] * 2 + ["test"] * 3 + [""]), 2, "label", "food | toys")
    labels = ms.load(write(tmp_path, rows)).labels
    assert labels.multilabel and labels.matrix[0].all()
    assert [part.tolist() for part in vars(labels.split(seed=5)).values()] == [[0, 1, 2, 3, 4, 5], [6, 7], [8, 9, 10]]


def test_one_flat_table_whose_predicted_column_is_used_for_nothing_else(tmp_path):
    rows = [
        ["title", "genre", "lead", "others"],
        *([f"Film {i}", "ab"[i % 2], f"A{i % 3}", f"A{i % 2}|B"] for i in range(8)),
    ]
    (tmp_path / "films.csv").write_text(as_csv(rows))
    links = [
        {"column": column, "type": node_type}
        for column, node_type in (("lead", "actor"), ("others", "actor"), ("genre", "genre"))
    ]
    table = {"table": "films", "type": "film", "name": "title", "links": links, "columns": {"genre": "category"}}
    graph = ms.load(tmp_path / "films.csv", mapping={"nodes": [table]}, predict=("film", "genre"))
    assert list(graph.nodes) == ["film", "actor"] and not graph.nodes["film"].columns
    assert [pair[1] for pair in content(graph)["edges"]["film", "has_actor", "actor"] if pair[0] == "3"] == [
        "A0",
        "A2",
        "B",
    ]
    assert not ms.load(tmp_path / "films.csv", mapping={"nodes": [table | {"links": []}]}).edges


def test_archives_cannot_escape_or_explode(tmp_path, monkeypatch):
    with pytest.raises(ms.InputError, match="leaves the archive"):
        ms.Source.from_bytes({"shop.zip": zipped({"../nodes/product.csv": as_csv(PRODUCTS)})})
    monkeypatch.setitem(limits.LIMITS, "bytes when unpacked", 1_000_000)
    with pytest.raises(ms.InputError, match="2,000,000 bytes when unpacked; the limit is 1,000,000"):
        ms.Source.from_bytes({"shop.zip": zipped({"nodes/product.csv": "0" * 2_000_000})})


@pytest.mark.parametrize("limit", ["bytes in one file", "nodes", "edges", "node types", "columns", "classes", "files"])
def test_input_past_a_limit_is_refused(limit, tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, limit, 1)
    with pytest.raises(ms.InputError, match=f"{limit}; the limit is 1"):
        ms.load(write(tmp_path))


def test_the_workspace_keeps_a_graph_under_any_name_and_nothing_of_a_failed_import(tmp_path, clean, monkeypatch):
    graph = ms.load(write(tmp_path / "shop"))
    for name in ("../../up", "../..//up", "商店"):
        ms.add_to_workspace(graph, name)
        assert content(ms.load(name)) == clean and ms.list_datasets()[name].folder.parent == tmp_path / "home/graphs"
    before = sorted((tmp_path / "home").rglob("*"))
    with pytest.raises(ms.InputError, match="exists already"):
        ms.add_to_workspace(graph, "商店")
    monkeypatch.setattr(pd.DataFrame, "to_parquet", lambda *_, **__: (_ for _ in ()).throw(OSError(28, "Disk full")))
    with pytest.raises(ms.InputError, match="Disk full"):
        ms.add_to_workspace(graph, "another")
    assert sorted((tmp_path / "home").rglob("*")) == before


NAMES = [
    "a b",
    "Ünï",
    "商店",
    "x__y",
    "../up",
    "=1+1",
    "NA",
    "007",
    "a|b",
    'say "hi", go; on',
    "<b>",
    "label",
    "Id",
    "名/前",
]


@pytest.mark.parametrize("tables", ["parquet", "csv"])
@pytest.mark.parametrize("seed", range(8))
def test_writing_and_reading_back_is_the_identity(seed, tables, tmp_path):
    rng = np.random.default_rng(seed)

    def some(count):
        return [str(name) for name in rng.choice(NAMES, count, replace=False)]

    nodes = {}
    for node_type in some(3):
        size = int(rng.integers(10, len(NAMES)))
        gone = rng.random(size) < 0.3
        values = {
            "number": pd.Series(rng.normal(size=size) * 10.0 ** rng.integers(-5, 9, size)).mask(gone),
            "category": pd.Series(some(size)).mask(gone),
            "text": pd.Series([f"{name}\nand more" for name in some(size)]).mask(gone),
            "vector": np.where(gone[:, None], np.nan, rng.normal(size=(size, rng.integers(1, 4)))).astype(np.float32),
        }
        kinds = rng.permutation(list(values))[: rng.integers(5)]
        columns = {header: ms.Column(str(kind), values[kind]) for header, kind in zip(some(4), kinds, strict=False)}
        nodes[node_type] = ms.Nodes(pd.Index(some(size)), pd.Index(some(size)), columns)
    edges = {}
    for name in some(3):
        source, target = (str(t) for t in rng.choice(list(nodes), 2))
        shape = len(nodes[source]), len(nodes[target])
        edges[ms.Relation(source, name, target)] = adjacency(*rng.integers(0, shape, (rng.integers(20), 2)).T, shape)
    labelled = next(iter(nodes))
    matrix = np.eye(3, dtype=bool)[np.arange(len(nodes[labelled])) % 3] & (np.arange(len(nodes[labelled])) < 9)[:, None]
    matrix[0] |= bool(seed % 2)
    split = ms.Split(np.arange(4), np.arange(4, 6), np.arange(6, 9)) if seed % 3 else None
    graph = ms.Graph(
        "random", nodes, edges, ms.Labels(labelled, tuple(some(3)), matrix, bool(seed % 2), split), "A", "B"
    )
    again = ms.load(ms.save(graph, tmp_path / "out", tables=tables))
    assert content(again) == content(graph) and again.fingerprint == graph.fingerprint
    assert (again.name, again.description, again.credit, again.notes) == ("random", "A", "B", ())
