"""Building the rows of `sess list`. A session that cannot be read costs only its own row's detail."""

import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from sess.agents.digest import Digest
from sess.agents.texts import prompt_of, reply_of
from sess.base.config import Settings, load_settings
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import one_line, safe
from sess.fleet.activity import last_turn
from sess.fleet.groups import Group, group_rows
from sess.fleet.prerequisites import with_prerequisites
from sess.fleet.prompts import current_turns, subject_of_call
from sess.fleet.row import Row, RunningCall, minutes_between
from sess.fleet.state import SessionState, read_states
from sess.repo.checkout import clone_of, worktree_root
from sess.repo.git import Git
from sess.repo.github.lookup import CACHE_SECONDS, Clone, lookup_clones
from sess.repo.worktrees import read_checkouts
from sess.wording.endings import Ending, read_ending

WATCH_CACHE_SECONDS = 120  # GitHub's hourly allowance is shared with the agents' own calls.
_GITHUB_SECONDS = 8
_TEXT_LIMIT = 1000
_INPUT_LIMIT = 500


def read_groups(
    settings: Settings, *, caller: tuple[str, str] | None = None, max_age: float = CACHE_SECONDS
) -> list[Group]:
    """Return the live sessions as `sess list` shows them, without the one whose key is `caller`."""
    rows = build_rows(read_states(settings), settings, max_age)  # Others may wait on the caller's PR.
    return group_rows([row for row in rows if row.session.key != caller])


def build_rows(
    states: Sequence[SessionState], settings: Settings, max_age: float = CACHE_SECONDS
) -> list[Row]:
    """Return a row for each session, with the facts from git, and GitHub's answers up to `max_age` old."""
    now = time.time()
    rows = _with_checkouts([session_row(state, now) for state in states])
    return with_prerequisites(_with_pull_requests(rows, settings, max_age), now)


def session_row(state: SessionState, now: float) -> Row:
    """Return the part of a row that needs neither git nor GitHub."""
    activity, digest, session = state.activity, state.digest, state.session
    reply = safe(activity.reply) if activity.reply else _latest_reply(digest)
    return Row(
        session,
        one_line(state.name),
        state.status,
        minutes=minutes_between(_status_since(state), now),
        waiting_for=state.waiting_for,
        prompt=activity.prompt,
        error=activity.error[0] if activity.error else None,
        worktree=worktree_root(session.cwd) if session.cwd else None,
        signing_blocked=digest.signing_failed,
        running=_running_call(state, now),
        last_prompt=_last_prompt(digest)[:_TEXT_LIMIT],
        last_reply=reply[-_TEXT_LIMIT:],
        ending=read_ending(reply) if _ended_normally(state) else Ending("none"),
        stated_wait=state.stated_wait,
        dismissed=state.dismissed,
        is_new=not digest.turns and (session.transcript is None or digest.cleared_at is not None),
    )


def _latest_reply(digest: Digest) -> str:
    for turn in reversed(digest.turns):
        if turn.reply_at:
            return reply_of(turn)
    return ""


def _last_prompt(digest: Digest) -> str:
    turn = last_turn(digest)
    if digest.exited_at and (turn is None or turn.started <= digest.exited_at):
        return "/exit"
    return prompt_of(turn) if turn else ""


def _status_since(state: SessionState) -> float:
    """Each hook event renews an activity, while the client says when its status really changed."""
    if state.live.status == state.status and state.live.since:
        return state.live.since
    return state.activity.since


def _ended_normally(state: SessionState) -> bool:
    """Return False if the last words came before an interruption, a refusal or a crash: they are no offer."""
    reply, turn = state.activity.reply, last_turn(state.digest)
    if not reply or turn is None:
        return bool(reply)
    if turn.state == "running":  # Only a hook can know of an end that the transcript lacks so far.
        return reply != reply_of(turn)
    return turn.state != "interrupted"


def _running_call(state: SessionState, now: float) -> RunningCall | None:
    if state.status not in ("busy", "waiting"):
        return None
    turn_started = min((turn.started for turn in current_turns(state.digest)), default=0)
    for call in sorted(state.digest.open_calls.values(), key=lambda call: call.started):
        if not call.by_subagent and call.started >= turn_started:
            minutes = minutes_between(call.started, now)
            return RunningCall(call.tool, subject_of_call(call)[:_INPUT_LIMIT], minutes, bool(call.command))
    return None


def _with_checkouts(rows: Sequence[Row]) -> list[Row]:
    checkouts = read_checkouts({row.worktree for row in rows if row.worktree})
    updated = []
    for row in rows:
        if row.worktree and row.worktree in checkouts:
            checkout = checkouts[row.worktree]
            row = row._replace(
                clone=clone_of(row.worktree), branch=checkout.branch, dirty=len(checkout.dirty)
            )
        updated.append(row)
    return updated


def _with_pull_requests(rows: Sequence[Row], settings: Settings, max_age: float) -> list[Row]:
    worktrees: dict[Path | None, Path] = {}  # One for each clone.
    branches = defaultdict(list)
    for row in rows:
        if row.worktree and row.branch:
            worktrees.setdefault(row.clone, row.worktree)
            branches[row.clone].append(row.branch)
    clones = [
        Clone(Git(root), branches[clone], _settings_in(root, settings)) for clone, root in worktrees.items()
    ]
    found = lookup_clones(clones, deadline=_GITHUB_SECONDS, max_age=max_age, with_depends=True)
    lookups = dict(zip(worktrees, found, strict=True))
    return [row._replace(lookup=lookups[row.clone][row.branch]) if row.branch else row for row in rows]


def _settings_in(root: Path, fallback: Settings) -> Settings:
    try:
        return load_settings(root, offline=fallback.offline)
    except SessError as error:
        warn(str(error))
        return fallback
