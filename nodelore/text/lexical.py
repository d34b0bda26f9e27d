"""Lexical features: sublinear TF-IDF of a text's terms, and its LSA components."""

import re
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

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
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(set(terms(text)))
    # A term of one text links it to no other. A corpus that shares none still needs a column.
    shared = sorted((-count, term) for term, count in counts.items() if count > 1)[: settings.terms] or [(-1, "")]
    idf = 1 + np.log((1 + len(texts)) / (1 - np.array([negated for negated, _ in shared])))
    vocabulary = pl.DataFrame({"term": [term for _, term in shared], "idf": idf.astype(np.float32)})
    words = _weigh(Lexicon(vocabulary, np.empty(0)), texts)
    return Lexicon(vocabulary, _singular_vectors(words[:, :COMMON], settings.components, random).astype(np.float16))


def apply(lexicon: Lexicon, texts: list[str], precision: Callable = single) -> tuple[sparse.csr_array, np.ndarray]:
    """Unit TF-IDF rows [N, terms], and their projections [N, components]."""
    words = _weigh(lexicon, texts)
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


def _weigh(lexicon: Lexicon, texts: list[str]) -> sparse.csr_array:
    known, columns, ends = lexicon.columns, array("i"), [0]
    for text in texts:
        columns.extend([known[term] for term in terms(text) if term in known])
        ends.append(len(columns))
    words = sparse.csr_array((np.ones(len(columns), np.float32), np.array(columns), ends), (len(texts), len(known)))
    words.sum_duplicates()
    words.data = (1 + np.log(words.data)) * lexicon.vocabulary["idf"].to_numpy()[words.indices]
    words.data /= np.repeat(np.sqrt(words.power(2).sum(axis=1)), np.diff(words.indptr))
    return words


def _singular_vectors(words: sparse.csr_array, count: int, random: np.random.Generator) -> np.ndarray:
    """A basis of about the leading right singular space [terms, <= count], by randomised subspace iteration."""
    transposed = words.T.tocsr()
    basis = product(transposed, random.standard_normal((words.shape[0], min(count, *words.shape)), np.float32))
    for _ in range(2):
        basis = product(transposed, product(words, _orthonormal(basis)))
    return _orthonormal(basis)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span, strongest first; zero where the rank runs out. Quicker than QR."""
    precise = columns.astype(np.float64)
    values, vectors = np.linalg.eigh(precise.T @ precise)
    scales = np.where(values > values[-1] * 1e-10, values, np.inf) ** -0.5
    return columns @ (vectors * scales)[:, ::-1].astype(np.float32)
