import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection as sk

from foldwise.errors import InputError
from foldwise.problem.dealing import Dealer
from foldwise.problem.schemes import make_folds, search_only

IN_TIME = [None, 3, 13, "kfold:4", "holdout", "holdout:0.5", "train-val-test"]
SCHEMES = [*IN_TIME, "loo", "shuffle:3", "shuffle:3,0.5,0.2"]
tables = given(rows=st.integers(60, 90), classes=st.integers(2, 4), seed=st.integers(0, 999))
quick = settings(max_examples=6)


def dealer(rows=100, classes=2, seed=0, groups=None, time=None):
    rng = np.random.default_rng(seed)
    return Dealer(rng.permutation(rows) % classes, groups, time, rng)


def assert_nested(folds):
    assert folds.final
    for split in folds.splits:
        assert len(split.train) and len(split.test)
        assert not set(split.train) & set(split.test)
    for outer in folds.outer:
        assert outer.inner
        assert all({*inner.train, *inner.test} <= set(outer.split.train) for inner in outer.inner)
    held = [(outer.repeat, row) for outer in folds.outer for row in outer.split.test]
    assert len(held) == len(set(held))


def assert_groups_apart(folds, groups):
    assert not any(set(groups[split.train]) & set(groups[split.test]) for split in folds.splits)


@pytest.mark.parametrize("cv", SCHEMES)
@quick
@tables
def test_both_levels_are_disjoint_and_stratified(cv, rows, classes, seed):
    table = dealer(rows, classes, seed)
    folds = make_folds(table, cv)
    assert_nested(folds)
    for split in folds.splits if cv != "kfold:4" else ():
        assert np.ptp(np.bincount(table.strata[split.test], minlength=classes)) <= 2


@pytest.mark.parametrize("cv", SCHEMES)
@quick
@tables
def test_groups_are_apart_at_both_levels(cv, rows, classes, seed):
    groups = np.random.default_rng(seed).integers(20, size=(2, rows)).min(axis=0)
    folds = make_folds(dealer(rows, classes, seed, groups), cv, 1)
    assert_nested(folds)
    assert_groups_apart(folds, groups)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("cv", IN_TIME)
