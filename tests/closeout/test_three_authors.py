"""Two sessions and a person change the same files at random, and each commits through `sess`.

Every change adds or removes a token that names its author, so each commit can be checked against the truth.
Set SESS_TEST_SEEDS for a longer run, which also prints how many of a session's own tokens were left out.
"""

import os
import random
import re
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.support.authors import Agent
from tests.support.closing import forked_sess, standing

IS_LONG_RUN = "SESS_TEST_SEEDS" in os.environ
SEEDS = int(os.environ.get("SESS_TEST_SEEDS", 2))
STEPS = 24
TALLY = Counter()


def tokens(text):
    return set(re.findall(r"\b[A-Z]\d+\b", text))


def formatted(text):
    return re.sub(r" *= *", " = ", text).replace("'", '"')


class World:
    def __init__(self, repo, seed, monkeypatch):
        self.repo, self.random, self.hooks = repo, random.Random(seed), bool(seed % 2)
        self.now = time.time() - 3600
        monkeypatch.setattr(time, "time", lambda: self.now)
        self.monkeypatch = monkeypatch
        self.count = 0
        self.removers = {}  # Who removed each token.
        self.ways = {}  # How each token was written.
        self.paths = ["one.py", "two.py"]
        repo.commit("Add the code", {path: self.module("H", 40) for path in self.paths})
        self.sessions = {name: Agent(repo, hooks=self.hooks, patches=name == "B") for name in "AB"}

    def token(self, author):
        self.count += 1
        return f"{author}{self.count}"

    def module(self, author, size):
        """Blank lines and repeated lines make the places of a diff ambiguous, as in real code."""
        fillers = ["", "", "\n", "pass\n"]
        return "".join(f'x = "{self.token(author)}"\n{self.random.choice(fillers)}' for _ in range(size))

    def tick(self, seconds):
        self.now += seconds
        self.monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{int(self.now)} +0000")

    def write(self, path, text):
        self.tick(0.3)
        os.utime(self.repo.write(path, text), (self.now, self.now))
        self.tick(0.3)

    def draw_change(self, author, way):
        """Return a path, one of its lines, and the text to put in that line's place."""
        path = self.random.choice(self.paths)
        lines = [line for line in self.repo.read(path).splitlines(keepends=True) if tokens(line)]
        line, token = self.random.choice(lines), self.token(author)
        self.ways[token] = way
        kind = self.random.choice(["insert", "extend", "replace", "delete"][: 4 if len(lines) > 1 else 3])
        if kind in ("replace", "delete"):
            self.removers.update(dict.fromkeys(tokens(line), author))
        added = f"y='{token}'\n"
        new = {"insert": line + added, "extend": f"{line[:-1]} + '{token}'\n", "replace": added, "delete": ""}
        return path, line, new[kind]

    def edit(self, author):
        path, old, new = self.draw_change(author, "file tool")
        if author == "P":
            self.write(path, self.repo.read(path).replace(old, new))
        else:
            self.sessions[author].edit(path, old, new)
            os.utime(self.repo / path, (self.now, self.now))

    def edit_in_shell(self, author):
        path, old, new = self.draw_change(author, "shell")
        text = self.repo.read(path).replace(old, new)
        self.sessions[author].shell(f"sed -i -f ../script {path}", lambda: self.write(path, text))

    def rewrite_in_shell(self, author):
        path, old, new = self.draw_change(author, "rewrite")
        log, text = self.sessions[author], self.repo.read(path).replace(old, new)
        log.result(log.call("Read", file_path=str(self.repo / path)), self.repo.read(path))
        log.shell(f"cat > {path} <<'EOF'\n{text}EOF", lambda: self.write(path, text))

    def create_in_shell(self, author):
        path, text = f"new{self.count}.py", self.module(author, 3)
        self.ways.update(dict.fromkeys(tokens(text), "here-document"))
        self.paths.append(path)
        self.sessions[author].shell(f"cat > {path} <<'EOF'\n{text}EOF", lambda: self.write(path, text))

    def format(self, author):
        def run():
            for path in self.paths:
                if formatted(self.repo.read(path)) != self.repo.read(path):
                    self.write(path, formatted(self.repo.read(path)))

        self.sessions[author].shell("black .", run)

    def stage(self, _author):
        self.repo.git("add", self.random.choice(self.paths))

    def commit_everything(self, _author):
        self.repo.commit("By hand", date=self.now)

    def tokens_in(self, *place):
        return tokens(self.repo.git("grep", "-h", "-e", "", *place))

    def entangled_tokens(self, author):
        """The tokens that share a hunk, or a new file, with another author's change."""
        hunks = self.repo.git("diff-index", "-p", "-U0", "HEAD").split("\n@@")
        hunks = [hunk.partition("\n")[2].partition("\ndiff --git")[0] for hunk in hunks[1:]]
        for path in self.repo.git("ls-files", "--others").split():
            hunks.append(re.sub("(?m)^", "+", self.repo.read(path)))
        entangled = set()
        for hunk in hunks:
            added, removed = (tokens(" ".join(re.findall(rf"(?m)^[{sign}].*", hunk))) for sign in "+-")
            authors = {token[0] for token in added - removed} | set(map(self.removers.get, removed - added))
            if authors != {author}:
                entangled |= added
        return entangled

    def close(self, author, undo_chance=0.3):
        repo = self.repo
        log = self.sessions.get(author) or SimpleNamespace(repo=repo, sandbox=repo.sandbox, env={})
        flags = ["--yes"] if author in self.sessions else ["--yes", "--session", "none"]
        before, parent = standing(repo), repo.head()
        head, index = self.tokens_in("HEAD"), self.tokens_in("--cached")
        worktree = self.tokens_in("--untracked") if IS_LONG_RUN else set()
        entangled = self.entangled_tokens(author) if IS_LONG_RUN else set()

        result = forked_sess(log, "commit", *flags)

        assert result.code == 0, result
        committed = self.tokens_in("HEAD")
        assert {token[0] for token in committed - head} <= {author}, repo.git("show")
        assert {self.removers.get(token) for token in head - committed} <= {author}, repo.git("show")
        assert standing(repo)[0] == before[0]
        assert {token[0] for token in index - head - self.tokens_in("--cached")} <= {author}
        for token in worktree - head:
            if token[0] == author != "P":
                way = "beside another author's change" if token in entangled else self.ways[token]
                TALLY["hooks" if self.hooks else "no hooks", way, token in committed] += 1
        if repo.head() != parent and self.random.random() < undo_chance:
            assert forked_sess(log, "undo", *flags).code == 0
            assert standing(repo) == before

    def step(self):
        author = self.random.choice("ABP")
        moves = {self.edit: 12, self.stage: 1, self.close: 2}
        if author == "P":
            moves[self.commit_everything] = 1
        else:
            moves |= {
                self.edit_in_shell: 3,
                self.format: 2,
                self.create_in_shell: 1,
                self.rewrite_in_shell: 2,
            }
        self.tick(5)
        self.random.choices(list(moves), list(moves.values()))[0](author)


def report():
    for setting, way in sorted({key[:2] for key in TALLY}):
        left, taken = TALLY[setting, way, False], TALLY[setting, way, True]
        print(f"\n{setting}, {way}: {left} of {left + taken} own tokens left unticked", end="")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_ticked_row_commits_anothers_line_and_no_line_is_lost(repo, seed, monkeypatch, capsys):
    world = World(repo, seed, monkeypatch)
    world.create_in_shell("A")
    world.close("A", undo_chance=0)
    assert repo.status() == []  # Committing nothing at all would pass the checks below.
    for _ in range(STEPS):
        world.step()
    for author in "ABP":
        world.tick(5)
        world.close(author)
    if IS_LONG_RUN and seed == SEEDS - 1:
        with capsys.disabled():
            report()
