"""Standing instructions: the sentences in which a person sets a rule, lifts one, or speaks of pushing.

A false instruction does more harm than a missed one, because a handover quotes the messages anyway.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sess.wording.phrases import coverage, keywords
from sess.wording.sentences import is_list_item, prose_lines, split_sentences, without_markup

Step = Literal["edit", "commit", "push"]

_LEAD_IN = r"(?:(?:ok(?:ay)?|and|but|also|oh|please|btw|just|now|remember)\W+)*"
# "Don't worry" and "don't know" forbid nothing.
_FORBIDS = (
    r"(?:never(?! ?mind)|do not|don'?t) "
    r"(?!(?:know|think|worry|understand|see|bother|care|have|need|like|forget|you|we|do (?:it|that))\b)"
    r"(?!\w+(?<![sua])s\b|\w+(?<!e)ed\b)\w"
)
_OPENS_A_RULE = (
    rf"(?:[\w ]{{1,24}}: )?{_LEAD_IN}(?:{_FORBIDS}|(?:always|avoid) \w|only (?:use|touch|edit|change) "
    r"|(?:can|could) (?:you|we) (?:not|never|always) |leave \S+(?: \S+){0,4} (?:alone|untouched))"
)
_HOLDS_A_RULE = (
    rf"(?:[,;] | and | but ){_FORBIDS}"
    r"|\b(?:from now on|going forward|for the rest of th\w+ session|as you go)\b[^?]*$"
    r"|\b(?:should|must) (?:never|always|avoid|not\b.* ever\b)|\bwe stick to\b"
    r"|\b(?:ask|check with|come back to) me (?:first )?before\b"
    r"|\b(?:rule|standing (?:order|item|instruction)|standard|convention)s?: \w"
    r"|\byou (?:must|should) not\b|\bi don'?t want you to\b|\bsure (?:to|you) (?:always|never)\b"
    r"|^use \S+, not \S+$"
    r"|\bwithout (?:touching|changing|asking)\b"
)
_RULES_HEADING = r"(?:\w+ )?(?:rules|constraints):?"
_LIFTS = rf"{_LEAD_IN}(?:you (?:can|may)(?! not)|it's (?:ok|okay|fine) to|feel free to) "
# Most prompts hold none of these, and are spared the patterns above.
_CUES = (
    r"never|not|n't|dont|always|avoid|only|leave|now on|forward|rest of|you go|stick|before|rule|standing"
    r"|standard|convention|constraint|without|you can|you may|ok to|okay to|fine to|feel free"
)
_FORBIDS_COMMIT = (
    r"\b(?:never|not|don'?t|no|without)(?: \w+){0,3}? commit(?:s|ting)?\b"
    r"(?! (?:\w+ )?(?:to|on|the|a|any|secrets)\b| messages?\b)"
)
_HOLDS_A_STEP = (
    r"\b(?:do not|don'?t) (?:(?P<commit>commit)|(?P<push>push)|edit|implement|change|make (?:any )?changes)"
    r"(?: it| this| anything| (?:any )?(?:files|code))?(?: (?:just )?yet\b| until\b|\W*$)"
)
_ASKS_TO_PUSH = (
    r"(?:(?:ok(?:ay)?|yes|yeah|great|thanks|now|then|and|also|please|go ahead|(?:can|could) you|let'?s)\W+)*"
    r"(?:(?:commit|fix|add|update|create)\b.*?(?:,| and| then) )?push"
    r"(?:[.!?]*$|(?:,| and| then| it| th\w+| all| everything| up| now| please| your| directly| to)\b)"
)
_HOLDS_BACK = (
    r"\b(?:not|never|no|if|when|once|after|before|until|unless"
    r"|later|i|but|only|tomorrow|myself|wait|without)\b|n't"
)


class Rule(NamedTuple):
    """A sentence that sets a standing instruction, or that may lift one."""

    text: str
    lifts: bool = False


def _normalised(text: str) -> str:
    return text.lower().replace("’", "'")


def _is_document(lines: Sequence[str]) -> bool:
    """Return whether the lines are a pasted plan or review, which has headings as no message does."""
    return sum(line.startswith(("# ", "## ", "### ")) for line in lines) > 1


def _rule_in(sentence: str) -> Rule | None:
    said = _normalised(sentence)
    if re.match(_OPENS_A_RULE, said) or re.search(_HOLDS_A_RULE, said):
        return Rule(sentence)
    if re.match(_LIFTS, said):
        return Rule(sentence, lifts=True)
    return None


def rules_in(prompt: str) -> tuple[Rule, ...]:
    """Return the sentences of a prompt that set or lift a standing instruction, word for word."""
    if not re.search(_CUES, _normalised(prompt)):
        return ()
    lines = prose_lines(prompt)
    if _is_document(lines):
        return ()
    rules = []
    is_under_heading = False
    for line in lines:
        text = without_markup(line)
        if is_under_heading and is_list_item(line):
            rules.append(Rule(text))
            continue
        is_under_heading = bool(re.fullmatch(_RULES_HEADING, text.lower()))
        for sentence in split_sentences(text):
            if rule := _rule_in(sentence):
                rules.append(rule)
    return tuple(rules)


def lifts(leave: str, instruction: str) -> bool:
    """Return whether a sentence such as "you can touch the schema now" ends that instruction."""
    forbidden = keywords(instruction) - keywords("never always ever yet anything")
    return coverage(forbidden, keywords(leave)) >= 0.75


def step_held_back(instruction: str) -> Step | None:
    """Return the step that an instruction such as "don't commit yet" holds back until the person asks."""
    match = re.search(_HOLDS_A_STEP, _normalised(instruction))
    if match is None:
        return None
    if match["commit"]:
        return "commit"
    return "push" if match["push"] else "edit"


def forbids_commit(instruction: str) -> bool:
    """Return whether an instruction forbids committing as such, and not one file or one branch."""
    return bool(re.search(_FORBIDS_COMMIT, _normalised(instruction)))


def last_push_sentence(prompt: str) -> str:
    """Return the last sentence of a prompt that holds the word "push", whatever its language."""
    if "push" not in prompt.lower():
        return ""
    for line in reversed(prose_lines(prompt)):
        for sentence in reversed(split_sentences(without_markup(line))):
            if "push" in sentence.lower():
                return sentence
    return ""


def is_plain_push_request(sentence: str) -> bool:
    """Return whether a sentence asks for a push and nothing holds it back. In doubt, it does not."""
    said = _normalised(sentence)
    return bool(re.match(_ASKS_TO_PUSH, said)) and said.isascii() and not re.search(_HOLDS_BACK, said)
