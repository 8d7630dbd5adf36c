"""What a word on the work so far does: a yes, a no, a pick, praise, a "later" or a "never mind".

Each rule returns the requests that the coming work serves, or None to leave that to the rest of the prompt.
"""

from sess.agents.instructions import split_instructions
from sess.base.sentences import find, pattern
from sess.ledger.model import FINISHED, UNDER_WAY, Item, Status
from sess.ledger.story import decisions, mentions, reversals
from sess.ledger.story.conversation import Conversation, Ruling
from sess.ledger.story.heard import Heard, carry_on, from_talk, new_request
from sess.ledger.story.intent import APPROVES, CHECKS_PASS, CONFIRMS, THANKS, Intent, called_done, read_intent
from sess.ledger.story.orders import first_word, is_imperative, is_manner, is_vague, subject_words
from sess.ledger.story.prose import coverage, keywords, title
from sess.ledger.story.work import Request

_SEEKS_APPROVAL = (
    r"\b(?:looks?|sounds?|seems?) (?:good|right|ok)|\b(?:good|ok(?:ay)?|agree\w*|right|tweak|"
    r"sense)\b[^?]{0,20}\?"
)
_SEEKS_CHANGES = r"\bany(?:thing)? (?:\w+ ){0,3}(?:adjust|change|tweak)\w*\?"
_SHOWS_ITS_WORK = r"^(?:how )?(?:does|is) (?:that|this|it) (?:look|better|what you)"
_DOUBTS_THE_REQUEST = r"\b(?:still want|are you sure|anyway\?)"
_SEEKS_A_REPORT = (
    r"(?:^|\b(?:you|please|and) )(?:paste|share|send|attach|run|try|restart|log in|confirm it)\b"
)
_BESIDES = r"[.!;]\s+((?:(?:oh|and),? )*(?:also|btw|separately|next)\b.+|[^.!;]+ (?:too|as well)\W*$)"
_GOES_BACK = r"\b(?:go|switch|change) back to (?:the|our) (?:old|previous|original) (\w+)\W*$"
_LETS_GO = r"(?:^|[,.] |\bjust )(?:leave|skip) (?:those|them|the rest|the others)(?: as (?:is|they are))?\W*$"
_SURVEYS = ("review", "audit", "analyse", "analyze", "inspect")
_UNDOES = (
    r"\b(?:never ?mind|forget|scrap|cancel|drop|revert|undo|after all|don't (?:add|do|build|implement))\b"
)


def _last_change(story: Conversation) -> Item | None:
    """A question or a test run may have come between the work and the word that takes it back."""
    changes = (
        story.requests.get(each.key) for each in story.recent_items()[:5] if each.status != "cancelled"
    )
    request = story.current if story.current and story.current.files else None
    request = request or next((each for each in changes if each and each.files), story.current)
    return request.item if request else None


def _spoken_of(heard: Heard) -> Item | None:
    """In "we don't want the word count, revert it": the request so named, if the undo touches its files."""
    said, files = keywords(heard.turn.prompt[:200]), heard.exchange.work.files
    made = (heard.story.requests.get(each.key) for each in heard.story.recent_items())
    fits = [
        each.item
        for each in made
        if each and each.item.status != "cancelled" and not each.files.isdisjoint(files)
        if said & subject_words(each.item.text)
    ]
    return max(fits, key=lambda each: len(said & subject_words(each.text)), default=None)


def _unfinished_undo(heard: Heard, item: Item) -> list[Request]:
    """An undo that was cut short leaves the changes in place, though their request is cancelled."""
    is_cut_short = heard.exchange.work.state in ("interrupted", "failed")
    return new_request(heard, title(f"Undo the changes for: {item.text}")) if is_cut_short else []


