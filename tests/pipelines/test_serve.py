"""One `nodelore serve`, used as a person would: through a browser, the API and job files."""

import json
import os
import re
import shutil
import signal
import stat

import httpx
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from nodelore.storage.runs import load_run
from tests import processes, samples
from tests.pipelines.service import Service, write_job
from tests.processes import eventually, gated, job_files, prefect_rows, workers

pytestmark = pytest.mark.services
FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
OFTEN = "* * * * * */4"  # a sixth field counts seconds


@pytest.fixture(scope="module")
def service(tmp_path_factory, tiny):
    service = Service(folder := tmp_path_factory.mktemp("serve"))
    service.settings = tiny | {"preset": "fast"} | gated(folder, "open")
    job_files(folder, service.settings)
    service.job = service.settings | {"data.nodes": "nodes.csv", "data.edges": "edges.csv"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODELORE_HOME", str(service.home))
        service.start(*(write_job(folder / f"{name}.yaml", service.job, out=name) for name in ("nightly", "slow")))
    yield service
    assert service.stop(signal.SIGTERM) == 0


@pytest.fixture(autouse=True)
def home(service, monkeypatch):
    monkeypatch.setenv("NODELORE_HOME", str(service.home))
    return service.home


@pytest.fixture
def page(service):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    outside = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=FLAGS.split()).new_page()
        page.set_default_timeout(180_000)
        expect.set_options(timeout=180_000)
        page.route(lambda url: not url.startswith(service.api.url), lambda to: (outside.append(to.request), to.abort()))
        yield page
    assert not outside


def at_the_gate(service, flow_run):
    eventually(lambda: service.api.tasks(flow_run).get("train/mine.Gated") == "Running")


def set_schedule(service, name, active):
    job = service.api.deployments()[name]
    service.api.call("PATCH", f"/deployments/{job['id']}/schedules/{job['schedules'][0]['id']}", {"active": active})


def test_a_request_without_the_password_is_refused(service):
    with httpx.Client(base_url=f"{service.api.url}/api", trust_env=False) as stranger:
        assert stranger.post("/deployments/filter").status_code == 401
        assert stranger.post("/deployments/filter", auth=("nodelore", "wrong")).status_code == 401
        asking = {"Origin": "http://example.org", "Access-Control-Request-Method": "POST"}
        assert "access-control-allow-origin" not in stranger.options("/deployments/filter", headers=asking).headers
    assert set(service.api.deployments()) == {"run", "annotate", "compare", "resume", "nightly", "slow"}
    assert not service.api.call("GET", "/admin/settings")["server"]["analytics_enabled"]
    assert stat.S_IMODE((service.home / "prefect/password").stat().st_mode) == 0o600


def test_a_second_serve_is_refused_and_the_first_is_healthy(service):
    second = processes.nodelore("serve", "--port", "0")
    assert (second.returncode, f"already running at {service.api.url}" in second.stderr) == (2, True)
    eventually(lambda: processes.nodelore("serve", "--check").returncode == 0)


