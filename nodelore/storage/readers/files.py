"""From a path, folder, glob or URL to the files that it names."""

import glob
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

import fsspec

from nodelore.errors import InputError
from nodelore.storage.formats import key_of

PACKED = (".gz", ".bz2", ".xz")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", ".arrow", ".feather", ".json", ".jsonl", ".ndjson")
SHARD_SUFFIXES = (*SUFFIXES, ".xlsx", ".edges", ".edgelist", "")  # Spark and Hadoop write shards without one
NOT_DATA = re.compile(r"(^|/)([._]|~\$)|(^|/)(readme|licen[cs]e)[^/]*$", re.IGNORECASE)


@dataclass(frozen=True)
class File:
    fs: Any
    path: str
    name: str  # as messages show it
    partition: dict[str, str] = field(default_factory=dict)  # columns that folders such as `split=train/` stand for

    @property
    def suffix(self) -> str:
        """The ending that names the format: `.csv` for `nodes.CSV.gz`."""
        path = PurePosixPath(self.name.lower())
        return (path.with_suffix("") if path.suffix in PACKED else path).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        streamed = {"block_size": 0} if "http" in self.fs.protocol else {}  # not every server can seek
        with _reaching(self.name), self.fs.open(self.path, "rb", **streamed) as stream:
            yield stream


def shown(source: str) -> str:
    """A source without the password or the signed query that a URL may hold."""
    return re.sub(r"(?<=://)[^/]*@|\?[^/]*=.*", "", source) if "://" in source else source


def short_name(source: str) -> str:
    return re.split(r"[/\\]", shown(source).rstrip("/\\"))[-1] or shown(source)


def find_files(source: str) -> list[File]:
    """The file, or the shards in natural order: `part-2` comes before `part-10`."""
    with _reaching(shown(source)):
        fs, path = fsspec.url_to_fs(source)
        if "http" in fs.protocol or fs.isfile(path):
            return [File(fs, path, short_name(source))]
        if fs.isdir(path):
            root, paths = path, fs.find(path)
        elif glob.has_magic(path):
            root, paths = re.split(r"[*?[]", path)[0].rpartition("/")[0], filter(fs.isfile, fs.glob(path))
        elif fs.exists(path):
            raise InputError(f"{shown(source)} is a pipe or a device. Save its content to a file first.")
        else:
            raise FileNotFoundError
        names = {found: found.removeprefix(root).lstrip("/") for found in paths}
    files = [File(fs, found, name, _partition(name)) for found, name in names.items() if not NOT_DATA.search(name)]
    files = [file for file in files if root != path or file.suffix in SHARD_SUFFIXES]
    if not files:
        raise InputError(f"{shown(source)}: no table is there. Name a CSV, TSV, Parquet, JSON or xlsx file.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))


def fingerprint(source: str) -> str:
    """A hash of all that decides how the source is read. Renaming or touching a file does not change it."""
    parts = []
    for file in find_files(source):
        digest = hashlib.sha256()
        with file.open() as stream:
            while block := stream.read(2**22):
                digest.update(block)
        parts.append([file.suffix, file.partition, digest.hexdigest()])
    return key_of(parts)


def _partition(name: str) -> dict[str, str]:
    pairs = re.findall(r"([^/=]+)=([^/]*)/", name)
    return {key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}


@contextmanager
def _reaching(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the path.") from None
    except Exception as error:  # each file system raises its own kinds
        cause = re.sub(r"\w+://\S+", lambda url: shown(url[0]), str(getattr(error, "strerror", None) or error))
        raise InputError(f"{name} cannot be read: {cause}. Check the path, and your access to it.") from None
