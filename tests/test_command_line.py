import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import metascope as ms
from ledgers import write_loans
from metascope.matching.compiling import compiled
from metascope_dashboard.launch import main
from shop import PRODUCTS, SOLD_AT, changed, write
from toys import library


@pytest.fixture
def metascope(monkeypatch, capsys):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["metascope", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run


def test_help_loads_nothing_heavy_and_counting_needs_no_pytorch():
    for arguments, heavy in ((["--help"], "numpy"), (["count", "planted", "(p:person)--(c:club)"], "torch")):
        command = [sys.executable, "-X", "importtime", "-m", "metascope_dashboard", *arguments]
        imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
        assert "typer" in imported and heavy not in imported and "streamlit" not in imported


def test_count_and_suggest(metascope):
    found = metascope("count", "planted", "(p:person)--(c:club)--(q:person)", "--node", "p0", "--json")
    members = ms.load("planted").edges["person", "in", "club"].sum(axis=0)
    assert found["instances"] == (members * (members - 1)).sum() and found["roles"] == [["c"], ["q"]] and found["exact"]
    assert {example["p"] for example in found["examples"]} == {"p0"}
    assert "Found: about" in metascope("count", "planted", "(p:person)--(c:club)--(q:person)", "--budget", 0)
    ms.add_to_workspace(library())
    assert len(metascope("suggest", "library", "--limit", 2, "--json")) == 2
    assert "Covers" in metascope("suggest", "library")


def test_import_train_list_and_export(metascope, tmp_path):
    folder = write(tmp_path / "shop", changed(PRODUCTS, 2, "name", "[bold]x[/bold]"))
    assert metascope("import", folder, "--name", "[red]mine", "--json")["labels"]["classes"] == {"food": 6, "toys": 6}
    assert "[red]mine" in metascope("datasets") and "price (number)" in metascope("show", "[red]mine")
    (tmp_path / "set.txt").write_text("(p:product)--(s:shop)\n")
    trained = metascope(
        "train", "[red]mine", "-m", tmp_path / "set.txt", "-s", "epochs=3,train_size=6", "--seed", 2, "--json"
    )
    alone = ms.train(
        ms.load(folder), ms.Workspace().open_run(trained["run"]).metagraphs, epochs=3, train_size=6, seed=2
    )
    assert trained["scores"] == alone.scores and trained["metagraphs"] == ["(p:product)-[:sold_at]->(s:shop)"]
    assert [row["variant"] for row in metascope("runs", "--json")] == ["train_size=6,epochs=3"]
    metascope("runs", trained["run"], "--export", tmp_path / "out")
    assert "[bold]x[/bold]" in (tmp_path / "out/predictions.csv").read_text(encoding="utf-8")


def test_a_newer_version_starts_from_the_saved_mapping(metascope, tmp_path):
    metascope("import", write(tmp_path / "shop"), "--predict", "product", "colour")
    newer = write(tmp_path / "newer", changed(PRODUCTS, 2, "colour", "blue"))
    assert "exists already" in metascope("import", newer, "--name", "shop", status=1)
    found = metascope("import", newer, "--name", "shop", "--replace", "--json")
    assert found["labels"]["classes"] == {"blue": 5, "green": 4, "red": 3}
    assert [item.title for item in ms.Workspace().bin.items()] == ["shop"]


def test_compare(metascope):
    arguments = "compare", "planted", "default", "attributes", "--seeds", 2, "-s", "epochs=2", "--jobs", 1
    assert [(row["variant"], row["seed"]) for row in metascope(*arguments, "--json")][1:3] == [
        ("default", 1),
        ("attributes", 0),
    ]
    assert "±" in metascope(*arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["count", "planted", "(p:persn)--(c:club)"], "Did you mean 'person'"),
        (["train", "planted", "-s", "epocs=3"], "Did you mean 'epochs'"),
        (["train", "planted", "-s", "epochs=many"], "valid integer"),
        (["train", "planted", "-m", "saved"], "at least one metagraph"),
        (["compare", "planted", "gnc"], "Did you mean 'gcn'"),
        (["reproduce", "--quick"], "metascope download dblp-p"),
        (["show", "planted", "--mapping", "missing.toml"], "missing.toml cannot be read"),
        (["runs", "nothing", "--export", "out"], "has no run"),
    ],
)
def test_mistakes_get_one_line_and_no_traceback(metascope, arguments, message):
    assert message in metascope(*arguments, status=1)


def test_a_download_shows_its_terms_and_waits_for_a_yes(metascope, monkeypatch):
    monkeypatch.setattr("typer.confirm", lambda *_, **__: False)
    assert "academic and educational use only" in metascope("download", "dblp") and ms.benchmark("dblp").missing


QUICKLY = "-s", "epochs=2,train_size=6"


