"""How a reply ends: with a question, an offer, a wait or none of them.

An agent whose reply ends in an offer can be told to continue, so every doubt between an offer and a
question is settled as a question.
"""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from sess.base.text import clip, one_line
from sess.wording.phrases import lowered
from sess.wording.sentences import is_list_item, prose_lines, split_sentences, without_markup

EndingKind = Literal["question", "offer", "waiting", "none"]

_TEXT_LIMIT = 240
_LONGEST_LINE = 4000  # Of a longer line, only the end is read.
_CLOSING = 500  # How many characters of prose may follow a question that still stands.

# Every question, offer and wait holds one of these. Most sentences hold none, and are spared the patterns.
_ASKING_CUES = r"[?？]|\b(?:I|me|your?|next|ready|happy|please|reply|confirm|paste)\b"
_WAITING_CUES = r"wait|blocked|will|I'll|running|pending|in progress|needs"
_IF_WANTED = (
    r"(?:if you(?:'d| would)? (?:want|like|prefer)(?: me to| to)?|if (?:helpful|useful)"
    r"|when(?:ever)? you(?:'re| are|'d)?(?: ready| want| like)?(?=\W*$|,| to)|say (?:the word|\"[^\"]+\"))"
)
_I_CAN = r"(?:I can|I could|I'll|happy to|ready to|ready (?=for))"
_OFFERS = (
    r"(?:want|like|need) me to (?P<step>.+)",
    r"(?:^|[,;:—–-] )(?:sh(?:ould|all) I|(?:ready|ok) (?:for me )?to) (?P<step>.+\?)",
    r"^(?P<step>proceed|continue)\?",
    rf"{_IF_WANTED}.{{0,60}}?\b{_I_CAN} ?(?P<step>.+)",
    rf"\b{_I_CAN} ?(?P<step>.+?)[ ,—–-]+{_IF_WANTED}",
    r"^(?:(?:next|now),? (?:I'll|I will|I can|let me)|I(?:'ll| will) now) (?P<step>.+)",
    r"^(?:if you want, )?(?:the )?next (?:\w+ )?step\b.{0,30}? (?:is|be) to (?P<step>.+)",
)
# A bare yes does not settle an offer that holds one of these.
_NEEDS_A_CHOICE = (
    r"\b(?:which(?:ever)?|either|any of th[eo]se|one of|instead|rather than|assuming|given that|even though"
    r"|and if so|do you still|the one you|option \w)\b|me to \w+ one\?|\bI'll need\b|:$"
    r"|\b(?:I|me to) (?:assume|use|treat|keep the)\b|^(?:how|what|where)\b[^:]*\?"
    r"|\bor\b(?! (?:not|so|more|anything else|let me know)\b)"
    # After "should I", most verbs ask how the code is to behave. These only ask for a go-ahead.
    r"|\bshould I (?!(?:also |now )?(?:proceed|continue|keep going|go|start|commit|push|open|run|add|fix"
    r"|apply|update|write|implement|create|merge|remove)\b)(?!.*\b(?:now|too)\?)"
)
_OTHER_COURSE = r"^(?:or|alternatively|otherwise|if not)\b|you may prefer|n't sure"
_QUESTION = r"^(?!(?:is there )?anything else\b|why\b(?!.*\byou)).*[?？](?:\W*| ?\(.*)$|(?:want|like) me to:$"
_ASKS_WITHOUT_A_MARK = (
    r"\b(?:let me know|tell me) (?:which|whether|what|how (?:you|to)|your|the|if I should)\b(?! you think)"
    r"|^(?:please )?(?:reply with|confirm|tell me|paste)\b|\bplease (?:confirm|provide|share|paste|clarify)\b"
    r"|\b(?:wait(?:ing)? (?:on|for)|awaiting|until|I(?:'ll)? need(?: from)?) your?\b|\bin your court\b"
    r"|\bI (?:need [^.]+ to|can't|cannot) (?:continue|proceed)\b|\b(?:and|then) (?:paste|tell me)\b"
    # The person has to do something first: "Merge when ready and I'll clean up."
    r"|^(?:(?:let me|give|send|share|merge|run|approve|pick|log in)\b.* (?:and|then)|(?:once|if) you \w.*,)"
    r" I(?:'ll| can)\b|^your call\b"
)
_INVITES_MORE = (
    r"^what(?:'s| is)? next\?|^what would you like to (?:do next|work on(?: next)?)\?|^everything look"
)
_WAITS = (
    r"(?:^|[,;:—–-] |\b(?:still|now|I'm|am|is|I'll|I will) )"
    r"(?:(?:wait|waiting|blocked) (?:on|for):?|awaiting|^waiting:) (?P<thing>.+)",
    r"\b(?:I'll|I will|and will) [^.]{1,80}? (?:when|once|as soon as|the moment) (?P<thing>(?!you).+)",
    r"^(?:once|when) (?P<thing>(?!you)[^,]{2,80}), I(?:'ll| will)\b",
    r"(?:^|[,;—–] |\band )(?P<thing>(?:[\w#'-]+ ){0,4}?(?:CI|checks|pipeline|build|deploy\w*|review|agents?))"
    r" (?:is|are) (?:still )?(?:running|pending|in progress)\b(?! (?:fine|well|on port))",
    r"\b(?:pending|awaiting|needs) (?P<thing>(?:human |code )?(?:review|approval))\b",
)
_END_OF_THING = (
    r" [—–-] |[;(]|,? (?:before|then|so|and I)\b"
    r"|(?: to)? (?:finish|complete|pass|go|report|approve|merg|is green)(?:e?s|e|ing)?\b"
)
_OUTSIDE = r"\b(?:CI|checks?|pipelines?|builds?|review\w*|approv\w+|deploy\w*|queue|\w*bot)\b"
_OWN_WORK = r"\b(?:(?:sub-?)?agents?|background|\d+ more)\b"


