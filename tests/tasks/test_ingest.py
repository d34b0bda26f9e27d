import json
import subprocess
import sys

import polars as pl
import pytest

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.formats import encode
from nodelore.storage.schemas import check_schema
from nodelore.tasks import ingest


@pytest.fixture
def given(tmp_path):
    def given(labels=("x", "y", "x"), texts=("one", "two", "three"), name="nodes.csv", edges=True):
        pl.DataFrame({"id": list("cab"), "text": texts, "label": labels}).write_csv(tmp_path / name)
        (tmp_path / "edges.csv").write_text("source,target\nb,c\nc,a\n")
        return DataSettings(nodes=str(tmp_path / name), edges=str(tmp_path / "edges.csv") if edges else None)

    return given


@pytest.mark.parametrize("edges", [True, False])
def test_the_output_fits_the_store(given, edges):
    output = ingest.run(None, given(("x", "x", "y"), edges=edges))
    for name in ("nodes", "texts", "edges", "labels"):
        check_schema(name, output.files[f"{name}.parquet"])
    assert output.files["nodes.parquet"]["id"].to_list() == list("cab")
    assert output.files["edges.parquet"].rows() == [(0, 1), (2, 0)] * edges
    assert [json.loads(json.dumps(output.facts))[name] for name in ("nodes", "edges", "labelled")] == [3, 2 * edges, 3]


def test_a_changed_label_changes_only_the_labels(given):
    before, after = (ingest.run(None, given(labels)).files for labels in (("x", "y", "x"), ("x", "y", "y")))
    assert [name for name in before if encode(name, before[name]) != encode(name, after[name])] == ["labels.parquet"]


def test_sources_follow_content_and_the_name_in_the_notes_but_not_the_folder(given, tmp_path):
    first = ingest.sources(given())
    (tmp_path / "moved").mkdir()
    assert ingest.sources(given(name="moved/nodes.csv")) == first != ingest.sources(given(name="copy.csv"))
    assert first not in (ingest.sources(given(("y", "y", "x"))), ingest.sources(given(edges=False)))
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        ingest.sources(DataSettings(nodes=str(tmp_path / "gone.csv")))


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("Größe, déjà vu", False),
        ("The α and β of 北京", False),
        ("Привет, world мир", True),
        ("图神经网络 in Python", True),
    ],
)
def test_foreign_script(given, text, foreign):
    assert ingest.run(None, given(texts=[text] * 3)).facts["foreign_script"] is foreign


def test_a_cached_run_imports_nothing_slow():
    code = "import sys, nodelore.tasks.ingest; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "prefect", "duckdb", "chardet", "fastexcel", "pandas", "scipy"} & set(loaded)
