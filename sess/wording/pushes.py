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
# A `vague` word may only describe something, as in "Fix the crash in a repository with no commits".
_HOLDS_A_COMMIT = (
    r"(?i)(?:\b(?:never|(?:do|must) not|don['’]?t|without|hold off)"
    r"|(?P<vague>\b(?:not|no|wait|skip|let me)|n['’]t))(?! forget)(?: \w+){0,3}? "
    rf"commit(?:s|ting)?\b(?! messages?\b| hooks?\b|(?: any)? secrets){_TO_A_PLACE}"
    r"(?P<thing> (?:the|an?|any) (?!changes?\b|code\b|work\b|of\b))?"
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


def forbids_commit(sentence: str, branch: str | None, *, is_instruction: bool = True) -> bool:
    """Return whether the sentence forbids every commit on this branch, and not just that of one file."""
    hold = re.search(_HOLDS_A_COMMIT, sentence)
    if hold is None or hold["thing"] or hold["place"] not in (None, branch):
        return False
    return is_instruction or not hold["vague"]


def may_hold_commit_back(sentence: str, branch: str | None) -> bool:
    """Return whether a sentence about committing could mean that some work is to stay off this branch."""
    if hold := re.search(_HOLDS_A_COMMIT, sentence):
        return hold["place"] in (None, branch)
    return not normalised(sentence).isascii()


def marks_unfinished(message: str) -> bool:
    """Return whether a commit message marks its commit as unfinished, as "WIP" and "fixup!" do."""
    subject, *body = message.split("\n")
    return bool(re.search(_UNFINISHED_SUBJECT, subject)) or _PARKED_BY_FIRST_RELEASE in body
