"""Which Copilot CLI sessions are running, and whether one waits for the person."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sess.agents.client import Live, WaitingFor
from sess.agents.copilot.hooks import PLAN_TOOL, QUESTION_TOOL
from sess.agents.copilot.storage import TRANSCRIPT
from sess.agents.folders import modified, names_in
from sess.agents.lines import parse_record, read_tail
from sess.agents.records import WRONG_SHAPE, table, text
from sess.base import processes

_HEADLESS_FLAGS = ("-p", "--prompt", "--acp", "--server", "--headless")
_LOG_NAME = re.compile(r"process-(\d+)-(\d{1,9})\.log")
_TAIL_BYTES = 256 * 1024
_PROMPT_TOOLS: dict[str, WaitingFor] = {QUESTION_TOOL: "input needed", PLAN_TOOL: "permission prompt"}
_ENDS_EVERY_PROMPT = ("abort", "session.resume", "session.shutdown")


def _open_prompt(transcript: str) -> WaitingFor | None:
    """Return the kind of the prompt that is open at the end of the transcript, if one is."""
    try:
        with open(transcript, "rb") as file:
            lines = read_tail(file, _TAIL_BYTES).split(b"\n")
    except OSError:
        return None
    prompts: dict[str, WaitingFor] = {}
    for line in lines:
        with suppress(*WRONG_SHAPE):
            record = parse_record(line) or {}
            kind, data = record.get("type"), table(record, "data")
            if kind == "permission.requested":
                prompts[text(data, "requestId")] = "permission prompt"
            elif kind == "tool.execution_start" and data.get("toolName") in _PROMPT_TOOLS:
                prompts[text(data, "toolCallId")] = _PROMPT_TOOLS[data["toolName"]]
            elif kind in ("permission.completed", "tool.execution_complete"):
                prompts.pop(text(data, "requestId") or text(data, "toolCallId"), None)
            elif kind in _ENDS_EVERY_PROMPT:
                prompts.clear()
    return next(iter(prompts.values()), None)


def live_state(folder: str, pid: int) -> Live | None:
    """Return the state of the session that `pid` marked as in use, or None if a crash left the mark."""
    opened = modified(f"{folder}/inuse.{pid}.lock")
    hold = Path(f"{folder}/inuse.{pid}.hold")
    if hold.exists():
        is_seen = os.path.realpath(hold) in processes.open_files(pid)
    else:  # Older versions hold no lock.
        is_seen = processes.is_running(pid, started_by=opened)
    if not is_seen and not processes.is_locked(hold):
        return None

    live = Live(pid if is_seen else None, "idle", opened, seen=is_seen)
    arguments = processes.command_line(pid) if is_seen else []
    if any(argument.partition("=")[0] in _HEADLESS_FLAGS for argument in arguments):
        live = live._replace(kind="headless")
    written = modified(f"{folder}/{TRANSCRIPT}")
    if written < opened:  # Whatever the transcript leaves open is from an earlier run.
        return live
    waiting_for = _open_prompt(f"{folder}/{TRANSCRIPT}")
    return live._replace(
        status="waiting" if waiting_for else "unknown", since=written, waiting_for=waiting_for
    )


def resumed_states(home: str, session_ids: Collection[str]) -> dict[str, Live]:
    """Return the state of each of these sessions that a running client was told to resume.

    Such a session takes no lock until its next prompt. Every running client keeps a log open.
    """
    states = {}
    booted = processes.boot_time()
    for name in names_in(f"{home}/logs"):
        log = _LOG_NAME.fullmatch(name)
        if log is None or int(log[1]) / 1000 < booted:
            continue
        pid = int(log[2])
        named = {word.removeprefix("--resume=") for word in processes.command_line(pid)} & set(session_ids)
        if named and os.path.realpath(f"{home}/logs/{name}") in processes.open_files(pid):
            states[named.pop()] = Live(pid, "idle", int(log[1]) / 1000)
    return states
