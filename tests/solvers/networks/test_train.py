# ruff: noqa: E402
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch", reason="networks need PyTorch")

from torch import nn
from torch.nn import functional

from foldwise.errors import Cancelled
from foldwise.solvers.networks.design import Design, Head, convolution_blocks, dense_blocks
from foldwise.solvers.networks.export import to_module
from foldwise.solvers.networks.layers import Norm
from foldwise.solvers.networks.member import Member, Stream, Validation
from foldwise.solvers.networks.sample import Sample
from foldwise.solvers.networks.stack import Adam, Stack
from foldwise.solvers.networks.train import cohorts, train
from foldwise.workers import Workers, open_workers


@pytest.fixture(autouse=True)
def one_thread():
    """The plain layers crawl when their threads compete for a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def mlp(columns=7, hidden=(6, 5), classes=3, **options):
    return Design(dense_blocks(columns, hidden, classes, **options), classes)


def cnn(grid, channels=(3, "pool", 4), kernel=3, stride=1, norm=True, hidden=()):
    blocks = convolution_blocks(grid, channels, kernel=kernel, stride=stride, norm=norm)
    units = blocks[-1].outputs * int(np.prod(blocks[-1].grid))
    return Design(blocks + dense_blocks(units, hidden, 3, norm=norm), 3)


def sample_for(design, rows, seed):
    first = design.blocks[0]
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, np.prod(first.convolution.grid) if first.convolution else first.inputs))
    y = np.arange(rows) % design.classes
    X[:, 0] += y
    return Sample(X.astype(np.float32), y, random.uniform(0.5, 2, design.classes)[y])


def member_of(design, rows=40, seed=0, **changes):
    decays = tuple(0.01 * (seed + at + 1) for at in range(len(design.blocks)))
    options = {"epochs": (3,), "batch_size": 16, "learning_rate": 0.001 * (1 + seed), "decays": decays}
    return Member(design=design, sample=sample_for(design, rows, seed), seed=seed, **options | changes)


def cross_entropy(logits, y):
    return functional.cross_entropy(logits, y, reduction="none")


def train_alone(member, loss=cross_entropy):
    """The member's network and losses from `torch.nn` layers, autograd and `torch.optim.Adam`."""
    module = to_module(member.start()).train()
    weighted = [layer for layer in module if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d)]
    optimiser = torch.optim.Adam(module.parameters(), member.learning_rate)
    X, y = torch.tensor(member.sample.X), torch.tensor(member.sample.y)
    weights = torch.tensor(member.sample.weights / member.sample.weights.mean())
    batches, losses = member.batches(), []
    for _ in range(max(member.epochs)):
        steps = []
        for rows in next(batches):
            optimiser.zero_grad()
            error = (loss(module(X[rows]), y[rows]) * weights[rows]).mean()
            pairs = zip(weighted, member.decays, strict=True)
            (error + sum(decay / 2 * layer.weight.square().sum() for layer, decay in pairs)).backward()
            optimiser.step()
            steps.append(error.item())
        losses.append(np.mean(steps))
    return module.eval(), losses


def assert_as_if_alone(members, **options):
    for member, outcome in zip(members, train(members, Workers()), strict=True):
        module, losses = train_alone(member, **options)
        network = outcome.networks[max(member.epochs)]
        for name, value in to_module(network).state_dict().items():
            if value.is_floating_point():
                np.testing.assert_allclose(value, module.state_dict()[name], atol=2e-5, rtol=1e-4, err_msg=name)
        expected = module(torch.tensor(member.sample.X)).detach()
        np.testing.assert_allclose(network.logits(member.sample.X, Workers()), expected, atol=1e-4)
        np.testing.assert_allclose(outcome.losses, losses, rtol=1e-4)


def assert_identical(one, other):
    for ours, theirs in zip(one.arrays, other.arrays, strict=True):
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name])


DESIGNS = {
    "plain": mlp(),
    "no hidden layer": mlp(hidden=()),
    "batch norm": mlp(30, (25, 20, 12, 8, 4), 2, norm=True),
    "1-D": cnn((1, 30), (8, "pool", 16, 16, "pool", 32)),
    "1-D without norm": cnn((1, 11), norm=False, hidden=(4,)),
    "2-D": cnn((9, 8), hidden=(4,)),
    "2-D with a stride": cnn((12, 13), kernel=4, stride=2),
}


