from itertools import product

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from foldwise.data.columns import text
from foldwise.data.columns.text import is_prose
from foldwise.data.features import Features
from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.model.splicing import Batch


def combined(*parts):
    return ["".join(each) for each in product(*parts)]


NUMBERS = [str(number) for number in range(10)]
NOTES = combined(["It was ", "They came ", "I got it "], ["late ", "wet ", "early ", "cold "], ["again", "today"])


@pytest.mark.parametrize(
    "cells",
    [
        NOTES,
        combined(["STEEL WATER BOTTLE WITH LID AND STRAP "], NUMBERS, NUMBERS),
        combined(["画面が", "音が", "電源が"], ["もう", "時々", "すぐに"], ["出ません", "消えます", "止まります"]),
        combined(["这家店的菜非常好吃而且送餐速度也很快下次还会再来"], NUMBERS, NUMBERS),
    ],
)
def test_varied_phrases_are_text(cells):
    assert is_prose(pa.array(cells), len(cells))


@pytest.mark.parametrize(
    "cells",
    [
        combined(["Ash, ", "Birch, ", "van Elm, "], ["Mr. ", "Mrs. ", "Miss. "], ["Al Bo", "Cy Di", "Ed Flo (Gil)"]),
        combined(NUMBERS, [" High Street, ", " Mill Lane, ", " Park Road, "], ["Upper Town"]),
        combined(["株式会社", "有限会社"], ["東西", "南北", "中央", "山川"], ["商事", "製作所", "サービス"]),
        combined(["ab-"], NUMBERS, ["-cd-ef-gh-"], NUMBERS),
        combined(["lot 12 34 56 78 90 "], NUMBERS, NUMBERS),
        NOTES[:5],
    ],
)
def test_names_codes_and_stock_answers_are_not(cells):
    assert not is_prose(pa.array(cells), max(len(cells), 30))


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    notes = [*NOTES, None, *NOTES[:15]]
    return pd.DataFrame({"note": notes, "x": rng.normal(size=40), "kind": rng.choice(["a", "b"], 40)})


Y = np.arange(40) % 2


def test_the_options_settle_what_a_column_is(table):
    kinds = load(table, Y, Selection(categories="note,x", text="kind")).schema.kinds
    assert kinds == {"note": "category", "x": "category", "kind": "text"}


def test_new_rows_are_coded_as_training_was(table):
    data = load(table, Y)
    assert joblib.hash(data.schema.code(table).texts[0].cells) == joblib.hash(data.features.texts[0].cells)
    for unit in ("words", "letters"):
        new, old = (getattr(each.texts[0], unit) for each in (data.schema.code(table[20:30]), data.features[20:30]))
        assert new.nnz and not (new != old).nnz


def test_an_estimator_of_the_users_gets_a_files_text(table, save):
    data = load(save(table.assign(label=Y).to_csv(index=False)), selection=Selection(target="label"))
    assert data.raw["note"].tolist() == table["note"].fillna("").tolist()


def test_a_very_large_column_is_read_as_words_alone(table, monkeypatch):
    monkeypatch.setattr(text, "MOST_FOR_LETTERS", 100)
    data = load(table, Y)
    [new] = data.schema.code(table[:1]).texts
    assert new.words.nnz and not new.letters.nnz and not data.features.texts[0].letters.nnz


@pytest.mark.parametrize("name", ["note", "x", "kind"])
def test_a_column_is_swapped_as_in_the_frame(table, name):
    data = load(table, Y)
    rows, position = np.arange(len(Y)), data.schema.names.index(name)
    swapped = (
        Batch(data.schema, data.features)
        .spliced(rows, rows[::-1], lambda new, at: (at == position) & (new >= 0))
        .features
    )
    expected = table.assign(**{name: table[name].to_numpy()[::-1]})
    pd.testing.assert_frame_equal(data.schema.decode(swapped), data.schema.decode(data.schema.code(expected)))


def test_rows_with_equal_text_have_equal_codes(table):
    features = load(table, Y).features
    codes = Features.stacked([features[:20], features[20:]]).all_codes()
    np.testing.assert_array_equal(codes[:, 1], [*range(25), *range(15)])
