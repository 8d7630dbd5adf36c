"""Long Gemini CLI sessions. A message is written again each time that its calls move on."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from bench.sessions.workload import Workload
from tests.support.repo import Repo

_STATUSES = {"pending": "pending", "done": "completed"}


class GeminiSession(Workload):
    def __init__(self, repo: Repo) -> None:
        super().__init__(repo)
        self._id = str(uuid.uuid4())
        self._words, self._thoughts = "", []  # These go out with the next message.
        folder = Path(repo.sandbox.env["GEMINI_CLI_HOME"]) / ".gemini/tmp" / repo.path.name
        folder.mkdir(parents=True)
        (folder / ".project_root").write_text(str(repo.path))
        self.path = folder / f"chats/session-2026-01-01T09-00-{self._id[:8]}.jsonl"
        now = self._stamp()
        self.append({"sessionId": self._id, "projectHash": "0" * 64, "startTime": now, "kind": "main"})

    def _message(self, kind: str, content: object, **fields: Any) -> dict[str, Any]:
        now = self._stamp()
        message = {"id": str(uuid.uuid4()), "timestamp": now, "type": kind, "content": content, **fields}
        self.append(message).append({"$set": {"lastUpdated": now}})
        return message

    def _respond(self) -> dict[str, Any]:
        self.tokens += 40
        tokens = dict.fromkeys(("input", "output", "cached", "thoughts", "tool", "total"), self.tokens)
        words, thoughts, self._words, self._thoughts = self._words, self._thoughts, "", []
        return self._message("gemini", words, thoughts=thoughts, tokens=tokens, model="gemini-2.5-pro")

    def _call(self, name: str, given: object, output: str, shown: object) -> Self:
        message, call_id = self._respond(), f"{name}__{uuid.uuid4().hex[:24]}"
        call = {"id": call_id, "name": name, "args": given, "status": "scheduled", "timestamp": self._stamp()}
        result = [{"functionResponse": {"id": call_id, "name": name, "response": {"output": output}}}]
        for state in (call, {**call, "status": "success", "result": result, "resultDisplay": shown}):
            self.append({**message, "toolCalls": [state]})
        self._message("user", result)
        return self

    def prompt(self, text: str) -> Self:
        self._message("user", [{"text": text}])
        return self

    def inject(self, context: str) -> Self:
        return self.prompt(f"<session_context>{context}</session_context>")

    def think(self, sealed: str) -> Self:
        self._thoughts.append({"subject": "Planning", "description": sealed, "timestamp": self._stamp()})
        return self

    def say(self, text: str) -> Self:
        self._words = text
        return self

    def reply(self, text: str) -> Self:
        self.say(text)._respond()
        return self

    def read(self, path: str) -> Self:
        return self._call("read_file", {"file_path": path}, self.repo.read(path), "")

    def edit(self, path: str, old: str, new: str) -> Self:
        before, after, hunks = self._replace(path, old, new)
        shown = {"fileDiff": f"--- {path}\n+++ {path}\n{hunks}", "filePath": str(self.repo / path)}
        shown |= {"originalContent": before, "newContent": after}
        given = {"file_path": path, "old_string": old, "new_string": new}
        return self._call("replace", given, f"Successfully modified file: {self.repo / path}", shown)

    def bash(self, command: str, output: str = "", code: int = 0) -> Self:
        trailer = f"\nExit Code: {code}" * bool(code) + "\nProcess Group PGID: 40"
        told = f"<untrusted_context>\nOutput: {output}{trailer}\n</untrusted_context>"
        return self._call("run_shell_command", {"command": command}, told, output)

    def todos(self, todos: Sequence[tuple[str, str]]) -> Self:
        given = {"todos": [{"description": step, "status": _STATUSES[status]} for step, status in todos]}
        return self._call("write_todos", given, "Successfully updated the todo list.", given)

    def compact(self, summary: str) -> Self:
        self.prompt(f"<state_snapshot>{summary}</state_snapshot>")
        return self.append({"$set": {"sessionId": self._id}})
