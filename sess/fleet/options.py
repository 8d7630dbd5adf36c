"""Matching the labels and texts that a person gives to the questions that a session asks."""

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement

from sess.agents.events import Question
from sess.base.errors import UsageError
from sess.base.text import one_line
from sess.fleet.prompts import Answer


def match_answers(questions: Sequence[Question], labels: Sequence[str], texts: Sequence[str]) -> list[Answer]:
    """Return one answer for each question. Raise `UsageError` unless there is exactly one way to do that."""
    matches = [_find_label(label, questions) for label in labels]
    assignments: Iterable[Sequence[int]] = []  # Each way to give every label a question.
    if all(len(match) == 1 for match in matches):
        assignments = [[min(match) for match in matches]]
    elif len(labels) <= sum(len(question.options) for question in questions):  # Then their order counts.
        assignments = combinations_with_replacement(range(len(questions)), len(labels))
    solutions = set()
    for assignment in assignments:
        pairs = list(zip(assignment, matches, strict=True))
        if all(index in match for index, match in pairs):
            chosen = {(index, match[index]) for index, match in pairs}
            solutions.add(_with_texts(questions, sorted(chosen), texts))
    solutions.discard(())
    if len(solutions) == 1:
        return list(solutions.pop())
    if solutions:
        hint = "Write them as HEADER=LABEL."
        raise UsageError("Those options fit the questions in more than one way.", hint)
    asked = []
    for question in questions:
        how_many = "any" if question.multi_select else "one"
        asked.append(f"{one_line(question.text, 60)} ({how_many})")
    hint = f"It asks: {'; '.join(asked)}."
    raise UsageError("Each question takes one answer: an --option or a --text.", hint)


def _normalised(label: str) -> str:
    return one_line(label).casefold().removesuffix(" (recommended)")


def _option_indexes(label: str, questions: Sequence[Question]) -> dict[int, int]:
    """Return the label's place among the options of each question that offers it, by the question's index."""
    matches = {}
    for index, question in enumerate(questions):
        offered = [option.label for option in question.options]
        normalised = [_normalised(other) for other in offered]
        if label in offered:
            matches[index] = offered.index(label)
        elif normalised.count(_normalised(label)) == 1:
            matches[index] = normalised.index(_normalised(label))
    return matches


def _find_label(given: str, questions: Sequence[Question]) -> dict[int, int]:
    """Return the `_option_indexes` of a label, which may name its question by `HEADER=` or `2=`."""
    matches = _option_indexes(given, questions)
    if not matches:
        header, _, label = given.partition("=")
        for index, option in _option_indexes(label, questions).items():
            if _normalised(header) in (str(index + 1), _normalised(questions[index].header)):
                matches[index] = option
    if matches:
        return matches
    offered = [", ".join(one_line(option.label) for option in question.options) for question in questions]
    hint = f"The options are: {'; '.join(offered)}. Or use --text."
    raise UsageError(f"`{one_line(given, 80)}` is not an option.", hint)


def _with_texts(
    questions: Sequence[Question], chosen: Sequence[tuple[int, int]], texts: Sequence[str]
) -> tuple[Answer, ...]:
    """Return the answers, or none if they do not fit. `chosen` pairs a question with one of its options."""
    picks = [tuple(option for asked, option in chosen if asked == index) for index in range(len(questions))]
    for picked, question in zip(picks, questions, strict=True):
        if len(picked) > 1 and not question.multi_select:
            return ()
    takers = [index for index, picked in enumerate(picks) if not picked]
    if len(texts) > len(takers):  # Then each checklist takes a text beside its options.
        takers = [index for index, picked in enumerate(picks) if not picked or questions[index].multi_select]
    if len(texts) != len(takers):
        return ()
    text_of = dict(zip(takers, texts, strict=True))
    return tuple(Answer(picked, text_of.get(index, "")) for index, picked in enumerate(picks))
