"""Damage, a full disk and other runs: `resume` ends with the undisturbed run's result, and repeats little."""

import errno
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fsspec.implementations.local import LocalFileOpener

from nodelore.api.options import settings_for
from nodelore.api.result import Result
from nodelore.cli import main
from nodelore.storage import checkpoints, upkeep
from nodelore.storage.items import ItemCache
from nodelore.storage.runs import to_resume
from nodelore.storage.store import Store
from nodelore.tasks import grammar
from nodelore.tasks.walk.undertaking import holding, new_run, reopen
from tests import chain, samples

DEAD = "d" * 32
QUICK = {"explain.enabled": False, "semantic.pairs_per_node": 0, "train.methods": chain.CHEAP}


@pytest.fixture
def start(tiny, tmp_path):
    return lambda out, **more: new_run(
        "run", settings_for(*samples.graph(), {"settings": tiny | QUICK | more}), tmp_path / out
    )


@pytest.fixture
def undisturbed(start, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("NODELORE_HOME", str(tmp_path / "other"))
        return attempt(start("undisturbed")).table("probabilities")


def attempt(run, after=lambda stage: None):
    with holding(run) as job:
        for stage in job.remaining():
            job.settle(stage)
            run.save()
            after(stage.name)
        job.finish()
    return Result(run)


def interrupted(run, last):
    def stop(stage):
        if stage == last:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attempt(run, stop)
    return run


def flip(path, at=-20):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def test_one_resume_repairs_every_damaged_file_and_repeats_only_their_stages(start, undisturbed):
    run, store = interrupted(start("out"), "train/directed"), Store()
    files = {stage: store.find(key).files for stage, key in run.artifacts.items()}
    flip(Path(store.root, files["embed"]["vectors.safetensors"].path))
    flip(next(Path(store.root, "items/vectors").rglob("*.parquet")))
    Path(store.root, files["grammar"]["walks.parquet"].path).unlink()
    manifest = Path(store.root, files["train/text"]["weights.safetensors"].path).with_name("manifest.json")
    manifest.write_text(manifest.read_text().replace('"seconds": ', '"seconds": 1'))
    assert len(upkeep.verify()["damaged"]) == 4

    result = attempt(reopen(to_resume(None), {}))
    assert result.table("probabilities").equals(undisturbed)
    assert chain.with_status(result, "computed") & set(files) == {"embed", "grammar", "train/text"}
    with pytest.raises(SystemExit, match="1"):
        main(["store", "verify"])
    main(["store", "verify", "--repair"])
    assert upkeep.verify()["damaged"] == []


@pytest.mark.parametrize("name", ["items/vectors", "relations.parquet", "outputs.safetensors", "report.html"])
def test_a_full_disk_fails_clearly_keeps_the_last_output_and_resumes(start, undisturbed, monkeypatch, name):
    good = attempt(start("out", **{"embed.tokens": 8})).summary

    def write(self, content):
        if name in self.path:
            self.f.write(bytes(content)[:9])
            raise OSError(errno.ENOSPC, "No space left on device")
        return self.f.write(content)

    with monkeypatch.context() as patch:
        patch.setattr(LocalFileOpener, "write", write)
        attempt(run := start("out"))
    assert run.status == "failed" and "The store cannot use" in run.error and "No space left" in run.error
    assert json.loads(Path(run.out, "summary.json").read_text()) == good
    assert attempt(reopen(to_resume(None), {})).table("probabilities").equals(undisturbed)


def test_an_interrupted_pass_repeats_no_finished_shard(monkeypatch):
    monkeypatch.setattr(checkpoints, "QUICK_SECONDS", 0)
    asked = []

    def square(number):
        asked.append(number)
        if len(asked) == 4:
            raise KeyboardInterrupt
        return {"value": np.array(number**2)}

    def squares():
        return [int(part["value"]) for part in checkpoints.StoredCheckpoints(Store(), "k").shards(square, range(5))]

    with pytest.raises(KeyboardInterrupt):
        squares()
    flip(next(Path(Store().root).rglob("1-*.safetensors")), -1)
    assert (squares(), asked) == ([0, 1, 4, 9, 16], [0, 1, 2, 3, 1, 3, 4])


def test_two_runs_at_once_compute_each_stage_once(start, undisturbed, monkeypatch):
    fit, entered = grammar.fit, threading.Event()
    monkeypatch.setattr(grammar, "fit", lambda *given: entered.set() or time.sleep(1) or fit(*given))
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(attempt, start("one"))
        assert entered.wait(60)
        results = [pool.submit(attempt, start("two")).result(), first.result()]
    assert not set.intersection(*(chain.with_status(result, "computed") for result in results))
    assert all(result.table("probabilities").equals(undisturbed) for result in results)
    assert upkeep.verify()["damaged"] == []


def test_gc_beside_a_live_run_takes_nothing_from_it(start, undisturbed, monkeypatch):
    attempt(start("earlier", **{"methods.text.hidden": 8}))  # so that the live run finds some stages, and makes others
    write, freed = Store._dump, []
    monkeypatch.setattr(Store, "_dump", lambda *given: (write(*given), freed.append(upkeep.collect(True)["files"]))[0])
    result = attempt(start("out"), lambda _: freed.append(upkeep.collect(everything=True, replies=True)["files"]))
    assert sum(freed) > 0 and result.table("probabilities").equals(undisturbed)
    assert upkeep.verify()["damaged"] == []


def test_gc_keeps_what_the_last_runs_need_and_paid_replies(start, home, capsys):
    store = Store()
    paid = ItemCache(store, "replies", "a" * 32).put({b"key": b"reply"})
    attempt(start("out", **{"embed.tokens": 8}))
    attempt(start("out"))
    attempt(start("out"))  # all cached: it draws on the vectors of single texts without opening them
    interrupted(start("unfinished", seed=1), "semantic")
    store.write(f"artifacts/{DEAD}/attempt/part.parquet", b"left by a killed run")
    before = upkeep.contents()
    assert before["bytes"] == sum(path.stat().st_size for path in (home / "store").rglob("*") if path.is_file())
    assert upkeep.collect(dry_run=True)["freed_bytes"] == before["spare_bytes"] > 0
    assert upkeep.contents() == before

    main(["store", "gc"])
    assert upkeep.contents()["bytes"] == before["bytes"] - before["spare_bytes"]
    assert len(store.names("items/vectors")) == 1 and f"artifacts/{DEAD}" not in store.names("artifacts")
    assert chain.with_status(attempt(start("out")), "computed") == set()
    assert "semantic" in chain.with_status(attempt(reopen(to_resume(None), {})), "cached")

    main(["store", "gc", "--all"])
    assert list(store.sizes()) == [paid]
    main(["store", "ls"])
    assert "replies" in capsys.readouterr().out
    mine = {store.write(path, b"mine").path: 4 for path in ("notes.txt", "items/list.csv", "artifacts/old/a.txt")}
    main(["store", "gc", "--replies"])
    assert store.sizes() == mine
