"""A glossary: each term is defined once, and a text is explained by the definitions of the terms that it holds."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from nodelore.storage.schemas import SCHEMAS

SHARD = 20_000  # texts matched at a time


def glossary_of(terms: Iterable[str] = (), definitions: Iterable[str | None] = ()) -> pl.DataFrame:
    """The table of those terms that have a definition."""
    return pl.DataFrame({"term": list(terms), "definition": list(definitions)}, SCHEMAS["glossary"]).drop_nulls()


def opening(term: str) -> str:
    """What a small model is given to finish."""
    return f"Glossary of technical terms\n\n{term[0].upper()}{term[1:]}:"


def definition_in(term: str, text: str) -> str | None:
    """The text as a definition, unless it is cut off, loops or says nothing."""
    text = " ".join(text.split())
    words = re.findall(r"\w+", text.lower())
    triples = list(zip(words, words[1:], words[2:], strict=False))
    if not text.endswith(".") or len(set(words) - set(term.lower().split())) < 3 or len(set(triples)) < len(triples):
        return None
    return text


def folded(texts: pl.Series) -> pl.Series:
    """Lower-case words with a space on both sides. Punctuation stays as a mark that no term crosses."""
    plain = texts.str.to_lowercase().str.replace_all(r"[-\s]{2,}|[-\t\n\r]", " ")
    return " " + plain.str.replace_all(r"[^\w +#]+", " | ") + " "


def explain_with(glossary: pl.DataFrame, texts: Sequence[str], limit: int) -> list[str | None]:
    """For each text, the definitions of the first `limit` terms that it mentions, in the singular or the plural."""
    entries = {}
    for key, (term, definition) in zip(folded(glossary["term"]), glossary.iter_rows(), strict=True):
        stem = re.sub(r"(?<=\w\w)ies $", "y ", key) if key.endswith("ies ") else re.sub(r"(?<=\w[^isu])s $", " ", key)
        plural = stem[:-2] + "ies " if stem.endswith("y ") else stem[:-1] + "s "
        entries |= dict.fromkeys((key, stem, plural), (stem, f"{term}: {definition}"))
    if not entries:
        return [None] * len(texts)
    forms = pl.Series(list(entries)).implode()
    explanations = []
    for start in range(0, len(texts), SHARD):
        shard = folded(pl.Series(texts[start : start + SHARD], dtype=pl.String))
        for matches in shard.str.extract_many(forms, overlapping=True).to_list():
            found = dict(entries[form] for form in matches)
            whole = [entry for stem, entry in found.items() if not any(stem in other != stem for other in found)]
            explanations.append(" ".join(whole[:limit]) or None)
    return explanations
