"""The sections on the winner, which `compare` and `tune` share, in the order in which a decision needs them."""

from collections.abc import Iterator

from foldwise.report.blocks import Block, Section
from foldwise.report.expectation import winner_name
from foldwise.report.material import Material
from foldwise.report.pages import breakdown, classes, explained, numbers, reasons
from foldwise.report.pages.answers import Answers, winners_answers
from foldwise.report.pages.probabilities import probability_charts
from foldwise.report.records import is_regression


def sections(material: Material) -> Iterator[Section]:
    summary, details = material.summary, material.details
    assert details is not None
    answers = winners_answers(summary, details)
    lead = f"What {winner_name(summary)} answered on rows that it had not seen, from the first time each was held out."
    yield Section("Its mistakes", lead + answers.weight_note, list(_mistakes(material, answers)))
    if not is_regression(summary):
        names = details.rivals if material.rivals is None else material.rivals
        rivals = [answers.of_another(name, details) for name in names if name != answers.name]
        if charts := list(probability_charts(answers, rivals)):
            lead = "From the same rows. An area here pools the splits, so it is not the figure to quote."
            yield Section("Its probabilities", lead + answers.weight_note, charts, small=True)
    yield from breakdown.subgroups(summary)
    yield from breakdown.checks(summary)
    yield reasons.section(material.explanation, summary, answers.labels)


def _mistakes(material: Material, answers: Answers) -> Iterator[Block]:
    summary, found = material.summary, material.explanation
    if is_regression(summary):
        *plots, coverage = numbers.error_charts(answers, summary)
        worst = [explained.largest_errors(found.mistakes, summary)] if found else []
        yield from (*plots, *worst, coverage)
    else:
        yield from (classes.confusion(answers), classes.class_scores(answers))
        yield from [explained.mistakes(found.mistakes, answers.labels)] if found else []
        yield from classes.threshold_table(answers, summary)
