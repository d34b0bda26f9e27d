"""A glossary: each term is defined once, and a text is explained by the definitions of the terms that it holds."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import polars as pl

from nodelore.storage.schemas import SCHEMAS
from nodelore.text.stopwords import STOPWORDS
from nodelore.text.terms import singular

SHARD = 20_000  # texts matched at a time
CLAUSE = r"[,;] (?:and|but|by|each|including|often|so|such|typically|where|which|with)\b"
BLAND = {"set", "type", "kind", "form"}  # "a type of" says nothing


def glossary_of(terms: Iterable[str] = (), definitions: Iterable[str | None] = ()) -> pl.DataFrame:
    """The table of those terms that have a definition."""
    return pl.DataFrame({"term": list(terms), "definition": list(definitions)}, SCHEMAS["glossary"]).drop_nulls()


def opening(term: str, excerpt: str) -> str:
    """What a small model is given to finish. Without the excerpt, the library Cairo would be a city."""
    return f'Text: "...{excerpt}..."\nGlossary.\n{term[0].upper()}{term[1:]}: a'


def definition_in(term: str, rest: str) -> str | None:
    """The definition that `rest` makes of the opening: as many whole clauses as are sound, if any are."""
    text, own = " ".join(f"a{rest}".split()), set(stems_in(term))
    restated = re.match(r"an? ((?:\S+ ){1,4}?)(?:is|are|refers to) (?=an? |the )", text)
    if restated and own & set(stems_in(restated[1])):
        text = text[restated.end() :]
    versions = [f"{text[: clause.start()]}." for clause in re.finditer(CLAUSE, text)]
    versions += [text] if re.search(r"\.[\"”)]?$", text) else []
    return next((version for version in reversed(versions) if is_sound(version, own)), None)


def stems_in(text: str) -> list[str]:
    return [word.removesuffix("s")[:6] for word in re.findall(r"\w+", text.lower()) if word not in STOPWORDS]


def is_sound(text: str, own: set[str]) -> bool:
    """Whether it says something beyond the term's `own` words, with no loop, formula or open bracket."""
    words, counts = text.lower().split(), Counter(stems_in(text))
    runs = [tuple(words[at : at + 4]) for at in range(len(words) - 3)]
    loops = len(set(runs)) < len(runs) or any(count > 2 + (stem in own) for stem, count in counts.items())
    broken = re.search(r"[=*{}<>|\\�]|\.\.", text) or text.count("(") != text.count(")") or text.count('"') % 2
    return text.startswith(("a ", "an ", "the ")) and not loops and not broken and len(counts.keys() - own - BLAND) >= 2


def folded(texts: Sequence[str]) -> pl.Series:
    """Lower-case words with a space on both sides. Punctuation stays as a mark that no term crosses."""
    plain = pl.first().str.to_lowercase().str.replace_all(r"[-\s]{2,}|[\s\-&&[^ ]]", " ")
    marked = plain.str.replace_all(r"[^\w +#]+", " | ")
    return pl.Series(texts, dtype=pl.String).to_frame().select(" " + marked + " ").to_series()


@lru_cache(maxsize=4)
def forms_of(terms: tuple[str, ...]) -> tuple[dict[str, int], list[str]]:
    """Each term's row by its folded spellings, singular and plural; and each row's singular."""
    written = folded(terms).str.strip_chars()
    stems = pl.select(singular(pl.lit(written))).to_series().to_list()
    forms: dict[str, int] = {}
    for row, (key, stem) in enumerate(zip(written, stems, strict=True)):
        for form in (key, stem, f"{stem}s", f"{stem}es", re.sub("y$", "ies", re.sub("trix$", "trices", stem))):
            forms.setdefault(f" {form} ", row)
    return forms, [f" {stem} " for stem in stems]


def explain_with(glossary: pl.DataFrame, texts: Sequence[str], limit: int) -> list[str | None]:
    """For each text, the definitions of the first `limit` terms that it mentions, less those inside a longer one."""
    if glossary.is_empty():
        return [None] * len(texts)
    terms, definitions = glossary["term"].to_list(), glossary["definition"].to_list()
    forms, stems = forms_of(tuple(terms))
    explanations = []
    for start in range(0, len(texts), SHARD):
        shard = folded(texts[start : start + SHARD])
        if len(shard) > 16:
            matches = shard.str.extract_many(pl.Series(list(forms)).implode(), overlapping=True).to_list()
        else:  # building the automaton would take longer than the search
            matches = [[form for form in forms if form in text] for text in shard]
        for text, found in zip(shard, matches, strict=True):
            rows = dict.fromkeys(forms[form] for form in sorted(set(found), key=lambda form: (text.find(form), form)))
            whole = [row for row in rows if not any(row != other and stems[row] in stems[other] for other in rows)]
            explanations.append(" ".join(f"{terms[row]}: {definitions[row]}" for row in whole[:limit]) or None)
    return explanations
