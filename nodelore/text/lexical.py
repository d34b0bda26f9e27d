"""Lexical features: sublinear TF-IDF of a text's terms, and its LSA components."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise

import numpy as np
import polars as pl
from scipy import sparse

from nodelore.configs.methods import LexicalSettings
from nodelore.graph.parallel import slices
from nodelore.graph.products import product, single

CHARACTERS = 20_000  # read of each text
SAMPLE = 100_000  # texts that the vocabulary and basis are fitted on
COMMON = 16_384  # the commonest terms, which LSA reads
CHUNK = 1 << 14
OPENING = 12  # tokens that count as a text's title or name

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han
MARKS = r"!-/:-@\[-`{-~" + "\u00a1-\u00bf\u2000-\u206f\u3001-\u303f"
WORD = re.compile(rf"[^\s{MARKS}{UNSPACED}]+|[{UNSPACED}]")
TOKEN = re.compile(rf"{WORD.pattern}|[{MARKS}]")
UNSPACED_PAIR = re.compile(f"(?=([{UNSPACED}]{{2}}))")


@dataclass(frozen=True)
class Lexicon:
    vocabulary: pl.DataFrame  # term, idf; commonest first
    basis: np.ndarray  # float16 [the commonest terms, components]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary["term"].to_list())}


def fit(texts: list[str], settings: LexicalSettings, seed: int) -> Lexicon:
    random = np.random.default_rng(seed)
    if len(texts) > SAMPLE:
        texts = [texts[row] for row in random.choice(len(texts), SAMPLE, replace=False)]
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    counts = _counts(texts, lambda found: map(numbers.__getitem__, found), numbers)
    seen = pl.DataFrame({"term": list(numbers), "texts": np.bincount(counts.indices)}, {"term": str, "texts": int})
    # A term of one text links it to no other.
    shared = seen.with_row_index().filter(pl.col("texts") > 1).sort(-pl.col("texts"), "term").head(settings.terms)
    if shared.is_empty():  # methods still need a column
        return Lexicon(pl.DataFrame({"term": [""], "idf": np.ones(1, np.float32)}), np.zeros((1, 1), np.float16))
    idf = (1 + np.log((1 + len(texts)) / (1 + shared["texts"].to_numpy()))).astype(np.float32)
    words = _weighed(counts[:, shared["index"].to_numpy()], idf)
    basis = _singular_vectors(words[:, :COMMON], settings.components, random)
    return Lexicon(shared.select("term", idf=idf), basis.astype(np.float16))


def apply(lexicon: Lexicon, texts: list[str], precision: Callable = single) -> tuple[sparse.csr_array, np.ndarray]:
    """Unit TF-IDF rows [N, terms], and their projections [N, components]."""
    known = lexicon.columns
    counts = _counts(texts, lambda found: [known[term] for term in found if term in known], known)
    words = _weighed(counts, lexicon.vocabulary["idf"].to_numpy())
    used = np.unique(words.indices[words.indices < len(lexicon.basis)])
    common, basis = words[:, used], lexicon.basis[used].astype(np.float32)
    components = np.empty((len(texts), basis.shape[1]), precision(basis[:0]).dtype)
    for rows in slices(len(texts), CHUNK):
        components[rows] = precision(product(common[rows], basis))
    return words, components


def terms(text: str) -> list[str]:
    """A text's words, its pairs of unspaced characters, and its opening's pairs of tokens, punctuation included.

    The opening is usually a title or a name, where order and punctuation tell much: `-dev:`, `.pdf`, `Re:`.
    """
    text = text[:CHARACTERS].lower()
    opening = TOKEN.findall(text[: OPENING * 20])[:OPENING]
    pairs = [] if text.isascii() else UNSPACED_PAIR.findall(text)
    return WORD.findall(text) + pairs + [f"{first} {second}" for first, second in pairwise(["", *opening])]


def _counts(texts: list[str], number: Callable[[list[str]], Iterable[int]], known: Sized) -> sparse.csr_array:
    """How often each text has each term. `number` gives the columns of a text's terms, and may add to `known`."""
    columns, ends = array("i"), [0]
    for text in texts:
        columns.extend(number(terms(text)))
        ends.append(len(columns))
    counts = sparse.csr_array((np.ones(len(columns), np.float32), np.array(columns), ends), (len(texts), len(known)))
    counts.sum_duplicates()
    return counts


def _weighed(words: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    words.data = (1 + np.log(words.data)) * idf[words.indices]
    words.data /= np.repeat(np.sqrt(words.power(2).sum(axis=1)), np.diff(words.indptr))
    return words


def _singular_vectors(words: sparse.csr_array, rank: int, random: np.random.Generator) -> np.ndarray:
    """A basis of about the leading right singular space [terms, <= rank], by randomised subspace iteration."""
    transposed = words.T.tocsr()
    basis = product(transposed, random.standard_normal((words.shape[0], min(rank, *words.shape)), np.float32))
    for _ in range(2):
        basis = product(transposed, product(words, _orthonormal(basis)))
    return _orthonormal(basis)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span, strongest first; zero where the rank runs out. Quicker than QR."""
    precise = columns.astype(np.float64)
    values, vectors = np.linalg.eigh(precise.T @ precise)
    scales = np.where(values > values[-1] * 1e-10, values, np.inf) ** -0.5
    return columns @ (vectors * scales)[:, ::-1].astype(np.float32)
