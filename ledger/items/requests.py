"""Sorting the turns into requests. A yes, an answer or a return to the same files continues a request."""

from msgspec import Struct, field

from sess.agents.digest import Turn
from sess.ledger.items.turns import has_result, is_resume, question_answered_by
from sess.ledger.model import INHERITED, OpenItem
from sess.ledger.state.inheritance import Inheritance
from sess.wording.endings import only_invites_more
from sess.wording.phrases import coverage, keywords, lowered, title
from sess.wording.prompts import OPENING_LIMIT, named_by_verdict, read_prompt, work_in


class Request(Struct):
    """One piece of work that the person set going, or that a resume brought."""

    key: str
    name: str
    turns: list[Turn] = field(default_factory=list)
    inherited: OpenItem | None = None
    verdict: Turn | None = None  # The message in which the person cancelled it or put it off.

    @property
    def has_result(self) -> bool:
        return any(map(has_result, self.turns))

    @property
    def files(self) -> set[str]:
        return {path for turn in self.turns for path in turn.files}

    @property
    def is_cut_short(self) -> bool:
        """Whether its last turn was interrupted or failed."""
        return bool(self.turns) and self.turns[-1].state != "ended"

    @property
    def is_only_a_question(self) -> bool:
        """Whether the person only wanted to know something."""
        if self.inherited or self.has_result:
            return False
        return all(turn.reading.kind == "question" for turn in self.turns)


def _after(name: str, previous: Request) -> str:
    return f'{title(name)}, after "{title(work_in(previous.turns[0].reading), 80)}"'


def _name(turn: Turn, previous: Request | None) -> str:
    """Return the turn's opening words. If they name nothing, add what they answer."""
    reading, name = turn.reading, work_in(turn.reading)
    if is_resume(turn):
        return "Go on with the earlier work"
    if reading.picked:
        name = f"{name}: {'; '.join(reading.picked)}"
    elif reading.names_nothing and reading.answers and reading.answers.kind in ("question", "offer"):
        name = f"{title(name)}: {lowered(reading.answers.text)}"
    elif reading.names_nothing and previous:
        name = _after(name, previous)
    return title(name, OPENING_LIMIT)


def _is_unsettled(request: Request) -> bool:
    """Return whether the request has yet to deliver: it changed nothing, or its last checks failed."""
    if request.is_only_a_question:
        return False
    return not request.has_result or any(check.passed is False for check in request.turns[-1].checks)


def _continues(turn: Turn, previous: Request) -> bool:
    reading = turn.reading
    is_reaction = reading.kind in ("yes", "no", "pick") or reading.names_nothing
    if turn.mid_turn:
        return is_reaction
    if previous.is_cut_short:
        is_retry = reading.opening == previous.turns[-1].reading.opening
        return is_reaction or is_retry or not previous.files.isdisjoint(turn.files)
    if reading.kind == "no" or question_answered_by(turn, previous.turns[-1]):
        return True
    asked = reading.answers
    if asked and asked.kind == "question" and not only_invites_more(asked.text):
        return _is_unsettled(previous) or (is_reaction and reading.kind != "pick" and previous.has_result)
    return reading.kind == "yes" and _is_unsettled(previous)


