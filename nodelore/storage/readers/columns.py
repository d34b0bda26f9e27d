"""Which column plays which role."""

from collections.abc import Collection
from typing import Any

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.readers.cells import as_text
from nodelore.storage.readers.names import BODIES, HEADINGS, TIERS, in_tier, plain
from nodelore.storage.readers.parts import PARTS
from nodelore.storage.readers.table import Table
from nodelore.storage.readers.wording import listing, quote

Columns = dict[str, Any]  # a role's column, or None; for "text", a list of columns
SHOWN = 30
SWAPPED = " If these are the links, give the table of nodes first."


def node_columns(table: Table, settings: DataSettings, has_edges: bool) -> Columns:
    """The columns that options name, then those with obvious names. An empty option turns a role off."""
    if settings.split and (settings.time or settings.group):
        raise InputError("--split gives the split, while --time and --group draw one. Give only one kind.")
    given = {role: getattr(settings, role) for role in ("id", "label", "split", "time", "group", "neighbours")}
    found: Columns = {role: named(table, name, role) if name else None for role, name in given.items()}
    text = list(dict.fromkeys(named(table, name, "text") for name in settings.text))
    found["id"] = found["id"] or _obvious(table, "id", {found["label"], found["group"], found["neighbours"]})
    if not found["id"]:
        raise _missing(table, "the node ids", "--id", "" if _has_text(table, text) else SWAPPED)
    if settings.coarse:
        coarse = _only(table, "label", matching(table, f"coarse_{found['label'] or 'label'}"))
        found["label"] = coarse or found["label"]
        if not coarse:
            table.note("there is no column coarse_label, so --coarse keeps the classes as they are.")
    if given["label"] is None and not found["label"]:
        found["label"] = _obvious(table, "label", {*found.values(), *text})
    if given["split"] is None and not (settings.time or settings.group):
        found["split"] = _obvious(table, "split", found.values()) or _holding_parts(table, found.values())
    if given["neighbours"] is None and not has_edges:
        found["neighbours"] = _obvious(table, "neighbours", found.values())
    if found["label"] in text:
        raise table.error(f"{quote(found['label'])} is both text and label, which gives the answer away. Drop one.")
    return {"id": found["id"], "text": text or _obvious_text(table, found)} | found


def edge_columns(table: Table, source: str | None, target: str | None) -> Columns:
    found = {role: name and named(table, name, role) for role, name in (("source", source), ("target", target))}
    for role in found:
        found[role] = found[role] or _obvious(table, role, found.values())
    names = table.frame.columns
    if len(names) == 2 or names[:2] == ["column 1", "column 2"]:  # nothing to choose from, or no header
        free = (name for name in names if name not in found.values())
        found = {role: name or next(free) for role, name in found.items()}
    if missing := [role for role, name in found.items() if not name]:
        raise _missing(table, f"each link's {' and '.join(missing)}", " and ".join(f"--{role}" for role in missing))
    if found["source"] == found["target"]:
        raise table.error(f"{quote(found['source'])} is both source and target. Name two columns.")
    return found


def describe(table: Table, columns: Columns) -> str:
    """The note that says what every column is used for."""
    roles = {role: names if isinstance(names, list) else [names] for role, names in columns.items() if names}
    used = ", ".join(f"{' + '.join(map(quote, names))} as {role}" for role, names in roles.items())
    ignored = [name for name in table.frame.columns if not any(name in names for names in roles.values())]
    return f"{table.name}: using {used}" + (f"; ignoring {listing(ignored, SHOWN)}." if ignored else ".")


def matching(table: Table, name: str) -> list[str]:
    """The columns of that name: exactly, or else but for case, spaces and punctuation."""
    names = table.frame.columns
    return [c for c in names if c.strip() == name.strip()] or [c for c in names if plain(c) == plain(name)]


def named(table: Table, name: str, role: str) -> str:
    if found := _only(table, role, matching(table, name)):
        return found
    columns = listing(table.frame.columns, SHOWN)
    hint = " To join several, repeat the option." if role == "text" and "," in name else ""
    raise table.error(f"there is no column {quote(name)} for the {role}. Pick one of {columns} with --{role}.{hint}")


def _obvious(table: Table, role: str, taken: Collection[str | None]) -> str | None:
    for tier in TIERS[role]:
        if found := _only(table, role, [c for c in table.frame.columns if c not in taken and in_tier(c, tier)]):
            return found
    return None


def _obvious_text(table: Table, found: Columns) -> list[str]:
    free = [name for name in table.frame.columns if name not in found.values()]
    if text := _only(table, "text", [name for name in free if plain(name) == "text"]):
        return [text]
    # Beside no label column, "subject" may well be the label.
    wanted = [word for word in HEADINGS + BODIES if word != "subject" or found["label"]]
    if texts := [name for word in wanted for name in free if plain(name) == word]:
        return texts
    like_links = table.frame.width > 1 and found["label"] in (None, "target")
    raise _missing(table, "the text", "--text", SWAPPED if like_links else "")


def _has_text(table: Table, text: list[str]) -> bool:
    return bool(text) or any(plain(name) in ("text", *HEADINGS, *BODIES) for name in table.frame.columns)


def _holding_parts(table: Table, taken: Collection[str | None]) -> str | None:
    """A column such as `subset`, if it says train and test."""
    for name in table.frame.columns:
        if name not in taken and plain(name) in ("set", "subset", "partition", "fold", "datasplit"):
            parts = {PARTS.get(plain(value)) for value in as_text(table.frame[name]).drop_nulls().unique()}
            if "train" in parts and None not in parts:
                return name
    return None


def _only(table: Table, role: str, candidates: list[str]) -> str | None:
    candidates = [name for name in candidates if name.strip() == role] or candidates  # "id" beside "_id"
    if len(candidates) > 1:
        fix = f"Pick one with --{role}" if len({name.strip() for name in candidates}) > 1 else "Rename all but one"
        raise table.error(f"the {role} could be any of {listing(map(str.strip, candidates), SHOWN)}. {fix}.")
    return candidates[0] if candidates else None


def _missing(table: Table, what: str, option: str, hint: str = "") -> InputError:
    columns = listing(table.frame.columns, SHOWN)
    return table.error(f"no column is named as holding {what}. Its columns are {columns}: choose with {option}.{hint}")
