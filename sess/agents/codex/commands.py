"""The arguments and the output of Codex's calls, in the several shapes that its versions record."""

import json
import re
import shlex

from sess.agents.records import Record, table, text

HEADER_LENGTH = 400  # Past this many characters, an output is the command's own.
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)


def arguments_of(call: Record) -> Record:
    """Return a direct call's arguments. A model may write broken JSON, which is no damage to the file."""
    if "arguments" not in call:
        return table(call, "action") or call
    try:
        arguments = json.loads(text(call, "arguments"))
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


def command_in(fields: Record) -> str:
    """Return the shell line in a call's arguments or a command's record, where it may be a list of words."""
    command = fields.get("cmd") or fields.get("command") or ""
    if not isinstance(command, list):
        return str(command)
    if len(command) == 3 and command[1] in ("-c", "-lc"):
        return str(command[2])
    return shlex.join(command)


def read_output(output: object) -> tuple[str, int | None]:
    """Return the text of a call's output, and the exit code that it states."""
    if isinstance(output, list):
        return "".join(text(part, "text") for part in output), None
    body = text(output, "content") if isinstance(output, dict) else str(output or "")
    if body.startswith('{"output":') and body.endswith("}}"):
        wrapped = json.loads(body)
        return text(wrapped, "output"), table(wrapped, "metadata").get("exit_code")
    header = body[:HEADER_LENGTH].partition("\nOutput:")[0]
    stated = _EXIT_CODE.search(header)
    return body, int(stated[1]) if stated else None
