"""A seeded graph with power-law degrees, communities and short distinct texts.

    python benchmarks/generate.py FOLDER --nodes 1000000 --edges 10000000

Communities have about 200 nodes and one class. A text has two words of a class, four of a community and four common
ones, all from the default encoder's vocabulary. One in five of those classes and communities is not the node's own.
Half of the nodes have a label.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from nodelore.configs.annotations import ENCODER
from nodelore.models.pretrained import Tokens
from nodelore.storage.hub import fetch_model

COMMUNITY, EXPONENT, INSIDE, MISLEADING = 200, 2.3, 0.7, 0.2


def generate(nodes, edges, classes=20, words=1, seed=0):
    """The tables of nodes and edges. `words` multiplies the length of the texts."""
    random = np.random.default_rng(seed)
    count = max(nodes // COMMUNITY, classes)
    community = np.sort(random.choice(count, nodes, p=random.dirichlet(np.full(count, 2.0))))
    source, target = np.divmod(_links(community, edges, random), nodes)
    ids = pl.Series("id", random.permutation(nodes)).cast(pl.String)
    label = pl.when(pl.Series(random.random(nodes) < 0.5)).then("class " + pl.Series(community % classes).cast(str))
    table = pl.select(ids, text=_texts(community, classes, words, random), label=label)
    return table.sort("id"), pl.DataFrame({"source": ids[source], "target": ids[target]}).sort("source", "target")


def _links(community, count, random):
    """Both ends are drawn in proportion to Pareto weights, and most targets within the source's community."""
    size = len(community)
    totals = np.append(0, np.cumsum(1 + random.pareto(EXPONENT - 1, size).clip(max=size / 100)))
    bounds = totals[np.searchsorted(community, np.arange(community[-1] + 2))]
    pairs = np.empty(0, int)
    while len(pairs) < count:
        draws = 2 * (count - len(pairs)) + 100
        source = np.searchsorted(totals, np.sort(random.uniform(0, totals[-1], draws))) - 1
        inside, own = random.random(draws) < INSIDE, community[source]
        spots = random.uniform(np.where(inside, bounds[own], 0), np.where(inside, bounds[own + 1], totals[-1]))
        target = np.searchsorted(totals, spots) - 1
        pairs = np.union1d(pairs, (source * size + target)[source != target])
    return random.permutation(pairs)[:count]


def _texts(community, classes, words, random):
    known = Tokens(fetch_model(ENCODER)).tokenizer.get_vocab()
    vocabulary = pl.Series(sorted((w for w in known if w.isascii() and w.isalpha() and len(w) > 3), key=known.get))

    def topical(groups, own, count):
        topics = random.integers(len(vocabulary), size=(groups.max() + 1, own))
        seeming = np.where(random.random(len(groups)) < MISLEADING, random.permutation(groups), groups)
        return topics[seeming[:, None], random.integers(own, size=(len(groups), count * words))]

    common = (len(vocabulary) ** random.random((len(community), 4 * words))).astype(int)  # Zipf's law
    chosen = random.permuted(
        np.hstack([topical(community % classes, 40, 2), topical(community, 10, 4), common]), axis=1
    )
    texts = vocabulary.gather(chosen.ravel()).reshape(chosen.shape).arr.join(" ")
    assert texts.is_unique().all()
    return texts


def save(folder, *arguments, **options):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, table in zip(("nodes", "edges"), generate(*arguments, **options), strict=True):
        table.write_parquet(Path(folder) / f"{name}.parquet")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--edges", type=int, help="ten for each node by default")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    save(given.folder, given.nodes, given.edges or 10 * given.nodes, seed=given.seed)
