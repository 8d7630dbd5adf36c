"""`sess answer`, and asking the person for an answer, as `sess needs --answer` and the board do."""

from collections.abc import Sequence
from typing import Annotated, Literal

from sess.agents.clients import live_sessions
from sess.agents.events import Question
from sess.base.config import Settings
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.text import one_line, safe
from sess.cli.interrupts import if_interrupted
from sess.cli.jump import jump
from sess.cli.options import SESSION_HELP, Common, argument, flag, option
from sess.cli.output import show, tell
from sess.cli.prompts import Choice, ask_text, can_prompt, choose_many, choose_one
from sess.cli.selection import distinct_names, identity_json, live_session
from sess.cli.send import may_have_arrived, show_delivery
from sess.fleet.answering import CLOSE, RESUME, RETRY, Response, answer
from sess.fleet.needs import Need, load_suggestions
from sess.fleet.prompts import Answer, Prompt, describe
from sess.fleet.sending import Delivery, by_hand, route_of
from sess.fleet.state import dismiss
from sess.wording.endings import read_ending
from sess.wording.next_steps import WAIT_MARKER

Action = Response | Literal["skip", "investigate", "dismiss", "write"]
Outcome = Delivery | Literal["skip", "investigate"]

_SKIP: Choice[Action] = Choice("Skip", "skip")
_INVESTIGATE: Choice[Action] = Choice("Investigate (go to its pane)", "investigate")
_OWN_ANSWER, _NO_ANSWER = -1, -2  # These stand among the indexes of a question's options.
_FLAGS = "Answer each with `sess answer SESSION` and --option, --text, --approve --key or --deny."
_LABELS = option("--option", "LABEL", "Choose this option. Repeat it for several.")
_TEXTS = option("--text", "TEXT", "Your own words: an answer, or the reason for --deny.")
_KEY = option("--key", "ENRICH_KEY", "Answer only the prompt that `sess needs --json` gave this key.")


def command(
    common: Common,
    session: Annotated[str, argument("SESSION", SESSION_HELP)],
    labels: Annotated[list[str] | None, _LABELS] = None,
    texts: Annotated[list[str] | None, _TEXTS] = None,
    approve: Annotated[bool, flag("--approve", "Allow the call or the plan, once. Needs --key.")] = False,
    deny: Annotated[bool, flag("--deny", "Refuse the call, the plan or the question.")] = False,
    key: Annotated[str | None, _KEY] = None,
) -> int:
    """Answer a session's open question, plan or permission prompt.

    Example: sess answer api-3f --option Postgres
    """
    if approve and any([deny, labels, texts]):
        raise UsageError("--approve stands alone.", "Drop it, or drop --deny, --option and --text.")
    if approve and not key:
        raise UsageError("--approve needs --key.", "Pass the prompt's `enrich_key` from `sess needs --json`.")
    if deny and labels:
        raise UsageError("--deny cannot be combined with --option.", "Drop either.")
    if not any([labels, texts, approve, deny]):
        raise UsageError("There is no answer to give.", "Pass --option, --text, --approve or --deny.")
    response = Response(labels or (), texts or (), decision="deny" if deny else None)
    if approve:
        response = Response(decision="approve")
    chosen = live_session(common, session, live_sessions())
    with if_interrupted(lambda: may_have_arrived(chosen.name)):
        delivery = answer(chosen, response, key, common.settings())
    outcome = {"session": identity_json(chosen), **delivery._asdict()}
    common.report(outcome, f"{chosen.name}: {delivery.detail}")
    return 0


def answer_each(common: Common, needs: Sequence[Need], settings: Settings) -> int:
    """Ask about each need in turn, and return the exit code."""
    if common.json:  # The array is already out, and must stay the only value.
        tell(_FLAGS)
        return DecisionNeededError.exit_code
    if not can_prompt(common):
        lines = ["These need an answer, and there is no terminal to ask at:"]
        for need in needs:
            lines.append(f"  {need.state.short_id}  --key {need.key}  {_headline(need, need.state.name)}")
        raise DecisionNeededError("\n".join(lines), _FLAGS)
    names = distinct_names([need.state.session for need in needs])
    exit_code = 0
    for need in needs:
        name = names[need.state.session.key]
        show()
        try:
            outcome = ask_and_answer(need, name, settings)
            if isinstance(outcome, Delivery):
                show_delivery(name, outcome)
            elif outcome == "investigate":
                jump(common, need.state.session)
        except SessError as error:
            show_delivery(name, Delivery(False, "none", safe(str(error))))
            exit_code = 1
    return exit_code


