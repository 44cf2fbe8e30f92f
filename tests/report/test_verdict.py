import re
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import foldwise
from foldwise.report.expectation import paragraphs
from foldwise.report.export import to_markdown
from foldwise.report.measure import named
from foldwise.report.pages.methods import racing
from foldwise.report.terminal import as_text
from foldwise.report.verdict import verdict

FORMAT_1 = sorted((Path(__file__).parents[1] / "runs" / "format-1").glob("*/summary.json"))


@pytest.fixture
def text_of(results, read, tmp_path):
    return lambda name: " ".join(read(results[name].report(tmp_path / "page.html").read_text("utf-8")).text.split())


def counts_in(sentence):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*(?:\.\d)?", sentence)][1:6]


def test_the_headline_is_short_and_the_counts_are_the_summarys(results):
    summary = results["costs"].summary()
    headline, expect, outcome, *_ = verdict(summary)
    counts = summary["winner"]["per_1000_rows"]
    flagged, alarms, _, found, missed = counts_in(outcome)
    assert headline == "Use the ensemble."
    assert f"cost per row of about {-summary['winner']['score']:.3f}" in expect and "lower is better" in expect
    assert [flagged, found, missed, alarms] == pytest.approx(list(counts.values()), abs=1)
    assert "above 0.167" in outcome


def test_an_ensemble_of_one_is_not_compared_with_itself(results):
    summary = deepcopy(results["costs"].summary())
    assert "The best single family" in verdict(summary)[-1]
    winner = summary["winner"]
    winner["settings"] = {winner["lead"]["over"]: 1.0}
    winner["lead"] |= {"low": 0.0, "high": 0.0, "real": False}
    assert "all its weight" in verdict(summary)[-1] and "The best single family" not in verdict(summary)[-1]


@given(st.tuples(*[st.floats(0, 330)] * 3))
def test_the_counts_add_up_as_they_are_printed(parts):
    counts = dict(zip(["found", "missed", "false_alarms"], parts, strict=True))
    [sentence] = paragraphs({"winner": {"per_1000_rows": counts}, "data": {}, "positive": "yes"})
    flagged, alarms, true, found, missed = counts_in(sentence)
    assert (flagged, true) == pytest.approx((found + alarms, found + missed))


@given(st.floats(1e-9, 1e15), st.floats(1.01, 3))
def test_a_loss_is_shown_positive_and_in_order_with_three_digits_in_any_units(loss, times):
    measure = named("neg_root_mean_squared_error", typical=-loss)
    texts = measure.span({"low": -loss * times, "high": -loss}).split(" to ")
    assert [float(each.replace(",", "").replace("M", "e6")) for each in texts] == pytest.approx(
        [loss, loss * times], 0.006
    )
    assert max(map(len, texts)) <= 9


def test_a_paper_gets_its_metrics_subgroups_rival_and_permutation_test(results, text_of):
    summary, terminal = results["paper"].summary(), " ".join(repr(results["paper"]).split())
    recall, brier = (summary["winner"]["metrics"][name] for name in ("recall", "neg_brier_score"))
    for text in (terminal, text_of("paper")):
        assert f"{recall['low']:.3f} to {recall['high']:.3f}" in text
        assert f"{-brier['score']:.3f}" in text and "negative Brier" not in text
        assert f"p = {summary['against'][0]['p']:.2g}" in text
        assert "Of 2 runs with the target shuffled, none scored as well (p = 0.33)." in text
        assert "only benign" in text
    assert "The score is undefined for only benign." in text_of("paper")


def test_the_page_has_one_figure_to_quote_and_the_grids_come_last(results, read, tmp_path):
    html = results["paper"].report(tmp_path / "page.html").read_text("utf-8")
    assert html.count("<mark>the figure to quote</mark>") == 1
    titles = re.findall(r'<a href="#section-\d+">(.*?)</a>', html)
    assert titles[:3] == ["Its mistakes", "Its probabilities", "Subgroups"]
    assert titles[-2:] == ["Settings", "Data and methods"]


