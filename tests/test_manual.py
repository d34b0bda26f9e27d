import re
import runpy

import polars as pl

from nodelore.configs.reference import reference
from tests import samples
from tests.manual import ROOT, example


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
