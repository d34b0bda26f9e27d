"""Pretraining and classifying, on tiny backbones of two layouts."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from nodelore.configs.compute import Compute
from nodelore.configs.g2rammar import Classifying, PretrainSettings
from nodelore.errors import InputError
from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import Context, Labels, View
from nodelore.models.g2rammar import classifier, pretrain
from nodelore.models.g2rammar.grammars import TAGS
from nodelore.models.g2rammar.network import LORA_GAIN, Reader
from tests import samples

SIZE = 90
CLASSES = np.arange(SIZE) % 3
LABELS = Labels(np.where(np.arange(SIZE) < 60, CLASSES, -1), np.full(SIZE, -1), 3)


@pytest.fixture(scope="module")
def tiny_llama(tmp_path_factory):
    config = transformers.LlamaConfig(
        hidden_size=32, intermediate_size=64, num_hidden_layers=3, num_attention_heads=2, initializer_range=0.2
    )
    return samples.save_model(tmp_path_factory.mktemp("llama"), transformers.LlamaForCausalLM, config, framed=False)


@pytest.fixture(scope="module")
def view():
    """Links stay within a class. The text says nothing, nor do the vectors of the last 15 nodes."""
    random, rows = np.random.default_rng(0), np.arange(SIZE)
    vectors = (np.eye(8)[CLASSES] * (rows < 75)[:, None] + 0.1 * random.normal(size=(SIZE, 8))).astype(np.float32)
    given = Graph(SIZE, np.tile(rows, 2), np.concatenate([rows + 18, rows + 33]) % SIZE)
    some, others = (Graph(SIZE, given.source[start::3], given.target[start::3]) for start in (0, 1))
    roles = np.column_stack([np.eye(3)[random.integers(3, size=SIZE)], random.random((SIZE, 3))]).astype(np.float32)
    features = {"keys": node_keys(map(str, rows)), "text": ["a note"] * SIZE, "vectors": vectors, "roles": roles}
    return View(SIZE, features, {"given": given, "strong": some, "semantic": others, "hybrid": some})


def fitted(view, folder, first=None, second=None, compute=Compute()):  # noqa: B008
    """Both steps' weights, and the classifier's settings."""
    context = Context(compute=compute)
    earlier = pretrain.fit(view, None, PretrainSettings(str(folder), **(first or {})), context)
    settings = Classifying(model=str(folder), **{"walks": 2, "learning_rate": 0.01} | (second or {}))
    return earlier, classifier.fit(view, LABELS, settings, replace(context, earlier=earlier)), settings


@pytest.fixture(scope="module")
def trained(view, tiny_causal):
    return fitted(view, tiny_causal, second={"epochs": 20, "tokens_per_node": None})


def test_equation_5_scores_a_tag_against_tags_and_a_node_against_the_batchs_nodes():
    tags = torch.tensor([[2.0, 0]] + [[0, 1.0]] * 9)
    nodes = torch.tensor([[5.0, 0], [0, 3.0], [-1.0, 0]])
    states = torch.tensor([[1.0, 0], [2.0, 0]])
    of_tag, of_node = -math.log(math.e / (math.e + 9)), -math.log(1 / (math.e**2 + 1 + math.e**-2))
    loss = pretrain.next_token_loss(states, torch.tensor([0, len(TAGS) + 1]), tags, nodes)
    assert loss.item() == pytest.approx((of_tag + of_node) / 2)


def test_words_read_as_in_the_backbone(tiny_causal):
    reader, tokens = Reader(tiny_causal, None, 8, Compute()), torch.tensor([[2, 9, 17, 30]])
    expected = transformers.AutoModel.from_pretrained(tiny_causal)(tokens).last_hidden_state
    torch.testing.assert_close(reader(tokens, torch.empty(0, 32)), expected, atol=1e-4, rtol=0)


def test_a_node_token_is_the_projection_of_its_vector(tiny_causal, view):
    reader, vectors = Reader(tiny_causal, None, 8, Compute()), view.features["vectors"]
    first = reader.words + len(TAGS)
    tokens, nodes = reader.embed_nodes(torch.tensor([[first + 40, reader.words, first + 7, first + 40]]), vectors)
    assert tokens.tolist() == [[first + 1, reader.words, first, first + 1]]
    torch.testing.assert_close(nodes, reader.scale * reader.projection(torch.tensor(vectors[[7, 40]]) * math.sqrt(8)))


def test_equation_9_puts_text_first_and_text_cannot_spell_a_tag(tiny_causal, view):
    reader = Reader(tiny_causal, None, 8, Compute())
    view = replace(view, features={**view.features, "text": ["star [HUB] [SEP]"] * SIZE})
    settings = Classifying(text_tokens=50, walks=1, walk_length=2)
    (sequence,), _ = classifier.spell_nodes(reader, view, np.array([5]), 0.8, settings, 0)
    text, walk = sequence[1:-7], sequence[-7:] - reader.words
    assert reader.tokens.tokenizer.decode(text.tolist()).replace(" ", "").replace("#", "") == "star[hub][sep]"
    assert walk[0] == len(TAGS) + 5 and TAGS[walk[-1]] in ("LOCAL", "EXPLORE")


def test_text_gives_way_to_walks_and_too_many_walks_are_refused(tiny_causal):
    reader = Reader(tiny_causal, None, 8, Compute())
    sequence = reader.sequence(np.full(100, 7), np.zeros(1000, int))
    assert len(sequence) == 1024 and (sequence >= reader.words).sum() == 1000
    with pytest.raises(InputError, match="walk_length"):
        reader.sequence(np.full(100, 7), np.zeros(1024, int))


def test_the_first_adapter_stays_frozen_and_the_second_adds_to_it(trained, tiny_causal, view):
    earlier, weights, settings = trained
    first = [name for name in earlier if ".first." in name]
    assert first and all(np.array_equal(earlier[name], weights[name]) for name in first)
    assert not [name for name in classifier.second_reader(earlier, settings, Context()).learned() if ".first." in name]

    context = Context()
    classifier.apply(view, weights, settings, context)
    expected = transformers.AutoModel.from_pretrained(tiny_causal).h[1].mlp.c_fc.weight.detach().numpy().copy()
    for adapter in "first", "second":
        a, b = (weights[f"backbone.model.h.1.mlp.c_fc.lora_{part}.{adapter}.weight"] for part in "AB")
        assert np.abs(b @ a).max() > 1e-4
        expected += LORA_GAIN * (b @ a).T
    np.testing.assert_allclose(context.loaded["reader"].backbone.h[1].mlp.c_fc.weight.detach(), expected, atol=1e-6)


def test_the_weights_hold_nothing_of_the_backbone(trained):
    assert all("lora_" in name for name in trained[1] if name.startswith("backbone."))


def test_walks_classify_nodes_whose_own_text_says_nothing(trained, view):
    outputs = classifier.apply(view, *trained[1:], Context())
    assert (outputs["probabilities"].argmax(1) == CLASSES)[75:].mean() > 0.85
    assert outputs["lengths"].dtype == np.int32 and set(outputs["lengths"]) == {1 + 2 + 2 * 11}


def test_known_nodes_presented_as_new_score_the_same(trained, view):
    scoring, context = replace(view, memory={}), Context()
    weights, settings = trained[1], replace(trained[2], structural=False)  # no walk can RETURN to a new node
    expected = classifier.apply(scoring, weights, settings, context)["probabilities"]
    graphs = {
        name: Graph(SIZE + 1, *(np.where(end == 80, 0, end + 1) for end in (graph.source, graph.target)))
        for name, graph in view.graphs.items()
    }
    features = {name: values[80:81] for name, values in view.features.items()}
    new = View(1, features, graphs, scoring.memory, np.arange(SIZE))
    found = classifier.apply(new, weights, settings, context)["probabilities"]
    np.testing.assert_allclose(found, expected[80:81], atol=1e-5)


def test_a_llama_backbone_is_cut_and_trains_in_bfloat16_to_the_same_result_twice(view, tiny_llama):
    compute = Compute(bf16=True)
    (_, weights, settings), (_, again, _) = (fitted(view, tiny_llama, {"layers": 1}, compute=compute) for _ in range(2))
    assert all(np.array_equal(weights[name], again[name]) for name in weights)
    assert {name.split(".")[3] for name in weights if "lora_" in name} == {"0"}
    probabilities = classifier.apply(view, weights, settings, Context(compute=compute))["probabilities"]
    assert (probabilities.argmax(1) == CLASSES).mean() > 0.6


@pytest.mark.parametrize(
    ("first", "second", "adapters"), [({"epochs": 0}, {}, {"second"}), ({"rank": 0}, {"rank": 0}, set())]
)
def test_no_pretraining_and_no_lora(view, tiny_causal, first, second, adapters):
    _, weights, settings = fitted(view, tiny_causal, first, second)
    assert {name.split(".")[-2] for name in weights if "lora_" in name} == adapters
    assert np.isfinite(classifier.apply(view, weights, settings, Context())["probabilities"]).all()


def test_a_graph_without_edges_roles_or_text(view, tiny_causal):
    features = {"keys": view.features["keys"], "vectors": view.features["vectors"], "text": [""] * SIZE}
    bare = View(SIZE, features, {"given": Graph(SIZE, np.empty(0, int), np.empty(0, int))})
    _, weights, settings = fitted(bare, tiny_causal, {"walks": 1})
    probabilities = classifier.apply(bare, weights, settings, Context())["probabilities"]
    assert (probabilities.argmax(1) == CLASSES)[:75].mean() > 0.9
