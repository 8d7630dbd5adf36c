"""Long OpenCode sessions. The rows go into its database, and into a file of lines for the JSON loop."""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import msgspec

from bench.sessions.workload import Workload
from tests.support.opencode_db import OpenCodeDatabase, recorded
from tests.support.repo import Repo

_STATUSES = {"pending": "pending", "done": "completed"}


class OpenCodeSession(Workload):
    def __init__(self, repo: Repo) -> None:
        super().__init__(repo)
        self.path = repo.sandbox.root / "rows.jsonl"
        self._database = OpenCodeDatabase(repo.sandbox)
        self._numbers = itertools.count()
        self._parts: list[dict[str, Any]] = []  # These go out with the next message.
        self._session = recorded("conversation")[0]["row"]
        self._session |= {"directory": str(repo.path), "time_created": self._time, "time_updated": self._time}
        self.id = self._session["id"]
        self._database.put("session", self._session)
        self._database.execute("BEGIN")

    @property
    def _time(self) -> int:
        return int(self.now * 1000)

    def _put(self, table: str, data: dict[str, Any], **columns: str) -> str:
        row_id = f"{table}_{next(self._numbers):026}"
        row = {"id": row_id, "session_id": self.id, "data": msgspec.json.encode(data).decode()}
        self._database.put(table, {**row, **columns, "time_created": self._time, "time_updated": self._time})
        self.append(data)
        return row_id

    def _message(self, info: dict[str, Any], parts: Sequence[dict[str, Any]]) -> Self:
        self._last_message = self._put("message", {"time": {"created": self._time}, "agent": "build", **info})
        for part in parts:
            self._put("part", part, message_id=self._last_message)
        return self

    def _respond(self, finish: str, **fields: object) -> Self:
        self.tokens += 40
        tokens = {"total": self.tokens, "input": self.tokens, "output": 40, "cache": {"read": 0, "write": 0}}
        info = {"role": "assistant", "finish": finish, "tokens": tokens, "modelID": "model", **fields}
        info["path"] = dict.fromkeys(("cwd", "root"), str(self.repo.path))
        info["time"] = {"created": self._time, "completed": self._time}
        parts, self._parts = self._parts, []
        start = {"snapshot": "0" * 40, "type": "step-start"}
        end = {"reason": finish, "snapshot": "0" * 40, "type": "step-finish", "tokens": tokens, "cost": 0}
        return self._message(info, [start, *parts, end])

    def _call(self, tool: str, given: object, output: str, /, **metadata: object) -> Self:
        state = {"status": "completed", "input": given, "output": output, "metadata": metadata}
        state["time"] = {"start": self._time, "end": self._time}
        call_id = f"call_{next(self._numbers):024}"
        self._parts.append({"type": "tool", "tool": tool, "callID": call_id, "state": state})
        return self._respond("tool-calls")

    def save(self) -> Self:
        self._database.execute("COMMIT")
        self._database.execute("BEGIN")
        return super().save()

    def prompt(self, text: str) -> Self:
        return self._message({"role": "user"}, [{"type": "text", "text": text}])

    def inject(self, context: str) -> Self:
        self._put("part", {"type": "text", "synthetic": True, "text": context}, message_id=self._last_message)
        return self

    def think(self, sealed: str) -> Self:
        self._parts.append({"type": "reasoning", "text": sealed})
        return self

    def say(self, text: str) -> Self:
        self._parts.append({"type": "text", "text": text, "time": {"start": self._time, "end": self._time}})
        return self

    def reply(self, text: str) -> Self:
        return self.say(text)._respond("stop")

    def read(self, path: str) -> Self:
        lines, file = self.repo.read(path).splitlines(keepends=True), str(self.repo / path)
        numbered = "".join(f"{number}: {line}" for number, line in enumerate(lines, 1))
        shown = {"preview": "".join(lines[:20]), "display": {"path": file, "text": "".join(lines)}}
        return self._call("read", {"filePath": file}, f"<content>\n{numbered}</content>", **shown)

    def edit(self, path: str, old: str, new: str) -> Self:
        diff = f"--- {path}\n+++ {path}\n{self._replace(path, old, new)[2]}"
        given = {"filePath": str(self.repo / path), "oldString": old, "newString": new}
        return self._call("edit", given, "Edit applied successfully.", diff=diff, filediff={"patch": diff})

    def bash(self, command: str, output: str = "", code: int = 0) -> Self:
        return self._call("bash", {"command": command}, output, output=output, exit=code)

    def todos(self, todos: Sequence[tuple[str, str]]) -> Self:
        listed = [{"content": step, "status": _STATUSES[status]} for step, status in todos]
        return self._call("todowrite", {"todos": listed}, str(listed), todos=listed)

    def compact(self, summary: str) -> Self:
        self._message({"role": "user"}, [{"type": "compaction", "auto": True}])
        return self.say(summary)._respond("stop", summary=True)
