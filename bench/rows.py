"""The speed targets. Each row builds its input, checks what `sess` answers, and reports what that cost."""

import json
import shutil
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from bench.measure import Command, python, side_by_side
from bench.projects import card_id, old_project, project
from bench.sessions.claude import ClaudeSession
from bench.sessions.codex import CodexSession
from bench.sessions.gemini import GeminiSession
from bench.sessions.workload import MB, Workload
from bench.table import MIB, Figure
from tests.support.sandbox import SESS, Sandbox

FLOOR = python("import typer, git")
LAST_REQUEST = "Add a checksum to the nightly export"
_JSON_LOOP = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
_RUNS, _SLOW_RUNS = 15, 9


def sess(arguments: str, is_right: Callable[[str], bool], **options: Any) -> Command:
    return Command([SESS, *arguments.split()], is_right=is_right, is_warm=True, **options)


def _from_nothing(sandbox: Sandbox, command: Command) -> Command:
    return command._replace(prepare=lambda: shutil.rmtree(sandbox.state, ignore_errors=True), is_warm=False)


def _over_floor(sandbox: Sandbox, work: str, size: str, command: Command, target: float, runs: int) -> Figure:
    floor, cost = side_by_side(sandbox, [FLOOR, command], runs)
    return Figure(work, size, cost, "floor", floor.wall, target)


def _runs(scale: int) -> int:
    return _RUNS if scale == 1 else 3


def status(session: Workload, prepare: Callable[[], object] = lambda: None) -> Command:
    """As a live session's own shell call, or else by the path of its transcript."""
    is_live = isinstance(session, ClaudeSession)
    return sess(
        "status --offline" if is_live else f"status --offline --session {session.path}",
        lambda output: session.last_request in output and f"mine    {session.sources[0]}" in output,
        cwd=session.repo.path,
        env=session.env if is_live else None,
        prepare=prepare,
    )


def cold_status(session: Workload) -> Command:
    return _from_nothing(session.repo.sandbox, status(session))


def long_session(
    sandbox: Sandbox, size: int, turn: Callable[[ClaudeSession], None] = ClaudeSession.usual_turn
) -> ClaudeSession:
    session = ClaudeSession(project(sandbox, f"{turn.__name__}-{size}"))
    return session.fill(size, turn).request(LAST_REQUEST).go_live("busy")


