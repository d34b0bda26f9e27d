"""What each released format version stored still opens, whole. The archives are never made again."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nodelore
from nodelore.configs.loader import load_settings, validate
from nodelore.storage import model_folder
from nodelore.storage.runs import list_runs
from nodelore.storage.store import Store
from nodelore.tasks.using.saved import SavedModel
from tests.formats.make import scored


@pytest.fixture(params=range(1, model_folder.FORMAT_VERSION + 1))
def folder(request, tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.tar.xz"), tmp_path, filter="data")
    monkeypatch.setenv("NODELORE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(SavedModel, "_pretrained", lambda _, name: tmp_path / Path(name).name)  # they have moved
    return tmp_path


def test_a_model_of_every_method_scores_new_nodes_as_it_did(folder):
    for (name, table), column in zip(scored(folder / "out").items(), ("probability", "embedding"), strict=True):
        then = pl.read_parquet(folder / f"{name}.parquet")
        assert table.drop(column).equals(then.drop(column))
        np.testing.assert_allclose(table[column].to_list(), then[column].to_list(), atol=0.005)


def test_a_model_still_explains_and_searches(folder):
    model = nodelore.load(folder / "out")
    known = model.why("n007")
    assert known["words"] and model.search(known["text"])["id"][0] == "n007"


def test_the_run_and_each_of_its_files_open(folder):
    (run,), store = list_runs(), Store()
    assert run.status == "completed" and validate(run.settings).train.methods
    assert load_settings(folder / "out/config.yaml").train.methods
    for stage, key in run.artifacts.items():
        artifact = store.find(key, verify=True)
        assert artifact.stage == stage
        assert all(store.load(ref) is not None for ref in artifact.files.values())
