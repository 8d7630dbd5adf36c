"""What an agent's reply promises, advises and leaves to do."""

from typing import Literal, NamedTuple

from sess.base.sentences import find, pattern, split_sentences, without_code
from sess.ledger.model import PERSON
from sess.ledger.story.checklists import open_rows
from sess.ledger.story.orders import as_order, is_imperative
from sess.ledger.story.prose import bare, closing, list_after, sentences, title

_MOST_LEFTOVERS = 8
_LEFT = (
    r"(?:here['’]s |a few |some |two |three |suggested |optional |possible |your |"
    r"manual )*(?:what(?:['’]s| is) (?:still )?(?:left|remaining|next)|what remains|"
    r"remaining(?: work| steps| tasks| items)?|still (?:to do|open|needed|outstanding|left|missing|pending)|"
    r"left(?: to do)?|to-?dos?|to do|next steps?|follow-?ups?|outstanding|"
    r"not (?:yet )?(?:done|implemented|started|finished)(?: yet)?|what i didn['’]t (?:get to|finish)|"
    r"before you (?:deploy|merge|ship|release)|actions? (?:needed|required) from you|open items|"
    r"(?:what )?you(?:['’]ll| will)? (?:still )?need to(?: do)?)(?: (?:for you|"
    r"on your (?:side|end)|when ready|to do|\([^)]{0,30}\)))*"
)
_TRY_IT = r"\bto (?:try|see) (?:it|them|the)\b|^try it\b|^(?:open|visit|go to)\b.*\blocalhost\b"
_LAUNCHES = r"(?:copy|cp|cd|run|start|restart|install|open|visit|go to|set|fill in)\b"
_OUT_OF_REACH = (
    r"^(?:set|add|register|configure|create|enable|rotate)\b.*\b(?:in|on|to) (?:your|(?:prod(?:uction)?|"
    r"the (?-i:[A-Z])\w+ (?:dashboard|console|portal))\W*$)"
)
_PROMISE = (
    r"(?:(?:next|then|now|after that|afterwards|later),? )?(?:i(?:['’]ll| will| still (?:need|have) to|"
    r"['’]m going to)|let me) (?!know|wait|leave|let|keep|be |stop|hold|stand|need (?:you|your|more)|not|"
    r"never|report|check (?:back|with)|ask|remember|avoid|"
    r".*\b(?:from (?:now|here) on|going forward|next time|in (?:the )?future))"
    r"(?:now |then |next |also )?(.{6,}?)(?: next| now| later| afterwards)?[.!:]?$"
)
_INVITES = (
    r"(?:what(?:['’]s| is) next|how can i help[\w ]{0,20}|"
    r"what (?:else )?(?:would you like|do you want|should|shall|can)"
    r"(?: me| i| we)?(?: to)? (?:do|work on|tackle|help(?: you)? with)(?: next| now| today| first)?|"
    r"(?:is there |do you (?:want|need) |would you like (?:me to \w+ )?)?any(?:thing else| other| further)\b"
    r"(?: (?:you|would|like|want|need|me|to|you['’]d|chang\w+|adjust\w*|tweak\w*|add\w*|here))*)\?"
)
_CONDITIONAL = r"\b(?:if|unless|let me know|say the word|when you|once you)\b"
_RECOMMENDS = (
    r"(?:i(?:['’]d| would)?(?: also| strongly)? (?:recommend|suggest)(?: that)?(?: you| we)?|"
    r"(?:also,? )?consider|"
    r"you (?:may|might)(?: also)? want to|it would be (?:good|worth)(?: to)?) (.{6,})"
)
_PROPOSES = r"(?m)^[#* ]*(?:(?:my|the|proposed|suggested|recommended) )?(?:recommendation|fix)[:*]*\s+(.+)"


class Leftover(NamedTuple):
    text: str
    status: Literal["pending", "proposed"] = "pending"
    owner: str | None = None


def _leftover(text: str, heading: str) -> Leftover:
    yours = pattern(r"^you(?:['’]ll| will)? (?:still )?(?:need to|have to|should|must) |^you: ?")
    is_persons = yours.match(text) or find(r"\b(?:your?|manual)\b", heading) or find(_OUT_OF_REACH, text)
    is_optional = find(
        r"\b(?:optional|possible|suggested|if you want|consider|could|not in this|out of scope|future)",
        f"{heading} {text[:30]}",
    )
    is_optional = is_optional or find(_TRY_IT, text)
    first = next(iter(split_sentences(yours.sub("", text))), text)
    advised = pattern(_RECOMMENDS).match(first)
    first = (advised and as_order(advised[1])) or first
    return Leftover(title(first), "proposed" if is_optional else "pending", PERSON if is_persons else None)


def _without_how_to(entries: list[str]) -> list[str]:
    """The steps that lead up to "open localhost" show how to see the work, and are no part of it."""
    last = max((n for n, each in enumerate(entries) if find(_TRY_IT, each)), default=-1)
    return [each for n, each in enumerate(entries) if n > last or not pattern(_LAUNCHES).match(each)]


def leftovers(reply: str, *, reports_work: bool = False) -> list[Leftover]:
    """The reply's "what's left" lists, the same said in a line, and the open rows of a progress report."""
    lines = without_code(reply).split("\n")
    rows = open_rows(lines) if reports_work else []
    found = [_leftover(row if is_imperative(row) else f"Finish {row}", "") for row in rows]
    for number, line in enumerate(lines):
        for sentence in split_sentences(bare(line[:600])):
            if pattern(rf"{_LEFT}:?$").match(sentence):
                entries = _without_how_to(list_after(lines[number + 1 :]))
                found += [_leftover(entry, sentence) for entry in entries]
            elif inline := pattern(rf"({_LEFT})(?::| is| are) +(.+)").match(sentence):
                found += [_leftover(part, inline[1]) for part in inline[2].split("; ")]
            elif pattern(r"you(?:['’]ll| will)? (?:still need|need|have) to \w").match(sentence):
                found.append(_leftover(sentence, ""))
    real = [each for each in found if not pattern(r"(?:none|nothing|n/a|no )").match(each.text)]
    return list(dict.fromkeys(real))[:_MOST_LEFTOVERS]


def promise(reply: str) -> str | None:
    """What the agent says, without condition, that it will do next."""
    for sentence in reversed(closing(reply)[-2:]):
        match = pattern(_PROMISE).match(sentence)
        introduces = sentence.endswith(":") and not reply.rstrip().endswith(":")
        if match and not (introduces or sentence.endswith("?") or find(_CONDITIONAL, sentence)):
            return title(match[1])
    return None


def is_open_invitation(question: str) -> bool:
    """Like "What would you like to do next?": it asks for new work, not about this work."""
    return bool(pattern(_INVITES).fullmatch(question))


def awaited(reply: str) -> str | None:
    """The text of an explicit `WAITING:` marker."""
    if "WAITING:" not in reply:
        return None
    return next(
        (each[8:].strip() for each in reversed(sentences(reply)) if each.startswith("WAITING:")), None
    )


def recommendation(reply: str) -> str | None:
    """What the closing sentences advise, as an order."""
    found = (pattern(_RECOMMENDS).match(each) for each in reversed(closing(reply)[-2:]))
    return next(filter(None, (as_order(match[1]) for match in found if match)), None)


def proposal(reply: str) -> str | None:
    """The order under a label such as "Recommendation", which a closing "implement it" points at."""
    match = find(_PROPOSES, without_code(reply))
    first = next(iter(sentences(match[1])), "") if match else ""
    return title(first) if is_imperative(first) else None
