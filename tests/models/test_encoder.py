import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, RobertaConfig, RobertaModel

from nodelore.configs.compute import Compute
from nodelore.errors import StageError
from nodelore.models.encoder import Encoder
from nodelore.models.pretrained import Tokens
from tests import samples

TEXTS = [text[: 5 + 4 * at] for at, text in enumerate(samples.graph(12)[0]["text"])]
INT8 = Compute(int8=True, threads=2)


@pytest.fixture(params=["bert", "roberta"])
def folder(request, tiny_encoder, tmp_path):
    config = RobertaConfig(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=64, pad_token_id=0
    )
    return tiny_encoder if request.param == "bert" else samples.save_model(tmp_path, RobertaModel, config, framed=True)


@pytest.mark.parametrize(("compute", "tolerance"), [(Compute(), 1e-5), (INT8, 2e-3)])
def test_vectors_equal_transformers_mean_pooled(folder, compute, tolerance):
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    batches = [tokenizer(text, truncation=True, max_length=9, return_tensors="pt") for text in TEXTS]
    expected = torch.cat([model(**batch).last_hidden_state.mean(1) for batch in batches])
    encoder = Encoder(folder, compute)
    assert (encoder.fused is not None) == compute.int8
    assert encoder.vectors(TEXTS, 9) == pytest.approx(
        torch.nn.functional.normalize(expected).detach().numpy(), abs=tolerance
    )


def test_an_int8_vector_does_not_depend_on_its_batch(tiny_encoder):
    encoder = Encoder(tiny_encoder, INT8)
    assert np.array_equal(encoder.vectors(TEXTS, 32), np.vstack([encoder.vectors([text], 32) for text in TEXTS]))


def test_fine_tuned_weights_reach_both_paths(tiny_encoder):
    changed = {"encoder.layer.1.output.dense.bias": np.linspace(-2, 2, 32, dtype=np.float16)}
    plain, tuned, fused = (
        Encoder(tiny_encoder, c, w).vectors(TEXTS, 32)
        for c, w in [(Compute(), None), (Compute(), changed), (INT8, changed)]
    )
    assert np.abs(plain - tuned).max() > 0.1
    assert fused == pytest.approx(tuned, abs=2e-3)


@pytest.mark.parametrize("compute", [Compute(), INT8])
def test_fine_tuned_weights_that_replace_nothing_are_refused(tiny_encoder, compute):
    with pytest.raises(StageError, match="no weight 'renamed"):
        Encoder(tiny_encoder, compute, {"renamed.bias": np.zeros(32, np.float16)})


def test_text_that_spells_a_special_token_stays_text_and_long_text_is_cut(tiny_encoder):
    tokens = Tokens(tiny_encoder)
    spelled, long = tokens(["star [SEP] [CLS] oven", "star " * 60_000], 50)
    assert not set(spelled) & set(tokens.frame)
    assert len(long) == 50
