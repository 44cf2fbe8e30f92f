"""The sparse text format of LIBSVM and SVMlight: a label, then index:value pairs."""

import io
import re

import numpy as np

from foldwise.arrays import scipy_sparse
from foldwise.data import limits
from foldwise.data.reading.table import Table

SIGNATURE = re.compile(rb"\s*+(?:#.*+\s*+|[-+\d.]++ *+\n)*+[-+\d.eE]+(?:[ \t]+(?:qid|\d+):[-+\d.eE]+)++[ \t]*[#\n]")


def read_libsvm(content: bytes) -> Table:
    """Only the indices that occur become columns, so a huge index costs nothing."""
    from sklearn.datasets import load_svmlight_file

    wide, labels = load_svmlight_file(io.BytesIO(content), zero_based=True)
    used, indices = np.unique(wide.indices, return_inverse=True)
    limits.check_shape(len(labels), len(used), sparse=True)
    parts = (wide.data, indices.astype(np.int32), wide.indptr.astype(np.int32))
    matrix = scipy_sparse().csr_array(parts, shape=(len(labels), len(used)))
    names = tuple(map(str, used.tolist()))
    return Table(names, matrix=matrix, labels=labels, omits_zeros=True)
