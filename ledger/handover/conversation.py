"""Choosing what to quote from a transcript, in the order in which it is given room."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sess.agents.clients import transcript_file
from sess.agents.digest import Check, Turn
from sess.agents.texts import prompt_of, remarks_of, reply_of, text_at
from sess.ledger.gather import Situation
from sess.ledger.handover.excerpts import EXCHANGE, GAP, fit_messages, is_quoted_in
from sess.ledger.items.evidence import has_result, is_resume
from sess.ledger.model import Ledger
from sess.ledger.state.inheritance import launch_id_in
from sess.ledger.summary import Message, Quotations
from sess.wording.failures import failure_lines

_ROOM = 9000  # No view has room for more, so no more is read or stored.
_PROMPTS_READ, _REPLIES_READ, _REMARKS_READ = 60, 20, 40
# Allowances, in characters. The other prompts share theirs.
_LAST_REPLY, _LAST_REQUEST, _FAILURE, _FIRST_REQUEST, _EARLIER_REPLY = 2400, 1400, 800, 600, 500
_OTHER_PROMPTS, _LEAST_PROMPT, _MOST_PROMPT = 2400, 120, 700
_NOT_REQUESTS = ("thanks", "sess", "yes")


def _tidy(text: str) -> str:
    """Return `text` without padding, rules and the targets of links to files, which only use room."""
    text = re.sub(r"\[([^\[\]]{1,200})\]\((?:/[^()\s]{1,400}|\1)\)", r"\1", text)
    text = re.sub(r"([-=_─━])\1{3,}", r"\1\1\1", text.expandtabs(4))
    lines = [" ".join(line.split()) if line.startswith("|") else line.rstrip() for line in text.split("\n")]
    return re.sub(r"\n\n(?:\n|---\n\n)+", "\n\n", "\n".join(lines)).strip()


def _prompt(number: int, turn: Turn, allowance: int) -> Iterator[Message]:
    """Yield what the person said in a turn. A briefing from `--launch` is inherited, and not quoted."""
    text = _tidy(prompt_of(turn))
    if turn.kind == "summary":
        yield Message("agent", number, text, _LAST_REQUEST, "in its summary of the earlier turns")
    elif not launch_id_in(text):
        yield Message("person", number, text, allowance)
    for denial in turn.denials:
        yield Message("person", number, _tidy(text_at(denial.text_at)), allowance, "refusing a step")


def _last_words(number: int, turn: Turn, allowance: int) -> Message:
    """Return a turn's reply, or the agent's last remarks if there is none or it is only about `sess`."""
    if turn.state == "ended" and not turn.sess_calls:
        return Message("agent", number, _tidy(reply_of(turn)), allowance)
    remarks = [*remarks_of(turn)[-_REMARKS_READ:], text_at(turn.reply_at)]
    about = "" if turn.state == "ended" else "while working"
    return Message("agent", number, _tidy("\n\n".join(remarks)), allowance, about)


def _failure(number: int, check: Check) -> Message:
    """Return a failed check's output, or if that is long, the lines that name the failure."""
    output = re.sub(r"\n+", "\n", _tidy(text_at(check.output_at)))
    if len(output) > _FAILURE:
        kept = set(failure_lines(output))
        lines = [line if index in kept else GAP for index, line in enumerate(output.split("\n"))]
        output = re.sub(rf"(?:{re.escape(GAP)}\n)+(?={re.escape(GAP)})", "", "\n".join(lines))
    return Message("check", number, output, _FAILURE, check.command)


def _turns_of_the_work(situation: Situation) -> list[tuple[int, Turn]]:
    """Return the numbered turns, without those at the end that only say thanks or run `sess`."""
    last_turn = situation.ledger.last_turn
    turns = list(enumerate(situation.digest.turns, 1))
    for number, turn in reversed(turns):
        # A turn after the ledger's last one still matters if it worked, even if it only read.
        has_worked = turn.calls and turn.kind == "typed" and turn.reading.kind in ("request", "question")
        if has_worked or turn is last_turn:
            return turns[:number]
    return []


def _by_importance(ledger: Ledger, turns: Sequence[tuple[int, Turn]]) -> Iterator[Message]:
    """Yield the messages of the numbered turns, in the order in which they get room."""
    if not turns:
        return
    *earlier, (last_number, last) = turns
    open_words = [item.words for item in ledger.items if item.is_open]
    for message in (_last_words(last_number, last, _LAST_REPLY), *_prompt(last_number, last, _LAST_REQUEST)):
        # The options of an open question, or an unfinished request, need more than the usual room.
        needs = [len(words) * 2 for words in open_words if is_quoted_in(words, [message])]
        yield replace(message, allowance=max([message.allowance, *needs]))
    for check in ledger.failures:
        yield _failure(last_number, check)
    plans = [(number, plan) for number, turn in turns for plan in turn.plans]
    for number, plan in plans[-1:]:
        if open_words and not plan.path:  # Where a file holds the plan, the handover names that.
            yield Message("agent", number, _tidy(text_at(plan.text_at)), _LAST_REPLY, "in its plan")
    # A prompt such as "do that" has its request in the reply that it answers.
    for number, turn in earlier[-1:]:
        yield _last_words(number, turn, _LAST_REQUEST if last.reading.names_nothing else _EARLIER_REPLY)
    requests = [(number, turn) for number, turn in earlier if turn.reading.kind not in _NOT_REQUESTS]
    for number, turn in requests[:1]:
        yield from _prompt(number, turn, _FIRST_REQUEST)
    others = requests[1:][-_PROMPTS_READ:]
    for number, turn in reversed(others):
        share = _OTHER_PROMPTS // len(others)
        yield from _prompt(number, turn, min(max(share, _LEAST_PROMPT), _MOST_PROMPT))
    for number, turn in reversed(earlier[-_REPLIES_READ:]):
        yield _last_words(number, turn, _EARLIER_REPLY)
        if turn.reading.kind == "yes":
            yield from _prompt(number, turn, _LEAST_PROMPT)


def conversation_of(situation: Situation) -> Quotations:
    """Return what is worth quoting from the session, and from the one that it took over."""
    digest, session = situation.digest, situation.subject.session
    turns = _turns_of_the_work(situation)
    messages = list(_by_importance(situation.ledger, turns))
    earlier = situation.inheritance.summary.conversation
    inherited = [replace(said, turn=said.turn - earlier.turn_count) for said in earlier.messages]
    if any(has_result(turn) or not is_resume(turn) for _, turn in turns):
        requests = [said for said in inherited if said.role == "person"]
        messages += sorted(requests, key=lambda said: said.turn)[:1]
    else:  # The work still stands where the earlier session's last exchange left it.
        messages = [*inherited[:EXCHANGE], *messages, *inherited[EXCHANGE:]]
    distinct: dict[tuple[str, int], Message] = {}
    for message in messages:
        if message.text:  # A prompt typed mid-turn shares its reply with the turn that it interrupted.
            distinct.setdefault((message.text, message.turn if message.role == "person" else 0), message)
    transcript = transcript_file(session) if session else None
    plan_files = [plan.path for turn in digest.turns for plan in turn.plans if plan.path]
    return Quotations(
        messages=fit_messages(list(distinct.values()), _ROOM),
        turn_count=len(digest.turns),
        transcript=str(transcript) if transcript else None,
        plan_file=plan_files[-1] if plan_files else None,
    )
