"""Tiny models and graphs, made on the spot."""

import shutil
import string

import numpy as np
import polars as pl

from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import node_keys

TOPICS = {
    "astronomy": "star planet orbit comet galaxy nebula telescope eclipse",
    "cooking": "flour butter oven sauce garlic simmer pastry skillet",
    "sailing": "mast keel anchor harbour rudder tide spinnaker hull",
}
COMMON = "the a of and with new old small large about note study is"
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]


def graph(size=120, seed=0):
    """Nodes whose words and links mostly follow their class, with a split column."""
    random = np.random.default_rng(seed)
    names, words = list(TOPICS), " ".join(TOPICS.values()).split()
    classes = np.arange(size) % len(names)
    texts = []
    for number in classes:
        own = random.choice(TOPICS[names[number]].split(), 3)
        texts.append(" ".join(random.permutation([*own, random.choice(words), *random.choice(COMMON.split(), 5)])))
    ids = [f"n{row:03}" for row in range(size)]
    parts = np.array(["train", "train", "train", "val", "test"])[np.arange(size) % 5]
    nodes = pl.DataFrame({"id": ids, "text": texts, "label": [names[c] for c in classes], "split": parts})
    source = np.repeat(np.arange(size), 2)
    target = (source + np.where(random.random(len(source)) < 0.9, 3 * random.integers(1, 9, len(source)), 1)) % size
    edges = pl.DataFrame({"source": [ids[row] for row in source], "target": [ids[row] for row in target]})
    return nodes, edges.unique(maintain_order=True)


def save_model(folder, model_class, config, framed):
    import torch
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    letters = string.ascii_lowercase + string.digits + string.punctuation
    words = dict.fromkeys([*SPECIAL, *" ".join([*TOPICS, *TOPICS.values(), COMMON]).split(), *letters])
    words |= dict.fromkeys(f"##{letter}" for letter in letters)
    tokenizer = Tokenizer(models.WordPiece({word: at for at, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    if framed:
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = {"pad_token": "[PAD]", "unk_token": "[UNK]", "bos_token": "[CLS]", "eos_token": "[SEP]"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names).save_pretrained(folder)
    config.vocab_size = len(words)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model_class(config).save_pretrained(folder)
    return folder


def save_encoder(folder, layers=2):
    from transformers import BertConfig, BertModel

    config = BertConfig(hidden_size=32, num_hidden_layers=layers, num_attention_heads=2, intermediate_size=64)
    return save_model(folder, BertModel, config, framed=True)


def save_causal(folder):
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(n_embd=32, n_layer=2, n_head=2, bos_token_id=2, eos_token_id=3, initializer_range=0.2)
    return save_model(folder, GPT2LMHeadModel, config, framed=False)


def put_in_hub_cache(cache, name, model, revision=None):
    """Make a tiny model pass for a downloaded one."""
    folder, revision = cache / f"models--{name.replace('/', '--')}", revision or "a" * 40
    shutil.copytree(model, folder / "snapshots" / revision)
    (folder / "refs").mkdir(exist_ok=True)
    (folder / "refs/main").write_text(revision)


def as_graph(network):
    """A networkx graph on 0 to N - 1, as a Graph and its nodes' keys."""
    source, target = np.array(network.edges, int).reshape(-1, 2).T
    return Graph(len(network), source, target), node_keys(map(str, network))
