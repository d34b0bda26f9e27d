"""Nearest neighbours by cosine, with FAISS: exact, or through an index that is tuned to a stated recall."""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from nodelore.graph.parallel import slices
from nodelore.graph.products import product, single

RECALL, AT = 0.96, 10  # the share of the ten nearest that the index must find; .95 with room for the sample's error
TRIALS = 500  # the queries that measure it
AXES, WHITENING = 192, 0.35
CELL, HOMES = 96, 8  # nodes for each cell, and the cells that a node is filed under
SHORTLIST, LONGEST = 256, 8192  # found by their codes, then ranked by their vectors
CHUNK = 1 << 15

Arrays = dict[str, np.ndarray]


def nearest(queries: np.ndarray, corpus: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For unit vectors [Q, D] and [N, D], each query's best cosines and their rows: [Q, min(k, N)] each, best first."""
    import faiss

    queries, k = single(queries), min(k, len(corpus))
    best = faiss.ResultHeap(len(queries), k, keep_max=True)
    for rows in slices(len(corpus), CHUNK if corpus.dtype == np.float16 else len(corpus)):
        cosines, columns = faiss.knn(queries, single(corpus[rows]), k, metric=faiss.METRIC_INNER_PRODUCT)
        best.add_result(cosines, columns + rows.start)
    best.finalize()
    return best.D, best.I


class Index:
    """An inverted file of 4-bit codes that FAISS scans in SIMD, with the shortlist ranked by half-precision vectors.

    Short texts are near for many unrelated reasons, so each node is filed under several cells. On a million of them,
    eight homes reach the recall on an eighth of the codes that one home needs.
    """

    def __init__(self, vectors: np.ndarray, order: np.ndarray, state: Arrays | None = None) -> None:
        """Without an earlier index's `state`, it is fitted to the first rows of `order`, and tuned on the last."""
        import faiss

        self.state, width = dict(state or _fit(vectors, order)), vectors.shape[1]
        self.router = faiss.IndexPreTransform(_affine(self.state), _router(self.state["centres"]))
        plain = faiss.IndexIVFPQ(self.router, width, self.router.ntotal, _parts(width), 4, faiss.METRIC_INNER_PRODUCT)
        plain.by_residual, plain.is_trained = False, True
        faiss.copy_array_to_vector(self.state["codebook"], plain.pq.centroids)
        for rows in slices(len(vectors), CHUNK):
            part, numbers = single(vectors[rows]), np.arange(rows.start, rows.stop)
            codes = plain.pq.compute_codes(part)
            for cells in self.router.search(part, HOMES)[1].clip(0).T:  # -1, where the codes tell none apart
                prefix = cells.astype("<u4")[:, None].view(np.uint8)[:, : plain.coarse_code_size()]
                plain.add_sa_codes(np.hstack([prefix, codes]), numbers)
        self.cells = faiss.IndexIVFPQFastScan(plain)
        self.cells.orig_invlists = None
        plain.reset()
        exact = faiss.IndexScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)
        exact.codes.resize(2 * vectors.size)
        faiss.rev_swig_ptr(exact.codes.data(), 2 * vectors.size).view(np.float16)[:] = vectors.ravel()
        self.cells.ntotal = exact.ntotal = len(vectors)
        self.index = faiss.IndexRefine(self.cells, exact)
        if state is None:
            self._tune(vectors, vectors[np.sort(order[-TRIALS:])])

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Like `nearest`. Where the cells run out, the cosine is -1."""
        self.cells.nprobe = int(self.state["probes"])
        self.index.k_factor = max(int(self.state["shortlist"]) / (HOMES * (AT + 1)), 1)
        cosines, rows = self.index.search(single(queries), HOMES * k)
        by_row = np.argsort(rows, axis=1)
        cosines, rows = (np.take_along_axis(part, by_row, axis=1) for part in (cosines, rows))
        cosines[np.diff(rows, prepend=-1) == 0] = -1  # met again in another home, or none at all
        best = np.argsort(-cosines, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(cosines, best, axis=1), np.take_along_axis(rows, best, axis=1)

    def _tune(self, vectors: np.ndarray, queries: np.ndarray) -> None:
        """Read more cells or keep a longer shortlist, whichever finds more, until the recall is reached."""
        least, cells = nearest(queries, vectors, AT + 1)[0][:, -1:], self.cells.nlist

        @cache
        def recall(choice: tuple[int, int]) -> float:
            """A query's own row does not count, and a tie does."""
            self.state |= dict(zip(("probes", "shortlist"), map(np.array, choice), strict=True))
            return float((self.search(queries, AT + 1)[0][:, 1:] >= least - 1e-4).mean())

        probes, shortlist = 4, SHORTLIST
        while recall((probes, shortlist)) < RECALL and (probes, shortlist) != (cells, LONGEST):
            steps = [(min(probes + -(-probes // 5), cells), shortlist), (probes, min(2 * shortlist, LONGEST))]
            probes, shortlist = max((step for step in steps if step != (probes, shortlist)), key=recall)
        found = {"probes": probes, "shortlist": shortlist, "recall": recall((probes, shortlist))}
        self.state |= {name: np.array(value) for name, value in found.items()}


def _fit(vectors: np.ndarray, order: np.ndarray) -> Arrays:
    """The codebook, and cells by spherical k-means on the leading principal components, partly whitened."""
    import faiss

    count = max(min(len(vectors) // CELL, 8 * int(len(vectors) ** 0.5)), 2 * HOMES)
    sample = single(vectors[order[: 24 * count]])
    codes = _trained(faiss.ProductQuantizer(sample.shape[1], _parts(sample.shape[1]), 4), sample)
    centre = sample.mean(axis=0)
    sample -= centre
    variances, axes = (part[..., -AXES:] for part in np.linalg.eigh(sample[:CHUNK].T @ sample[:CHUNK]))
    axes = axes * (variances / (variances[-1] + 1e-12)).clip(1e-3) ** -WHITENING
    faiss.normalize_L2(sample := sample @ axes)
    centres = sample[:count]
    for _ in range(5):
        members = (np.ones(len(sample)), (_router(centres).search(sample, 1)[1][:, 0].clip(0), np.arange(len(sample))))
        faiss.normalize_L2(centres := product(sparse.csr_array(members, (count, len(sample))), sample) + 1e-3 * centres)
    return {"centre": centre, "axes": axes, "centres": centres, "codebook": faiss.vector_to_array(codes.centroids)}


def _affine(state: Arrays) -> Any:
    import faiss

    transform = faiss.LinearTransform(*state["axes"].shape, True)
    faiss.copy_array_to_vector(state["axes"].T.ravel(), transform.A)
    faiss.copy_array_to_vector(-state["centre"] @ state["axes"], transform.b)
    transform.is_trained = True
    return transform


def _router(centres: np.ndarray) -> Any:
    """Finds a vector's nearest centres by their codes, which is several times quicker than by their vectors."""
    import faiss

    codes = faiss.IndexPQFastScan(centres.shape[1], _parts(centres.shape[1]), 4, faiss.METRIC_INNER_PRODUCT)
    _trained(codes.pq, centres)
    codes.is_trained = True
    codes.add(centres)
    return codes


def _trained(quantizer: Any, sample: np.ndarray) -> Any:
    quantizer.cp.niter, quantizer.cp.min_points_per_centroid = 8, 1
    quantizer.train(sample[:2048])
    return quantizer


def _parts(width: int) -> int:
    return width if width % 2 else width // 2
