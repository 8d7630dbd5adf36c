"""What a person's message is: its opening words, whether it only reacts, and what it lays down."""

import re
from typing import Literal

from msgspec import Struct

from sess.base.markdown import without_code
from sess.base.text import clip, safe
from sess.wording.card_ids import mentions
from sess.wording.endings import Ending, read_ending
from sess.wording.instructions import Rule, rules_in
from sess.wording.phrases import keywords, title
from sess.wording.pushes import last_sentence_with
from sess.wording.replies import options_in
from sess.wording.sentences import normalised, sentences, split_sentences, without_links, without_markup

PromptKind = Literal["request", "question", "yes", "no", "pick", "never-mind", "later", "thanks", "sess"]
Reminder = tuple[str, str | None]  # Work that is named only so that it is not forgotten, and when it is due.

OPENING_LIMIT = 200
LAUNCH_OPENING = "Carry on the work below, which `sess resume` has handed to you (launch "
_QUESTION_REACH = 1500  # A question further than this from the end of a reply no longer stands.
_WORDS_OF_A_SECTION = 5  # Fewer, such as a greeting, only lead in what follows a divider.
_KEYWORDS_OF_A_NAME = 3  # With fewer, as in "Fix this:", the name needs the paste that follows.
_SHORT = 120  # Characters. A longer message says something of its own, however it opens.

_FILLER = r"(?:(?:ok(?:ay)?|no|oh|so|now|and|also|but|actually|hm+|please|let'?s|just)[ ,.!]+)*"
_YES = (
    r"(?:y|yes|yeah|yep|sure|ok(?:ay)?|approved?|lgtm|sounds (?:good|great)|go(?: ahead| on)?|proceed|then"
    r"|continue|carry on|keep going|resume|try again|retry|(?:let'?s )?do (?:it|that|this)|please(?: do)?)"
)
_GO_ON = rf"{_FILLER}continue\b|.*(?:continue|pick up) where (?:we|you) left off"
_NEVER_MIND = rf"{_FILLER}(?:never ?mind|nvm|forget|scratch|scrap)\b(?P<about>[^,.;]*)"
_LATER = rf"{_FILLER}(?:(?:maybe |(?:do|leave) (?P<about>.+?) (?:for )?)?later|not (?:now|yet))\b"
_MARK = r"\b(?:[a-h]|\d{1,2}|first|second|third)\b"
_PICK = (
    r"(?:(?:yes|yeah|ok(?:ay)?|let'?s|go with|do|use|take|pick|i (?:prefer|like)|just|the)[ ,]+)*"
    rf"(?P<marks>(?:(?:option |#)?{_MARK}(?: one| option)?(?: ?(?:,|and|&|\+) ?)?)+)"
    r" ?(?:\.?$|[,)!:—-]|please|because )"
)
_ORDINALS = ("first", "second", "third")
_SHORT_KINDS: dict[PromptKind, str] = {
    "pick": _PICK,
    "sess": r"[/$]sess[-:]|(?:(?:please )?run )?`?sess \w",
    "yes": rf"(?:{_YES}\W*)+$|(?:yes|yeah|yep)\b(?!.*\bbut\b)|{_GO_ON}",
    "thanks": r"(?:(?:thanks?(?: you)?|thx|great|perfect|nice|ok|looks good|that works|exit|quit)\W*)+$",
    "never-mind": _NEVER_MIND,
    "later": _LATER,
    "no": r"(?:(?:no|nope|thanks|thank you|don'?t|leave it|skip it|need)\W*)+$",
}
_ASKS_FOR_WORK = rf"(?:.*[,.;:!?] )?{_FILLER}(?:can|could|would|will) (?:you|we)\b"
_QUESTION_WORD = r"(?:what|why|how|where|which|who|is|are|does|did)\b"
_ASKS_TO_KNOW = rf"(?!{_ASKS_FOR_WORK})(?:.*[?？]$|{_FILLER}{_QUESTION_WORD})"
_LEAD_IN = rf"(?i)^(?:Implement the following plan: |{_FILLER}(?:can you (?:please )?)?)"
# A heading of one word, such as "Context", a fence or a banner says nothing of the work.
_DIVIDER = r"#{1,3} \S+\s*$|```|[-=]{3}(?:.*[-=]{3})?\s*$"
# The first line of what was copied from a terminal: a shell's prompt, JSON or a log's fields.
_OUTPUT = r"[❯$>] |\[\S+\] \$ |\S+@\S+ \S+ % |\{(?:\s*$|\")|\w+=\S+ \w+="
_TYPED_SENTENCE = r"[A-Z][a-z]*(?: [\w',]+){4}.*"
_VAGUE = "fix implement apply patch address handle finish work try start issue problem changes"
_SOME_DAY = r"(?:later|tomorrow|next week)"
_REMINDER = (
    r"(?i)(?:(?:and|also|oh|btw|please|can you),? )*(?:(?:todo|for later): *(?P<jotted>.+)"
    rf"|remind me (?:{_SOME_DAY} )?to (?P<asked>.+?)"
    rf"(?: (?P<when>{_SOME_DAY}|(?:before|after|once|when) .+))?\W*$)"
)


