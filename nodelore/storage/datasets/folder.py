"""A benchmark's files, loose or zipped. Zips are read in place, so no name inside one is ever written to disk."""

import zipfile
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.readers.unpacking import check_unpacked, unpacked


class Folder(ExitStack):
    def __init__(self, path: Path, settings: DataSettings) -> None:
        super().__init__()
        self.path, self.settings, self.last_read = path, settings, str(path)
        self.names: dict[str, Path | tuple[zipfile.ZipFile, zipfile.ZipInfo]] = {}
        for file in files_under(path):
            self.names[file.relative_to(path).as_posix()] = file
            if file.suffix == ".zip":
                self._open_zip(file)

    def read(self, ending: str) -> bytes:
        """The file whose path ends so, at any depth, gzipped or not."""
        self.last_read = name = ending if ending in self.names else self._find(ending)
        place = self.names[name]
        if isinstance(place, Path):
            return unpacked(name, place.read_bytes(), self.settings)
        archive, member = place
        check_unpacked(name, member.compress_size, member.file_size, self.settings)
        with archive.open(member) as stream:
            return unpacked(name, stream.read(member.file_size), self.settings)

    def text(self, ending: str) -> str:
        """Several of the published files hold a few bytes that are not UTF-8."""
        return self.read(ending).decode(errors="replace").replace("\r\n", "\n")

    def rows(self, ending: str) -> list[list[str]]:
        """A tab-separated file without quoting."""
        return [line.strip().split("\t") for line in self.text(ending).split("\n") if line.strip()]

    def table(self, ending: str) -> pl.DataFrame:
        """A CSV file with a header, as strings."""
        return pl.read_csv(self.read(ending), infer_schema=False, encoding="utf8-lossy")

    def _find(self, ending: str) -> str:
        found = [name for name in self.names if f"/{name}".removesuffix(".gz").endswith(f"/{ending}")]
        if not found:
            raise InputError(f"{self.path} holds no {ending}. Give --data-dir the folder with the publisher's files.")
        return min(found, key=len)

    def _open_zip(self, file: Path) -> None:
        try:
            archive = self.enter_context(zipfile.ZipFile(file))
        except zipfile.BadZipFile:
            raise InputError(f"{file} is not a whole zip file. Delete it, and fetch it again.") from None
        prefix = file.relative_to(self.path).as_posix()
        self.names |= {f"{prefix}/{m.filename}": (archive, m) for m in archive.infolist() if not m.is_dir()}


def files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        raise InputError(f"{path}: no such folder. Give --data-dir the folder with the publisher's files.")
    return sorted(file for file in path.rglob("*") if file.is_file())