def test_the_reasons_give_direction_effects_coefficients_and_identifiers(results, text_of):
    found, text = results["costs"].explain(), text_of("costs")
    assert 'more raises "malignant"' in text and "Coefficients of lda" in text
    assert all(case in text for case in found.mistakes.identifiers["case"])
    effect = found.effects[0]
    [line] = results["costs"].figure(f"effect:{effect.column}").axes[0].lines
    assert list(line.get_ydata()) == list(effect.answers[:, 1])
    assert re.search(r"area \+\d\.\d{3} more raises the answer", text_of("prices"))


def test_the_methods_say_what_was_done_and_no_more(text_of):
    done = {
        "costs": ["an ensemble", '5 for answering "benign" to "malignant"', "counted by their weights in fitting"],
        "paper": ["keep recall at 0.9 or more", "two-sided paired t test", "shuffled 2 times"],
        "prices": ["a numeric target", "prediction intervals were formed"],
    }
    plain = text_of("binary")
    for name, phrases in done.items():
        text = text_of(name)
        assert [phrase for phrase in phrases if phrase not in text or phrase in plain] == []


@pytest.mark.parametrize("name", ["prices", "prices-tune", "prices-curve"])
def test_a_regression_gives_its_errors_in_the_targets_units_and_speaks_of_no_classes(results, text_of, name):
    for text in (repr(results[name]), text_of(name)):
        assert all(word in text for word in ("R²", "RMSE", "MAE", "lower is better"))
        assert not re.search(r"classifier|classes|negative RMSE", text)
        assert re.search(r"[ *]\d\d,\d{3}\b", text)
    assert "RMSE (lower is better)" in results[name].to_markdown()
    assert results[name].to_latex().isascii()


def test_a_regression_has_its_own_charts_and_inspection(results):
    assert results["prices"].charts[:4] == ["leaderboard", "predicted", "residuals", "coverage"]
    text = repr(foldwise.inspect([[each % 7] for each in range(99)], [1000.5 * each for each in range(99)]))
    assert "from 0 to 98,049" in text and "median" in text and "lasses" not in text


@pytest.mark.parametrize("scale", [1e-9, 1, 10, 1e3, 1e9])
def test_errors_of_any_size_keep_each_family_on_one_line_of_80_columns(results, scale):
    summary = results["prices"].summary()
    summary["leaderboard"][-1]["model"] = "pair-boosting"
    for entry in [*summary["leaderboard"], summary["winner"]]:
        for part in (entry, entry.get("difference", {}), entry["metrics"][summary["metric"]]):
            part |= {key: scale * part[key] for key in ("score", "value", "low", "high") if key in part}
    lines = as_text(summary).splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert next(line for line in lines if "pair-boosting" in line).count(" to ") == 2


def test_a_family_that_was_dropped_is_neither_tied_nor_beaten(results):
    summary = results["binary"].summary()
    summary["leaderboard"][1] |= {"difference": None, "tied_with_best": False, "note": "dropped at 40 rows"}
    assert "every other model that was not dropped early" in " ".join(verdict(summary))
    assert "dropped early" in to_markdown(summary)
    assert re.search(rf"{summary['leaderboard'][1]['model']} .* dropped early", as_text(summary))
    assert "raced" in " ".join(racing(summary, summary["leaderboard"]))


@pytest.mark.parametrize(("first", "second", "named"), [(1e-6, 3e-6, False), (5e-8, 9e-7, False), (1e-6, 2e-5, True)])
def test_the_cheapest_is_named_only_when_the_gap_is_too_large_for_noise(results, first, second, named):
    summary = results["binary"].summary()
    for entry, seconds in zip(summary["leaderboard"], (second, first), strict=False):
        entry |= {"tied_with_best": True, "predict_seconds_per_row": seconds}
    assert ("a row of a batch" in " ".join(verdict(summary))) == named


@pytest.mark.parametrize("path", FORMAT_1, ids=lambda path: path.parent.name)
def test_a_run_of_format_1_still_draws(path, tmp_path):
    result = foldwise.load(path.parent)
    assert "<svg" in result.report(tmp_path / "page.html").read_text("utf-8") or result.study == "heads"
    assert "dropped" not in repr(result) + result.to_markdown()
