"""Decisions: which option the person took, and which they passed over."""

from collections.abc import Sequence
from typing import NamedTuple

from sess.agents.digest import Ask
from sess.base.sentences import find, pattern, split_sentences, without_code
from sess.ledger.model import Decision
from sess.ledger.story.prose import bare, keywords, phrase, sentences, title

_OPTION = r"\s{0,3}(?:[-*] +|#+ +)?\**(?:option )?\(?([a-h]|\d)(?:[.):]| [—–-])\**\s+(.+)"
_MARK = r"(?:[a-h]|\d|first|second|third|fourth|former|latter|last)"
_PICK = (
    r"(?:(?:yes|ok(?:ay)?|let'?s|go with|do|use|take|pick|i(?:'d)? (?:prefer|like|choose)|just|"
    rf"the)[ ,]+)*((?:(?:option |number |#)?{_MARK}\b(?: one|"
    r" option)?(?:\s*(?:,|and|&|\+)\s*)?)+)\s*(?:$|[.,)!:—-]|please|but |because|since )"
)
_TAKES_ALL = (
    r"(?:(?:yes|ok(?:ay)?|let'?s|do)[ ,]+)*(?:both|all(?: (?:of them|three|four|\d))?)(?: please)?\W*$"
)
_TAKES_ADVICE = r"^[^,.?]{0,30}\b(?:your (?:rec\w*|pick|suggestion)|(?:the|you) recommend\w*)(?: \w+)?\W*$"
_ADVISES = r"\b(?:recommend|go with|suggest|lean towards?) \**(?:option )?\(?((?-i:[A-H])|\d)\b"
_ORDINALS = ("first", "second", "third", "fourth")
_AGREES = r"^(?:(?:ok(?:ay)?|yes|yeah|alright|fine|so),? )+"
_POINTS = r"(?:it|that|this|those|them|your|what)\b"
_SWITCHES = r"(?<!n't )(?<!not )(?<!never )\b(?:switch|change|move) (?:it |over )?to ([\w -]{2,40})"
_STATED = (
    r"(?:let['’]?s go with|let['’]?s use|(?:i['’]m |we['’]re )?going with|we['’]ll use|we['’]ll go with|"
    r"(?:i|we)(?:['’]ve)? (?:decided|chose|went with|opted)|decision:) "
)


class Alternative(NamedTuple):
    mark: str
    label: str
    is_recommended: bool = False


def _label(text: str) -> str:
    """An option's name. A bold lead or a phrase before a dash is one, unless it is too short to mean much."""
    whole = split_sentences(bare(text))[0]
    lead = pattern(r" [—–-] ").split(whole)[0]
    return _without_advice(phrase(lead if len(lead.split()) > 2 else whole, 100))


def _without_advice(label: str) -> str:
    return pattern(r"^option \w [—–:-] | ?\(recommended\)").sub("", label)


def alternatives_in(reply: str, question: str = "") -> list[Alternative]:
    """The last lettered or numbered list in a reply; else the two sides of an "A or B?" question."""
    listed: list[tuple[str, str]] = []
    for match in map(pattern(_OPTION).match, without_code(reply).split("\n")):
        if match and bare(match[2]):
            mark = match[1].lower()
            listed = [*([] if mark in "a1" else listed), (mark, match[2])]
    if len(listed) > 1:
        advised = find(_ADVISES, reply)
        return [
            Alternative(
                mark,
                _label(text),
                "recommended" in text.lower() or bool(advised and advised[1].lower() == mark),
            )
            for mark, text in listed
        ]
    if not question:
        return []
    marked = pattern(r"\(([a-h1-9])\) ([^()?]{1,100}?)(?=,? (?:or )?\([a-h1-9]\)|\?|\.?$)").findall(question)
    if len(marked) > 1:
        return [Alternative(mark.lower(), label) for mark, label in marked]
    sides = pattern(
        r"(?:^(?=\S+ or )|[:,—] |\b(?:use|prefer|want|be|"
        r"with) )((?:[\w.+#-]+ ?){1,3}?),? or ((?:[\w.+#-]+ ?){1,3})\?"
    )
    either = sides.search(question[-200:])
    return [Alternative(str(n), either[n].strip()) for n in (1, 2)] if either else []


