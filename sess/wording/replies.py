"""The parts of a reply that a successor needs: its options, its closing passage, and what is not done."""

import re
from itertools import takewhile

from msgspec import Struct

from sess.wording.phrases import title
from sess.wording.sentences import (
    first_sentence,
    is_list_item,
    prose_lines,
    sentences,
    split_sentences,
    without_markup,
)

_ENOUGH_CONTEXT = 200  # Characters of a closing passage, which is made of whole paragraphs.
_OPTIONS_REACH = 2500  # A list further than this from the end is not what a closing question is about.
_LINES_AFTER_A_LIST = 3  # A list of what remains closes its reply.

_OPTION = r"(?i) {0,3}(?:[-*] +|#+ +)?\**(?:option )?\(?([a-h]|\d{1,2})\**(?:[.):]| [—–-])\**\s+(.+)"
_REMAINS = (
    r"(?i)(?:still |left )?(?:outstanding|to ?do)|not (?:yet )?done(?: yet)?|still open"
    r"|remaining(?: (?:work|steps|tasks|items)\b[^:]{0,40})?|what(?:'s| is)?(?: still)? (?:left|remains)"
)
_NOT_DONE = (
    r"\bI (?:have|did|could)(?:n't| not) (?:yet )?(?:finish|implement|get to|start)|\bI still need to\b"
    r"|\bI (?:couldn't|could not|was unable to|wasn't able to) (?:finish|fix|complete|get)\b"
    r"|\bI have(?:n't| not) (?:written|added|updated|fixed|done)\b.* yet\W*$"
    r"|\b(?:is|are)(?:(?:n't| not) (?:done|finished|implemented) yet| still not (?:done|implemented))\b"
)


class Option(Struct, frozen=True):
    mark: str  # Its number or letter, in lower case.
    label: str
    line: str  # As the reply has it.


def options_in(reply: str) -> list[Option]:
    """Return the entries of the last numbered or lettered list in a reply."""
    options: list[Option] = []
    for line in prose_lines(reply):
        if match := re.match(_OPTION, line):
            mark = match[1].lower()
            if mark in ("a", "1"):
                options = []
            options.append(Option(mark, title(first_sentence(without_markup(match[2]))), line))
    return options


def closing_passage(reply: str) -> str:
    """Return enough of a reply's end to make sense of its question or offer, with any options whole."""
    reply = reply.strip()
    *paragraphs, passage = reply.split("\n\n")
    for paragraph in reversed(paragraphs):
        begins_in_code = passage.count("```") % 2
        if len(passage) >= _ENOUGH_CONTEXT and not begins_in_code:
            break
        passage = f"{paragraph}\n\n{passage}"
    options = options_in(reply)
    if len(options) > 1:
        with_options = reply[reply.rfind(options[0].line) :]
        if len(passage) < len(with_options) <= _OPTIONS_REACH:
            return with_options
    return passage


def step_for_person(reply: str) -> str:
    """Return the sentence in which a reply tells its reader "you need to …", if it has one."""
    candidates = sentences(reply) if "need to" in reply else []
    return next((said for said in candidates if re.search(r"(?:^Y|, y)ou(?:['’]ll)? need to ", said)), "")


def remaining_work(reply: str) -> list[str]:
    """Return the words in which a reply lists what remains, or plainly says that a part is not done."""
    lines = prose_lines(reply)
    remaining = []
    for index, line in enumerate(lines):
        text = without_markup(line).replace("’", "'")
        label, _, rest = text.partition(":")
        if not re.fullmatch(_REMAINS, label):
            remaining += [said for said in split_sentences(text) if re.search(_NOT_DONE, said)]
        elif rest.strip():
            remaining.append(rest.strip())
        else:
            outer_lines = [below for below in lines[index + 1 :] if not below[0].isspace()]
            entries = list(takewhile(is_list_item, outer_lines))
            if len(outer_lines) - len(entries) <= _LINES_AFTER_A_LIST:
                remaining += map(without_markup, entries)
    return [said for said in dict.fromkeys(remaining) if not re.match(r"(?i)none\b|nothing\b", said)]
