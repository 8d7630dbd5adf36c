"""The words with which a person turns work around."""

from sess.base.sentences import find, pattern
from sess.ledger.story.prose import keywords

_READ = 200  # Characters. A change of mind is said at once.
_SECOND_THOUGHT = (
    r"(?:actually|no+(?:pe)?|nah|wait|hm+|u[ghm]+|m?eh|ah|oops|sorry|stop|on second thoughts?|"
    r"you know what)[\s,.!—-]+"
)
_POLITE = r"(?:ok(?:ay)?|oh|yeah|so|let'?s|please|pls|just|(?:can|could) (?:you|u|we))[\s,.!]+"
_WORK = (
    r"(?:it|that|this|them|those|these)(?: (?:all|changes?|edits?|stuff|one))?|all (?:of )?(?:that|it|this)"
)
_LAST_WORK = (
    r"everything|(?:all )?(?:the|your|that) (?:(?:last|latest|previous) \w+|changes?|edits?|whole thing)"
)
# Whatever stands before it in the prompt, this is about the agent's last work.
_TAKES_BACK = (
    rf"(?:(?:revert|undo|roll ?back|back out|discard)(?: (?:{_WORK}|{_LAST_WORK}))?|"
    rf"(?:take|rip|pull|put|change|switch|set|roll|move) (?:{_WORK}|{_LAST_WORK}) back(?: out)?|"
    rf"back (?:{_WORK}|{_LAST_WORK}) out|throw (?:{_WORK}) (?:away|out)|"
    rf"(?:remove|delete|take) (?:{_WORK}) (?:out )?again)(?=\s*(?:$|[,.;!?(—-]|please|pls|and |then|"
    r"for now))|"
    r"leave (?:it|that|things) (?:as|how|the way) (?:it was|they were)|"
    r"(?:go|put \w+|change \w+|revert(?: \w+)?) (?:back |to )+(?:how|the way|what|like) \w+ (?:was|were|had)|"
    rf"{_SECOND_THOUGHT}(?:{_POLITE}){{0,3}}"
    rf"(?:(?:remove|delete|kill|bin|get rid of) (?:{_WORK})|(?:take|rip) (?:{_WORK}) out)\W*(?:please\W*)?$|"
    r"(?:remove|delete|revert|undo|take out) (?:what(?:ever)?|everything) you (?:just )?\w+"
)
_REVERSAL = (
    rf"(?:{_SECOND_THOUGHT}|{_POLITE})*(?:never ?mind|nvm|"
    r"(?:ignore|disregard) (?:that|this|my last \w+)(?=\W*$|[,.])|"
    r"wrong (?:window|chat|tab|terminal|session)|forget(?! to| what i said)|scrap|scratch that|"
    r"abandon|ditch|give up(?= on |\W*$)|(?:i(?:'ve)? )?changed my mind|not (?:do|bother)|don'?t bother with|"
    rf"(?:cancel|drop|revert|undo|roll back) (?:{_WORK})|{_TAKES_BACK}|"
    r"(?:we|i) (?:(?:don'?t|do not|won'?t) need|no longer (?:need|want)|"
    r"(?:don'?t|do not) want(?=.{1,40} (?:anymore|after all))))\b|"
    rf"(?!if |when |on ).{{1,100}}?(?:[,.;!—]| -) *(?:{_POLITE})*(?:{_TAKES_BACK}|let'?s give up\b|"
    rf"abandon (?:{_WORK}))"
)
_TURNABOUT = (
    r"(?:(?:actually|no|wait|stop|on second thought)\b[\s,.!—-]+)+(?:let'?s |please )?"
    r"(?:(?:don'?t|do not|not|drop|cancel|skip|revert|undo)\b|[^\n]{0,200}\binstead\b)"
)
_UNDONE = (
    r"(?:^|[,.] )(?:(?:actually|ok|please|just),? )*(?:(?:revert|undo|roll back|back out) ([^,.;!?]+)|"
    r"(?:take|rip|back) ([^,.;!?]+?) (?:back out|out again)|"
    r"(?:remove|delete|take out|rip out|get rid of) ([^,.;!?]+?) (?:again|after all|"
    r"(?:that )?you (?:just )?added))|"
    r"^(?:actually|on second thoughts?),? (?:let's |please )?(?:remove|delete|take out|"
    r"get rid of) ([^,.;!?]+)"
)


def calls_off(words: str) -> bool:
    """Like "never mind" or "take it back out"."""
    return bool(pattern(_REVERSAL).match(words[:_READ]))


def is_reversal(prompt: str) -> bool:
    """Also like "no, use Redis instead"."""
    return calls_off(prompt) or bool(pattern(_TURNABOUT).match(prompt))


def takes_back(prompt: str) -> bool:
    """Whether it has the last changes undone, as opposed to dropping what was only planned."""
    return bool(find(rf"\b(?:{_TAKES_BACK})", prompt[:_READ]))


def undone(prompt: str) -> frozenset[str]:
    """The words for the work that the prompt has taken out again."""
    match = find(_UNDONE, prompt[:_READ])
    return keywords(match[match.lastindex or 0] if match else "") - keywords("change edit thing stuff work")
