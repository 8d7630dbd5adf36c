"""How a reply ends: with a question, an offer, a wait or none of them.

An offer can be told to continue, so every doubt between the two is settled as a question.
The patterns are compiled on first use, and only ever see the last sentences of a reply.
"""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from sess.base.sentences import find, pattern
from sess.base.text import clip
from sess.wording.last_words import Sentence, closing_sentences

EndingKind = Literal["question", "offer", "waiting", "none"]


class Ending(NamedTuple):
    kind: EndingKind
    text: str = ""  # The question asked, the step offered as an imperative, or the thing awaited.
    awaits_outside: bool = False  # On CI, a reviewer or a deploy, as opposed to its own background work.


_TEXT_LIMIT = 240


_WISH = r"(?:want|like|wish|prefer|need|agree)"
_IF_WANTED = (
    rf"(?:if you(?:'d| would)? {_WISH}(?: me to| to| that| it)?"
    r"|if (?:that's |it's |that would be )?(?:helpful|useful|needed|desired)"
    r"|if (?:that|this|it|the plan) (?:helps|would help|works(?: for you)?"
    r"|(?:sounds|looks) (?:good|right|ok|fine))"
    r"|if you(?:'re| are) (?:happy|ok|good) with (?:that|this|it)"
    r"|should you (?:want|wish|like)(?: it| that)?|if you think (?:it|that)(?:'s| is) [\w ]{1,20}"
    r"|(?:if|when|whenever|once) you(?:(?:'re| are)(?: ready)?|(?:'d)? (?:want|like)(?: to \w+)?)"
    r"(?=\W*$|,| I)|(?:just )?(?:say the word|say so|let me know(?=\W*$))|on your go(?:-ahead)?)"
)
_I_CAN = r"(?:I can|I could|I'll|I will|I'd be (?:happy|glad) to|(?:I'm )?(?:happy|glad|ready) to)"

