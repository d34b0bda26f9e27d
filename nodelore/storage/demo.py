"""The demo's graph, built from the documentation of the installed SciPy."""

import importlib
import inspect
import re
import warnings

import polars as pl

SUBPACKAGES = (
    *("cluster.hierarchy", "cluster.vq", "fft", "integrate", "interpolate", "io", "linalg", "ndimage", "optimize"),
    *("signal", "signal.windows", "sparse", "sparse.csgraph", "sparse.linalg", "spatial", "spatial.distance"),
    *("special", "stats", "constants"),
)
WORDS = 40
MODULE_PATH = re.compile(r"\b(?:scipy|numpy|np)(?:\.\w+)*\.(?=\w)|\bscipy\b", re.IGNORECASE)
SECTION = re.compile(r"^\s*\w[\w ]*\n\s*-{3,}\s*$", re.MULTILINE)
SEE_ALSO = re.compile(r"See Also\n\s*-+\n(.*?)(?:\n\s*\w[\w ]*\n\s*-{3,}|\Z)", re.DOTALL)


def scipy_graph() -> tuple[pl.DataFrame, pl.DataFrame]:
    """Public functions and classes, labelled by subpackage and linked by their docstrings' cross-references."""
    docs = _docstrings()
    nodes = [{"id": name, "text": _opening(doc), "label": name.split(".")[0]} for name, doc in docs.items()]
    edges = [
        {"source": name, "target": target}
        for name, doc in docs.items()
        for target in sorted({_resolve(word, name, docs) for word in _mentions(doc)} - {"", name})
    ]
    return pl.DataFrame(nodes), pl.DataFrame(edges)


def _docstrings() -> dict[str, str]:
    docs, seen = {}, set()
    with warnings.catch_warnings(action="ignore"):  # some public names are deprecated
        for path in SUBPACKAGES:
            module = importlib.import_module(f"scipy.{path}")
            for name in sorted(module.__all__):
                member = getattr(module, name, None)
                if callable(member) and id(member) not in seen and _opening(doc := inspect.getdoc(member) or ""):
                    seen.add(id(member))
                    docs[f"{path}.{name}"] = doc
    return docs


def _opening(doc: str) -> str:
    """The words before the first section, without the module paths that would give the label away."""
    paragraphs = [part for part in SECTION.split(doc)[0].split("\n\n") if not re.match(r"\s*(\w+\(|\.\. )", part)]
    return " ".join(MODULE_PATH.sub("", " ".join(paragraphs)).split()[:WORDS])


def _mentions(doc: str) -> list[str]:
    listed = [line.split(" :")[0] for block in SEE_ALSO.findall(doc) for line in block.split("\n") if line[:1] != " "]
    return re.findall(r"[A-Za-z_][\w.]*\w", " ".join(listed)) + re.findall(r"(?<!`)`~?([\w.]+)`(?!`)", doc)


def _resolve(word: str, source: str, docs: dict[str, str]) -> str:
    options = word.removeprefix("scipy."), f"{source.rpartition('.')[0]}.{word}"
    return next((name for name in options if name in docs), "")
