"""Write a delivered model as one ONNX file, which takes a table's own columns."""

import json
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Array
from foldwise.data.columns.schema import Schema
from foldwise.data.limits import COLUMNS
from foldwise.errors import InputError
from foldwise.files import writable_path, write_whole
from foldwise.model.export.blend import blended
from foldwise.model.export.check import Checked, check
from foldwise.model.export.graph import Graph, Node, Unexportable, Value, check_size
from foldwise.model.export.inputs import HOW_TO_PASS, PREDICTION, PROBABILITIES, add_inputs, describe_inputs
from foldwise.model.export.members import member
from foldwise.model.trained import Delivered
from foldwise.version import __version__
from foldwise.wording import listed

if TYPE_CHECKING:
    import onnx

ML = "ai.onnx.ml"
OPSETS = {"": 20, ML: 3}
IR_VERSION = 9  # the one that came with those operator sets
_IN_ML = ("LabelEncoder", "TreeEnsembleRegressor")
_WAY_ROUND = (
    "Export another family of the run (`--model NAME`, or `result.model(NAME)`), or serve this one from Python."
)


def export_onnx(schema: Schema, classes: Array, delivered: Delivered, path: str | Path) -> Checked:
    """Write the file, once ONNX Runtime has given the model's own answers from it. A regression has no `classes`."""
    path = writable_path(path)
    if missing := [package for package in ("onnx", "onnxruntime") if not find_spec(package)]:
        raise InputError(f"Exporting needs the `onnx` extra. Add it with `pip install {' '.join(missing)}`.")
    if schema.texts:
        raise InputError(
            f"The model cannot be exported: it reads {listed(schema.texts)} as text, which has no ONNX form. Run the "
            "study again with such columns under --drop or --categories, or serve this model from Python."
        )
    if len(schema.names) > COLUMNS:
        raise InputError(
            f"The model cannot be exported: it would need an input for each of {len(schema.names):,} columns, and the "
            f"limit is {COLUMNS:,}. Run the study again with fewer, or serve this model from Python."
        )
    labels = _labels(classes)
    try:
        file = onnx_model(schema, labels, delivered)
        checked = check(file.SerializeToString(), schema, labels, delivered)
    except Unexportable as cause:
        raise InputError(f"The model cannot be exported: {cause}. {_WAY_ROUND}") from None
    file.metadata_props.add(key="checked", value=json.dumps(asdict(checked)))
    write_whole(path, file.SerializeToString())
    return checked


def _labels(classes: Array) -> Array:
    """The classes as bool, int64, float64 or strings."""
    for kind, dtype in ((bool, bool), (int, np.int64), (float, np.float64)):
        if all(type(label) is kind and abs(label) < 2**63 for label in classes.tolist()):
            return classes.astype(dtype)
    return np.array([str(label) for label in classes], object)


def onnx_model(schema: Schema, labels: Array, delivered: Delivered) -> onnx.ModelProto:
    graph = Graph()
    while any(name.startswith(graph.prefix) for name in schema.names):
        graph.prefix += "/"
    coded = add_inputs(graph, schema)
    answer = blended(delivered.blend, [member(each, coded) for each in delivered.members])
    prediction = answer.labels.columns(0)
    outputs = {graph.name(_spelled(prediction, labels) if len(labels) else prediction, PREDICTION): ["rows"]}
    if answer.probabilities is not None:
        outputs[graph.name(answer.probabilities, PROBABILITIES)] = ["rows", len(labels)]  # type: ignore[list-item]
    file = as_proto(graph.needed_for(list(outputs)), coded.inputs, outputs)
    for key, value in _metadata(schema, labels).items():
        file.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    return file


def _spelled(numbers: Value, labels: Array) -> Value:
    [table] = numbers.graph.add("Constant", [], [labels.dtype], value=labels)
    return table.apply("Gather", numbers)


def _metadata(schema: Schema, labels: Array) -> dict[str, Any]:
    return {
        "task": "classification" if len(labels) else "regression",
        "target": schema.target,
        "classes": labels.tolist(),
        "inputs": describe_inputs(schema),
        "how_to_pass": HOW_TO_PASS,
    }


def as_proto(graph: Graph, inputs: list[Value], outputs: dict[Value, list[Any]]) -> onnx.ModelProto:
    from onnx import helper, numpy_helper

    def attribute(value: Any) -> Any:
        if isinstance(value, np.dtype):
            return helper.np_dtype_to_tensor_dtype(value)
        return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value

    def node(each: Node) -> onnx.NodeProto:
        attributes = {name: attribute(value) for name, value in each.attributes.items()}
        domain = ML if each.operator in _IN_ML else ""
        return helper.make_node(each.operator, each.inputs, each.outputs, domain=domain, **attributes)

    def declared(value: Value, shape: list[Any]) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(value.name, attribute(value.dtype), shape)

    nodes = [node(each) for each in graph.nodes]
    check_size(sum(each.ByteSize() for each in nodes) + sum(each.nbytes for each in graph.constants.values()))
    body = helper.make_graph(
        nodes,
        "foldwise",
        [declared(each, ["rows"]) for each in inputs],
        [declared(*each) for each in outputs.items()],
        [numpy_helper.from_array(array, name) for name, array in graph.constants.items()],
    )
    opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
    return helper.make_model(
        body, opset_imports=opsets, ir_version=IR_VERSION, producer_name="foldwise", producer_version=__version__
    )
