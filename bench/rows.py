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
from bench.sessions.copilot import CopilotSession
from bench.sessions.gemini import GeminiSession
from bench.sessions.opencode import OpenCodeSession
from bench.sessions.workload import MB, Workload
from bench.table import MIB, Figure
from tests.support.sandbox import SESS, Sandbox

FLOOR = python("import typer, git")
LAST_REQUEST = "Add a checksum to the nightly export"
_JSON_LOOP = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
_RUNS = 15
_SLOW_RUNS = 7
_WARM_MEMORY = 60 * MIB


def sess(arguments: str, is_right: Callable[[str], bool], **options: Any) -> Command:
    return Command([SESS, *arguments.split()], is_right=is_right, is_warm=True, **options)


def _from_nothing(sandbox: Sandbox, command: Command) -> Command:
    return command._replace(prepare=lambda: shutil.rmtree(sandbox.state, ignore_errors=True), is_warm=False)


def _over_floor(
    sandbox: Sandbox, work: str, size: str, command: Command, target: float | None, runs: int = _RUNS
) -> Figure:
    floor, cost = side_by_side(sandbox, [FLOOR, command], runs)
    return Figure(work, size, cost, "floor", floor.wall, target)


def _status(session: Workload, prepare: Callable[[], object] = lambda: None) -> Command:
    """Return `sess status` as a live session's own shell call, or else by its id or its transcript."""

    def is_right(output: str) -> bool:
        return session.last_request in output and f"mine    {session.sources[0]}" in output

    if isinstance(session, ClaudeSession):
        return sess("status --offline", is_right, cwd=session.repo.path, env=session.env, prepare=prepare)
    name = session.id if isinstance(session, OpenCodeSession) else session.path
    return sess(f"status --offline --session {name}", is_right, cwd=session.repo.path, prepare=prepare)


def _live_session(sandbox: Sandbox, megabytes: int) -> ClaudeSession:
    session = ClaudeSession(project(sandbox, f"project-{megabytes}"))
    return session.fill(megabytes * MB).request(LAST_REQUEST).go_live("busy")


def _hook_command(session: ClaudeSession, event: str, **fields: Any) -> Command:
    payload = {"session_id": session.id, "transcript_path": str(session.path), "cwd": str(session.repo.path)}
    stdin = json.dumps({**payload, "hook_event_name": event, **fields})
    return sess("hook claude", lambda output: output == "", stdin=stdin)