def test_in_the_browser_a_run_from_the_form_fails_and_its_retry_goes_on_from_there(service, page):
    (service.folder / "gate").write_text("fail")
    page.goto(service.api.url)
    page.get_by_placeholder("admin:pass").fill(service.api.password)
    page.get_by_role("button", name="Login").click()
    page.get_by_role("link", name="Deployments").first.click()
    page.get_by_role("link", name="run", exact=True).click()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Custom run").click()
    expect(page.get_by_text("The table of nodes")).to_be_visible()
    for field, value in {"nodes": "nodes.csv", "edges": "edges.csv", "config": "job.yaml", "out": "form"}.items():
        page.get_by_role("textbox", name=re.compile(f"^{field} ")).fill(value)
    with page.expect_response(re.compile("create_flow_run")) as created:
        page.get_by_role("button", name="Submit").click()
    failed = service.api.ended(flow_run := created.value.json()["id"])

    page.goto(f"{service.api.url}/runs/flow-run/{flow_run}")
    expect(page.get_by_text("Failed", exact=True).first).to_be_visible()
    page.get_by_role("tab", name="Logs").click()
    page.get_by_role("tab", name="Details").click()
    expect(page.get_by_text("the gate is <b>shut</b>").first).to_be_visible()
    eventually(lambda: service.api.tasks(flow_run).get("train/mine.Gated") == "Failed")
    assert service.api.tasks(flow_run)["embed"] == "Completed"

    (service.folder / "gate").write_text("open")
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Retry").click()
    with page.expect_response(re.compile("set_state")):
        page.get_by_role("button", name="Retry").click()
    retried = service.api.ended(flow_run)
    assert (retried["state_name"], retried["name"], retried["run_count"]) == ("Completed", failed["name"], 2)
    eventually(lambda: service.api.tasks(flow_run).get("export") == "Completed")
    tasks = service.api.tasks(flow_run)
    assert [tasks[name] for name in ("ingest", "embed", "train/mine.Gated")] == ["Cached", "Cached", "Completed"]
    assert json.loads((service.folder / "form/summary.json").read_text())["run"] == failed["name"]

    page.reload()
    page.get_by_role("tab", name="Task Runs").click()
    expect(page.get_by_text("Cached", exact=True).first).to_be_visible()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("Summary: completed").click()
    expect(page.get_by_text("Test accuracy").first).to_be_visible()


def test_bad_input_gives_its_message_and_a_retry_reads_the_mended_file(service):
    nodes = samples.graph()[0]
    pl.concat([nodes, nodes.head(1).with_columns(text=pl.lit("other"))]).write_csv(service.folder / "twice.csv")
    flow_run = service.api.start("annotate", nodes="twice.csv", config="job.yaml")
    mistyped = service.api.start("compare", nodes="nodes.csv", settings=["embed.token=3"])
    assert "Did you mean embed.tokens?" in service.api.ended(mistyped)["state"]["message"]
    assert re.match(r'twice.csv: .*"n000"', service.api.ended(flow_run)["state"]["message"])
    nodes.write_csv(service.folder / "twice.csv")
    service.api.set_state(flow_run, "SCHEDULED", "AwaitingRetry")
    assert service.api.ended(flow_run)["state_name"] == "Completed"


def test_a_schedule_fires_and_picks_up_a_changed_file(service):
    out, data = service.folder / "nightly/embeddings.parquet", service.folder / "growing.csv"
    samples.graph(120)[0].write_csv(data)
    settings = service.settings | {"data.nodes": data.name}
    write_job(file := service.folder / "nightly.yaml", settings, out="nightly", action="annotate", cron=OFTEN)
    eventually(lambda: service.api.runs("nightly", "Completed"))
    assert len(eventually(lambda: published(out))) == 120
    samples.graph(125)[0].tail(124).write_csv(data.with_suffix(".draft"))
    data.with_suffix(".draft").replace(data)
    eventually(lambda: len(service.api.runs("nightly", "Completed")) > 1 and len(published(out)) == 124)
    data.write_text("")
    assert "growing.csv" in eventually(lambda: service.api.runs("nightly", "Failed"))[0]["state"]["message"]
    write_job(file, settings, out="nightly", action="annotate")
    eventually(lambda: not service.api.deployments()["nightly"]["schedules"])
    assert published(out) == {f"n{row:03}" for row in range(1, 125)}


def published(table):
    try:
        return set(pl.read_parquet(table)["id"])
    except FileNotFoundError:  # the folder is being replaced
        return set()


