"""An ONNX graph, written one operator at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

OPSET, IR_VERSION = 17, 8  # ONNX 1.12's, which runtimes have read since 2022
ML, ML_OPSET = "ai.onnx.ml", 3  # the standard operators for categories


class Graph:
    """Values go by name. An array among an operator's inputs becomes a constant.

    `wide` is the type of raw columns and of results; the nets work in float32. `width` is the
    number of raw columns.
    """

    def __init__(self, wide: type[np.floating], width: int = 0) -> None:
        self.wide, self.width = wide, width
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def __call__(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(
        self, count: int, operator: str, *inputs: str | np.ndarray, **attributes: Any
    ) -> list[str]:
        """Add an operator with so many results, and return their names."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        results = [f"{operator.lower()}{len(self._nodes)}_{number}" for number in range(count)]
        # ONNX Runtime 1.19 gives fused nodes one and the same name unless their parts have names.
        self._nodes.append(helper.make_node(operator, names, results, results[0], **attributes))
        return results

    def numbers(self, values: Any) -> np.ndarray:
        """Return `values` in the wide type, where those too large for it become infinite."""
        with np.errstate(over="ignore"):
            return np.asarray(values).astype(self.wide)

    def cast(self, value: str | np.ndarray, dtype: type) -> str:
        return self("Cast", value, to=_element(dtype))

    def columns(self, matrix: str, indices: Sequence[int] | np.ndarray) -> str:
        return self("Gather", matrix, np.array(indices, np.int64), axis=1)

    def lookup(self, labels: str, values: Mapping[str, float], default: float) -> str:
        """Return each label's float32 value."""
        table = {"keys_strings": [*values], "values_floats": [*values.values()]}
        return self("LabelEncoder", labels, domain=ML, default_float=default, **table)

    def input(self, name: str, columns: int, dtype: type | None = None) -> str:
        self._inputs.append(
            helper.make_tensor_value_info(name, _element(dtype or self.wide), ["rows", columns])
        )
        return name

    def output(self, name: str, value: str, dtype: type, *shape: int) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _element(dtype), ["rows", *shape]))

    def model(self, metadata: Mapping[str, str]) -> ModelProto:
        model = helper.make_model(
            helper.make_graph(self._nodes, "psodbn", self._inputs, self._outputs, self._constants),
            opset_imports=[
                helper.make_opsetid(domain, {"": OPSET, ML: ML_OPSET}[domain])
                for domain in sorted({node.domain for node in self._nodes})
            ],
            ir_version=IR_VERSION,
            producer_name="psodbn",
        )
        helper.set_model_props(model, dict(metadata))
        return model

    def _constant(self, array: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name


def _element(dtype: type) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