def test_scores_are_shown_though_the_run_cannot_be_saved(metascope, tmp_path):
    (tmp_path / "home").write_text("a file stands where the workspace should be")
    printed = metascope("train", write(tmp_path / "shop"), *QUICKLY)
    assert "Test ROC AUC" in printed and "The run was not saved" in printed


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_output_in_a_narrow_encoding(options, tmp_path, monkeypatch):
    folder = write(tmp_path / "shop", **{"edges/product__near__商店.csv": SOLD_AT})
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    monkeypatch.setattr(sys, "argv", ["metascope", "train", str(folder), *QUICKLY, *options])
    with pytest.raises(SystemExit, match="0"):
        main()
    printed = pipe.buffer.getvalue().decode("cp1252")
    assert "商店" in str(json.loads(printed)) if options else "Test ROC AUC" in printed


def test_an_export_fills_the_current_folder_with_a_script_that_repeats_the_run(metascope, tmp_path, monkeypatch):
    write(tmp_path / "shop")
    (tmp_path / "map.toml").write_text('[[nodes]]\ntable="nodes/product"\ntype="product"\ncolumns={price="ignore"}')
    (here := tmp_path / "out").mkdir()
    monkeypatch.chdir(here)
    reading = "../shop", "--mapping", "../map.toml", "--predict", "product", "colour"
    trained = metascope("train", *reading, *QUICKLY, "--export", ".", "--json")
    script, names = Path("reproduce.py").read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    exec(script, names)
    assert names["run"].scores == trained["scores"] and f"set_num_threads({names['torch'].get_num_threads()})" in script


def test_loops_compile_where_nothing_can_be_cached():
    names = {}
    exec("def double(x): return 2 * x", names)  # with no file, as with no writable folder, Numba has no place for it
    assert compiled(names["double"])(21) == 42


def test_train_with_controls_then_predict_and_explain_new_rows(metascope, tmp_path):
    metascope("import", write_loans(tmp_path / "loans", 250), "--predict", "loan", "risk")
    trained = metascope("train", "loans", "--controls", "-s", "epochs=25", "--json")
    folder, newer = ms.Workspace().run_folder(trained["run"]), write_loans(tmp_path / "newer", 300)
    assert trained["controls"]["verdict"] == ms.Controls.saved_in(folder).verdict
    assert sum(trained["split"][part] for part in ("train", "validation", "test")) == 250

    rows = metascope("predict", trained["run"], newer, "--new", "--json")
    assert [row["id"] for row in rows] == [f"l{i}" for i in range(250, 300)]
    assert sum(row["predicted"] == row["label"] for row in rows) > 42 and rows[0]["split"] is None
    assert "300 loan nodes: 50 new" in metascope("predict", folder, newer, "-o", sheet := tmp_path / "all.csv")
    assert pd.read_csv(sheet)["probability of bad"][0] == pytest.approx(rows[0]["probability of bad"])
    assert "already exists" in metascope("predict", folder, "-o", sheet, status=1)
    assert "lacks" in metascope("predict", folder, "planted", status=1)

    why = metascope("explain", folder, "l250", "--graph", newer, "--class", "bad", "--json")
    assert why["probability"] == pytest.approx(rows[0]["probability of bad"], abs=0.01)
    assert sum(part["contribution"] for part in why["columns"]) == pytest.approx(why["score"], abs=1e-4)
    assert "No loan has the id" in metascope("explain", folder, "l250", status=1)
    assert "remainder" in metascope("explain", folder, "l3") and "payment: amount" in metascope("explain", folder)


def test_no_metagraphs_no_test_part_and_a_copy_of_the_label(metascope, tmp_path):
    table = pd.read_csv(file := write_loans(tmp_path / "loans", 100) / "loan.csv")
    table.assign(verdict=table["risk"].str[0]).to_csv(file, index=False)
    changes = "no-metagraphs,epochs=2,train_size=0.8,validation_size=0.2"
    printed = metascope("train", file.parent, "--predict", "loan", "risk", "-s", changes)
    assert "Validation ROC AUC" in printed and "80 training, 20 validation and 0 test nodes" in printed
    assert "Warning: The column 'verdict' alone" in printed and "validation ROC AUC" in metascope("runs")
    assert "Give its path" in metascope("predict", ms.Workspace().runs()[0].id, status=1)


def test_an_old_run_is_offered_training_again(metascope, tmp_path):
    zipfile.ZipFile(Path(__file__).parent / "training/stored/workspace-2.zip").extractall(tmp_path / "home")
    (old,) = ms.Workspace().runs()
    assert f"metascope retrain {old.id}" in metascope("explain", old.id, "Book 3", status=1)
    assert metascope("explain", metascope("retrain", old.id, "--json")["run"], "Book 3", "--json")["sentences"]
