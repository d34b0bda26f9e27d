import pytest

from nodelore.errors import InputError
from nodelore.storage.runs import Run, list_runs, to_resume


def test_a_run_is_running_only_while_its_lock_is_held_and_damaged_records_are_passed_over():
    run = Run("run", {}, "out")
    run.save()
    run.path.with_stem("empty").touch()
    with run.lock():
        assert [found.status for found in list_runs()] == ["running"]
    assert [found.status for found in list_runs()] == ["interrupted"]


def test_resume_never_replaces_a_later_runs_output(tmp_path):
    for at, (name, out, status) in enumerate([("a", "x", "failed"), ("b", "y", "failed"), ("c", "y", "completed")]):
        Run("run", {}, str(tmp_path / ("y/../" if name == "b" else "") / out), name, at, status).save()
    (tmp_path / "y").mkdir()
    (tmp_path / "y/summary.json").write_text('{"run": "c"}')
    assert to_resume(None).id == "a"
    with pytest.raises(InputError, match="later run c"):
        to_resume("b")
