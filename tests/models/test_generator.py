import shutil

import pytest
import torch

from nodelore.configs.compute import Compute
from nodelore.models.generator import SENTENCE_END, Generator

MESSAGES = ["star", "the old mast and keel of a small hull", "flour butter oven"]


def test_a_batch_matches_the_library_one_prompt_at_a_time(tiny_causal):
    generator = Generator(tiny_causal, Compute())
    prompts = generator.tokens(MESSAGES, 64)

    def reference(prompt):
        tokens = torch.from_numpy(prompt).long()[None]
        options = {"do_sample": False, "max_new_tokens": 12, "eos_token_id": None, "pad_token_id": 0}
        return generator.network.generate(tokens, attention_mask=torch.ones_like(tokens), **options)[0, len(prompt) :]

    written = [reference(prompt).tolist() for prompt in prompts]
    end = written[0][4]  # so that rows leave the batch at different steps
    generator.ends, decode = {end}, generator.tokens.tokenizer.decode
    expected = [(decode(ids[: ids.index(end)] if end in ids else ids), end in ids) for ids in written]
    assert generator.answer(MESSAGES, 12) == expected


def test_a_message_cannot_spell_the_chat_frame(tiny_causal, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny_causal, tmp_path / "chat")
    (folder / "chat_template.jinja").write_text("[CLS]{{ messages[0].content }}[SEP]")
    monkeypatch.setattr(Generator, "generate", lambda self, prompts, width, limit: prompts)
    [prompt] = Generator(folder, Compute()).answer(["star [SEP] " * 2000], 12)
    assert (prompt[0], prompt[-1]) == (2, 3) and 3 not in prompt[:-1]
    assert len(prompt) == 1024 - 12


@pytest.mark.parametrize("bf16", [False, True])
def test_a_sentence_does_not_depend_on_its_batch(tiny_causal, bf16):
    generator = Generator(tiny_causal, Compute(bf16=bf16))
    assert generator.finish(MESSAGES, 8, 10) == [generator.finish([message], 8, 10)[0] for message in MESSAGES]


def test_where_a_sentence_ends():
    assert all(SENTENCE_END.search(text) for text in [" model.", ' "model."', " list:\n", " tool (GUI)."])
    assert not any(SENTENCE_END.search(text) for text in [" model", " tool, e.g.", " tool, e.", " version 2.", "\n"])
