"""Telling what the person typed from everything else that Claude Code files under their name."""

import re
from typing import Literal, NamedTuple

from sess.agents.events import CallOutcome, JobEnded

INTERRUPTION = "[Request interrupted by user"
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_SUMMARY_CLOSINGS = (
    "\nIf you need specific details from before compaction",
    "\nPlease continue the conversation from where",
    "\nContinue the conversation from where",
)
_CONTEXT_TAGS = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "system_instruction",
)
_NOT_TYPED = (
    *("<local-command-", "<command-name>", "<bash-std", "<task-notification>", "<teammate-message"),
    *("<user-prompt-submit-hook>", "<user-memory-input>", "<cross-session-message", "<channel ", "<tick>"),
    *(
        "Caveat: The messages below",
        "Stop hook feedback:",
        "Base directory for this skill:",
        "Unknown skill:",
    ),
)
_PASTE_MARK = r"</?pasted_content(?: id=\"\w{0,40}\")?>"
_OUTCOMES: dict[str, CallOutcome] = {"completed": "ok", "failed": "failed"}


class Said(NamedTuple):
    text: str
    kind: Literal["typed", "skill", "shell"]


def tagged(content: str, tag: str) -> str:
    return content.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _without(content: str, tag: str) -> str:
    first, *rest = content.split(f"<{tag}>")
    closing = f"</{tag}>"
    return first + "".join(
        part.partition(closing)[2] if closing in part else f"<{tag}>{part}" for part in rest
    )


def said(content: str, *, is_human: bool) -> Said | None:
    """None for a built-in command or injected text. `is_human` is the client's own word for it, if any."""
    if "<" in content:
        for tag in _CONTEXT_TAGS:
            content = _without(content, tag)
        content = re.sub(_PASTE_MARK, "", content) if "pasted_content" in content else content
    content = content.strip()
    if content.startswith("<command-message>") or (is_human and content.startswith("<command-name>")):
        name = tagged(content, "command-name").removeprefix("/")
        return Said(f"/{name} {tagged(content, 'command-args')}".strip(), "skill") if name else None
    if content.startswith("<bash-input>"):
        return Said(tagged(content, "bash-input"), "shell")
    return Said(content, "typed") if content and not content.startswith(_NOT_TYPED) else None


def is_summary(content: str) -> bool:
    return content.startswith(_SUMMARY_OPENING)


def summary_of(content: str) -> str:
    """A compaction summary without the instructions to the model around it."""
    if is_summary(content):
        content = content.partition("Summary:\n")[2] or content.partition("\n")[2]
    for closing in _SUMMARY_CLOSINGS:
        content = content.partition(closing)[0]
    return content.strip()


def ended_jobs(at: float, content: str) -> list[JobEnded]:
    """A notice without a status is only an event from a monitor that goes on."""
    return [
        JobEnded(at, tagged(notice, "task-id"), _OUTCOMES.get(status, "interrupted"))
        for notice in content.split("<task-notification>")[1:]
        if (status := tagged(notice, "status")) and status != "running"
    ]
