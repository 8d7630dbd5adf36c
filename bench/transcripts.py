"""Long Claude Code sessions, in the shapes that the client records."""

import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Self

import msgspec

from bench.words import Words
from tests.support.claude_log import VERSION, ClaudeLog
from tests.support.repo import Repo

MB = 1_000_000
_DAY = 24 * 3600
_TURNS_PER_COMPACTION = 40
_LOOKS = (
    "git diff --stat -- {path}",
    "grep -rn '{name}' src | head -20",
    "sed -n '{n},+40p' {path}",
    "git log --oneline -{n} -- {path}",
    'python -c "from app import {name}; print({name}())" 2>&1 | tail -{n}',
    "python - <<'EOF'\nimport app\nprint(app.{name}({n}))\nEOF",
)
_ENDINGS = ("", "", "", "Want me to add a test for it too?", "Should the limit apply to admins as well?")


class Session(ClaudeLog):
    """A log with all the fields that real records carry, and work to fill it."""

    def __init__(self, repo: Repo, seed: int = 0, name: str | None = None) -> None:
        self.words, self.turns, self.size = Words(seed), 0, 0
        self._lines: list[bytes] = []
        self.sources = repo.git("ls-files", "src").splitlines()
        super().__init__(repo, name=name)
        self._origin = {
            "userType": "external",
            "entrypoint": "cli",
            "cwd": str(repo.path),
            "version": VERSION,
        }
        self._origin |= {"sessionId": self.id, "gitBranch": repo.git("branch", "--show-current")}

    def append(self, record: dict[str, Any]) -> Self:
        line = msgspec.json.encode(record) + b"\n"
        self._lines.append(line)
        self.size += len(line)
        return self

    def save(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.writelines(self._lines)
        self._lines.clear()
        return self

    def _stamp(self) -> str:
        moment = datetime.fromtimestamp(self.at or time.time(), UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def record(self, kind: str, **fields: Any) -> Self:
        parent, self.last = self.last, str(uuid.uuid4())
        links = {"parentUuid": parent, "isSidechain": False, "type": kind}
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

    def _think(self) -> None:
        signature = self.words.encoded(self.words.size(900))
        self._assistant({"type": "thinking", "thinking": "", "signature": signature}, "tool_use")

    def _read(self) -> None:
        path = self.words.choice(self.sources)
        content = self.repo.read(path)
        numbered = "\n".join(f"{n}\t{line}" for n, line in enumerate(content.split("\n"), 1))
        file = {"filePath": str(self.repo / path), "content": content, "startLine": 1}
        self.result(self.call("Read", file_path=file["filePath"]), numbered, {"type": "text", "file": file})

    def _look(self, lines: int = 20) -> None:
        words = self.words
        values = {"path": words.choice(self.sources), "name": words.name(), "n": words.randrange(1, 90)}
        self.bash(words.choice(_LOOKS).format(**values), words.log(words.size(lines)))

    def _edit(self, path: str | None = None) -> None:
        path = path or self.words.choice(self.sources)
        statements = [line for line in self.repo.read(path).split("\n") if "limit=" in line]
        self.edit(path, self.words.choice(statements), self.words.statement())

    def _test(self, *, passes: bool = True) -> None:
        verdict = "41 passed" if passes else "1 failed, 40 passed"
        output = f"{self.words.log(self.words.size(3 if passes else 20))}\n=== {verdict} in 1.20s ==="
        self.bash(f"python -m pytest -q tests -k {self.words.name()}", output, code=int(not passes))

    def _commit(self) -> None:
        subject, sha = self.words.subject(), self.words.randbytes(4).hex()[:7]
        self.bash(f'git add -A src && git commit -m "{subject}"', f"[main {sha}] {subject}\n 2 files changed")

    def _begin(self) -> None:
        self.turns += 1
        if self.turns % _TURNS_PER_COMPACTION == 0:
            self.tokens = 21_000
            self.compact(self.words.prose(80))
        self.prompt(f"{self.words.request()}\n\n{self.words.prose(self.words.randrange(3))}".strip())

    def _end(self, sentences: int) -> None:
        body = self.words.prose(self.words.size(sentences))
        self.reply(f"Done. {body}\n\n{self.words.choice(_ENDINGS)}".strip())

    def usual_turn(self) -> None:
        """Sized after real sessions, which average 3 KB a line, 14 KB a call and 100 KB a turn."""
        words = self.words
        self._begin()
        self.record(
            "attachment", attachment={"type": "skill_listing", "content": words.prose(words.size(40))}
        )
        steps = [words.subject() for _ in range(3 if words.random() < 0.2 else 0)]
        if steps:
            self.todos([(step, "pending") for step in steps])
        for work in words.choices((self._read, self._look, self._edit), (2, 1, 1), k=words.size(6)):
            if words.random() < 0.4:
                self._think()
            if words.random() < 0.4:
                self.say(words.prose(words.size(2)))
            work()
        if words.random() < 0.2:
            self._test(passes=False)
            self._edit()
        self._test()
        if steps:
            self.todos([(step, "done") for step in steps])
        if words.random() < 0.3:
            self._commit()
        self._end(6)

    def short_turn(self) -> None:
        """One small call, so that there are as many turns and lines as can be."""
        self._begin()
        self.words.choice((self._test, self._commit, lambda: self._look(2)))()
        self._end(2)

    def screenshot_turn(self, size: int | None = None) -> None:
        self._begin()
        source = {"type": "base64", "media_type": "image/png"}
        source["data"] = self.words.encoded(size or self.words.size(MB // 2))
        call = self.call("Read", file_path=str(self.repo / "screenshot.png"))
        self.result(call, [{"type": "image", "source": source}], {"type": "image"})
        self._edit()
        self._look(1000)
        self._end(4)

    def fill(self, size: int, turn: Callable[[Self], None] = usual_turn) -> Self:
        """Yesterday's work, all committed."""
        start = time.time() - _DAY
        while self.size < size:
            self.at = start + 0.99 * _DAY * self.size / size
            turn(self)
            self.save()
        self.repo.commit("Keep the day's work", date=self.at + 60)
        self.at = None
        return self

    def request(self, text: str, ending: str = "Done.") -> Self:
        """A turn that leaves a file changed."""
        self.last_request = text
        self.prompt(text)
        self._look()
        self._edit(self.sources[0])
        self._test()
        return self.reply(ending).save()
