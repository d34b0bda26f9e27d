"""Each page's commands and Python, run in order, in this process, with tiny models in place of the real ones."""

import json
import re
import runpy
import sys
from contextlib import suppress
from pathlib import Path

import huggingface_hub
import polars as pl
import pytest

from nodelore.api import running
from nodelore.api.downloading import models_of
from nodelore.api.options import settings_for
from nodelore.cli import main
from nodelore.cli.app import app
from nodelore.configs.annotations import MULTILINGUAL_ENCODER
from nodelore.configs.loader import load_settings
from nodelore.storage.datasets import DATASETS
from nodelore.storage.runs import load_run
from tests import chain, samples
from tests.endpoint import Server
from tests.manual import PAGES, ROOT, blocks, commands, text_of

NOT_STARTED = re.compile(r"--ray |paper-|^demo")  # a cluster, a GPU's work, and what test_real_models.py runs


class Ready(BaseException):
    """A run has checked its input and settings, and laid out its stages."""


def ready(*_):
    raise Ready


@pytest.fixture(scope="module")
def shared(tmp_path_factory, tiny_causal):
    """One store for all pages, and a hub cache whose models are tiny."""
    folder = tmp_path_factory.mktemp("manual")
    encoder = samples.save_encoder(folder / "encoder", layers=6)  # Light Odin's TG layer is the sixth
    for name in (*models_of(load_settings(None, {})), MULTILINGUAL_ENCODER):
        samples.put_in_hub_cache(folder / "hub", name, encoder if "MiniLM" in name else tiny_causal)
    return folder


@pytest.fixture
def reader(shared, tmp_path, monkeypatch):
    """A working folder with the files that the pages name, and the output of the README's run."""
    monkeypatch.setenv("NODELORE_HOME", str(shared / "home"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(shared / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(running, "run_flow", lambda run, *_: chain.walk(load_run(run)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    nodes, edges = (table.with_columns(pl.all().str.replace(r"^n0(\d\d)$", "p$1")) for table in samples.graph(66))
    known = pl.all_horizontal(pl.all() < "p60")
    new, nodes = nodes.tail(6).select("id", "text"), nodes.head(60).drop("split")
    tickets = nodes.select(
        pl.col("id").alias("Ticket"), Subject=pl.lit("Help"), Team="label", **{"First message": "text"}
    )
    related = edges.filter(known).select(Ticket="source", **{"See also": "target"})
    tables = {"nodes": nodes, "edges": edges.filter(known), "new_nodes": new, "new_edges": edges.filter(~known)}
    for name, table in (tables | {"tickets": tickets, "related": related}).items():
        table.write_csv(f"{name}.csv")
        table.write_parquet(f"{name}.parquet")
    Path("topics.txt").write_text("\n".join(samples.TOPICS))
    main(["run", "nodes.csv", "edges.csv", "--preset", "fast", "--out", "out"])
    with Server() as endpoint:
        yield endpoint
    sys.modules.pop("mine", None)


def call(words, endpoint, starts):
    """Run a command as far as a test can."""
    words = [endpoint.url if before == "--llm-url" else word for before, word in zip(["", *words], words, strict=False)]
    _, bound, _ = app.parse_args(words, exit_on_error=False)
    if words[0] == "serve":
        return
    if "--dataset" in words:
        assert settings_for(None, None, bound.arguments["options"].keywords()).data.dataset in DATASETS
    elif not starts or NOT_STARTED.search(" ".join(words)):
        with pytest.MonkeyPatch.context() as patch, suppress(Ready):
            patch.setattr(running, "run_flow", ready)
            main(words)
    else:
        main(words)
        check_output(words, bound.arguments.get("out"))
        assert endpoint.requests or not (words[0] == "run" and "--llm-url" in words)


def check_output(words, out):
    if out and Path(out).is_dir():
        summary = json.loads((Path(out) / "summary.json").read_text(encoding="utf-8"))
        assert summary["status"] == "completed"
        if words[0] == "run" and "--methods" not in words:
            assert summary["test"]["accuracy"] > summary["test"]["majority_accuracy"]
    elif out:
        assert len(pl.read_csv(out)) > 0


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_a_pages_examples(page, reader):
    for language, code in blocks(page):
        if language == "python":
            Path(name := "mine.py" if "nodelore.Method" in code else "example.py").write_text(code, encoding="utf-8")
            runpy.run_path(name)
        elif language == "yaml":
            Path("job.yaml").write_text(code, encoding="utf-8")
            load_settings("job.yaml", {})
        for program, *words in commands(code) if language in ("sh", None) else []:
            if program == "nodelore":
                call(words, reader, starts=language is not None)
            elif program == "make":
                assert f"\n{words[0]}:" in text_of("Makefile")
            elif words[0] == "-c":
                exec(words[1], {})
            elif words[0] == "-m":
                assert (ROOT / f"{words[1].replace('.', '/')}.py").exists()
            else:
                assert (ROOT / words[0]).exists()


def test_the_outputs_page_names_every_file_column_and_key(reader):
    page = text_of("docs/outputs.md")
    for path in Path("out").rglob("*.*"):
        if not {"model", ".nodelore"} & set(path.parts) and path.name != "predictions.csv":
            row = next(line for line in page.splitlines() if f"`{path.relative_to('out').as_posix()}`" in line)
            described = text_of("docs/links.md") if "links.md" in row else row
            columns = pl.read_parquet_schema(path) if path.suffix == ".parquet" else {}
            assert all(f"`{column}`" in described for column in columns), path
    summary = json.loads(Path("out/summary.json").read_text(encoding="utf-8"))
    assert [key for key in (*summary, *summary["test"], *summary["graph"]) if f"`{key}`" not in page] == []
