import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nodelore.models.plm.sequences import build_sequences, walk_statistics

CLS, SEP = 1, 2


def table(lengths, width=12):
    """Node n's k-th token is 100 (n + 1) + k; later tokens rank better."""
    tokens = np.array(
        [[100 * (n + 1) + k if k < length else -1 for k in range(width)] for n, length in enumerate(lengths)]
    )
    return tokens, np.argsort(np.argsort(-tokens, kind="stable"))


def test_a_worked_case():
    # Of 11 places, [CLS] takes one. Node 2 needs only 2, which leaves 4 each, separators included, to nodes 1 and 0.
    tokens, ranks = table([6, 6, 1])
    walks = np.array([[0, 1, 0, 2, 1]])
    (sequence,), (start,) = build_sequences(walks, tokens, ranks, [CLS, SEP], budget=11, target_shares=1)
    assert sequence.tolist() == [CLS, 300, SEP, 203, 204, 205, SEP, 103, 104, 105, SEP]
    assert start == 7
    assert {name: values.tolist() for name, values in walk_statistics(walks, tokens).items()} == {
        "visited": [3],
        "offered": [13],
    }


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=9), st.integers(8, 70), st.integers(1, 4), st.integers(0, 99))
def test_the_budget_holds_and_is_used(lengths, budget, shares, seed):
    tokens, ranks = table(lengths)
    walks = np.random.default_rng(seed).integers(len(lengths), size=(3, 10))
    for walk, sequence, start in zip(
        walks, *build_sequences(walks, tokens, ranks, [CLS, SEP], budget, shares), strict=True
    ):
        whole = 2 + lengths[walk[0]] + sum(lengths[node] + 1 for node in set(walk) - {walk[0]} if lengths[node])
        assert len(sequence) <= budget
        assert len(sequence) == whole if whole <= budget else len(sequence) > budget - len(set(walk)) - shares
        assert (sequence[0], sequence[-1]) == (CLS, SEP)
        assert set(sequence[start:-1] // 100 - 1) <= {walk[0]}
        assert walk[0] not in sequence[:start] // 100 - 1
        for node in set(walk):
            kept = sequence[sequence // 100 - 1 == node] % 100
            assert kept.tolist() == list(range(lengths[node] - len(kept), lengths[node]))  # the best, in order
