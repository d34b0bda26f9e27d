"""A BERT-style encoder in int8 on ONNX Runtime, for frozen inference on a CPU.

The graph is put together straight from the weights, out of the runtime's fused operators. That takes a moment,
needs neither torch nor transformers, and serves fine-tuned weights as well as published ones.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nodelore.models.contract import Arrays
from nodelore.models.pretrained import check_names

ARCHITECTURES = {"bert", "roberta", "xlm-roberta"}


def supports(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in ARCHITECTURES
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


class Int8Encoder:
    """Token ids [T] -> hidden states [T, D].

    Activations are quantised by their range, so a call takes one text and one thread: a result then never depends
    on a batch, nothing is padded, and threads that each make calls use every core.
    """

    def __init__(self, config: Mapping[str, Any], published: Arrays, changed: Arrays) -> None:
        import onnxruntime

        weights = {_plain_name(name): value for name, value in published.items()}
        check_names(changed, weights)
        weights = {name: value.astype(np.float32, copy=False) for name, value in (weights | changed).items()}
        first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self.words = weights["embeddings.word_embeddings.weight"]
        self.places = (
            weights["embeddings.position_embeddings.weight"][first:]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False  # threads would wait for the arena's lock
        # The optimiser would fuse each Add into SkipLayerNormalization, which takes five times as long on a CPU.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = onnxruntime.InferenceSession(_Builder(config, weights).model(), options)

    def __call__(self, tokens: np.ndarray) -> np.ndarray:
        return self.session.run(None, {"x": (self.words[tokens] + self.places[: len(tokens)])[None]})[0][0]


def _plain_name(name: str) -> str:
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


class _Builder:
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
        self.config, self.weights = config, weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def model(self) -> bytes:
        from onnx import TensorProto, helper

        x = self.normalised("x", "embeddings")
        for index in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            heads = [self.linear(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
            attended = self.add("MultiHeadAttention", *heads, num_heads=self.config["num_attention_heads"])
            x = self.residual(attended, x, f"{layer}.attention.output")
            x = self.residual(self.add("Gelu", self.linear(x, f"{layer}.intermediate.dense")), x, f"{layer}.output")
        shape: list[int | str] = [1, "tokens", self.config["hidden_size"]]
        ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name in ("x", x)]
        graph = helper.make_graph(self.nodes, "encoder", ends[0], ends[1], self.constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString()

    def residual(self, x: str, skip: str, name: str) -> str:
        return self.normalised(self.add("Add", self.linear(x, f"{name}.dense"), skip, domain=""), name)

    def normalised(self, x: str, name: str) -> str:
        inputs = x, *self.pair(f"{name}.LayerNorm")
        return self.add("LayerNormalization", *inputs, domain="", epsilon=self.config["layer_norm_eps"])

    def linear(self, x: str, name: str) -> str:
        weight, bias = self.pair(name)
        # Seven bits: without VNNI, sums of two eight-bit products can overflow their sixteen.
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / 64
        return self.add("DynamicQuantizeMatMul", x, np.rint(weight.T / scale).astype(np.int8), scale, "", bias)

    def pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def add(self, operator: str, *inputs: str | np.ndarray, domain: str = "com.microsoft", **attributes: Any) -> str:
        from onnx import helper, numpy_helper

        output = f"node{len(self.nodes)}"
        names = [value if isinstance(value, str) else f"{output}.{at}" for at, value in enumerate(inputs)]
        self.constants += [
            numpy_helper.from_array(value, name)
            for name, value in zip(names, inputs, strict=True)
            if not isinstance(value, str)
        ]
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output
