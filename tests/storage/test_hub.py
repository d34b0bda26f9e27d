import re

import huggingface_hub
import pytest

from nodelore.api.downloading import download
from nodelore.errors import StageError
from nodelore.storage.hub import fetch_model
from tests import samples

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


@pytest.fixture
def asked(cache, tiny_encoder, monkeypatch):
    """The downloads asked for. Each puts a tiny model in the cache."""
    requests = []

    def snapshot_download(name, revision, **_):
        requests.append((name, revision))
        samples.put_in_hub_cache(cache, name, tiny_encoder, revision)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    return requests


def test_a_presets_models_are_fetched_once(asked):
    assert list(download(preset="fast")) == [MINILM]
    assert set(download()) == {MINILM, "HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"}
    assert len(asked) == 3


def test_the_command_that_an_error_names_fetches_that_revision(request):
    with pytest.raises(StageError, match="HF_HUB_OFFLINE is set") as failure:
        fetch_model(MINILM, "b" * 40)
    asked = request.getfixturevalue("asked")
    download([re.search(r"`nodelore download (\S+)`", str(failure.value))[1]])
    assert fetch_model(MINILM, "b" * 40).name == "b" * 40
    assert asked == [(MINILM, "b" * 40)]


def test_a_missing_folder_is_not_called_a_failed_download():
    with pytest.raises(StageError, match="neither a folder nor"):
        fetch_model("./models/mine")
