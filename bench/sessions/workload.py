"""The work that fills a long session, whichever client records it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime
from difflib import unified_diff
from pathlib import Path
from typing import Any, Self

import msgspec

from bench.words import Words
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


class Workload(ABC):
    """A subclass writes each step as its client's records."""

    path: Path

    def __init__(self, repo: Repo, seed: int = 0) -> None:
        self.repo, self.words, self.sources = repo, Words(seed), repo.git("ls-files", "src").splitlines()
        self.turns, self.size, self.tokens = 0, 0, 21_000
        self.at: float | None = None
        self._lines: list[bytes] = []

    @abstractmethod
    def prompt(self, text: str) -> Self: ...

    @abstractmethod
    def inject(self, context: str) -> Self: ...

    @abstractmethod
    def think(self, sealed: str) -> Self: ...

    @abstractmethod
    def say(self, text: str) -> Self: ...

    @abstractmethod
    def reply(self, text: str) -> Self: ...

    @abstractmethod
    def read(self, path: str) -> Self: ...

    @abstractmethod
    def edit(self, path: str, old: str, new: str) -> Self: ...

    @abstractmethod
    def bash(self, command: str, output: str = "", code: int = 0) -> Self: ...

    @abstractmethod
    def todos(self, todos: Sequence[tuple[str, str]]) -> Self: ...

    @abstractmethod
    def compact(self, summary: str) -> Self: ...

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

    @property
    def now(self) -> float:
        return self.at or time.time()

    def _stamp(self) -> str:
        moment = datetime.fromtimestamp(self.now, UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _replace(self, path: str, old: str, new: str) -> tuple[str, str, str]:
        """Edit the file. Gives its content before and after, and the hunks between them."""
        before = self.repo.read(path)
        self.repo.write(path, after := before.replace(old, new, 1))
        return before, after, "".join([*unified_diff(before.splitlines(True), after.splitlines(True))][2:])

    def _read_file(self) -> None:
        self.read(self.words.choice(self.sources))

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
        self.inject(words.prose(words.size(40)))
        steps = [words.subject() for _ in range(3 if words.random() < 0.2 else 0)]
        if steps:
            self.todos([(step, "pending") for step in steps])
        for work in words.choices((self._read_file, self._look, self._edit), (2, 1, 1), k=words.size(6)):
            if words.random() < 0.4:
                self.think(words.encoded(words.size(900)))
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

    def fill(self, size: int) -> Self:
        """Yesterday's work, all committed."""
        start = time.time() - _DAY
        while self.size < size:
            self.at = start + 0.99 * _DAY * self.size / size
            self.usual_turn()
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
