import numpy as np
import pandas as pd
import pytest

from foldwise.model.export.check import as_inputs


@pytest.fixture(autouse=True, scope="session")
def onnxruntime():
    pytest.importorskip("onnx", reason="needs the `onnx` extra")
    return pytest.importorskip("onnxruntime", reason="needs the `onnx` extra")


@pytest.fixture(scope="session")
def shop():
    """Rows that need every block of the encoder, and a score from which to make any target."""
    rows, random = 500, np.random.default_rng(0)
    size, town, store = random.normal(size=rows), random.integers(40, size=rows), random.integers(36, size=rows)
    colour = random.choice(["Red", "green", "dark blue", None], rows)
    day = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(20_000, size=rows), unit="h")
    X = pd.DataFrame(
        {
            "size": 50 + 10 * size,
            "income": np.where(random.random(rows) < 0.1, np.nan, random.lognormal(10, 2, rows).round(2)),
            "ratio": np.where(random.random(rows) < 0.05, np.inf, random.random(rows).round(3)),
            "store": 1000 + 37 * store**2,
            "colour": colour,
            "town": [f"town {number}" for number in town],
            "day": day.where(random.random(rows) > 0.05),
        }
    )
    effects = (colour == "Red") + np.sin(7 * town) + np.sin(5 * store) + (day.day_of_week > 4)
    return X, size + effects + 0.3 * random.normal(size=rows)


@pytest.fixture
def export(onnxruntime, tmp_path):
    """A fitted model's file, opened."""

    def exported(model):
        model.to_onnx(tmp_path / "model.onnx")
        return onnxruntime.InferenceSession(tmp_path / "model.onnx")

    return exported


@pytest.fixture
def assert_agrees(export):
    def agrees(model, X):
        outputs = export(model).run(None, as_inputs(model.schema_, X))
        if hasattr(model, "classes_"):
            assert outputs[0].tolist() == model.predict(X).tolist()
            np.testing.assert_allclose(outputs[1], model.predict_proba(X), atol=1e-4, rtol=0)
        else:
            [numbers], expected = outputs, model.predict(X)
            np.testing.assert_allclose(numbers, expected, atol=1e-4 * expected.std(), rtol=1e-12)

    return agrees
