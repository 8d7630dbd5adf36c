"""The questions that Codex puts to the person, and their answers.

A question that holds up the turn is answered in its call's output. One that is asked in passing is
answered later, by a message for each question.
"""

import json
from collections.abc import Iterator

from sess.agents import events as e
from sess.agents.records import Record, read_question, rows, table, text

OWN_WORDS = "None of the above"  # The option under which the person types an answer.
ANSWER_MARK = "<send_user_message_question_reply>"


def _questions_in(fields: Record) -> tuple[e.Question, ...]:
    return tuple(map(read_question, rows(fields, "questions")))


def _answer_text(parts: list[str]) -> str:
    chosen = [part.removeprefix("user_note: ") for part in parts if part != OWN_WORDS]
    return ", ".join(chosen or parts)


class Questions:
    def __init__(self) -> None:
        self._question_ids: dict[str, list[str]] = {}  # By the call that waits for their answers.
        self._answers: dict[str, list[str]] = {}  # Those given so far to questions asked in passing.

    def ask_and_wait(self, at: float, call_id: str, arguments: Record) -> e.Asked:
        self._question_ids[call_id] = [text(question, "id") for question in rows(arguments, "questions")]
        return e.Asked(at, call_id, _questions_in(arguments))

    def ask_in_passing(self, at: float, item: Record) -> e.Asked:
        asked = e.Asked(at, text(item, "id"), _questions_in(item), blocking=False)
        self._answers[asked.id] = [""] * len(asked.questions)
        return asked

    def awaits(self, call_id: str) -> bool:
        return call_id in self._question_ids

    def answers_in_output(self, at: float, call_id: str, output: object) -> Iterator[e.Answered]:
        if call_id not in self._question_ids:
            return
        question_ids = self._question_ids.pop(call_id)
        recorded: Record = {}
        if isinstance(output, str) and output.startswith("{"):
            recorded = table(json.loads(output), "answers")
        answers = tuple(_answer_text(rows(table(recorded, key), "answers")) for key in question_ids)
        yield e.Answered(at, call_id, answers if any(answers) else ())

    def answers_in_message(self, at: float, words: str) -> Iterator[e.Answered]:
        replies, _ = json.JSONDecoder().raw_decode(words.removeprefix(ANSWER_MARK).lstrip())
        for reply in replies:
            _, ask_id, index = json.loads(text(reply, "questionItemId"))
            answers = self._answers.get(ask_id)
            if answers:
                answers[index] = text(reply, "answer")
                if all(answers):
                    yield e.Answered(at, ask_id, tuple(self._answers.pop(ask_id)))
