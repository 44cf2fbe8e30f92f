import numpy as np
import pandas as pd
import pytest

from foldwise.data.load import load, load_test
from foldwise.errors import InputError

ROW = np.arange(200)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("name", [f"S{at // 5:02}_{at % 5 + 1}" for at in ROW]),
        ("file", [f"rec-{at // 5}-take{at % 5}.wav" for at in ROW]),
        ("patient", [f"P{at // 5:03}" for at in ROW]),
        ("speaker", [f"{'abcdefgh'[at // 25]}{'vwxyz'[at // 5 % 5]}" for at in ROW]),
        ("PatientID", ROW // 5 * 37),
        ("id", 10**17 + ROW // 5),
    ],
)
def test_an_identifier_that_repeats_becomes_the_groups(noise, screened, found, name, cells):
    if name == "id":  # numbers this long differ only beyond a float's precision
        cells = cells + ROW // 50 * 10**6 + ROW // 10 * 1000
    dataset = screened(noise.assign(**{name: cells}))
    assert dataset.groups.tolist() == (ROW // 5).tolist()
    assert found(dataset) == {"identifier": (name,), "groups": (name,)}


@pytest.mark.parametrize(
    "cells",
    [
        [f"{'no' if at < 100 else 'yes'}_{at % 100}" for at in ROW],
        [f"{'ABCDEFGH'[at % 8]}-{at + 1000}" for at in ROW],
        ["unknown" if at % 3 == 0 else f"C{at}" for at in ROW],
    ],
)
def test_prefixes_and_placeholders_are_no_groups(noise, screened, cells):
    dataset = screened(noise.assign(name=cells))
    assert (dataset.left_out, dataset.groups) == ({"name": "identifier"}, None)


def test_options_overrule_the_automatic_groups(noise, screened):
    table = noise.assign(subject=ROW // 5, site=ROW % 8)
    assert screened(table, groups="none").groups is screened(table, keep=["subject"]).groups is None
    assert screened(table, drop=["subject"]).groups_column == "subject"
    assert screened(table, groups="site").summary()["groups"] == {"column": "site", "count": 8}


def test_groups_as_an_array_follow_the_labelled_rows(noise, screened):
    noise.loc[0, "label"] = None
    assert screened(noise, groups=["x", "a", None, None, *"ab" * 98]).groups[:5].tolist() == [0, 1, 2, 0, 3]


def test_group_pattern(noise, screened):
    table = noise.assign(name=[f"take{at}of{at % 10}" for at in ROW])
    for column in (None, "name"):
        assert screened(table, groups=column, group_pattern=r"of(\d)").groups.tolist() == (ROW % 10).tolist()
    for pattern, message in [("(", "not a regular expression"), ("of1", 'does not match "take0of0"')]:
        with pytest.raises(InputError, match=message):
            screened(table, groups="name", group_pattern=pattern)


def test_copies_join_the_groups_that_they_span(noise, screened):
    noise.iloc[20:40] = noise.iloc[:20].to_numpy()
    groups = screened(noise, groups=ROW // 10).groups
    assert groups[::10].tolist() == [0, 1, 0, 1, *range(2, 18)]


def test_a_line_break_in_one_identifier_spoils_no_other_group(noise, screened):
    names = ["not\nknown", *(f"S{at // 4}_{at % 4}" for at in range(1, 200))]
    assert screened(noise.assign(name=names)).groups[:6].tolist() == [0, 1, 1, 1, 2, 2]


@pytest.mark.parametrize(("first", "shared"), [(30, 0), (27, 3)])
def test_subjects_in_both_the_training_and_the_test_table_are_counted(first, shared):
    def table(subjects, prefix):
        names = np.repeat([f"{prefix}{number}" for number in subjects], 4)
        x = np.random.default_rng(subjects[0]).normal(size=len(names))
        return pd.DataFrame({"subject": names, "x": x}), np.arange(len(names)) % 2

    test = load_test(*table(range(first, first + 10), "s"), load(*table(range(30), "S")))
    messages = [finding.message for finding in test.findings if finding.kind == "shared-groups"]
    assert [f"Of the 40 test rows, {4 * shared} " in each for each in messages] == [True] * bool(shared)
