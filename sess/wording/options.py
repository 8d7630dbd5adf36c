"""The options that a reply lists, and which of them a short answer picks."""

import re
from typing import NamedTuple

from sess.wording.phrases import title
from sess.wording.sentences import prose_lines, split_sentences, without_markup

_OPTION = r"(?i) {0,3}(?:[-*] +|#+ +)?\**(?:option )?\(?([a-h]|\d{1,2})\**(?:[.):]| [—–-])\**\s+(.+)"
_MARK = r"(?:[a-h]|\d{1,2}|first|second|third)"
_PICK = (
    r"(?:(?:yes|yeah|ok(?:ay)?|let'?s|go with|do|use|take|pick|i (?:prefer|like|think)|just|the)[ ,]+)*"
    rf"(?P<marks>(?:(?:option |#)?{_MARK}\b(?: one| option)?(?: ?(?:,|and|&|\+) ?)?)+)"
    r" ?(?:\.?$|[,)!:—-]|please|because |since )"
)
_ORDINALS = {"first": 0, "second": 1, "third": 2}


class Option(NamedTuple):
    mark: str  # Its number or letter, in lower case.
    label: str
    line: str  # As the reply has it.


def options_in(reply: str) -> list[Option]:
    """Return the entries of the last numbered or lettered list in a reply."""
    options: list[Option] = []
    for line in prose_lines(reply):
        match = re.match(_OPTION, line)
        if match is None:
            continue
        mark = match[1].lower()
        if mark in ("a", "1"):
            options = []
        for first_sentence in split_sentences(without_markup(match[2]))[:1]:
            options.append(Option(mark, title(first_sentence), line))
    return options


def first_option_line(reply: str) -> str:
    """Return the line that opens the last list of two or more options in a reply, or an empty string."""
    options = options_in(reply)
    return options[0].line if len(options) > 1 else ""


def asks_for_one(question: str) -> bool:
    """Return whether a question lets only one option stand, as opposed to asking where to begin."""
    said = question.lower()
    if re.search(r"\b(?:first|start|next)\b", said):
        return False
    return bool(re.search(r"\b(?:which|prefer|or)\b", said))


def marks_in(answer: str) -> list[str]:
    """Return the numbers, letters or ordinals that an answer such as "do 1 and 3" opens with."""
    match = re.match(_PICK, answer.lower().replace("’", "'"))
    if match is None:
        return []
    return re.findall(rf"\b{_MARK}\b", match["marks"])


def picked_by(marks: list[str], options: list[Option]) -> list[Option]:
    """Return the options that these marks name."""
    places = {_ORDINALS[mark] for mark in marks if mark in _ORDINALS}
    return [option for place, option in enumerate(options) if option.mark in marks or place in places]