def accept(heard: Heard, offer: Item) -> list[Request]:
    story = heard.story
    if reversals.takes_back(offer.text) and (item := _last_change(story)):
        story.settle(offer, "done", fold=True)
        story.close(item, "cancelled", "Reason: taken back, as the agent offered")
        return _unfinished_undo(heard, item)
    if story.unfinished_request() or (story.current and is_vague(offer.text)):
        story.settle(offer, "done", fold=True)
        return [story.take_up(story.current.item)] if story.current else []
    if only := find(r"^(?:\w+, )?(?:just|only) (.+)", heard.turn.prompt):
        wanted = [part for part in offer.text.split(" and ") if keywords(part) & keywords(only[1])]
        offer.text = title(wanted[0]) if len(wanted) == 1 and is_imperative(wanted[0]) else offer.text
    return [story.take_up(offer)]


def _decides(heard: Heard, question: str) -> bool:
    """A go-ahead, a pasted log and a report on a test are answers, but nothing to hold on to."""
    if find(_SEEKS_A_REPORT, question) or pattern(r"i don['’]?t know|no idea|idk").match(heard.turn.prompt):
        return False
    if find(_SEEKS_CHANGES, question) and heard.intent.kind == "refusal" and not heard.intent.rest:
        return False
    is_bare_yes = heard.intent.kind in ("assent", "praise")
    return not (
        is_bare_yes and (find(_SEEKS_APPROVAL, question) or " or " in question or "?" not in question)
    )


def part_from_further_work(heard: Heard) -> tuple[str, str]:
    """In "50 is fine. Also update the docs", the answer, and the title of what is no part of it."""
    prompt, kinds = heard.turn.prompt, ("request", "remark") if heard.exchange.has_result else ("request",)
    match = find(_BESIDES, prompt[:600])
    further = read_intent(match[1]) if match else None
    if match and further and further.kind in kinds and not is_manner(further.text):
        return prompt[: match.start()], further.text
    return prompt, ""


def answer(heard: Heard, question: Item) -> list[Request]:
    story, (prompt, further) = heard.story, part_from_further_work(heard)
    story.settle(question, "done", fold=True)
    if decisions.are_questions(story.alternatives) and (
        each := decisions.numbered_answers(story.alternatives, prompt)
    ):
        story.decide(each)
    elif _decides(heard, question.text):
        story.decide([decisions.free_answer(question.text, prompt)])
    backs_down = find(_DOUBTS_THE_REQUEST, question.text) and find(r"\b(?:no|nah|keep|leave)\b", prompt[:40])
    if backs_down and heard.exchange.is_only_talk() and (request := story.unfinished_request()):
        story.close(request.item, "cancelled", f'Reason: "{title(prompt)}"')
        return []
    served = [story.take_up(story.current.item)] if story.current else []
    return served + new_request(heard, further) if further else served


def approve_by_moving_on(heard: Heard) -> None:
    """New work is answer enough to "Does that look right?". Another question stays open, but on its own."""
    asked, request = heard.asked, heard.story.unfinished_request()
    if not (asked and request and request.has_result) or request.failing or request.shortfall:
        return
    if asked.kind == "question" and (find(_SHOWS_ITS_WORK, asked.text) or find(_SEEKS_CHANGES, asked.text)):
        heard.story.settle(asked, "done", fold=True)
        heard.story.settle(request.item, "done")
    elif asked.kind == "question" and request.is_delivered:
        heard.story.settle(request.item, "done")


def choose(heard: Heard, chosen: list[decisions.Alternative]) -> list[Request]:
    story, asked = heard.story, heard.asked
    question = asked.text if asked and asked.kind == "question" else ""
    if "any of" not in question:  # There the others are not ruled out.
        story.decide([decisions.choice(question, heard.turn.prompt, chosen, story.alternatives)])
    if asked:
        story.settle(asked, "done", fold=True)
    request = story.unfinished_request()
    if request and first_word(request.item.text) in _SURVEYS and heard.exchange.has_result:
        story.settle(request.item, "done")  # Its findings were the result. To act on them is new work.
    elif request:
        return [story.take_up(request.item)]
    for item, _ in story.loose_ends:  # The options may have been read as things left to do.
        if item.kind == "promise" and any(each.label[:20] == item.text[:20] for each in story.alternatives):
            story.settle(item, "cancelled", fold=True)
    if heard.intent.kind == "request" and not is_vague(heard.intent.text):
        return new_request(heard, heard.intent.text)
    text = title(" + ".join(each.label for each in chosen))
    return from_talk(heard._replace(intent=Intent("remark", text)), "remark")


