"""What each kind of model gives towards an explanation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.data.columns.schema import Schema
from foldwise.data.encoding.encoder import Encoder
from foldwise.model.splicing import Batch
from foldwise.workers import Workers


@dataclass(frozen=True)
class Parts:
    """One member's scores for some rows, on the scale on which its columns' Shapley values add up."""

    base: Array  # (outputs,)
    scores: Array  # (rows, outputs)
    prediction: Callable[[Array], Prediction]  # what the member gives to the blend, for any scores
    # From a weight for each row and output, (rows, the user's columns) Shapley values of the weighted sum of scores.
    contributions: Callable[[Array], Array]


type Reader = Callable[[Batch, Workers], Parts]


def ownership(encoder: Encoder, schema: Schema) -> Matrix:
    """(encoded columns, the user's columns): whose contribution each one's is. A pair's two columns get half each."""
    position = {name: at for at, name in enumerate(schema.names)}
    sources = [origin.sources for origin in encoder.origins(schema)]
    counts = np.array([len(each) for each in sources], np.intp)
    owners = np.array([position[name] for each in sources for name in each], np.intp)
    starts = np.concatenate([[0], counts.cumsum()])
    return sp.csr_array((np.repeat(1 / counts, counts), owners, starts), (len(sources), len(position)))
