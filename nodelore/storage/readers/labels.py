"""The label column. Every choice and refusal rests on rows outside the test part, so test labels decide nothing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.storage.readers.cells import as_lists, as_text, is_list
from nodelore.storage.readers.table import Table
from nodelore.storage.readers.wording import count, listing, quote

PLACEHOLDERS = {
    *("null", "\\n", "none", "nil", "nan", "na", "n/a", "#n/a", "<na>", "n.a.", "-", "--", "–", "—", "?"),
    *("uncategorized", "uncategorised", "unlabeled", "unlabelled", "unclassified", "unassigned", "unknown"),
    *("undefined", "missing", "tbd", "(blank)", "(none)", "(null)", "not set", "no label"),
}
PLACEHOLDER_SHARE = 0.05
ITEM = r"""(?:'[^']*'|"[^"]*"|-?\d+)"""
WRITTEN_LIST = re.compile(rf"\[\s*(?:{ITEM}(?:[\s,]+{ITEM})*)?\s*\]")  # as pandas writes a list to CSV


def read_labels(table: Table, column: str, tested: pl.Series, settings: DataSettings) -> pl.Series:
    """Each row's class name, or null. `tested` marks the rows of the test part."""
    cells = table.frame[column]
    if is_list(cells):
        lengths = as_lists(cells).list.drop_nulls().list.len()
        cells = as_text(cells, ", ")
        listed = set(cells.filter((lengths > 1) & ~tested))
    else:
        cells = as_text(cells)
        written = {cell: _items(cell) for cell in cells.filter(cells.str.starts_with("[")).unique()}
        lists = {cell: items for cell, items in written.items() if items is not None}
        listed = {", ".join(lists[cell]) for cell in cells.filter(~tested).unique() if len(lists.get(cell, ())) > 1}
        cells = cells.replace({cell: ", ".join(items) or None for cell, items in lists.items()})
    cells = _without_placeholders(table, cells, tested, settings)
    if settings.positive:
        return _one_tag(table, cells, tested, settings.positive)
    seen = _tally(cells.filter(~tested))
    if not settings.whole_labels:
        _check_single(table, cells, seen, listed, settings)
    _check_variety(table, column, seen, int((~tested).sum()), settings)
    return _merged(table, cells, seen, settings.classes)


def as_classes(labels: pl.Series, classes: Iterable[str], settings: DataSettings) -> pl.Series:
    """Later labels, read as those were that a model learned its `classes` from. One of a new class stays as it is."""
    known = dict.fromkeys([*PLACEHOLDERS, *map(fold, settings.unlabelled)]) | {fold(name): name for name in classes}

    def spelled(cell: str) -> str | None:
        cell = cell if (items := _items(cell)) is None else ", ".join(items)
        return known.get(fold(cell), _tagged(cell, settings.positive) if settings.positive else cell) if cell else None

    return labels.replace({cell: spelled(cell) for cell in _tally(labels)})


def fold(label: str) -> str:
    """What near-duplicates have in common: they differ by case, by spaces, or as 3 does from 3.0."""
    folded = " ".join(unicodedata.normalize("NFC", label).casefold().split())
    return re.sub(r"^(-?\d+)\.0$", r"\1", folded)


def _tally(cells: pl.Series) -> Counter[str]:
    counts = cells.drop_nulls().alias("cell").to_frame().group_by("cell", maintain_order=True).len()
    return Counter(dict(counts.iter_rows()))


def _items(cell: str) -> list[str] | None:
    return [item.strip("'\"") for item in re.findall(ITEM, cell)] if WRITTEN_LIST.fullmatch(cell) else None


def _tags(cell: str) -> set[str]:
    return {fold(part) for part in re.split("[,;|]", cell)} - {""}


def _tagged(cell: str, tag: str) -> str:
    return tag if fold(tag) in {fold(cell), *_tags(cell)} else f"not {tag}"