def test_a_job_never_overlaps_itself_and_goes_on_after_a_crash_and_a_restart(service):
    (service.folder / "gate").write_text("wait")
    write_job(service.folder / "slow.yaml", service.job | {"train.seed": 1}, out="slow", cron=OFTEN)
    (first,) = eventually(lambda: service.api.runs("slow", "Running"))
    at_the_gate(service, first["id"])
    eventually(lambda: any("still going on" in run["state"]["message"] for run in service.api.runs("slow", "Skipped")))
    assert len(service.api.runs("slow", "Pending", "Running")) == 1

    (worker,) = eventually(lambda: len(found := workers(service.process.pid)) == 1 and found)
    assert worker.environ()["OMP_NUM_THREADS"] == worker.environ()["POLARS_MAX_THREADS"] == "1"
    worker.kill()
    assert service.api.ended(first["id"])["state_name"] == "Crashed"
    assert service.api.tasks(first["id"])["train/mine.Gated"] == "Crashed"
    (second,) = eventually(lambda: service.api.runs("slow", "Running"))
    at_the_gate(service, second["id"])

    write_job(service.folder / "nightly.yaml", service.job, out="nightly", cron="0 3 1 1 *")
    eventually(lambda: service.api.deployments()["nightly"]["schedules"])
    set_schedule(service, "nightly", active=False)
    password = service.api.password
    service.stop(signal.SIGKILL)
    assert processes.nodelore("serve", "--check").returncode == 1
    write_job(service.folder / "nightly.yaml", service.job, out="nightly", cron="0 4 1 1 *", timezone="Asia/Tokyo")
    firings = "select id, state_name from flow_run where state_type = 'SCHEDULED' order by id"
    before = prefect_rows(service.home, firings)
    command = ["annotate", "nodes.csv", "--config", "job.yaml", "--out", "alone", "--seed", 1, "--json"]
    alone = json.loads(processes.nodelore(*command, cwd=service.folder).stdout)
    assert prefect_rows(service.home, firings) == before  # its temporary server left the due firings alone
    service.start()
    assert service.api.named(alone["run"]) == ["Completed"]
    assert service.api.password == password
    assert service.api.ended(second["id"])["state_name"] in ("Cancelled", "Crashed")
    (third,) = eventually(lambda: service.api.runs("slow", "Pending", "Running"))
    assert any("missed" in run["state"]["message"] for run in service.api.runs("slow", "Skipped"))
    (kept,) = service.api.deployments()["nightly"]["schedules"]
    assert (kept["schedule"]["cron"], kept["schedule"]["timezone"], kept["active"]) == (
        "0 4 1 1 *",
        "Asia/Tokyo",
        False,
    )

    service.api.call("DELETE", f"/deployments/{service.api.deployments()['slow']['id']}")
    service.api.set_state(third["id"], "CANCELLING", "Cancelling")
    assert service.api.ended(third["id"])["state_name"] == "Cancelled"
    eventually(lambda: not workers(service.process.pid))
    assert "slow" not in service.api.deployments()


def test_cancel_stops_a_run_that_a_command_then_resumes_in_the_same_history(service):
    (service.folder / "gate").write_text("wait")
    flow_run = service.api.start("run", nodes="nodes.csv", config="job.yaml", settings=["train.seed=2"])
    at_the_gate(service, flow_run)
    service.api.set_state(flow_run, "CANCELLING", "Cancelling")
    cancelled = service.api.ended(flow_run)
    assert cancelled["state_name"] == "Cancelled"
    eventually(lambda: load_run(cancelled["name"]).status == "interrupted")
    eventually(lambda: not {"Pending", "Running"} & {*service.api.tasks(flow_run).values()})

    (service.folder / "gate").write_text("open")
    assert processes.nodelore("resume", cancelled["name"]).returncode == 0
    assert service.api.named(cancelled["name"]) == ["Cancelled", "Completed"]
    assert service.api.ended(service.api.start("resume", run=cancelled["name"]))["state_name"] == "Completed"


def test_the_password_is_in_no_log_and_not_in_the_database(service):
    secret = service.api.password.partition(":")[2].encode()
    files = [service.log, *service.home.glob("prefect/prefect.db*"), *service.home.glob("runs/*")]
    assert not [file for file in files if secret in file.read_bytes()]
