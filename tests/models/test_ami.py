import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

from nodelore.configs.compute import Compute
from nodelore.models.ami import LanguageModel
from tests import samples

TEXTS = samples.graph(20)[0]["text"].to_list()
PAIRS = [(prefix, text[: 8 + 3 * at]) for prefix in ("", *TEXTS[:3]) for at, text in enumerate(TEXTS)]


@pytest.mark.parametrize("layout", ["gpt2", "llama"])
def test_shared_prefixes_equal_a_plain_loop_over_pairs(tiny_causal, tmp_path, layout):
    if layout == "llama":
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
        config = LlamaConfig(**sizes, initializer_range=0.2)
        tiny_causal = samples.save_model(tmp_path, LlamaForCausalLM, config, framed=False)
    model, tokenizer = AutoModelForCausalLM.from_pretrained(tiny_causal), AutoTokenizer.from_pretrained(tiny_causal)
    expected = []
    for prefix, target in PAIRS:
        before = [model.config.bos_token_id, *tokenizer(prefix).input_ids[:7]]
        after = tokenizer(target).input_ids[:7]
        expected.append(
            model(torch.tensor([before + after]), labels=torch.tensor([[-100] * len(before) + after])).loss.item()
        )
    assert LanguageModel(tiny_causal, Compute(), limit=7).losses(PAIRS) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("compute", "tolerance"), [(Compute(), 1e-4), (Compute(bf16=True), 0.05)])
def test_a_score_hardly_depends_on_its_batch(tiny_causal, compute, tolerance):
    model = LanguageModel(tiny_causal, compute, limit=32)
    assert model.losses(PAIRS)[::7] == pytest.approx([model.losses([pair])[0] for pair in PAIRS[::7]], abs=tolerance)