@quick
@tables
def test_no_level_trains_on_the_present_or_the_future(cv, grouped, rows, classes, seed):
    time = np.random.default_rng(seed).integers(40, size=rows)
    folds = make_folds(dealer(rows, classes, seed, time // 2 if grouped else None, time), cv)
    assert_nested(folds)
    assert all(time[split.train].max() < time[split.test].min() for split in folds.splits)
    if grouped:
        assert_groups_apart(folds, time // 2)


def test_a_first_period_with_nothing_to_tune_on_only_trains():
    years = np.repeat([2020, 2021, 2022, 2023], 25)
    folds = make_folds(dealer(time=years))
    assert [set(years[outer.split.test]) for outer in folds.outer] == [{2022}, {2023}]


@pytest.mark.parametrize(("rows", "repeats"), [(250, 5), (251, 3), (1100, 3), (1101, 1)])
def test_default_holds_each_row_out_once_a_repeat_in_fifteen_fits(rows, repeats):
    folds = make_folds(dealer(rows))
    assert set(np.bincount(np.concatenate([outer.split.test for outer in folds.outer]))) == {repeats}
    assert len({split.train_key for split in folds.splits}) == 15 * repeats


@pytest.mark.parametrize(
    ("cv", "outer", "train", "test", "inner"),
    [
        ("holdout", 1, 75, 25, 5),
        ("holdout:30", 1, 70, 30, 5),
        ("train-val-test:0.1,0.3", 1, 70, 30, 1),
        ("shuffle", 10, 80, 20, 5),
        ("shuffle:4,0.6", 4, 60, 40, 5),
        ("shuffle:4,30,0.1", 4, 30, 10, 5),
        (" LOO ", 100, 99, 1, 5),
        (2, 2, 50, 50, 5),
        ("stratified:10", 10, 90, 10, 9),
        ("20", 20, 95, 5, 5),
    ],
)
def test_sizes(cv, outer, train, test, inner):
    folds = make_folds(dealer(), cv, 1)
    sizes = [(len(each.split.train), len(each.split.test), len(each.inner)) for each in folds.outer]
    assert sizes == [(train, test, inner)] * outer


@pytest.mark.parametrize("cv", ["holdout", "train-val-test", sk.ShuffleSplit(1, random_state=0)])
def test_a_single_test_part_has_no_say_in_the_final_setting(cv):
    folds = make_folds(dealer(), cv, X=np.zeros(100))
    assert folds.kind == "single"
    assert not set(folds.outer[0].split.test) & {row for s in folds.final for row in (*s.train, *s.test)}


@pytest.mark.parametrize(
    ("splitter", "repeats"),
    [
        (sk.KFold(3), 1),
        (sk.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), 2),
        (sk.ShuffleSplit(3, test_size=0.6, random_state=0), 3),
        (sk.LeaveOneOut(), 1),
        (sk.GroupKFold(4), 1),
        (sk.TimeSeriesSplit(3, gap=2), 1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_splitter_is_used_as_given(splitter, repeats):
    groups = np.arange(40) // 2 if isinstance(splitter, sk.GroupKFold) else None
    table, X = dealer(40, groups=groups), np.zeros(40)
    folds = make_folds(table, splitter, X=X)
    assert_nested(folds)
    expected = [(train.tolist(), test.tolist()) for train, test in splitter.split(X, table.strata, groups)]
    assert [(each.split.train.tolist(), each.split.test.tolist()) for each in folds.outer] == expected
    assert folds.outer[-1].repeat + 1 == repeats
    if groups is not None:
        assert_groups_apart(folds, groups)
    assert all(s.train.max() < s.test.min() for s in folds.splits) == isinstance(splitter, sk.TimeSeriesSplit)


def test_with_separate_test_rows_the_scheme_only_tunes():
    folds = search_only(dealer(), "holdout:0.3")
    assert (folds.outer, [len(split.test) for split in folds.final]) == ((), [30])


ROWS = np.arange(100)


@pytest.mark.parametrize(
    ("cv", "repeats", "given", "message"),
    [
        *((cv, None, {}, "is not a scheme") for cv in ("boot", "holdout:x", "holdout:0", "holdout:1.5", "loo:2", -3)),
        *((cv, None, {}, "is not a scheme") for cv in ("holdout:nan", "holdout:inf", "holdout:0.1,0.2", "", True)),
        (1, None, {}, "2 to 2,000 folds"),
        (101, None, {}, "101 folds.*100 rows"),
        (5, 0, {}, "--repeats must be"),
        (5, 1.5, {}, "--repeats must be"),
        (5, 500, {}, "2 to 2,000 splits"),
        ("holdout", 2, {}, "cannot be repeated"),
        ("holdout:100", None, {}, "none of the 100 rows"),
        ("holdout:0.001", None, {}, "too few rows"),
        ("shuffle:3,0.9,0.2", None, {}, "more than the 100 rows"),
        ("shuffle:3,100", None, {}, "more than the 100 rows"),
        ("loo", None, {"time": ROWS}, "train on the future"),
        ("shuffle", None, {"time": ROWS}, "train on the future"),
        (None, 2, {"time": ROWS}, "cannot be repeated"),
        (None, None, {"time": ROWS // 50}, "too few distinct times"),
        (None, None, {"time": ROWS, "groups": ROWS % 4}, "Too few groups first appear"),
        (None, None, {"groups": ROWS // 50}, "too few groups"),
        (sk.KFold(), None, {"groups": ROWS % 10}, "on both sides"),
        (sk.KFold(), None, {"time": ROWS}, "trains on the future"),
        (sk.GroupKFold(), None, {}, "splitter cannot split"),
        ([(ROWS[:60], ROWS[50:])], None, {}, "no row in both"),
        ([(ROWS[:60], [100])], None, {}, "splitter cannot split"),
        ([], None, {}, "gave 0 splits"),
        (0.3, None, {}, "is not a scheme"),
    ],
)
def test_refusals(cv, repeats, given, message):
    with pytest.raises(InputError, match=message):
        make_folds(dealer(**given), cv, repeats, X=ROWS)
