"""Long Codex sessions. The model calls its tools from a script, and most things are recorded twice."""

import json
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from bench.sessions.workload import Workload
from tests.support.repo import Repo

_COUNTS = ("input", "cached_input", "cache_write_input", "output", "reasoning_output", "total")
_STATUSES = {"pending": "pending", "done": "completed"}


class CodexSession(Workload):
    def __init__(self, repo: Repo) -> None:
        super().__init__(repo)
        self._thread, self._turn, self._ordinal = str(uuid.uuid4()), "", -1
        folder = Path(repo.sandbox.env["CODEX_HOME"]) / "sessions/2026/01/01"
        self.path = folder / f"rollout-2026-01-01T09-00-00-{self._thread}.jsonl"
        origin = {"cwd": str(repo.path), "cli_version": "0.177.3", "source": "cli", "git": {"branch": "main"}}
        self._record("session_meta", id=self._thread, history_mode="paginated", **origin)

    def _record(self, kind: str, /, **payload: Any) -> Self:
        self._ordinal += 1
        return self.append(
            {"timestamp": self._stamp(), "ordinal": self._ordinal, "type": kind, "payload": payload}
        )

    def _item(self, kind: str, **fields: Any) -> Self:
        item, now = {"type": kind, "id": str(uuid.uuid4()), **fields}, int(1000 * self.now)
        ids = {"thread_id": self._thread, "turn_id": self._turn}
        times = {"started_at_ms": now, "completed_at_ms": now}
        return self._record("event_msg", type="item_completed", **ids, item=item, **times)

    def _message(self, role: str, text: str) -> Self:
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
        return self._record("response_item", type="message", role=role, content=content)

    def _count_tokens(self) -> Self:
        self.tokens += 40
        usage = {f"{name}_tokens": self.tokens for name in _COUNTS}
        info = {"total_token_usage": usage, "last_token_usage": usage, "model_context_window": 258_400}
        self._record("token_usage_record", thread_id=self._thread, turn_id=self._turn, usage=usage)
        return self._record("event_msg", type="token_count", info=info)

    def _call(self, tool: str, given: object) -> str:
        call, script = f"call_{uuid.uuid4().hex[:24]}", f"text(await tools.{tool}({json.dumps(given)}));"
        self._record("response_item", type="custom_tool_call", call_id=call, name="exec", input=script)
        return call

    def _return(self, call: str, result: object) -> Self:
        texts = ("Script completed\nWall time 0.4 seconds\nOutput:\n", json.dumps(result))
        output = [{"type": "input_text", "text": text} for text in texts]
        self._record("response_item", type="custom_tool_call_output", call_id=call, output=output)
        return self._count_tokens()

    def prompt(self, text: str) -> Self:
        self._turn = str(uuid.uuid4())
        self._record("event_msg", type="task_started", turn_id=self._turn, model_context_window=258_400)
        self._record("turn_context", cwd=str(self.repo.path), turn_id=self._turn)
        return self._message("user", text)._item("UserMessage", content=[{"type": "text", "text": text}])

    def inject(self, context: str) -> Self:
        return self._message("developer", context)

    def think(self, sealed: str) -> Self:
        return self._record("response_item", type="reasoning", summary=[], encrypted_content=sealed)

    def say(self, text: str, phase: str = "commentary") -> Self:
        self._item("AgentMessage", content=[{"type": "Text", "text": text}], phase=phase)
        return self._message("assistant", text)

    def reply(self, text: str) -> Self:
        self.say(text, "final_answer")._count_tokens()
        return self._record("event_msg", type="task_complete", turn_id=self._turn, last_agent_message=text)

    def read(self, path: str) -> Self:
        return self.bash(f"sed -n '1,{self.words.randrange(200, 400)}p' {path}", self.repo.read(path))

    def edit(self, path: str, old: str, new: str) -> Self:
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        call = self._call("apply_patch", patch)
        change = {"type": "update", "unified_diff": self._replace(path, old, new)[2], "move_path": None}
        self._item("FileChange", changes={str(self.repo / path): change}, status="completed")
        return self._return(call, {})

    def bash(self, command: str, output: str = "", code: int = 0) -> Self:
        call = self._call("exec_command", {"cmd": command, "yield_time_ms": 30_000})
        self._item(
            "CommandExecution",
            process_id=str(self._ordinal),
            command=["/bin/bash", "-lc", command],
            cwd=self.repo.path.as_uri(),
            parsed_cmd=[{"type": "unknown", "cmd": command}],
            source="unified_exec_startup",
            status="failed" if code else "completed",
            aggregated_output=output,
            exit_code=code,
        )
        return self._return(call, {"wall_time_seconds": 0.25, "exit_code": code, "output": output})

    def todos(self, todos: Sequence[tuple[str, str]]) -> Self:
        plan = [{"step": step, "status": _STATUSES[status]} for step, status in todos]
        return self._return(self._call("update_plan", {"plan": plan}), {})

    def compact(self, summary: str) -> Self:
        return self._record("compacted", message=summary)
