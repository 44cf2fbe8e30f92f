"""The shape of a network: its blocks, and the head that turns the last block into a loss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, prod
from typing import Literal

type Size = tuple[int, int]  # height and width; a table's row is an image of height 1
type Activation = Literal["none", "sigmoid", "softmax"]
type Loss = Literal["cross-entropy", "binary-cross-entropy", "squared-error"]

POOL = "pool"
NORM_EPSILON = 1e-5  # these two are the defaults of `torch.nn.BatchNorm1d`
NORM_MOMENTUM = 0.1
_MOST_POSITIONS_IN_A_ROW = 64
_MOST_POSITIONS_A_SIDE = 16


@dataclass(frozen=True)
class Window:
    """A kernel that slides, without padding, over a grid."""

    grid: Size
    kernel: Size
    stride: Size

    @classmethod
    def over(cls, grid: Size, kernel: int, stride: int) -> Window:
        """A square window, cut down where the grid is smaller."""
        return cls(grid, (min(kernel, grid[0]), min(kernel, grid[1])), (stride, stride))

    @classmethod
    def spanning(cls, grid: Size, kernel: int) -> Window:
        """A window that has few positions however large the grid, and is widened so as to miss none of it."""
        stride = ceil(max(grid) / (_MOST_POSITIONS_IN_A_ROW if grid[0] == 1 else _MOST_POSITIONS_A_SIDE))
        least = max(kernel, stride)
        height, width = (size if size < least else least + (size - least) % stride for size in grid)
        return cls(grid, (height, width), (stride, stride))

    @property
    def positions(self) -> Size:
        """The grid of places where the kernel fits."""
        height, width = ((self.grid[axis] - self.kernel[axis]) // self.stride[axis] + 1 for axis in (0, 1))
        return height, width


@dataclass(frozen=True)
class Block:
    """A dense or convolutional layer, then batch norm, max pooling, ReLU and dropout, each if asked for."""

    inputs: int  # units, or channels where there is a convolution
    outputs: int
    convolution: Window | None = None
    norm: bool = False
    pool: bool = False
    relu: bool = True
    dropout: float = 0.0

    @property
    def fan_in(self) -> int:
        return self.inputs * (prod(self.convolution.kernel) if self.convolution else 1)

    @property
    def grid(self) -> Size:
        """The positions at which the block has outputs."""
        height, width = self.convolution.positions if self.convolution else (1, 1)
        return (ceil(height / 2), ceil(width / 2)) if self.pool else (height, width)

    @property
    def parameters(self) -> dict[str, tuple[int, ...]]:
        """The shape of each trained array. Batch norm cancels a bias before it, so `bias` comes after it."""
        shapes = {"weight": (self.outputs, self.fan_in), "bias": (self.outputs,)}
        return shapes | {"scale": (self.outputs,)} if self.norm else shapes


@dataclass(frozen=True)
class Head:
    """What follows the last dense layer. The default is the right one for a classifier."""

    activation: Activation = "none"
    loss: Loss = "cross-entropy"


@dataclass(frozen=True)
class Design:
    blocks: tuple[Block, ...]
    classes: int  # 0 in a regression; the last block may have more outputs, or one output for two classes
    head: Head = Head()

    @property
    def is_regression(self) -> bool:
        return self.classes == 0

    @property
    def outputs(self) -> int:
        return self.blocks[-1].outputs

    @property
    def weights(self) -> int:
        return sum(block.outputs * block.fan_in for block in self.blocks)

    @property
    def values_per_row(self) -> int:
        """How many numbers one row leaves in the layers on its way through."""
        return sum(
            (block.fan_in + block.outputs) * (prod(block.convolution.positions) if block.convolution else 1)
            for block in self.blocks
        )

    def with_head(self, outputs: int, head: Head) -> Design:
        return Design((*self.blocks[:-1], replace(self.blocks[-1], outputs=outputs)), self.classes, head)


def dense_blocks(
    inputs: int, hidden: Sequence[int], outputs: int, *, norm: bool = False, dropout: float = 0.0
) -> tuple[Block, ...]:
    """The hidden layers and the output layer."""
    blocks = []
    for units in hidden:
        blocks.append(Block(inputs, units, norm=norm, dropout=dropout))
        inputs = units
    return (*blocks, Block(inputs, outputs, relu=False))


def convolution_blocks(
    grid: Size, channels: Sequence[int | str], *, kernel: int, stride: int | None, norm: bool
) -> tuple[Block, ...]:
    """A block for each number in `channels`, pooled by two where "pool" follows it.

    Windows shrink to the grid that is left, so any list suits any input. Only the first has a stride, which
    `None` leaves to the size of the grid.
    """
    blocks: list[Block] = []
    inputs = 1
    window = Window.over(grid, kernel, stride) if stride else Window.spanning(grid, kernel)
    for entry in channels:
        if isinstance(entry, str):
            blocks[-1] = replace(blocks[-1], pool=True)
        else:
            blocks.append(Block(inputs, entry, window, norm))
        inputs, window = blocks[-1].outputs, Window.over(blocks[-1].grid, kernel, 1)
    return tuple(blocks)
