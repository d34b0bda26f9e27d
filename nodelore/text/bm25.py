"""BM25 as a product of two sparse matrices, and exact matches of names."""

import numpy as np
import polars as pl
from scipy import sparse

from nodelore.text.lexical import CHARACTERS, WORD
from nodelore.text.stopwords import FUNCTION_WORDS

IGNORED = frozenset(FUNCTION_WORDS.split())


def bm25_vectors(queries: list[str], documents: list[str]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The queries' distinct words [Q, V] and the documents' weights [N, V]. Their dot product is the BM25 score."""
    import bm25s

    corpus = [_words(text) for text in documents]
    columns = {word: at for at, word in enumerate(sorted({word for words in corpus for word in words}))}
    asked = [sorted({columns[word] for word in _words(text) if word in columns}) for text in queries]
    indices, ends = np.array([at for own in asked for at in own], np.int32), np.cumsum([0, *map(len, asked)])
    counts = sparse.csr_array((np.ones(len(indices), np.float32), indices, ends), (len(queries), len(columns)))
    if not columns:
        return counts, sparse.csr_array((len(documents), 0), dtype=np.float32)
    index = bm25s.BM25()
    index.index(([[columns[word] for word in words] for words in corpus], dict(columns)), show_progress=False)
    parts = tuple(index.scores[part] for part in ("data", "indices", "indptr"))
    return counts, sparse.csc_array(parts, (len(documents), len(columns))).tocsr()


def exact_matches(texts: list[str], names: list[str]) -> np.ndarray:
    """Whether each text holds each name as whole words, in any case: [T, N]."""
    within, wanted = (pl.Series([f" {' '.join(_split(text))} " for text in part]) for part in (texts, names))
    distinct, places = np.unique(wanted.to_numpy(), return_inverse=True)
    matches = np.zeros((len(texts), len(distinct)), bool)
    for row, found in enumerate(within.str.extract_many(distinct.tolist(), overlapping=True).to_list()):
        matches[row, np.searchsorted(distinct, found)] = True
    return matches[:, places]


def _split(text: str) -> list[str]:
    return WORD.findall(text[:CHARACTERS].lower())


def _words(text: str) -> list[str]:
    return [word for word in _split(text) if word not in IGNORED]