_ASKED_OFFER = (
    r"(?:^|[,;:—–-] |\b(?:and|so|now) )(?:(?:(?:do|would) you (?:\w+ )?)?(?:want|like|need) me to"
    r"|(?:should|shall|may|can) (?:I|we)"
    r"|(?:are you |is it )?(?:(?:ready|ok|okay|good) (?:(?:for me )?to|if I)|ready (?=for ))"
    r"|(?:(?:do|would) you )?(?:want|like) to(?= (?:proceed|continue|go ahead|commit|push|move on)\b)"
    r"|(?=(?:proceed|continue|go ahead)\b|(?:commit|push)(?: and push| it| this| these| now)*\?))"
    r" ?\b(?P<step>.+)"
)
# "Want a PR for this?" names a thing to make, where "Do you want the old flag?" asks for a preference.
_OFFERED_THING = (
    r"^(?:want|would you like) (?P<thing>(?:an? (?:\w+ )?(?:PR|pull request|test|patch|summary|diff|commit)"
    r"|tests|docs)\b[^,]*)\?"
)
_INVITATIONS = (
    rf"(?:let me know|tell me|say|shout) (?:if|when|whenever) you(?:'d| would)? {_WISH} me to (?P<step>.+)",
    rf"(?:{_IF_WANTED}|\bif you(?:'d| would)? {_WISH} [^,]{{1,80}},|let me know[^.]{{0,60}}? and"
    rf"|say [\"“`][^.]{{1,20}}? and),? (?:and |then |next,? )?{_I_CAN} ?(?P<step>.+)",
    rf"\b{_I_CAN} (?P<step>.+?)[ ,—–-]+{_IF_WANTED}",
    rf"^{_IF_WANTED},? (?:the |a |my )?(?:\w+ )?next (?:\w+ )?(?:step|thing)"
    r"[^.]{0,30}? (?:is|be) (?P<step>.+)",
    r"^(?:(?:I'm )?happy|I'm ready) to (?P<step>(?!help\b|go\W*$).+)",
    # A bare "Ready to merge." describes the work, and offers nothing.
    rf"^(?:I'm )?ready (?:to (?!go\b)|(?=for ))(?P<step>.+?)[ ,—–-]+{_IF_WANTED}",
    r"^(?:next,? I can|I can(?= also| now| go ahead|.* next\W*$)) (?P<step>(?!.{0,5}(?:see|confirm)\b).+)",
)
# Each of those needs one of these. "I'll" alone is far more common, and the patterns are slow to rule it out.
_INVITES = r"if |when|once you|say |let me know|should you|on your go|happy to|ready |I can"
_PROMISES = (
    r"(?:^|[,;—–] ?|\band )(?:next(?: up)?|now|then|after that)[,:]? (?:I'll|I will|I'm going to|let me|"
    r"(?<=that )I can) "
    r"(?P<step>.+)",
    r"(?:^|[;—–] ?)(?:I'll|I will|I'm going to) (?P<step>(?:now|next) .+|.+ (?:next|now)\W*$)",
    r"^(?:I'll|I will|let me) (?P<step>(?:start|begin) (?:with|by|on) .+)",
    r"^(?:(?:the|my|a) (?:\w+ )?)?next(?: (?:\w+ )?(?:step|move)| up)?"
    r"(?: is to| would be to| will be to|:) (?P<step>.+)",
)
# What the person must do before a promised step: "Log in, then I'll retry."
_CHORE = r"(?:add|set|run|start|restart|install|log in|sign in|create|enable|approve|merge|plug|connect)"
_THEIR_PART = (
    r"\byou(?:'ll| will)? (?:first |still )?(?:need to|have to|must)\b|\b(?:once|after) you\b|^please\b"
    rf"|^{_CHORE} "
)
_NOT_A_STEP = r"(?:not|never|be|need|stop(?: here)?\W*$|wait|hold|leave (?:it|that|this)|stand by|know|you)\b"
# "Should I assume UTC?" asks for a fact or a preference, however much it sounds like an offer.
_ASKS_A_PREFERENCE = (
    r"\b(?:should|shall|can) (?:I|we) (?:\w+ly |still |just )?(?:prefer|be|worry"
    r"|expect|count|consider|interpret|go with|ask|have|support|allow|name|call|default|choose|pick|target"
    r"|stick|leave|ignore)\b|\b(?:either|one of|instead|rather than|versus|vs)\b|\bshould we\b"
    r"|\b(?:(?:should|shall|can) (?:I|we)|me to) (?:\w+ly |still |just )?"
    r"(?:assume|use|treat|keep(?! (?:on |\w+ing\b|an eye)))\b"
)
# After "should I", most verbs ask how the code is to behave. These, or a "next", only ask for a go-ahead.
_ASKS_HOW = (
    r"\b(?:(?:should|can|may) I|(?:shall|can) we) (?!(?:\w+ly |just |still )?(?:proceed|continue|go|keep|"
    r"carry on"
    r"|start|begin|commit|push|open|(?:re-?)?run|retry|add|fix|apply|update|write|implement|create|merge|"
    r"deploy"
    r"|remove|delete|clean|refactor|investigate|look|dig|check|try|do|move on|revert|rebase|squash|amend|"
    r"finish"
    r"|draft|generate|migrate|tackle|address|wire|convert|install|tag|publish|backport|file|submit|test|"
    r"verify"
    r"|restart|rebuild|document|take a|set up|kick|"
    r"make (?:the|that|this|these|those) (?:\w+ )?(?:change|edit|fix)\w*"
    r"|also|now)\b)(?!.*\b(?:next|now|too|as well)\?)"
)
_OPEN_QUESTION = (
    r"(?:^|[,;:—–] ?|\b(?:and|but|so) )(?:(?:to|in|on|for) )?(?:what|which|where|who|whose|why|how)\b"
    r"|\b(?:and|but) (?:do|did|are|is|does) (?:you|it|that|there)\b"
)
# A yes does not settle an offer that has one of these beside it.
_UNPICKED = (
    r"\b(?:whichever|either|any of(?! these changes)|one of|the one you|"
    r"your (?:\w+ )?(?:choice|pick|preference))\b|^\w+ one$"
    r"|\boption \w\b.*\boption \w\b|^start with .+, .+, "
)
_CHOICE = (
    r"\b(?:two|three|four|[2-4]|a few|several|a couple of) (?:\w+ )?(?:options|ways|approaches|choices"
    r"|alternatives|paths)\b|\boption [a-c1-3]\b|\boptions:"
)
_RECOMMENDS = r"recommend|suggest|\bI(?:'d| would)? (?:go|lean|pick|prefer|went|chose)|\b(?:best|simplest)\b"
_OTHER_COURSE = r"^(?:or|alternatively|(?:otherwise|if not),? (?:I|we) (?:can|could))\b"
_MISGIVING = (
    r"\byou (?:may|might) prefer|(?:not|n't) sure (?:whether|if|which|what)"
    r"|\b(?:assuming|given that|even though)\b"
)
_ANY_ALTERNATIVE = r"\bor\b(?! (?:not|so|two|more|later)\b)"
_OTHER_ACTION = (
    r", or\b|\beither\b|\bone of\b|\bor (?:I|we|you|if|just|else|instead|leave|keep|wait|skip|go|do|start"
    r"|move|revert|drop|add|open|make|run|write)\b"
)
_REQUESTS = (
    r"\b(?:let me know|tell me) (?:your|the|if (?:I|we) should|"
    r"if (?:that|this)(?:'s| is) (?:right|correct|what))\b",
    r"\b(?:once|when|after|as soon as) you(?:'ve| have)? (?:pick|cho[os]+e|decide|confirm|grant|approve|"
    r"provide)",
    r"^to (?:continue|proceed|go on),? I(?:'ll)? need\b|^confirm,? and I\b|"
    r"\bI (?:could|can) [^.]+, or (?:I|we) c",
    r"^(?:say|reply|type) … .{0,60}?\bor …|^before I [^,]{1,60}, (?:please )?(?:confirm|check|tell)\b",
    r"(?:^|, |\b(?:and|please|just) )(?:send|drop|paste|share|post|copy) [^.]{1,40}?\b(?:here|"
    r"over)\b(?:\W*$|,? and I)",
    r"\bI can(?:'t|not) (?:continue|proceed|go (?:on|further)|finish\b[^.]{0,30}) ?(?:without|until)\b",
    r"^(?:once|when|as soon as) I (?:have|get|know) (?:the|your|"
    r"an?) (?![^,]*(?:result|output|report|finding))",
    r"\b(?:wait\w*|hold\w*(?: off)?|blocked|paus\w+)(?: here)? (?:until|on|for|to hear from) your?\b",
    r"^next(?: steps?)?\W+(?:you|I'll need)\b|^open questions?:$|\bin your court\b|^your move\b|"
    r"\bthen tell me\b",
    r"\b(?:let me know|tell me|say|confirm|decide|specify|clarify) (?:which|whether|what|where|who|how)\b"
    r"(?! (?:it|that|this) (?:goes|went|works|looks)| you (?:think|find|see)| they say)",
    r"(?:^|\bplease |[—–;:] ?)(?:pick|choose) (?:one|an? |between|which|from)",
    r"\bplease (?:confirm|provide|share|paste|send|clarify|specify|advise|approve|tell me)\b",
    r"^(?:reply|answer|respond) with\b|^(?:paste|send me|tell me|give me|point me)\b(?! (?:if|when|this)\b)",
    r"^(?:please )?(?:run|try|check|review|test|take a look|restart|reload|refresh|open)\b.{0,120}? (?:and|"
    r"then) "
    r"(?:paste|share|send me|tell me|let me know)\b",
    r"\bI(?:'ll| still| just)? need (?:you to|your|to know|from you)\b|\bneeds? an? (?:\w+ )?decision\b",
    r"\bI(?:'d| would)? need [^.]{1,60} (?:to (?:continue|proceed|finish|go (?:on|further))|before I can)\b",
    r"\b(?:your call|up to you)\b|\bI'd like your\b|\bone of (?:two|three|these) \w+:",
    r"\b(?:let me know|tell me) (?:once|when) (?:you've|you have|(?:that|it)(?:'s| is) (?:done|set|there))",
    r"\b(?:let me know|tell me) (?:once|when) (?!you\b)[^.]{1,60}? and I(?:'ll| will| can)\b",
    r"^(?:once|when|after) you(?:'ve| have|'re done| are done)\b[^.]{0,80}? (?:let me know|tell me)\b",
    r"\b(?:waiting (?:on|for)|awaiting|blocked on|needs?) (?:you\b|your (?:\w+ )?"
    r"(?:answer|approval|call|choice|confirmation|decision|direction|go|input|ok|reply|sign))",
    r"^(?:if|once) you (?:can )?(?:tell|give|get me|send|paste|share|point|provide|confirm|pick|choose)\b",
    rf"^{_CHORE}\b[^.]{{0,80}}? and I(?:'ll| will| can)\b",
)
_COURTESY = (
    r"(?:is there )?anything else(?: (?:I can|you(?:'d| would)? (?:like|need|want))(?: me to)?"
    r"(?: help(?: you)? with| do(?: for you)?)?)?(?: today)?\?"
)

