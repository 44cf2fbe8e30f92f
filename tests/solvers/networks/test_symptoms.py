from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

pytest.importorskip("torch", reason="networks need PyTorch")

from foldwise.solvers.networks.design import Activation, Design, Head, Loss, dense_blocks
from foldwise.solvers.networks.loss import read_outputs
from foldwise.solvers.networks.symptoms import measure

HEADS = st.builds(Head, st.sampled_from(get_args(Activation.__value__)), st.sampled_from(get_args(Loss.__value__)))


def two_classes(outputs, head):
    return Design(dense_blocks(1, (), 2), 2).with_head(outputs, head)


@given(HEADS, arrays(float, (6, 4), elements=st.floats(-1e4, 1e4)))
def test_a_spare_output_is_never_a_class(head, logits):
    prediction = read_outputs(two_classes(4, head), logits)
    assert prediction.probabilities.shape == (6, 2)
    assert set(prediction.labels) <= {0, 1}
    np.testing.assert_allclose(prediction.probabilities.sum(axis=1), 1)


def test_the_same_logits_tie_only_behind_a_sigmoid():
    logits, y = np.array([[30.0, 40, -30, -30], [40, 30, -30, -30]]), np.array([1, 1])
    squashed = measure(two_classes(4, Head("sigmoid")), logits, y)
    assert (squashed.saturated, squashed.tied, squashed.one_class) == (1, 1, 1)
    assert squashed.spare == pytest.approx(1 / (1 + np.e))
    assert squashed.gradient < 1e-9
    raw = measure(two_classes(4, Head()), logits, y)
    assert (raw.saturated, raw.tied, raw.one_class) == (0, 0, 0.5)
    assert (raw.spare, raw.gradient) == pytest.approx((0, 2**0.5), abs=1e-3)


@pytest.mark.parametrize(
    ("head", "labels"),
    [
        (Head("none", "binary-cross-entropy"), [0, 1, 1]),
        (Head("sigmoid", "squared-error"), [0, 1, 1]),
        (Head("none", "squared-error"), [0, 0, 1]),
    ],
)
def test_a_single_output_is_cut_where_its_loss_puts_one_half(head, labels):
    assert read_outputs(two_classes(1, head), np.array([[-0.2], [0.2], [0.7]])).labels.tolist() == labels
