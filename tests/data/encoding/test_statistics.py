import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import foldwise
from foldwise.data.encoding.encoder import fit_encoder
from foldwise.data.encoding.outcomes import FOLDS, MOST_COLUMNS, Outcomes
from foldwise.data.encoding.statistics import PAIR_COLUMNS, SEARCHED_ROWS, fit_statistics
from foldwise.data.encoding.view import View
from foldwise.data.encoding.whole_numbers import find_codes
from foldwise.data.features import UNSEEN, Features


def categories(*columns):
    return Features(np.empty((len(columns[0]), 0)), np.column_stack(columns).astype(np.int32))


def numbers(*columns):
    return Features(np.column_stack(columns).astype(float), np.empty((len(columns[0]), 0), np.int32))


def fitted(features, y, groups=None):
    [only] = fit_statistics(features, Outcomes(y, groups))
    return only


def levels_with_effects(levels, rows, seed=0):
    rng = np.random.default_rng(seed)
    level, effects = rng.integers(levels, size=rows), 2 * rng.normal(size=levels)
    return level, effects, (rng.logistic(size=rows) < effects[level]).astype(int)


@pytest.mark.parametrize("continuous", [False, True])
def test_the_statistics_are_those_of_a_plain_loop_over_the_other_folds(continuous):
    level, effects, y = levels_with_effects(60, 400)
    y = y + effects[level] if continuous else y
    outcomes, found = Outcomes(y), fitted(categories(level), y)
    target = outcomes.values[:, 0]
    count, mean = found.block(categories([0]))[0][0]
    own = target[level == 0]
    smoothing = (own.sum() - mean * len(own)) / (mean - target.mean())
    assert count == pytest.approx(np.log1p(len(own))) and 0.99 < smoothing < 5

    for row in range(len(y)):
        others = target[(level == level[row]) & (outcomes.folds != outcomes.folds[row])]
        expected = (others.sum() + smoothing * target.mean()) / (len(others) + smoothing)
        np.testing.assert_allclose(found.columns[row], [np.log1p(len(others)), expected], atol=1e-4)


def test_a_level_that_training_lacked_has_no_count_and_the_overall_mean():
    level, _, y = levels_with_effects(60, 400)
    np.testing.assert_allclose(fitted(categories(level), y).block(categories([UNSEEN, 99]))[0], [[0, y.mean()]] * 2)


def test_a_row_never_sees_its_own_group():
    groups = np.arange(600) // 6
    y = np.random.default_rng(0).integers(2, size=100)[groups]
    assert np.ptp(fitted(categories(groups), y, groups).columns, axis=0).max() == 0
    assert roc_auc_score(y, fitted(categories(groups), y).columns[:, 1]) == 1


@given(st.integers(0, 100), st.integers(2, 5))
def test_folds_are_alike_in_size_and_classes(seed, classes):
    y = np.random.default_rng(seed).integers(classes, size=137)
    counts = pd.crosstab(Outcomes(y).folds, y).to_numpy()
    assert len(counts) == FOLDS and np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1


def test_every_one_of_very_many_classes_shows():
    y = np.arange(2000) % 40
    lines = fitted(categories(y), y).block(categories(np.arange(40)))[0]
    assert lines.shape[1] == 1 + MOST_COLUMNS and len(np.unique(lines.round(1), axis=0)) == 40


def test_a_pair_shows_what_neither_of_its_categories_does():
    rng = np.random.default_rng(0)
    first, second = rng.integers(34, size=(2, 8000))
    y = (first + second) % 2
    lines = np.hstack(fitted(categories(first, second)[:6000], y[:6000]).block(categories(first, second)[6000:]))
    alone, _, together = (roc_auc_score(y[6000:], means) for means in lines[:, 1::2].T)
    assert alone < 0.55 and together > 0.98


