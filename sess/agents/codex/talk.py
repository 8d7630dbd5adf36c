"""What the person and Codex say to each other: prompts, questions and errors."""

import json
import re
from collections.abc import Iterator

from sess.agents import events as e
from sess.agents.records import Record, rows, table, text

OWN_WORDS = "None of the above"
_PICKED = "<send_user_message_question_reply>"
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"
_INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<hook_prompt",
)
_SKILL = re.compile(r"\$[a-z][a-z\d:-]*(?:\s|$)")
_ERROR_CUES: tuple[tuple[e.ErrorKind, str], ...] = (
    ("usage_limit", r"usage.limit"),
    ("billing", r"quota|billing|\b402\b"),
    ("context_full", r"context.window"),
    ("rate_limited", r"\b429\b|rate.limit"),
    ("auth", r"\b401\b|unauthori[sz]ed"),
    ("overloaded", r"overloaded|at capacity|\b5[02][39]\b"),
    ("api_error", ""),
)


def error_kind(description: str) -> e.ErrorKind:
    return next(kind for kind, cue in _ERROR_CUES if re.search(cue, description, re.IGNORECASE))


def words_of(message: Record) -> str:
    """An item has parts, and an older event one string."""
    return text(message, "message") or "\n".join(
        filter(None, (text(part, "text") for part in rows(message, "content")))
    )


def prompted(at: float, prompt_id: str, words: str, *, mid_turn: bool) -> e.Prompted | None:
    if words.startswith(_INJECTED):
        return None
    if words.lstrip().startswith("# "):
        words = words.partition(_AFTER_EDITOR_CONTEXT)[2] or words
    words = words.strip() or "[Image]"
    if _SKILL.match(words):
        return e.Prompted(at, prompt_id, f"/{words[1:]}", "skill", mid_turn)
    return e.Prompted(at, prompt_id, words, "typed", mid_turn)


def _option(given: str | Record) -> e.Option:
    return (
        e.Option(given)
        if isinstance(given, str)
        else e.Option(text(given, "label"), text(given, "description"))
    )


def _questions(given: Record) -> tuple[e.Question, ...]:
    return tuple(
        e.Question(
            text(row, "question") or text(row, "title"),
            text(row, "header"),
            tuple(map(_option, rows(row, "options"))),
        )
        for row in rows(given, "questions")
    )


def is_picked_answer(words: str) -> bool:
    return words.startswith(_PICKED)


class Questions:
    """The blocking kind is answered in its call's output, and the other by one message for each question."""

    def __init__(self) -> None:
        self._keys: dict[str, list[str]] = {}
        self._answers: dict[str, list[str]] = {}

    def ask_and_wait(self, at: float, call: str, given: Record) -> e.Asked:
        self._keys[call] = [text(row, "id") for row in rows(given, "questions")]
        return e.Asked(at, call, _questions(given))

    def ask_in_passing(self, at: float, item: Record) -> e.Asked:
        asked = e.Asked(at, text(item, "id"), _questions(item), blocking=False)
        self._answers[asked.id] = [""] * len(asked.questions)
        return asked

    def awaits(self, call: str) -> bool:
        return call in self._keys

    def returned(self, at: float, call: str, output: object) -> Iterator[e.Answered]:
        if (keys := self._keys.pop(call, None)) is None:
            return
        given = table(json.loads(output), "answers") if isinstance(output, str) and output[:1] == "{" else {}
        answers = tuple(_chosen(rows(table(given, key), "answers")) for key in keys)
        yield e.Answered(at, call, answers if any(answers) else ())

    def picked(self, at: float, words: str) -> Iterator[e.Answered]:
        for reply in json.JSONDecoder().raw_decode(words.removeprefix(_PICKED).lstrip())[0]:
            _, call, index = json.loads(text(reply, "questionItemId"))
            if answers := self._answers.get(call):
                answers[index] = text(reply, "answer")
                if all(answers):
                    yield e.Answered(at, call, tuple(self._answers.pop(call)))


def _chosen(parts: list[str]) -> str:
    own = [part.removeprefix("user_note: ") for part in parts if part != OWN_WORDS]
    return ", ".join(own or parts)