class Ending(Struct, frozen=True, gc=False):
    kind: EndingKind
    text: str = ""  # The question asked, the step offered as an imperative, or the thing awaited.
    awaits_outside: bool = False  # On CI, a reviewer or a deploy, as opposed to its own background work.


class _Sentence(Struct, frozen=True):
    text: str
    is_listed: bool


def only_invites_more(question: str) -> bool:
    """Return whether a question that follows finished work asks for nothing that the work needs."""
    return bool(_search(question, _INVITES_MORE))


def _search(text: str, *patterns: str) -> re.Match[str] | None:
    """Return the match of the first pattern that fits."""
    for pattern in patterns:
        if match := re.search(pattern, text, re.IGNORECASE):
            return match
    return None


def _closing_sentences(reply: str) -> list[_Sentence]:
    """Return the sentences that a reader takes as the last word. A list of options costs little room."""
    closing: list[_Sentence] = []
    if reply.rstrip().endswith("?\n```"):  # A skill may have the agent print its whole report as a block.
        reply = reply.rstrip().splitlines()[-2]
    room = _CLOSING
    for line in reversed(prose_lines(reply)):
        is_listed = is_list_item(line)
        # Masking comes before any cut, since half a secret is not recognised.
        text = one_line(without_markup(line))[-_LONGEST_LINE:].replace("’", "'")
        for sentence in reversed(split_sentences(text)):
            closing.insert(0, _Sentence(sentence.strip("*_"), is_listed))
            room -= len(sentence) // 4 if is_listed else len(sentence)
            if room <= 0:
                return closing
    return closing


def _as_imperative(step: str) -> str:
    step = re.split(r"[?？]| [—–] |; |, or ", step)[0].strip(" .!:,")
    step = re.sub(r"^(?:(?:also|now|next|go ahead and) )+|(?: (?:for you|now|next|too|as well))+$", "", step)
    return lowered(re.sub(r"^for ", "go on to ", step))


def _question_or_offer(sentence: _Sentence, following: Sequence[_Sentence]) -> Ending | None:
    text = sentence.text
    if not _search(text, _ASKING_CUES):
        return None
    spoken = re.sub(r'`[^`]*`|"[^"]*"|“[^”]*”', "…", text)  # Code and quotations do not address the reader.
    asks = [_QUESTION] if sentence.is_listed else [_QUESTION, _ASKS_WITHOUT_A_MARK]
    offer = _search(text, *_OFFERS)
    if offer and _search(spoken, *_OFFERS):
        step = _as_imperative(offer["step"])
        needs_choice = _search(re.sub(r"\((?!and if so)[^()]*\)", "", spoken), _NEEDS_A_CHOICE)
        if step and not needs_choice and not any(_search(later.text, _OTHER_COURSE) for later in following):
            return Ending("offer", clip(step, _TEXT_LIMIT))
    elif not _search(spoken, *asks):
        return None
    if text.endswith(":"):
        text += " " + " / ".join(entry.text.rstrip(".,;") for entry in following if entry.is_listed)
    return Ending("question", clip(text.rstrip(), _TEXT_LIMIT))


def _wait_in(last_sentences: Sequence[str]) -> Ending:
    for sentence in last_sentences:
        match = _search(sentence, *_WAITS) if _search(sentence, _WAITING_CUES) else None
        if match is None:
            continue
        thing = re.split(_END_OF_THING, match["thing"])[0].strip(" .…!:,)")
        if _search(thing, r"^(?:$|(?:it|they|that|this|them|all|each)\b)"):  # The passage has to name it.
            named = _search(" ".join(last_sentences), _OUTSIDE, r"#\d+")
            thing = named[0] if named else "its background work"
        awaits_outside = bool(_search(thing, _OUTSIDE)) and not _search(thing, _OWN_WORK)
        return Ending("waiting", clip(re.sub(r"^The ", "the ", thing), _TEXT_LIMIT), awaits_outside)
    return Ending("none")


def read_ending(reply: str) -> Ending:
    """Return how a reply ends. A question outranks an offer, and an offer a wait."""
    closing = _closing_sentences(reply)
    texts = [sentence.text for sentence in closing]
    offer = None
    for index in reversed(range(len(closing))):
        ending = _question_or_offer(closing[index], closing[index + 1 :])
        if ending and ending.text.startswith("Or ") and index:
            return Ending("question", clip(f"{texts[index - 1]} {ending.text}", _TEXT_LIMIT))
        if ending and ending.kind == "question":
            return ending
        offer = offer or ending
    if offer is None:
        return _wait_in(texts[-3:])
    is_bare = offer.text in ("proceed", "start", "implement it")
    if is_bare and _search(" ".join(texts), r"\boptions:|\boption [a-c1-3]\b|\beither\b"):
        return Ending("question", clip(texts[-1], _TEXT_LIMIT))
    return offer
