"""The targets for past sessions: the first index, and then `find`, `list --recent` and `resume --peek`."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Command, python, side_by_side
from bench.projects import import_commit, old_project, project
from bench.rows import FLOOR, sess
from bench.sessions.claude import ClaudeSession
from bench.sessions.workload import MB
from bench.table import MIB, Figure
from sess.agents.claude.client import slug
from tests.support.repo import Repo
from tests.support.sandbox import PROJECT, Sandbox

_DAY = 24 * 3600
_DAYS = 250  # The sessions are spread evenly over this many.
_SIZE = 200_000
_TEMPLATES = 40
_REPOSITORIES = 10
_RARE_WORD = "quillwort"  # One session in a hundred mentions it.
_PLACEHOLDER = "MENTIONED"
_UNFINISHED = "Add a checksum to the nightly export"
_JSON_LOOP = """\
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob('*.jsonl'):
    for line in open(path, 'rb'): json.loads(line)
"""


def _day(at: float) -> bytes:
    return time.strftime('"%Y-%m-%dT', time.gmtime(at)).encode()


def _templates(repo: Repo, midnight: float) -> list[tuple[str, bytes]]:
    """Return the ids and transcripts of sessions that average `_SIZE`. One in seven was interrupted."""
    templates = []
    total = 0
    for number in range(_TEMPLATES):
        session = ClaudeSession(repo, seed=number)
        session.at = midnight
        while not session.size or total + session.size < (number + 0.75) * _SIZE:
            session.usual_turn()
            session.at += 1
        session.prompt("Is that all?").reply(f"Yes, apart from the {_PLACEHOLDER} report.")
        if number % 7 == 0:
            session.at += 1
            session.prompt(_UNFINISHED).bash("make export").interrupt()
        total += session.save().size
        templates.append((session.id, session.path.read_bytes()))
        session.path.unlink()
    repo.git("reset", "-q", "--hard")
    return templates


def _past_sessions(sandbox: Sandbox, repos: list[Repo], total: int) -> Path:
    """Write copies of a few sessions, each with its own id, repository and day. Return their folder."""
    projects = Path(sandbox.env["CLAUDE_CONFIG_DIR"], "projects")
    midnight = time.time() // _DAY * _DAY
    templates = _templates(repos[0], midnight)
    for number in range(total):
        template_id, data = templates[number % _TEMPLATES]
        session_id, repo = str(uuid.uuid4()), repos[number // 3 % len(repos)]
        at = midnight - number * _DAYS // total * _DAY
        replacements = {
            template_id.encode(): session_id.encode(),
            os.fsencode(repos[0].path): os.fsencode(repo.path),
            _day(midnight): _day(at),
            _PLACEHOLDER.encode(): _RARE_WORD.encode() if number % 100 == 0 else b"weekly",
        }
        for old, new in replacements.items():
            data = data.replace(old, new)
        path = projects / slug(repo.path) / f"{session_id}.jsonl"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        os.utime(path, (at + 60, at + 60))
    return projects


def _park_on_branches(repo: Repo, branches: int) -> None:
    """Commit a carry of its own to each topic branch."""
    (example,) = (PROJECT / "SESSION-STATE.example").glob("retry-*.md")
    commits = []
    for number in range(branches):
        branch, short_id = f"topic-{number}", f"{number:08x}"
        carry = example.read_text().replace("3f9c2a71", short_id).replace("retry-uploads", branch)
        path, parent = f"SESSION-STATE/{branch}-{short_id}.md", f"refs/heads/{branch}^0"
        commits.append(import_commit(branch, number + 1, parent, time.time(), "Park the work", path, carry))
    repo.git("fast-import", "--quiet", stdin="".join(commits))


def history(sandbox: Sandbox, scale: int, sessions: int = 5000) -> Iterator[Figure]:
    total = sessions * scale
    repos = [old_project(sandbox, commits=2000, branches=200, open_cards=20)]
    _park_on_branches(repos[0], 200)
    repos += [project(sandbox, f"other-{number}") for number in range(_REPOSITORIES - 1)]
    projects = _past_sessions(sandbox, repos, total)
    megabytes = sum(path.stat().st_size for path in projects.rglob("*.jsonl")) // MB
    size = f"{total:,} sessions, {megabytes:,} MB"
    mentions = len(range(0, total, 100))

    every_mention = sess(
        f"find {_RARE_WORD} --json --limit {total}", lambda out: len(json.loads(out)) == mentions
    )
    first = every_mention._replace(
        prepare=lambda: shutil.rmtree(sandbox.state, ignore_errors=True), is_warm=False
    )
    loop, cost = side_by_side(sandbox, [python(_JSON_LOOP, projects), first], 1)
    yield Figure("`find`, first index", size, cost, "loop", loop.wall, 2, 150 * MIB)

    rare = sess(f"find {_RARE_WORD}", lambda out: out.count(_RARE_WORD) == min(mentions, 20))
    commands = {
        "`find`, warm": rare,
        "`find`, warm, two letters that all hold": sess("find th", lambda out: "More sessions match" in out),
        "`list --recent`, warm": sess("list --recent --offline", lambda out: _UNFINISHED in out),
        "`resume --peek`, warm": sess(
            "resume --peek --offline", lambda out: _UNFINISHED in out, cwd=repos[0].path
        ),
    }
    grep = Command(
        [str(shutil.which("grep")), "-rl", _RARE_WORD, projects],
        is_right=lambda out: out.count("\n") == mentions,
    )
    floor, grep_cost, *costs = side_by_side(sandbox, [FLOOR, grep, *commands.values()], 5)
    for work, cost in zip(commands, costs, strict=True):
        yield Figure(work, size, cost, "floor", floor.wall, 4)
    yield Figure("`find`, warm", size, costs[0], "`grep -rl`", grep_cost.wall, 1)
