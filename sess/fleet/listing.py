"""The facts from which `sess list` decides each session's next step: its state, its checkout and its PRs."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sess.agents.client import LiveStatus, Session, WaitingFor
from sess.agents.texts import prompt_of, reply_of
from sess.base.config import Settings, load_settings
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import one_line, safe
from sess.fleet.prompts import Prompt, current_calls, last_turn, subject_of_call
from sess.fleet.state import SessionState
from sess.repo.checkout import clone_of, worktree_root
from sess.repo.git import Git
from sess.repo.github.lookup import CACHE_SECONDS, Clone, lookup_clones
from sess.repo.github.model import Dependency, Lookup, PullRequest, State
from sess.repo.worktrees import read_checkouts
from sess.wording.endings import Ending, read_ending
from sess.wording.pull_requests import awaited_in_reply

WATCH_CACHE_SECONDS = 120  # GitHub's hourly allowance is shared with the agents' own calls.
_GITHUB_SECONDS = 8
_TEXT_LIMIT = 1000
_INPUT_LIMIT = 500


class RunningCall(NamedTuple):
    """The tool call that the current turn waits on."""

    tool: str
    input: str
    minutes: int
    is_command: bool = True


class Prerequisite(NamedTuple):
    """A PR, or a branch without one, that has to land before a session's own work."""

    via: str  # `stack`, `body`, or `reply` where it is inferred from the last reply.
    number: int | None
    url: str | None
    state: State | None  # None where GitHub did not answer.
    base: str | None = None
    merged_minutes_ago: int | None = None
    deploy: bool = False  # It must also be deployed.
    owner: "Row | None" = None  # The live session that works on it.

    @property
    def label(self) -> str:
        return f"#{self.number}" if self.number else str(self.base)


class Row(NamedTuple):
    session: Session
    name: str
    status: LiveStatus
    minutes: int = 0  # Since the status changed.
    waiting_for: WaitingFor | None = None
    prompt: Prompt | None = None
    error: str | None = None  # The kind of API error that ended its turn.
    worktree: Path | None = None
    clone: Path | None = None
    branch: str | None = None
    dirty: int | None = None  # How many files have uncommitted changes.
    lookup: Lookup = Lookup("not-applicable")
    signing_blocked: bool = False
    running: RunningCall | None = None
    last_prompt: str = ""  # Its start.
    last_reply: str = ""  # Its end.
    ending: Ending = Ending("none")
    stated_wait: str | None = None  # From a `WAITING:` line or a note.
    dismissed: bool = False
    is_new: bool = False  # It was just started or cleared, and has had no prompt since.
    prerequisites: tuple[Prerequisite, ...] = ()

    @property
    def pr(self) -> PullRequest | None:
        return self.lookup.pr

    @property
    def blockers(self) -> list[Prerequisite]:
        """The prerequisites that are not known to have merged or closed."""
        return [prerequisite for prerequisite in self.prerequisites if prerequisite.state in ("OPEN", None)]


