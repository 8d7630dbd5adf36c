"""Turning Copilot CLI's records into events. Its package has their schema, `session-events.schema.json`."""

import re
from collections.abc import Iterable, Iterator

from sess.agents import events as e
from sess.agents.changes import Edit, FileChange, Position
from sess.agents.client import Session, Transcript
from sess.agents.copilot.client import title_of
from sess.agents.copilot.hooks import context_use
from sess.agents.copilot.tools import Tools, arguments_in, edit_in, feedback_in, shell_report
from sess.agents.digest import Digest
from sess.agents.readers import FileReader, record_at
from sess.agents.records import Record, first_text, moment, posix_path, table, text
from sess.agents.speakers import read_message, relayed
from sess.agents.texts import prompt_of
from sess.agents.tool_calls import shell_escape
from sess.base.text import one_line

# Most releases add a type to one of these families. Only a whole new family is worth a warning.
_FAMILIES = frozenset(
    {"abort", "assistant", "external_tool", "hook", "human_response", "mcp", "model", "permission", "session"}
    | {"skill", "subagent", "system", "tool", "tool_search", "user"}
)
_SKIPPED = (b'{"type":"hook.', b'{"type":"assistant.turn_', b'{"type":"system.message"', b'{"type":"model.')
_USAGE = b'{"type":"session.usage_record"'


def _user_message(data: Record) -> e.Message:
    """Return what a `user.message` record says, and who said it."""
    source = text(data, "source")
    if data.get("isAutopilotContinuation") or source.startswith("skill"):
        return e.Message("")
    if source not in ("", "user"):
        return relayed(text(data, "content"))
    message = read_message(text(data, "content"))
    return message._replace(kind="skill") if re.match(r"/[\w:-]+(?:\s|$)", message.text) else message


