"""Long Claude Code sessions, in the shapes that the client records."""

import uuid
from typing import Any, Self

from bench.sessions.workload import Workload
from tests.support.claude_log import VERSION, ClaudeLog
from tests.support.repo import Repo


class ClaudeSession(ClaudeLog, Workload):
    """The tests' log, with all the fields that real records carry."""

    append, _stamp = Workload.append, Workload._stamp

    def __init__(self, repo: Repo, seed: int = 0, name: str | None = None) -> None:
        Workload.__init__(self, repo, seed)
        ClaudeLog.__init__(self, repo, name=name)
        self._origin = {
            "userType": "external",
            "entrypoint": "cli",
            "cwd": str(repo.path),
            "version": VERSION,
        }
        self._origin |= {"sessionId": self.id, "gitBranch": repo.git("branch", "--show-current")}

    def record(self, kind: str, **fields: Any) -> Self:
        parent, self.last = self.last, str(uuid.uuid4())
        links: dict[str, Any] = {"parentUuid": parent, "isSidechain": False}
        if kind == "assistant":  # The client writes this record's type after its message.
            links["message"] = fields["message"]
        links["type"] = kind
        return self.append({**links, **fields, "uuid": self.last, "timestamp": self._stamp(), **self._origin})

    def _assistant(self, block: dict[str, Any], stop: str) -> Self:
        self.tokens += 40
        usage = {
            "input_tokens": 6,
            "cache_creation_input_tokens": 40,
            "cache_read_input_tokens": self.tokens,
            "output_tokens": 40,
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {"ephemeral_1h_input_tokens": 40, "ephemeral_5m_input_tokens": 0},
        }
        serial = self.words.randbytes(12).hex()
        message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": "claude-opus-4-6"}
        message |= {"content": [block], "usage": usage, "stop_reason": stop}
        return self.record("assistant", message=message, requestId=f"req_{serial}", session_id=self.id)

    def inject(self, context: str) -> Self:
        return self.record("attachment", attachment={"type": "skill_listing", "content": context})

    def think(self, sealed: str) -> Self:
        return self._assistant({"type": "thinking", "thinking": "", "signature": sealed}, "tool_use")

    def read(self, path: str) -> Self:
        content = self.repo.read(path)
        numbered = "\n".join(f"{n}\t{line}" for n, line in enumerate(content.split("\n"), 1))
        file = {"filePath": str(self.repo / path), "content": content, "startLine": 1}
        call = self.call("Read", file_path=file["filePath"])
        return self.result(call, numbered, {"type": "text", "file": file})
