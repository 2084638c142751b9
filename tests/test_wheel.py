import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_and_trains_outside_the_checkout(tmp_path):
    homes = {
        "core/metascope": "metascope",
        "dashboard/metascope_dashboard": "metascope_dashboard",
        "sample_data": "metascope_samples",
    }
    source, expected = tmp_path / "source", set()
    for folder, package in homes.items():
        copy = shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
        expected |= {f"{package}/{file.relative_to(copy).as_posix()}" for file in copy.rglob("*") if file.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    wheel = zipfile.ZipFile(next((source / "dist").glob("*.whl")))
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected

    wheel.extractall(site := tmp_path / "site")
    script = (
        "import json, metascope as ms; run = ms.train(ms.load('planted'), epochs=2, completion='mean');"
        "print(json.dumps([ms.__file__, str(ms.list_datasets()['planted'].folder), len(run.predictions)]))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)}
    )
    code, sample, predictions = json.loads(printed)
    assert Path(code).is_relative_to(site) and Path(sample).is_relative_to(site) and predictions == 1600
