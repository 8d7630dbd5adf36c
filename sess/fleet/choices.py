"""Fitting labels and free text to a prompt's questions. Where they fit in several ways, none is guessed."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from sess.agents.events import Question
from sess.agents.terminal import Answer
from sess.base.errors import UsageError
from sess.base.text import one_line

_RECOMMENDED = " (recommended)"


class _Pick(NamedTuple):
    question: int
    option: int


def _loose(label: str) -> str:
    return one_line(label).casefold().removesuffix(_RECOMMENDED)


def _option_for(label: str, question: Question) -> int | None:
    labels = [option.label for option in question.options]
    if label in labels:
        return labels.index(label)
    alike = [index for index, each in enumerate(labels) if _loose(each) == _loose(label)]
    return alike[0] if len(alike) == 1 else None


def _offers(label: str, questions: Sequence[Question], only: str | None = None) -> dict[int, int]:
    """The option that has this label, by the index of each question that offers it."""
    return {
        index: option
        for index, question in enumerate(questions)
        if only is None or _loose(only) in (str(index + 1), _loose(question.header))
        if (option := _option_for(label, question)) is not None
    }


def _candidates(label: str, questions: Sequence[Question]) -> dict[int, int]:
    header, _, rest = label.partition("=")
    if found := _offers(label, questions) or _offers(rest, questions, header):
        return found
    offered = "; ".join(", ".join(one_line(o.label) for o in question.options) for question in questions)
    raise UsageError(
        f"`{one_line(label, 80)}` is not an option.", f"The options are: {offered}. Or use --text."
    )


def _answers(
    questions: Sequence[Question], picks: Sequence[_Pick], texts: Sequence[str]
) -> list[Answer] | None:
    """None unless every question gets what it can take. Texts go to the questions that have no option."""
    chosen = [sorted({pick.option for pick in picks if pick.question == i}) for i in range(len(questions))]
    if any(len(options) > 1 and not q.multi_select for q, options in zip(questions, chosen, strict=True)):
        return None
    takers = [index for index, options in enumerate(chosen) if not options]
    if len(texts) > len(takers):
        takers = [
            index for index, options in enumerate(chosen) if not options or questions[index].multi_select
        ]
    if len(texts) != len(takers):
        return None
    words = dict(zip(takers, texts, strict=True))
    return [Answer(tuple(options), words.get(index, "")) for index, options in enumerate(chosen)]


def fit(questions: Sequence[Question], labels: Sequence[str], texts: Sequence[str]) -> list[Answer]:
    """Labels may come in any order, but one that several questions offer is placed by its order."""
    candidates = [_candidates(label, questions) for label in labels]
    if all(len(each) == 1 for each in candidates):
        placings = [tuple(next(iter(each)) for each in candidates)]
    elif len(labels) <= sum(len(question.options) for question in questions):
        placings = list(combinations_with_replacement(range(len(questions)), len(labels)))
    else:
        placings = []
    fits = []
    for placing in placings:
        pairs = list(zip(placing, candidates, strict=True))
        if all(index in offers for index, offers in pairs):
            answers = _answers(questions, [_Pick(index, offers[index]) for index, offers in pairs], texts)
            fits += [answers] if answers and answers not in fits else []
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise UsageError(
            "Those options fit the questions in more than one way.", "Write them as HEADER=LABEL."
        )
    wanted = "; ".join(f"{one_line(q.text, 60)} ({'any' if q.multi_select else 'one'})" for q in questions)
    raise UsageError("Each question takes one answer: an --option or a --text.", f"It asks: {wanted}.")
