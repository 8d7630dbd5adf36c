"""What a prompt does to the conversation. Each rule returns the requests that the coming work serves."""

from collections.abc import Callable

from sess.agents.digest import Turn
from sess.agents.instructions import is_rule
from sess.base.sentences import find, pattern
from sess.ledger.model import INHERITED, PERSON, Decision, Item
from sess.ledger.story import decisions, mentions, reactions
from sess.ledger.story.conversation import Conversation
from sess.ledger.story.exchanges import Exchange
from sess.ledger.story.failing import still_failing
from sess.ledger.story.heard import Heard, carry_on, from_orders, from_talk, new_request
from sess.ledger.story.intent import (
    JOTS_DOWN,
    Intent,
    Kind,
    is_adjustment,
    is_put_off,
    is_rejection,
    read_intent,
)
from sess.ledger.story.orders import VERBS, first_word, is_delivery, is_vague, subject_words
from sess.ledger.story.prose import coverage, keywords, phrase, sentences, title
from sess.ledger.story.work import Request

_COMPLAINT = r"\b(?:still|again|same (?:error|problem|issue))\b|^(?:it|that|this) (?:did|does|is)n['’]t"
_PICKS_A_WAY = r"use\b|neither\b|none\b|\w+ (?:it|them)\b"
_PUTS_OFF = ("later", "tomorrow", "can wait", "separate", "follow-up", "another")
_WILL_FIND_OUT = r"\b(?:i['’]ll|let me|(?:have|need) to) (?:ask|check|find out|think|get back)\b"
_HALTS = r"(?:stop|wait|no+|hold on|whoa)\b"
_NUMBERS = (
    r"(?:([a-z]+) )?((?:#?\d\b(?:,? and |, ?| & | )?)+)"
    r"(?:$|[,.;]|(?<=[, ])(?:please|only|but|leave|skip|not)\b)"
)
_ASKS_IF_IT_WORKS = r"^(?:does|did|is) (?:it|that|this|ci) (?:work|fix|help|look|pass|green)"
_DID_IT = r"(?:^|[,.] )(?:done\b|i(?:'ve| have| just| already)* (?:\w+ed|did|done|set|ran|put|made|sent)\b)"
_NEGATES = r"\b(?:no|not|never|nicht|pas|nie)\b|n['’]t|[不没]"
_FAULT = r"^the |\b(?:broke\w*|fail\w*|crash\w*|errors?|bugs?|wrong|missing|slow|hangs?)\b"


def _resumes_unfinished(heard: Heard) -> Request | None:
    """People interrupt to correct the course, or ask for the part that a reply left undone."""
    request, text = heard.story.unfinished_request(), heard.intent.text
    if request and request.shortfall and coverage(subject_words(text), keywords(request.shortfall)) > 0.6:
        return request
    if first_word(text) in ("finish", "complete") and is_vague(text):
        return request
    steers = first_word(text) in ("use", "try") or "instead" in text
    if request is None or not (request.item.status == "blocked" or request.was_interrupted):
        return request if request and request.failing and steers else None
    shared = subject_words(text) & subject_words(request.item.text)
    same_files = request.files & set(heard.exchange.work.files)
    return request if steers or len(shared) > 1 or (shared and same_files) else None


def _restates(order: str, item: Item) -> bool:
    """Naming the same thing is not enough: "test the parser" leaves "fix the parser" open."""
    verb = first_word(order)
    if verb == first_word(item.text) or verb in ("finish", "complete", "continue", "resume", "retry", "do"):
        return True
    return item.kind != "request" and len(subject_words(order) - keywords(item.text)) < 2


def _abridges(order: str, item: Item) -> bool:
    """As "commit and push" does a listed "Commit and push the workflow"."""
    start = pattern(r" (?:it|this|that)$").sub("", order).lower()
    is_specific = " " in start or is_delivery(start)
    return item.kind == "promise" and is_specific and item.text.lower().startswith(f"{start} ")


def _is_retyped(request: Request, order: str) -> bool:
    """People stop a prompt that they sent too soon, and send it again in full or corrected."""
    earlier = request.item.text
    is_untouched = request.was_interrupted and not (
        request.last_call or request.item.key.startswith(INHERITED)
    )
    is_alike = order.startswith(earlier) or coverage(keywords(earlier), keywords(order)) > 0.6
    return is_untouched and is_alike and order != earlier