_WE_ARE = (
    r"(?:^|[,;:—–(-] ?|\b(?:and|am|I'm|we're|we are|it's|(?:PR|this|#\d+) is) )"
    r"(?:(?:still|now|just|currently) )*"
)
_UNTIL = r"(?:when|once|as soon as|the moment|after|until)"
_OUTSIDE = (
    r"\b(?:CI|checks?|pipelines?|workflows?|actions|builds?|review\w*|approv\w+|sign-?off|deploy\w*|rollout"
    r"|release|queue|maintainers?|team|upstream|feedback|another look|\w*bot)\b|@[\w-]+"
)
_OWN_WORK = r"\b(?:(?:sub-?)?agents?|background|monitors?|local\w*|\d+ more)\b"
_WAITS = (
    rf"{_WE_ARE}(?:(?:waiting|blocked|holding) (?:on|for|until)|awaiting|standing by for):? (?P<thing>.+)",
    r"^waiting: (?P<thing>.+)",
    r"^(?:(?:still|I'll|I will|continuing to) )?(?:keep )?(?:wait(?:ing)?|standing by)(?P<thing>\W*)$",
    r"(?:^|\bI'm |\bI'll keep )(?:still |now )?(?:watching|monitoring|polling) (?:for )?"
    r"(?P<thing>(?:the|it|CI|PR|#\d+)\b.*)",
    r"\b(?:I'll|I will|let me|let's|(?:nothing|left|have|need) to(?: do but)?|is to) (?:now |just )?"
    r"(?:wait|hold off) (?:on|for|until) (?P<thing>.+)",
    r"\b(?:I'll|I will|^will|and will) (?:be notified|get notified|report|check|update you|let you know|"
    r"follow up"
    r"|pick (?:\w+ )?up|continue|resume|circle back|ping you|come back|share|summari[sz]e)"
    rf"[^.]{{0,80}}? {_UNTIL} (?P<thing>(?!you\b).+)",
    r"\bnothing (?:\w+ ){0,3}to do (?:here )?until (?P<thing>(?!you\b).+)",
    rf"^{_UNTIL} (?P<thing>(?!you\b|that,? (?:I|we)\b)[^,]{{2,80}}?),? (?:I'll|I will|I can|we can)\b",
    rf"\b(?:I'll|I will) [^.]{{1,80}}? {_UNTIL} "
    rf"(?P<thing>(?!you\b).*(?:{_OUTSIDE}|#\d|finish|complete|"
    r"\b(?:back|done|returns?|reports?|live|come in)\b).*)",
    r"^(?P<thing>(?!.*\b(?:server|app|daemon|watcher)\b)(?:[\w-]+ ){0,3}[\w-]+) (?:is|"
    r"are) (?:still )?running in the background\W*$",
    r"(?:^|[,;—–] ?|\b(?:and|but) )(?P<thing>(?:[\w#'-]+ ){0,4}?"
    r"(?:CI|checks?|pipeline|workflow|build|deploy\w*|review"
    r"|(?:sub)?agents?|reviewers?|jobs?|runs?|tests|suite|tasks?|migration)(?: on \S+| for \S+)?) "
    r"(?:(?:is|are) (?:still |now |currently )?|still )"
    r"(?:(?:re-?)?running|going(?! to)|pending|in progress|in flight|outstanding|queued|under ?way)\b"
    r"(?! (?:fine|well|ok|green|clean|\w+ly|without|on port)\b)",
    rf"\b(?:it|PR|#\d+)(?:'ll| will) (?:auto-?)?(?:merge|land) {_UNTIL} (?P<thing>(?!you\b).+)",
    r"\bneeds (?P<thing>(?:[\w']+ ){0,3}(?:approval|review)) before\b",
    r"\b(?:just|only) needs (?P<thing>(?:an? )?(?:approval|review))\b",
    r"(?:\b(?:is|it's|and|now|still|(?:en)?queued)|,) (?:pending|in|out for|awaiting|waiting (?:on|for)) "
    r"(?P<thing>(?:code )?review|approval|CI|the merge queue)\b",
)
_OUTCOME = (
    r" (?:to (?:finish|complete|pass|return|report|come|go|run|land|be|merge|respond|reply)|finish(?:es)?"
    r"|now|merging|merges|lands|responds?|completes?|pass(?:es)?|returns?|reports?|comes? (?:back|in)"
    r"|(?:is|are|goes|turns) (?:green|done|in|back|finished|complete))\b.*"
)
_VAGUE_STEP = (
    r"(?:proceed|continue|go ahead|start|(?:do|implement|apply|make|try|proceed with|go ahead with) "
    r"(?:it|that|this|so|these|those|them)(?: \w+)?)"
)
_PROPOSAL = (
    r"\b(?:(?:fix|plan|solution|step|option|approach) (?:is|would be) to|I(?:'d| would| can| could)"
    r"(?! (?:recommend|suggest|see|say|like)\b)) (?P<step>.+)"
)
# No rule fits a sentence that lacks all of these, so most are spared the patterns above.
_CUE = (
    r"(?-i:[?？]|:$|\b(?:(?:i|me|we|your?|ll|will|ci)\b|say|confirm|deci[ds]|specify|clarify|pick|choose"
    r"|please|reply|answer|respond|paste|one of|happy|glad|ready|next|await|wait|blocked|hold|standing"
    r"|watching|monitoring|polling|until|rerunning|running|pending|in (?:progress|flight)|outstanding|queue"
    r"|under ?way|still going|open question|review|approval))"
)


