"""The manual's own examples, for tests to run."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```|(?<=\n\n)((?: {4}[^\n]*\n)+)", re.DOTALL | re.MULTILINE)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    """Each block's language and code. An indented block, as the commands behind figures are, has the language None."""
    return [(None, match[3]) if match[3] else (match[1] or "sh", match[2]) for match in BLOCK.finditer(text_of(page))]


def commands(code):
    """The words of each line that calls nodelore, python or make."""
    lines = map(str.strip, code.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True) for line in lines if re.match(r"(nodelore|python|make) ", line)]


def example(page):
    """A page's first block of Python."""
    return next(code for language, code in blocks(page) if language == "python")


OWN_METHOD = example("docs/comparing.md")