def _without_placeholders(table: Table, cells: pl.Series, tested: pl.Series, settings: DataSettings) -> pl.Series:
    declared = set(map(fold, settings.unlabelled))
    suspected = PLACEHOLDERS - declared - set(map(fold, [*settings.classes, settings.positive or ""]))
    blank = {cell: rows for cell, rows in _tally(cells).items() if fold(cell) in declared or fold(cell) in suspected}
    outside = cells.filter(~tested)
    doubtful = _tally(outside.filter(outside.is_in([cell for cell in blank if fold(cell) in suspected])))
    if doubtful.total() > PLACEHOLDER_SHARE * len(outside) and not settings.classes:
        name = quote(doubtful.most_common(1)[0][0])
        raise table.error(
            f"{doubtful.total() / len(outside):.0%} of rows have the label {listing(doubtful)}, which looks like a "
            f"placeholder. If it means no label, add --unlabelled {name}. If it is a class, name it in --classes."
        )
    if not blank:
        return cells
    table.note(f"read the label {listing(blank)} as no label, on {count(sum(blank.values()), 'row')}.")
    return cells.replace(dict.fromkeys(blank))


def _one_tag(table: Table, cells: pl.Series, tested: pl.Series, tag: str) -> pl.Series:
    names = {cell: _tagged(cell, tag) for cell in _tally(cells)}
    labels = cells.replace(names)
    seen = _tally(labels.filter(~tested))
    if not seen[tag]:
        tags = Counter(tag for cell in _tally(cells.filter(~tested)) for tag in sorted(_tags(cell)))
        common = listing((tag for tag, _ in tags.most_common()), 10)
        raise table.error(f"no row to learn from has the tag {quote(tag)}. Give --positive one of: {common}.")
    if len(seen) == 1:
        raise table.error(f"every labelled row has the tag {quote(tag)}. Give --positive a tag that some rows lack.")
    table.note(f"learning {quote(tag)}, on {count(int((labels == tag).sum()), 'row')}, against all other labels.")
    return labels


def _check_variety(table: Table, column: str, seen: Counter[str], rows: int, settings: DataSettings) -> None:
    classes = set(map(fold, seen))
    if len(classes) == 1:
        raise table.error(
            f"{quote(column)} has only one class to learn from, {listing(seen, 1)}. "
            "Label some nodes of another class, or pick another column with --label."
        )
    # One example of each class among many unlabelled nodes is fine.
    if len(classes) > 0.9 * seen.total() > 0.45 * rows and not classes <= set(map(fold, settings.classes)):
        raise table.error(
            f"{quote(column)} has {len(classes):,} different labels on {count(seen.total(), 'row')} ({listing(seen)}), "
            "so it is unique to each row, like an id. Pick another column with --label, or list the --classes."
        )
    if len(classes) > settings.max_classes:
        raise table.error(
            f"{quote(column)} has {len(classes):,} classes, over the limit of {settings.max_classes:,}. "
            "Pick another column with --label, or raise the limit with --set data.max_classes=N."
        )


def _check_single(table: Table, cells: pl.Series, seen: Counter[str], listed: set[str], settings: DataSettings) -> None:
    """Refuse lists, and cells whose every part also occurs elsewhere. "Patio, Lawn & Garden" is one label."""
    tags = {fold(cell): _tags(cell) for cell in seen}
    uses = Counter(tag for found in tags.values() for tag in found)
    joined = {key for key, found in tags.items() if len(found) > 1 and all(uses[tag] > 1 for tag in found)}
    joined -= set(map(fold, settings.classes))
    if several := [cell for cell in seen if cell in listed or fold(cell) in joined]:
        raise table.error(
            f"some cells hold several labels, first on row {table.number(cells.is_in(several).arg_true()[0])}: "
            f"{listing(several)}. nodelore gives each node one. Learn one tag with --positive TAG, "
            "or keep each cell as one class with --set data.whole_labels=true."
        )


def _merged(table: Table, cells: pl.Series, seen: Counter[str], classes: tuple[str, ...]) -> pl.Series:
    """Near-duplicates take the spelling in --classes, or else the commonest outside the test part."""
    spellings = defaultdict(list)
    for cell in sorted(_tally(cells), key=lambda cell: (-seen[cell], cell)):
        spellings[fold(cell)].append(cell)
    declared = {fold(name): name for name in classes}
    chosen = {key: declared.get(key, found[0]) for key, found in spellings.items()}
    changes = {cell: chosen[key] for key, found in spellings.items() for cell in found if cell != chosen[key]}
    if changes:
        shown = ", ".join(f"{quote(old)} into {quote(new)}" for old, new in list(changes.items())[:5])
        table.note(f"merged {count(len(changes), 'label')} differing only by case or spaces: {shown}.")
    if len(classes) > 1 and (others := [name for key, name in chosen.items() if key not in declared]):
        table.note(f"kept {count(len(others), 'label')} that --classes does not name: {listing(others)}.")
    return cells.replace(changes)