def _first(sources: Sequence[str], text: str) -> re.Match[str] | None:
    for source in sources:
        if found := find(source, text):
            return found
    return None


def _spoken(text: str) -> str:
    """Without code and quotations, whose words are not addressed to the reader."""
    return pattern(r"`[^`]*`|\"[^\"]*\"|“[^”]*”").sub("…", text)


def _asks(sentence: Sentence, following: Sequence[Sentence]) -> bool:
    text = _spoken(sentence.text)
    if not find(r"[?？](?:\W*| ?[(\[].*)$", text) or re.fullmatch(_COURTESY, text, re.IGNORECASE):
        return False
    answers_itself = following and find(
        r"^(?:because|yes|no|a(?=:)|it turn(?:s|ed) out)\b", following[0].text
    )
    rhetorical = following and find(r"^(?:why|the \w+\?$|what (?:changed|happened|went wrong))", text)
    return not (answers_itself or rhetorical) or bool(find(r"\b(?:you|your|I|me|we)\b", text))


def _items_after(following: Sequence[Sentence]) -> list[str]:
    items = []
    for each in following:
        if not each.listed:
            break
        if each.opens_line:
            items.append(each.text.rstrip(".,;?"))
    return items


def _uncapitalised(text: str) -> str:
    return text[0].lower() + text[1:] if re.match(r"[A-Z][a-z]*\b(?<!\bI)", text) else text


