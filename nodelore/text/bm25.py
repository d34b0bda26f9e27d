"""BM25 as a product of two sparse matrices, and exact matches of names."""

import re
from collections import defaultdict

import numpy as np
from scipy import sparse

from nodelore.text.stopwords import FUNCTION_WORDS

CHARACTERS = 20_000  # read of each text
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")  # kana and Han stand alone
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
    places = defaultdict(list)
    for at, name in enumerate(names):
        places[tuple(_split(name))].append(at)
    matches, lengths = np.zeros((len(texts), len(names)), bool), set(map(len, places)) - {0}
    for row, words in enumerate(map(_split, texts)):
        phrases = {tuple(words[at : at + length]) for length in lengths for at in range(len(words))}
        matches[row, [at for phrase in phrases & places.keys() for at in places[phrase]]] = True
    return matches


def _split(text: str) -> list[str]:
    return WORD.findall(text[:CHARACTERS].lower())


def _words(text: str) -> list[str]:
    return [word for word in _split(text) if word not in IGNORED]
