import errno
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nodelore.errors import StorageError
from nodelore.storage.items import ItemCache, item_key
from nodelore.storage.store import Artifact, Store

FILES = {"nodes.parquet": pl.DataFrame({"id": ["a", "b"]}), "state.safetensors": {"x": np.arange(3)}, "about.json": [1]}


@pytest.mark.parametrize("url", [None, "memory://store"])
def test_an_artifact_comes_back_whole_and_equal_content_has_equal_digests(url):
    store = Store(url)
    assert store.find("k") is None
    saved, other = (store.save(Artifact(key, "stage", {"n": 2}), FILES) for key in "kl")
    assert store.find("k") == saved
    assert store.load(saved.files["nodes.parquet"]).equals(FILES["nodes.parquet"])
    assert store.load(saved.files["state.safetensors"])["x"].tolist() == [0, 1, 2]
    assert [ref.digest for ref in saved.files.values()] == [ref.digest for ref in other.files.values()]


def test_a_table_with_other_columns_is_refused():
    with pytest.raises(TypeError, match="nodes"):
        Store().save(Artifact("k", "stage"), {"nodes.parquet": pl.DataFrame({"id": [1]})})
    assert Store().find("k") is None


@pytest.mark.parametrize("name", ["manifest.json", "nodes.parquet"])
def test_an_artifact_with_a_file_cut_short_does_not_exist_and_can_be_made_again(name):
    store = Store()
    store.save(Artifact("k", "stage"), FILES)
    (path,) = Path(store.root).rglob(name)
    path.write_bytes(path.read_bytes()[:-9])
    assert store.find("k") is None
    assert store.save(Artifact("k", "stage"), FILES) == store.find("k")


def test_a_damaged_file_is_never_read_as_data():
    store = Store()
    ref = store.save(Artifact("k", "stage"), FILES).files["about.json"]
    path = Path(store.root, ref.path)
    path.write_bytes(path.read_bytes().replace(b"1", b"2"))
    with pytest.raises(StorageError, match="damaged"):
        store.load(ref)
    assert store.find("k") is None


def test_a_full_disk_leaves_nothing(monkeypatch):
    store = Store()
    create = store.fs.open

    def fill_up(path, mode):
        if path.endswith("about.json"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return create(path, mode)

    monkeypatch.setattr(store.fs, "open", fill_up)
    with pytest.raises(StorageError, match="No space left"):
        store.save(Artifact("k", "stage"), FILES)
    assert not [path for path in Path(store.root).rglob("*") if path.is_file()]


def test_items_are_computed_once_and_a_resumed_fill_forms_the_same_shards():
    texts, asked = list("abcadefg"), []

    def fill(dies_after=99):
        def compute(shard):
            if len(asked) == dies_after:
                raise KeyboardInterrupt
            asked.append("".join(shard))
            return [text.upper().encode() for text in shard]

        return ItemCache(Store(), "kind", "space").fill([item_key(text) for text in texts], texts, compute, 3, "test")

    with pytest.raises(KeyboardInterrupt):
        fill(dies_after=1)
    assert b"".join(fill()) == b"ABCADEFG"
    texts[1] = "z"
    assert b"".join(fill()) == b"AZCADEFG"
    assert asked == ["abc", "def", "g", "z"]


def test_a_large_file_is_mapped_checked_and_safe_from_its_readers(monkeypatch):
    monkeypatch.setattr("nodelore.storage.store.MAPPED_ABOVE", 0)
    arrays = {kind: np.arange(6).reshape(2, 3).astype(kind) for kind in ("?", "u1", "i4", "u8", "f2", "f8")}
    arrays |= {"one": np.array(1.5), "none": np.empty((0, 3))}
    ref = Store().save(Artifact("k", "stage"), {"state.safetensors": arrays}).files["state.safetensors"]
    Store().load(ref)["f2"][:] = 9
    np.testing.assert_equal(loaded := Store().load(ref), arrays)
    assert all(loaded[name].dtype == array.dtype and not loaded[name].flags.owndata for name, array in arrays.items())
    del loaded
    path = Path(Store().root, ref.path)
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    with pytest.raises(StorageError, match="damaged"):
        Store().load(ref)


def test_a_lookup_reads_only_the_shards_that_hold_its_keys_and_a_damaged_index_hides_nothing(monkeypatch):
    store, texts = Store(), list("abcdefgh")
    cache, keys = ItemCache(store, "kind", "space"), [item_key(text) for text in texts]
    cache.fill(keys, texts, lambda shard: map(str.encode, shard), 2, "test")
    read, paths = store.read, []
    monkeypatch.setattr(store, "read", lambda path: paths.append(path) or read(path))
    assert cache.get([keys[2], item_key("z")]) == {keys[2]: b"c"}
    assert sum(path.endswith(".parquet") for path in paths) == 1
    for index in Path(store.root).rglob("*.index"):
        index.write_bytes(bytes(16))
    assert cache.get(keys) == dict(zip(keys, map(str.encode, texts), strict=True))


def test_a_manifest_with_a_later_versions_field_is_read():
    @dataclass(frozen=True)
    class Later(Artifact):
        added: int = 1

    Store().save(Later("k", "stage"), FILES)
    assert Store().find("k").stage == "stage"