def _imperative(step: str) -> str:
    step = re.split(r"[?？]| [—–] |; ", step)[0].strip(" .!:,")
    step = re.sub(r"(?i)^(?:(?:to|also|now|next|then|just|still|quickly|go ahead and),? )+", "", step)
    step = re.sub(r"^for ", "go on to ", step)
    step = re.sub(rf"(?i)[ ,]+(?:{_IF_WANTED}|or not)$", "", step)
    return _uncapitalised(re.sub(r"(?i)(?:,? (?<!for )(?:for you|now|next|too|as well|then))+$", "", step))


def _offer(step: str, before: Sequence[Sentence], following: Sequence[Sentence]) -> Ending | None:
    """The offer of `step`, which may only point at a list below it or a proposal above it."""
    items, text = _items_after(following), _imperative(step)
    if items and step.rstrip().endswith(":") and len(text.split()) < 3:
        text = ", then ".join(map(_imperative, items))
    elif re.fullmatch(_VAGUE_STEP, text, re.IGNORECASE):
        proposals = filter(None, (find(_PROPOSAL, each.text) for each in reversed(before[-3:])))
        text = next((_imperative(each["step"]) for each in proposals), text)
    if not text or find(f"^{_NOT_A_STEP}", text):
        return None
    return Ending("offer", clip(f"run {text}" if text.startswith("`") else text, _TEXT_LIMIT))


