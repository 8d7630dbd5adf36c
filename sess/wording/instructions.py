"""Standing instructions: the sentences in which a person sets a rule or lifts one.

A false instruction does more harm than a missed one, because a handover quotes the messages anyway.
"""

import re

from msgspec import Struct

from sess.wording.phrases import coverage, keywords
from sess.wording.sentences import normalised, prose_lines, sentences

_LEAD_IN = r"(?:(?:ok(?:ay)?|and|but|also|oh|please|btw|just|now|remember)\W+)*"
# "Don't worry" and "don't know" forbid nothing, and "never finishes" is a report.
_FORBIDS = (
    r"(?:never(?! ?mind)|do not|don'?t) (?!\w+(?<![sua])s\b|\w+(?<!e)ed\b)"
    r"(?!(?:know|think|worry|understand|see|bother|care|have|need|like|forget|you|we|do (?:it|that))\b)\w"
)
_SETS_A_RULE = (
    rf"^(?:[\w ]{{1,24}}: )?{_LEAD_IN}(?:{_FORBIDS}|(?:always|avoid) \w|only (?:use|touch|edit|change) "
    r"|(?:can|could) (?:you|we) (?:not|never|always) |leave \S+(?: \S+){0,4} (?:alone|untouched))"
    rf"|(?:[,;] | and | but ){_FORBIDS}|\bwithout (?:touching|changing|asking)\b|^use \S+, not \S+$"
    r"|\b(?:from now on|going forward|as you go)\b[^?]*$|\bsure (?:to|you) (?:always|never)\b"
    r"|\b(?:should|must) (?:never|always|avoid|not\b.* ever\b)|\byou (?:must|should) not\b"
    r"|\bwe stick to\b|\b(?:ask|come back to) me (?:first )?before\b|\b(?:rule|standing \w+|standard)s?: \w"
)
_LIFTS = rf"{_LEAD_IN}(?:you (?:can|may)(?! not)|it's (?:ok|okay|fine) to|feel free to) "
# Most prompts hold none of these, and are spared the patterns above.
_CUES = (
    r"never|not|n't|dont|always|avoid|now on|forward|you go|stick|before|standing|standard|without"
    r"|only|leave|rule|you can|you may|ok to|okay to|fine to|feel free"
)
_HOLDS_A_STEP = (
    r"\b(?:do not|don'?t) (?:(commit|push)|edit|implement|change|make (?:any )?changes)"
    r"(?: it| this| anything| (?:any )?(?:files|code))?(?: (?:just )?yet\b| until\b|\W*$)"
)


class Rule(Struct, frozen=True):
    """A sentence that sets a standing instruction, or that may lift one."""

    text: str
    lifts: bool = False


def rules_in(prompt: str) -> tuple[Rule, ...]:
    """Return the sentences of a prompt that set or lift a standing instruction, word for word."""
    if not re.search(_CUES, normalised(prompt)):
        return ()
    headings = [line for line in prose_lines(prompt) if line.startswith(("# ", "## ", "### "))]
    if len(headings) > 1:
        return ()  # A pasted plan or review has headings, as no message does.
    rules = []
    for sentence in sentences(prompt):
        if re.search(_SETS_A_RULE, normalised(sentence)):
            rules.append(Rule(sentence))
        elif re.match(_LIFTS, normalised(sentence)):
            rules.append(Rule(sentence, lifts=True))
    return tuple(rules)


def lifts(leave: str, instruction: str) -> bool:
    """Return whether a sentence such as "you can touch the schema now" ends that instruction."""
    forbidden = keywords(instruction) - keywords("never always ever yet anything")
    return coverage(forbidden, keywords(leave)) >= 0.75


def asks_for_step(step: str, sentence: str) -> bool:
    """Return whether a sentence ends with the plain order to commit or to push, as "OK, commit it" does."""
    order = rf"(?:^|, ){_LEAD_IN}(?:commit and )?{step}(?: (?:it|that|this|everything|now|and \w+))*[.!]*$"
    return bool(re.search(order, normalised(sentence)))


def step_held_back(instruction: str) -> str:
    """Return "commit", "push" or "edit" if an instruction such as "don't commit yet" holds that step back."""
    match = re.search(_HOLDS_A_STEP, normalised(instruction))
    if match is None:
        return ""
    return match[1] or "edit"
