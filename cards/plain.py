"""The wordings of work that is plainly whole.

The ways to limit "fixed" are endless, so these rules list what may follow it, and anything else is a doubt.
"""

import re

from sess.cards.wording import DONE, hints_at_trouble, names_part, names_remainder, statements

_COMMIT = r"(?:commits? |PR )?(?:[#!]\d+|[0-9a-f]{7,40}\b)"
# Where or when it landed, and how it was closed. None of it limits what was done.
_REFERENCES = (
    rf"(?i)^(?: ?\((?:in )?{_COMMIT}(?:, {_COMMIT})*\)| (?:in|as|by|via|with) {_COMMIT}| in \S+\.[a-z]+"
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
_LEAD = r"(?i)\W*(?:\d+\. )?"
_SAYS_A_CHANGE = (
    rf"{_LEAD}(?:(?:I|we|this|it|the \w+|also|now|and)(?:['’]ve| have)? )*"
    rf"(?:{_CHANGE}(?:e|e?s|p?ed|y|ie[sd])?|kept|made|(?:re)?wrote)\b(?!-)"
)
# A commit tells its change so. Anywhere else, "Update the client" is work to do.
_ORDER = rf"{_LEAD}(?:(?:also|now|and) )*(?:{_CHANGE}[ey]?\b(?!-)|now (?!it|the|they|we|all)\w)"
_OUTCOME = (
    rf"(?i)\b(?:pass(?:es|ed|ing)?|green|tested|verified|confirmed|ready to (?:close|resolve)|now)\b"
    rf"|\b(?:no longer|{DONE})\b|\b(?:{_CHANGE}(?:p?ed|ied)|written)(?: in)?(?:[,.]|$)"
)
_HISTORY = r"(?i)\b(?:was|were|did)\b|^(?:the \S+(?: \S+)?|it) (?<! is )(?<! are )\w{3,}ed "
_NAMES_A_SCOPE = (
    r"(?i)^(?:at|behind|for|in|on|under|as|up|only|just|according|or|so|which|then|if)\b"
    r"|\b(?:(?:while|until) we|to (?:find|debug|diagnose|investigate)|side$)\b"
    r"|\b(?:but|yet|however|though|failing test)\b"
)
# "The query was not copied" tells of the fault, and "Safari was not tested" of the work.
_PAST_FAULT = (
    r"(?i)\b(was|were|did)(?:n['’]t| not| only| never)"
    r"(?! (?:able|address|chang|check|cover|done|fix|get|have|help|reproduc|run|test|touch|tr[iy]|verif|yet))"
)
# It ends with its clause, since whatever follows may limit the closing all the same.
_DESCRIPTION = r"(: | [—–-] | \(| by (?=\w+ing ))((?:\w\([^()]*\)|(?![.,;] | \(|\)).)*+)\)?"
_SIGN_OFF = (
    r"(?i)\W*(?:(?!block|depend|wait)[a-z-]+-(?:by|id|on|session|checkpoint): "
    r"|refs?:? |see \S+$|generated with |$"
    r"|(?:want me to|shall I|should I|would you like me to) (?:commit|push|close|resolve)\b"
    r"(?!.*\b(?:or|first)\b))"
)


def _has_doubt(text: str) -> bool:
    return names_remainder(text) or hints_at_trouble(text) or names_part(text)


def _tells(clause: str) -> bool:
    return bool(re.match(_SAYS_A_CHANGE, clause) or re.search(_OUTCOME, clause))


def is_plain_account(sentence: str, *, in_commit: bool = False) -> bool:
    """Whether it only tells what was changed, or that it works."""
    if not in_commit and any(re.match(_ORDER, clause) for clause in sentence.split("; ")):
        return False
    if re.match(_SIGN_OFF, statements(sentence)):
        return True
    return all(map(_tells, sentence.split("; "))) and not _has_doubt(sentence)


def explains_fix(sentence: str, *, in_commit: bool = False) -> bool:
    """It may also tell, in the past tense, what was wrong."""
    is_history = re.search(_HISTORY, sentence) and not _has_doubt(re.sub(_PAST_FAULT, r"\1", sentence))
    return bool(is_history) or is_plain_account(sentence, in_commit=in_commit)


def _describes(text: str, least_words: int) -> bool:
    """A clause describes the change. A label such as "backend" names the part that it covers."""
    is_clause = len(text.removeprefix("the ").split()) >= least_words or _tells(text)
    return is_clause and not (re.search(_NAMES_A_SCOPE, text) or names_part(text))


def ends_plainly(after: str, *, in_commit: bool = False) -> bool:
    """Whether the words that follow "fixes BUG-012" or "is done" leave it whole."""
    rest = re.sub(_REFERENCES, "", after)
    if clause := re.match(_DESCRIPTION, rest):
        if not _describes(clause[2], 4 if clause[1] == " (" else 3):
            return False
        rest = re.sub(_REFERENCES, "", rest[clause.end() :])
    if not re.search(r"\w", rest):
        return not hints_at_trouble(rest)
    more = re.match(r"(?:[.!,;)]+ (?:and )?| and )(.*)", rest)
    return bool(
        more and is_plain_account(more[1], in_commit=in_commit) and not re.match("or |which ", more[1])
    )
