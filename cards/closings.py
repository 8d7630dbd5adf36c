"""Whether a sentence says that a card is closed, or that its aim has moved to another."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Literal, NamedTuple

from sess.cards.ids import is_plausible, mentions
from sess.cards.plain import ends_plainly, explains_fix
from sess.cards.wording import LINKING, is_hedged, names_part, names_remainder, sentences

_VERB = r"(?i)(?<![\w-])(?:(?:resolve|close|supersede)[sd]?|fix(?:e[sd])?|(?:resolve|close|fixe)[sd]:)"
_VERB_BEFORE = rf"{_VERB}(?: cards?)? #?\Z"
# What may stand before the verb where the commit speaks of itself.
_OWN_CLAUSE = (
    r"(?i)(?:^[^\w#']*|^\d+\. |[:;,—–)] |\(| - |\band |, which )"
    r"(?:(?:this(?: commit| change| patch| PR| fix)?|it|that|I|we|also|now|so|thus|thereby"
    r"|(?:final|ful|proper|real|actual|complete)ly) )*\Z"
)
_CONVENTIONAL = r"^\w+\([^()]*\)!?: "
# A session also says "Finished BUG-012", which in a commit would be only a mention.
_REPORT_BEFORE = r"(?i)(?<![\w-])(?:fixed|resolved|closed|finished|completed|done with)(?: cards?)? \Z"
_REPORT_AFTER = (
    rf"(?i)(?: \([^()]*\))?(?::| [—–-])?(?: {LINKING})*"
    r" (?:done|fixed|resolved|closed|finished|complete[d]?|(?P<moved>superseded|obsolete))\b"
)
_LIMIT = r"(?i)\b(?:[a-z]\d|only|later|pending|but|however|still)\b"
_CONDITION = r"(?i)^\W*(?:if|when|once|after|assuming|provided|unless|until)\b[^;—–(]*\Z"
_PURPOSE = (
    r"(?i)\b(?:to|helps?|a|the|for|of|about|says?|said|like|e\.g\.|asked|let's|that|nothing)\s*$"
    r"|[\"“]|\bplease\b"
)
_TASK_LABEL = (
    r"(?i)\b(?:to-?do|next(?: steps?)?|later|left|follow-?ups?|plan|goal|still open|future work|out of scope"
    r"|not \w+(?: \w+){0,2}|example|remember|said|tomorrow|when):|\[ \]"
)
# Under any other heading or label, such as "Roadmap", a closing may be only an aim.
_OWN_HEADING = (
    r"(?i)\W*(?:(?:what )?change[sd]|summary|done|fix(?:e[sd])?|results?|status|update|also|cards?|closes"
    r"|(?:in )?this (?:commit|change|PR)|chore|feat|docs|refactor|(?:BUG|DEBT|GAP)-\w+)\W*"
)
_LABEL = r"[A-Z]\w*(?: \w+)?(?=: \Z)"
_ENTRY = r"[-*+] |\d+[.)] |[a-z]"
_TAKES_BACK = r"(?i)\W*(?:revert|wip|fixup|squash|amend!|undo|roll ?back|back ?out|draft:)(?!\w)"
_KEPT_OPEN = r"(?i)\b(?:(?:stays?|remains?|still|keeps?|leaves?)(?: \S+){0,2} open|partial\w*|partly|wip)\b"
# Said anywhere in a message, and of no other card.
_UNFINISHED = (
    r"(?i)\b(?:(?:card|issue|ticket) (?:stays|remains|is still) open|(?:partial|temporary) fix|part \d+ of"
    r"|(?:keep|leav)\w* (?:it|this|the card) open|work in progress|to (?:come|follow)(?=\W*$)"
    r"|(?:first|1st) (?:half|step)|in a (?:follow-?up|(?:later|separate|second) (?:commit|PR))"
    r"|still (?:needs|fails|to do|broken)|not (?:\w+ ){0,2}yet(?=\W*$))\b"
    r"|^\W*(?:to-?do|remaining):(?! ?(?:none|nothing))"
)
_SHARE = r"(?i)\b(?:the (?:rest|remain\w+|same)|(?:other|second) (?:half|part))\b"
_LIST_JOINT = r"(?:,|,? and| [+&/]) ?"
_HANDED_TO = (
    r"(?i)\b(?:(?:superseded|replaced|absorbed|subsumed|obsoleted) by"
    r"|(?:move[sd]|transfer(?:s|red)|handed(?: o\w+)?) to"
    r"|(?:folded|merged|rolled|absorbed) into|dup(?:licate|e)? of):?(?: card)? \Z"
)
_TAKES_OVER = r"(?i)\b(?:supersedes|successor (?:to|of)):?(?: card)? \Z"
# Splitting a card into sentences is slow, and few have an ID after the last word of such a phrase.
_HANDOFF_END = r"(?i)\b(?:by|to|into|of|supersedes):?(?:\s+card)?\s+[`*\[]*\Z"
_NEGATION = r"(?i)\b(?:not|no|never|nor)\b|n['’]t\b"
_REACH = 200


class Claim(NamedTuple):
    card: str
    strength: Literal["closed", "moved", "named"]
    sentence: str


class _Run(NamedTuple):
    """IDs that are listed together, with the words on either side."""

    ids: tuple[str, ...]
    before: str
    after: str

    @property
    def is_cut(self) -> bool:
        """Then a limit may stand in the words that were not read."""
        return len(self.after) == _REACH


def _runs(sentence: str) -> Iterator[_Run]:
    text = re.sub(r"\[([^\[\]]*)\]\([^()\s]*\)|\[(\w+-\w+)\]|[`*]", r"\1\2", sentence)
    text = re.sub(r"\[(?! \])([^\[\]]*)\]", r"(\1)", text)
    spans: list[tuple[int, int, list[str]]] = []
    for (start, end), group in groupby(mentions(text), key=lambda each: (each.start, each.end)):
        ids = [each.id for each in group]
        if spans and re.fullmatch(_LIST_JOINT, text[spans[-1][1] : start]):
            spans[-1][2].extend(ids)
            spans[-1] = (spans[-1][0], end, spans[-1][2])
        else:
            spans.append((start, end, ids))
    for start, end, ids in spans:
        yield _Run(tuple(ids), text[max(start - _REACH, 0) : start], text[end : end + _REACH])


def _is_unqualified(before: str, after: str) -> bool:
    """Nothing around a closing word limits it to a part, a hope or a quotation."""
    lead = re.split(r"[:;—–] |\(", before)[-1]
    # What follows a colon or a dash describes the change, and may use any word.
    tail = re.split(r": | [—–-] ", after)[0]
    return not (
        is_hedged(f"{lead} {tail}")
        or re.search(_PURPOSE, lead)
        or names_part(f"{before} {after}")
        or re.search(r"(?i)\bremain", after)
        or re.search(_LIMIT, tail)
        or re.search(_CONDITION, before)
        or re.search(_TASK_LABEL, before)
        or ((label := re.match(_LABEL, before)) and not re.fullmatch(_OWN_HEADING, label[0]))
    )


def _closes(run: _Run, is_subject: bool) -> bool:
    verb = re.search(_VERB_BEFORE, run.before)
    if not verb or run.is_cut or not ends_plainly(run.after, in_commit=True):
        return False
    before = re.sub(_CONVENTIONAL, "", run.before[: verb.start()])
    is_trailer = verb[0].lower().rstrip(": #").endswith("es")
    # A subject often runs on without a comma: "Keep the redirect fixes BUG-012".
    runs_on = is_subject and is_trailer and not before.endswith("which ")
    if not runs_on and not re.search(_OWN_CLAUSE, before):
        return False
    # In a body, "Flip the flag and close BUG-012" may be an instruction.
    if not is_subject and before.endswith(" and ") and re.match(r"(?i)(?:fix|close|resolve) ", verb[0]):
        return False
    # In "Do not drop it, fixes BUG-012" the verb starts a clause of its own.
    if before.endswith(", ") and is_trailer and not re.search(_CONDITION, before):
        before = f"{before[:-2]}; "
    return _is_unqualified(before, run.after)


def _with_standing(said: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Each sentence, and whether it stands as a statement, which an entry in a list of aims does not."""
    lists_aims = False
    for sentence in said:
        if not re.match(_ENTRY, sentence):
            is_heading = not sentence.endswith((".", "!")) and not any(mentions(sentence))
            lists_aims = is_heading and not re.fullmatch(_OWN_HEADING, sentence)
            yield sentence, True
        else:
            yield sentence, not lists_aims


