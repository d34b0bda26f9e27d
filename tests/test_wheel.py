"""The built wheel, used from outside the checkout."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from tests import processes
from tests.manual import ROOT


@pytest.mark.services
def test_the_wheel_has_every_file_and_runs_offline(tiny, tmp_path):
    pip, site = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "site"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", site, *tmp_path.glob("*.whl")], check=True)

    def files(folder):
        return {path.relative_to(folder) for path in (folder / "nodelore").rglob("*.*") if path.suffix != ".pyc"}

    assert files(site) == files(ROOT)
    assert (site / "bin/nodelore").exists() or (site / "bin/nodelore.exe").exists()

    # With an empty hub cache and no network, a model in a folder works, and one by name says what to fetch.
    env = os.environ | {"PYTHONPATH": str(site), "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    where = [sys.executable, "-c", "import nodelore; print(nodelore.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, env=env, text=True).startswith(str(site))
    job = ["run", *processes.job_files(tmp_path, tiny), "--preset", "fast", "--out", "out", "--json"]
    done = processes.nodelore(*job, cwd=tmp_path, env=env)
    assert json.loads(done.stdout)["test"]["accuracy"] > 0.9 and (tmp_path / "out/report.html").exists()
    missing = processes.nodelore(*job, "--set", "embed.model=null", cwd=tmp_path, env=env)
    assert missing.returncode == 1 and "nodelore download sentence-transformers/all-MiniLM-L6-v2" in missing.stderr


def test_every_import_is_a_declared_dependency():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = set(map(plain, ["nodelore", *project["dependencies"], *project["optional-dependencies"]["ray"]]))
    imported = set()
    for path in (ROOT / "nodelore").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            imported |= {name.split(".")[0] for name in ([node.module] if isinstance(node, ast.ImportFrom) else names)}
    providers = packages_distributions()
    foreign = imported - sys.stdlib_module_names - {"nodelore"}
    assert {name for name in foreign if not declared & set(map(plain, providers[name]))} == set()
