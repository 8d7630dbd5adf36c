"""Matching option labels and free text to a prompt's questions, without guessing."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from sess.agents.events import Question
from sess.base.errors import UsageError
from sess.base.text import one_line

# For one label: the index of its option, under the index of each question that offers it.
_Matches = dict[int, int]


class Answer(NamedTuple):
    """The answer to one question: its options, counted from 0, and any words of the person's own."""

    options: tuple[int, ...] = ()
    text: str = ""


def match_answers(questions: Sequence[Question], labels: Sequence[str], texts: Sequence[str]) -> list[Answer]:
    """Return one answer for each question. Raise `UsageError` unless there is exactly one way to do that."""
    matches = [_find_label(label, questions) for label in labels]
    solutions = []
    for assignment in _assignments(matches, questions):
        chosen: list[set[int]] = [set() for _ in questions]
        for question_index, match in zip(assignment, matches, strict=True):
            chosen[question_index].add(match[question_index])
        answers = _with_texts(questions, chosen, texts)
        if answers and answers not in solutions:
            solutions.append(answers)
    if len(solutions) == 1:
        return solutions[0]
    if solutions:
        hint = "Write them as HEADER=LABEL."
        raise UsageError("Those options fit the questions in more than one way.", hint)
    asked = [
        f"{one_line(question.text, 60)} ({'any' if question.multi_select else 'one'})"
        for question in questions
    ]
    raise UsageError(
        "Each question takes one answer: an --option or a --text.", f"It asks: {'; '.join(asked)}."
    )


def _normalised(label: str) -> str:
    return one_line(label).casefold().removesuffix(" (recommended)")


def _option_index(label: str, question: Question) -> int | None:
    labels = [option.label for option in question.options]
    if label in labels:
        return labels.index(label)
    normalised = [_normalised(other) for other in labels]
    if normalised.count(_normalised(label)) == 1:
        return normalised.index(_normalised(label))
    return None


def _questions_with(label: str, questions: Sequence[Question], header: str | None = None) -> _Matches:
    """Return where the label is offered. `header` narrows that to one question, by its header or number."""
    matches = {}
    for index, question in enumerate(questions):
        if header is not None and _normalised(header) not in (str(index + 1), _normalised(question.header)):
            continue
        option = _option_index(label, question)
        if option is not None:
            matches[index] = option
    return matches


def _find_label(label: str, questions: Sequence[Question]) -> _Matches:
    header, _, rest = label.partition("=")
    matches = _questions_with(label, questions) or _questions_with(rest, questions, header)
    if matches:
        return matches
    offered = [", ".join(one_line(option.label) for option in question.options) for question in questions]
    hint = f"The options are: {'; '.join(offered)}. Or use --text."
    raise UsageError(f"`{one_line(label, 80)}` is not an option.", hint)


def _assignments(matches: Sequence[_Matches], questions: Sequence[Question]) -> list[Sequence[int]]:
    """Return each way to give every label a question. If any label is ambiguous, their order counts."""
    if all(len(match) == 1 for match in matches):
        return [[next(iter(match)) for match in matches]]
    if len(matches) > sum(len(question.options) for question in questions):
        return []
    assignments: list[Sequence[int]] = []
    for in_order in combinations_with_replacement(range(len(questions)), len(matches)):
        if all(index in match for index, match in zip(in_order, matches, strict=True)):
            assignments.append(in_order)
    return assignments


def _with_texts(
    questions: Sequence[Question], chosen: Sequence[set[int]], texts: Sequence[str]
) -> list[Answer] | None:
    """Return the answers, or None if the texts do not fit. Texts go to the questions with no option."""
    unanswered = []
    open_to_text = []
    for index, question in enumerate(questions):
        if len(chosen[index]) > 1 and not question.multi_select:
            return None
        if not chosen[index]:
            unanswered.append(index)
        if not chosen[index] or question.multi_select:
            open_to_text.append(index)
    takers = open_to_text if len(texts) > len(unanswered) else unanswered
    if len(texts) != len(takers):
        return None
    text_of = dict(zip(takers, texts, strict=True))
    return [Answer(tuple(sorted(options)), text_of.get(index, "")) for index, options in enumerate(chosen)]
