import json
import subprocess

import pytest

import nodelore
from nodelore.storage.runs import Run, load_run
from nodelore.storage.turns import its_turn
from tests.processes import NODELORE, job_files


def test_a_command_waits_for_the_run_that_is_writing_its_folder_and_resume_refuses(trained, tiny, tmp_path):
    out = tmp_path / "out"
    (failed := Run("run", load_run(trained.summary["run"]).settings, str(out), status="failed")).save()
    with its_turn(Run("run", {}, str(tmp_path / "other/../out")), print):
        command = [*NODELORE, "run", *job_files(tmp_path, tiny), "--out", str(out), "--json"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert any("This one waits" in line for line in process.stderr)
        with pytest.raises(nodelore.InputError, match="still going on"):
            nodelore.resume(failed.id)
        assert not out.exists()
    assert json.loads(process.communicate()[0]) == json.loads((out / "summary.json").read_text())
