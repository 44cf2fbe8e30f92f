import pickle
import subprocess
import sys

import numpy as np
import pandas as pd

from foldwise.data.encoding.encoder import fit_encoder
from foldwise.data.encoding.view import View
from foldwise.data.load import load

SERVE = """
import pickle, sys
schema, encoder, row = pickle.load(sys.stdin.buffer)
for rows in (row, {name: [cell] for name, cell in row.items()}):
    assert encoder(schema.read(rows)[0]).shape == (1, encoder.width)
print(*{name.split(".")[0] for name in sys.modules})
"""


def test_encoding_new_rows_imports_nothing_slow():
    numbers = np.arange(200)
    table = pd.DataFrame(
        {
            "size": numbers % 7,
            "shop": pd.Categorical(numbers % 50),
            "day": "2024-01-0" + pd.Series(1 + numbers % 9).astype(str),
        }
    )
    data = load(table, numbers % 3)
    model = data.schema, fit_encoder(data.features, data.y, View())[0], {"size": 1, "shop": 4, "day": "2024-02-01"}
    served = subprocess.run([sys.executable, "-c", SERVE], input=pickle.dumps(model), capture_output=True, check=True)
    assert {"foldwise", "numba", "scipy", "sklearn"} & set(served.stdout.decode().split()) == {"foldwise"}
