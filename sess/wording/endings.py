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
_ASKING_CUES = r"[?？]|\b(?:I|me|your?|next|ready|please|reply|confirm|paste)\b"
_WAITING_CUES = r"wait|blocked|will|I'll|running|pending|in progress|needs"
_IF_WANTED = (
    r"(?:if you(?:'d| would)? (?:want|like|prefer)|if (?:helpful|useful)"
    r"|when(?:ever)? you(?:'re| are|'d)?(?: ready| want| like)?(?=\W*$|,| to)|say (?:the word|\"[^\"]+\"))"
)
_I_CAN = r"(?:I can|I'll|ready to|ready (?=for))"
_OFFERS = (
    r"(?:want|like|need) me to (?P<step>.+)",
    r"(?:^|[,;:—–-] )(?:sh(?:ould|all) I|(?:ready|ok) (?:for me )?to) (?P<step>.+\?)",
    r"^(?P<step>proceed|continue)\?",
    rf"{_IF_WANTED}.{{0,60}}?\b{_I_CAN} ?(?P<step>.+)",
    rf"\b{_I_CAN} ?(?P<step>.+?)[ ,—–-]+{_IF_WANTED}",
    r"^(?:(?:next|now),? (?:I'll|I will|I can|let me)|I(?:'ll| will) now) (?P<step>.+)",
    r"^(?:if you want, )?(?:the )?next (?:\w+ )?step\b.{0,30}? is to (?P<step>.+)",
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
_AROUND_A_STEP = r"^(?:(?:also|now|next|go ahead and) )+|(?: (?:for you|now|next|too|as well))+$"
_ASIDE = r"\((?!and if so)[^()]*\)"
_QUOTED = r'`[^`]*`|"[^"]*"|“[^”]*”'  # Code and quotations do not address the reader.
_OTHER_COURSE = r"^(?:or|alternatively|otherwise|if not)\b|you may prefer|n't sure"
_OPTIONS = r"\boptions:|\boption [a-c1-3]\b|\beither\b"
_QUESTION = (
    r"^(?!(?:is there )?anything else\b|why\b(?!.*\byou)).*[?？](?:\W*| ?\(.*)$"
    r"|(?:(?:want|like) me to|should I):$"
)
_ASKS_WITHOUT_A_MARK = (
    r"\b(?:let me know|tell me) (?:which|whether|what|how|your|the|if I should)\b(?! you think)"
    r"|^(?:please )?(?:reply with|confirm|tell me|paste)\b|\bplease (?:confirm|provide|share|paste|clarify)\b"
    r"|\b(?:wait(?:ing)? (?:on|for)|awaiting|until|I(?:'ll)? need(?: from)?) your?\b|\bin your court\b"
    r"|\bI (?:need [^.]+ to|can't|cannot) (?:continue|proceed)\b|\b(?:and|then) (?:paste|tell me)\b"
    # The person has to do something first: "Merge when ready and I'll clean up."
    r"|^(?:(?:let me|give|send|share|merge|run|approve|pick|log in)\b.* (?:and|then)|(?:once|if) you \w.*,)"
    r" I(?:'ll| can)\b|^your call\b"
)
_INVITES_MORE = r"^what(?:'s| is)? next\?|^what would you like to (?:do next|work on)\b|^everything look"
_WAITS = (
    r"(?:(?:^|[,;:—–-] |\b(?:still|now|I'm|am|is) )(?:waiting|blocked) (?:on|for):?"
    r"|\bI(?:'ll| will) wait for|^awaiting|^waiting:) (?P<thing>.+)",
    r"\b(?:I'll|I will|and will) [^.]{1,80}? (?:when|once|as soon as|the moment) (?P<thing>(?!you).+)",
    r"^(?:once|when) (?P<thing>(?!you)[^,]{2,80}), I(?:'ll| will)\b",
    r"(?:^|[,;—–] |\band )(?P<thing>(?:[\w#'-]+ ){0,4}?(?:CI|checks|pipeline|deploy\w*|review|agents?))"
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
    is_optional: bool = False  # A question that only offers a choice, as "If you want, I can do A or B" does.

    @property
    def is_offer(self) -> bool:
        """Whether it only offers more work, in one way or in several."""
        return self.kind == "offer" or self.is_optional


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


def _whole_question(closing: Sequence[_Sentence], index: int) -> str:
    """Return the sentence at `index`, with the list that it leads in or the sentence that it goes on from."""
    text = closing[index].text
    if text.endswith(":"):
        entries = [entry.text.rstrip(".,;") for entry in closing[index + 1 :] if entry.is_listed]
        text += " " + " / ".join(entries)
    if index and text.startswith("Or "):
        text = f"{closing[index - 1].text} {text}"
    return clip(text.rstrip(), _TEXT_LIMIT)


def _question_or_offer(closing: Sequence[_Sentence], index: int) -> Ending | None:
    """Return what the sentence at `index` asks or offers, if anything."""
    sentence = closing[index]
    if not _search(sentence.text, _ASKING_CUES):
        return None
    spoken = re.sub(_QUOTED, "…", sentence.text)
    offer = _search(sentence.text, *_OFFERS)
    if offer and _search(spoken, *_OFFERS):
        step = re.split(r"[?？]| [—–] |, or ", offer["step"])[0].strip(" .!:,")
        step = lowered(re.sub(r"^for ", "go on to ", re.sub(_AROUND_A_STEP, "", step)))
        needs_a_choice = _search(re.sub(_ASIDE, "", spoken), _NEEDS_A_CHOICE)
        is_doubted = any(_search(later.text, _OTHER_COURSE) for later in closing[index + 1 :])
        if step and not (needs_a_choice or is_doubted):
            return Ending("offer", clip(step, _TEXT_LIMIT))
        is_optional = "?" not in spoken and bool(_search(spoken, _IF_WANTED))
        return Ending("question", _whole_question(closing, index), is_optional=is_optional)
    is_request = not sentence.is_listed and _search(spoken, _ASKS_WITHOUT_A_MARK)
    if is_request or _search(spoken, _QUESTION):
        return Ending("question", _whole_question(closing, index))
    return None


def _wait_in(last_sentences: Sequence[str]) -> Ending:
    passage = " ".join(last_sentences)
    for sentence in last_sentences:
        if _search(sentence, _WAITING_CUES) and (match := _search(sentence, *_WAITS)):
            thing = re.split(_END_OF_THING, match["thing"])[0].strip(" .…!:,)")
            if _search(thing, r"^(?:$|(?:it|they|that|this|them)\b)"):  # Then the passage has to name it.
                named = _search(passage, _OUTSIDE, r"#\d+")
                thing = named[0] if named and not _search(passage, _OWN_WORK) else "its background work"
            awaits_outside = bool(_search(thing, _OUTSIDE)) and not _search(thing, _OWN_WORK)
            return Ending("waiting", clip(re.sub(r"^The ", "the ", thing), _TEXT_LIMIT), awaits_outside)
    return Ending("none")


def read_ending(reply: str) -> Ending:
    """Return how a reply ends. A question outranks an offer, and an offer a wait."""
    closing = _closing_sentences(reply)
    texts = [sentence.text for sentence in closing]
    ranked = {}
    for index, sentence in enumerate(closing):
        if ending := _question_or_offer(closing, index):
            # A question in a list is usually one of the options of a question above it.
            ranked[ending.kind == "question", not ending.is_optional, not sentence.is_listed, index] = ending
    if not ranked:
        return _wait_in(texts[-3:])
    ending = ranked[max(ranked)]
    is_bare_offer = ending.text in ("proceed", "start", "implement it")
    if is_bare_offer and _search(" ".join(texts), _OPTIONS):
        return Ending("question", clip(texts[-1], _TEXT_LIMIT))
    return ending
