"""`sess needs --answer`: each need in turn, with the choices that its kind calls for."""

from collections.abc import Sequence
from typing import Literal

from sess.agents.events import Question
from sess.base.config import Settings
from sess.base.errors import DecisionNeededError, SessError
from sess.base.text import one_line, safe
from sess.cli.interrupts import if_interrupted
from sess.cli.jump import jump
from sess.cli.needs_panel import labels_of
from sess.cli.options import Common
from sess.cli.output import show, tell
from sess.cli.prompts import Choice, ask_text, can_prompt, choose_many, choose_one
from sess.cli.send import may_have_arrived, show_delivery
from sess.fleet.answering import CLOSE, RESUME, RETRY, Response, answer
from sess.fleet.needs import Need
from sess.fleet.options import Answer
from sess.fleet.prompts import Prompt, describe
from sess.fleet.sending import Delivery, by_hand, route_of
from sess.fleet.state import dismiss
from sess.fleet.suggestions import load_suggestions
from sess.wording.endings import read_ending
from sess.wording.next_steps import WAIT_MARKER

Action = Response | Literal["skip", "investigate", "dismiss", "write"]

_SKIP: Choice[Action] = Choice("Skip", "skip")
_INVESTIGATE: Choice[Action] = Choice("Investigate (go to its pane)", "investigate")
# These stand among the indexes of a question's options.
_OWN_ANSWER = -1
_NO_ANSWER = -2
_FLAGS = "Answer each with `sess answer SESSION` and --option, --text, --approve --key or --deny."


def walk(common: Common, needs: Sequence[Need], settings: Settings) -> int:
    if common.json:  # The array is already out, and must stay the only value.
        tell(_FLAGS)
        return DecisionNeededError.exit_code
    if not can_prompt(common):
        lines = ["These need an answer, and there is no terminal to ask at:"]
        for need in needs:
            lines.append(f"  {need.state.short_id}  --key {need.key}  {_headline(need, need.state.name)}")
        raise DecisionNeededError("\n".join(lines), _FLAGS)
    labels = labels_of(needs)
    suggestions = load_suggestions()
    exit_code = 0
    for need in needs:
        show()
        if needs_own_terminal(need, settings):
            show(f"{_headline(need, labels[need.key])}\n  {by_hand(need.state)}")
            continue
        try:
            action = ask_what_to_do(need, labels[need.key], suggestions.get(need.key, ""))
            _act(common, need, action, settings)
        except SessError as error:
            show_delivery(need.state.name, Delivery(False, "none", safe(str(error))))
            exit_code = 1
    return exit_code


def _act(common: Common, need: Need, action: Action, settings: Settings) -> None:
    if isinstance(action, Response):
        with if_interrupted(lambda: may_have_arrived(need.state.name)):
            show_delivery(need.state.name, answer(need.state.session, action, need.key, settings))
    elif action == "investigate":
        jump(common, need.state)
    elif action == "dismiss":
        dismiss(need.state.session)


def _headline(need: Need, label: str) -> str:
    """Return the need as a question to the person."""
    activity = need.state.activity
    if activity.prompt:
        return f"{label}: {one_line(describe(activity.prompt), 200)}"
    if activity.error:
        return f"{label} hit {one_line(activity.error[0])} — retry? skip? investigate?"
    if need.kind == "WAIT":
        return f"{label} says: {WAIT_MARKER} {one_line(need.state.stated_wait or '', 200)} — answer:"
    return f"{label} idle {need.minutes}m after: '{one_line(need.end_of_reply(120))}' — resume? close? other?"


def needs_own_terminal(need: Need, settings: Settings) -> bool:
    """Return whether the need is an open prompt that no key from here can reach."""
    return need.state.activity.is_blocked and route_of(need.state, settings) != "tmux"


def ask_what_to_do(need: Need, label: str, suggestion: str) -> Action:
    prompt = need.state.activity.prompt
    headline = _headline(need, label)
    if prompt and prompt.questions:
        return _ask_questions(label, prompt.questions)
    if prompt:
        return _ask_decision(headline, prompt)
    if need.kind == "WAIT":
        return _ask_message(headline, suggestion)
    if need.kind == "ERR":
        return choose_one(headline, [Choice("Retry", RETRY), _SKIP, _INVESTIGATE])
    action = choose_one(headline, _idle_choices(need))
    return _ask_message("Your message:", suggestion) if action == "write" else action


def _idle_choices(need: Need) -> list[Choice[Action]]:
    resume: Choice[Action] = Choice("Resume", RESUME)
    close: Choice[Action] = Choice("Close (ask it to run its closeout)", CLOSE)
    write: Choice[Action] = Choice("Other (write a message)", "write")
    done: Choice[Action] = Choice("Dismiss (count it as done)", "dismiss")
    if read_ending(need.state.activity.reply or "").kind == "question":
        return [write, resume, close, done, _SKIP]  # "Continue." is no answer, so Enter must not send it.
    return [resume, close, write, done, _SKIP]


def _ask_message(headline: str, suggestion: str) -> Action:
    text = ask_text(headline, one_line(suggestion)).strip()
    return Response(texts=[text]) if text else "skip"


def _ask_decision(headline: str, prompt: Prompt) -> Action:
    choices = [_SKIP]  # It comes first, so that one Enter too many approves nothing.
    if prompt.kind != "dialog":
        if safe(prompt.about) not in headline:
            headline += "".join(f"\n  │ {line}" for line in safe(prompt.about).split("\n"))
        choices += [
            Choice("Approve once", Response(decision="approve")),
            Choice("Deny", Response(decision="deny")),
            Choice("Deny, and say why", "write"),
        ]
    action = choose_one(headline, [*choices, _INVESTIGATE])
    if action != "write":
        return action
    reason = ask_text("Why?").strip()
    return Response(texts=[reason] if reason else [], decision="deny")


def _ask_questions(label: str, questions: Sequence[Question]) -> Action:
    answers = []
    for question in questions:
        given = _ask_question(f"{label}: {one_line(question.text)}", question)
        if given == Answer():
            return "skip"
        answers.append(given)
    return Response(answers=answers)


def _ask_question(headline: str, question: Question) -> Answer:
    choices = []
    for index, option in enumerate(question.options):
        title = one_line(option.label)
        if option.description:
            title += f" — {one_line(option.description, 60)}"
        choices.append(Choice(title, index))
    choices.append(Choice("Other (write an answer)", _OWN_ANSWER))
    if question.multi_select:
        picked = choose_many(headline, choices)
    else:
        picked = [choose_one(headline, [*choices, Choice("Skip", _NO_ANSWER)])]
    text = ask_text("Your answer:").strip() if _OWN_ANSWER in picked else ""
    return Answer(tuple(index for index in picked if index >= 0), text)