def _takes_the_offer(heard: Heard, offer: Item) -> bool:
    """In any language, a few words that deny nothing and set the agent to work are a yes."""
    prompt, work = heard.turn.prompt, heard.exchange.work
    if heard.intent.kind == "request":  # "Ship it" asks for something else, unless files changed.
        return bool(work.files) or first_word(offer.text) == first_word(heard.intent.text)
    is_brief = len(prompt) < 40 and len(prompt.split()) < 6
    is_other_work = keywords(prompt) & keywords(work.reply[:300]) - keywords(offer.text)
    return (
        is_brief
        and bool(work.calls)
        and not (is_other_work or is_rejection(prompt) or find(rf"{_NEGATES}|{_COMPLAINT}|{_FAULT}", prompt))
    )


def _by_number(heard: Heard) -> str | None:
    """For "fix 1 and 2" or "now 3", the entries of the last list that a reply gave."""
    match = pattern(_NUMBERS).match(heard.intent.text)
    named = match and "; ".join(each.label for each in heard.story.last_list if each.mark in match[2])
    if not (match and named):
        return None
    return title(f"{match[1]}: {named}" if (match[1] or "").lower() in VERBS else named)


def _on_the_table(story: Conversation, question: Item) -> frozenset[str]:
    return keywords(" ".join([question.text, *(each.label for each in story.alternatives)]))


def _order_answers(heard: Heard, question: Item) -> bool:
    """While the work waits for the answer, one shared word shows it. After that, it may be chance."""
    text, request = heard.intent.text, heard.story.unfinished_request()
    named, table = subject_words(text), _on_the_table(heard.story, question)
    if request is None or not request.has_result:
        return bool(named & table or pattern(_PICKS_A_WAY).match(text))
    if is_delivery(text):
        return first_word(text) in question.text.lower()
    is_new_thing = pattern(r"\w+ an? ").match(text) and coverage(named, table) < 0.5
    return bool((named & table and not is_new_thing) or pattern(_PICKS_A_WAY).match(text))


def _answers_first(heard: Heard) -> bool:
    """As "50 is fine" does before an "also update the docs"."""
    start, further = reactions.part_from_further_work(heard)
    return bool(further) and read_intent(start).kind in ("remark", "assent", "refusal")


def _changes_the_subject(heard: Heard, question: Item) -> bool:
    """A report of some other fault, which leads to work on other files."""
    request, files, text = heard.story.unfinished_request(), heard.exchange.work.files, heard.intent.text
    if not (request and request.is_delivered and files and request.files.isdisjoint(files)):
        return False
    known = _on_the_table(heard.story, question) | keywords(request.item.text)
    return len(keywords(text)) > 2 and keywords(text).isdisjoint(known) and bool(find(_FAULT, text))


def _response(heard: Heard) -> list[Request] | None:
    """An order that responds to what the last reply asked, offered or listed."""
    story, asked, text = heard.story, heard.asked, heard.intent.text
    if asked and asked.kind == "question" and not find(_WILL_FIND_OUT, heard.turn.prompt):
        if first_word(text) in ("see", "show", "explain", "compare") and not heard.exchange.has_result:
            return _question(heard)
        if _order_answers(heard, asked) or _answers_first(heard):
            return reactions.answer(heard, asked)
        if decisions.stated_in(heard.turn.prompt):
            story.settle(asked, "done", fold=True)
    if first_word(text) in ("skip", "drop", "cancel") and not heard.exchange.work.calls:
        return reactions.reversal(heard) or []
    if listed := _by_number(heard):
        if asked and is_vague(asked.text):
            story.settle(asked, "done", fold=True)
        return new_request(heard, listed)
    if asked and asked.kind != "question" and is_vague(text) and _takes_the_offer(heard, asked):
        return reactions.accept(heard, asked)
    return None


def _request(heard: Heard) -> list[Request]:
    if (served := _response(heard)) is not None:
        return served
    if not heard.intent.orders and reactions.undo_named(heard):
        return []
    story, text = heard.story, heard.intent.text
    if (retyped := story.unfinished_request()) and _is_retyped(retyped, text):
        story.settle(retyped.item, "cancelled", "Reason: asked again in other words", fold=True)
    open_work = story.open_work()
    restated = story.best_match(heard.turn.prompt[:400], open_work, least=0.6)
    restated = restated or next((each for each in open_work if _abridges(text, each)), None)
    if restated and not heard.intent.orders and _restates(text, restated):
        if first_word(text) == first_word(restated.text) and keywords(text) > keywords(restated.text):
            restated.text = text
        return [story.take_up(restated)]
    if request := _resumes_unfinished(heard):
        if first_word(text) == "use":  # The request's title may name what this replaces.
            story.decide([Decision(text)])
        return [story.take_up(request.item)]
    reactions.approve_by_moving_on(heard)
    if heard.intent.orders:
        return from_orders(heard)
    if heard.exchange.is_only_talk() and is_rule(text):
        return []
    changes = (story.files_of(each) for each in reversed(story.requests.values()))
    talk = story.current.item if story.current and story.current.item.folded else None
    if is_vague(text) and talk and not is_delivery(text):
        text += f" (on: {title(talk.text, 70)})"
    elif is_vague(text) and (earlier := next(filter(None, changes), None)):
        text += f": the changes to {earlier}"
    return new_request(heard, text)


