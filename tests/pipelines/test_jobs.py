"""What `serve` refuses before it starts anything, and the runs that its forms stand for."""

import socket
from pathlib import Path

import pytest

from nodelore.api.serving import FORMS
from nodelore.errors import InputError
from nodelore.pipelines.jobs import JobForm, checked_jobs
from nodelore.storage.formats import encode
from nodelore.storage.output_folder import publish
from tests import processes
from tests.pipelines.service import write_job

DATA = {"data.nodes": "nodes.csv"}


@pytest.mark.parametrize(
    ("jobs", "message"),
    [
        ({"a.yaml": ({}, {})}, "a.yaml names no graph"),
        ({"a.yaml": (DATA | {"embed.tokens": -1}, {})}, "a.yaml: embed.tokens"),
        ({"a.yaml": (DATA | {"train.methods": ["gnc"]}, {})}, "a.yaml: .*gnc"),
        ({"a.yaml": (DATA, {"action": "train"})}, "a.yaml: job.action"),
        ({"a&b.yaml": (DATA, {})}, "Rename it"),
        ({"a.yaml": (DATA, {"out": "one"}), "a.yml": (DATA, {"out": "two"})}, "both the job 'a'"),
        ({"a.yaml": (DATA, {"out": "out"}), "b.yaml": (DATA, {"out": "x/../out"})}, "both write to"),
    ],
)
def test_a_bad_job_is_refused(tmp_path, jobs, message):
    for name, (settings, job) in jobs.items():
        write_job(tmp_path / name, settings, **job)
    with pytest.raises(InputError, match=message):
        checked_jobs([tmp_path])


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"cron": "nightly"}, "is not a schedule"),
        ({"cron": "0 3 31 2 *"}, "never comes"),
        ({"cron": "0 3 * * *", "timezone": "Paris"}, "no time zone 'Paris'"),
    ],
)
def test_a_bad_schedule_is_refused_before_a_server_starts(tmp_path, home, job, message):
    refused = processes.nodelore("serve", write_job(tmp_path / "a.yaml", DATA, **job), "--port", 0)
    assert (refused.returncode, message in refused.stderr) == (2, True)
    assert not (home / "prefect/prefect.db").exists()


def test_a_busy_port_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = processes.nodelore("serve", "--port", taken.getsockname()[1])
    assert (refused.returncode, "Choose another with --port" in refused.stderr) == (2, True)


@pytest.mark.parametrize(("action", "command"), [("annotate", "annotate"), ("predict", "update"), ("retrain", "run")])
def test_a_job_keeps_one_output_folder_and_does_as_its_action_says(tmp_path, home, action, command):
    run = JobForm(file=str(write_job(tmp_path / "papers.yaml", DATA, action=action)), refit=True).fresh()
    assert (run.command, run.out, run.settings["job"]["refit"]) == (command, str(home / "outputs/papers"), True)
    assert run.settings["data"]["nodes"] == str(tmp_path / "nodes.csv")


@pytest.mark.parametrize("form", [*FORMS.values(), JobForm])
def test_every_field_is_plain_and_described(form):
    for field in form.plain_schema()["properties"].values():
        assert field["type"] in ("string", "integer", "number", "boolean", "array")
        assert field["description"].endswith(".")


def test_a_form_lies_over_its_config_file_and_a_blank_field_changes_nothing(tmp_path):
    config = write_job(tmp_path / "a.yaml", DATA | {"preset": "fast", "data.label": "kind", "compare.seeds": 5})
    asked = {"config": str(config), "label": "", "text": [], "id": "key", "settings": ["embed.tokens=9"], "seeds": 2}
    settings = FORMS["compare"].filled(asked).fresh().settings
    assert (settings["preset"], settings["data"]["label"], settings["data"]["id"]) == ("fast", "kind", "key")
    assert (settings["embed"]["tokens"], settings["compare"]["seeds"]) == (9, 2)
    assert "embed.tokens" in settings["compare"]["fixed"]


def test_a_retry_is_the_same_run_on_the_files_as_they_are_now_unless_a_later_run_has_written(tmp_path):
    form = JobForm(file=str(write_job(tmp_path / "a.yaml", DATA)))
    failed = form.fresh()
    failed.ingested = "old"
    failed.close(None, [InputError("no")])
    write_job(tmp_path / "a.yaml", DATA | {"seed": 7})
    again = form.again(failed.id)
    assert (again.id, again.out, again.ingested, again.settings["seed"]) == (failed.id, failed.out, None, 7)
    (later := form.fresh()).close(None, [])
    publish(Path(later.out), [("summary.json", encode(".json", {"run": later.id}))])
    with pytest.raises(InputError, match="The later run"):
        form.again(failed.id)