def _may_limit(sentence: str, in_commit: bool) -> bool:
    """One that names a card speaks of that card, unless it hands it a share of this work."""
    if any(mentions(sentence)):
        return bool(re.search(_SHARE, sentence))
    return not explains_fix(sentence, in_commit=in_commit)


def _last_doubt(said: Sequence[str], in_commit: bool) -> int:
    """What comes before a closing tells of the fault, in any words. What comes after it may limit it."""
    return max((at for at, each in enumerate(said) if _may_limit(each, in_commit)), default=-1)


def _sentence_claims(message: str) -> Iterator[Claim]:
    first, _, body = message.partition("\n")
    subject, rest = " ".join(first.split()), list(sentences(body))
    takes_back = re.match(_TAKES_BACK, subject) or any(
        re.search(_UNFINISHED, each) and not any(mentions(each)) for each in (subject, *rest)
    )
    last_doubt = cache(partial(_last_doubt, rest, in_commit=True))
    for at, (sentence, stands) in enumerate([(subject, True), *_with_standing(rest)]):
        for run in _runs(sentence):
            closes = stands and not takes_back and _closes(run, at == 0) and last_doubt() < at
            yield from (Claim(each, "closed" if closes else "named", sentence) for each in run.ids)


def commit_claims(message: str) -> dict[str, Claim]:
    """By card. It takes a closing verb directly before the ID, and no sentence that keeps the card open."""
    claims = list(_sentence_claims(message))
    found: dict[str, Claim] = {}
    for claim in claims:
        found.setdefault(claim.card, claim)
    closing = {claim.card: claim for claim in claims if claim.strength == "closed"}
    named = [claim for claim in claims if claim.strength != "closed"]
    said = {claim.sentence for claim in named}
    keeping = {each for each in said if re.search(_KEPT_OPEN, each) or re.match(_TAKES_BACK, each)}
    kept_open = {claim.card for claim in named if claim.sentence in keeping}
    last_words = {claim.card: claim for claim in claims if claim.card in closing}.values()
    is_plain = cache(partial(explains_fix, in_commit=True))  # One long sentence may name thousands of cards.
    kept_open |= {
        each.card for each in last_words if each.strength != "closed" and not is_plain(each.sentence)
    }
    return found | {
        card: claim._replace(strength="named") if card in kept_open else claim
        for card, claim in closing.items()
    }


