"""Finding a method by name: one of nodelore's, or a researcher's own as `package.module:Class`."""

import ast
import hashlib
import importlib
import importlib.util
import pkgutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from nodelore.errors import InputError
from nodelore.models.contract import Method
from nodelore.models.own import OwnMethod, as_step
from nodelore.models.registry import METHODS

INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")] + [Path(__file__).parents[1]]


def find_method(name: str, folders: Iterable[str] = ()) -> Method:
    """For an outside name, this imports its module, looking in `folders` too."""
    if name in METHODS:
        return METHODS[name]
    if ":" not in name:
        raise InputError(
            f"There is no method {name!r}. Choose from {', '.join(METHODS)}, or name a class as module:Class."
        )
    if name.startswith("__main__:"):
        raise InputError(f"{name}: runs take place in another process, so put the class in a module of its own.")
    sys.path += [folder for folder in folders if folder not in sys.path]
    importlib.invalidate_caches()
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(f"The method {name} cannot be imported: {type(error).__name__}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, OwnMethod)):
        raise InputError(f"{name} must be a subclass of nodelore.Method.")
    return found.declaration(name)


def load_step(module: str) -> Any:
    """What has a Step's `fit` and `apply`."""
    return as_step(pkgutil.resolve_name(module)) if ":" in module else importlib.import_module(module)


def file_name(method: str) -> str:
    return method.replace(":", ".")


def source_hash(method: str) -> str:
    """For an outside method, a hash of its module, of its package, and of the uninstalled modules that they import."""
    if method in METHODS:
        return ""
    module = method.partition(":")[0]
    pending = {*_sources(module), *_sources(module.partition(".")[0])}
    contents: dict[Path, bytes] = {}
    while pending:
        path = pending.pop()
        contents[path] = path.read_bytes()
        imported = (source for name in _imports(contents[path]) for source in _sources(name, own_only=True))
        pending |= set(imported) - contents.keys()
    return hashlib.sha256(b"\0".join(sorted(contents.values()))).hexdigest()


def _sources(module: str, own_only: bool = False) -> list[Path]:
    """A module's file, or all of a package's."""
    with suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(module):
            roots = [Path(root) for root in spec.submodule_search_locations or [spec.origin or ""]]
            roots = [root for root in roots if not (own_only and any(map(root.is_relative_to, INSTALLED)))]
            return [
                path
                for root in roots
                for path in (
                    [root] if root.suffix == ".py" else root.rglob("*.py") if spec.submodule_search_locations else []
                )
            ]
    return []


def _imports(source: bytes) -> Iterator[str]:
    """The top-level names that a file imports."""
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
