"""What a person's message is: its opening words, whether it only reacts, and what it lays down."""

import re
from typing import Literal, NamedTuple

from sess.base.markdown import without_code
from sess.base.text import clip, safe
from sess.wording.card_ids import mentions
from sess.wording.endings import Ending, read_ending
from sess.wording.instructions import Rule, last_push_sentence, rules_in
from sess.wording.options import asks_for_one, marks_in, options_in, picked_by
from sess.wording.phrases import keywords
from sess.wording.sentences import sentences, split_sentences, without_links, without_markup

PromptKind = Literal["request", "question", "yes", "no", "pick", "never-mind", "later", "thanks", "sess"]

OPENING_LIMIT = 200
_QUESTION_REACH = 1500  # A question further than this from the end of a reply no longer stands.
_SHORT = 120  # Characters. A longer message says something of its own, however it opens.

_FILLER = r"(?:(?:ok(?:ay)?|no|oh|so|now|and|also|but|actually|hm+|please|let'?s|just)[ ,.!]+)*"
_YES = (
    r"(?:y|yes|yeah|yep|sure|ok(?:ay)?|approved?|lgtm|sounds (?:good|great)|go(?: ahead| on)?|proceed"
    r"|continue|carry on|keep going|resume|try again|retry|(?:let'?s )?do (?:it|that|this)"
    r"|please(?: do)?|now|then)"
)
_NEVER_MIND = rf"{_FILLER}(?:never ?mind|nvm|forget|scratch|scrap)\b(?P<about>[^,.;]*)"
_LATER = rf"{_FILLER}(?:(?:maybe |(?:do|leave) (?P<about>.+?) (?:for )?)?later|not (?:now|yet))\b"
_KINDS: tuple[tuple[PromptKind, str], ...] = (
    ("sess", r"[/$]sess[-:]|(?:(?:please )?run )?`?sess \w"),
    ("yes", rf"(?:{_YES}\W*)+$|(?:yes|yeah|yep)\b(?!.*\bbut\b)|{_FILLER}continue\b"),
    (
        "thanks",
        r"(?:(?:thanks?(?: you)?|thx|great|perfect|nice|ok|looks good|that works|exit|quit)\W*)+$",
    ),
    ("never-mind", _NEVER_MIND),
    ("later", _LATER),
    ("no", r"(?:(?:no|nope|thanks|thank you|don'?t|leave it|skip it|need)\W*)+$"),
)
_ASKS_FOR_WORK = rf"{_FILLER}(?:can|could|would|will) (?:you|we)\b"
_ASKS_TO_KNOW = rf"{_FILLER}(?:what|why|how|where|which|who)\b"
_LEAD_IN = rf"(?i)Implement the following plan: |{_FILLER}(?:can you (?:please )?)?"
_VAGUE = "fix implement apply patch address handle finish work try start issue problem changes"
_REMINDER = (
    r"(?i)(?:(?:and|also|oh|btw|please),? )*(?:(?:todo|for later): *(?P<jotted>.+)"
    r"|remind me to (?P<asked>.+?)(?: (?P<when>later|(?:before|after|once|when) .+|tomorrow|next week))?\W*$)"
)


class Reminder(NamedTuple):
    """Work that the person names only so that it is not forgotten."""

    text: str
    when: str = ""


class PromptReading(NamedTuple):
    """The little that the ledger needs of a message, so that its text can stay in the transcript."""

    opening: str = ""
    kind: PromptKind = "request"
    rules: tuple[Rule, ...] = ()
    push_sentence: str = ""
    reminders: tuple[Reminder, ...] = ()
    card_ids: tuple[str, ...] = ()
    answers: Ending | None = None  # How the reply before it ended. It is read only for a short message.
    picked: tuple[str, ...] = ()  # The options of that reply which it chose,
    rejected: tuple[str, ...] = ()  # and the others, where choosing one excludes them.
    names_nothing: bool = False  # Its words mean little without the reply that they answer, as with "fix it".

    @property
    def is_short(self) -> bool:
        return len(self.opening) <= _SHORT


def _kind_of(opening: str) -> PromptKind:
    said = opening.lower().replace("’", "'")
    if len(said) <= _SHORT:
        for kind, pattern in _KINDS:
            if re.match(pattern, said):
                return kind
    if re.match(_ASKS_FOR_WORK, said):
        return "request"
    if said.endswith(("?", "？")) or re.match(_ASKS_TO_KNOW, said):
        return "question"
    return "request"


