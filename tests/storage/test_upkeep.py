import json

import pytest

from nodelore.errors import InputError
from nodelore.storage import upkeep
from nodelore.storage.items import ItemCache
from nodelore.storage.runs import Run, list_runs, to_resume
from nodelore.storage.store import Artifact, Store

SHARED, FIRSTS, SECONDS = (letter * 32 for letter in "abc")


def unfinished(*keys):
    """A run of this home that has found or made these artifacts."""
    (run := Run("run", {"data": {}}, None, status="failed")).save()
    store = Store(claim=run.claims().add)
    for key in keys:
        assert store.find(key) or store.save(Artifact(key, "stage"), {"about.json": [1]})
    return run, store


def test_gc_takes_only_what_every_home_has_let_go_of(monkeypatch, tmp_path):
    def in_home(name):
        monkeypatch.setenv("NODELORE_HOME", str(tmp_path / name))

    def left():
        return {key for key in (SHARED, FIRSTS, SECONDS) if Store().find(key)}, len(Store().names(replies.folder))

    monkeypatch.setenv("NODELORE_STORE", str(tmp_path / "store"))
    in_home("first")
    (replies := ItemCache(unfinished(SHARED, FIRSTS)[1], "replies", SHARED)).put({b"key": b"reply"})
    upkeep.collect()
    in_home("second")
    unfinished(SHARED, SECONDS)
    upkeep.collect(everything=True, replies=True)
    assert left() == ({SHARED, FIRSTS}, 1)

    (tmp_path / "first").rename(tmp_path / "moved")
    in_home("moved")
    upkeep.collect(everything=True)
    in_home("second")
    upkeep.collect(everything=True, replies=True)
    assert left() == (set(), 1)
    in_home("moved")
    upkeep.collect(replies=True)
    assert Store().sizes() == {}


def test_a_newer_versions_run_is_neither_resumed_nor_collected():
    run, store = unfinished(SHARED)
    run.path.write_text(json.dumps({"format_version": 2, "unheard_of": 1}))
    assert list_runs() == []
    for attempt in (lambda: to_resume(run.id), upkeep.collect):
        with pytest.raises(InputError, match=r"format version 2.*Upgrade nodelore"):
            attempt()
    assert store.find(SHARED)


def test_a_newer_versions_store_is_left_alone(home):
    newer = home / f"store/v2/artifacts/{SHARED}/attempt/manifest.json"
    newer.parent.mkdir(parents=True)
    newer.write_text("{}")
    assert (upkeep.verify(repair=True)["files"], upkeep.collect(True, True)["files"], newer.exists()) == (0, 0, True)
