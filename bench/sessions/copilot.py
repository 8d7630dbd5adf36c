"""Long Copilot CLI sessions. Every model call has four records, and every tool call two more."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from bench.sessions.workload import Workload
from tests.support.repo import Repo


class CopilotSession(Workload):
    def __init__(self, repo: Repo) -> None:
        super().__init__(repo)
        self._parent = session_id = str(uuid.uuid4())
        self._message: dict[str, str] = {}  # This goes out with the next model call.
        self.path = Path(repo.sandbox.env["COPILOT_HOME"]) / f"session-state/{session_id}/events.jsonl"
        context = {"cwd": str(repo.path), "gitRoot": str(repo.path), "branch": "main"}
        self._record("session.start", sessionId=session_id, copilotVersion="1.0.102", context=context)

    def _record(self, kind: str, /, **data: Any) -> Self:
        parent, self._parent = self._parent, str(uuid.uuid4())
        stamp = self._stamp()
        return self.append(
            {"type": kind, "data": data, "id": self._parent, "timestamp": stamp, "parentId": parent}
        )

    def _respond(self, *requests: dict[str, Any]) -> None:
        self.tokens += 40
        message, self._message = {"content": "", **self._message}, {}
        self._record("assistant.turn_start", turnId="0", interactionId=self._parent)
        usage = {
            "inputTokens": self.tokens,
            "maxPromptTokens": 128_000,
            "interactionType": "conversation-agent",
        }
        self._record(
            "session.usage_record", usage=usage | {f"counter{number}Tokens": 0 for number in range(25)}
        )
        self._record("assistant.message", messageId=self._parent, toolRequests=requests, **message)

    def _call(self, name: str, given: object, told: str, shown: str = "", **more: object) -> Self:
        call_id = f"call_{uuid.uuid4().hex[:24]}"
        self._respond({"toolCallId": call_id, "name": name, "arguments": given, "type": "function"})
        self._record("tool.execution_start", toolCallId=call_id, toolName=name, arguments=given)
        result = {"content": told, "detailedContent": shown or told}
        self._record("tool.execution_complete", toolCallId=call_id, success=True, result=result, **more)
        return self._record("assistant.turn_end", turnId="0")

    def prompt(self, text: str) -> Self:
        stamped = f"<current_datetime>{self._stamp()}</current_datetime>\n\n{text}"
        return self._record("user.message", content=text, transformedContent=stamped, delivery="idle")

    def inject(self, context: str) -> Self:
        return self._record("system.message", role="system", content=context)

    def think(self, sealed: str) -> Self:
        self._message["reasoningOpaque"] = sealed
        return self

    def say(self, text: str) -> Self:
        self._message["content"] = text
        return self

    def reply(self, text: str) -> Self:
        self.say(text)._respond()
        return self._record("assistant.turn_end", turnId="0")

    def read(self, path: str) -> Self:
        return self._call("view", {"path": str(self.repo / path)}, self.repo.read(path))

    def edit(self, path: str, old: str, new: str) -> Self:
        file, hunks = str(self.repo / path), self._replace(path, old, new)[2]
        given = {"path": file, "old_str": old, "new_str": new}
        edits = [{"path": file, "kind": "edit"}]
        return self._call("edit", given, f"File {file} updated with changes.", hunks, fileEdits=edits)

    def bash(self, command: str, output: str = "", code: int = 0) -> Self:
        told = f"{output}\n<shellId: 1 completed with exit code {code}>"
        return self._call("bash", {"command": command}, told, shellExecution={"exitCode": code})

    def todos(self, todos: Sequence[tuple[str, str]]) -> Self:
        rows = [
            f"('{self.turns}-{index}', '{step}', '{status}')" for index, (step, status) in enumerate(todos)
        ]
        query = f"INSERT OR REPLACE INTO todos (id, title, status) VALUES {', '.join(rows)}"
        return self._call("sql", {"query": query}, f"{len(rows)} row(s) inserted.")

    def compact(self, summary: str) -> Self:
        return self._record("session.compaction_complete", success=True, summaryContent=summary)
