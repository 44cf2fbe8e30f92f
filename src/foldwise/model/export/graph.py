"""Build a graph with NumPy's notation. It is plain data until `write` turns it into a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np

from foldwise.arrays import Array

LARGEST_FILE = 2**31 - 2**24  # bytes; protocol buffers end at 2 GiB


class Unexportable(Exception):
    """Some part has no graph. The message completes "The model cannot be exported: ..."."""


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass
class Graph:
    """Names that the graph makes up begin with `prefix`, so that none is a column's."""

    prefix: str = "/"
    nodes: list[Node] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)

    def constant(self, values: Any, dtype: Any = None) -> Value:
        """Equal arrays are kept once, since an ensemble's members often encode alike."""
        array = np.asarray(values, dtype, order="C")
        check_size(array.nbytes)
        digest = blake2b(f"{array.dtype}{array.shape}".encode() + array.tobytes(), digest_size=8).hexdigest()
        self.constants[self.prefix + digest] = array
        return Value(self, self.prefix + digest, array.dtype)

    def add(self, operator: str, inputs: Sequence[Value], dtypes: Sequence[Any], **attributes: Any) -> list[Value]:
        """A node with an output for each of `dtypes`."""
        names = [f"{self.prefix}{operator}{len(self.nodes)}.{at}" for at in range(len(dtypes))]
        self.nodes.append(Node(operator, [each.name for each in inputs], names, attributes))
        return [Value(self, name, np.dtype(dtype)) for name, dtype in zip(names, dtypes, strict=True)]

    def name(self, value: Value, name: str) -> Value:
        self.nodes.append(Node("Identity", [value.name], [name], {}))
        return Value(self, name, value.dtype)

    def needed_for(self, outputs: Sequence[Value]) -> Graph:
        """Without what no output depends on."""
        wanted, nodes = {each.name for each in outputs}, []
        for node in reversed(self.nodes):
            if wanted.intersection(node.outputs):
                wanted.update(node.inputs)
                nodes.append(node)
        return Graph(self.prefix, nodes[::-1], {name: each for name, each in self.constants.items() if name in wanted})


def check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise Unexportable(f"it would take {size / 1e9:.1f} GB, and an ONNX file holds 2 GB at most")


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. An array or a number that meets it becomes a constant of its type."""

    graph: Graph
    name: str
    dtype: np.dtype[Any]

    __array_ufunc__ = None  # so that NumPy leaves `array + value` to `__radd__`

    def like(self, other: Any) -> Value:
        return other if isinstance(other, Value) else self.graph.constant(other, self.dtype)

    def integers(self, other: Any) -> Value:
        return other if isinstance(other, Value) else self.graph.constant(other, np.int64)

    def apply(self, operator: str, *others: Any, dtype: Any = None, **attributes: Any) -> Value:
        inputs = [self, *map(self.like, others)]
        return self.graph.add(operator, inputs, [self.dtype if dtype is None else dtype], **attributes)[0]

    def __add__(self, other: Any) -> Value:
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> Value:
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> Value:
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> Value:
        return self.apply("Div", other)

    def __matmul__(self, other: Any) -> Value:
        return self.apply("MatMul", other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: Any) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: Any) -> Value:
        return self.like(other) / self

    def __mod__(self, other: int) -> Value:
        """Of integers, with the divisor's sign."""
        return self.apply("Mod", other)

    def __floordiv__(self, other: int) -> Value:
        """Of integers. ONNX's own division rounds towards zero."""
        return (self - self % other) / other

    def __neg__(self) -> Value:
        return self.apply("Neg")

    def __abs__(self) -> Value:
        return self.apply("Abs")

    def __gt__(self, other: Any) -> Value:
        return self.apply("Greater", other, dtype=bool)

    def __lt__(self, other: Any) -> Value:
        return self.apply("Less", other, dtype=bool)

    def __ge__(self, other: Any) -> Value:
        return self.apply("GreaterOrEqual", other, dtype=bool)

    def __and__(self, other: Any) -> Value:
        return self.apply("And", other)

    def __or__(self, other: Any) -> Value:
        return self.apply("Or", other)

    def __invert__(self) -> Value:
        return self.apply("Not")

    def equals(self, other: Any) -> Value:
        return self.apply("Equal", other, dtype=bool)

    def astype(self, dtype: Any) -> Value:
        return self if self.dtype == dtype else self.apply("Cast", dtype=dtype, to=np.dtype(dtype))

    def rounded_to(self, dtype: Any) -> Value:
        """With only the digits that `dtype` has."""
        return self.astype(dtype).astype(self.dtype)

    def clip(self, low: Any, high: Any) -> Value:
        """NaN stays NaN."""
        return where(self < low, self.like(low), where(self > high, self.like(high), self))

    def columns(self, positions: Any) -> Value:
        """`self[:, positions]`."""
        return self.apply("Gather", self.integers(positions), axis=1)

    def along_rows(self, positions: Value) -> Value:
        """Each row's values at its own positions."""
        return self.apply("GatherElements", positions, axis=1)

    def reshape(self, *shape: int) -> Value:
        """The rows stay, and each takes this shape."""
        return self.apply("Reshape", self.integers([0, *shape]))

    def sum(self, axis: int = 1, *, keepdims: bool = True) -> Value:
        return self.apply("ReduceSum", self.integers([axis]), keepdims=int(keepdims))

    def max(self, axis: int = 1, *, keepdims: bool = True) -> Value:
        return self.apply("ReduceMax", self.integers([axis]), keepdims=int(keepdims))

    def min(self, axis: int = 1, *, keepdims: bool = True) -> Value:
        return self.apply("ReduceMin", self.integers([axis]), keepdims=int(keepdims))

    def argmax(self) -> Value:
        """(rows, 1): the first of equals."""
        return self.apply("ArgMax", dtype=np.int64, axis=1)


def where(condition: Value, yes: Any, no: Any) -> Value:
    """One of `yes` and `no` is a value, and gives its type to the other."""
    known = yes if isinstance(yes, Value) else no
    return condition.graph.add("Where", [condition, known.like(yes), known.like(no)], [known.dtype])[0]


def hstack(parts: Sequence[Value]) -> Value:
    return parts[0].apply("Concat", *parts[1:], axis=1) if parts[1:] else parts[0]


def take(table: Any, positions: Value, dtype: Any = None) -> Value:
    """`table[positions]`."""
    return positions.graph.constant(table, dtype).apply("Gather", positions)
