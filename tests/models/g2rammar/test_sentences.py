"""Tagged walks, on a graph small enough to spell by hand."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import View
from nodelore.models.g2rammar.grammars import TAGS, bilingual_grammar, hub_threshold, structural_grammar
from nodelore.models.g2rammar.sentences import Sentences, draw_sentences


def graph(size, *edges):
    return Graph(size, *np.array(edges, int).reshape(-1, 2).T)


def roles(kinds, scores):
    return np.column_stack([np.eye(3)[kinds], np.zeros((len(kinds), 2)), scores]).astype(np.float32)


@pytest.fixture
def view():
    """a - b - c - d, where b is a HUB and c a BRIDGE; e is isolated, but informs a. A node's vector is its letter."""
    features = {
        "keys": node_keys("abcde"),
        "vectors": np.array([[ord(name)] for name in "abcde"], np.float32),
        "roles": roles([2, 0, 1, 2, 2], [0.9, 0.5, 0.4, 0.1, 0.2]),
    }
    graphs = {
        "given": graph(5, (0, 1), (2, 1), (2, 3)),
        "strong": graph(5, (0, 1)),
        "semantic": graph(5, (4, 0), (1, 2)),
        "hybrid": graph(5, (2, 1)),
    }
    return View(5, features, graphs)


def words(drawn: Sentences, row):
    return " ".join(TAGS[at] if at < len(TAGS) else chr(int(drawn.vectors[at - len(TAGS), 0])) for at in drawn[row])


def walks(view, grammar, row, length=3, draws=24):
    return Counter(words(draw_sentences(view, grammar, 1, length, seed), row) for seed in range(draws))


def test_equation_4(view):
    grammar = structural_grammar(view, True)
    assert set(walks(view, grammar, 0)) == {
        "a REGULAR STRONG b HUB STRONG a REGULAR RETURN",
        "a REGULAR STRONG b HUB WEAK c BRIDGE EXPLORE",
    }
    assert set(walks(view, grammar, 0, length=2)) == {"a REGULAR STRONG b HUB LOCAL"}
    assert set(walks(view, grammar, 4)) == {"e REGULAR LOCAL"}


def test_equation_9_tags_by_hybrid_scores_and_walks_semantic_edges(view):
    grammar = bilingual_grammar(view, True, True, hub_threshold(view, 0.8))
    assert set(walks(view, grammar, 0)) == {
        "a HUB WEAK INDEP b REGULAR WEAK INDEP a HUB RETURN",
        "a HUB WEAK INDEP b REGULAR STRONG INFORM c BRIDGE EXPLORE",
    }
    assert set(walks(view, grammar, 4)) == {"e REGULAR WEAK INFORM a HUB WEAK INDEP b REGULAR LOCAL"}


@pytest.mark.parametrize(
    ("structural", "semantic", "of_a", "of_e"),
    [
        (True, False, "a REGULAR STRONG b HUB LOCAL", "e REGULAR LOCAL"),
        (False, True, "a INDEP b", "e INFORM a"),
        (False, False, "a b", "e"),
    ],
)
def test_a_grammar_is_left_out_by_its_setting_or_by_its_missing_inputs(view, structural, semantic, of_a, of_e):
    absent = ([] if structural else ["roles", "strong"]) + ([] if semantic else ["semantic", "hybrid"])
    features, graphs = ({k: v for k, v in part.items() if k not in absent} for part in (view.features, view.graphs))
    poorer = replace(view, features=features, graphs=graphs)
    for grammar in bilingual_grammar(view, structural, semantic, 0.6), bilingual_grammar(poorer, True, True, 0.6):
        drawn = draw_sentences(view, grammar, 2, 2, 0)
        assert (words(drawn, 0), words(drawn, 4)) == (f"{of_a} {of_a}", f"{of_e} {of_e}")


def test_equation_3_steps_to_each_neighbour_equally_often(view):
    drawn = draw_sentences(view, structural_grammar(view, False), 400, 3, 0)
    counts = Counter(map(tuple, np.reshape(words(drawn, 1).split(), (-1, 3)).tolist()))
    shares = {"".join(walk): count / 400 for walk, count in counts.items()}
    assert shares == pytest.approx({"bab": 0.5, "bcb": 0.25, "bcd": 0.25}, abs=0.07)


def test_a_new_node_reads_one_hop_yet_walks_as_far_as_known_ones(view):
    draw_sentences(view, structural_grammar(view, True), 1, 3, 0)
    features = {"keys": node_keys("n"), "vectors": np.array([[ord("n")]], np.float32), "roles": roles([2], [0])}
    new = View(1, features, {"given": graph(2, (0, 1)), "strong": graph(2)}, view.memory, known=np.array([3]))
    drawn = draw_sentences(new, structural_grammar(new, True), 1, 3, 0)
    assert words(drawn, 0) == "n REGULAR WEAK d REGULAR WEAK c BRIDGE EXPLORE"
