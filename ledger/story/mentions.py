"""Which piece of work a prompt puts off or drops, in the person's words."""

from typing import NamedTuple

from sess.base.sentences import find, pattern
from sess.ledger.story.intent import JOTS_DOWN, SOMEDAY
from sess.ledger.story.orders import without_filler
from sess.ledger.story.prose import keywords, sentences

_WHEN = (
    r"(?:for |in |to )?(?:later|until|after|once|tomorrow|next (?:week|time|sprint|session)|another|on hold|"
    r"a (?:separate|follow-?up))"
)
_PUT_OFF = (
    r"\b(?:do|leave|save|handle|skip|park|defer|postpone|put|revisit|hold off on|"
    rf"come back to) (.+?) {_WHEN}|"
    r"^(.+?) can wait|^(?:we(?:'ll| can| will) )?(\w+ .+?) (?:later|tomorrow)\W*$"
)
_CONDITION = r"\b(?:after|once|until|when) (.+)|\b(tomorrow|next (?:week|sprint|session))"
_DROPPED = (
    r"\b(?:never ?mind|forget|scrap|abandon|ditch|give up on|cancel|drop|skip|revert|undo|need|"
    r"don't(?: bother)?|"
    r"do not) "
    r"(?!need\b|bother\b)(?:about |with )?(?!i\b|we\b|use\b)([^,.;!—]+?)(?: anymore| after all|"
    r" then)?(?:[,.;!—]| - | and |$)"
)
_REMINDER = (
    r"(?:(?:and|also|oh|btw|please|not now|but),? )*(?:"
    rf"{SOMEDAY},? (?:we|i)(?:'ll| will|'d)? (?:need|want|like|should)(?: to)? (.+)|"
    rf"(?:(?:a )?(?:note|todo|idea|one) )?for later: (.+)|{JOTS_DOWN}(.+)|"
    r"remind me to (?!wh(?:ich|at|om)\b)(.+?)"
    r"(?: (?:later|(?:before|after|once|when) .+|tomorrow|next week))?\W*$|"
    rf"(?:we|i)(?:'ll| will)? (?:also |still )?(?:need|want|should)(?: to)? "
    rf"(?:{SOMEDAY} (?!but)(.+)|(.+?) {SOMEDAY}))"
)


class Postponement(NamedTuple):
    what: str | None
    detail: str | None


def _named(text: str | None) -> str | None:
    """None for a mere pointer such as "that"."""
    return text if text and keywords(text) - keywords("maybe thing idea whole last change") else None


def postponement(sentence: str) -> Postponement:
    what, when = find(_PUT_OFF, without_filler(sentence)), find(_CONDITION, sentence)
    return Postponement(
        _named(what and what[what.lastindex or 0]),
        when and f"Resume when: {(when[1] or when[2]).rstrip('.')}",
    )


def dropped(text: str) -> str | None:
    match = find(_DROPPED, text)
    return _named(match and match[1])


def reminders(prompt: str, *, was_acted_on: bool) -> list[Postponement]:
    """Work that is named only so that it is not forgotten. A lone "TODO" that was acted on was an order."""
    if was_acted_on and pattern(JOTS_DOWN).match(prompt):
        return []
    if not find(rf"remind me to|for later:|{JOTS_DOWN}|{SOMEDAY}", prompt):
        return []
    found = filter(None, map(pattern(_REMINDER).match, sentences(prompt)))
    return [Postponement(each[each.lastindex or 0], postponement(each.string).detail) for each in found]
