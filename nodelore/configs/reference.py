"""The settings' reference page: `python -m nodelore.configs.reference > docs/settings.md`."""

import json
import sys
from itertools import groupby

from nodelore.configs.loader import MAX_DEPTH, PRESETS, preset_names, walk
from nodelore.configs.settings import Settings

INTRODUCTION = f"""# Settings

Settings lie in layers, each over the last: the preset, a `--config` file, the named options, and
`--set section.key=value`. In Python, `settings={{"section.key": value}}` is `--set`. A value is YAML: `null`, `true`,
`[a, b]`. An unknown name is refused, with the nearest known one.

A config file has the sections below as nested YAML, and its relative paths start from its own folder. It may be up to
1 MiB and {MAX_DEPTH} levels deep, without aliases. Every output folder has a `config.yaml` that repeats its run.
A graph that you name beside a config file replaces the file's whole graph, so give its links too.

A cap named `*_per_node` allows that much work for each of the first 4,096 nodes, and grows as the square root of the
node count beyond them. `python -m nodelore.configs.reference` writes this page from the code.
"""


def reference() -> str:
    lines = [INTRODUCTION, "## Presets", "", "| preset | purpose |", "|---|---|"]
    for name in preset_names():
        purpose = (PRESETS / f"{name}.yaml").read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
        lines.append(f"| `{name}` | {purpose} |")
    for section, members in groupby(walk(Settings), lambda entry: "." in entry[0] and entry[0].partition(".")[0]):
        lines += ["", f"## {section or 'General'}", "", "| setting | default | meaning |", "|---|---|---|"]
        for name, field in members:
            lines.append(f"| `{name}` | `{json.dumps(Settings().section(name))}` | {field.metadata['description']} |")
    return "\n".join(lines)


if __name__ == "__main__":
    sys.stdout.buffer.write(f"{reference()}\n".encode())
