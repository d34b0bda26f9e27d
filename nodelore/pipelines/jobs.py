"""Job files: config files that `serve` runs on a schedule, or on request."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from nodelore.configs.compute import find_compute
from nodelore.configs.job import COMMANDS, JobSettings
from nodelore.configs.loader import load_settings
from nodelore.configs.settings import Settings
from nodelore.errors import InputError
from nodelore.pipelines.form import Form
from nodelore.storage.home import home
from nodelore.storage.output_folder import check_folder
from nodelore.storage.runs import Run
from nodelore.tasks.walk.choices import method_names
from nodelore.tasks.walk.undertaking import new_run


class JobForm(Form):
    file: str
    """The job file. It is read again for every run."""
    refit: bool = False
    """This once, fit the glossary, lexical basis, index and thresholds anew."""

    def fresh(self) -> Run:
        settings = read_job(Path(self.file))
        if self.refit:
            settings = replace(settings, job=replace(settings.job, refit=True))
        return new_run(COMMANDS[settings.job.action], settings, None)


def read_job(file: Path) -> Settings:
    """Its output folder is always named, so that each run carries over from the last."""
    try:
        if not file.is_file():
            raise InputError("there is no such job file.")
        settings = load_settings(file)
    except (ValueError, OSError) as error:
        raise _about(file, error) from None
    if not settings.data.nodes and not settings.data.dataset:
        raise InputError(f"{file} names no graph. Give it data.nodes, or data.dataset.")
    return replace(settings, job=replace(settings.job, out=settings.job.out or str(home() / "outputs" / file.stem)))


def checked_jobs(paths: Sequence[str | Path]) -> dict[Path, JobSettings]:
    """The jobs in these files and folders. All is checked but their data, which may not be there yet."""
    jobs = {}
    for file in _files(Path(path).expanduser().absolute() for path in paths):
        settings = read_job(file)
        if re.search("[%&<>]", file.stem):
            raise InputError(f"{file}: a job is named after its file, and Prefect takes no %, &, < or >. Rename it.")
        try:
            method_names(settings)
            find_compute(settings.device, settings.precision, settings.threads)
            check_folder(Path(str(settings.job.out)), COMMANDS[settings.job.action])
        except InputError as error:
            raise _about(file, error) from None
        jobs[file] = settings.job
    check_apart(jobs)
    return jobs


def check_apart(jobs: dict[Path, JobSettings]) -> None:
    names: dict[str, Path] = {}
    folders: dict[Path, Path] = {}
    for file, job in jobs.items():
        if (other := names.setdefault(file.stem, file)) != file:
            raise InputError(f"{other} and {file} are both the job {file.stem!r}. Rename one.")
        if (other := folders.setdefault(Path(str(job.out)).resolve(), file)) != file:
            raise InputError(f"{other} and {file} both write to {job.out}. Give each its own job.out.")


def _files(paths: Iterable[Path]) -> Iterable[Path]:
    for path in paths:
        yield from sorted([*path.glob("*.yaml"), *path.glob("*.yml")]) if path.is_dir() else [path]


def _about(file: Path, error: Exception) -> InputError:
    return InputError(str(error) if str(error).startswith(str(file)) else f"{file}: {error}")
