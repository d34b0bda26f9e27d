"""The task that runs any method's last step for a ranking task, and the form in which its vectors are stored."""

import pkgutil
from typing import Any

import numpy as np
from scipy import sparse

from nodelore.configs.compute import Compute
from nodelore.errors import StageError
from nodelore.models.contract import Arrays, Examples, Vectors
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.train import step_context
from nodelore.tasks.views import load_view

SPARSE = ("data", "indices", "indptr")
NO_EXAMPLES = {"queries": np.empty(0, int), "answers": np.empty((0, 1), int)}


def run(work: Work, module: str, settings: Any, compute: Compute, seed: int) -> Output:
    found = pkgutil.resolve_name(module)
    own = isinstance(found, type)  # a researcher's class, which has no settings and gets float32
    view = load_view(work, widen=own)
    names = work["classes"]["class"].to_list() if "classes" in work else None
    name_vectors = work["names"]["values"].astype(np.float32) if "names" in work else None
    examples = Examples(**work.get("examples") or NO_EXAMPLES, names=names, name_vectors=name_vectors)
    context = step_context(work, compute, seed)
    queries, answers = found().match(view, examples, context) if own else found(view, examples, settings, context)
    width, offered = np.shape(queries)[-1], len(names) if names else view.size
    if (np.shape(queries), np.shape(answers)) != ((view.size, width), (offered, width)):
        raise StageError(
            f"`match` must return vectors [{view.size}, D] and [{offered}, D], "
            f"not {np.shape(queries)} and {np.shape(answers)}."
        )
    files = {"queries.safetensors": _packed(queries)}
    files |= {} if answers is queries else {"answers.safetensors": _packed(answers)}
    return Output(files, {"caps": sorted(context.caps)})


def load_vectors(work: Work) -> tuple[Vectors, Vectors]:
    """A method's queries and answers."""
    queries = _unpacked(work["queries"])
    return queries, _unpacked(work["answers"]) if "answers" in work else queries


def _packed(vectors: Vectors) -> Arrays:
    if not sparse.issparse(vectors):
        return {"values": np.asarray(vectors, np.float32)}
    rows = sparse.csr_array(vectors)
    return {part: getattr(rows, part) for part in SPARSE} | {"shape": np.array(rows.shape)}


def _unpacked(arrays: Arrays) -> Vectors:
    if "values" in arrays:
        return arrays["values"]
    return sparse.csr_array(tuple(arrays[part] for part in SPARSE), tuple(arrays["shape"]))
