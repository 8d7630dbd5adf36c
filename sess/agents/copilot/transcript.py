"""Turning Copilot CLI's records into events. Its package has their schema, `session-events.schema.json`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sess.agents import events as e
from sess.agents.copilot.calls import Calls
from sess.agents.copilot.hooks import context_use
from sess.agents.copilot.texts import read_user_message
from sess.agents.records import Record, UnknownRecordError, moment, number, posix_path, table, text

# Most releases add a type to one of these families. Only a whole new family is worth a warning.
_FAMILY = re.compile(
    r"(?:abort|assistant|external_tool|hook|human_response|mcp|model|permission|session|skill|subagent"
    r"|system|tool|tool_search|user)\b"
)
_SKIPPED = (b'{"type":"hook.', b'{"type":"assistant.turn_', b'{"type":"system.message"', b'{"type":"model.')
_ERRORS: dict[str, e.ErrorKind] = {
    "rate_limit": "rate_limited",
    "quota": "usage_limit",
    "authentication": "auth",
    "authorization": "auth",
    "context_limit": "context_full",
}
_HTTP_ERRORS: dict[int, e.ErrorKind] = {401: "auth", 402: "billing", 429: "rate_limited", 529: "overloaded"}


def _failure(at: float, data: Record) -> e.Failed:
    kind = _ERRORS.get(text(data, "errorType")) or _HTTP_ERRORS.get(number(data, "statusCode"), "api_error")
    return e.Failed(at, kind, text(data, "message"))


class EventReader:
    """The `Reader` of `events.jsonl`, which holds the records of the session's subagents too."""

    def __init__(self, cwd: str) -> None:
        self.understood = 0
        self._calls = Calls(cwd)
        self._is_working = False

    def skim(self, line: bytes) -> Sequence[e.Event] | None:
        return () if line.startswith(_SKIPPED) else None

    def read(self, record: Record) -> Iterable[e.Event]:
        kind, data = text(record, "type"), table(record, "data")
        if not _FAMILY.match(kind):
            raise UnknownRecordError
        at = moment(record["timestamp"])
        self.understood += 1
        if kind == "session.usage_record":  # Every model call has one, so it takes the short way.
            return [] if "agentId" in record else [e.Measured(at, *context_use(data["usage"]))]
        if kind.startswith("subagent."):
            return self._subagent(at, kind, data)
        if "agentId" in record or "parentToolCallId" in data:
            return [e.BySubagent(at), *self._work(at, kind, data)]
        return [*self._work(at, kind, data), *self._conversation(at, kind, data, text(record, "id"))]

    def _work(self, at: float, kind: str, data: Record) -> Iterable[e.Event]:
        match kind:
            case "tool.execution_start":
                return self._calls.start(at, data)
            case "tool.execution_complete":
                return self._calls.end(at, data)
            case "permission.requested":
                return self._calls.request_permission(at, data)
            case "permission.completed":
                return self._calls.settle_permission(at, data)
            case "human_response.recorded":
                return self._calls.answer(at, data)
            case "system.notification":
                notice = table(data, "kind")
                return self._calls.end_job(at, text(notice, "shellId"), notice.get("exitCode"))
        return ()

    def _subagent(self, at: float, kind: str, data: Record) -> list[e.Event]:
        call_id = text(data, "toolCallId")
        if kind == "subagent.started":
            what = self._calls.subject_of(call_id) or text(data, "agentDisplayName")
            return [e.JobStarted(at, call_id, "subagent", what)]
        if kind in ("subagent.completed", "subagent.failed"):
            return [e.JobEnded(at, call_id, "ok" if kind == "subagent.completed" else "failed")]
        return []

    def _conversation(self, at: float, kind: str, data: Record, record_id: str) -> Iterator[e.Event]:
        if kind == "assistant.message":
            self._is_working = bool(data.get("toolRequests"))
            if data.get("content") or not self._is_working:
                yield e.Replied(at, text(data, "content"), final=not self._is_working)
        elif kind == "user.message":
            message = read_user_message(data)
            if message.text:
                mid_turn = self._is_working and data.get("delivery") != "idle"
                yield message.as_prompt(at, record_id, mid_turn=mid_turn)
            self._is_working = True
        elif kind == "tool.user_requested":  # The person ran a command with `!`.
            command = text(table(data, "arguments"), "command")
            yield e.Prompted(at, record_id, command, "shell", self._is_working, typed="")
            yield from self._calls.start(at, data)
        elif kind == "tool.execution_complete" and data.get("isUserRequested") and not self._is_working:
            yield e.TurnEnded(at)
        elif kind == "abort":
            yield from self._interrupt(at)
        elif kind.startswith("session."):
            yield from self._session(at, kind.removeprefix("session."), data)

    def _interrupt(self, at: float) -> Iterator[e.Event]:
        yield from self._calls.abandon(at)
        if self._is_working:
            yield e.TurnEnded(at, interrupted=True)
        self._is_working = False

    def _session(self, at: float, kind: str, data: Record) -> Iterator[e.Event]:
        if kind in ("start", "resume", "context_changed"):
            if kind == "resume":
                yield from self._interrupt(at)
                yield e.Observed(at, exited_at=0)
            context = table(data, "context") or data
            self._calls.cwd = posix_path(text(context, "cwd")) or self._calls.cwd
            branch, version = text(context, "branch"), text(data, "copilotVersion")
            yield e.Observed(at, self._calls.cwd or None, branch or None, version or None)
        elif kind == "error":
            self._is_working = False
            yield _failure(at, data)
        elif kind == "task_complete" and data.get("success") is not False:  # How autopilot ends its work.
            self._is_working = False
            yield e.Replied(at, text(data, "summary"), final=True)
        elif kind == "compaction_complete" and data.get("success"):
            yield e.Compacted(at, text(data, "summaryContent"))
        elif kind == "shutdown":
            yield from self._interrupt(at)
            yield e.Observed(at, exited_at=at)
