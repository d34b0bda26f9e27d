from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from nodelore.configs.odin import EncoderSettings
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import Context
from nodelore.models.odin import pretrain
from nodelore.models.odin.batches import encode_batch
from nodelore.models.odin.language import corrupt, language_head, language_loss
from nodelore.models.odin.learning import load_network, vectors_of
from nodelore.models.odin.losses import link_loss
from nodelore.models.odin.sampling import sampler, unfold
from nodelore.models.pretrained import Tokens
from tests.views import graph_of, planted

SETTINGS = EncoderSettings("tiny", (1,), frozen_layers=None, links_per_node=1, batch=16)


def test_samples_follow_ids_and_a_hub_costs_no_more_than_its_fanout():
    size = 22_000
    keys, star = node_keys(map(str, range(size))), graph_of(size, [(0, leaf) for leaf in range(1, size)])
    sample = sampler(star.undirected, keys, 5, 0)
    assert len(unfold(np.array([0, 1]), sample, 3, 3)[0]) <= 7
    assert sample(np.array([7])).tolist() == [[0, -1, -1, -1, -1]]
    last = size - 1
    turned = sampler(graph_of(size, [(last, leaf) for leaf in range(last)]).undirected, keys[::-1], 5, 0)
    np.testing.assert_array_equal(last - turned(np.array([last])), sample(np.array([0])))
    assert set(sample(np.array([0]))[0]) != set(sampler(star.undirected, keys, 5, 1)(np.array([0]))[0])


def test_no_node_of_a_step_reads_the_links_that_it_predicts(tiny_encoder):
    view, context, seen = planted()[0], Context(folder=lambda _: tiny_encoder), set()

    def spy(network, read, roots, sample):
        seen.update((node, other) for node, row in enumerate(sample(np.arange(view.size))) for other in row[row >= 0])
        return encode_batch(network, read, roots, sample)

    network, head, _ = pretrain.load_with_head(replace(SETTINGS, fanout=99), context)
    pairs = pretrain.undirected_pairs(view)[0]
    pretrain.objective(network, head, view, context, spy)(0, pairs[:20])
    assert seen == {*map(tuple, pairs[20:]), *map(tuple, pairs[20:, ::-1])}


def test_the_link_loss_is_a_softmax_over_unlinked_nodes():
    links, vectors = graph_of(6, [(0, 1), (1, 2), (2, 5)]).undirected, torch.randn(4, 3)
    of = dict(zip((0, 1, 2, 5), vectors, strict=True))
    rivals = {(0, 1): (2, 5), (1, 0): (5,), (2, 5): (0,), (5, 2): (0, 1)}
    each = [-torch.stack([2 * of[a] @ of[c] for c in (b, *rest)]).log_softmax(0)[0] for (a, b), rest in rivals.items()]
    found = link_loss(vectors, np.array(list(of)), np.array([[0, 1], [2, 5]]), links, 2.0)
    torch.testing.assert_close(found, torch.stack(each).mean())


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_the_language_loss_is_that_of_transformers(family):
    sizes = {"vocab_size": 40, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = transformers.AutoModelForMaskedLM.from_config(transformers.AutoConfig.for_model(family, **sizes)).eval()
    ids, places = torch.randint(2, 40, (2, 6)), [np.array([1, 4]), np.array([2])]
    labels = torch.full_like(ids, -100)
    labels[0, [1, 4]], labels[1, 2] = ids[0, [1, 4]], ids[1, 2]
    found = language_loss(language_head(model), model.base_model(ids).last_hidden_state, list(ids.numpy()), places)
    torch.testing.assert_close(found, model(ids, labels=labels).loss)


def test_a_share_of_the_tokens_is_masked_and_never_the_frame(tiny_encoder):
    ids = np.full(5000, 9, np.int32)
    changed, places = corrupt(ids, node_keys(["a"]), Tokens(tiny_encoder), 0)
    assert len(places) / len(ids) == pytest.approx(0.15, abs=0.02)
    assert (changed[places] == 9).mean() == pytest.approx(0.1, abs=0.04)
    assert set(np.flatnonzero(changed != 9)) <= set(places) <= set(range(1, len(ids) - 1))


def test_pretraining_is_capped_and_resumes_to_the_same_weights(tiny_encoder, monkeypatch):
    monkeypatch.setattr("nodelore.models.training.CHECKPOINT_SECONDS", 0)

    class Once:
        state = None

        def load(self):
            return self.state

        def save(self, state):
            if state["step"] == 3:
                self.state = {name: value.copy() for name, value in state.items()}
                raise KeyboardInterrupt

    view, context = planted()[0], Context(folder=lambda _: tiny_encoder)
    whole, stopped = pretrain.fit(view, None, SETTINGS, context), replace(context, checkpoints=Once())
    assert context.caps == {"pretraining links"}
    with pytest.raises(KeyboardInterrupt):
        pretrain.fit(view, None, SETTINGS, stopped)
    np.testing.assert_equal(pretrain.fit(view, None, SETTINGS, stopped), whole)
    assert not np.array_equal(whole["aggregators.1.own"], -whole["aggregators.1.neighbours"])


def test_the_readout_adds_the_neighbours_mean_in_which_hubs_count_less(tiny_encoder):
    context, graph = Context(folder=lambda _: tiny_encoder), graph_of(6, [(0, 1), (0, 2), (2, 3), (2, 4)])
    view, network = replace(planted(6)[0], graphs={"given": graph}), load_network(SETTINGS, None, context)
    own, pooled = (vectors_of(network, view, readout, context) for readout in (0, 0.5))
    expected = own[0] + 0.5 * np.average(own[[1, 2]], axis=0, weights=[1, 3**-0.5])
    np.testing.assert_allclose(pooled[[0, 5]], [expected / np.linalg.norm(expected), own[5]], atol=1e-5)