def named_by_verdict(opening: str) -> str:
    """Return the words by which a "never mind" or a "later" names its work, as in "forget the cache"."""
    match = re.match(_NEVER_MIND, opening.lower()) or re.match(_LATER, opening.lower())
    return match["about"] or "" if match else ""


def condition_in(opening: str) -> str:
    """Return what a "later" waits for, as in "not now, after the release", or an empty string."""
    match = re.search(r"(?i)\b(?:after|once|when) (.+?)\W*$", opening)
    return match[1] if match else ""


def asked_to_finish(opening: str) -> str:
    """Return what a message such as "do step 2" or "fix BUG-012" asks to have finished."""
    match = re.fullmatch(
        r"(?i)(?:do|fix|finish|complete|implement|resolve) (.{1,30}?)\W*", subject_of(opening)
    )
    return match[1] if match else ""


def _may_remind(text: str) -> bool:
    said = text.lower()
    return "todo:" in said or "remind me to" in said or "for later:" in said


def _reminders_in(prompt: str) -> tuple[Reminder, ...]:
    if not _may_remind(prompt):
        return ()
    reminders = []
    for sentence in sentences(prompt):
        if match := re.match(_REMINDER, sentence):
            reminders.append(Reminder(match["jotted"] or match["asked"], match["when"] or ""))
    return tuple(reminders)


def _opening(prompt: str) -> str:
    """Return the opening words on one line. Of a pasted plan, they end with its title."""
    lines = []
    start = prompt[: OPENING_LIMIT * 20]
    # A code block is usually pasted output, and these words may be committed.
    for line in (without_code(start).strip() or start).split("\n"):
        if re.match(r"#{1,3} \w+\s*$", line):
            continue  # A heading such as "Context" says nothing of the work.
        if line.startswith("# "):
            lines.append(without_markup(line).removeprefix("Plan: "))
            break
        if not line.startswith("```"):
            lines.append(without_links(line))
    return clip(" ".join((" ".join(lines).strip() or start).split()), OPENING_LIMIT)


def subject_of(opening: str) -> str:
    """Return a message's opening words without the politeness or the client's phrase that leads them in."""
    lead_in = re.match(_LEAD_IN, opening)
    return opening[lead_in.end() :] if lead_in and lead_in.end() < len(opening) else opening


def work_in(reading: PromptReading) -> str:
    """Return the opening words, less the rules and reminders that end them, which are listed on their own."""
    rules = {rule.text for rule in reading.rules}
    work = reading.opening
    if not rules and not _may_remind(work):
        return work
    for sentence in reversed(split_sentences(work)[1:]):
        if sentence not in rules and not re.match(_REMINDER, sentence):
            break
        work = work.removesuffix(sentence).rstrip()
    return work


def read_prompt(prompt: str, previous_reply: str = "") -> PromptReading:
    """Return the reading of a masked prompt. What it takes from `previous_reply` it masks itself."""
    opening = _opening(prompt)
    card_ids = tuple(dict.fromkeys(mention.id for mention in mentions(prompt)))
    reading = PromptReading(
        opening,
        _kind_of(opening),
        rules_in(prompt),
        last_push_sentence(prompt),
        _reminders_in(prompt),
        card_ids,
    )
    if len(opening) > _SHORT:
        return reading
    marks = marks_in(opening)
    names_nothing = bool(marks) or reading.kind == "yes" or keywords(opening) <= keywords(_VAGUE)
    follows_a_question = any(mark in previous_reply[-_QUESTION_REACH:] for mark in "?？")
    if reading.kind in ("request", "question") and not (names_nothing or follows_a_question):
        return reading
    ending = read_ending(previous_reply)
    reading = reading._replace(answers=ending, names_nothing=names_nothing)
    if not marks:
        return reading
    options = options_in(safe(previous_reply))
    picked = picked_by(marks, options)
    rejected = []
    if len(picked) == 1 and ending.kind == "question" and asks_for_one(ending.text):
        rejected = [option.label for option in options if option not in picked]
    return reading._replace(
        kind="pick", picked=tuple(option.label for option in picked), rejected=tuple(rejected)
    )
