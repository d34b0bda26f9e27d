import re
import runpy

import polars as pl

from nodelore.cli.app import app
from nodelore.configs.reference import reference
from tests import samples
from tests.manual import PAGES, ROOT, example, text_of


def test_the_readmes_python_example(tmp_path, monkeypatch):
    nodes, edges = samples.graph(150)
    known = pl.all_horizontal(pl.all() < "n120")
    tables = (
        nodes.head(120).drop("split"),
        edges.filter(known),
        nodes.tail(30).select("id", "text"),
        edges.filter(~known),
    )
    for name, table in zip(("nodes", "edges", "new_nodes", "new_edges"), tables, strict=True):
        table.write_csv(tmp_path / f"{name}.csv")
    (tmp_path / "example.py").write_text(example("README.md"))
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path("example.py")
    assert names["result"].summary["test"]["accuracy"] > 0.9
    assert (names["new"]["predicted"] == nodes["label"].tail(30)).mean() > 0.9


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == reference() + "\n"


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                page,
                anchor,
            )


def test_every_command_and_page_is_listed():
    assert [
        name for name in app if name[0] != "-" and not re.search(f"`(nodelore )?{name}\\b", text_of("docs/running.md"))
    ] == []
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


def test_the_options_and_settings_that_prose_names_exist():
    def options(command):
        own = command.assemble_argument_collection() if command.default_command else []
        yield from (name for argument in own for name in argument.names)
        yield from (name for part in command if part[0] != "-" for name in options(command[part]))

    settings = re.findall(r"^\| `([\w.]+)` \|", reference(), re.MULTILINE)
    sections = {name.split(".")[0] for name in settings if "." in name}
    known = {*options(app), "--help"}
    for page in PAGES:
        for span in re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)):
            if span.startswith(("--", "nodelore ")):
                assert set(re.findall(r"--[a-z-]+", span)) <= known, (page, span)
            for name in re.findall(r"(?<![\w./-])[a-z_0-9]+(?:\.[a-z_0-9]+)+\b", span):
                if name.split(".")[0] in sections and not name.endswith((".parquet", ".json", ".yaml", ".csv", ".py")):
                    assert any(f"{setting}.".startswith(f"{name}.") for setting in settings), (page, name)
