from functools import cache

import numpy as np
import pytest
import torch
import transformers
from scipy import sparse

from nodelore.configs.odin import EncoderSettings
from nodelore.errors import StageError
from nodelore.graph.randomness import node_keys
from nodelore.models.backbone import padded
from nodelore.models.contract import Context
from nodelore.models.odin.batches import encode_batch
from nodelore.models.odin.network import Odin
from nodelore.models.odin.sampling import sampler
from nodelore.models.odin.whole import encode_graph
from nodelore.models.training import seeded
from tests.models.odin.plain import plain_vector
from tests.views import graph_of

SIZE, DEPTH = 9, 5
LINKS = graph_of(
    SIZE, [(0, 1), (0, 2), (0, 3), (1, 2), (3, 4), (4, 5), (5, 6), (6, 7), (0, 7)]
).undirected  # 8 is alone
TEXTS = [np.random.default_rng(row).integers(2, 40, 3 + (5 * row) % 7) for row in range(SIZE)]
SAMPLE = sampler(LINKS, node_keys(map(str, range(SIZE))), 2, "test")
NEIGHBOURS = [row[row >= 0].tolist() for row in SAMPLE(np.arange(SIZE))]
VARIANTS = [
    *({"graph_layers": (2, 3), "strategy": strategy} for strategy in ("VA", "ME", "PE", "PG")),
    {"graph_layers": (1, 3), "strategy": "PG", "pooling": "mean", "emphasis": 2.0},
    {"graph_layers": (1, 2, 4), "strategy": "ME", "pooling": "mean"},
    {"graph_layers": (1, 2, 3, 4), "hops": 2},
    {"graph_layers": (2,), "strategy": "PG", "hops": 2},
    {"graph_layers": (), "strategy": "ME", "hops": 3},
    {"graph_layers": (-1,), "strategy": "VA"},
]


@cache
def backbone_of(family):
    sizes = {"vocab_size": 40, "hidden_size": 16, "num_hidden_layers": DEPTH, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        family, **sizes, intermediate_size=24, hidden_dim=24, initializer_range=0.3
    )
    with seeded(0):
        return transformers.AutoModel.from_config(config).eval()


def network_of(family="bert", **changes):
    paper = {"pooling": "cls", "emphasis": None, "temperature": None, "frozen_layers": None}
    network = Odin(backbone_of(family), EncoderSettings(**paper | changes))
    with seeded(1):
        for weight in network.aggregators.parameters():
            torch.nn.init.normal_(weight, std=0.3)
    return network


def in_a_batch(network, roots):
    return encode_batch(network, TEXTS.__getitem__, np.array(roots), SAMPLE)[0].detach().numpy()


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_without_the_graph_token_it_is_its_backbone(family):
    tokens, mask = padded(TEXTS, "cpu")
    expected = backbone_of(family)(input_ids=tokens, attention_mask=mask).last_hidden_state
    _, states = encode_batch(network_of(family, graph_layers=()), TEXTS.__getitem__, np.arange(SIZE), SAMPLE)
    torch.testing.assert_close(states[mask], expected[mask], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("family", "changes"), [*(("bert", v) for v in VARIANTS), ("distilbert", VARIANTS[3])], ids=str
)
def test_batches_and_the_whole_graph_follow_the_equations(family, changes, monkeypatch):
    network = network_of(family, **changes)
    with torch.no_grad():
        expected = [plain_vector(backbone_of(family), network, TEXTS.__getitem__, NEIGHBOURS, r) for r in range(SIZE)]
    assert np.abs(in_a_batch(network_of(family, graph_layers=()), [0]) - expected[0].numpy()).max() > 0.01
    np.testing.assert_allclose(in_a_batch(network, range(SIZE)), expected, atol=1e-4)
    monkeypatch.setattr("nodelore.models.odin.whole.IN_MEMORY", 100)
    monkeypatch.setattr("nodelore.models.odin.whole.SORTED", 4)
    sampled = sparse.csr_array([[other in own for other in range(SIZE)] for own in NEIGHBOURS], dtype=np.float32)
    whole = encode_graph(network, TEXTS.__getitem__, sampled, lambda _, rows: rows, Context())
    np.testing.assert_allclose(whole, expected, atol=1e-4)


@pytest.mark.parametrize("changes", [VARIANTS[1], VARIANTS[4]], ids=str)
def test_padding_and_batch_order_change_nothing(changes, monkeypatch):
    network, order = network_of("roberta", **changes), [5, 0, 8, 3, 1]
    together = in_a_batch(network, range(SIZE))
    np.testing.assert_allclose(in_a_batch(network, order), together[order], atol=1e-4)
    monkeypatch.setattr("nodelore.models.backbone.BATCH_TOKENS", {"cpu": 1})  # each text alone, so without padding
    np.testing.assert_allclose([in_a_batch(network, [root])[0] for root in order], together[order], atol=1e-4)


def test_the_whole_graph_passes_each_layer_once():
    network, rows = network_of(graph_layers=(2, 4)), []
    for block in network.blocks:
        block.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    encode_graph(network, TEXTS.__getitem__, LINKS, lambda _, values: values, Context())
    assert sum(rows) == SIZE * DEPTH


@pytest.mark.parametrize(
    ("family", "layers", "message"), [("bert", (0,), "Layer 0"), ("bert", (5,), "0 to 4"), ("mpnet", (1,), "mpnet")]
)
def test_an_impossible_model_is_explained(family, layers, message):
    with pytest.raises(StageError, match=message):
        network_of(family, graph_layers=layers)
