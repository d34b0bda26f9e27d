import csv
import errno
import io
from pathlib import Path

import polars as pl
import pytest

from nodelore.errors import InputError, StorageError
from nodelore.storage.output_folder import check_folder, publish
from nodelore.storage.writers import safe_csv

OLD = {"summary.json": b"old", "model/model.json": b"old", "model/train/gcn/w": b"old"}
NEW = {"summary.json": b"new", "model/model.json": b"new", "links.parquet": b"new"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".nodelore" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_our_files_are_replaced_and_the_users_stay(tmp_path):
    publish(tmp_path, OLD.items())
    (tmp_path / "model/notes.txt").write_bytes(b"mine")
    publish(tmp_path, NEW.items())
    assert contents(tmp_path) == NEW | {"model/notes.txt": b"mine"}
    assert not (tmp_path / "model/train").exists()


def test_a_users_file_of_the_same_name_is_refused(tmp_path):
    (tmp_path / "links.parquet").write_bytes(b"mine")
    for attempt in (lambda: check_folder(tmp_path, "run"), lambda: publish(tmp_path, NEW.items())):
        with pytest.raises(InputError, match=r"links\.parquet was not written by nodelore"):
            attempt()
    assert contents(tmp_path) == {"links.parquet": b"mine"}
    with pytest.raises(InputError, match="is a file"):
        check_folder(tmp_path / "links.parquet", "run")


def test_another_command_does_not_remove_a_model(tmp_path):
    publish(tmp_path, OLD.items())
    with pytest.raises(InputError, match="trained model"):
        check_folder(tmp_path, "annotate")


@pytest.mark.parametrize(("operation", "call"), [("write_bytes", 2), *(("replace", call) for call in range(1, 8))])
def test_a_failure_at_any_point_leaves_the_old_output(tmp_path, monkeypatch, operation, call):
    publish(tmp_path, OLD.items())
    real, calls = getattr(Path, operation), []

    def failing(path, argument):
        calls.append(path)
        if len(calls) == call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, argument)

    monkeypatch.setattr(Path, operation, failing)
    with pytest.raises(StorageError, match="No space left"):
        publish(tmp_path, NEW.items())
    assert contents(tmp_path) == OLD
    publish(tmp_path, NEW.items())
    assert contents(tmp_path) == NEW


def test_formulas_stay_text_in_csv():
    cells = ["=1+1", "@SUM(A1)", "+cmd", " -x", "\tx", "-1", "007", 'a,"b"\nc']
    rows = list(csv.reader(io.StringIO(safe_csv(pl.DataFrame({"id": cells})))))
    assert [row[0] for row in rows[1:]] == [f"'{cell}" for cell in cells[:5]] + cells[5:]


@pytest.mark.parametrize("name", ["summary.json", "model/model.json"])
def test_a_newer_versions_output_is_never_replaced(tmp_path, name):
    publish(tmp_path, (newer := OLD | {name: b'{"format_version": 2}'}).items())
    for attempt in (lambda: check_folder(tmp_path, "run"), lambda: publish(tmp_path, NEW.items())):
        with pytest.raises(InputError, match="Upgrade nodelore"):
            attempt()
    assert contents(tmp_path) == newer
