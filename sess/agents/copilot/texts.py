"""The texts within Copilot CLI's records: messages, and what its shell tools report."""

import re
from typing import NamedTuple

from sess.agents.positions import TextPart
from sess.agents.records import Record, first_text, table, text
from sess.agents.speakers import Message, read_message, relayed

_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
_HOOK_GUIDANCE = re.compile(r'\n\nTool "\w+" \w+\. Additional guidance from ')
_EXIT_CODE = re.compile(r"<.* with exit code (-?\d+)>")
_STILL_RUNNING = re.compile(r"<command .*(?:background|still running).*>")
_SHELL_ID = re.compile(r"(?:shellId|sessionId|\bid): ([\w-]+)")
_FEEDBACK = "User feedback:"


class ShellReport(NamedTuple):
    printed: str
    exit_code: int | None = None
    running_as: str = ""  # The id of its shell, if the command goes on in the background.


def read_user_message(data: Record) -> Message:
    """Return what a `user.message` record says, and who said it."""
    source = text(data, "source")
    if data.get("isAutopilotContinuation") or source.startswith("skill"):
        return Message("")
    if source not in ("", "user"):
        return relayed(text(data, "content"))
    message = read_message(text(data, "content"))
    return message._replace(kind="skill") if _SLASH_COMMAND.match(message.text) else message


def result_text(data: Record) -> str:
    """Return what a finished call told the model, without what a hook added."""
    told = text(table(data, "result"), "content") or text(table(data, "error"), "message")
    guidance = _HOOK_GUIDANCE.search(told)
    return told[: guidance.start()] if guidance else told


def read_shell_report(data: Record) -> ShellReport:
    """Return how a shell call stands. The client says so in a last line, and recently in a field too."""
    told = result_text(data)
    printed, _, last_line = told.rstrip().rpartition("\n")
    exited = _EXIT_CODE.fullmatch(last_line)
    if exited:
        return ShellReport(printed, int(exited[1]))
    if _STILL_RUNNING.fullmatch(last_line):
        shell = _SHELL_ID.search(last_line)
        return ShellReport(printed, running_as=shell[1] if shell else "unknown")
    code = table(data, "shellExecution").get("exitCode")
    return ShellReport(told, code if isinstance(code, int) else None)


def feedback_in(data: Record) -> str:
    """Return what the person said when they denied a call or rejected a plan."""
    return result_text(data).partition(_FEEDBACK)[2].partition("\n\nPlease update the plan")[0].strip()


def text_in(record: Record, part: TextPart | None) -> str:
    """Return one of a record's texts."""
    data = table(record, "data")
    if part == "prompt" and record.get("type") == "user.message":
        return read_user_message(data).text
    if part in ("prompt", "command"):
        return text(table(data, "arguments"), "command")
    if part == "plan":
        return text(table(data, "arguments"), "summary")
    if part == "output":
        return read_shell_report(data).printed
    if part == "feedback":
        return feedback_in(data)
    return first_text(data, ("content", "summaryContent", "summary"))