def picked(answer: str, alternatives: Sequence[Alternative]) -> list[Alternative]:
    """The alternatives that `answer` names by mark, by position or by a word of their own."""
    if pattern(_TAKES_ALL).match(answer):
        return list(alternatives)
    if find(_TAKES_ADVICE, answer):
        return [each for each in alternatives if each.is_recommended]
    if match := pattern(_PICK).match(answer.strip()):
        last = str(len(alternatives))
        by_place = {"former": "1", "latter": last, "last": last}
        marks = [by_place.get(each, each) for each in pattern(rf"\b{_MARK}\b").findall(match[1].lower())]
        return [
            each
            for position, each in enumerate(alternatives)
            if {each.mark, str(position + 1), *_ORDINALS[position : position + 1]} & set(marks)
        ]
    said = keywords(pattern(r"\b(?:because|since|not|instead of)\b").split(answer[:300])[0])
    if not 0 < len(said) <= 3 or answer.rstrip().endswith("?"):
        return []
    named = [each for each in alternatives if said & keywords(each.label)]
    return named if len(named) == 1 else []


def reason_in(text: str) -> str:
    match = find(r"\b(?:because|since) ([^\n]+)", text[:600])
    return split_sentences(match[1])[0].rstrip(".")[:200] if match else ""


def _answer_to(question: str, answer: str) -> str:
    """A question such as "Which one?" adds nothing to its answer."""
    return f"{title(question, 90)} → {answer}" if len(keywords(question) - {"approach", "option"}) else answer


def choice(
    question: str, answer: str, chosen: Sequence[Alternative], offered: Sequence[Alternative]
) -> Decision:
    rejected = tuple(phrase(each.label, 50) for each in offered if each not in chosen)
    return Decision(
        _answer_to(question, " + ".join(each.label for each in chosen)), reason_in(answer), rejected
    )


def free_answer(question: str, answer: str) -> Decision:
    return Decision(_answer_to(question, phrase(" ".join(sentences(answer)[:2]), 160)))


def are_questions(listed: Sequence[Alternative]) -> bool:
    """Each entry of such a list wants an answer of its own; none is to be picked."""
    return sum(each.label.endswith("?") for each in listed) * 2 > len(listed)


def numbered_answers(questions: Sequence[Alternative], answer: str) -> list[Decision]:
    """For "1. yes 2. email and name"."""
    parts = pattern(r"(?:^|(?<=\s))([1-9a-h])(?:[.):]| -) +").split(answer[:1500])
    said = {mark.lower(): text for mark, text in zip(parts[1::2], parts[2::2], strict=True)}
    return [free_answer(each.label, said[each.mark]) for each in questions if said.get(each.mark)]


def from_picker(ask: Ask) -> list[Decision]:
    found = []
    for question, answer in zip(ask.questions, ask.answers or (), strict=False):
        parts = {answer, *answer.split(", ")}
        chosen = [each for each in question.options if each.label in parts]
        rejected = tuple(_without_advice(each.label) for each in question.options if each not in chosen)
        why = title(chosen[0].description, 120) if len(chosen) == 1 else ""
        if answer:
            text = f"{title(question.text, 90)} → {phrase(_without_advice(answer), 160)}"
            found.append(Decision(text, why if keywords(why) - keywords(answer) else "", rejected))
    return found


def revised(earlier: Sequence[Decision], prompt: str) -> list[Decision]:
    """For "switch to Redis", where Redis was the option passed over."""
    match = find(_SWITCHES, prompt)
    wanted = keywords(match[1]) if match else frozenset()
    found = []
    for each in earlier if wanted else ():
        question, arrow, answer = each.text.partition(" → ")
        taken = [option for option in each.rejected if keywords(option) and keywords(option) <= wanted]
        if arrow and len(taken) == 1:
            others = (option for option in each.rejected if option not in taken)
            found.append(Decision(question + arrow + taken[0], reason_in(prompt), (answer, *others)))
    return found


def _stated(sentence: str) -> Decision:
    claim = pattern(r",? (?:because|since) ").split(sentence)[0]
    passed_over = find(r" (?:instead of|rather than|over) ([^,;]+)", claim)
    return Decision(
        title(claim, 160), reason_in(sentence), (phrase(passed_over[1], 50),) if passed_over else ()
    )


def stated_in(text: str) -> list[Decision]:
    """Decisions announced in so many words. Looser phrases such as "instead of" are mostly not decisions."""
    if not find(_STATED, text):
        return []
    return [
        _stated(sentence)
        for sentence in (pattern(_AGREES).sub("", each) for each in sentences(text))
        if (stated := pattern(_STATED).match(sentence)) and not sentence.endswith("?")
        if not any(pattern(each).match(sentence, stated.end()) for each in (_PICK, _POINTS))
    ]
