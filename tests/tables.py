"""Made-up tables that several tests share."""

import numpy as np
import pandas as pd


def mixed(rows, seed=0):
    """Numbers, categories, gaps, infinities, a constant and an identifier, with labels "no" and "yes"."""
    rng = np.random.default_rng(seed)
    size, colour = rng.normal(size=rows), rng.choice(["red", "green", "blue"], rows)
    y = np.where(size + 1.5 * (colour == "red") + 0.3 * rng.normal(size=rows) > 0.5, "yes", "no")
    X = pd.DataFrame(
        {
            "id": [f"C{number:05}" for number in rng.permutation(rows)],
            "size": (50 + 10 * size).round(2),
            "colour": np.where(rng.random(rows) < 0.03, None, colour),
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(10, 2, rows).round(2)),
            "ratio": np.where(rng.random(rows) < 0.05, np.inf, rng.random(rows).round(3)),
            "site": 7,
        }
    )
    return X, y


def without_times(value):
    """A summary less its measured times, which differ from run to run."""
    if isinstance(value, dict):
        return {key: without_times(each) for key, each in value.items() if "seconds" not in key}
    return [without_times(each) for each in value] if isinstance(value, list) else value
