"""The `store` commands."""

from typing import Annotated, Any

from cyclopts import App, Parameter

from nodelore.cli import printing
from nodelore.cli.app import app
from nodelore.cli.options import Json

store = App(name="store", help="Show, check and shrink the store of cached work.", help_epilogue="", sort_key=12)
app.command(store)


@store.command
def ls(*, json: Json = False) -> None:
    """Show the store's size, by stage and by kind of cached item."""
    from nodelore.storage import upkeep

    printing.show(upkeep.contents(), json, _contents)


@store.command
def verify(*, repair: bool = False, json: Json = False) -> None:
    """Check every file against its hash. The exit status is 1 if damage remains.

    Parameters
    ----------
    repair
        Remove what is damaged. The next run that needs it computes it again.
    """
    from nodelore.storage import upkeep

    found = upkeep.verify(repair)
    printing.show(found, json, _damage)
    if found["damaged"] and not repair:
        raise SystemExit(1)


@store.command
def gc(
    *,
    everything: Annotated[bool, Parameter(name="--all")] = False,
    replies: bool = False,
    dry_run: bool = False,
    json: Json = False,
) -> None:
    """Free the space that no running or resumable run needs, nor any output folder's last run.

    Parameters
    ----------
    everything
        Keep only what running runs need. Output folders are never touched.
    replies
        Also remove an endpoint's replies, which were paid for.
    dry_run
        Remove nothing, and say what would go.
    """
    from nodelore.storage import upkeep

    printing.show(upkeep.collect(everything, replies, dry_run), json, _freed)


def _contents(found: dict[str, Any]) -> None:
    rows = ((part["kind"], part["name"], part["files"], printing.size(part["bytes"])) for part in found["parts"])
    printing.table(["kind", "name", "files", "size"], rows)
    total, spare = printing.size(found["bytes"]), printing.size(found["spare_bytes"])
    printing.line(f"{found['store']} holds {total}, of which `nodelore store gc` would free {spare}.")


def _damage(found: dict[str, Any]) -> None:
    for entry in found["damaged"]:
        printing.line(f"{entry['path']}: {entry['damage']}")
    count = len(found["damaged"])
    outcome = f"{count:,} damaged, " + ("and removed" if found["repaired"] else "which --repair removes")
    printing.line(f"Checked {found['files']:,} files: {outcome if count else 'no damage'}.", "bold")


def _freed(found: dict[str, Any]) -> None:
    verb = "Would free" if found["dry_run"] else "Freed"
    printing.line(f"{verb} {printing.size(found['freed_bytes'])} in {found['files']:,} files of {found['store']}.")
