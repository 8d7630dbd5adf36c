"""The parts of a reply that a successor needs: its closing passage, and what it says is not done."""

import re

from sess.wording.options import first_option_line
from sess.wording.sentences import is_list_item, prose_lines, split_sentences, without_markup

_ENOUGH_CONTEXT = 200  # Characters of a closing passage, which is made of whole paragraphs.
_OPTIONS_REACH = 2500  # A list further than this from the end is not what a closing question is about.
_LINES_AFTER_A_LIST = 3  # A list of what remains closes its reply.

_REMAINS = (
    r"(?:still )?(?:outstanding|to do|not (?:yet )?done(?: yet)?)|still (?:open|unresolved)"
    r"|remaining(?: (?:work|steps|tasks|items)\b[^:]{0,40})?|what(?:'s| is)?(?: still)? (?:left|remains)"
)
_NOT_DONE = (
    r"\bI (?:haven't|have not|didn't|did not) (?:yet )?(?:finish|implement|get to|start|done)"
    r"|\bI (?:couldn't|could not|was unable to|wasn't able to) (?:finish|fix|complete|get)\b"
    r"|\bI still (?:need|have) to\b|\b(?:is|are)(?:n't| not) (?:done|finished|implemented) yet\b"
)


def closing_passage(reply: str) -> str:
    """Return enough of a reply's end to make sense of its question or offer, with any options whole."""
    reply = reply.strip()
    paragraphs = reply.split("\n\n")
    passage = paragraphs.pop()
    while paragraphs and (len(passage) < _ENOUGH_CONTEXT or passage.count("```") % 2):
        passage = f"{paragraphs.pop()}\n\n{passage}"
    start = len(reply) - len(passage)
    if first_option := first_option_line(reply):
        options_start = reply.rfind(first_option)
        if options_start >= len(reply) - _OPTIONS_REACH:
            start = min(start, options_start)
    return reply[start:]


def _list_at(lines: list[str]) -> tuple[list[str], int]:
    """Return the top-level entries of the list that `lines` begin with, and how many lines follow it."""
    entries: list[str] = []
    for index, line in enumerate(lines):
        if line.startswith((" ", "\t")):
            continue
        if not is_list_item(line):
            return entries, len(lines) - index
        entries.append(without_markup(line))
    return entries, 0


def remaining_work(reply: str) -> list[str]:
    """Return the words in which a reply lists what remains, or plainly says that a part is not done."""
    lines = prose_lines(reply)
    remaining = []
    for index, line in enumerate(lines):
        text = without_markup(line).replace("’", "'")
        label, _, rest = text.partition(":")
        if not re.fullmatch(_REMAINS, label, re.IGNORECASE):
            remaining += [said for said in split_sentences(text) if re.search(_NOT_DONE, said)]
        elif rest.strip():
            remaining.append(rest.strip())
        else:
            entries, lines_after = _list_at(lines[index + 1 :])
            if lines_after <= _LINES_AFTER_A_LIST:
                remaining += entries
    return [said for said in dict.fromkeys(remaining) if not re.match(r"(?i)none\b|nothing\b", said)]