def minutes_between(then: float, now: float) -> int:
    return max(int(now - then) // 60, 0) if then else 0


def build_rows(
    states: Sequence[SessionState], settings: Settings, max_age: float = CACHE_SECONDS
) -> list[Row]:
    """Return a row for each session, with the facts from git, and GitHub's answers up to `max_age` old."""
    now = time.time()
    rows = [session_row(state, now) for state in states]
    checkouts = read_checkouts({row.worktree for row in rows if row.worktree})
    clones: dict[Path | None, Clone] = {}
    for index, row in enumerate(rows):
        if row.worktree is None or row.worktree not in checkouts:
            continue
        checkout, clone = checkouts[row.worktree], clone_of(row.worktree)
        rows[index] = row._replace(clone=clone, branch=checkout.branch, dirty=len(checkout.dirty))
        if checkout.branch:
            known = clones.get(clone) or Clone(Git(row.worktree), [], _settings_in(row.worktree, settings))
            clones[clone] = known._replace(branches=[*known.branches, checkout.branch])
    found = lookup_clones(list(clones.values()), deadline=_GITHUB_SECONDS, max_age=max_age, with_depends=True)
    lookups = dict(zip(clones, found, strict=True))
    rows = [row._replace(lookup=lookups[row.clone][row.branch]) if row.branch else row for row in rows]
    return with_prerequisites(rows, now)


def _settings_in(root: Path, fallback: Settings) -> Settings:
    try:
        return load_settings(root, offline=fallback.offline)
    except SessError as error:
        warn(str(error))
        return fallback


def session_row(state: SessionState, now: float) -> Row:
    """Return the part of a row that needs neither git nor GitHub."""
    activity, digest, session = state.activity, state.digest, state.session
    replies = (reply_of(turn) for turn in reversed(digest.turns) if turn.reply_at)
    reply = safe(activity.reply) if activity.reply else next(replies, "")
    last_prompt = prompt_of(last_turn(digest))
    if digest.exited_at and state.prompted_at <= digest.exited_at:
        last_prompt = "/exit"
    # Each hook event renews an activity, while the client says when its status really changed.
    since = state.live.since if state.live.status == state.status else 0
    return Row(
        session,
        one_line(state.name),
        state.status,
        minutes=minutes_between(since or activity.since, now),
        waiting_for=state.waiting_for,
        prompt=activity.prompt,
        error=activity.error[0] if activity.error else None,
        worktree=worktree_root(session.cwd) if session.cwd else None,
        signing_blocked=digest.signing_failed,
        running=_running_call(state, now),
        last_prompt=last_prompt[:_TEXT_LIMIT],
        last_reply=reply[-_TEXT_LIMIT:],
        ending=read_ending(reply) if activity.reply and _ended_normally(state) else Ending("none"),
        stated_wait=state.stated_wait,
        dismissed=state.dismissed,
        is_new=not digest.turns and (session.transcript is None or digest.cleared_at is not None),
    )


def _ended_normally(state: SessionState) -> bool:
    """Return False if the last words came before an interruption, a refusal or a crash: they are no offer."""
    turn = last_turn(state.digest)
    if turn.state == "running":  # Only a hook can know of an end that the transcript lacks so far.
        return state.activity.reply != reply_of(turn)
    return turn.state != "interrupted"


def _running_call(state: SessionState, now: float) -> RunningCall | None:
    if state.status not in ("busy", "waiting"):
        return None
    for call in sorted(current_calls(state.digest), key=lambda call: call.started):
        if not call.by_subagent:
            minutes = minutes_between(call.started, now)
            return RunningCall(call.tool, subject_of_call(call)[:_INPUT_LIMIT], minutes, bool(call.command))
    return None


def with_prerequisites(rows: Sequence[Row], now: float) -> list[Row]:
    """Return the rows with their prerequisites: first those that GitHub states, then those in the reply."""
    rows = _with_stack_queues(rows)
    # A busy session comes first as a PR's owner, as it can still move the branch.
    busy_first = sorted(rows, key=lambda row: row.status != "busy")
    linked = []
    for row in rows:
        others = [other for other in busy_first if other is not row]
        dependencies = row.pr.depends if row.pr else ()
        found = [_from_dependency(dependency, row, others, now) for dependency in dependencies]
        for inferred in _from_reply(row, others):
            if all(known.url != inferred.url for known in found):
                found.append(inferred)
        linked.append(row._replace(prerequisites=tuple(found)))
    return linked


def _from_reply(row: Row, others: Sequence[Row]) -> Iterator[Prerequisite]:
    """Yield the other sessions' PRs that the last reply says its own work waits on."""
    own_number = row.pr.number if row.pr else None
    for named, deploy in awaited_in_reply(row.last_reply, own_number, {other.name for other in others}):
        if row.pr and named.matches(row.pr.number, row.pr.url):
            continue
        owners = [other for other in others if other.pr and named.matches(other.pr.number, other.pr.url)]
        if len(owners) > 1 and not named.slug:  # A bare number fits several repositories.
            continue
        if owners and (pr := owners[0].pr):
            yield Prerequisite("reply", pr.number, pr.url, pr.state, deploy=deploy, owner=owners[0])


def _from_dependency(dependency: Dependency, row: Row, others: Sequence[Row], now: float) -> Prerequisite:
    url = (dependency.url or "").lower()
    owners = [other for other in others if other.pr and other.pr.url.lower() == url]
    if not owners and dependency.base:
        owners = [other for other in others if (other.clone, other.branch) == (row.clone, dependency.base)]
    fields = dependency._asdict()
    merged_at = fields.pop("merged_at")
    minutes = minutes_between(merged_at, now) if merged_at else None
    return Prerequisite(**fields, merged_minutes_ago=minutes, owner=owners[0] if owners else None)


def _with_stack_queues(rows: Sequence[Row]) -> list[Row]:
    """Give the lower PRs of a stack the queue status of its top PR, which is the only one Trunk tells."""
    open_prs = {row.pr.url: row.pr for row in rows if row.pr and row.pr.state == "OPEN"}
    queued = [pr for pr in open_prs.values() if pr.queued and "Trunk" in str(pr.queue)]
    for above in queued:  # The list grows as the status is handed down.
        for base in above.depends:
            below = open_prs.get(base.url or "")
            if base.via == "stack" and below and not below.queued:
                open_prs[below.url] = below.with_queue(above.queue)
                queued.append(open_prs[below.url])
    lookups = [row.lookup._replace(pr=open_prs.get(row.pr.url, row.pr) if row.pr else None) for row in rows]
    return [row._replace(lookup=lookup) for row, lookup in zip(rows, lookups, strict=True)]