class _Sorter:
    """Takes the turns in order, and gives each to a request."""

    def __init__(self, inheritance: Inheritance) -> None:
        self.requests: list[Request] = []
        self._inheritance = inheritance
        self._inherited: list[Request] = []
        self._has_admitted = False
        self._previous: Request | None = None  # The request of the last turn.

    def admit_inherited(self) -> None:
        """Add what a resume brought, once."""
        if not self._has_admitted:
            items = {item.text: item for item in self._inheritance.summary.open_items}
            self._inherited = [
                Request(INHERITED + text, text, inherited=item) for text, item in items.items()
            ]
            self.requests += self._inherited
            self._has_admitted = True

    def add(self, turn: Turn) -> None:
        if is_resume(turn) or turn.started > self._inheritance.at:
            self.admit_inherited()
        request = self._ruled_on(turn)
        if request is None:
            request = self._worked_on(turn)
            request.verdict = None
        request.turns.append(turn)
        self._previous = request

    def _open(self, key: str, name: str) -> Request:
        self.requests.append(Request(key, name))
        return self.requests[-1]

    def _offer_before(self, turn: Turn) -> Request | None:
        """Return a request for the offer that the turn answers. It keeps the key and ID of that offer."""
        ending = turn.reading.answers
        if self._previous is None or ending is None or ending.kind != "offer" or turn.mid_turn:
            return None
        name = ending.text
        if read_prompt(name).names_nothing:  # As in "Proceed?"
            name = _after(name, self._previous)
        return self._open(f"ending:{self._previous.turns[-1].id}", title(name, OPENING_LIMIT))

    def _object_of_verdict(self, turn: Turn) -> Request | None:
        """Return the request that a "no", a "never mind" or a "later" is about."""
        kind, previous = turn.reading.kind, self._previous
        if named := keywords(named_by_verdict(turn.reading.opening)):
            fitting = [request for request in self.requests if coverage(named, keywords(request.name)) >= 0.5]
            return fitting[-1] if fitting else None
        if offer := self._offer_before(turn):
            return offer
        if previous is None or is_resume(previous.turns[-1]):
            return self._next_inherited() if kind != "no" else None
        if kind == "never-mind" or previous.is_cut_short or (kind == "later" and _is_unsettled(previous)):
            return previous
        return None

    def _ruled_on(self, turn: Turn) -> Request | None:
        """Return the request that the turn cancels or puts off, with that verdict set."""
        if turn.reading.kind not in ("no", "never-mind", "later"):
            return None
        request = self._object_of_verdict(turn)
        if request is None:
            return None
        request.verdict = turn
        # "Never mind, fix the footer" goes on to other work.
        if not request.turns or request.files.issuperset(turn.files):
            return request
        return None

    def _worked_on(self, turn: Turn) -> Request:
        previous = self._previous
        if inherited := self._inherited_for(turn):
            return inherited
        if previous and not previous.verdict and _continues(turn, previous):
            return previous
        if turn.reading.kind == "yes" and (offer := self._offer_before(turn)):
            return offer
        return self._open(f"request:{turn.id}", _name(turn, previous))

    def _inherited_named(self, text: str) -> Request | None:
        """Return the inherited work whose words `text` repeats most, if it repeats half of them."""
        if not self._inherited:
            return None
        said = keywords(text)
        best = max(self._inherited, key=lambda request: coverage(keywords(request.name), said))
        is_question = best.inherited and best.inherited.status == "discussing"
        if is_question or coverage(keywords(best.name), said) < 0.5:
            return None
        return best

    def _next_inherited(self) -> Request | None:
        """Return the first inherited work that is the agent's to do, and that only a resume has touched."""
        for request in self._inherited:
            item = request.inherited
            is_untouched = all(map(is_resume, request.turns))
            if (
                item
                and is_untouched
                and not item.owner
                and item.status in ("in-progress", "pending", "blocked")
            ):
                return request
        return None

    def _inherited_for(self, turn: Turn) -> Request | None:
        """Return the inherited work that the turn takes up, if any."""
        if not self._inherited or (turn.reading.kind == "question" and not has_result(turn)):
            return None
        if is_resume(turn):
            return self._next_inherited()
        reading = turn.reading
        if named := self._inherited_named(reading.opening):
            return named
        follows_resume = self._previous is None or is_resume(self._previous.turns[-1])
        if follows_resume and (reading.names_nothing or answers_a_carried_question(turn, self._inheritance)):
            return self._next_inherited()
        if reading.kind == "yes" and self._previous and not self._previous.is_cut_short:
            offered = reading.answers.text if reading.answers else ""
            return self._inherited_named(offered) if offered else self._next_inherited()
        return None


def answers_a_carried_question(turn: Turn, inheritance: Inheritance) -> bool:
    """Return whether a message after a resume is the answer to a question that the resume brought."""
    questions = [item for item in inheritance.summary.open_items if item.status == "discussing"]
    reading = turn.reading
    if not questions or is_resume(turn) or turn.started < inheritance.at or reading.kind == "question":
        return False
    if reading.kind in ("no", "pick"):
        return True
    asked = keywords(" ".join(f"{item.text} {item.detail or ''} {item.words}" for item in questions))
    if reading.answers and reading.answers.kind == "question" and asked & keywords(reading.answers.text):
        return True
    return coverage(keywords(reading.opening), asked) >= 0.5


def sort_into_requests(turns: list[Turn], inheritance: Inheritance) -> list[Request]:
    """Return the requests in the order in which they arose. Each turn belongs to exactly one."""
    sorter = _Sorter(inheritance)
    for turn in turns:
        sorter.add(turn)
    sorter.admit_inherited()
    return sorter.requests