def _remark(heard: Heard) -> list[Request]:
    story, current = heard.story, heard.story.current
    if heard.asked and heard.asked.kind == "question":
        if find(_WILL_FIND_OUT, heard.turn.prompt) and not heard.exchange.work.calls:
            story.asked = heard.asked
            return []
        if not _changes_the_subject(heard, heard.asked):
            return reactions.answer(heard, heard.asked)
        reactions.approve_by_moving_on(heard)
        return from_talk(heard, "remark")
    if heard.asked and _takes_the_offer(heard, heard.asked):
        return reactions.accept(heard, heard.asked)
    if heard.exchange.work.calls and len(heard.turn.prompt) < 20 and (listed := _by_number(heard)):
        return new_request(heard, listed)
    back_to = find(r"^(?:\w+ )?back to (.+)", heard.intent.text)
    if back_to and (item := story.best_match(back_to[1], story.open_work(), least=0.3)):
        return [story.take_up(item)]
    is_brief = len(heard.turn.prompt) < 200
    complains = find(_COMPLAINT, heard.intent.text) or is_rejection(heard.intent.text)
    if current and is_adjustment(heard.turn.prompt, current.files, heard.exchange.work.files):
        return [story.take_up(current.item)]
    if story.unfinished_request() and heard.exchange.is_only_talk() and not complains:
        return []
    further = reactions.part_from_further_work(heard)[1]
    if further and not complains and len(keywords(heard.turn.prompt) - keywords(further)) < 2:
        return new_request(heard, further)
    if current and (heard.turn.mid_turn or complains or (is_brief and story.unfinished_request())):
        return [story.take_up(current.item)]
    return from_talk(heard, "remark")


def _finds_fault(heard: Heard) -> Request | None:
    """The work just done, where "did you run the tests?" leads to a run that fails."""
    request, work = heard.story.current, heard.exchange.work
    is_fresh = request and request.files and request.item.status == "done" and not work.files
    is_denied = work.reply.startswith("Not yet.") and find(_ASKS_IF_IT_WORKS, heard.intent.text)
    return request if is_fresh and (is_denied or still_failing([], work.checks)) else None


def _question(heard: Heard) -> list[Request]:
    if heard.turn.mid_turn:
        return []
    if checked := _finds_fault(heard):
        return [heard.story.take_up(checked.item)]
    request = heard.story.unfinished_request()
    if request and (heard.exchange.has_result or heard.exchange.ending.kind == "question"):
        return [heard.story.take_up(request.item)]
    if request and heard.exchange.work.state == "ended":  # An aside must not take the focus from open work.
        heard.story.asked = heard.asked
        return []
    if heard.asked and heard.asked.kind == "offer" and heard.exchange.is_only_talk():
        heard.story.asked = heard.asked  # A question about an offer leaves it on the table.
    return from_talk(heard, "question")


def _deferral(heard: Heard) -> list[Request] | None:
    """Where files changed, "run the job later" was about the code."""
    is_order = heard.exchange.work.files and not heard.intent.rest and first_word(heard.intent.text) in VERBS
    return _request(heard) if is_order else reactions.deferral(heard)


def _aside(heard: Heard) -> list[Request]:
    """A rule that sets the agent to work, like "don't crash on empty input", was a request too."""
    work = heard.exchange.work
    if heard.turn.mid_turn or not (heard.exchange.has_result or (work.calls and work.state != "ended")):
        return []
    as_remark = heard._replace(intent=Intent("remark", title(heard.turn.prompt)))
    return carry_on(heard) or from_talk(as_remark, "remark")


