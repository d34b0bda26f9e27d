import html
import json
import os
import re
import shutil
import subprocess
from functools import cache

import pytest

from nodelore.report import render
from tests.report.runs import CASES, MARKUP, result

WIDTHS = (1200, 400)
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom""".split()  # noqa: SIM905

# The report runs no script, so a page around it looks into one frame for each case and width.
INSPECTOR = """<script>onload = () => {
  const found = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    found[frame.name] = {
      text: page.body.innerText,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      clipped: all(".card").filter(card => card.scrollWidth > card.clientWidth).length,
      foreign: all("script, img, iframe, object, [src], [href]:not([href^='#'], [href^='data:'])").length,
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
      deadLinks: all("nav a").filter(link => !page.querySelector(link.hash)).length,
      sections: all("section").map(section => section.id),
      cells: all(".matrix tr:last-child td").map(cell => cell.getBoundingClientRect().width),
      dots: all(".atlas circle").filter(dot => dot.getBoundingClientRect().width > 0).length,
    };
  }
  document.body.textContent = JSON.stringify(found);
}</script>"""


@cache
def page(case):
    return render(*result(**CASES[case]))


def words(markup):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup, flags=re.S)).split())


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """What Chromium makes of each case, by (case, width)."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    folder, frames = tmp_path_factory.mktemp("browser"), ""
    for number, case in enumerate(CASES):
        (folder / f"{number}.html").write_text(page(case), encoding="utf-8")
        frames += "".join(f'<iframe name="{case}/{at}" width="{at}" src="{number}.html"></iframe>' for at in WIDTHS)
    (folder / "index.html").write_text(f"<!doctype html>{INSPECTOR}<body>{frames}", encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [browser, *FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}", (folder / "index.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    found = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    return {(case, width): found[f"{case}/{width}"] for case in CASES for width in WIDTHS}


@pytest.mark.parametrize("case", CASES)
def test_the_page_is_small_and_has_no_holes(case):
    assert len(page(case).encode()) < 5_000_000
    assert not re.search(r"\b(nan|inf|None)\b", page(case))
    assert not re.search(r"https?:|url\(|@import", page(case))


@pytest.mark.parametrize("case", CASES)
def test_in_a_browser_it_fits_and_fetches_nothing(seen, case):
    for width in WIDTHS:
        found = seen[case, width]
        assert [found[name] for name in ("overflow", "foreign", "requests", "deadLinks")] == [0, 0, 0, 0]
    assert seen[case, 1200]["clipped"] == 0


def test_a_large_run_shows_every_section_and_class(seen):
    found = seen["58 classes", 1200]
    assert " ".join(found["sections"]) == "trust methods classes confidence map shape predictions suspects links stages"
    assert len(found["cells"]) == 58 and min(found["cells"]) >= 13
    assert found["dots"] == 3000


def test_markup_stays_text(seen):
    assert f"{MARKUP}0 had no text." in seen["markup", 1200]["text"]
    assert "<script" not in page("markup") and "<img" not in page("markup")


def test_it_leads_with_accuracy_beside_its_baselines():
    test, lead = result(**CASES["ordinary"])[0]["test"], words(page("ordinary"))[:1400]
    low, high = test["interval"]
    assert f"{test['accuracy']:.1%} likely between {low:.1%} and {high:.1%}" in lead
    assert "Text alone, no links 61.2%" in lead and "Always the commonest class 34.5%" in lead
    assert re.search(r"of 500 unlabelled nodes .* Chosen on validation nodes .* Checked on test nodes", lead)


@pytest.mark.parametrize(
    ("case", "sentence"),
    [
        ("no labels", "Nothing was classified"),
        ("class names alone", "Not measured"),
        ("no test nodes", "the rule is unchecked"),
        ("no edges", "No links were given"),
        ("three nodes", "With so few test nodes"),
        ("three nodes", "at least 52 labelled validation nodes, and this run has 1"),
        ("1000 classes", "other classes"),
        ("ordinary", "explain cached 3.3 min unknown"),
    ],
)
def test_it_says_what_it_cannot_know(case, sentence):
    assert sentence in words(page(case))


def test_the_same_result_gives_the_same_page():
    assert render(*result(**CASES["1000 classes"])) == page("1000 classes")
