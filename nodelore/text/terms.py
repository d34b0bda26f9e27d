"""Finding a corpus's technical terms from its own statistics.

A text that is about a term repeats it, while filler such as "experimental results" comes once (Church and Gale's
burstiness). So terms are ranked by how many texts repeat them, among phrases that hold together and names.
"""

import heapq
import math
import re
import zlib
from collections.abc import Sequence

import polars as pl

from nodelore.text.stopwords import STOPWORDS

SAMPLE = 20_000  # texts that terms are counted in
CHARACTERS = 2_000  # of each text
LONGEST = 3  # words in a term
AROUND = 40  # characters on each side of an excerpt's term, less any broken word
TOKEN = r"\w+(?:[-'’./:@]+\w+)*[+#]*|\S"
WORD = r"^\p{L}[\p{L}\p{M}\d]{1,19}(?:-\p{L}{1,20}){0,2}[+#]{0,2}$"  # so no number, path, address or identifier
SINGULARS = [(r"(\w\w)ies$", "${1}y"), (r"trices$", "trix"), (r"(ss|sh|tch|x)es$", "${1}"), (r"(\w[^su\W])s$", "${1}")]


def term_budget(nodes: int) -> int:
    """How many terms a graph's glossary holds."""
    return max(16, min(nodes // 10, int(5 * math.sqrt(nodes))))


def find_terms(texts: Sequence[str], count: int) -> dict[str, str]:
    """The best `count` terms, best first, each with the words around one of its uses.

    Texts are taken in the order of their hashes. So row order does not matter, and one text changes few excerpts.
    """
    sample = heapq.nsmallest(SAMPLE, set(texts), key=lambda text: (zlib.crc32(text.encode()), text))
    best = candidates(words_of(sample), len(sample)).sort("score", "key", descending=[True, False]).head(count)
    return {term: excerpt(sample[text], term) for term, text in best.select("written", "text").iter_rows()}


def excerpt(text: str, term: str) -> str:
    line = " ".join(text[:CHARACTERS].split())
    use = re.search(rf"(?<!\w){re.escape(term)}(?!\w)\S*", line)
    if not use:
        return term
    start = line.rfind(" ", 0, use.start()) + 1
    before = f" {line[:start]}"[-AROUND:].partition(" ")[2]
    after = f"{line[use.end() :]} "[:AROUND].rpartition(" ")[0]
    return before + line[start : use.end()] + after


def words_of(texts: list[str]) -> pl.DataFrame:
    """One row a token. A sentence that many texts share, such as a licence or a footer, counts once."""
    sentence, written = pl.col("sentence"), pl.col("written")
    lower = written.str.to_lowercase()
    return (
        pl.DataFrame({"sentence": [text[:CHARACTERS] for text in texts]}, {"sentence": pl.String})
        .with_row_index("text")
        .with_columns(sentence.str.replace_all(r"[.!?:]\s", "\n").str.split("\n"))
        .explode("sentence")
        .unique("sentence", keep="first", maintain_order=True)
        .select("text", written=(sentence + " .").str.extract_all(TOKEN), titled=~sentence.str.contains(r" \p{Ll}{4}"))
        .explode("written")
        .with_columns(
            key=lower.str.replace_all("-", " ", literal=True),
            word=written.str.contains(WORD) & ~lower.is_in(list(STOPWORDS)),
            free=~pl.col("titled") & (written.shift(fill_value=".") != "."),  # a capital here is the writer's choice
        )
    )


def singular(phrase: pl.Expr) -> pl.Expr:
    for ending, replacement in SINGULARS:
        phrase = phrase.str.replace(ending, replacement)
    return phrase


def phrases(words: pl.DataFrame, size: int) -> pl.DataFrame:
    """Counts of every run of `size` words that at least two texts hold."""
    key, written, word = pl.col("key"), pl.col("written"), pl.col("word")
    runs = (
        words.with_columns(
            key=pl.concat_str([key.shift(-at) for at in range(size)], separator=" "),
            written=pl.concat_str([written.shift(-at) for at in range(size)], separator=" "),
            word=pl.all_horizontal(word.shift(-at, fill_value=False) for at in range(size)),
            opens=~word.shift(1, fill_value=False),
            closes=~word.shift(-size, fill_value=False),
        )
        .filter("word")
        .with_columns(key=singular(key))
        .filter(pl.len().over("key") > 1)
    )
    spellings = (
        runs.group_by("key", "written")
        .agg(free=pl.col("free").sum(), uses=pl.len(), text=pl.col("text").min())
        .sort("free", "uses", "written", descending=True)
        .unique("key", keep="first")
    )
    return (
        runs.group_by("key")
        .agg(
            uses=pl.len(),
            texts=pl.col("text").n_unique(),
            opens=pl.col("opens").mean(),
            closes=pl.col("closes").mean(),
            capitals=(written != written.str.to_lowercase()).filter("free").mean().fill_null(0),
        )
        .filter(pl.col("texts") > 1)
        .join(runs.group_by("key", "text").len().group_by("key").agg(repeats=(pl.col("len") > 1).sum()), "key")
        .join(spellings.select("key", "written", "text"), "key")
        .with_columns(size=size)
    )


def candidates(words: pl.DataFrame, total: int) -> pl.DataFrame:
    """The runs that look like terms, with a score."""
    table = pl.concat(phrases(words, size) for size in range(1, LONGEST + 1))
    key, written, texts, size = pl.col("key"), pl.col("written"), pl.col("texts"), pl.col("size")
    whole = (pl.col("opens") > 0.2) & (pl.col("closes") > 0.3)  # not mostly a piece of a longer phrase
    participle = written.str.contains(r"\b\p{Ll}{3,}[^e]ed$")
    table = table.filter(whole & ~participle).sort("uses", "written").unique("key", keep="last")

    # A small model makes up what an acronym stands for, so the spelt-out phrase takes its place.
    spelt_out = table.filter((size > 1) & (texts >= max(3, total // 1000)))["key"].str.replace_all(r"\B\w+| ", "")
    acronym = written.str.contains(r"^\p{Lu}+s?$") & key.is_in(spelt_out.implode())
    name = (pl.col("capitals") > 0.8) & (key.str.len_chars() >= 3) & ~acronym
    rare_word = (key.str.len_chars() >= 6) & (texts <= max(50, total // 200))
    weight = pl.when(size > 1).then(1.0).when(name).then(0.7).when(rare_word).then(0.05)
    return table.with_columns(score=weight * (pl.col("repeats") + 0.1 * texts)).drop_nulls("score")
