"""The wordings of work that is plainly whole.

The ways to limit "fixed" are endless, so these rules list what may follow it, and anything else is a doubt.
"""

import re

from sess.cards.wording import DONE, hints_at_trouble, names_part, names_remainder, statements

_COMMIT = r"(?:commits? |PR )?(?:[#!]\d+|[0-9a-f]{7,40}\b)"
# Where or when it landed, and how it was closed. None of it limits what was done.
_REFERENCES = (
    rf"(?i)^(?: ?\((?:in )?{_COMMIT}(?:, {_COMMIT})*\)| (?:in|as|by|via|with) {_COMMIT}| in \S+[/.]\w+"
    r"| (?:on|to|into) ma(?:in|ster)\b| (?:on )?\d{4}-\d\d-\d\d| (?:now|today|too)\b"
    r"| ?\((?:skip ci|ci skip)\)| (?:with|by) (?:BUG|DEBT|GAP)-\w+"
    r"| (?:as (?:an? )?|\()(?:won['’]?t ?fix|duplicate|obsolete|done)\b\)?)+"
)
_CHANGE = (  # Stems.
    r"(?:add|allow|appl|avoid|bump|call|chang|check|clean|clear|clos|convert|cop|correct|cover|creat|delet"
    r"|document|drop|escap|extract|fix|guard|handl|implement|keep|mak|merg|mov|pars|pass|preserv|prevent|push"
    r"|read|refactor|reject|remov|renam|replac|resolv|restor|retr|return|rewrit|send|set|simplif|stor|surviv"
    r"|sort|switch|updat|us|validat|wir|wrap|writ)"
)
_SAYS_A_CHANGE = (
    r"(?i)\W*(?:\d+\. )?(?:(?:I|we|this|it|the \w+|also|now|and)(?:['’]ve| have)? )*"
    rf"(?:{_CHANGE}(?:e|e?s|p?ed|y|ie[sd])?|kept|made|(?:re)?wrote)\b(?!-)"
)
_OUTCOME = (
    rf"(?i)\b(?:pass(?:es|ed|ing)?|green|tested|verified|confirmed|ready to (?:close|resolve)|now)\b"
    rf"|\b(?:no longer|{DONE})\b|\b(?:{_CHANGE}(?:p?ed|ied)|written)(?: in)?(?:[,.]|$)"
)
_HISTORY = r"(?i)\b(?:was|were|did)\b|^(?:the \S+(?: \S+)?|it) (?<! is )(?<! are )\w{3,}ed "
_NAMES_A_SCOPE = (
    r"(?i)^(?:at|behind|for|in|on|under|as|up|only|just|according|or|so|which|then|if)\b"
    r"|\b(?:(?:while|until) we|to (?:find|debug|diagnose|investigate)|side$)\b"
)
# "The query was not copied" tells of the fault, and "Safari was not tested" of the work.
_PAST_FAULT = (
    r"(?i)\b(was|were|did)(?:n['’]t| not| only| never)"
    r"(?! (?:able|address|chang|check|cover|done|fix|get|have|help|reproduc|run|test|touch|tr[iy]|verif|yet))"
)
_SIGN_OFF = (
    r"(?i)\W*(?:[a-z-]+-(?:by|id|on|session|checkpoint): |refs?:? |see \S+$|generated with |$"
    r"|(?:want me to|shall I|should I|would you like me to) (?:commit|push|close|resolve)\b)"
)


def _has_doubt(text: str) -> bool:
    return names_remainder(text) or hints_at_trouble(text) or names_part(text)


def _tells(clause: str) -> bool:
    return bool(re.match(_SAYS_A_CHANGE, clause) or re.search(_OUTCOME, clause))


def is_plain_account(sentence: str) -> bool:
    """Whether it only tells what was changed, or that it works."""
    if re.match(_SIGN_OFF, statements(sentence)):
        return True
    return all(map(_tells, sentence.split("; "))) and not _has_doubt(sentence)


def explains_fix(sentence: str) -> bool:
    """A commit's body may also tell, in the past tense, what was wrong."""
    is_history = re.search(_HISTORY, sentence) and not _has_doubt(re.sub(_PAST_FAULT, r"\1", sentence))
    return bool(is_history) or is_plain_account(sentence)


def _describes(text: str, least_words: int) -> bool:
    """A clause describes the change. A label such as "backend" names the part that it covers."""
    first, *others = re.split(r"[,;] ", re.split(r"[()]", text)[0])
    is_clause = len(first.removeprefix("the ").split()) >= least_words or _tells(first)
    return (
        is_clause and all(map(_tells, others)) and not (re.search(_NAMES_A_SCOPE, first) or names_part(text))
    )


def ends_plainly(after: str) -> bool:
    """Whether the words that follow "fixes BUG-012" or "is done" leave it whole."""
    rest = re.sub(_REFERENCES, "", after)
    if not re.search(r"\w", rest):
        return not hints_at_trouble(rest)
    if clause := re.match(r"(: | [—–-] | \(| by (?=\w+ing ))(.*)", rest):
        return _describes(clause[2], 4 if clause[1] == " (" else 3)
    more = re.match(r"(?:[.!,;)]+ (?:and )?| and )(.*)", rest)
    return bool(more and is_plain_account(more[1]) and not re.match("or |which ", more[1]))