def ask_and_answer(need: Need, name: str, settings: Settings) -> Outcome:
    """Offer the choices that the need's kind calls for, and pass the person's answer on."""
    prompt = need.state.activity.prompt
    headline = _headline(need, name)
    if need.state.activity.is_blocked and route_of(need.state, settings) != "tmux":
        return Delivery(False, "none", f"Its prompt can only be answered through tmux. {by_hand(need.state)}")
    action: Action = "write"
    if prompt and prompt.questions:
        action = _ask_questions(name, prompt.questions)
    elif prompt:
        action = _ask_decision(headline, prompt)
    elif need.kind == "ERR":
        action = choose_one(headline, [Choice("Retry", RETRY), _SKIP, _INVESTIGATE])
    elif need.kind == "IDLE":
        action = choose_one(headline, _idle_choices(need))
        headline = "Your message:"
    if action == "write":
        text = ask_text(headline, one_line(load_suggestions().get(need.key, "")))
        action = Response(texts=[text]) if text else "skip"
    if isinstance(action, Response):
        with if_interrupted(lambda: may_have_arrived(name)):
            return answer(need.state.session, action, need.key, settings)
    if action == "dismiss":
        dismiss(need.state.session)
        return Delivery(True, "none", "It counts as done until its next turn.")
    return action


def _headline(need: Need, name: str) -> str:
    """Return the need as a question to the person."""
    activity = need.state.activity
    if activity.prompt:
        return f"{name}: {one_line(describe(activity.prompt), 200)}"
    if activity.error:
        return f"{name} hit {one_line(activity.error[0])} — retry? skip? investigate?"
    if need.kind == "WAIT":
        return f"{name} says: {WAIT_MARKER} {one_line(need.state.stated_wait or '', 200)} — answer:"
    return f"{name} idle {need.minutes}m after: '{one_line(need.end_of_reply(120))}' — resume? close? other?"


def _idle_choices(need: Need) -> list[Choice[Action]]:
    resume: Choice[Action] = Choice("Resume", RESUME)
    close: Choice[Action] = Choice("Close (ask it to run its closeout)", CLOSE)
    write: Choice[Action] = Choice("Other (write a message)", "write")
    done: Choice[Action] = Choice("Dismiss (count it as done)", "dismiss")
    if read_ending(need.state.activity.reply or "").kind == "question":
        return [write, resume, close, done, _SKIP]  # "Continue." is no answer, so Enter must not send it.
    return [resume, close, write, done, _SKIP]


def _ask_decision(headline: str, prompt: Prompt) -> Action:
    choices = [_SKIP]  # It comes first, so that one Enter too many approves nothing.
    if prompt.kind != "dialog":
        if safe(prompt.about) not in headline:
            headline += "".join(f"\n  │ {line}" for line in safe(prompt.about).split("\n"))
        choices.append(Choice("Approve once", Response(decision="approve")))
        choices += [Choice("Deny", Response(decision="deny")), Choice("Deny, and say why", "write")]
    action = choose_one(headline, [*choices, _INVESTIGATE])
    if action != "write":
        return action
    reason = ask_text("Why?")
    return Response(texts=[reason] if reason else [], decision="deny")


def _ask_questions(name: str, questions: Sequence[Question]) -> Action:
    answers = []
    for question in questions:
        choices = []
        for index, offered in enumerate(question.options):
            title = " — ".join(filter(None, [offered.label, offered.description]))
            choices.append(Choice(one_line(title), index))
        choices.append(Choice("Other (write an answer)", _OWN_ANSWER))
        headline = f"{name}: {one_line(question.text)}"
        if question.multi_select:
            picked = choose_many(headline, choices)
        else:
            picked = [choose_one(headline, [*choices, Choice("Skip", _NO_ANSWER)])]
        text = ask_text("Your answer:") if _OWN_ANSWER in picked else ""
        answers.append(Answer(tuple(index for index in picked if index >= 0), text))
        if answers[-1] == Answer():
            return "skip"
    return Response(answers=answers)