@pytest.mark.parametrize("batch_size", [16, 1000])
@pytest.mark.parametrize("name", DESIGNS)
def test_a_member_equals_the_same_network_trained_alone(name, batch_size):
    sizes = [40, 41, 48, 49]
    options = {"batch_size": batch_size, "keep_losses": True}
    assert_as_if_alone([member_of(DESIGNS[name], rows, seed, **options) for seed, rows in enumerate(sizes)])


@given(
    grid=st.tuples(st.integers(1, 7), st.integers(1, 9)),
    channels=st.sampled_from([(2,), (2, "pool"), (3, "pool", 2, "pool"), (2, 3, "pool", 2)]),
    kernel=st.integers(1, 4),
    stride=st.none() | st.integers(1, 3),
    norm=st.booleans(),
)
def test_any_convolution_has_the_gradients_of_its_plain_layers(grid, channels, kernel, stride, norm):
    members = [member_of(cnn(grid, channels, kernel, stride, norm), 9, seed) for seed in (0, 1)]
    stack = Stack([member.start() for member in members], dtype=torch.float64)
    X = torch.tensor(np.stack([member.sample.X for member in members])).double()
    stack.backward(stack.forward(X.mT).cos())
    for at, member in enumerate(members):
        module = to_module(member.start()).double().train()
        module(X[at]).sin().sum().backward()
        order = ("weight", "scale", "bias")
        ours = [block[name][at] for block in stack.views(stack.gradients) for name in order if name in block]
        for gradient, parameter in zip(ours, module.parameters(), strict=True):
            np.testing.assert_allclose(gradient.ravel(), parameter.grad.ravel(), atol=1e-8)


def one_hot(y, outputs):
    return functional.one_hot(y, outputs).float()


@pytest.mark.parametrize(
    ("outputs", "head", "loss"),
    [
        (4, Head(), cross_entropy),
        (4, Head("sigmoid"), lambda z, y: cross_entropy(z.sigmoid(), y)),
        (2, Head("softmax"), lambda z, y: cross_entropy(z.softmax(1), y)),
        (1, Head("none", "binary-cross-entropy"), lambda z, y: functional.softplus(z[:, 0] * (1 - 2 * y))),
        (1, Head("sigmoid", "binary-cross-entropy"), lambda z, y: functional.softplus(z[:, 0] * (1 - 2 * y))),
        (1, Head("none", "squared-error"), lambda z, y: (z[:, 0] - y) ** 2),
        (4, Head("softmax", "squared-error"), lambda z, y: ((z.softmax(1) - one_hot(y, 4)) ** 2).mean(1)),
    ],
)
def test_each_head_trains_on_its_own_loss(outputs, head, loss):
    design = mlp(classes=2).with_head(outputs, head)
    assert_as_if_alone([member_of(design, seed=seed, keep_losses=True) for seed in (0, 1)], loss=loss)


@pytest.mark.parametrize("design", [*DESIGNS.values(), mlp(dropout=0.3)], ids=[*DESIGNS, "dropout"])
def test_a_member_does_not_depend_on_its_cohort(design):
    members = [member_of(design, 40 + seed, seed) for seed in range(5)]
    assert len(cohorts(members, "cpu")) == 1
    for member, outcome in zip(members, train(members, Workers()), strict=True):
        assert_identical(outcome.networks[3], train([member], Workers())[0].networks[3])


@pytest.mark.parametrize(
    "design", [mlp(norm=True), cnn((1, 9)), mlp().with_head(3, Head("sigmoid", "binary-cross-entropy"))]
)
def test_a_diverging_member_harms_no_other(design):
    sound = [member_of(design, seed=seed) for seed in range(3)]
    outcomes = train([sound[0], replace(sound[1], learning_rate=1e38), sound[2]], Workers())
    expected = train(sound, Workers())
    assert outcomes[1].networks == {}
    assert_identical(outcomes[0].networks[3], expected[0].networks[3])
    assert_identical(outcomes[2].networks[3], expected[2].networks[3])


def test_an_epoch_count_is_read_from_the_longer_run():
    member = member_of(mlp(norm=True, dropout=0.2), epochs=(2, 5))
    longer, shorter = train([member], Workers()) + train([replace(member, epochs=(2,))], Workers())
    assert sorted(longer.networks) == [2, 5]
    assert_identical(longer.networks[2], shorter.networks[2])


def test_watched_rows_do_not_touch_training():
    member = member_of(mlp(norm=True, dropout=0.2))
    watched = replace(member, validation=Validation(sample_for(member.design, 12, 9)))
    plain, outcome = train([member], Workers()) + train([watched], Workers())
    assert len(outcome.validation_scores) == 3
    assert_identical(plain.networks[3], outcome.networks[3])


