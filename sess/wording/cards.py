"""What English prose says about cards: that one is closed or has moved, or that work on it is left."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sess.base.markdown import prose_lines, without_bold, without_escapes
from sess.wording.card_ids import mentions

LINKING = r"(?:is|are|was|were|has|have|been|now|also|all|both|fully)"
_HEDGE = (
    r"(?i)\?|n['’]t\b|\b(?:not|no|never|nor|none|cannot|yet|most(?:ly)?|almost|nearly|half"
    r"|part(?:ly|ial|ially)?|wip|will|would|should|could|may|might|must|maybe|probably|possibly|hopefully"
    r"|to be|needs?|once|when|until|unless|if|whether|assuming|tr(?:y|ies|ied|ying)|attempts?"
    r"|revert\w*|reopen\w*|tomorrow)\b"
)
_REMAINDER = (
    r"(?i)\b(?:remain(?:s|ing|der)?|next|still|owe[sd]|outstanding|pending|blocked|to-?do|left|waiting"
    r"|in progress|on hold|wip|follow-?ups?|deferred|then steps?|not (?:started|done|yet|tested)|unfinished"
    r"|untested|partly|partial(?:ly)?|most of|except|reopen\w*|revert\w*|fail(?:s|ing|ed)|broken|crashes"
    r"|(?:not|\w+n['’]t) work|(?:stays?|keep|leave)(?: \w+){0,2} open|open items)\b|\[ \]"
)
_NOTHING = r"(?:none|nothing(?: left)?|n/a|[-—]|(?:resolve|close|delete) (?:it|(?:this|the) card))"
_NOTHING_LEFT = (
    rf"(?i)\b(?:remaining|next(?: steps?)?|left|open items|to-?do|follow-?ups?): {_NOTHING}\.?$"
    r"|\b(?:nothing|no|0)(?: \w+){0,3} (?:left|remain\w*|outstanding|pending|fail\w*|follow-?ups?)\b"
    r"|\bstill (?:pass\w*|green)"
)
# A line that is no continuation of the one above: a list entry, a label or a trailer.
_STARTS_STATEMENT = r"(?:[-*+]|\d+[.)]) |[*_]*[A-Z][\w -]{0,20}[*_]*:|(?:Fixes|Closes|Resolves|Steps?) "
_SENTENCE_BREAK = r" (?<=[.!?] )(?<!^\d\. )(?<!^\d\d\. )"

# Closing a card. The `_BEFORE` patterns end where an ID begins, and the `_AFTER` patterns begin after it.
_REACH = 200  # How many characters are read on each side of an ID.
LIST_JOINT = r"(?:,|,? and| [+&/]) ?"
_ID = r"(?:BUG|GAP|DEBT)-[0-9a-z]+(?:/\d+\b)*"
_CARD = r":?(?: cards?)? #?\Z"
_COMMIT_VERB_BEFORE = rf"(?i)(?<![\w-])(?:(?:resolve|close|supersede)[sd]?|fixe[sd]|fix(?!:)){_CARD}"
_REPLY_VERB_BEFORE = rf"(?i)(?<![\w-])(?:(?:resolve|close|fixe|complete|finishe)[sd]|done with){_CARD}"
_REPLY_STATE_AFTER = (
    rf"(?i)(?: \([^()]*\))?:?(?: {LINKING})* (?:done|fixed|resolved|closed|finished|completed?)\b(?! with)"
)
_CLAUSE_BREAK = r"[:;,—–] | - |\(|\b(?:so|and|but) "
_NO_FACT_BEFORE = (
    r"(?i)^\W*(?:if|once|when|assuming)\b|\b(?:to|the|for|of|helps?|to-?do:|next(?: steps?)?:|later:) $"
)
_ONE_PART_AFTER = r"(?i)^(?:['’]s|\.md)|\b(?:phases?|steps?|part|only|except|but|[a-z]\d)\b"
_NO_DESCRIPTION_AFTER = r"(?i)\W*(?:#\d+\W*)?$| (?:by|and) "
_UNFINISHED_SUBJECT = r"(?i)\W*(?:revert|reapply|wip|fixup!|squash!|amend!)(?!\w)"
_MOVED = r"(?:superseded|replaced) by|(?:move[sd]|transfer(?:s|red)) to|(?:folded|merged) into|duplicate of"
_SUCCESSION_BEFORE = rf"(?i)\b(?:(?P<moved>{_MOVED})|supersedes|successor (?:to|of)){_CARD}"

_FILLER = r"\b(?:an?|and|are|as|at|be|by|do|does|for|from|has|if|in|is|its?|not?|of|on|or|the|to|when|with)\b"


class Claim(NamedTuple):
    """What a commit message says of a card, and the sentence that says it."""

    kind: Literal["closes", "fixes-part", "reopens", "in-subject"]
    sentence: str


def sentences(text: str) -> list[str]:
    """Return the sentences and list entries of some Markdown, without bold, code blocks or quotations."""
    blocks: list[list[str]] = [[]]
    for line in prose_lines(text):
        line = " ".join(line.split())
        if not line or line.startswith(">"):
            blocks.append([])
        elif line.startswith(("#", "|")):
            blocks += [[line], []]
        elif re.match(_STARTS_STATEMENT, line):
            blocks.append([line])
        else:
            blocks[-1].append(line)
    found = []
    for block in filter(None, blocks):
        shown = re.sub(r"~~[^~]{1,400}~~", "", " ".join(block)).strip()
        found += re.split(_SENTENCE_BREAK, without_escapes(without_bold(shown)))
    return [sentence for sentence in found if sentence]


def _statements(text: str) -> str:
    """Return `text` without code and without phrases such as "nothing left", whose words would mislead."""
    return re.sub(_NOTHING_LEFT, "", re.sub(r"`[^`\n]*`", "", text))


def is_hedged(sentence: str) -> bool:
    """Return whether a sentence negates, limits, postpones or doubts what it says."""
    return bool(re.search(_HEDGE, _statements(sentence)))


def names_remainder(sentence: str) -> bool:
    """Return whether a sentence speaks of work that is left."""
    return bool(re.search(_REMAINDER, _statements(sentence)))


def _id_lists(sentence: str) -> Iterator[tuple[list[str], str, str]]:
    """Yield the IDs that are listed together, with the words before and after them."""
    text = re.sub(r"\[([^\[\]]*)\](?:\([^()\s]*\))?|[`*]", r"\1", sentence)
    for listed in re.finditer(rf"(?ai)(?<![a-z0-9]){_ID}(?:(?:{LIST_JOINT}){_ID})*", text):
        ids = [mention.id for mention in mentions(listed[0])]
        yield ids, text[max(listed.start() - _REACH, 0) : listed.start()], text[listed.end() :][:_REACH]


def _is_plain_statement(before: str, after: str) -> bool:
    """Return whether the clause around a closing states a fact about the whole card."""
    lead = re.split(_CLAUSE_BREAK, before)[-1]
    # What follows a colon, a dash or "by" describes the change, and may use any word.
    tail = re.split(r"[:;)]| [—–-] | by | and ", after)[0]
    if re.search(_NO_FACT_BEFORE, before) or re.search('["“]', lead) or re.search(_ONE_PART_AFTER, tail):
        return False
    return not (is_hedged(f"{lead} {tail}") or names_remainder(tail))


def _commit_claim(sentence: str, before: str, after: str, is_subject: bool) -> Claim | None:
    if re.search(rf"(?i)\breopen(?:s|ed)?{_CARD}", before):
        return Claim("reopens", sentence)
    verb = re.search(_COMMIT_VERB_BEFORE, before)
    if not verb or not _is_plain_statement(before[: verb.start()], after):
        return Claim("in-subject", sentence) if is_subject else None
    opens_with_fix = re.fullmatch(rf"(?i)\W*(?:\S+: )?fix\w*{_CARD}", before)
    if is_subject and opens_with_fix and not re.match(_NO_DESCRIPTION_AFTER, after):
        return Claim("fixes-part", sentence)
    return Claim("closes", sentence)


def commit_claims(message: str) -> dict[str, Claim]:
    """Return what a commit message says of each card. A passing mention in the body says nothing.

    A closing verb directly before the ID closes the card. The subject `Fix ID: …` may cover only a part.
    """
    subject, _, body = message.partition("\n")
    subject = " ".join(subject.split())
    if re.match(_UNFINISHED_SUBJECT, subject):
        return {mention.id: Claim("in-subject", subject) for mention in mentions(subject)}
    claims: dict[str, Claim] = {}
    for index, sentence in enumerate([subject, *sentences(body)]):
        for ids, before, after in _id_lists(sentence):
            claim = _commit_claim(sentence, before, after, is_subject=index == 0)
            if claim is None:
                continue
            for card_id in ids:
                if claim.kind == "closes" or card_id not in claims:
                    claims[card_id] = claim
    return claims


def closed_cards(text: str) -> list[str]:
    """Return the IDs that a reply plainly says are resolved: "That resolves BUG-020", "BUG-020 is done"."""
    if not any(mentions(text)):
        return []
    closed = []
    for sentence in sentences(text):
        for ids, before, after in _id_lists(sentence):
            if verb := re.search(_REPLY_VERB_BEFORE, before):
                before = before[: verb.start()]
            elif state := re.match(_REPLY_STATE_AFTER, after):
                after = after[state.end() :]
            else:
                continue
            if _is_plain_statement(before, after):
                closed += ids
    return list(dict.fromkeys(closed))


def successions(card_id: str, text: str) -> Iterator[tuple[str, str, str]]:
    """Yield (the old card, the card that took over its aim, the sentence) from the text of a card."""
    # Splitting a card into sentences is slow, and few cards have such a phrase.
    leads = (text[max(mention.start - 40, 0) : mention.start] for mention in mentions(text))
    if not any(re.search(r"\b(?:by|to|into|of|[Ss]upersedes)\W*(?:card\W*)?\Z", lead) for lead in leads):
        return
    for sentence in sentences(text):
        for ids, before, _ in _id_lists(sentence):
            phrase = re.search(_SUCCESSION_BEFORE, before)
            if phrase and not is_hedged(re.split(_CLAUSE_BREAK, before)[-1]):
                for other_id in ids:
                    yield (card_id, other_id, sentence) if phrase["moved"] else (other_id, card_id, sentence)


def significant_words(text: str) -> list[str]:
    """Return the words and paths of a title or an Area, in lower case, without "the", "of" and the like."""
    return re.findall(r"\w+(?:[./-]\w+)*", re.sub(_FILLER, "", text.lower()))
