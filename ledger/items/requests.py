"""Sorting the turns into requests. A yes, an answer or a return to the same files continues a request."""

from collections.abc import Sequence

from msgspec import Struct

from sess.agents.digest import Turn
from sess.agents.events import Question
from sess.ledger.items.evidence import Evidence, has_result, is_resume
from sess.ledger.model import INHERITED, UNDER_WAY, OpenItem
from sess.ledger.state.inheritance import Inheritance
from sess.wording.endings import only_invites_more
from sess.wording.phrases import coverage, keywords, lowered, title
from sess.wording.prompts import OPENING_LIMIT, named_by_verdict, names_nothing


class Request(Struct):
    """One piece of work that the person set going, or that a resume brought."""

    key: str
    name: str
    turns: list[Turn] = []
    inherited: OpenItem | None = None
    verdict: Turn | None = None  # The message in which the person cancelled it or put it off.
    has_result: bool = False

    @property
    def files(self) -> set[str]:
        return {path for turn in self.turns for path in turn.files}

    @property
    def is_cut_short(self) -> bool:
        """Whether its last turn was interrupted or failed."""
        return self.turns[-1].state != "ended"

    @property
    def is_only_a_question(self) -> bool:
        """Whether the person only wanted to know something."""
        if self.inherited or self.has_result:
            return False
        return all(turn.reading.kind == "question" for turn in self.turns)

    @property
    def is_unsettled(self) -> bool:
        """Whether it has yet to deliver: it changed nothing, or its last checks failed."""
        if self.has_result:
            return any(check.passed is False for check in self.turns[-1].checks)
        return not self.is_only_a_question


def question_answered_by(turn: Turn, previous: Turn) -> Question | None:
    """Return the picker's question that a message answers. Codex can end its turn with one left open."""
    for ask in previous.asks:
        if ask.blocking or ask.answers or len(ask.questions) != 1:
            continue
        if turn.reading.is_short and turn.reading.kind not in ("question", "sess"):
            return ask.questions[0]
    return None


def answers_a_carried_question(turn: Turn, inheritance: Inheritance) -> bool:
    """Return whether a message after a resume is the answer to a question that the resume brought."""
    questions = [item for item in inheritance.summary.open_items if item.status == "discussing"]
    reading = turn.reading
    follows_resume = turn.started >= inheritance.at and not is_resume(turn)
    if not questions or not follows_resume or reading.kind == "question":
        return False
    asked = keywords(" ".join(f"{item.text} {item.detail or ''} {item.words}" for item in questions))
    was_asked_again = reading.answers.kind == "question" and asked & keywords(reading.answers.text)
    if was_asked_again or reading.kind in ("no", "pick"):
        return True
    return coverage(keywords(reading.opening), asked) >= 0.5


def _after(name: str, previous: Request) -> str:
    return f'{title(name)}, after "{title(previous.turns[0].reading.work, 80)}"'


def _name_of(turn: Turn, previous: Request | None) -> str:
    """Return the turn's opening words. If they name nothing, add what they answer."""
    if is_resume(turn):
        return "Go on with the earlier work"
    reading = turn.reading
    name, answered = reading.work, reading.answers
    if not reading.names_nothing and not reading.is_output:
        return name
    if reading.picked:
        name = f"{name}: {'; '.join(reading.picked)}"
    elif answered.kind in ("question", "offer") and not names_nothing(answered.text):
        name = f"{title(name)}: {lowered(answered.text)}"
    elif previous:
        name = _after(name, previous)
    return title(name, OPENING_LIMIT)


def _answered_offer(turn: Turn, previous: Request) -> Request | None:
    """Return a request for the offer that the turn answers. It keeps the key and ID of that offer."""
    offer = turn.reading.answers
    if turn.mid_turn or not offer.is_offer:
        return None
    name = _after(offer.text, previous) if names_nothing(offer.text) else offer.text  # As in "Proceed?"
    return Request(f"ending:{previous.turns[-1].id}", title(name, OPENING_LIMIT))


def _continues(turn: Turn, previous: Request) -> bool:
    """Return whether a turn goes on with the request of the turn before it."""
    reading, last_turn = turn.reading, previous.turns[-1]
    is_reaction = reading.kind == "no" or reading.names_nothing
    if turn.mid_turn:
        return is_reaction or reading.is_output
    only_talked = turn.state == "ended" and not turn.calls
    if previous.is_cut_short:
        says_go_on = reading.kind == "yes" and keywords(reading.opening)  # As "continue" does, unlike "ok".
        if only_talked and previous.files and not says_go_on:
            return False  # Talk does not finish a change that was left half made.
        is_retry = reading.opening == last_turn.reading.opening
        return is_reaction or is_retry or not previous.files.isdisjoint(turn.files)
    if reading.kind == "no" or question_answered_by(turn, last_turn):
        return True
    answered = reading.answers
    is_answer = answered.kind == "question" and not only_invites_more(answered.text)
    if not is_answer and reading.kind != "yes":
        return False
    if previous.is_unsettled:
        return True
    if previous.is_only_a_question or reading.kind == "pick":
        return False
    # The request has delivered, so a message that names more work, or accepts an offer of it, begins another.
    if is_answer:
        return is_reaction
    is_bare = len(keywords(reading.opening)) <= 1
    return is_bare and not only_talked and names_nothing(answered.text)


