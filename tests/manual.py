"""The manual's own examples, for tests to run."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def example(page):
    """A page's first block of Python."""
    return re.search(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)[1]


OWN_METHOD = example("docs/comparing.md")
