"""A table as read, which can say where in the user's files each of its rows is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError


@dataclass(frozen=True)
class Request:
    """What a reader needs to know, beyond a file's bytes."""

    settings: DataSettings = field(default_factory=DataSettings)
    is_id: Callable[[str], bool] | None = None  # given for links, which may come without a header

    @property
    def wants_links(self) -> bool:
        return self.is_id is not None


@dataclass
class Table:
    name: str
    frame: pl.DataFrame
    numbers: Sequence[int] | pl.Series | None = None  # of rows, as a spreadsheet shows them; by default from 1
    notes: list[str] = field(default_factory=list)
    shards: Sequence["Table"] = ()

    def number(self, row: int) -> str:
        for shard in self.shards:
            if row < shard.frame.height:
                return f"{shard.number(row)} of {shard.name}"
            row -= shard.frame.height
        return str(row + 1 if self.numbers is None else self.numbers[row])

    def note(self, sentence: str) -> None:
        self.notes.append(f"{self.name}: {sentence}")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.name}: {message}")

    def keep(self, wanted: pl.Series) -> None:
        """Leave out the other rows, without renumbering these."""
        if not wanted.all():
            numbers = pl.int_range(1, len(wanted) + 1, eager=True) if self.numbers is None else pl.Series(self.numbers)
            self.frame, self.numbers = self.frame.filter(wanted), numbers.filter(wanted)
