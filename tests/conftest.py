"""Fixtures that every test may use: a private home, tiny models and a small graph."""

import os

import pytest

from tests import samples

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("NODELORE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return samples.save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def tiny_causal(tmp_path_factory):
    return samples.save_causal(tmp_path_factory.mktemp("causal"))
