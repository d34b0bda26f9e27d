"""The annotation tables, against the paper's equations worked out again from the tables themselves."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

from nodelore.tasks.ami import choose
from tests import samples

NODES, EDGES = samples.graph()
NETWORK = nx.Graph(EDGES.rows())


@pytest.fixture
def annotated(trained, run):
    settings = {"semantic.pairs_per_node": None, "semantic.candidates": 4, "semantic.keep": 4, "semantic.alpha": 0.3}
    return run(NODES, EDGES, settings, command="annotate")


def test_roles_follow_networkx(trained):
    table, between = trained.table("annotations/nodes"), nx.betweenness_centrality(NETWORK)
    degree, between = (np.array([values[name] for name in NODES["id"]]) for values in (NETWORK.degree, between))
    expected = np.select(
        [degree > np.percentile(degree, 80), between > np.percentile(between, 75)], ["HUB", "BRIDGE"], "REGULAR"
    )
    assert table.select("id", "degree", "role").rows() == list(zip(NODES["id"], degree, expected, strict=True))


def test_a_walk_is_tagged_as_in_equation_4(trained):
    roles = dict(trained.table("annotations/nodes").select("id", "role").rows())
    edges = trained.table("annotations/edges").filter(kind="given").select("source", "target", "strength").rows()
    strength = {frozenset(ends): value for *ends, value in edges}
    walks = trained.table("annotations/walks")
    assert walks["walk"].list.first().to_list() == np.repeat(NODES["id"], 2).tolist()
    for walk, tags, pattern in walks.rows():
        assert tags[::2] == [roles[node] for node in walk]
        assert tags[1::2] == [strength[frozenset(walk[at : at + 2])] for at in range(len(walk) - 1)]
        assert pattern == ("RETURN" if walk[0] == walk[-1] else "EXPLORE" if "BRIDGE" in tags else "LOCAL")


def test_relations_and_hybrid_scores_follow_equations_7_and_8(annotated):
    edges, nodes = annotated.table("annotations/edges"), annotated.table("annotations/nodes")
    assert set(edges.filter(kind="given").select("source", "target").rows()) == set(EDGES.rows())
    ami = edges["ami"].to_numpy()
    assert ((edges["relation"] == "INFORM").to_numpy() == (ami > np.median(ami))).all()
    assert edges["hybrid_score"].to_numpy() == pytest.approx(
        0.3 * edges["jaccard"].to_numpy() + 0.7 * ami.clip(0) / ami.max(), abs=1e-5
    )

    vectors, ids = np.array(annotated.embeddings["embedding"].to_list()), NODES["id"].to_list()
    nearest = np.argsort(-(vectors @ vectors.T - 9 * np.eye(len(ids))))[:, :4]
    scores = {
        (source, target): max(value, 0) for source, target, value in edges.select("source", "target", "ami").rows()
    }
    sums = np.array([sum(scores[ids[row], ids[other]] for other in others) for row, others in enumerate(nearest)])
    degree = nodes["degree"].to_numpy()
    assert nodes["hybrid_score"].to_numpy() == pytest.approx(
        0.3 * degree / degree.max() + 0.7 * sums / sums.max(), abs=1e-5
    )


def test_ami_chooses_among_the_candidates(annotated, run):
    every = annotated.table("annotations/edges")
    settings = {"semantic.pairs_per_node": None, "semantic.candidates": 4, "semantic.keep": 1}
    kept = run(NODES, EDGES, settings, command="annotate").table("annotations/edges").filter(kind="semantic")
    best = every.filter(kind="semantic").group_by("source").agg(best=pl.col("ami").max())
    assert kept["source"].n_unique() == len(kept) > 60
    assert kept.join(best, on="source").select((pl.col("ami") == pl.col("best")).all()).item()


def test_under_a_cap_unscored_pairs_keep_a_null_and_still_get_a_relation(trained):
    edges = trained.table("annotations/edges")
    assert 0 < edges["ami"].count() <= 30
    assert edges["relation"].null_count() == edges["hybrid_score"].null_count() == 0
    assert 0 < trained.summary["ami_share"] < 0.1


def test_a_cap_goes_to_a_sample_and_then_to_the_least_linked():
    source, target = np.repeat(np.arange(50), 4), np.tile(np.arange(4), 50)
    sample, rest = choose(source, target, np.arange(50, dtype=np.uint64), np.arange(50)[::-1], cap=40, seed=0)
    assert (len(sample), len({*sample, *rest})) == (10, 40)
    assert source[rest].min() >= 40 > source[sample].min()