def _reported(run: _Run) -> Literal["closed", "moved", "named"]:
    verb, state = re.search(_REPORT_BEFORE, run.before), re.match(_REPORT_AFTER, run.after)
    if verb and ends_plainly(run.after):
        lead = run.before[: verb.start()]
    elif (
        state
        and (state["moved"] or ends_plainly(run.after[state.end() :]))
        and re.search(r"(?i)(?:^|[,:;—–-] |\b(?:and|so|card|now) )\Z", run.before)
    ):
        lead = run.before
    else:
        return "named"
    if run.is_cut or not _is_unqualified(lead, run.after) or is_hedged(run.after) or is_hedged(lead):
        return "named"
    return "moved" if state and state["moved"] else "closed"


def session_claims(text: str) -> Iterator[Claim]:
    """What a session's own words say of the cards that they name."""
    for sentence, stands in _with_standing(sentences(text)):
        for run in _runs(sentence):
            yield from (Claim(each, _reported(run) if stands else "named", sentence) for each in run.ids)


def has_doubts(text: str) -> bool:
    """Whether a text that calls a card done speaks of work left, or goes on beyond a plain account."""
    said = list(sentences(text))
    first_claim = next((at for at, each in enumerate(said) if any(mentions(each))), 0)
    others = (each for each in said if not any(mentions(each)))
    return _last_doubt(said, in_commit=False) > first_claim or any(map(names_remainder, others))


def handoffs(card_id: str, text: str) -> Iterator[tuple[str, str, str]]:
    """(The card whose aim moved, the card that took it, the sentence), as `text` on `card_id` states them."""
    leads = (text[max(each.start - 40, 0) : each.start] for each in mentions(text))
    if not any(re.search(_HANDOFF_END, lead) for lead in leads):
        return
    for sentence in sentences(text):
        for run in _runs(sentence):
            gives, takes = re.search(_HANDED_TO, run.before), re.search(_TAKES_OVER, run.before)
            if (phrase := gives or takes) and not re.search(_NEGATION, run.before[: phrase.start()][-30:]):
                for other in run.ids:
                    if other != card_id and is_plausible(other):
                        yield (card_id, other, sentence) if gives else (other, card_id, sentence)
