import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from nodelore.configs.methods import LexicalSettings
from nodelore.text import lexical
from tests import samples

TEXTS = samples.graph()[0]["text"].to_list()


def features(texts, **settings):
    lexicon = lexical.fit(texts, LexicalSettings(**settings), seed=0)
    return lexicon, *lexical.apply(lexicon, texts)


def test_weights_match_scikit_learn():
    lexicon, words, _ = features(TEXTS)
    peer = TfidfVectorizer(analyzer=lexical.terms, min_df=2, sublinear_tf=True)
    expected = peer.fit_transform(TEXTS)[:, [peer.vocabulary_[term] for term in lexicon.vocabulary["term"]]]
    assert words.shape[1] == len(peer.vocabulary_)
    np.testing.assert_allclose(words.toarray(), expected.toarray(), atol=1e-6)


def test_components_keep_nearly_as_much_as_an_exact_svd():
    _, words, components = features(TEXTS, components=16)
    best = (np.linalg.svd(words.toarray(), compute_uv=False)[:16] ** 2).sum()
    assert 0.93 * best < (components**2).sum() < 1.001 * best


def test_a_text_gets_the_same_features_alone_from_a_rebuilt_lexicon():
    lexicon, words, components = features(TEXTS)
    one_words, one_components = lexical.apply(lexical.Lexicon(lexicon.vocabulary.clone(), lexicon.basis), TEXTS[5:6])
    np.testing.assert_array_equal(one_words.toarray(), words[[5]].toarray())
    np.testing.assert_allclose(one_components, components[[5]], atol=1e-6)


@pytest.mark.parametrize("texts", [[""], ["", "", " "], ["one", "two"], ["same"] * 3, ["word " * 500_000, "word", ""]])
def test_degenerate_corpora_give_finite_features(texts):
    lexicon, words, components = features(texts)
    assert words.shape[0] == len(components) == len(texts)
    assert components.dtype == np.float32
    assert np.isfinite(components).all()
    assert not lexical.apply(lexicon, ["unseen"])[1].any()


def test_terms_keep_scripts_whole_and_a_names_punctuation():
    assert {"机", "机器", "学习", "हिन्दी", "café"} <= set(lexical.terms("机器学习。 हिन्दी, Café"))
    assert {"libfoo", "- dev", "dev :"} <= set(lexical.terms("libfoo-dev: headers"))
