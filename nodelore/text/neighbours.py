"""Nearest neighbours by cosine, with FAISS: exact, or through an index that is tuned to a stated recall."""

from typing import Any

import numpy as np

from nodelore.graph.parallel import slices
from nodelore.graph.products import single

RECALL, AT = 0.96, 10  # the share of the ten nearest that the index must find; .95 with room for the sample's error
TRIALS = 500  # the queries that measure it
CELL, HOMES = 128, 2  # nodes for each cell, and the cells that a node is filed under
SHORTLIST, LONGEST = 64, 4096  # found by their codes, then ranked by their vectors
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
    """An inverted file of 4-bit codes that FAISS scans in SIMD, with the shortlist ranked by half-precision vectors."""

    def __init__(self, vectors: np.ndarray, order: np.ndarray, state: Arrays | None = None) -> None:
        """Without an earlier index's `state`, it is fitted to the first rows of `order`, and tuned on the last."""
        import faiss

        self.state = dict(state or _fit(vectors, order))
        width, self.router = vectors.shape[1], _router(self.state["centres"])
        shape = width, len(self.state["centres"]), _parts(width), 4, faiss.METRIC_INNER_PRODUCT
        plain = faiss.IndexIVFPQ(self.router, *shape)
        plain.by_residual, plain.is_trained = False, True
        faiss.copy_array_to_vector(self.state["codebook"], plain.pq.centroids)
        exact = faiss.IndexScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)
        exact.codes.resize(2 * vectors.size)
        faiss.rev_swig_ptr(exact.codes.data(), 2 * vectors.size).view(np.float16)[:] = vectors.ravel()
        for rows in slices(len(vectors), CHUNK):
            part, numbers = single(vectors[rows]), np.arange(rows.start, rows.stop)
            codes = plain.pq.compute_codes(part)
            for cells in self.router.search(part, HOMES)[1].T:
                prefix = cells.astype("<u4")[:, None].view(np.uint8)[:, : plain.coarse_code_size()]
                plain.add_sa_codes(np.hstack([prefix, codes]), numbers)
        self.cells = faiss.IndexIVFPQFastScan(plain)
        self.cells.orig_invlists = None
        self.cells.ntotal = exact.ntotal = len(vectors)
        self.index = faiss.IndexRefine(self.cells, exact)
        if state is None:
            self._tune(vectors, vectors[np.sort(order[-TRIALS:])])

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Like `nearest`. Where the cells run out, the cosine is -1."""
        self.cells.nprobe = int(self.state["probes"])
        self.index.k_factor = max(int(self.state["shortlist"]) / (HOMES * k), 3)
        cosines, rows = self.index.search(single(queries), HOMES * k)
        repeats = np.tril(rows[:, :, None] == rows[:, None, :], -1).any(axis=2)
        cosines[repeats | (rows < 0)] = -1
        best = np.argsort(-cosines, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(cosines, best, axis=1), np.take_along_axis(rows, best, axis=1)

    def _tune(self, vectors: np.ndarray, queries: np.ndarray) -> None:
        """The shortest shortlist that loses little when all cells are read, then the fewest cells for the recall."""
        least, cells = nearest(queries, vectors, AT + 1)[0][:, -1:], self.cells.nlist

        def recall(probes: int, shortlist: int) -> float:
            """A query's own row does not count, and a tie does."""
            self.state |= {"probes": np.array(probes), "shortlist": np.array(shortlist)}
            self.state["recall"] = np.array((self.search(queries, AT + 1)[0][:, 1:] >= least - 1e-4).mean())
            return float(self.state["recall"])

        probes, shortlist = min(4, cells), SHORTLIST
        while recall(cells, shortlist) < (1 + RECALL) / 2 and shortlist < min(len(vectors), LONGEST):
            shortlist *= 2
        while recall(probes, shortlist) < RECALL and probes < cells:
            probes = min(probes + -(-probes // 4), cells)


def _fit(vectors: np.ndarray, order: np.ndarray) -> Arrays:
    """Cells by spherical k-means on centred vectors, and the codebook."""
    import faiss

    count = max(min(len(vectors) // CELL, 8 * int(len(vectors) ** 0.5)), 16)
    sample = single(vectors[order[: 32 * count]])
    codes = _trained(faiss.ProductQuantizer(sample.shape[1], _parts(sample.shape[1]), 4), sample)
    centre = sample.mean(axis=0)
    sample -= centre
    faiss.normalize_L2(sample)
    directions = sample[:count].copy()
    for _ in range(6):
        cells, sums = _router(directions).search(sample, 1)[1][:, 0], 1e-3 * directions
        np.add.at(sums, cells, sample)
        faiss.normalize_L2(directions := sums)
    # All at one distance from the centre, so that the nearest to a vector is the one in its direction.
    return {"centres": centre + directions, "codebook": faiss.vector_to_array(codes.centroids)}


def _router(centres: np.ndarray) -> Any:
    """Finds a vector's nearest centres by their codes, which is several times quicker than by their vectors."""
    import faiss

    codes = faiss.IndexPQFastScan(centres.shape[1], _parts(centres.shape[1]), 4)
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
