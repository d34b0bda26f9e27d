from collections import Counter

import numpy as np
import polars as pl
import pytest

from nodelore.configs.settings import SplitSettings
from nodelore.errors import InputError
from nodelore.storage.schemas import SCHEMAS
from nodelore.tasks import split

N = 600


def divide(ids=None, settings=None, seed=0, **columns):
    ids = ids or [f"n{row}" for row in range(N)]
    columns = {"label": ["abc"[int(name[1:]) % 3] for name in ids]} | columns
    labels = pl.DataFrame({name: columns.get(name, [None] * len(ids)) for name in SCHEMAS["labels"]}, SCHEMAS["labels"])
    work = {"nodes": pl.DataFrame({"id": ids}), "texts": pl.DataFrame({"text": ids}), "labels": labels}
    output = split.run(work, settings or SplitSettings(), (), seed, delivering=True)
    return np.array(output.files["parts.parquet"]["split"].to_list()), output


def test_a_drawn_split_has_its_shares_and_follows_ids_and_seed():
    parts, output = divide()
    assert [np.mean(parts == part) for part in ("train", "val", "test")] == pytest.approx([0.6, 0.2, 0.2], abs=0.05)
    assert len(output.files["final.parquet"]) == N
    more, _ = divide([f"n{row}" for row in reversed(range(N + 50))])
    assert (more[::-1][:N] == parts).all()
    assert (divide(seed=1)[0] != parts).mean() > 0.4


def test_a_class_with_one_example_trains_on_it_and_unlabelled_nodes_have_no_part():
    parts, _ = divide(label=[f"rare{row}" if row < 20 else None if row < 30 else "common" for row in range(N)])
    assert parts[:30].tolist() == ["train"] * 20 + [None] * 10


def test_a_given_split_is_obeyed_and_validation_is_drawn_from_train():
    given = ["train"] * 400 + ["test"] * 190 + [None] * 10
    parts, output = divide(split=given)
    assert parts[400:].tolist() == given[400:]
    assert 70 < Counter(parts[:400])["val"] < 130
    assert output.files["final.parquet"]["row"].to_list() == list(range(400))
    assert "10 labelled nodes have no split value" in output.notes[0]


def test_the_newest_are_tested_and_ties_stay_together():
    time = np.arange(N) // 50.0
    parts, _ = divide(time=time)
    assert (
        time[parts == "train"].max()
        < time[parts == "val"].min()
        <= time[parts == "val"].max()
        < time[parts == "test"].min()
    )
    assert np.mean(parts == "test") == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("groups", [2, 5, 60])
def test_a_group_stays_on_one_side(groups):
    group = np.arange(N) * groups // N
    parts, _ = divide(group=group.astype(str))
    assert all(len(set(parts[group == number])) == 1 for number in range(groups))
    assert {"train", "test"} <= set(parts)


@pytest.mark.parametrize("given", [None, ["train"] * 300 + ["val"] * 150 + ["test"] * 150])
def test_shots(given):
    parts, output = divide(settings=SplitSettings(shots=4), split=given or [None] * N)
    for part in ("train", "val"):
        assert Counter(output.files[f"{part}.parquet"]["label"]) == dict.fromkeys("abc", 4)
    assert len(output.files["final.parquet"]) == 24
    assert Counter(parts)["test"] == (150 if given else N - 24)
    assert not given or all(part in (None, asked) for part, asked in zip(parts, given, strict=True))


def test_one_class_is_refused():
    with pytest.raises(InputError, match="1 class"):
        divide(label=["a"] * N)
