"""The forms of Copilot CLI's `ask_user` tool. Each field is one question."""

from typing import NamedTuple

from sess.agents.events import Option, Question
from sess.agents.records import Record, first_text, rows, table, text

_ANSWER_OPENINGS = ("User selected:", "User responded:")


class Field(NamedTuple):
    name: str
    question: Question
    labels: dict[str, str]  # By the value that the client records for each.


def _labels(field: Record) -> dict[str, str]:
    if field.get("type") == "boolean":
        return {"True": "Yes", "False": "No"}
    choices = table(field, "items") or field
    titled = rows(choices, "oneOf") or rows(choices, "anyOf")
    if titled:
        return {str(choice["const"]): text(choice, "title") for choice in titled}
    values = [str(value) for value in rows(choices, "enum")]
    return dict(zip(values, rows(choices, "enumNames") or values, strict=False))


def read_form(arguments: Record) -> list[Field]:
    """Return the fields of a call. Older versions ask one `question`, with a list of `choices`."""
    message = first_text(arguments, ("message", "question"))
    properties = table(table(arguments, "requestedSchema"), "properties")
    fields = []
    for name, field in (properties or {"": {"enum": arguments.get("choices")}}).items():
        title, labels = text(field, "title") or name, _labels(field)
        options = tuple(Option(label) for label in labels.values())
        question = Question(message, title, options, field.get("type") == "array")
        if len(properties) > 1:  # The message only introduces them.
            asked = f"{title}: {field['description']}" if field.get("description") else title
            question = question._replace(text=asked, header=message)
        fields.append(Field(name, question, labels))
    return fields


def answers_to(fields: list[Field], content: Record) -> tuple[str, ...]:
    """Return the person's answer to each field in words, given the values that the client recorded."""
    answers = []
    for field in fields:
        given = content.get(field.name, [])
        values = map(str, given if isinstance(given, list) else [given])
        answers.append(", ".join(field.labels.get(value, value) for value in values))
    return tuple(answers)


def answers_in_result(fields: list[Field], told: str) -> tuple[str, ...]:
    """Return the answers from what the model was told, which is all that older versions record."""
    if not told.startswith(_ANSWER_OPENINGS):
        return ()
    answer = told.partition(":")[2].strip()
    if len(fields) == 1:
        return answers_to(fields, {fields[0].name: answer.removeprefix(f"{fields[0].name}=")})
    content = {}
    for field in reversed(fields):  # As in `store=Redis, size=10`.
        if f"{field.name}=" in answer:
            answer, _, value = answer.rpartition(f"{field.name}=")
            content[field.name] = value.removesuffix(", ")
    return answers_to(fields, content)
