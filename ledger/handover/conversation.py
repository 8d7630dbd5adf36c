"""Choosing what to quote from a transcript, most important first."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sess.agents.digest import Check, Digest, Turn
from sess.agents.texts import prompt_of, remarks_of, reply_of, text_at
from sess.ledger.handover.excerpts import GAP, fit_messages
from sess.ledger.state.inheritance import launch_id_in
from sess.ledger.summary import Message, Quotations
from sess.wording.failures import failure_lines

_ROOM = 9000  # No view has room for more, so no more is read or stored.
_PROMPTS_READ, _REPLIES_READ, _REMARKS_READ = 60, 20, 40
# Allowances, in characters.
_LAST_REPLY, _LAST_REQUEST, _FAILURE, _FIRST_REQUEST, _EARLIER_REPLY = 2400, 1400, 800, 600, 500
_OTHER_PROMPTS = 2400  # They share it.
_LEAST_PROMPT, _MOST_PROMPT = 120, 700


def _tidy(text: str) -> str:
    """Return `text` without padding, long rules and the targets of links to files, which only use room."""
    text = re.sub(r"\[([^\[\]]{1,200})\]\(/[^()\s]{1,400}\)", r"\1", text)
    text = re.sub(r"([-=_─━])\1{3,}", r"\1\1\1", text.expandtabs(4))
    lines = [" ".join(line.split()) if line.startswith("|") else line.rstrip() for line in text.split("\n")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _prompt(number: int, turn: Turn, allowance: int) -> Message:
    text = prompt_of(turn)
    if turn.kind == "summary":
        return Message("agent", number, _tidy(text), _LAST_REQUEST, "in its summary of the earlier turns")
    if launch_id_in(text):  # It is a briefing, and the session has inherited what it says.
        text = ""
    return Message("person", number, _tidy(text), allowance)


def _last_words(number: int, turn: Turn, allowance: int) -> Message:
    """Return a turn's reply, or the agent's last remarks if there is none or it is only about `sess`."""
    if turn.state == "ended" and not turn.sess_calls:
        return Message("agent", number, _tidy(reply_of(turn)), allowance)
    remarks = [*remarks_of(turn)[-_REMARKS_READ:], text_at(turn.reply_at)]
    about = "" if turn.state == "ended" else "while working"
    return Message("agent", number, _tidy("\n\n".join(remarks)), allowance, about)


def _failure(number: int, check: Check) -> Message:
    output = re.sub(r"\n+", "\n", _tidy(text_at(check.output_at)))
    lines = output.split("\n")
    kept, expected = [], 0
    for index in failure_lines(output):
        if index != expected and len(output) > _FAILURE:
            kept.append(GAP)
        kept.append(lines[index])
        expected = index + 1
    text = "\n".join(kept) if len(output) > _FAILURE else output
    return Message("check", number, text, _FAILURE, check.command)


def _corrections(number: int, turn: Turn, allowance: int) -> Iterator[Message]:
    for denial in turn.denials:
        yield Message("person", number, _tidy(text_at(denial.text_at)), allowance, "refusing a step")


def _by_importance(
    turns: Sequence[Turn], failures: Sequence[Check], open_words: Sequence[str]
) -> Iterator[Message]:
    """Yield the messages in the order in which they get room. The last of `turns` is the last that counts."""
    numbered = list(enumerate(turns, 1))
    *earlier, (last_number, last) = numbered

    def whole_if_open(message: Message) -> Message:
        """The options of an open question, or an unfinished request, need more than the usual room."""
        needs = [len(words) * 2 for words in open_words if is_quoted_in(words, message.text)]
        return replace(message, allowance=max([message.allowance, *needs]))

    yield whole_if_open(_last_words(last_number, last, _LAST_REPLY))
    yield whole_if_open(_prompt(last_number, last, _LAST_REQUEST))
    yield from _corrections(last_number, last, _MOST_PROMPT)
    for check in failures:
        yield _failure(last_number, check)
    if not earlier:
        return
    # A prompt such as "do that" has its request in the reply that it answers.
    yield _last_words(*earlier[-1], _LAST_REQUEST if last.reading.names_nothing else _EARLIER_REPLY)
    requests = [
        (number, turn) for number, turn in earlier if turn.reading.kind not in ("thanks", "sess", "yes")
    ]
    for number, turn in requests[:1]:
        yield _prompt(number, turn, _FIRST_REQUEST)
    others = requests[1:][-_PROMPTS_READ:]
    allowance = min(max(_OTHER_PROMPTS // max(len(others), 1), _LEAST_PROMPT), _MOST_PROMPT)
    for number, turn in reversed(others):
        yield _prompt(number, turn, allowance)
        yield from _corrections(number, turn, allowance)
    for number, turn in reversed(earlier[-_REPLIES_READ:]):
        yield _last_words(number, turn, _EARLIER_REPLY)
        if turn.reading.kind == "yes":
            yield _prompt(number, turn, _LEAST_PROMPT)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def is_quoted_in(words: str, message: str) -> bool:
    """Whether `message` holds the start or the end of `words`, whatever the markup and spacing."""
    wanted, letters = _letters(words), _letters(message)
    return bool(wanted) and (wanted[:60] in letters or wanted[-60:] in letters)


def from_earlier_session(inherited: Quotations) -> list[Message]:
    """Return what is still worth quoting from the session that this one took over from: its first request."""
    requests = [message for message in inherited.in_order() if message.role == "person"]
    return [replace(request, turn=0, allowance=_FIRST_REQUEST) for request in requests[:1]]


def _is_about_the_work(turn: Turn, last_turn: Turn | None) -> bool:
    """A turn after the ledger's last one still matters if it worked, even if it only read."""
    if last_turn and turn.id == last_turn.id:
        return True
    return turn.calls > 0 and turn.reading.kind in ("request", "question") and turn.kind == "typed"


def quote_conversation(
    digest: Digest,
    last_turn: Turn | None,
    failures: Sequence[Check],
    open_words: Sequence[str],
    inherited: Quotations,
) -> Quotations:
    """Return the messages worth quoting. `open_words` are the words of the open items."""
    messages: list[Message] = []
    turns = list(digest.turns)
    while turns and not _is_about_the_work(turns[-1], last_turn):
        turns.pop()
    if turns:
        messages += _by_importance(turns, failures, open_words)
    messages += from_earlier_session(inherited)
    # A prompt typed mid-turn shares its reply with the turn that it interrupted.
    distinct: dict[tuple[str, int], Message] = {}
    for message in messages:
        if message.text:
            distinct.setdefault((message.text, message.turn if message.role == "person" else 0), message)
    plan_files = [plan.path for turn in digest.turns for plan in turn.plans if plan.path]
    return Quotations(
        fit_messages(list(distinct.values()), _ROOM),
        len(digest.turns),
        plan_file=plan_files[-1] if plan_files else None,
    )