def _next_inherited(inherited: Sequence[Request]) -> Request | None:
    """Return the first inherited work that is the agent's to do, and that only a resume has touched."""
    for request in inherited:
        item = request.inherited
        is_agents_work = item and item.status in UNDER_WAY and not item.owner
        if is_agents_work and all(map(is_resume, request.turns)):
            return request
    return None


def _inherited_named(text: str, inherited: Sequence[Request]) -> Request | None:
    """Return the inherited work whose words `text` repeats most, if it repeats half of them."""
    best = max(inherited, key=lambda request: coverage(keywords(request.name), keywords(text)))
    is_question = best.inherited and best.inherited.status == "discussing"
    return best if not is_question and coverage(keywords(best.name), keywords(text)) >= 0.5 else None


def _taken_up(
    turn: Turn, previous: Request | None, inherited: Sequence[Request], inheritance: Inheritance
) -> Request | None:
    """Return the inherited work that the turn takes up, if any."""
    reading = turn.reading
    if reading.kind == "question" and not has_result(turn):
        return None
    if is_resume(turn):
        return _next_inherited(inherited)
    if named := _inherited_named(reading.opening, inherited):
        return named
    if previous is None or is_resume(previous.turns[-1]):
        goes_on = reading.names_nothing or answers_a_carried_question(turn, inheritance)
        return _next_inherited(inherited) if goes_on else None
    if reading.kind != "yes" or previous.is_cut_short:
        return None
    if reading.answers.text:
        return _inherited_named(reading.answers.text, inherited)
    return _next_inherited(inherited)


def _ruled_on(turn: Turn, previous: Request | None, requests: Sequence[Request]) -> Request | None:
    """Return the request that a "no", a "never mind" or a "later" is about."""
    kind = turn.reading.kind
    if named := named_by_verdict(turn.reading.opening):
        fitting = [request for request in requests if coverage(named, keywords(request.name)) >= 0.5]
        return fitting[-1] if fitting else None
    if previous and (offer := _answered_offer(turn, previous)):
        return offer
    if previous is None or is_resume(previous.turns[-1]):
        return None if kind == "no" else _next_inherited(requests)
    is_put_off = kind == "later" and previous.is_unsettled
    return previous if kind == "never-mind" or is_put_off or previous.is_cut_short else None


def _worked_on(turn: Turn, previous: Request | None) -> Request:
    """Return the request that a turn continues, or the offer that it accepts, or else a new request."""
    if previous:
        if not previous.verdict and _continues(turn, previous):
            return previous
        if turn.reading.kind == "yes" and (offer := _answered_offer(turn, previous)):
            return offer
    return Request(f"request:{turn.id}", _name_of(turn, previous))


def sort_into_requests(evidence: Evidence) -> list[Request]:
    """Return the requests in the order in which they arose. Each turn belongs to exactly one."""
    inheritance = evidence.inheritance
    carried = {INHERITED + item.text: item for item in inheritance.summary.open_items}
    inherited = {key: Request(key, item.text, inherited=item) for key, item in carried.items()}
    requests: dict[str, Request] = {}
    arrived: list[Request] = []
    previous = None  # The request of the turn before.
    for turn in evidence.turns:
        if inherited and (turn.started > inheritance.at or is_resume(turn)):
            arrived = list(inherited.values())
            requests.update(inherited)
        request = None
        if turn.reading.kind in ("no", "never-mind", "later"):
            request = _ruled_on(turn, previous, list(requests.values()))
        if request:
            request.verdict = turn
            # "Never mind, fix the footer" goes on to other work. A bare one may only take edits back.
            own_files = set() if keywords(turn.reading.opening.partition(",")[2]) else request.files
            if request.turns and not own_files.issuperset(turn.files):
                request = None
        if request is None:
            taken_up = _taken_up(turn, previous, arrived, inheritance) if arrived else None
            request = taken_up or _worked_on(turn, previous)
            request.verdict = None
        request.turns.append(turn)
        request.has_result |= has_result(turn)
        previous = requests[request.key] = request
    return list((requests | inherited).values())
