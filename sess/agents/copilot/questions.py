"""The forms of Copilot CLI's `ask_user` tool. Each field is one question."""

import re

from sess.agents.events import Option, Question
from sess.agents.records import Record, first_text, rows, table, text


def _fields(arguments: Record) -> Record:
    """Return a form's fields by name. Older versions ask one `question`, with a list of `choices`."""
    fields = table(table(arguments, "requestedSchema"), "properties")
    return fields or {"": {"enum": arguments.get("choices")}}


def _labels(field: Record) -> dict[str, str]:
    """Return the label of each option, by the value that the client reports for it."""
    if field.get("type") == "boolean":
        return {"true": "Yes", "false": "No"}
    choices = table(field, "items") or field
    titled = rows(choices, "oneOf") or rows(choices, "anyOf")
    if titled:
        return {str(choice["const"]): text(choice, "title") for choice in titled}
    values = [str(value) for value in rows(choices, "enum")]
    return dict(zip(values, rows(choices, "enumNames") or values, strict=False))


def read_form(arguments: Record) -> list[Question]:
    message, fields = first_text(arguments, ("message", "question")), _fields(arguments)
    questions = []
    for name, field in fields.items():
        title = text(field, "title") or name
        options = tuple(map(Option, _labels(field).values()))
        question = Question(message, title, options, field.get("type") == "array")
        if len(fields) > 1:  # The message only introduces them.
            asked = f"{title}: {field['description']}" if field.get("description") else title
            question = question._replace(text=asked, header=message)
        questions.append(question)
    return questions


def read_answers(arguments: Record, result: str) -> list[str]:
    """Return the answer to each field. The result has `name: value`, `name=value`, or one bare value."""
    opening, _, body = result.partition(":")
    if opening not in ("User selected", "User responded"):
        return []
    fields = _fields(arguments)
    unnamed, *parts = re.split(rf"(?:^ |\n|, )({'|'.join(map(re.escape, fields))})(?:: |=)", body)
    given = {next(iter(fields)): unnamed.strip(), **dict(zip(parts[::2], parts[1::2], strict=True))}
    answers = []
    for name, field in fields.items():
        labels = _labels(field)
        answers.append(", ".join(labels.get(value, value) for value in given.get(name, "").split(", ")))
    return answers