class PromptReading(Struct, gc=False):
    """The little that the ledger needs of a message, so that its text can stay in the transcript."""

    opening: str = ""
    work: str = ""  # The same as a title, less the closing rules and reminders, which are listed apart.
    kind: PromptKind = "request"
    rules: tuple[Rule, ...] = ()
    push_sentence: str = ""
    commit_sentence: str = ""
    reminders: tuple[Reminder, ...] = ()
    card_ids: tuple[str, ...] = ()
    answers: Ending = Ending("none")  # How the reply before it ended. It is read only for a short message.
    picked: tuple[str, ...] = ()  # The options of that reply which it chose,
    rejected: tuple[str, ...] = ()  # and the others, where choosing one excludes them.
    names_nothing: bool = False  # Its words mean little without the reply that they answer, as with "fix it".

    @property
    def is_short(self) -> bool:
        return len(self.opening) <= _SHORT

    @property
    def is_output(self) -> bool:
        """Whether it is only what the person copied from a terminal."""
        return bool(re.match(_OUTPUT, self.opening))


def named_by_verdict(opening: str) -> frozenset[str]:
    """Return the keywords by which a "never mind" or a "later" names its work, as in "forget the cache"."""
    for pattern in (_NEVER_MIND, _LATER):
        if match := re.match(pattern, opening.lower()):
            return keywords(match["about"] or "")
    return frozenset()


def condition_in(opening: str) -> str | None:
    """Return what a "later" waits for, as in "not now, after the release"."""
    match = re.search(r"(?i)\b(?:after|once|when) (.+?)\W*$", opening)
    return match[1] if match else None


def subject_of(opening: str) -> str:
    """Return a message's opening words without the politeness or the client's phrase that leads them in."""
    return re.sub(_LEAD_IN, "", opening) or opening


def asked_to_finish(opening: str) -> str:
    """Return what a message such as "do step 2" or "fix BUG-012" asks to have finished."""
    match = re.match(r"(?i)(?:do|fix|finish|complete|implement|resolve) (.{1,30}?)\W*$", subject_of(opening))
    return match[1].strip("`") if match else ""


def _opening(prompt: str) -> str:
    """Return the opening words on one line. They end with a pasted plan's title, a section or a paste."""
    start = prompt[: OPENING_LIMIT * 20]
    # A code block is usually pasted output, and these words may be committed.
    prose = without_code(start).strip() or start
    words: list[str] = []
    if re.match(_OUTPUT, prose):  # A question about the paste usually follows it.
        closing_line = prompt.rstrip().rpartition("\n\n")[2]
        if re.fullmatch(_TYPED_SENTENCE, closing_line):
            prose = closing_line
    for line in prose.split("\n"):
        if re.match(_OUTPUT, line) and len(keywords(" ".join(words))) >= _KEYWORDS_OF_A_NAME:
            break
        if re.match(_DIVIDER, line):
            if len(words) >= _WORDS_OF_A_SECTION and not words[-1].endswith(":"):
                break
        elif line.startswith("# "):
            words += without_markup(line).removeprefix("Plan: ").split()
            break
        else:
            words += without_links(line).split()
    return clip(" ".join(words or start.split()), OPENING_LIMIT)