def _question(sentence: Sentence, following: Sequence[Sentence]) -> Ending:
    items = _items_after(following) if sentence.text.endswith(":") else []
    return Ending("question", clip(f"{sentence.text} {' / '.join(items)}".rstrip(), _TEXT_LIMIT))


def _asked(before: Sequence[Sentence], sentence: Sentence, following: Sequence[Sentence]) -> Ending | None:
    """A direct question is an offer only where a bare yes would settle it."""
    if not sentence.text.endswith(":") and "?" not in sentence.text and "？" not in sentence.text:
        return None
    introduces_list = find(r"^(?:which|(?:do|would) you|want me|sh(?:ould|all) I)\b.*:$", sentence.text)
    if introduces_list and any(not each.listed and _asks(each, ()) for each in following):
        return None
    if not introduces_list and not _asks(sentence, following):
        return None
    if before and find(r"^(?:or|and)\b", sentence.text) and _asks(before[-1], ()):
        return _question(sentence._replace(text=f"{before[-1].text} {sentence.text}"), following)
    text, offered = _spoken(sentence.text), find(_ASKED_OFFER, sentence.text)
    if introduces_list or _first((_ANY_ALTERNATIVE, _ASKS_A_PREFERENCE, _ASKS_HOW), text):
        return _question(sentence, following)
    thing = None if offered else find(_OFFERED_THING, sentence.text)
    step = offered["step"] if offered else thing and f"make {thing['thing']}"
    if not step or find(_OPEN_QUESTION, text):
        return _question(sentence, following)
    return _offer(step, before, following) or _question(sentence, following)


def _requested(_: Sequence[Sentence], sentence: Sentence, following: Sequence[Sentence]) -> Ending | None:
    """A question without a question mark: "Let me know which one you prefer."."""
    if sentence.listed or len([each for each in following if not each.listed]) > 2:
        return None
    return _question(sentence, following) if _first(_REQUESTS, _spoken(sentence.text)) else None


