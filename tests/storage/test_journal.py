from nodelore.storage.items import ItemCache, Journal
from nodelore.storage.store import Store

ITEMS = {bytes([number]): b"value %d" % number for number in range(10)}


def test_each_flushed_item_is_stored_and_small_shards_merge():
    cache = ItemCache(Store(), "kind", "namespace")
    journal = Journal(cache, shard_size=4)
    for key, value in ITEMS.items():
        journal.add(key, value)
        journal.flush()
        assert cache.get([key]) == {key: value}
    journal.flush(last=True)
    assert sorted(cache.scan()) == sorted(ITEMS.items())
    assert len(Store().names(cache.folder)) == 3


def test_a_reader_misses_nothing_while_shards_merge():
    cache = ItemCache(Store(), "kind", "namespace")
    journal = Journal(cache)
    for key, value in ITEMS.items():
        journal.add(key, value)
        journal.flush()
    reader = cache.scan()
    first = next(reader)
    journal.flush(last=True)
    assert dict([first, *reader]) == ITEMS