def _with_rest(heard: Heard, served: list[Request]) -> list[Request]:
    """Two things are asked for by "yes, and add a test", but one by "yes, push it"."""
    rest = heard.intent.rest
    if rest is None or rest.kind != "request" or reversals.calls_off(rest.text):
        return served
    known = keywords(" ".join(item.text for item in (heard.asked, *(each.item for each in served)) if item))
    return (
        served + new_request(heard, rest.text)
        if not served or len(keywords(rest.text) - known) > 1
        else served
    )


def assent(heard: Heard) -> list[Request] | None:
    asked = heard.asked
    if asked is None:
        return None if heard.intent.rest and heard.intent.rest.kind == "request" else carry_on(heard)
    return _with_rest(heard, answer(heard, asked) if asked.kind == "question" else accept(heard, asked))


def _find(story: Conversation, named: str, status: Status, detail: str | None) -> Item | None:
    """The item that the person names. Their word is kept too, for a task or a card of that name."""
    words = keywords(named)
    story.rulings.append(Ruling(words, status, detail, story.spoken_at))
    # Only a reversal reaches work that is already done.
    closed = ("cancelled",) if status == "cancelled" else FINISHED
    fitting = (
        each
        for each in story.recent_items()
        if each.status not in closed and coverage(words, keywords(each.text)) >= 0.5
    )
    return max(fitting, key=lambda each: coverage(keywords(each.text), words), default=None)


def _confirm(heard: Heard, request: Request) -> None:
    """It takes more than "nice" to outweigh a failing check, and more than "perfect" to finish open steps."""
    story, words = heard.story, heard.intent.text
    confirms = bool(find(rf"\b(?:{CONFIRMS})\b", words)) or called_done(heard.turn.prompt) is not None
    if not confirms and (
        request.shortfall
        or request.was_interrupted
        or request.item.status in ("blocked", "pending")
        or pattern(rf"(?:ok(?:ay)?\W+)?(?:{THANKS})\W*$").match(words)
        or (request.failing and not find(APPROVES, words))
    ):
        return
    story.settle(request.item, "done", fold=request.item.folded)
    request.confirmed = confirms
    if find(rf"\b{CHECKS_PASS}", words):
        story.failing = [each for each in story.failing if each not in request.failing]
    request.failing.clear()


def lets_the_rest_go(heard: Heard) -> bool:
    """Finish a request on a "fine, leave those" about what its reply admitted to be undone."""
    request, prompt = heard.story.unfinished_request(), heard.turn.prompt
    if not (request and request.has_result and request.shortfall and heard.exchange.is_only_talk()):
        return False
    if request.failing or not find(_LETS_GO, prompt[:200]):
        return False
    if heard.asked:
        heard.story.settle(heard.asked, "cancelled", "Reason: declined", fold=is_vague(heard.asked.text))
    heard.story.settle(request.item, "done", f"Left as it is: {request.shortfall}")
    return True


def praise(heard: Heard) -> list[Request] | None:
    story, rest, work = heard.story, heard.intent.rest, heard.exchange.work
    if named := called_done(heard.turn.prompt):
        item = _find(story, named, "done", None)
        if item and item.key in story.requests:
            _confirm(heard, story.requests[item.key])
        elif item:
            story.settle(item, "done")
        return None if rest and rest.kind != "praise" else []
    goes_on = work.calls or heard.exchange.ending.kind == "question"
    if heard.asked and goes_on and (not rest or (work.files and is_vague(rest.text))):
        return assent(heard)
    if not rest and (work.files or (work.calls and work.state != "ended")):  # It was taken as "go on".
        return carry_on(heard)
    if heard.asked and heard.asked.kind == "question":
        story.settle(heard.asked, "done", fold=True)
    if story.current and story.current.item.status in (*UNDER_WAY, "done"):
        _confirm(heard, story.current)
    return None if rest and rest.kind != "praise" else []