@pytest.mark.parametrize("continuous", [False, True])
def test_a_long_table_gets_just_the_pairs_that_tell(continuous):
    rng = np.random.default_rng(0)
    month, day, age, shop, item = rng.integers([12, 31, 60, 200, 300], size=(SEARCHED_ROWS, 5)).T
    y = 2 * rng.normal(size=(12, 31))[month, day] + rng.normal(size=200)[shop] + rng.logistic(size=SEARCHED_ROWS)
    features = Features(numbers(age, month, day).numbers, categories(shop, month % 2, item).codes)
    block = fitted(features, y if continuous else (y > 0).astype(int)).block
    assert (block.categories.tolist(), block.numbers.tolist(), block.pairs) == ([0, 2], [1, 2], [(2, 3)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [1, 2, 5])
def test_a_long_table_of_noise_gets_no_pairs(classes):
    rng = np.random.default_rng(classes)
    features = categories(*rng.integers([3, 20, 50, 500, 5000], size=(SEARCHED_ROWS, 5)).T)
    assert fitted(features, rng.integers(classes, size=SEARCHED_ROWS)).block.pairs == []


def test_pairs_add_a_bounded_number_of_columns():
    rng = np.random.default_rng(0)
    block = fitted(categories(*rng.integers(50, size=(20, 300))), np.arange(300) % 3).block
    assert 0 < block.width - 20 * 4 <= PAIR_COLUMNS


@given(st.integers(0, 50), st.integers(1, 4), st.sampled_from(["scaled", "unscaled"]))
def test_any_categories_encode_finitely_and_row_by_row(seed, classes, form):
    rng = np.random.default_rng(seed)
    features = categories(rng.integers(-1, 70, 150), np.arange(150), rng.integers(3, size=150))
    encoder, training = fit_encoder(features[:120], rng.integers(classes, size=120), View(form))
    new = encoder(features)
    assert np.isfinite(training).all() and np.isfinite(new).all() and training.shape[1] == new.shape[1]
    assert form == "scaled" or min(training.min(), new.min()) >= 0
    np.testing.assert_array_equal(encoder(features[130:131]), new[130:131])


def test_whole_numbers_are_codes_if_their_effect_jumps_or_they_are_heaped():
    store, _, y = levels_with_effects(25, 2000)
    rng = np.random.default_rng(1)
    department = rng.integers(100_000, 200_000, 80)[rng.integers(80, size=2000)]
    features = numbers(rng.poisson(40, 2000), np.where(np.arange(2000) % 50, store, np.nan), department, store + 0.5)
    assert find_codes(features, Outcomes(y)).tolist() == [1, 2]


@given(st.integers(0, 200))
def test_whole_measurements_are_not_codes(seed):
    rng = np.random.default_rng(seed)
    age, spent = rng.integers(18, 90, 1500), 10 * rng.geometric(0.02, 1500) * rng.integers(2, size=1500)
    y = (rng.logistic(size=1500) < (age - 50) / 10).astype(int)
    assert not len(find_codes(numbers(age, spent, rng.integers(10**6, size=1500)), Outcomes(y)))


@pytest.mark.parametrize("spell", [int, "shop {}".format], ids=["whole numbers", "words"])
def test_every_level_counts(spell):
    level, effects, y = levels_with_effects(150, 4000)
    X = pd.DataFrame({"shop": [spell(each) for each in level]})
    model = foldwise.TableClassifier("lda", n_jobs=1).fit(X[:3000], y[:3000])
    best = roc_auc_score(y[3000:], effects[level[3000:]])
    assert roc_auc_score(y[3000:], model.predict_proba(X[3000:])[:, 1]) > best - 0.03


@pytest.mark.parametrize("model", ["logistic", "boosting"])
def test_noise_with_500_levels_scores_at_chance(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": pd.Categorical(rng.integers(500, size=2000))})
    result = foldwise.compare(X, rng.integers(2, size=2000), models=model, metric="auc", cv=3, repeats=1, jobs=1)
    [record] = [each for each in result.summary()["leaderboard"] if each["model"] == model]
    assert abs(record["score"] - 0.5) < 0.04
