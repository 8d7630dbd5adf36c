"""Answering what a session waits for."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from sess.agents.client import Session
from sess.agents.digest import GAP
from sess.agents.terminal import SCROLLED, Answer, Keyboard, Prompt, Terminal, squash, terminal
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.secrets import MASK, find_secrets
from sess.base.text import one_line, safe
from sess.fleet.choices import fit
from sess.fleet.delivery import (
    NOTHING_SENT,
    Delivery,
    by_hand,
    for_pasting,
    is_caller,
    message_text,
    refuse_commands,
    send_prompt,
)
from sess.fleet.keyboard import PromptKeyboard, await_state, typing_alone
from sess.fleet.needs import Need, asked, need_of, route_of
from sess.fleet.state import SessionState, read_again

_LOOK_AGAIN = f"{NOTHING_SENT} See `sess needs`."
_PLAIN_WORD = r"[\w+/=.:@%,!^-]+"  # Nothing in it means anything to a shell, however often it is read.


class Reply(NamedTuple):
    """As the person gave it: labels and texts, or `answers` that are already matched to the questions."""

    labels: Sequence[str] = ()
    texts: Sequence[str] = ()
    ruling: Literal["approve", "deny"] | None = None
    answers: Sequence[Answer] = ()


def answer(session: Session, reply: Reply, key: str | None, settings: Settings) -> Delivery:
    """Raises `SessError` unless the answer is known to have arrived. `key` is that of the need as shown."""
    if is_caller(session):
        raise SessError("A session cannot answer itself.", "The person answers it, in its own terminal.")
    reply = reply._replace(
        texts=[message_text(text) for text in reply.texts],
        answers=[each._replace(text=each.text and message_text(each.text)) for each in reply.answers],
    )
    state = read_again(session, settings)
    need = need_of(state)
    if key is not None and (need is None or need.key != key):
        raise SessError(f"{state.name} no longer shows the prompt that has that key.", _LOOK_AGAIN)
    prompt = state.verdict.prompt
    if need and prompt and prompt.blocking:
        if reply.ruling == "approve" and key is None:
            raise SessError("An approval needs the key of the prompt that was shown.", _LOOK_AGAIN)
        if _refuses_with_reason(prompt, reply) and not _takes_reason(state, settings):
            return _refuse_then_explain(need, prompt, "\n".join(reply.texts), settings)
        return _answer_prompt(need, prompt, reply, settings)
    delivery = send_prompt(session, _as_message(state, reply), settings)
    if not delivery.ok:
        raise SessError(f"{state.name} did not get the answer.", delivery.detail)
    return delivery


def _refuses_with_reason(prompt: Prompt, reply: Reply) -> bool:
    """Words in reply to a plan ask for changes to it."""
    if reply.ruling == "deny":
        return prompt.kind != "dialog" and bool(reply.texts)
    return prompt.kind == "plan" and bool(reply.texts) and not (reply.ruling or reply.labels)


def _takes_reason(state: SessionState, settings: Settings) -> bool:
    """A client may report a prompt a moment before it draws it."""
    menu = await_state(state, settings, lambda now: now.screen.menu) if state.pane else None
    return bool(menu and terminal(state.session.agent).takes_reason(menu))


def _refuse_then_explain(need: Need, prompt: Prompt, reason: str, settings: Settings) -> Delivery:
    state = need.state
    refuse_commands(state.session.agent, reason)
    refusal = _answer_prompt(need, prompt, Reply(ruling="deny"), settings)
    await_state(state, settings, lambda now: now.verdict.activity != "working" and not now.is_blocked)
    if not (delivery := send_prompt(state.session, reason, settings)).ok:
        raise SessError(f"{state.name} got the refusal, but not its reason.", delivery.detail)
    return refusal


def _answers_to(prompt: Prompt, reply: Reply) -> Sequence[Answer]:
    return reply.answers or fit(prompt.questions, reply.labels, reply.texts)


def _in_words(prompt: Prompt, answers: Sequence[Answer]) -> list[list[str]]:
    return [
        [*(question.options[index].label for index in given.options), *filter(None, [given.text])]
        for question, given in zip(prompt.questions, answers, strict=True)
    ]


def _as_message(state: SessionState, reply: Reply) -> str:
    prompt = state.verdict.prompt
    if prompt and not reply.ruling:
        words = [", ".join(each) for each in _in_words(prompt, _answers_to(prompt, reply))]
        lines = (f"{question.text} {each}" for question, each in zip(prompt.questions, words, strict=True))
        return words[0] if len(words) == 1 else "\n".join(lines)
    if reply.labels or reply.ruling:
        raise SessError(f"{state.name} has no prompt open.", _LOOK_AGAIN)
    if state.verdict.activity == "working":
        raise SessError(f"{state.name} is working and asks nothing.", "`sess send` queues a message for it.")
    return "\n".join(reply.texts)


def may_mask_code(shown: str, on_screen: str) -> bool:
    """False only where the screen, which masks nothing, proves each mask to stand for one plain word."""
    if MASK not in shown:
        return False
    on_screen = " ".join(on_screen.split())  # A name and its value may be on either side of a wrap.
    hidden = (on_screen[each.start : each.end] for each in find_secrets(on_screen))
    is_same = squash(safe(on_screen)) == squash(shown)
    return not (is_same and all(re.fullmatch(_PLAIN_WORD, word) for word in hidden))


def _approve(client: Terminal, keyboard: Keyboard, prompt: Prompt) -> None:
    if prompt.kind == "permission":
        if GAP in prompt.about or prompt.about.startswith(SCROLLED):
            raise SessError("It is too long to be shown whole here, so it must be read there.")
        if may_mask_code(safe(prompt.about), keyboard.see(lambda menu: menu.kind == prompt.kind).subject):
            raise SessError(f"The part shown as {MASK} may hold commands, so it must be read there.")
    client.approve(keyboard, prompt)


def _keys_for(state: SessionState, prompt: Prompt, reply: Reply) -> Callable[[Keyboard], None]:
    """Only an explicit approval can lead to the keys that approve."""
    client, reason = terminal(state.session.agent), "\n".join(reply.texts)
    is_decision = prompt.kind in ("permission", "plan")
    if reply.ruling == "approve" and is_decision:
        return lambda keyboard: _approve(client, keyboard, prompt)
    if is_decision and (reply.ruling == "deny" or _refuses_with_reason(prompt, reply)):
        return lambda keyboard: client.deny(keyboard, prompt, reason and for_pasting(reason))
    if reply.ruling == "deny" and prompt.kind == "question":
        return lambda keyboard: client.deny(keyboard, prompt, "")
    if prompt.questions and not reply.ruling:
        answers = [a._replace(text=a.text and for_pasting(a.text)) for a in _answers_to(prompt, reply)]
        return lambda keyboard: client.answer(keyboard, prompt.questions, answers)
    takes = "It takes --approve --key KEY, or --deny." if is_decision else "It takes --option or --text."
    hint = takes if is_decision or prompt.questions else by_hand(state)
    raise SessError(f"{state.name} shows: {one_line(asked(prompt), 200)}", f"{NOTHING_SENT} {hint}")


def _answer_prompt(need: Need, prompt: Prompt, reply: Reply, settings: Settings) -> Delivery:
    state = need.state
    keys = _keys_for(state, prompt, reply)
    if route_of(state, settings) != "tmux":
        raise SessError(f"{state.name}'s prompt can only be answered through tmux.", by_hand(state))
    keyboard = PromptKeyboard(need, prompt, settings)
    with typing_alone():
        try:
            keys(keyboard)
        except SessError as error:
            progress = "The answer is incomplete." if keyboard.typed else NOTHING_SENT
            raise SessError(f"{state.name}: {error}", f"{progress} {by_hand(state)}") from error
    expected = _in_words(prompt, _answers_to(prompt, reply)) if not reply.ruling and prompt.questions else []
    if not await_state(state, settings, lambda now: _has_arrived(now, keyboard, prompt, expected)):
        raise SessError(f"The keys were sent, but {state.name} has not recorded that answer.", by_hand(state))
    outcomes = {"approve": "Approved once.", "deny": "Denied.", None: "Answered."}
    return Delivery(True, "tmux", outcomes[reply.ruling])


def _has_arrived(
    state: SessionState, keyboard: PromptKeyboard, prompt: Prompt, expected: Sequence[Sequence[str]]
) -> bool:
    """The prompt has closed, no key went to the input box, and the transcript has what was chosen."""
    if keyboard.is_same_prompt(state) or (state.screen.menu and state.screen.draft):
        return False
    ask = next((ask for turn in state.digest.turns for ask in turn.asks if ask.id == prompt.id), None)
    if ask is None or not expected:
        return True
    recorded = [squash(each) for each in ask.answers or ()]
    return len(recorded) == len(expected) and all(
        squash(one_line(words[0]))[:20] in kept for words, kept in zip(expected, recorded, strict=True)
    )
