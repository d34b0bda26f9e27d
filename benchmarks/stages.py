"""The costly stages, each beside the way its library's documentation teaches, in one process.

python benchmarks/stages.py DATA/cora [--only vectors grammar ami tuning]
"""

import argparse
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import torch
import transformers
from common import header, read_graph, row
from datasketch import MinHash
from sentence_transformers import SentenceTransformer

from nodelore.configs.annotations import ENCODER, GrammarSettings, SemanticSettings
from nodelore.configs.compute import find_compute
from nodelore.configs.plm import TuningSettings
from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import node_keys
from nodelore.models.ami import LanguageModel
from nodelore.models.contract import Context, Labels, View
from nodelore.models.encoder import Encoder
from nodelore.models.plm import finetune
from nodelore.storage.hub import fetch_model
from nodelore.tasks import grammar
from nodelore.text.neighbours import nearest

COMPUTE = find_compute()


def race(name, unit, amount, theirs, ours, agreement=lambda *_: ""):
    results, seconds = [], []
    for contender in (theirs, ours):
        started = time.perf_counter()
        results.append(contender())
        seconds.append(time.perf_counter() - started)
    row(
        name,
        *(f"{amount / took:,.1f} {unit}/s" for took in seconds),
        f"{seconds[0] / seconds[1]:.1f}×",
        agreement(*results),
    )


def vectors(nodes, edges):
    texts, theirs, ours = (
        nodes["text"].to_list()[:800],
        SentenceTransformer(ENCODER),
        Encoder(fetch_model(ENCODER), COMPUTE),
    )
    race(
        *("sentence vectors, 256 tokens", "texts", len(texts)),
        *(lambda: theirs.encode(texts), lambda: ours.vectors(texts, 256)),
        lambda a, b: f"mean cosine {(a * b).sum(axis=1).mean():.3f}",
    )


def structure(nodes, edges):
    rows = {name: at for at, name in enumerate(nodes["id"])}

    def theirs():
        network = nx.Graph(edges.rows())
        between, sketches = nx.betweenness_centrality(network), {node: MinHash(128) for node in network}
        for node, sketch in sketches.items():
            sketch.update_batch([other.encode() for other in network[node]])
        return np.array([between.get(name, 0) for name in rows]), [
            sketches[a].jaccard(sketches[b]) for a, b in edges.rows()
        ]

    def ours():
        graph = Graph(len(rows), *(np.array([rows[name] for name in edges[end]]) for end in ("source", "target")))
        view, settings = View(len(rows), {"keys": node_keys(rows)}, {"given": graph}), GrammarSettings()
        found = grammar.apply(view, grammar.fit(view, settings, 0))
        return found.betweenness, grammar.annotated_walks(view, found, settings, 0)

    race(
        "grammar", "nodes", len(rows), theirs, ours, lambda a, b: f"betweenness within {np.abs(a[0] - b[0]).max():.0e}"
    )


def ami(nodes, edges):
    settings, texts = SemanticSettings(), [text for text in nodes["text"] if text][:80]
    embedded = Encoder(fetch_model(ENCODER), COMPUTE).vectors(texts, 128)
    near = nearest(embedded, embedded, settings.candidates + 1)[1][:, 1:]
    pairs = [(texts[at], texts[other]) for at, others in enumerate(near) for other in others]
    wanted = pairs + [("", text) for text in texts]  # both sides score each text alone only once
    folder = fetch_model(settings.model)
    tokenizer, ours = (
        transformers.AutoTokenizer.from_pretrained(folder),
        LanguageModel(folder, COMPUTE, settings.tokens),
    )

    for dtype in [torch.float32, *[torch.bfloat16] * COMPUTE.bf16]:
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).to(COMPUTE.device)

        @torch.inference_mode()
        def theirs(model=model):
            losses, gap = [], tokenizer("\n").input_ids
            for start in range(0, len(wanted), 16):
                cut = [
                    [tokenizer(text, truncation=True, max_length=settings.tokens).input_ids for text in pair]
                    for pair in wanted[start : start + 16]
                ]
                cut = [([tokenizer.bos_token_id, *prefix, *gap * bool(prefix)], target) for prefix, target in cut]
                pad = torch.nn.utils.rnn.pad_sequence
                ids = pad([torch.tensor(a + b) for a, b in cut], True).to(COMPUTE.device)
                truth = pad([torch.tensor([-100] * len(a) + b) for a, b in cut], True, -100)[:, 1:].to(COMPUTE.device)
                logits = model(ids).logits[:, :-1].float()
                each = torch.nn.functional.cross_entropy(logits.flatten(0, 1), truth.flatten(), reduction="none")
                losses += (each.view(truth.shape).sum(1) / (truth >= 0).sum(1)).tolist()
            return np.array(losses)

        race(
            *(f"AMI, peer in {str(dtype).removeprefix('torch.')}", "pairs", len(pairs)),
            *(theirs, lambda: ours.losses(wanted)),
            lambda a, b: f"mean loss gap {np.abs(a - b).mean():.3f}",
        )


def tuning(nodes, edges):
    nodes, folder = nodes.head(512), fetch_model(ENCODER)
    classes, numbers = np.unique(nodes["label"].to_list(), return_inverse=True)
    settings = TuningSettings(ENCODER, epochs=1, tokens_per_node=None)

    def ours():
        view = View(len(nodes), {"keys": node_keys(nodes["id"]), "text": nodes["text"].to_list()}, {})
        finetune.fit(view, Labels(numbers, numbers * 0 - 1, len(classes)), settings, Context(0, COMPUTE, fetch_model))

    for bf16 in sorted({False, COMPUTE.bf16}):

        def theirs(bf16=bf16):
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, num_labels=len(classes))
            rows = zip(nodes["text"], numbers.tolist(), strict=True)
            data = [{**tokenizer(text, truncation=True, max_length=settings.tokens), "label": y} for text, y in rows]
            with tempfile.TemporaryDirectory() as scratch:
                arguments = transformers.TrainingArguments(
                    scratch,
                    per_device_train_batch_size=settings.batch,
                    num_train_epochs=1,
                    bf16=bf16,
                    use_cpu=COMPUTE.device == "cpu",
                    save_strategy="no",
                    report_to="none",
                    disable_tqdm=True,
                )
                trainer = transformers.Trainer(model, arguments, train_dataset=data, processing_class=tokenizer)
                trainer.remove_callback(transformers.PrinterCallback)
                trainer.train()

        race(f"fine-tuning, Trainer in {'bfloat16' if bf16 else 'float32'}", "texts", len(nodes), theirs, ours)


def main():
    races = {"vectors": vectors, "grammar": structure, "ami": ami, "tuning": tuning}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--only", nargs="+", choices=races, default=list(races))
    asked = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    header("work", "peer", "nodelore", "ratio", "agreement")
    for name in asked.only:
        races[name](*read_graph(asked.graph))


if __name__ == "__main__":
    main()