def _kind_of(opening: str) -> PromptKind:
    said = normalised(opening)
    if len(said) <= _SHORT:
        for kind, pattern in _SHORT_KINDS.items():
            if re.match(pattern, said):
                return kind
    return "question" if re.match(_ASKS_TO_KNOW, said) else "request"


def _reminders_in(prompt: str) -> tuple[Reminder, ...]:
    if not re.search("todo:|later:|remind me", prompt.lower()):
        return ()
    reminders = []
    for sentence in sentences(prompt):
        if match := re.match(_REMINDER, sentence):
            reminders.append((match["jotted"] or match["asked"], match["when"]))
    return tuple(reminders)


def names_nothing(text: str) -> bool:
    """Return whether words such as "proceed" or "fix it" mean little without what came before them."""
    return keywords(text) <= keywords(_VAGUE) or _kind_of(text) in ("yes", "pick")


def _work_in(reading: PromptReading) -> str:
    """Return the opening words as a title, less the rules and reminders that end them."""
    work = reading.opening
    if reading.rules or reading.reminders:
        for sentence in reversed(split_sentences(work)[1:]):
            if Rule(sentence) not in reading.rules and not _reminders_in(sentence):
                break
            work = work.removesuffix(sentence).rstrip()
    return title(work, OPENING_LIMIT)


def _read_pick(reading: PromptReading, listed: str, reply: str, asked: Ending) -> None:
    """Set the options of `reply` that a list such as "1 and 3" picks, and those that it rejects."""
    marks = re.findall(_MARK, listed)
    places = [_ORDINALS.index(mark) for mark in marks if mark in _ORDINALS]
    options = options_in(safe(reply))
    picked = [option for place, option in enumerate(options) if option.mark in marks or place in places]
    reading.picked = tuple(option.label for option in picked)
    # "Which should I fix first?" excludes nothing.
    asks_for_one = re.match(r"(?i)(?!.*\b(?:first|start|next)\b).*\b(?:which|prefer|or)\b", asked.text)
    if len(picked) == 1 and asked.kind == "question" and asks_for_one:
        reading.rejected = tuple(option.label for option in options if option not in picked)


def read_prompt(prompt: str, previous_reply: str = "", typed: str | None = None) -> PromptReading:
    """Return the reading of a masked prompt. What it takes from `previous_reply` it masks itself.

    Where the person `typed` only a part of the prompt, only that part can give orders.
    """
    opening = _opening(prompt)
    if opening.startswith(LAUNCH_OPENING):  # `sess` wrote it, so it gives no order and asks for no card.
        prompt = typed = ""
    orders = prompt if typed is None else typed
    reading = PromptReading(opening, kind=_kind_of(opening), rules=rules_in(orders))
    reading.push_sentence = last_sentence_with("push", orders)
    reading.commit_sentence = last_sentence_with("commit", orders)
    reading.reminders = _reminders_in(orders)
    reading.work = _work_in(reading)
    reading.card_ids = tuple(dict.fromkeys(mention.id for mention in mentions(prompt)))
    if not reading.is_short:
        return reading
    reading.names_nothing = names_nothing(opening)
    follows_a_question = any(mark in previous_reply[-_QUESTION_REACH:] for mark in "?？")
    is_reaction = reading.names_nothing or reading.kind not in ("request", "question")
    if is_reaction or follows_a_question:
        reading.answers = read_ending(previous_reply)
        if pick := re.match(_PICK, normalised(opening)):
            _read_pick(reading, pick["marks"], previous_reply, reading.answers)
    return reading