class EventReader(FileReader):
    """Reads `events.jsonl`, which holds the records of the session's subagents too."""

    def __init__(self, session: Session, transcript: Transcript) -> None:
        super().__init__(session, transcript)
        self._tools = Tools()
        self._is_working = False
        self._asking: dict[str, str] = {}  # The call behind each request for permission.

    @classmethod
    def text_at(cls, position: Position) -> str:
        data = table(record_at(position), "data")
        if "arguments" in data:
            return text(arguments_in(data), "summary" if position.part == "plan" else "command")
        if position.part == "prompt":
            return _user_message(data).text
        if position.part == "output":
            return shell_report(data).printed
        if position.part == "feedback":
            return feedback_in(data)
        return first_text(data, ("content", "summaryContent", "summary"))

    @classmethod
    def edit_at(cls, call_at: Position, result_at: Position, file: FileChange) -> Edit:
        return edit_in(arguments_in(table(record_at(call_at), "data")), file.path)

    def complete(self, digest: Digest) -> None:
        """The client names a session after its first prompt, until its model has written a title."""
        super().complete(digest)
        title = title_of(self.transcript.file)
        if title and digest.turns and title != prompt_of(digest.turns[0]):
            digest.title = one_line(title)

    def skips(self, line: bytes) -> bool:
        if line.startswith(_USAGE) and b'"conversation-agent"' in line and b'"agentId"' not in line:
            self.usage_line = line
            return True
        return line.startswith(_SKIPPED)

    def events_of(self, record: Record) -> Iterable[e.Event]:
        kind, data = text(record, "type"), table(record, "data")
        family = kind.partition(".")[0]
        if family not in _FAMILIES:
            self.unknown += 1
            return ()
        at = moment(record["timestamp"])
        self.understood += 1
        if family == "subagent":
            return self._subagent(at, kind, data)
        if "agentId" in record or "parentToolCallId" in data:
            return [e.BySubagent(at), *self._work(at, kind, data)]
        if family == "session":
            return self._session(at, kind.removeprefix("session."), data)
        return [*self._work(at, kind, data), *self._conversation(at, kind, data, record)]

    def _work(self, at: float, kind: str, data: Record) -> Iterable[e.Event]:
        match kind:
            case "tool.execution_start":
                return self._tools.start(at, data, self.cwd)
            case "tool.execution_complete":
                return self._tools.end(at, data)
            case "permission.requested":
                request = table(data, "permissionRequest")
                call_id, file = text(request, "toolCallId"), text(request, "fileName")
                self._asking[text(data, "requestId")] = call_id
                return [e.PermissionChanged(at, call_id, permitted=False, about=file)]
            case "permission.completed" if text(table(data, "result"), "kind").startswith("approved"):
                return [
                    e.PermissionChanged(at, self._asking.pop(text(data, "requestId"), ""), permitted=True)
                ]
            case "system.notification":
                notice = table(data, "kind")
                return self._tools.end_job(at, text(notice, "shellId"), notice.get("exitCode"))
        return ()

    def _subagent(self, at: float, kind: str, data: Record) -> Iterator[e.Event]:
        call_id = text(data, "toolCallId")
        if kind == "subagent.started":
            what = self._tools.subject_of(call_id) or text(data, "agentDisplayName")
            yield e.JobStarted(at, call_id, "subagent", what)
        elif kind in ("subagent.completed", "subagent.failed"):
            yield e.JobEnded(at, call_id, "ok" if kind == "subagent.completed" else "failed")

    def _conversation(self, at: float, kind: str, data: Record, record: Record) -> Iterator[e.Event]:
        if kind == "assistant.message":
            self._is_working = bool(data.get("toolRequests"))
            if data.get("content") or not self._is_working:
                yield e.Replied(at, text(data, "content"), final=not self._is_working)
        elif kind == "user.message":
            message = _user_message(data)
            if message.text:
                mid_turn = self._is_working and data.get("delivery") != "idle"
                yield e.Prompted(at, text(record, "id"), message, mid_turn)
            self._is_working = True
        elif kind == "tool.user_requested":  # The person ran a command with `!`.
            command = text(table(data, "arguments"), "command")
            yield e.Prompted(at, text(record, "id"), shell_escape(command), self._is_working)
            yield from self._tools.start(at, data, self.cwd)
        elif kind == "tool.execution_complete" and data.get("isUserRequested") and not self._is_working:
            yield e.TurnEnded(at)
        elif kind == "abort":
            yield from self._interrupt(at)

    def _interrupt(self, at: float) -> Iterator[e.Event]:
        yield from self._tools.abandon(at)
        if self._is_working:
            yield e.TurnEnded(at, interrupted=True)
        self._is_working = False

    def _session(self, at: float, kind: str, data: Record) -> Iterator[e.Event]:
        if kind == "usage_record":
            tokens, window = context_use(data["usage"])
            self.tokens = tokens or self.tokens
            self.window = window or self.window
        elif kind in ("start", "resume", "context_changed"):
            if kind == "resume":
                yield from self._interrupt(at)
            context = table(data, "context") or data
            self.cwd = posix_path(text(context, "cwd")) or self.cwd
            yield e.Observed(at, self.cwd, text(context, "branch"))
        elif kind == "error":
            if not self._is_working and "statusCode" not in data:  # A failed undo, say, fails no turn.
                return
            self._is_working = False
            name = f"{data.get('errorType')}_error"
            yield e.Failed.of(at, text(data, "message"), name, data.get("statusCode"))
        elif kind == "task_complete" and data.get("success") is not False:  # How autopilot ends its work.
            self._is_working = False
            yield e.Replied(at, text(data, "summary"), final=True)
        elif kind == "compaction_complete" and data.get("success"):
            self.forget_usage()
            yield e.Compacted(at, text(data, "summaryContent"))
        elif kind == "shutdown":  # A signal writes this too, so it is no order to exit.
            yield from self._interrupt(at)


READER = EventReader