def refusal(heard: Heard) -> list[Request] | None:
    story, asked = heard.story, heard.asked
    if asked and asked.kind == "question":
        return answer(heard, asked)
    if asked:
        why = decisions.reason_in(heard.turn.prompt)
        reason = f"Reason: declined{f', because {why}' if why else ''}"
        story.settle(asked, "cancelled", reason, fold=is_vague(asked.text))
        return None
    if story.current and not story.current.item.folded and heard.intent.rest:  # A correction.
        return [story.take_up(story.current.item)]
    return None


def put_off(heard: Heard, sentence: str, otherwise: Item | None = None) -> None:
    story, (named, detail) = heard.story, mentions.postponement(sentence)
    item = _find(story, named, "deferred", detail) if named else otherwise
    if item is None and named:
        item = story.add(f"deferred:{heard.turn.id}:{named}", "request", "deferred", title(named))
    if item:
        story.close(item, "deferred", detail)


def deferral(heard: Heard) -> list[Request] | None:
    request = heard.story.unfinished_request()
    offered = heard.asked if heard.asked and (heard.asked.kind != "question" or not request) else None
    put_off(heard, heard.intent.text, offered or (request.item if request else None))
    return None


def reversal(heard: Heard) -> list[Request] | None:
    story, asked, text = heard.story, heard.asked, heard.intent.text
    reason, takes_back = f'Reason: "{text}"', reversals.takes_back(heard.turn.prompt)
    if split_instructions(heard.turn.prompt).instructions and not (takes_back or find(_UNDOES, text)):
        return None  # "Actually, don't touch the tests" sets a rule; it turns no work around.
    named = None if takes_back else mentions.dropped(text)
    item = _find(story, named, "cancelled", reason) if named else None
    if takes_back and (item := _spoken_of(heard) or _last_change(story)) and asked:
        story.settle(asked, "cancelled", reason, fold=True)
    if item is None and asked and (asked.kind != "question" or "instead" in heard.turn.prompt):
        return refusal(heard)
    if item := item or (story.current.item if story.current and not named else None):
        story.close(item, "cancelled", reason)
        return _unfinished_undo(heard, item) if takes_back and not heard.intent.rest else None
    # With nothing here to take back, it is about work from before the session.
    return new_request(heard, text) if not heard.intent.rest and heard.exchange.has_result else None


def goes_back(heard: Heard) -> bool:
    """Cancel "switch the logger" on a "go back to the old logger" that the agent carries out."""
    back = find(_GOES_BACK, heard.turn.prompt[:400])
    item = _last_change(heard.story) if back else None
    if not (back and item and heard.exchange.has_result and keywords(back[1]) & _head(item.text)):
        return False
    heard.story.close(item, "cancelled", f'Reason: "{title(heard.turn.prompt)}"')
    return True


def _head(order: str) -> frozenset[str]:
    """To drop the tests of "add a parser with tests" is not to drop the parser."""
    return keywords(pattern(r" (?:with|and) |; ").split(order)[0])


def undo_named(heard: Heard) -> bool:
    """Cancel the request that "revert the dark mode change" names, if there is one."""
    if not (named := reversals.undone(heard.turn.prompt)):
        return False
    made = [each for each in heard.story.recent_items() if each.key in heard.story.requests]
    fits = (each for each in made if coverage(named, _head(each.text)) > 0.6)
    item = next((each for each in fits if each.status != "cancelled"), None)
    if item:
        heard.story.close(item, "cancelled", f'Reason: "{heard.intent.text}"')
    return item is not None