def test_early_stopping_keeps_the_epoch_with_the_least_loss():
    design = mlp(hidden=(50,))
    validation = Validation(sample_for(design, 30, 9), patience=3)
    member = member_of(design, epochs=(200,), learning_rate=0.02, validation=validation)
    (outcome,) = train([member], Workers())
    best = int(np.argmin(outcome.validation_losses)) + 1
    assert len(outcome.validation_losses) == best + 3 < 200
    (stopped,) = train([replace(member, epochs=(best,), validation=None)], Workers())
    assert_identical(outcome.networks[200], stopped.networks[best])


def test_dropout_drops_its_share_and_passes_gradients_through_the_rest():
    member = member_of(mlp(hidden=(200,), dropout=0.25))
    stack = Stack([member.start()], [Stream.DROPOUT.of(0)])
    layer = stack.layers[2]
    kept = layer.forward(torch.ones(1, 200, 100))
    assert (kept == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert kept.mean() == pytest.approx(1, abs=0.02)
    assert torch.equal(layer.backward(torch.ones_like(kept)), kept)


@given(rows=st.integers(1, 60), size=st.integers(1, 70))
def test_an_epoch_has_full_batches_and_visits_every_row(rows, size):
    batches = next(member_of(mlp(), rows, batch_size=size).batches())
    assert batches.shape[1] == min(size, rows)
    assert set(batches.ravel()) == set(range(rows))
    assert batches.size - rows < batches.shape[1]
    assert all(len(set(batch)) == len(batch) for batch in batches)


def test_threads_change_no_result_and_leave_torch_as_it_was():
    members = [member_of(design, seed=seed) for design in DESIGNS.values() for seed in range(2)]
    threads, random_state = 2, torch.get_rng_state()
    torch.set_num_threads(threads)
    with open_workers(3) as workers:
        together = train(members, workers)
    for one, other in zip(together, train(members, Workers()), strict=True):
        assert_identical(one.networks[3], other.networks[3])
    to_module(together[-1].networks[3])
    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(torch.get_num_threads).result() == threads
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), random_state)
    assert np.float32(1e-30) * np.float32(1e-10) > 0


def test_a_first_use_on_a_worker_leaves_the_default_thread_count():
    code = """
import os
os.environ["OMP_NUM_THREADS"] = "2"
import torch
from concurrent.futures import ThreadPoolExecutor
from foldwise.solvers.networks.runtime import lean_torch
from foldwise.workers import open_workers

before = ThreadPoolExecutor(1).submit(torch.get_num_threads).result()
with open_workers(2) as workers:
    assert workers.watch(lean_torch()(torch.get_num_threads)) == 1
assert torch.get_num_threads() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_training_can_be_cancelled():
    class Impatient(Workers):
        checks = 0

        def check(self):
            self.checks += 1
            if self.checks > 5:
                raise Cancelled

    with pytest.raises(Cancelled):
        train([member_of(mlp(), epochs=(10**9,))], Impatient())


def test_batch_norm_keeps_few_steps_however_long_the_epoch(monkeypatch):
    monkeypatch.setattr(Norm, "MOST_STEPS", 2)
    member = member_of(DESIGNS["2-D"], 80, keep_losses=True)
    assert_as_if_alone([member])
    stack = Stack([member.start()])
    for _ in range(6):
        stack.forward(torch.rand(1, 72, 16))
    assert {len(layer.means) for layer in stack.layers if isinstance(layer, Norm)} == {2}


def test_a_step_keeps_every_tensor_on_the_stacks_device():
    member, meta = member_of(DESIGNS["2-D"]), torch.device("meta")
    stack = Stack([member.start()] * 2, device=meta)
    stack.backward(stack.forward(torch.empty(2, 72, 16, device=meta)))
    Adam(stack, [0.1] * 2, [member.decays] * 2).step()
    stack.end_epoch()
    assert {value.device for block in stack.blocks for value in block.values()} == {meta}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("name", DESIGNS)
def test_cuda_agrees_with_the_cpu(name):
    members = [member_of(DESIGNS[name], 40 + seed, seed) for seed in range(3)]
    X = members[0].sample.X
    for cuda, cpu in zip(train(members, Workers(), "cuda"), train(members, Workers()), strict=True):
        np.testing.assert_allclose(*(each.networks[3].logits(X, Workers()) for each in (cuda, cpu)), atol=1e-3)
