import pytest

from nodelore.text.glossary import definition_in, explain_with, glossary_of
from nodelore.text.terms import find_terms, term_budget


def test_terms_are_the_phrases_and_names_that_texts_repeat():
    texts = [
        f"We train {n} neural networks with Haskell on {n} cores. Of {n}, a neural network is at https://a.org/wiki. "
        f"With {n} hidden Markov models, the HMM is what it is. Every package has this footer line."
        for n in range(10)
    ]
    terms = find_terms(texts, 3)
    assert set(terms) == {"neural networks", "Haskell", "hidden Markov models"}
    assert next(iter(terms)) == "neural networks"
    assert all(term in excerpt and any(excerpt in text for text in texts) for term, excerpt in terms.items())
    assert not {"HMM", "footer line", "Markov models", "org"} & set(find_terms(texts, 50))
    assert find_terms(texts[::-1] + texts, 50) == find_terms(texts, 50)


@pytest.mark.parametrize("texts", [[], [""], ["one text alone"], ["...", "!!"], ["图神经网络", "机器学习"]])
def test_a_corpus_without_terms(texts):
    assert find_terms(texts, 5) == {}


def test_the_term_budget():
    assert [term_budget(nodes) for nodes in (1, 1000, 2708, 1_000_000)] == [16, 100, 260, 5000]


def test_a_text_takes_the_terms_that_it_mentions_first():
    terms = ["neural network", "recurrent neural networks", "C++", "sparse matrix", "case-based reasoning", "art"]
    glossary = glossary_of(terms, [f"{number}." for number in range(len(terms))])
    cases = {
        "Sparse  matrices in c++, for Neural\nNetworks": "sparse matrix: 3. C++: 2.",
        "A recurrent neural network.": "recurrent neural networks: 1.",
        "(case based reasoning)": "case-based reasoning: 4.",
        "Neural. Network artists start in C": None,
    }
    for copies in (1, 10):  # few texts take another path
        assert explain_with(glossary, list(cases) * copies, 2) == list(cases.values()) * copies


@pytest.mark.parametrize(
    ("rest", "definition"),
    [
        (" model that splits data.", "a model that splits data."),
        (" decision tree is a model that splits data.", "a model that splits data."),
        (" model that splits data, which is then used to", "a model that splits data."),
        (" model that splits data, and splits data, and splits data.", "a model that splits data, and splits data."),
        (" model that splits the data into a number of", None),
        (" tree of big trees of big trees of big trees.", None),
        (" type of decision tree.", None),
        (" function of the form f(x) = a + b.", None),
        (".", None),
    ],
)
def test_only_sound_clauses_are_kept(rest, definition):
    assert definition_in("decision trees", rest) == definition