def _refusal(heard: Heard) -> list[Request] | None:
    """With nothing on offer, "don't log passwords" is a rule, and a bare "nope" a complaint."""
    served = reactions.refusal(heard)
    if served is not None or heard.asked or heard.intent.rest:
        return served
    request = heard.story.unfinished_request()
    return [heard.story.take_up(request.item)] if request and heard.exchange.work.calls else _aside(heard)


_RULES: dict[Kind, Callable[[Heard], list[Request] | None]] = {
    "request": _request,
    "question": _question,
    "remark": _remark,
    "assent": reactions.assent,
    "praise": reactions.praise,
    "refusal": _refusal,
    "deferral": _deferral,
    "reversal": reactions.reversal,
    "aside": _aside,
    "sess": carry_on,
}


def _hear_intent(heard: Heard) -> list[Request]:
    served, rest = _RULES[heard.intent.kind](heard), heard.intent.rest
    if served is None and rest:
        return _hear_intent(heard._replace(intent=rest, asked=None))
    return served or []


def _hear_rejection(heard: Heard) -> None:
    """Once the person says that it does not work, it takes a new result to finish it."""
    request, asked = heard.story.current, heard.asked
    if request is None or request.item.folded or heard.intent.kind not in ("remark", "refusal"):
        return
    denies = heard.intent.kind == "refusal" and asked and find(_ASKS_IF_IT_WORKS, asked.text)
    is_bare_no = (
        not asked and heard.exchange.work.calls and pattern(r"no(?:pe)?\W*$").match(heard.turn.prompt)
    )
    if denies or is_bare_no or is_rejection(heard.turn.prompt):
        request.has_result, request.wants_change = False, True
        heard.story.settle(request.item, "in-progress")


def _hear_halt(heard: Heard) -> None:
    """After an interruption, a "stop" that leads to no work leaves it unclear whether to go on."""
    request, prompt = heard.story.unfinished_request(), heard.turn.prompt
    is_halt = request and request.was_interrupted and pattern(_HALTS).match(prompt) and "?" not in prompt
    if request and is_halt and heard.exchange.is_only_talk():
        request.halted_by = phrase(prompt, 80)


def _hear_in_passing(heard: Heard) -> None:
    """What a prompt says besides its point: a decision, work put off, a chore that the person did."""
    story, prompt = heard.story, heard.turn.prompt[:1500]
    story.decide(decisions.stated_in(prompt))
    story.decide(decisions.revised(story.decisions, prompt) if heard.exchange.has_result else [])
    if heard.intent.kind != "deferral" and any(cue in prompt for cue in _PUTS_OFF):
        clauses = sentences(pattern(r", (?=(?:i|we)'ll |we can )").sub(". ", prompt))
        for sentence in filter(is_put_off, clauses[1:]):
            reactions.put_off(heard, sentence)
    for what, detail in mentions.reminders(prompt, was_acted_on=heard.exchange.has_result):
        reminder = story.add(f"deferred:{heard.turn.id}:{what}", "request", "deferred", title(what or ""))
        reminder.detail = detail
    chores = [each for each, _ in story.loose_ends if each.owner == PERSON and each.is_open]
    if chores and find(_DID_IT, prompt) and not find(_NEGATES, prompt):
        named = story.best_match(prompt, chores, least=0.3)
        for chore in [named] if named else chores if len(prompt) < 30 else []:
            story.settle(chore, "done")


def hear(story: Conversation, turn: Turn, exchange: Exchange, intent: Intent) -> list[Request]:
    story.spoken_at = turn.started
    asked, story.asked = story.asked, None
    if asked and not asked.is_open:
        asked = None
    heard = Heard(story, turn, exchange, intent, asked)
    may_pick = intent.kind in ("remark", "assent") or (heard.asked and heard.asked.kind == "question")
    has_options = story.alternatives and not decisions.are_questions(story.alternatives)
    chosen = decisions.picked(turn.prompt, story.alternatives) if may_pick and has_options else None
    if chosen and (heard.asked or not keywords(turn.prompt) - {"option"}):
        return reactions.choose(heard, chosen)
    if asked and asked.key.startswith("plan:") and exchange.work.plans and story.unfinished_request():
        return carry_on(heard)  # Whatever its words, it led to a revised plan.
    if reactions.lets_the_rest_go(heard) or (intent.kind != "reversal" and reactions.goes_back(heard)):
        return []
    _hear_rejection(heard)
    _hear_halt(heard)
    _hear_in_passing(heard)
    if pattern(JOTS_DOWN).match(turn.prompt) and not exchange.has_result:
        story.asked = asked
        return []
    return _hear_intent(heard)
