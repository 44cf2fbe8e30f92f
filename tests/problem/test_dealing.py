import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foldwise.problem.dealing import Dealer

COUNTS = st.lists(st.integers(1, 60), min_size=2, max_size=5)
SEEDS = st.integers(0, 999)


def by_class(y, parts):
    return np.array([np.bincount(y[part], minlength=y.max() + 1) for part in parts])


def assert_partition(parts, rows):
    np.testing.assert_array_equal(np.sort(np.concatenate(parts)), np.arange(rows))


@given(counts=COUNTS, count=st.integers(2, 8), seed=SEEDS)
def test_equal_parts_differ_by_a_row_at_most_in_all_and_in_each_class(counts, count, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(range(len(counts)), counts))
    parts = Dealer(y, None, None, rng).parts(np.arange(len(y)), [1] * count)
    assert_partition(parts, len(y))
    assert np.ptp(by_class(y, parts), axis=0).max() <= 1
    assert np.ptp([len(part) for part in parts]) <= 1


@given(counts=COUNTS, share=st.floats(0.1, 0.45), seed=SEEDS)
def test_unequal_parts_have_their_share_of_each_class(counts, share, seed):
    y, shares = np.repeat(range(len(counts)), counts), [1 - share, share]
    parts = Dealer(y, None, None, np.random.default_rng(seed)).parts(np.arange(len(y)), shares)
    assert_partition(parts, len(y))
    assert abs(len(parts[1]) - share * len(y)) <= 0.5 + 1e-9
    assert np.abs(by_class(y, parts) - np.outer(shares, counts)).max() <= (len(counts) + 1) / 2


@given(sizes=st.lists(st.integers(1, 30), min_size=5, max_size=60), seed=SEEDS)
def test_groups_stay_whole_and_each_class_is_level_to_within_a_group(sizes, seed):
    groups = np.repeat(range(len(sizes)), sizes)
    y = (groups % 3 == 0).astype(int)
    parts = Dealer(y, groups, None, np.random.default_rng(seed)).parts(np.arange(len(y)), [1] * 5)
    assert_partition(parts, len(y))
    assert all(len(part) for part in parts)
    assert sum(len(set(groups[part])) for part in parts) == len(sizes)
    assert np.ptp(by_class(y, parts), axis=0).max() <= max(sizes)


@given(times=st.lists(st.integers(0, 12), min_size=1, max_size=80), count=st.integers(2, 6))
def test_parts_in_time_are_in_order_and_empty_only_for_lack_of_times(times, count):
    time = np.array(times)
    dealer = Dealer(np.zeros(len(time), int), None, time, np.random.default_rng(0))
    parts = [part for part in dealer.parts(np.arange(len(time)), [1] * count) if len(part)]
    assert_partition(parts, len(time))
    assert len(parts) == min(count, len(set(times)))
    assert all(time[parts[at - 1]].max() < time[parts[at]].min() for at in range(1, len(parts)))


def test_repeats_deal_unequal_groups_differently():
    groups = np.repeat(range(20), range(1, 21))
    dealer, rows = Dealer(groups % 2, groups, None, np.random.default_rng(0)), np.arange(len(groups))
    assert len({frozenset(split.key for split in dealer.folds(rows, 5)) for _ in range(5)}) == 5


def test_very_many_groups_stay_whole_and_level():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 30_000, 60_000)
    y = (groups % 10 == 0).astype(int)
    parts = Dealer(y, groups, None, rng).parts(np.arange(len(y)), [1] * 5)
    assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
    assert np.ptp([np.bincount(y[part]) for part in parts], axis=0).max() < 40
