import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def shop():
    """Rows with numbers, gaps, categories and a date, and a score from which to make any target."""
    rows, random = 400, np.random.default_rng(0)
    size, town = random.normal(size=rows), random.integers(36, size=rows)
    colour = random.choice(["Red", "green", "dark blue", None], rows)
    day = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(900, size=rows), unit="D")
    X = pd.DataFrame(
        {
            "colour": colour,
            "size": 50 + 10 * size,
            "town": [f"town {number}" for number in town],
            "income": np.where(random.random(rows) < 0.1, np.nan, random.lognormal(10, 1, rows).round(2)),
            "day": day.where(random.random(rows) > 0.05),
        },
        index=np.arange(rows) * 3,
    )
    return X, size + (colour == "Red") + np.sin(7 * town) + 0.3 * random.normal(size=rows)


@pytest.fixture(scope="session")
def target(shop):
    """The score as so many classes, or with none as numbers."""

    def made(classes):
        score = shop[1]
        if not classes:
            return 500 + 30 * score
        return np.array(list("abc"))[np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)]

    return made


@pytest.fixture(scope="session")
def assert_adds_up():
    def adds_up(model, rows, **options):
        frame = model.explain(rows, **options)
        if hasattr(model, "classes_"):
            shares = model.predict_proba(rows)
            answers = shares[np.arange(len(shares)), np.searchsorted(model.classes_, frame.attrs["label"])]
        else:
            answers = model.predict(rows)
        assert list(frame) == list(model.schema_.names)
        np.testing.assert_allclose(frame.sum(axis=1, skipna=False) + frame.attrs["base"], answers, atol=1e-7, rtol=1e-9)
        return frame

    return adds_up
