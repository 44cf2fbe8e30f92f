"""Every family on MNIST at five training sizes, with intervals, ties and costs.

    python examples/every_classifier.py FOLDER

FOLDER holds MNIST's four idx files. The run is stored, so the same command goes on after an interruption.
"""

import sys
from pathlib import Path

import foldwise

folder = Path(sys.argv[1])
result = foldwise.curve(
    folder / "train-images-idx3-ubyte.gz",
    test=folder / "t10k-images-idx3-ubyte.gz",
    models="all",
    sizes=[1000, 3000, 5000, 10_000, 20_000],
    out="foldwise-runs/every-classifier",
)
print(result)
print(result.report())
