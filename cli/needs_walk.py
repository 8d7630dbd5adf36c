"""`sess needs --answer`: each need in turn, with the choices that its kind calls for."""

from collections.abc import Sequence
from typing import Literal

from sess.agents.events import Question
from sess.agents.terminal import Answer, Prompt
from sess.base.config import Settings
from sess.base.errors import DecisionNeededError, SessError
from sess.base.text import one_line, safe
from sess.cli.interrupts import if_interrupted
from sess.cli.jump import jump
from sess.cli.needs_panel import labels_of
from sess.cli.options import Common
from sess.cli.output import show, tell
from sess.cli.prompts import Choice, ask_text, can_prompt, choose_many, choose_one
from sess.cli.send import look_first, show_delivery
from sess.fleet.answering import Reply, answer
from sess.fleet.delivery import Delivery, by_hand
from sess.fleet.needs import Need, asked, idle_minutes, reply_ending, route_of
from sess.fleet.state import WAIT_MARKER, dismiss
from sess.fleet.suggestions import load_suggestions
from sess.wording.endings import read_ending

Action = Reply | Literal["skip", "investigate", "dismiss", "words"]

_RETRY = "Try again from where the error stopped you."
_RESUME = "Continue."
_CLOSE = "Close this session with `sess close`."
_INVESTIGATE: Choice[Action] = Choice("Investigate (go to its pane)", "investigate")
_OWN_WORDS, _SKIP = -1, -2
_FLAGS = "Answer each with `sess answer SESSION` and --option, --text, --approve --key or --deny."


def walk(common: Common, needs: Sequence[Need], settings: Settings) -> int:
    if common.json:  # The array is already out, and must stay the only value.
        tell(_FLAGS)
        return DecisionNeededError.exit_code
    if not can_prompt(common):
        offers = (
            f"\n  {need.state.short_id}  --key {need.key}  {_put(need, need.state.name)}" for need in needs
        )
        raise DecisionNeededError(
            f"These need an answer, and there is no terminal to ask at:{''.join(offers)}", _FLAGS
        )
    labels, suggestions, failed = labels_of(needs), load_suggestions(), False
    for need in needs:
        show()
        try:
            action = _ask(need, labels[need.key], suggestions.get(need.key, ""), settings)
            _act(common, need, action, settings)
        except SessError as error:
            show_delivery(need.state.name, Delivery(False, "none", safe(str(error))))
            failed = True
    return 1 if failed else 0


def _act(common: Common, need: Need, action: Action, settings: Settings) -> None:
    if isinstance(action, Reply):
        with if_interrupted(lambda: look_first(need.state.name)):
            show_delivery(need.state.name, answer(need.state.session, action, need.key, settings))
    elif action == "investigate":
        jump(common, need.state)
    elif action == "dismiss":
        dismiss(need.state.session)


def _put(need: Need, label: str) -> str:
    """The need as a question to the person."""
    state = need.state
    if state.verdict.prompt:
        return f"{label}: {one_line(asked(state.verdict.prompt), 200)}"
    if state.verdict.error:
        return f"{label} hit {one_line(state.verdict.error[0])} — retry? skip? investigate?"
    if need.kind == "WAIT":
        return f"{label} says: {WAIT_MARKER} {one_line(state.waiting or '', 200)} — answer:"
    ending = one_line(reply_ending(state, 120))
    return f"{label} idle {idle_minutes(state)}m after: '{ending}' — resume? close? other?"


def _ask(need: Need, label: str, suggestion: str, settings: Settings) -> Action:
    prompt, question = need.state.verdict.prompt, _put(need, label)
    if need.state.is_blocked and route_of(need.state, settings) != "tmux":
        show(f"{question}\n  {by_hand(need.state)}")
        return "skip"
    if prompt and prompt.questions:
        return _ask_questions(label, prompt.questions)
    if prompt:
        return _ask_decision(question, prompt)
    if need.kind == "WAIT":
        return _in_words(question, suggestion)
    action = choose_one(question, _error_choices() if need.kind == "ERR" else _idle_choices(need))
    return _in_words("Your message:", suggestion) if action == "words" else action


def _error_choices() -> list[Choice[Action]]:
    return [
        Choice("Retry", Reply(texts=[_RETRY])),
        Choice("Skip", "skip"),
        _INVESTIGATE,
    ]


def _idle_choices(need: Need) -> list[Choice[Action]]:
    """A bare "Continue." is no answer to a question, so there Enter must not send it."""
    asks = read_ending(need.state.verdict.reply or "").kind == "question"
    choices: list[Choice[Action]] = [
        Choice("Resume", Reply(texts=[_RESUME])),
        Choice("Close (ask it to run its closeout)", Reply(texts=[_CLOSE])),
        Choice("Other (write a message)", "words"),
        Choice("Dismiss (count it as done)", "dismiss"),
        Choice("Skip", "skip"),
    ]
    return sorted(choices, key=lambda choice: asks and choice.value != "words")


def _in_words(question: str, suggestion: str) -> Action:
    text = ask_text(question, one_line(suggestion)).strip()
    return Reply(texts=[text]) if text else "skip"


def _ask_decision(question: str, prompt: Prompt) -> Action:
    """Skip comes first, so that an Enter too many approves nothing."""
    choices: list[Choice[Action]] = [Choice("Skip", "skip")]
    if prompt.kind != "dialog":
        if safe(prompt.about) not in question:
            show("\n".join(f"  │ {line}" for line in safe(prompt.about).split("\n")))
        choices += [
            Choice("Approve once", Reply(ruling="approve")),
            Choice("Deny", Reply(ruling="deny")),
            Choice("Deny, and say why", "words"),
        ]
    choices.append(_INVESTIGATE)
    action = choose_one(question, choices)
    if action == "words":
        reason = ask_text("Why?").strip()
        return Reply(texts=[reason] if reason else [], ruling="deny")
    return action


def _ask_questions(label: str, questions: Sequence[Question]) -> Action:
    answers = []
    for question in questions:
        given = _ask_question(f"{label}: {one_line(question.text)}", question)
        if given == Answer():
            return "skip"
        answers.append(given)
    return Reply(answers=answers)


def _ask_question(title: str, question: Question) -> Answer:
    choices = [
        Choice(" — ".join(filter(None, (one_line(each.label), one_line(each.description, 60)))), index)
        for index, each in enumerate(question.options)
    ]
    choices.append(Choice("Other (write an answer)", _OWN_WORDS))
    if question.multi_select:
        picked = choose_many(title, choices)
    else:
        picked = [choose_one(title, [*choices, Choice("Skip", _SKIP)])]
    text = ask_text("Your answer:").strip() if _OWN_WORDS in picked else ""
    return Answer(tuple(index for index in picked if index >= 0), text)
