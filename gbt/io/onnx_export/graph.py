"""Write an ONNX graph one operator at a time. A tensor is known by its name."""

from collections.abc import Collection

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

DOUBLE = TensorProto.DOUBLE
INT64 = TensorProto.INT64
STRING = TensorProto.STRING

ML = "ai.onnx.ml"
OPSETS = {"": 19, ML: 5}  # 5 is the first whose trees have thresholds and leaves in double.
IR_VERSION = 10
# onnxruntime 1.21 and 1.22 turn a set into a chain of tests, with a copy of the subtree under each.
# They get that wrong, or run out of memory. This version is the first that they refuse to load.
IR_VERSION_FOR_SETS = 11


class Graph:
    def __init__(self, taken: Collection[str]) -> None:
        """`taken` has the names of the user's columns, which no inner tensor may have."""
        self.taken = set(taken)
        self.prefix = "gbt/"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "/"
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.declared: set[str] = set()  # the names of the inputs and outputs
        self.n_names = 0
        self.ir_version = IR_VERSION

    def _new_name(self) -> str:
        self.n_names += 1
        return f"{self.prefix}{self.n_names}"

    def _declare(self, name: str, kind: int, width: int | None) -> onnx.ValueInfoProto:
        """A name that is empty, or was declared before, gets underscores until it is a new one."""
        if not name or name in self.declared:
            while not name or name in self.declared or name in self.taken:
                name += "_"
        self.declared.add(name)
        return helper.make_tensor_value_info(
            name, kind, ["rows"] if width is None else ["rows", width]
        )

    def input(self, name: str, kind: int, width: int) -> str:
        self.inputs.append(self._declare(name, kind, width))
        return str(self.inputs[-1].name)

    def output(self, name: str, tensor: str, kind: int, width: int | None) -> None:
        """Without a width, the output has one value for each row."""
        self.outputs.append(self._declare(name, kind, width))
        shape = self.constant([-1] if width is None else [-1, width])
        self.nodes.append(helper.make_node("Reshape", [tensor, shape], [self.outputs[-1].name]))

    def constant(self, values: ArrayLike) -> str:
        name = self._new_name()
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def call(
        self, operator: str, *inputs: ArrayLike, n_outputs: int, **attributes: object
    ) -> list[str]:
        """An input is the name of a tensor, or else a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        outputs = [self._new_name() for _ in range(n_outputs)]
        domain = ML if operator in ("TreeEnsemble", "LabelEncoder") else ""
        node = helper.make_node(operator, names, outputs, domain=domain)
        for name, value in attributes.items():
            is_tensor = isinstance(value, np.ndarray)
            attribute = numpy_helper.from_array(np.asarray(value)) if is_tensor else value
            node.attribute.append(helper.make_attribute(name, attribute))
        self.nodes.append(node)
        return outputs

    def __call__(self, operator: str, *inputs: ArrayLike, **attributes: object) -> str:
        """`call`, for an operator of one output."""
        (output,) = self.call(operator, *inputs, n_outputs=1, **attributes)
        return output

    def model(self) -> onnx.ModelProto:
        graph = helper.make_graph(self.nodes, "gbt", self.inputs, self.outputs, self.constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=self.ir_version, producer_name="gbt"
        )