def hook(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    session = long_session(sandbox, scale * MB)
    common = {"session_id": session.id, "transcript_path": str(session.path), "cwd": str(session.repo.path)}
    output = {"stdout": session.words.log(25 * scale)}
    events = {
        "PostToolUse": {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": output},
        "UserPromptSubmit": {"prompt": session.words.prose(5 * scale)},
    }
    for name, fields in events.items():
        payload = json.dumps({**common, "hook_event_name": name, **fields})
        event = sess("hook claude", lambda output: output == "", stdin=payload)
        bare, cost = side_by_side(sandbox, [python("pass"), event], 2 * _RUNS)
        size = f"{len(payload) / 1000:.1f} KB event, {scale} MB transcript"
        yield Figure(f"hook, {name}", size, cost, "`python -c pass`", bare.wall, 2)
    logged = (sandbox.state / "events.jsonl").read_text().count(session.id)
    assert logged >= len(events) * 2 * _RUNS and not (sandbox.state / "error.log").exists()


def warm(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    sessions = {size: long_session(sandbox, size * MB) for size in (1, 100 * scale)}
    serial = count()

    def another_turn(session: ClaudeSession) -> Command:
        return status(session, lambda: session.request(f"{LAST_REQUEST} number {next(serial)}"))

    for work, command in (("`status`, warm", status), ("`status`, warm, after a turn", another_turn)):
        floor, small, large = side_by_side(sandbox, [FLOOR, *map(command, sessions.values())], _RUNS)
        if scale == 1:
            yield Figure(work, "1 MB", small, "floor", floor.wall, 1.7)
        yield Figure(work, f"{100 * scale:,} MB", large, "floor", floor.wall, 1.7)
        yield Figure(work, f"{100 * scale:,} MB", large, "1 MB", small.wall, 1.15)


def _cold_figure(session: Workload, size: str, runs: int) -> Figure:
    commands = [FLOOR, python(_JSON_LOOP, session.path), cold_status(session)]
    floor, loop, cost = side_by_side(session.repo.sandbox, commands, runs)
    session.path.unlink()
    return Figure(
        "`status`, cold", size, cost, "floor + 1.5 loops", floor.wall + 1.5 * loop.wall, 1, 100 * MIB
    )


def cold(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    shapes = {
        "usual": ClaudeSession.usual_turn,
        "short": ClaudeSession.short_turn,
        "screenshot": ClaudeSession.screenshot_turn,
    }
    for name, turn in shapes.items():
        session = long_session(sandbox, 100 * scale * MB, turn)
        size = f"{100 * scale:,} MB, {session.turns:,} {name} turns"
        yield _cold_figure(session, size, _SLOW_RUNS if scale == 1 else 1)


def clients(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    """The usual turns of `cold`, as the other clients record them."""
    for title, kind in (("Codex", CodexSession), ("Gemini CLI", GeminiSession)):
        session = kind(project(sandbox, kind.__name__)).fill(100 * scale * MB).request(LAST_REQUEST)
        size = f"{100 * scale:,} MB, {session.turns:,} turns of {title}"
        yield _cold_figure(session, size, _SLOW_RUNS if scale == 1 else 1)


def huge(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    """Measured at its one size."""
    if scale == 1:
        session = ClaudeSession(project(sandbox, "huge")).fill(580 * MB)
        session.screenshot_turn(20 * MB)
        yield _cold_figure(session.request(LAST_REQUEST).go_live("busy"), "600 MB, with a line of 20 MB", 1)


def _fleet(sandbox: Sandbox, size: int) -> None:
    """Live sessions, each in a worktree with a commit of its own. They ask, work, offer and wait in turn."""
    repo = project(sandbox, "fleet")
    for number in range(size):
        session = ClaudeSession(repo.worktree(f"topic-{number}"), seed=number, name=f"topic-{number}")
        session.fill(MB // 2).request(LAST_REQUEST, "Done. Want me to update the docs too?")
        if number % 4 == 0:
            session.prompt("Now speed it up").ask("Which cache?", ["Redis", "SQLite"])
            session.go_live("waiting", "input needed")
        elif number % 4 == 1:
            session.prompt("Run the slow tests").call("Bash", permitted=True, command="make test-slow")
            session.go_live("busy")
        elif number % 4 == 2:
            session.go_live("idle")
        else:
            session.prompt("Push it").reply("Pushed.\n\nWAITING: the release manager's review").go_live(
                "idle"
            )
        session.save()


def fleet(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    sessions = 50 * scale
    _fleet(sandbox, sessions)
    asking, waiting = (len(range(first, sessions, 4)) for first in (0, 3))
    needs = sess("needs", lambda output: f" {asking} ask" in output and f" {waiting} wait" in output)
    yield _over_floor(sandbox, "`needs`, warm", f"{sessions} sessions", needs, 1.7, _runs(scale))
    listing = sess("list --offline", lambda output: all(f"topic-{n} " in output for n in range(sessions)))
    yield _over_floor(sandbox, "`list`, warm", f"{sessions} worktrees", listing, 5, _runs(scale))


def card_list(sandbox: Sandbox, total: int) -> Command:
    repo = project(sandbox, "cards", open_cards=total)
    ids = set(map(card_id, range(total)))
    return sess("card list", lambda output: ids <= set(output.split()), cwd=repo.path)


def cards(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    total = 1000 * scale
    listing = card_list(sandbox, total)
    yield _over_floor(sandbox, "`card list`", f"{total:,} cards", listing, 2, _runs(scale))
    lint = sess("lint --json", lambda output: json.loads(output)["checked"] == total, cwd=listing.cwd)
    yield _over_floor(sandbox, "`lint`", f"{total:,} cards", lint, 4, _runs(scale))


def close(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    commits, branches, total = 50_000 * scale, 200 * scale, 1000 * scale
    repo = old_project(sandbox, commits=commits, branches=branches, open_cards=total)
    session = ClaudeSession(repo).fill(MB).request(LAST_REQUEST).go_live("busy")
    landed = {f"prune:topic-{number}" for number in range(branches) if number % 4 < 2}

    def is_right(output: str) -> bool:
        moves = {move["id"] for move in json.loads(output)["moves"]}
        return "commit" in moves and {each for each in moves if each.startswith("prune:")} == landed

    plan = sess("close --dry-run --offline --json", is_right, cwd=repo.path, env=session.env)
    first = _from_nothing(sandbox, plan)
    size = f"{commits:,} commits, {branches:,} branches, {total:,} cards"
    for work, command in (("`close --dry-run`, cold", first), ("`close --dry-run`, warm", plan)):
        yield _over_floor(sandbox, work, size, command, 12, _SLOW_RUNS if scale == 1 else 1)
