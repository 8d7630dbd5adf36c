"""What the clients' tools have in common. They name their arguments in nearly the same ways."""

from collections.abc import Iterable

from sess.agents import events as e
from sess.agents.records import Record, absolute, first_text, output_ends, posix_path, rows, text

_FILE_KEYS = ("file_path", "filePath", "notebook_path")
# The other arguments that say what a call is about, the best first.
_SUBJECT_KEYS = ("description", "skill", "pattern", "url", "query", "path", "dir_path", "subject", "name")
_FOLDER_KEYS = ("workdir", "dir_path", "directory", "working_directory")
TASK_STATUSES: dict[str, e.TaskStatus] = {
    "pending": "pending",
    "in_progress": "in-progress",
    "completed": "done",
    "done": "done",
    "cancelled": "cancelled",
    "deleted": "cancelled",
}


def call_started(at: float, call_id: str, tool: str, arguments: Record, cwd: str) -> e.CallStarted:
    """Return the start of a call that is not a shell's."""
    file = first_text(arguments, _FILE_KEYS)
    about = absolute(file, cwd) if file else posix_path(first_text(arguments, _SUBJECT_KEYS))
    return e.CallStarted(at, call_id, tool, about, cwd=cwd or None)


def shell_started(at: float, call_id: str, tool: str, arguments: Record, cwd: str) -> e.CallStarted:
    folder = first_text(arguments, _FOLDER_KEYS)
    if folder and cwd:
        cwd = absolute(folder, cwd)
    about, command = first_text(arguments, ["description"]), first_text(arguments, ["command"])
    return e.CallStarted(at, call_id, tool, about, command, cwd or None)


def shell_ended(at: float, call_id: str, exit_code: int, output: str) -> e.CallEnded:
    """Return the end of a command that ran to its end."""
    outcome: e.CallOutcome = "ok" if exit_code in (0, e.UNKNOWN_EXIT) else "failed"
    return e.CallEnded(at, call_id, outcome, exit_code, output_ends(output))


def shell_escape(command: str) -> e.Message:
    """Return the message for a command that the person ran with `!`. It gives no orders."""
    return e.Message(command, "shell", typed="")


def task_list(at: float, todos: Iterable[Record]) -> e.TaskListed:
    tasks = []
    for todo in todos:
        wording = first_text(todo, ("content", "step", "description"))
        tasks.append((wording, TASK_STATUSES.get(text(todo, "status"), "pending")))
    return e.TaskListed(at, tasks)


def questions_in(arguments: Record) -> list[e.Question]:
    """Return the questions of a picker."""
    questions = []
    for question in rows(arguments, "questions"):
        options = []
        for option in rows(question, "options"):
            if isinstance(option, str):
                options.append(e.Option(option))
            else:
                options.append(e.Option(text(option, "label"), text(option, "description")))
        if question.get("type") == "yesno":
            options = [e.Option("Yes"), e.Option("No")]
        elif question.get("type") == "text":
            options = []
        is_multiple = bool(question.get("multiSelect") or question.get("multiple"))
        wording = first_text(question, ("question", "title"))
        questions.append(e.Question(wording, text(question, "header"), tuple(options), is_multiple))
    return questions
