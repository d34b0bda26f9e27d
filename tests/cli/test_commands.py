import io
import json
import re
import sys

import polars as pl
import pytest

from nodelore.cli import main
from nodelore.cli.app import app
from tests import chain, samples
from tests.processes import job_files


@pytest.fixture
def call(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def command(*arguments):
        try:
            status = main(list(map(str, arguments))) or 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run missing.csv --out out", "missing.csv"),
        ("run nodes.csv --text summary --out out", "nodes.csv.*summary"),
        ("run twice.csv --out out", "twice.csv.*n000.*rows"),
        ("run nodes.csv --set embed.tokns=3 --out out", "Did you mean embed.tokens"),
        ("run nodes.csv --methods gnc --out out", "no method 'gnc'.*gcn"),
        ("run nodes.csv --methods absent:Method --out out", "cannot be imported"),
        ("run nodes.csv --label label --label split --out out", "--label was given 2 times"),
        ("run nodes.csv --device tpu --out out", "no device 'tpu'"),
        ("run nodes.csv --llm-url http://127.0.0.1:9/v1 --out out", "--llm-model"),
        ("run nodes.csv --out job.yaml", "is a file"),
        ("run nodes.csv --out results.csv", "--out names a folder"),
        ("run edges.csv nodes.csv --out out", "edges.csv.*table of nodes first"),
        ("run nodes.csv --text id,text --out out", "repeat the option"),
        ("run nodes.csv edges.csv out", "'out' is one argument too many.*Usage: nodelore run NODES"),
        ("rnu nodes.csv", 'Did you mean "run".*nodelore --help'),
        ("predict . nodes.csv", "--out is missing"),
        ("predict . nodes.csv --out new.csv --ray auto", "Unknown option: --ray"),
        ("search . words --methods gcn", "use --method"),
        ("compare nodes.csv --vary embed.tokens", "give the values too"),
        ("download some/model --preset fast", "not both"),
        ("run nodes.csv", "--out"),
        ("run --out out", "no graph to read"),
        ("run nodes.csv --out out --colour", "--colour"),
        ("compare nodes.csv --study nothing", "Choose from"),
        ("compare nodes.csv --time-limit 1m", "takes none"),
        ("resume", "no unfinished run"),
        ("runs nothing", "no run 'nothing'"),
        ("predict . nodes.csv --out new.csv", "model.json"),
    ],
)
def test_bad_input_exits_2_before_any_work(call, tmp_path, home, arguments, message):
    job_files(tmp_path, {})
    (tmp_path / "twice.csv").write_text((tmp_path / "nodes.csv").read_text() + "n000,other words,cooking,train\n")
    status, printed, said = call(*arguments.split())
    assert (status, printed) == (2, "")
    assert re.search(message, said, re.DOTALL)
    assert json.loads(call(*arguments.split(), "--json")[1])["status"] == "failed"
    assert not any(path.exists() for path in (tmp_path / "out", home / "prefect", home / "runs"))


def test_a_cached_run_prints_its_result_and_writes_the_whole_folder(call, trained, tiny, tmp_path, run):
    arguments = job_files(tmp_path, tiny)
    run(tmp_path / "nodes.csv", tmp_path / "edges.csv")
    status, printed, said = call("run", *arguments, "--out", "again")
    assert status == 0
    assert f"Test accuracy {trained.summary['test']['accuracy']:.1%}" in printed
    assert str(tmp_path / "again") in printed
    assert re.search("note: .*nodes.csv.*label", said)
    tables = "predictions", "probabilities", "embeddings", "links", "suspect_labels", "annotations/explanations"
    assert all((tmp_path / f"again/{name}.parquet").exists() for name in tables)
    assert pl.read_csv(tmp_path / "again/predictions.csv")["predicted"].equals(trained.predictions["predicted"])

    latest = json.loads(call("runs", "--json")[1])[-1]
    assert (latest["status"], latest["out"]) == ("completed", str(tmp_path / "again"))
    assert re.search(r"train/stage/plm +cached", call("runs", latest["run"])[1])
    assert "Everything is cached" in call("plan", *arguments)[1]


def test_predict_writes_predictions_vectors_and_links(call, trained, tmp_path):
    samples.graph(125)[0].write_csv(tmp_path / "all.csv")
    outputs = "--out", "new.csv", "--embeddings", "vectors.parquet", "--links", "links.jsonl"
    status, printed, said = call("predict", trained.out, "all.csv", *outputs, "--json")
    assert (status, json.loads(printed)["nodes"]) == (0, 5)
    assert "no link reaches a new node" in said
    assert pl.read_csv(tmp_path / "new.csv")["id"].to_list() == [f"n{row}" for row in range(120, 125)]
    assert (len(pl.read_parquet(tmp_path / "vectors.parquet")), len(pl.read_ndjson(tmp_path / "links.jsonl"))) == (
        5,
        50,
    )


def test_markup_and_formulas_stay_text(call, trained, run):
    hostile = "=[red]<b>\x1b[2J:smile:"
    nodes, edges = samples.graph()
    nodes = chain.changed(nodes, "label", pl.col("label") == "cooking", hostile)
    result = run(nodes, edges, methods="means")
    assert result.predictions["predicted"][1] == hostile
    assert f"'{hostile}" in (result.out / "predictions.csv").read_text()
    assert "<b>\x1b" not in (result.out / "report.html").read_text(encoding="utf-8")
    printed = call("why", result.out, "n001")[1]
    assert r"n001: =[red]<b>\x1b[2J:smile:" in printed
    assert "\x1b" not in printed


def test_datasets_are_listed_with_their_licences(call):
    listed = json.loads(call("datasets", "--json")[1])
    assert {"cora", "ogbn-arxiv-3000"} <= {entry["name"] for entry in listed if entry["licence"]}


@pytest.mark.parametrize("name", [name for name in app if not name.startswith("-")])
def test_help_says_what_each_option_takes(call, name):
    status, printed, _ = call("help", name)
    assert status == 0 and printed.startswith(f"Usage: nodelore {name}")
    assert not re.search(r"\b(STR|INT|FLOAT|ARGS)\b", printed)


def test_text_that_the_terminal_cannot_encode_is_escaped(monkeypatch, tmp_path):
    folder = tmp_path / "λόγος"
    monkeypatch.setenv("NODELORE_HOME", str(folder))
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    main(["store", "ls"])
    assert rb"\u03bb" in stream.buffer.getvalue()
