"""How a reply ends: with a question, an offer, a wait or none of them.

An agent whose reply ends in an offer can be told to continue, so every doubt between an offer and a
question is settled as a question.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sess.base.text import clip, one_line
from sess.wording.phrases import lowered
from sess.wording.sentences import is_list_item, prose_lines, split_sentences, without_markup

EndingKind = Literal["question", "offer", "waiting", "none"]

_TEXT_LIMIT = 240
_LONGEST_LINE = 4000  # Of a longer line, only the end is read.
_CLOSING = 500  # How many characters of prose may follow a question that still stands.

# Every question and offer below holds one of these. Most sentences hold none, and are spared the patterns.
_ASKING_CUES = r"[?？]|\b(?:I|me|your?|next|ready|happy|please|reply|confirm|paste)\b"
_IF_WANTED = (
    r"(?:if you(?:'d| would)? (?:want|like|prefer)(?: me to| to| one)?|if (?:helpful|useful)"
    r"|when(?:ever)? you(?:'re| are|'d)?(?: ready| want| like)?(?=\W*$|,| to)"
    r"|(?:just )?say (?:the word|\"[^\"]+\"))"
)
_I_CAN = r"(?:I can|I could|I'll|happy to|ready to|ready (?=for))"
_OFFERS = (
    r"(?:want|like|need) me to (?P<step>.+)",
    r"(?:^|[,;:—–-] )(?:sh(?:ould|all) I|(?:ready|ok|good) (?:for me )?to) (?P<step>.+\?)",
    r"^(?P<step>proceed|continue)\?",
    rf"{_IF_WANTED}.{{0,60}}?\b{_I_CAN} ?(?P<step>.+)",
    rf"\b{_I_CAN} ?(?P<step>.+?)[ ,—–-]+{_IF_WANTED}",
    r"^(?:next|now),? (?:I'll|I will|I can|let me) (?P<step>.+)",
    r"^I(?:'ll| will) now (?P<step>.+)",
    rf"^(?:{_IF_WANTED}, )?(?:the )?next (?:\w+ )?(?:step|thing)\b.{{0,30}}? (?:is|be) to (?P<step>.+)",
    r"^next up: (?P<step>.+)",
)
# A bare yes does not settle an offer that holds one of these.
_NEEDS_A_CHOICE = (
    r"\b(?:which(?:ever)?|either|any of th[eo]se|one of|instead|rather than|assuming|given that|even though"
    r"|and if so|do you still|the one you|option \w)\b|me to \w+ one\?"
    r"|\b(?:I|me to) (?:assume|use|treat|keep the)\b"
    r"|^(?:how|what|where)\b[^:]*\?|\bI'll need\b"
    r"|\bor\b(?! (?:not|so|two|more|later|anything else|let me know)\b)"
)
# After "should I", most verbs ask how the code is to behave. These only ask for a go-ahead.
_ASKS_HOW = (
    r"\bshould I (?!(?:also |now )?(?:proceed|continue|keep going|go|start|commit|push|open|run|add|fix"
    r"|apply|update|write|implement|create|merge|remove)\b)(?!.*\b(?:now|too)\?)"
)
_OTHER_COURSE = r"^(?:or|alternatively|otherwise|if not)\b|you may prefer|n't sure"
_QUESTION_MARK = r"[?？](?:\W*| ?\(.*)$"
_COURTESY = r"^(?:is there )?anything else\b|^why\b(?!.*\byou)|^the \w+\?$|^Q: "
_INVITES_MORE = (
    r"^what(?:'s| is| would you like to do)? next\?|^what would you like to work on(?: next)?\?"
    r"|^(?:does )?everything look \w+\?"
)
_ASKS_WITHOUT_A_MARK = (
    r"\b(?:let me know|tell me) (?:which|whether|what|how (?:you|to)|your|the|if I should)\b(?! you think)",
    r"^(?:please )?(?:reply with|confirm|tell me|paste)\b|\bplease (?:confirm|provide|share|paste|clarify)\b",
    r"\b(?:waiting (?:on|for)|wait for|awaiting|until|I(?:'ll)? need(?: from)?) your?\b|\bin your court\b",
    r"\bI need [^.]+ to (?:continue|proceed)\b|^your call\b|\b(?:and|then) (?:paste|tell me)\b",
    # The person has to do something first: "Merge when ready and I'll clean up."
    r"^(?:(?:let me|give|send|share|merge|run|approve|pick)\b.* and|(?:once|if) you \w.*,) I(?:'ll| can)\b",
    r"\bI can(?:'t|not) (?:continue|proceed) (?:without|until)\b",
)
_WAITING_CUES = r"wait|blocked|will|I'll|running|pending|in progress|needs|merge queue"
_WAITS = (
    r"(?:^|[,;:—–-] |\b(?:still|now|I'm|am|is|I'll|I will) )"
    r"(?:(?:wait|waiting|blocked) (?:on|for):?|awaiting) (?P<thing>.+)",
    r"^waiting: (?P<thing>.+)",
    r"\b(?:I'll|I will|and will) [^.]{1,80}? (?:when|once|as soon as|the moment) (?P<thing>(?!you).+)",
    r"^(?:once|when) (?P<thing>(?!you)[^,]{2,80}), I(?:'ll| will)\b",
    r"(?:^|[,;—–] |\band )(?P<thing>(?:[\w#'-]+ ){0,4}?"
    r"(?:CI|checks|pipeline|build|deploy\w*|review|agents?|tests))"
    r" (?:is|are) (?:still )?(?:running|pending|in progress)\b(?! (?:fine|well|on port))",
    r"\b(?:pending|awaiting|needs) (?P<thing>(?:human |code )?(?:review|approval))\b",
    r"\bin (?P<thing>the merge queue)\b",
)
_END_OF_THING = (
    r" [—–-] |[;(]|,? (?:before|then|so|and I)\b"
    r"|(?: to)? (?:finish|complete|pass|go|report|approve|merg|is green)(?:e?s|e|ing)?\b"
)
_OUTSIDE = r"\b(?:CI|checks?|pipelines?|builds?|review\w*|approv\w+|deploy\w*|queue|\w*bot)\b"
_OWN_WORK = r"\b(?:(?:sub-?)?agents?|background|\d+ more)\b"


class Ending(NamedTuple):
    kind: EndingKind
    text: str = ""  # The question asked, the step offered as an imperative, or the thing awaited.
    awaits_outside: bool = False  # On CI, a reviewer or a deploy, as opposed to its own background work.


class _Sentence(NamedTuple):
    text: str
    is_listed: bool


def only_invites_more(question: str) -> bool:
    """Return whether a question that follows finished work asks for nothing that the work needs."""
    return bool(_search(question, _INVITES_MORE))


def _search(text: str, *patterns: str) -> re.Match[str] | None:
    """Return the match of the first pattern that fits. `re` compiles each on first use, and keeps it."""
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


def _spoken(text: str) -> str:
    """Return `text` without code and quotations, whose words are not addressed to the reader."""
    return re.sub(r'`[^`]*`|"[^"]*"|“[^”]*”', "…", text)


def _with_its_list(sentence: _Sentence, following: Sequence[_Sentence]) -> str:
    """Return the sentence, joined to the list that it introduces."""
    if not sentence.text.endswith(":"):
        return sentence.text
    entries = [entry.text.rstrip(".,;") for entry in following if entry.is_listed]
    return f"{sentence.text} {' / '.join(entries)}".rstrip()


def _as_imperative(step: str) -> str:
    step = re.split(r"[?？]| [—–] |; ", step)[0].strip(" .!:,")
    step = re.sub(r"^(?:(?:also|now|next|just|go ahead and) )+", "", step)
    step = re.sub(r"(?: (?:for you|now|next|too|as well))+$|, or anything else$", "", step)
    return lowered(re.sub(r"^for ", "go on to ", step))


def _question_or_offer(sentence: _Sentence, following: Sequence[_Sentence]) -> Ending | None:
    if not _search(sentence.text, _ASKING_CUES):
        return None
    spoken = _spoken(sentence.text)
    question = Ending("question", clip(_with_its_list(sentence, following), _TEXT_LIMIT))
    offer = _search(sentence.text, *_OFFERS)
    if offer and _search(spoken, *_OFFERS):
        has_other_course = any(_search(later.text, _OTHER_COURSE) for later in following)
        main_clause = re.sub(r"\((?!and if so)[^()]*\)", "", spoken)
        if has_other_course or spoken.endswith(":") or _search(main_clause, _NEEDS_A_CHOICE, _ASKS_HOW):
            return question
        step = clip(_as_imperative(offer["step"]), _TEXT_LIMIT)
        return Ending("offer", step) if step else question
    if _search(spoken, _QUESTION_MARK) and not _search(spoken, _COURTESY):
        return question
    if _search(spoken, r"^(?:want me to|would you like me to|if you want, I can):$"):
        return question
    if not sentence.is_listed and _search(spoken, *_ASKS_WITHOUT_A_MARK):
        return question
    return None


def _wait(sentence: _Sentence, passage: str) -> Ending | None:
    if not _search(sentence.text, _WAITING_CUES):
        return None
    match = _search(sentence.text, *_WAITS)
    if match is None:
        return None
    thing = re.split(_END_OF_THING, match["thing"])[0].strip(" .…!:,)")
    if _search(thing, r"^(?:$|(?:it|they|that|this|them|all|each)\b)"):
        # The passage has to say what "it" is.
        outside = _search(passage, _OUTSIDE, r"#\d+")
        thing = outside[0] if outside else "its background work"
    awaits_outside = bool(_search(thing, _OUTSIDE)) and not _search(thing, _OWN_WORK)
    return Ending("waiting", clip(re.sub(r"^The ", "the ", thing), _TEXT_LIMIT), awaits_outside)


def _lists_options(closing: Sequence[_Sentence]) -> bool:
    return any(_search(sentence.text, r"\boptions:|\boption [a-c1-3]\b|\beither\b") for sentence in closing)


def read_ending(reply: str) -> Ending:
    """Return how a reply ends. A question outranks an offer, and an offer a wait."""
    closing = _closing_sentences(reply)
    found: dict[EndingKind, Ending] = {}
    for index, sentence in enumerate(closing):
        following = closing[index + 1 :]
        ending = _question_or_offer(sentence, following)
        if ending is None and len(following) < 3 and "waiting" not in found:
            ending = _wait(sentence, " ".join(near.text for near in closing[-3:]))
        if ending and ending.text.startswith("Or ") and index:
            ending = ending._replace(text=clip(f"{closing[index - 1].text} {ending.text}", _TEXT_LIMIT))
        if ending:
            found[ending.kind] = ending
    offer = found.get("offer")
    if offer and _search(offer.text, r"^(?:proceed|start|implement it)$") and _lists_options(closing):
        return Ending("question", clip(closing[-1].text, _TEXT_LIMIT))
    return found.get("question") or offer or found.get("waiting") or Ending("none")
