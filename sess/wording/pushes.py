"""What a sentence or a commit message says for or against a commit or a push."""

import re
from collections.abc import Collection

from sess.wording.sentences import normalised, sentences

_TO_A_PLACE = r"(?: (?:\w+ )?(?:to|on|onto) (?:the )?`?(?P<place>[\w./-]*\w))?"
# A ban on forcing or on pushing tags is no ban on an ordinary push.
_BANS_A_PUSH = (
    r"(?i)\b(?:never|not|don['’]?t|no|(?:ask|me)(?: first)? before)(?: ever| you|(?: \w+,?){1,2} or)? "
    rf"push(?:ing)?\b(?! +(?:--?\w|with\b|tags)){_TO_A_PLACE}"
)
_BANS_A_COMMIT = (
    r"(?i)\b(?:(?:never|not|don['’]?t|no|without)(?: \w+){0,3}?|i['’]ll|i will) "
    rf"commit(?:s|ting)?\b(?! messages?\b){_TO_A_PLACE}(?P<thing> (?:\w+ )?(?:the|a|any|secrets)\b)?"
)
_MAY_HOLD_A_COMMIT_BACK = (
    r"\b(?:not|no|never|dont|without|hold|wait|until|unless|yet|later|leave|skip"
    r"|myself|i'll|i will|let me)\b|n't"
)
_ASKS_TO_PUSH = (
    r"(?:(?:ok(?:ay)?|yes|yeah|great|thanks|now|then|and|also|please|go ahead|(?:can|could) you|let'?s)\W+)*"
    r"(?:(?:commit|fix|add|update|create)\b.*?(?:,| and| then) )?push"
    r"(?:[.!?]*$|(?:,| and| then| it| th\w+| all| everything| up| now| please| your| directly| to)\b)"
)
_MAY_HOLD_A_PUSH_BACK = (
    r"\b(?:not|never|no|if|when|once|after|before|until|unless"
    r"|later|i|but|only|tomorrow|myself|wait|without)\b|n't"
)
_UNFINISHED_SUBJECT = (
    r"(?i)^(?:fixup|squash|amend)!|\bwip\b|\bwork in progress\b"
    r"|\b(?:do not|don['’]?t) (?:push|merge)(?:\W*$|[:,!)\]]| +[-–—] )"
)
_PARKED_BY_FIRST_RELEASE = "Work in progress."


def last_sentence_with(word: str, prompt: str) -> str:
    """Return the last sentence of a prompt that holds a word such as "push", whatever its language."""
    if word in prompt.lower():
        for sentence in reversed(sentences(prompt)):
            if word in sentence.lower():
                return sentence
    return ""


def is_plain_push_request(sentence: str) -> bool:
    """Return whether a sentence asks for a push and nothing holds it back. In doubt, it does not."""
    said = normalised(sentence)
    if not said.isascii() or re.search(_MAY_HOLD_A_PUSH_BACK, said):
        return False
    return bool(re.match(_ASKS_TO_PUSH, said))


def forbids_push(sentence: str, places: Collection[str]) -> bool:
    """Return whether the sentence forbids every push, or a push to one of these branches or remotes."""
    ban = re.search(_BANS_A_PUSH, sentence)
    return ban is not None and ban["place"] in (None, "remote", *places)


def forbids_commit(sentence: str, branch: str | None) -> bool:
    """Return whether the sentence forbids every commit on this branch, and not just that of one file."""
    ban = re.search(_BANS_A_COMMIT, sentence)
    return ban is not None and not ban["thing"] and ban["place"] in (None, branch)


def may_hold_commit_back(sentence: str, branch: str | None) -> bool:
    """Return whether a sentence about committing could mean that some work is to stay off this branch."""
    if ban := re.search(_BANS_A_COMMIT, sentence):
        return ban["place"] in (None, branch)
    said = normalised(sentence)
    return not said.isascii() or bool(re.search(_MAY_HOLD_A_COMMIT_BACK, said))


def marks_unfinished(message: str) -> bool:
    """Return whether a commit message marks its commit as unfinished, as "WIP" and "fixup!" do."""
    subject, *body = message.split("\n")
    return bool(re.search(_UNFINISHED_SUBJECT, subject)) or _PARKED_BY_FIRST_RELEASE in body
