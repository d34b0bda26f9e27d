"""Fixtures that every test may use: a private home, tiny models and a small graph."""

import os
import shutil

import pytest

from tests import chain, samples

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


@pytest.fixture(scope="session")
def tiny(tiny_encoder, tiny_causal):
    return chain.tiny_settings(tiny_encoder, tiny_causal)


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, tiny):
    """One run of the whole chain on the sample graph: its home, and its result."""
    folder = tmp_path_factory.mktemp("first")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODELORE_HOME", str(folder / "home"))
        return folder / "home", chain.run(*samples.graph(), folder / "out", tiny)


@pytest.fixture
def trained(first_run, home):
    """That run's result, with a copy of its store as this test's own."""
    shutil.copytree(first_run[0], home)
    return first_run[1]


@pytest.fixture
def run(tiny, tmp_path):
    """Run the chain in this process. Options are the API's, and `settings` lie over the tiny ones."""

    def start(nodes, edges=None, settings=None, **options):
        return chain.run(nodes, edges, tmp_path / "out", tiny | (settings or {}), **options)

    return start
