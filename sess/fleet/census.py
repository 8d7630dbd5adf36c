"""Gathering the facts of `sess list`. A session that cannot be read costs its own row's detail."""

import time
from collections.abc import Mapping
from pathlib import Path

from sess.agents.digest import Digest
from sess.agents.terminal import Prompt
from sess.base.config import Settings, load_settings
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import code, one_line, safe
from sess.fleet.edges import link
from sess.fleet.row import Row, Running
from sess.fleet.state import SessionState, read_states
from sess.repo.checkout import Checkout, worktree_root
from sess.repo.git import Git
from sess.repo.github.lookup import CACHE_SECONDS, Clone, lookup_clones
from sess.repo.survey import clone_of, read_checkouts
from sess.wording.endings import Ending, read_ending

_DEADLINE = 8
_TAIL = 1000
_INPUT = 500


def _minutes(since: float, now: float) -> int:
    return max(int(now - since) // 60, 0) if since else 0


def _prompt_step(prompt: Prompt, folder: Path | None) -> str:
    if prompt.kind == "permission":
        subject = one_line(prompt.about.replace(f"{folder}/", "") or prompt.tool, 45)
        return f"approve the {code(subject)} prompt" if subject else "answer its permission prompt"
    if prompt.questions:
        return f"answer: {one_line(prompt.questions[0].text)}"
    return {"plan": "approve or reject its plan", "dialog": "close its open dialog"}.get(
        prompt.kind, "answer its question"
    )


def _running(state: SessionState, now: float) -> Running | None:
    began = max((turn.started for turn in state.digest.turns if not turn.mid_turn), default=0)
    calls = [
        call for call in state.digest.open_calls.values() if not call.by_subagent and call.started >= began
    ]
    if not calls or state.status not in ("busy", "waiting"):
        return None
    call = min(calls, key=lambda each: each.started)
    return Running(
        call.tool, (call.command or call.about)[:_INPUT], _minutes(call.started, now), bool(call.command)
    )


def _last_prompt(digest: Digest) -> str:
    turn = digest.turns[-1] if digest.turns else None
    if digest.exited_at and not (turn and turn.started > digest.exited_at):
        return "/exit"
    return turn.prompt[:_TAIL] if turn else ""


def _status_since(state: SessionState) -> float:
    """Each hook event renews a verdict, while the client says when its status really changed."""
    return (state.live.status == state.status and state.live.since) or state.verdict.since


def _has_ended(state: SessionState) -> bool:
    """Whatever was said before an interruption, a refusal or a crash is no offer."""
    reply, turns = state.verdict.reply, state.digest.turns[-1:]
    return bool(reply) and not any(
        turn.state == "interrupted" or (turn.state == "running" and turn.reply == reply) for turn in turns
    )


def _row(state: SessionState, now: float) -> Row:
    verdict, turns = state.verdict, state.digest.turns
    reply = safe(verdict.reply or next((turn.reply for turn in reversed(turns) if turn.reply), ""))
    return Row(
        state.session,
        one_line(state.name),
        state.status,
        idle=_minutes(_status_since(state), now),
        waiting=state.waiting_for,
        prompt=_prompt_step(verdict.prompt, state.session.cwd) if verdict.prompt else None,
        error=verdict.error[0] if verdict.error else None,
        worktree=worktree_root(state.session.cwd) if state.session.cwd else None,
        signing_blocked=state.digest.signing_failed,
        running=_running(state, now),
        asked=_last_prompt(state.digest),
        replied=reply[-_TAIL:],
        ending=read_ending(reply) if _has_ended(state) else Ending("none"),
        declared_wait=state.waiting,
        dismissed=state.dismissed,
        is_new=not turns and (state.session.transcript is None or state.digest.cleared_at is not None),
    )


def _with_checkout(row: Row, checkouts: Mapping[Path, Checkout]) -> Row:
    if not row.worktree or not (checkout := checkouts.get(row.worktree)):
        return row
    return row._replace(clone=clone_of(row.worktree), branch=checkout.branch, dirty=len(checkout.dirty))


def _settings_in(root: Path, settings: Settings) -> Settings:
    try:
        return load_settings(root, offline=settings.offline)
    except SessError as error:
        warn(str(error))
        return settings


def _with_pull_requests(rows: list[Row], settings: Settings, max_age: float) -> list[Row]:
    clones: dict[Path | None, Clone] = {}
    for row in rows:
        if row.worktree and row.branch:
            clone = clones.get(row.clone) or Clone(
                Git(row.worktree), (), _settings_in(row.worktree, settings)
            )
            clones[row.clone] = clone._replace(branches=(*clone.branches, row.branch))
    found = lookup_clones(list(clones.values()), deadline=_DEADLINE, max_age=max_age, with_depends=True)
    lookups = dict(zip(clones, found, strict=True))
    return [row._replace(lookup=lookups[row.clone][row.branch]) if row.branch else row for row in rows]


def read_rows(settings: Settings, max_age: float = CACHE_SECONDS) -> list[Row]:
    """Every live session, the caller included, since others may wait on its PR."""
    now = time.time()
    rows = [_row(state, now) for state in read_states(settings)]
    checkouts = read_checkouts({row.worktree for row in rows if row.worktree})
    rows = _with_pull_requests([_with_checkout(row, checkouts) for row in rows], settings, max_age)
    return link(rows, now)
