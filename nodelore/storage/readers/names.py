"""The column names that are found without an option."""

import re

from nodelore.configs.data import DataSettings

# For each role, tiers of names: a later tier counts only if no earlier one is there. Compared through `plain`.
TIERS = {
    "id": ["id", "nodeid node key uid uuid identifier asin sku pmid doi", "*id", "name url number slug"],
    "label": ["label", "labels class classname category categories topic target y"],
    "split": ["split"],
    "neighbours": ["neighbours neighbors neighbour neighbor neighbourids neighborids"],
    "source": ["source", "src from sourceid srcid fromid fromnodeid sourcenode fromnode citing startid node1 id1 u"],
    "target": ["target", "dst to dest destination tgt targetid dstid toid tonodeid targetnode tonode cited endid"],
}
TIERS["target"][1] += " node2 id2 v"
HEADINGS = ["title", "headline", "name", "subject"]
BODIES = ["abstract", "summary", "description", "body", "content", "contents", "rawtext", "fulltext", "message"]
KNOWN = {"text", "reply", *HEADINGS, *BODIES, *" ".join(tier for tiers in TIERS.values() for tier in tiers).split()}


def plain(name: str) -> str:
    """A name without its case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold() or name.strip()


def in_tier(name: str, tier: str) -> bool:
    if tier == "*id":  # paper_id, Ticket ID and paperId, but not paid
        return bool(re.search(r"[\W_][iI][dD]$|[a-z]I[dD]$", name))
    return plain(name) in tier.split()


def expected_names(settings: DataSettings) -> set[str]:
    """The names by which a header row is recognised."""
    given = [*settings.text, settings.time, settings.group, *(getattr(settings, role) for role in TIERS)]
    return KNOWN | {plain(name) for name in given if name}
