"""The menu driver and the checks before each key, against a mock client that is described by data alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents.client import Live, Session
from sess.agents.digest import Digest
from sess.agents.events import Option, Question
from sess.agents.terminal import Menu, MenuRow, Screen, Terminal
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.fleet import answering, menus, sending, tmux
from sess.fleet.activity import Activity
from sess.fleet.answering import Response, answer
from sess.fleet.menus import shows_question
from sess.fleet.needs import need_of
from sess.fleet.prompts import Answer, Prompt
from sess.fleet.sending import send_message
from sess.fleet.state import SessionState

OWN = "Type your own answer"
TERMINAL = Terminal(
    read=None,
    command="/.*",
    allow_once={"permission": ["Allow once"]},
    empty_fields=[OWN],
    toggle_key="Space",
)
SESSION = Session("claude", "mock", "mock", None, None, 0, Live(1, "waiting", 0))
PERMISSION = Prompt("permission", "call-1", tool="bash", about="make deploy")
STORE = Question("Which store?", options=(Option("Redis"), Option("Disk")))


class MockClient:
    """Takes Enter for a yes, as real clients do, and redraws only some readings after a key."""

    def __init__(self, monkeypatch):
        for module in (answering, sending):
            monkeypatch.setattr(module, "read_again", self.read)
        for module in (answering, menus, sending):
            monkeypatch.setattr(module, "terminal", lambda _agent: TERMINAL)
        monkeypatch.setattr(tmux, "press", lambda _pane, key: self.receive(key))
        monkeypatch.setattr(tmux, "paste", lambda _pane, text: self.receive("paste", text))
        monkeypatch.setattr(sending, "_POLL_SECONDS", 0)
        self.open(None)

    def open(self, prompt, cursor=1, lag=0):
        self.prompt, self.cursor, self.lag = prompt, cursor, lag
        self.pane = tmux.Pane("socket", "%1", 1, "work", "")
        self.ticks, self.text, self.draft = set(), "", None if prompt else ""
        self.keys, self.results, self.stale = [], [], []
        self.after_key = lambda: None
        return self

    @property
    def question(self):
        return self.prompt.questions[len(self.results)]

    def menu(self):
        if self.prompt.kind == "permission":
            labels = enumerate(["Allow always", "Allow once", "Reject"], 1)
            rows = [MenuRow(number, label, focused=number == self.cursor) for number, label in labels]
            return Menu("permission", tuple(rows), subject=self.prompt.about)
        labels = [*(option.label for option in self.question.options), self.text or OWN]
        rows = [MenuRow(number, label, ticked=number in self.ticks) for number, label in enumerate(labels, 1)]
        if self.question.multi_select:
            rows.append(MenuRow(len(rows) + 1, "Submit", is_button=True))
        rows[self.cursor - 1] = rows[self.cursor - 1]._replace(focused=True)
        return Menu("question", tuple(rows), subject=self.question.text)

    def read(self, *_):
        if self.stale:
            return self.stale.pop()
        activity = Activity("asking" if self.prompt else "idle", 0, "agent", self.prompt)
        screen = Screen(draft=self.draft, menu=self.menu() if self.prompt else None)
        return SessionState(SESSION, Digest(), activity, screen, pane=self.pane)

    def receive(self, key, text=""):
        self.stale = [self.read()] * self.lag
        self.keys.append(key)
        self.cursor += {"Down": 1, "Up": -1}.get(key, 0)
        if key == "Space":
            self.ticks ^= {self.cursor}
        elif key == "paste":
            self.text = text
        elif key == "Enter":
            self.confirm()
        self.after_key()

    def confirm(self):
        if self.prompt.kind == "permission":
            self.results.append(self.menu().focused.label)
        else:
            picked = self.ticks if self.question.multi_select else {self.cursor}
            options = [number - 1 for number in sorted(picked) if number <= len(self.question.options)]
            self.results.append(Answer(tuple(options), self.text))
        self.cursor, self.ticks, self.text = 1, set(), ""
        if len(self.results) >= len(self.prompt.questions):
            self.prompt = None

    def respond(self, **response):
        return answer(SESSION, Response(**response), need_of(self.read()).key, Settings())


@pytest.fixture
def client(monkeypatch):
    return MockClient(monkeypatch)


@st.composite
def questions_with_answers(draw):
    count, multi_select = draw(st.integers(1, 11)), draw(st.booleans())
    options = tuple(Option(f"zone-{index}") for index in range(count))
    text = draw(st.sampled_from(["", "2 of them"]))
    picks = st.lists(st.integers(0, count - 1), min_size=1, max_size=3 if multi_select else 1, unique=True)
    picked = draw(picks) if multi_select or not text else []
    return options, multi_select, Answer(tuple(sorted(picked)), text)


@given(st.lists(questions_with_answers(), min_size=1, max_size=3), st.integers(1, 2), st.integers(0, 2))
def test_the_client_gets_the_chosen_answers_however_slowly_it_redraws(client, pages, cursor, lag):
    # Each text begins with the next one, so that a page which is not yet redrawn looks like the next.
    questions = [
        Question("Which" + " one" * (3 - index), "", options, multi_select)
        for index, (options, multi_select, _) in enumerate(pages)
    ]
    answers = [given for *_, given in pages]
    client.open(Prompt("question", "call-1", tuple(questions)), cursor, lag).respond(answers=answers)
    assert client.results == answers


@pytest.mark.parametrize("cursor", [1, 2, 3])
def test_an_approval_takes_the_row_that_allows_once(client, cursor):
    client.open(PERMISSION, cursor).respond(decision="approve")
    assert client.results == ["Allow once"]


def test_text_never_reaches_a_permission_prompt(client):
    with pytest.raises(SessError, match="takes --approve"):
        client.open(PERMISSION).respond(texts=["no, do not"])
    assert not send_message(SESSION, "no, do not", Settings()).ok
    assert client.keys == []


def test_enter_is_withheld_if_a_prompt_opens_over_a_pasted_message(client):
    client.after_key = lambda: vars(client).update(prompt=PERMISSION, draft="no, do not")
    assert "Enter was not sent" in send_message(SESSION, "no, do not", Settings()).detail
    assert client.keys == ["paste"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"prompt": PERMISSION._replace(id="call-2")}, "no longer the one that was shown"),
        ({"pane": tmux.Pane("socket", "%2", 1, "work", "")}, "can no longer be proven"),
        ({"pane": tmux.Pane("socket", "%1", 1, "work", "", "is in copy mode")}, "copy mode"),
        ({"draft": "half a thought"}, "holds a draft"),
        ({"cursor": 1}, "does not show the prompt as expected"),
    ],
)
def test_a_change_between_two_keys_stops_the_second(client, monkeypatch, change, complaint):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0)
    client.open(PERMISSION).after_key = lambda: vars(client).update(change)
    with pytest.raises(SessError, match=complaint):
        client.respond(decision="approve")
    assert client.keys == ["Down"]


def test_an_answer_that_someone_has_begun_gets_no_key(client):
    client.open(Prompt("question", "call-1", (STORE,))).text = "Memc"
    with pytest.raises(SessError, match="begun to type"):
        client.respond(labels=["Disk"])
    assert client.keys == []


@pytest.mark.parametrize(
    ("subject", "label", "shown"),
    [
        ("Which `store`?", "Redis", True),
        ("…store?", "Redis", True),
        ("Which …", "Redis", True),
        ("Which", "Redis", False),
        ("Which port?", "Redis", False),
        ("Which store?", "Disk", False),
    ],
)
def test_a_page_is_known_by_its_text_and_its_rows(subject, label, shown):
    assert (
        shows_question(Menu("question", (MenuRow(1, label, focused=True),), subject=subject), STORE) == shown
    )
