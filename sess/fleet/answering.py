"""Answering what a session waits for."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sess.agents.client import Session
from sess.agents.screen_text import squash
from sess.agents.terminal import terminal
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.secrets import MASK, find_secrets
from sess.base.text import one_line, safe
from sess.fleet import sending
from sess.fleet.menus import MenuDriver
from sess.fleet.needs import Need, need_of
from sess.fleet.options import match_answers
from sess.fleet.prompts import Answer, Prompt, describe
from sess.fleet.sending import NOTHING_SENT, Delivery, by_hand, clean_message, poll_state, send_message
from sess.fleet.state import SessionState, read_again

_LOOK_AGAIN = f"{NOTHING_SENT} See `sess needs`."
_PLAIN_WORD = r"[\w+/=.:@%,!^-]+"  # Nothing in it means anything to a shell, however often it is read.
_OUTCOMES = {"approve": "Approved once.", "deny": "Denied.", None: "Answered."}


class Response(NamedTuple):
    """What the person answers: labels and texts, or `answers` that are already matched to the questions."""

    labels: Sequence[str] = ()
    texts: Sequence[str] = ()
    decision: Literal["approve", "deny"] | None = None
    answers: Sequence[Answer] = ()

    def answers_to(self, prompt: Prompt) -> Sequence[Answer]:
        return self.answers or match_answers(prompt.questions, self.labels, self.texts)


RETRY = Response(texts=["Try again from where the error stopped you."])
RESUME = Response(texts=["Continue."])
CLOSE = Response(texts=["Close this session with `sess close`."])


def answer(session: Session, response: Response, key: str | None, settings: Settings) -> Delivery:
    """Answer the need with this key, or the present one. Raise `SessError` unless the answer has arrived."""
    if sending.is_caller(session):
        raise SessError("A session cannot answer itself.", "The person answers it, in its own terminal.")
    answers = [old._replace(text=clean_message(old.text)) if old.text else old for old in response.answers]
    response = response._replace(texts=[clean_message(text) for text in response.texts], answers=answers)
    state = read_again(session, settings)
    need, prompt = need_of(state), state.activity.prompt
    current_key = need.key if need else None
    if key not in (None, current_key):
        raise SessError(f"{state.name} no longer shows the prompt that has that key.", _LOOK_AGAIN)
    if need is None or prompt is None or not prompt.blocking:
        delivery = send_message(session, _as_message(state, response), settings)
        if not delivery.ok:
            raise SessError(f"{state.name} did not get the answer.", delivery.detail)
        return delivery

    if response.decision == "approve" and key is None:
        raise SessError("An approval needs the key of the prompt that was shown.", _LOOK_AGAIN)
    outcome = _OUTCOMES[response.decision]
    is_only_words = response.texts and not response.decision and not response.labels
    if prompt.kind == "plan" and is_only_words:
        response = response._replace(decision="deny")  # Words in reply to a plan ask for changes to it.
    _check_response_fits(state, prompt, response)
    if prompt.questions and not response.decision:
        response = response._replace(answers=response.answers_to(prompt))
    if sending.route_of(state, settings) != "tmux":
        raise SessError(f"{state.name}'s prompt can only be answered through tmux.", by_hand(state))
    if response.decision == "deny" and response.texts:
        _deny_with_reason(need, prompt, response)
    else:
        _type_response(need, prompt, response)
    return Delivery(True, "tmux", outcome)


def may_mask_code(shown: str, on_screen: str) -> bool:
    """Return False only if the screen, which masks nothing, proves each mask to stand for one plain word."""
    if MASK not in shown:
        return False
    on_screen = " ".join(on_screen.split())  # A name and its value may be on either side of a wrap.
    if squash(safe(on_screen)) != squash(shown):
        return True
    hidden = [on_screen[secret.start : secret.end] for secret in find_secrets(on_screen)]
    return not all(re.fullmatch(_PLAIN_WORD, word) for word in hidden)


def _check_response_fits(state: SessionState, prompt: Prompt, response: Response) -> None:
    """Raise `SessError` unless the prompt takes such a response. Text never answers a permission prompt."""
    if prompt.kind in ("permission", "plan"):
        fits, hint = response.decision is not None, "It takes --approve --key KEY, or --deny."
    elif prompt.questions:
        fits, hint = response.decision != "approve", "It takes --option or --text."
    else:
        fits, hint = (prompt.kind, response.decision) == ("question", "deny"), by_hand(state)
    if not fits:
        raise SessError(f"{state.name} shows: {one_line(describe(prompt), 200)}", f"{NOTHING_SENT} {hint}")


def _in_words(prompt: Prompt, answers: Sequence[Answer]) -> list[list[str]]:
    """Return, for each question, the labels that were chosen and then any text."""
    all_words = []
    for question, given in zip(prompt.questions, answers, strict=True):
        words = [question.options[index].label for index in given.options]
        if given.text:
            words.append(given.text)
        all_words.append(words)
    return all_words


def _as_message(state: SessionState, response: Response) -> str:
    """Return the message that answers a session which shows no menu."""
    prompt = state.activity.prompt
    if prompt and not response.decision:
        answers = [", ".join(words) for words in _in_words(prompt, response.answers_to(prompt))]
        if len(answers) == 1:
            return answers[0]
        pairs = zip(prompt.questions, answers, strict=True)
        return "\n".join(f"{question.text} {given}" for question, given in pairs)
    if response.labels or response.decision:
        raise SessError(f"{state.name} has no prompt open.", _LOOK_AGAIN)
    if state.activity.kind == "working":
        raise SessError(f"{state.name} is working and asks nothing.", "`sess send` queues a message for it.")
    return "\n".join(response.texts)


def _deny_with_reason(need: Need, prompt: Prompt, response: Response) -> None:
    """Where no row takes a reason: refuse, which ends the turn, and then send the reason as a message."""
    state = need.state
    menu = poll_state(state, lambda now: now.screen.menu)  # A prompt is reported before it is drawn.
    if menu and MenuDriver(need).reason_row(menu):
        _type_response(need, prompt, response)
        return
    reason = "\n".join(response.texts)
    sending.refuse_commands(state.session.agent, reason)
    _type_response(need, prompt, Response(decision="deny"))
    poll_state(state, lambda now: now.activity.kind != "working" and not now.activity.is_blocked)
    delivery = send_message(state.session, reason, state.settings)
    if not delivery.ok:
        raise SessError(f"{state.name} got the refusal, but not its reason.", delivery.detail)


def _type_response(need: Need, prompt: Prompt, response: Response) -> None:
    state, driver = need.state, MenuDriver(need)
    with sending.input_lock():
        try:
            if response.decision == "approve":
                _check_all_was_shown(prompt, driver)
                driver.approve(prompt.kind)
            elif response.decision == "deny":
                driver.deny(prompt.kind, "\n".join(response.texts))
                _confirm_denial(state)
            else:
                driver.answer(prompt.questions, response.answers)
        except SessError as error:
            progress = "The answer is incomplete." if driver.has_typed else NOTHING_SENT
            raise SessError(f"{state.name}: {error}", f"{progress} {by_hand(state)}") from error

    def has_arrived(now: SessionState) -> bool:
        went_to_input_box = now.screen.menu and now.screen.draft
        if driver.is_same_prompt(now) or went_to_input_box:
            return False
        return response.decision is not None or _transcript_agrees(now, prompt, response.answers)

    if not poll_state(state, has_arrived):
        raise SessError(f"The keys were sent, but {state.name} has not recorded that answer.", by_hand(state))


def _confirm_denial(before: SessionState) -> None:
    """Confirm a refusal, if the client has put up a page that asks for that."""
    client = terminal(before.session.agent)
    if client.is_denial_page is None:
        return
    poll_state(before, lambda now: now.screen.menu != before.screen.menu)
    after = read_again(before.session, before.settings)
    need, menu = need_of(after), after.screen.menu
    if need and menu and client.is_denial_page(menu):
        MenuDriver(need).press("Enter", client.is_denial_page)


def _check_all_was_shown(prompt: Prompt, driver: MenuDriver) -> None:
    """Raise `SessError` if the person could approve a part of a command that `sess` did not show."""
    if prompt.kind != "permission":
        return
    if prompt.is_partial:
        raise SessError("It is too long to be shown whole here, so it must be read there.")
    menu = driver.wait_for(lambda menu: menu.kind == "permission")
    if may_mask_code(safe(prompt.about), menu.subject):
        raise SessError(f"The part shown as {MASK} may hold commands, so it must be read there.")


def _transcript_agrees(state: SessionState, prompt: Prompt, answers: Sequence[Answer]) -> bool:
    """Return whether the transcript has the answers that were chosen, if it has the question at all."""
    asks = [ask for turn in state.digest.turns for ask in turn.asks if ask.id == prompt.id]
    if not asks:
        return True
    recorded = asks[0].answers or ()
    if len(recorded) != len(answers):
        return False
    for words, kept in zip(_in_words(prompt, answers), recorded, strict=True):
        if squash(one_line(words[0]))[:20] not in squash(kept):
            return False
    return True
