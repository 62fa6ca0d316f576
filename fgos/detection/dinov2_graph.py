"""The first blocks of DINOv2 as an ONNX graph, built around its published tensors."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

TAPS = (4, 8)  # the blocks whose tokens are read; later ones add little
HEAD_WIDTH = 64
MAX_WEIGHT = 63  # in integers; larger products overflow on CPUs without VNNI

Tensors = Mapping[str, np.ndarray]


class _Graph:
    """Adds nodes one by one. An array among a node's inputs becomes an initialiser."""

    def __init__(self, int8: bool) -> None:
        self._int8 = int8
        self.model = helper.make_model(
            helper.make_graph([], "dinov2", [], []),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )
        self._names = map(str, count())

    def __call__(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = next(self._names)
        self.model.graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        name = next(self._names)
        self.model.graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def linear(
        self, x: str, tensors: Tensors, name: str, gain: np.ndarray | float = 1, exact: bool = False
    ) -> str:
        """``exact`` keeps this layer in floats in an int8 graph."""
        weight, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
        weight, bias = weight.reshape(len(bias), -1).T * gain, bias * gain
        if exact or not self._int8:
            return self("Add", self("MatMul", x, weight), bias)
        step = abs(weight).max(axis=0).clip(1e-12) / MAX_WEIGHT
        whole, zero = np.round(weight / step).astype(np.int8), np.zeros(len(bias), np.int8)
        return self("DynamicQuantizeMatMul", x, whole, step, zero, bias, domain="com.microsoft")

    def norm(self, x: str, tensors: Tensors, name: str) -> str:
        weight, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
        return self("LayerNormalization", x, weight, bias, epsilon=1e-6)


def _block(node: _Graph, x: str, tensors: Tensors, name: str) -> str:
    """One transformer block on (batch, tokens, width), its layer scales folded into the weights."""
    normed = node.norm(x, tensors, f"{name}.norm1")

    def heads(part: str, order: list[int], gain: float = 1.0) -> str:
        projected = node.linear(normed, tensors, f"{name}.attention.attention.{part}", gain)
        split = node("Reshape", projected, np.array([0, 0, -1, HEAD_WIDTH], np.int64))
        return node("Transpose", split, perm=order)

    query, key = heads("query", [0, 2, 1, 3], HEAD_WIDTH**-0.5), heads("key", [0, 2, 3, 1])
    attention = node("Softmax", node("MatMul", query, key))
    mixed = node("MatMul", attention, heads("value", [0, 2, 1, 3]))
    mixed = node("Transpose", mixed, perm=[0, 2, 1, 3])
    mixed = node("Reshape", mixed, np.array([0, 0, -1], np.int64))
    first, second = (tensors[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2))
    x = node("Add", x, node.linear(mixed, tensors, f"{name}.attention.output.dense", first))
    hidden = node.linear(node.norm(x, tensors, f"{name}.norm2"), tensors, f"{name}.mlp.fc1")
    return node("Add", x, node.linear(node("Gelu", hidden), tensors, f"{name}.mlp.fc2", second))


def build(tensors: Tensors, int8: bool) -> bytes:
    node, taps = _Graph(int8), []
    x = node.linear("patches", tensors, "embeddings.patch_embeddings.projection", exact=True)
    x = node("Add", node("Pad", x, np.array([0, 1, 0, 0, 0, 0], np.int64)), "start")
    for block in range(max(TAPS)):
        x = _block(node, x, tensors, f"encoder.layer.{block}")
        if block + 1 in TAPS:
            taps.append(node.norm(x, tensors, "layernorm"))
    inputs, outputs = ("patches", "start"), (node("Concat", *taps, axis=2),)
    for ends, names in ((node.model.graph.input, inputs), (node.model.graph.output, outputs)):
        ends.extend(helper.make_tensor_value_info(n, TensorProto.FLOAT, [None] * 3) for n in names)
    return node.model.SerializeToString()