def _invited(before: Sequence[Sentence], sentence: Sentence, following: Sequence[Sentence]) -> Ending | None:
    """An offer without a question mark: "If you want, I can add tests."."""
    if not (found := find(_INVITES, sentence.text) and _first(_INVITATIONS, sentence.text)):
        return None
    rest = " ".join([found["step"], *_items_after(following)])
    if find(_OTHER_ACTION, _spoken(rest)):
        return _question(sentence, following)
    return _offer(found["step"], before, following)


def _awaited(before: Sequence[Sentence], sentence: Sentence, following: Sequence[Sentence]) -> Ending | None:
    if len(following) > 2 or not (found := _first(_WAITS, sentence.text)):
        return None
    thing = re.split(r" [—–-] |[;(]|,? (?:before|then|so|and then|and I|and will)\b|, I", found["thing"])[0]
    thing = re.sub(_OUTCOME, "", thing.strip(" .…!:,)"))
    if find(r"^(?:$|(?:it|he|she|they|their|that|this|them|those|both|each|all)\b)", thing):
        named = (find(rf"#\d+|{_OUTSIDE}|{_OWN_WORK}", each.text) for each in (sentence, *before[:-3:-1]))
        earlier = _awaited(before[:-1], before[-1], ()) if before else None
        outside = next((each[0] for each in named if each and not find(_OWN_WORK, each[0])), None)
        thing = earlier.text if earlier else outside or "its background work"
    is_outside = find(r"\bCI\b", thing) or (find(_OUTSIDE, thing) and not find(_OWN_WORK, thing))
    return Ending("waiting", clip(re.sub(r"^The ", "the ", thing), _TEXT_LIMIT), bool(is_outside))


def _promised(before: Sequence[Sentence], sentence: Sentence, following: Sequence[Sentence]) -> Ending | None:
    """A step announced and not yet taken: "Next I'll run the tests."."""
    found = _first(_PROMISES, sentence.text) if len(following) < 3 else None
    if not found:
        return None
    if find(_OTHER_ACTION, _spoken(found["step"])):
        return _question(sentence, following)
    if find(r"^\W*(?:and )?(?:then|after that)\b", found[0]):
        earlier = sentence if found.start() or not before else before[-1]
        if find(_THEIR_PART, earlier.text[: found.start() or None]):
            return _question(earlier, ())
    return _offer(found["step"], before, following)


_Rule = Callable[[Sequence[Sentence], Sentence, Sequence[Sentence]], Ending | None]
_RULES: tuple[_Rule, ...] = (_asked, _requested, _invited, _awaited, _promised)


def _needs_more_than_a_yes(step: str, sentences: Sequence[Sentence], at: int) -> bool:
    if find(_UNPICKED, _spoken(step)) or any(find(_MISGIVING, _spoken(each.text)) for each in sentences[at:]):
        return True
    if any(find(_OTHER_COURSE, each.text) for each in sentences[at + 1 :]):
        return True
    said = "\n".join(each.text for each in sentences)
    is_unnamed = re.fullmatch(_VAGUE_STEP, step, re.IGNORECASE) or find(_CHOICE, step)
    return bool(is_unnamed and find(_CHOICE, said) and not find(_RECOMMENDS, said))


def _read(rule: _Rule, sentences: Sequence[Sentence], at: int) -> Ending | None:
    ending = rule(sentences[:at], sentences[at], sentences[at + 1 :])
    if ending and ending.kind == "offer" and _needs_more_than_a_yes(ending.text, sentences, at):
        return _question(sentences[at], sentences[at + 1 :])
    return ending


def read_ending(text: str) -> Ending:
    """Any question wins. Otherwise the first rule that fits does, on the last sentence that it fits."""
    sentences = closing_sentences(text)
    cued = [at for at, each in enumerate(sentences) if pattern(_CUE).search(each.text.lower())]
    found = [ending for rule in _RULES for at in reversed(cued) if (ending := _read(rule, sentences, at))]
    return next((each for each in found if each.kind == "question"), found[0] if found else Ending("none"))
