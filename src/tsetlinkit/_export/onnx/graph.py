"""Writing an ONNX graph one operator at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.extras import require

OPSET, IR_VERSION = 20, 9
"""The first with regular expressions. ONNX Runtime has had both since 1.17."""
RESERVED = ("", "label", "probabilities", "scores", "sums", "value")
"""No input can have these names, as the outputs do."""
_MOST_BYTES = 2**31 - 2**24

Operand = str | NDArray[Any] | np.generic
"""The name of a tensor, or a constant."""


def whole(*values: int) -> NDArray[np.int64]:
    """Axes, shapes and indices."""
    return np.array(values, dtype=np.int64)


def _seems_neutral(operand: Operand) -> bool:
    if isinstance(operand, str) or operand.size != 1 or operand.dtype != np.float64:
        return False
    value = float(operand.item())
    return 0 < abs(value) < 1e-37 or 0 < abs(value - 1) < 1e-6


class Graph:
    def __init__(self) -> None:
        self._onnx = require("onnx", extra="onnx", purpose="Exporting to ONNX")
        self._nodes: list[Any] = []
        self._constants: dict[tuple[Any, ...], Any] = {}
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._taken = set(RESERVED)
        self._checks: list[str] = []

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        if operator in ("Add", "Sub", "Mul", "Div") and _seems_neutral(operands[1]):
            # ONNX Runtime would drop the step, as it rounds a lone constant to a float to judge it.
            operands = operands[0], self("Expand", operands[1], self("Shape", operands[0]))
        return self.several(operator, 1, *operands, **attributes)[0]

    def several(self, operator: str, n: int, *operands: Operand, **attributes: Any) -> list[str]:
        """An operator with n outputs."""
        inputs = [one if isinstance(one, str) else self._constant(one) for one in operands]
        outputs = [self._new(f"{operator}/{len(self._taken)}") for _ in range(n)]
        # ONNX Runtime names the nodes that it fuses after these, and needs them to differ.
        node = self._onnx.helper.make_node(operator, inputs, outputs, outputs[0], **attributes)
        self._nodes.append(node)
        return outputs

    def cast(self, operand: Operand, dtype: DTypeLike) -> str:
        return self("Cast", operand, to=self._type(dtype))

    def any(self, truths: str, *axes: int, keepdims: int = 0) -> str:
        """ONNX Runtime reduces no Booleans."""
        most = self("ReduceMax", self.cast(truths, np.uint8), whole(*axes), keepdims=keepdims)
        return self.cast(most, bool)

    def refuse(self, truths: str, message: str) -> None:
        """Stop the run if any is true. ONNX has no assertion, but an index can be out of range."""
        found = self.cast(self("Reshape", truths, whole(-1)), np.int32)
        index = self("ReduceSum", found, keepdims=0)
        name = self._new(message)  # which the runtime's error shows
        zero = self._constant(np.zeros(1))
        self._nodes.append(self._onnx.helper.make_node("Gather", [zero, index], [name], name))
        self._checks.append(name)

    def checked(self, doubles: str) -> str:
        """The same values, once all refusals so far have been passed."""
        checks, self._checks = self._checks, []
        return self("Sum", doubles, *checks) if checks else doubles

    def compact(self, values: NDArray[Any], dtype: DTypeLike) -> str:
        """Whole numbers, stored in the narrowest type that holds them."""
        reach = max(-int(values.min(initial=0)), int(values.max(initial=0)))
        return self.cast(values.astype(np.min_scalar_type(-reach - 1)), dtype)

    def input(self, wish: str, dtype: DTypeLike, row_shape: Sequence[int], meaning: str) -> str:
        """All inputs must come before the first operator, so that they get their names."""
        name = self._new(wish)
        self._inputs.append(self._described(name, dtype, row_shape, meaning))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, row_shape: Sequence[int]) -> None:
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._described(name, dtype, row_shape, ""))

    def serialized(self, name: str, description: str, properties: dict[str, str]) -> bytes:
        helper, constants = self._onnx.helper, list(self._constants.values())
        if sum(len(constant.raw_data) for constant in constants) > _MOST_BYTES:
            raise InputError(
                "The model exceeds the 2 GB of an ONNX file. Shrink it, or export to C."
            )
        nodes, needed = [], {output.name for output in self._outputs}
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(node.input)
        constants = [constant for constant in constants if constant.name in needed]
        model = helper.make_model(
            helper.make_graph(nodes[::-1], name, self._inputs, self._outputs, constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="tsetlinkit",
            doc_string=description,
        )
        helper.set_model_props(model, properties)
        return bytes(model.SerializeToString())

    def _constant(self, value: NDArray[Any] | np.generic) -> str:
        array = np.asarray(value)
        content = tuple(array.flat) if array.dtype == object else array.tobytes()
        if (key := (array.dtype, array.shape, content)) not in self._constants:
            name = self._new(f"constant/{len(self._taken)}")
            self._constants[key] = self._onnx.numpy_helper.from_array(array, name)
        return str(self._constants[key].name)

    def _described(self, name: str, dtype: DTypeLike, shape: Sequence[int], meaning: str) -> Any:
        describe = self._onnx.helper.make_tensor_value_info
        return describe(name, self._type(dtype), ["rows", *shape], doc_string=meaning)

    def _type(self, dtype: DTypeLike) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _new(self, wish: str) -> str:
        while wish in self._taken:
            wish += "_"
        self._taken.add(wish)
        return wish


def texts(values: Any) -> NDArray[np.object_]:
    """A constant of strings."""
    array = np.array(values, dtype=object)
    for text in array.flat:
        check_text(text)
    return array


def check_text(text: str) -> None:
    if any(one == "\0" or "\ud800" <= one <= "\udfff" for one in text):
        raise InputError(
            f"ONNX runtimes cannot hold {text!r}, which has a NUL character or is not valid "
            "Unicode. Rename it and train again, or export to C."
        )