def hook(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    session = _live_session(sandbox, scale)
    response = {"stdout": session.words.log(25)}
    read = _hook_command(session, "PostToolUse", tool_name="Read", tool_response=response)
    shell = _hook_command(
        session, "PostToolUse", tool_name="Bash", tool_input={"command": "./generate"}, tool_response=response
    )
    rewriting = shell._replace(prepare=lambda: session.repo.write("generated.txt", session.words.prose(50)))
    git_status = Command([shutil.which("git") or "git", "status"], session.repo.path, is_right=bool)
    commands = [python("pass"), git_status, read, shell, rewriting]
    bare, status, plain, observing, hashing = side_by_side(sandbox, commands, 2 * _RUNS)
    size = f"{scale} MB transcript"
    yield Figure("A hook event", size, plain, "`python -c pass`", bare.wall, 2.5)
    budget = 2.5 * bare.wall + 1.5 * status.wall
    baseline = "2.5 x that + 1.5 x `git status`"
    yield Figure("One that observes the worktree", size, observing, baseline, budget, 1)
    yield Figure("One that finds a changed file", size, hashing, baseline, budget, 1)
    assert session.id in (sandbox.state / "events.jsonl").read_text()
    assert not (sandbox.state / "error.log").exists()


def _warm_figures(sandbox: Sandbox, megabytes: int) -> Iterator[Figure]:
    session, size, serial = _live_session(sandbox, megabytes), f"{megabytes:,} MB", count()
    yield _over_floor(sandbox, "`status`, warm", size, _status(session), 2)
    after_turn = _status(session, lambda: session.request(f"{LAST_REQUEST} number {next(serial)}"))
    yield _over_floor(sandbox, "`status`, warm, after a turn", size, after_turn, 2)
    session.request(f"Work on {card_id(0)}")
    yield _over_floor(sandbox, "`status`, warm, with a card", size, _status(session), 2.5)
    sandbox.sess("handover", "--offline", cwd=session.repo.path, env=session.env)
    yield _over_floor(sandbox, "`status`, warm, with a card and a handover", size, _status(session), 2.5)


def warm(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    for megabytes in (1, 100 * scale):
        for figure in _warm_figures(sandbox, megabytes):
            yield figure._replace(memory_target=_WARM_MEMORY)


def _cold_figure(session: Workload, client: str) -> Figure:
    sandbox = session.repo.sandbox
    commands = [FLOOR, python(_JSON_LOOP, session.path), _from_nothing(sandbox, _status(session))]
    floor, loop, cost = side_by_side(sandbox, commands, _SLOW_RUNS)
    size = f"{session.size // MB:,} MB, {session.turns:,} turns of {client}"
    return Figure(
        "`status`, cold", size, cost, "floor + 1.5 loops", floor.wall + 1.5 * loop.wall, 1, 100 * MIB
    )


def cold_claude(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    yield _cold_figure(_live_session(sandbox, 100 * scale), "Claude Code")


def cold_codex(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    session = CodexSession(project(sandbox, "project")).fill(100 * scale * MB)
    yield _cold_figure(session.request(LAST_REQUEST), "Codex")


def cold_gemini(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    session = GeminiSession(project(sandbox, "project")).fill(100 * scale * MB)
    yield _cold_figure(session.request(LAST_REQUEST), "Gemini CLI")


def cold_copilot(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    session = CopilotSession(project(sandbox, "project")).fill(100 * scale * MB)
    yield _cold_figure(session.request(LAST_REQUEST), "Copilot CLI")


def cold_opencode(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    session = OpenCodeSession(project(sandbox, "project")).fill(100 * scale * MB)
    yield _cold_figure(session.request(LAST_REQUEST), "OpenCode")


def start_fleet(sandbox: Sandbox, size: int) -> None:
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
            session.prompt("Push it").reply("Pushed.\n\nWAITING: the release manager's review")
            session.go_live("idle")
        session.save()


def fleet(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    sessions = 50 * scale
    start_fleet(sandbox, sessions)
    asking, waiting = (len(range(first, sessions, 4)) for first in (0, 3))
    needs = sess("needs", lambda output: f" {asking} ask" in output and f" {waiting} wait" in output)
    figure = _over_floor(sandbox, "`needs`, warm", f"{sessions} sessions", needs, 2)
    yield figure._replace(memory_target=_WARM_MEMORY)
    listing = sess("list --offline", lambda output: all(f"topic-{n} " in output for n in range(sessions)))
    yield _over_floor(sandbox, "`list`, warm", f"{sessions} worktrees", listing, 5)


def _card_list(sandbox: Sandbox, total: int) -> Command:
    repo = project(sandbox, "cards", open_cards=total)
    ids = set(map(card_id, range(total)))
    return sess("card list", lambda output: ids <= set(output.split()), cwd=repo.path)


def cards(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    total = 1000 * scale
    listing = _card_list(sandbox, total)
    lint = sess("lint --json", lambda output: json.loads(output)["checked"] == total, cwd=listing.cwd)
    size = f"{total:,} cards"
    for work, command, target in (("`card list`", listing, 3.5), ("`lint`", lint, 5)):
        yield _over_floor(sandbox, f"{work}, warm", size, command, target)
        yield _over_floor(sandbox, f"{work}, cold", size, _from_nothing(sandbox, command), None, _SLOW_RUNS)


def close(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    commits, branches, total = 50_000 * scale, 200 * scale, 1000 * scale
    repo = old_project(sandbox, commits=commits, branches=branches, open_cards=total)
    session = ClaudeSession(repo).fill(MB).request(LAST_REQUEST).go_live("busy")
    landed = {f"prune:topic-{number}" for number in range(branches) if number % 4 < 2}

    def is_right(output: str) -> bool:
        moves = {move["id"] for move in json.loads(output)["moves"]}
        return "commit" in moves and {move for move in moves if move.startswith("prune:")} == landed

    plan = sess("close --dry-run --offline --json", is_right, cwd=repo.path, env=session.env)
    first = _from_nothing(sandbox, plan)
    size = f"{commits:,} commits, {branches:,} branches, {total:,} cards"
    for work, command in (("`close --dry-run`, cold", first), ("`close --dry-run`, warm", plan)):
        yield _over_floor(sandbox, work, size, command, 12, _SLOW_RUNS)
