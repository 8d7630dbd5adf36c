"""What the clients' tools have in common. They name their arguments in nearly the same ways."""

from collections.abc import Iterable

from sess.agents import events as e
from sess.agents.changes import Replacement
from sess.agents.records import Record, absolute, first_text, output_ends, posix_path, rows, text

SHELL_TOOLS = frozenset({"Bash", "bash", "Shell", "local_shell", "powershell", "run_shell_command"})
_FILE_KEYS = ("file_path", "filePath", "notebook_path")
# The other arguments that say what a call is about, the best first.
_SUBJECT_KEYS = ("description", "skill", "pattern", "url", "query", "path", "subject", "name")
FOLDER_KEYS = ("workdir", "dir_path", "directory", "working_directory")
TASK_STATUSES: dict[str, e.TaskStatus] = {
    "pending": "pending",
    "in_progress": "in-progress",
    "completed": "done",
    "done": "done",
    "cancelled": "cancelled",
    "deleted": "cancelled",
}


def call_started(at: float, call_id: str, tool: str, arguments: Record, cwd: str) -> e.CallStarted:
    file = first_text(arguments, _FILE_KEYS)
    about = absolute(file, cwd) if file else posix_path(first_text(arguments, _SUBJECT_KEYS))
    if tool not in SHELL_TOOLS:
        return e.CallStarted(at, call_id, tool, about, cwd=cwd)
    folder = first_text(arguments, FOLDER_KEYS)
    if folder and cwd:
        cwd = absolute(folder, cwd)
    return e.CallStarted(at, call_id, tool, about, first_text(arguments, ["command"]), cwd)


def shell_ended(at: float, call_id: str, exit_code: int, output: str) -> e.CallEnded:
    """Return the end of a command that ran to its end."""
    outcome: e.CallOutcome = "ok" if exit_code in (0, e.UNKNOWN_EXIT) else "failed"
    return e.CallEnded(at, call_id, outcome, exit_code, output_ends(output))


def outcome_of(exit_code: int | None) -> e.CallOutcome:
    """Return how a command ended, for a client that gives no code, or -1, to one that it stopped."""
    if exit_code in (None, -1):
        return "interrupted"
    return "failed" if exit_code else "ok"


def shell_escape(command: str) -> e.Message:
    """Return the message for a command that the person ran with `!`. It gives no orders."""
    return e.Message(command, "shell", typed="")


def replacements_in(arguments: Record) -> tuple[Replacement, ...]:
    """Return the replacements that a file tool was asked to make."""
    replacements = []
    for edit in rows(arguments, "edits") or [arguments]:
        everywhere = any(map(edit.get, ("replace_all", "replaceAll", "allow_multiple")))
        for old, new in (("oldString", "newString"), ("old_string", "new_string"), ("old_str", "new_str")):
            if old in edit:
                replacements.append(Replacement(text(edit, old), text(edit, new), everywhere))
                break
    return tuple(replacements)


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
