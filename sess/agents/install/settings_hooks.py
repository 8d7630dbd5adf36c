"""Putting `sess hook` into a JSON file that the person also edits, and taking it out.

Most clients use one layout:

    {"hooks": {EVENT: [{"matcher": ..., "hooks": [{"type": "command", "command": ...}]}]}}
"""

import json
import os
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sess.agents.install import splice
from sess.agents.install.model import is_same_program
from sess.agents.install.splice import Route
from sess.base.errors import SessError

_CORRECT = "Correct it, then run `sess setup`."
_OR_SUCCEED = " || true"
_WHOLE_FILE = "file"  # The key in `empty_parts` for a file that held no JSON value.


class Subscription(NamedTuple):
    timeout: int  # In the client's own unit.
    matcher: str | None = None


class Hook(NamedTuple):
    """One of our hooks, and its place in the file."""

    event: str
    group: int
    position: int  # Within its group.
    matcher: str | None
    handler: Mapping[str, Any]
    program: str  # Expanded, as the shell would.
    is_alone: bool  # Its group holds no other hook.

    @property
    def route(self) -> Route:
        return "hooks", self.event, self.group, "hooks", self.position


@dataclass(frozen=True)
class SettingsHooks:
    agent: str
    locate: Callable[[], Path]
    subscriptions: Mapping[str, Subscription]  # By event.
    allows_comments: bool = False
    must_succeed: bool = False  # The client blocks the agent's work when a hook fails.

    @property
    def path(self) -> Path:
        return self.locate()

    @property
    def events(self) -> list[str]:
        return list(self.subscriptions)

    def parse(self, text: str) -> dict[str, Any]:
        if self.allows_comments:
            text = splice.without_comments(text)
        if not text.strip():
            return {}
        try:
            settings = json.loads(text, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            raise SessError(f"{self.path} is not valid JSON: {error}.", _CORRECT) from error
        if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
            raise SessError(f"{self.path} must be a JSON object, and so must its `hooks`.", _CORRECT)
        for event in self.subscriptions:
            if not isinstance(settings.get("hooks", {}).get(event, []), list):
                raise SessError(f"{self.path}: `hooks.{event}` must be a list.", _CORRECT)
        return settings

    def find(self, text: str) -> list[Hook]:
        """Return our hooks, in the order of the file."""
        hooks = []
        for event, groups in self.parse(text).get("hooks", {}).items():
            for group_index, group in _objects_in(groups):
                for position, handler in _objects_in(group.get("hooks")):
                    program = _program_of(handler, self.agent)
                    if program:
                        matcher, is_alone = group.get("matcher") or None, len(group["hooks"]) == 1
                        hooks.append(Hook(event, group_index, position, matcher, handler, program, is_alone))
        return hooks

    def programs(self, text: str) -> list[str]:
        return [hook.program for hook in self.find(text)]

    def empty_parts(self, text: str) -> dict[str, str]:
        """Return the source of each container that is empty, which must stay when our hooks leave it."""
        settings = self.parse(text)
        if not splice.without_comments(text).strip():
            return {_WHOLE_FILE: text}
        containers: dict[Route, object] = {(): settings, ("hooks",): settings.get("hooks")}
        for event, groups in settings.get("hooks", {}).items():
            containers["hooks", event] = groups
        empty_routes = [route for route, value in containers.items() if value in ({}, [])]
        return {_label(route): splice.source(text, route) for route in empty_routes}

    def with_hooks(self, text: str, program: str, newline: str) -> str:
        """Leave one hook for each event. One that is there keeps its place, by which Codex trusts it."""
        if not splice.without_comments(text).strip():
            text = _with_empty_object(text, newline)
        if "hooks" not in self.parse(text):
            text = splice.append(text, (), "hooks", {}, newline)
        hooks = self.find(text)
        command = self._command(hooks, program)
        lacking = dict(self.subscriptions)
        for hook in reversed(hooks):  # Backwards, so that a removal moves none that is still to come.
            wanted = lacking.get(hook.event)
            if wanted is None or not _can_serve(hook, wanted):
                text = _without(text, hook, self.parse(text), {"hooks": "{}"})
                continue
            del lacking[hook.event]
            if wanted.matcher and wanted.matcher != hook.matcher:
                text = splice.replace(text, (*hook.route[:3], "matcher"), json.dumps(wanted.matcher))
            if not is_same_program(hook.program, program):
                text = splice.replace(text, (*hook.route, "command"), json.dumps(command, ensure_ascii=False))
        for event, subscription in lacking.items():
            group = _new_group(subscription, command)
            if event in self.parse(text)["hooks"]:
                text = splice.append(text, ("hooks", event), None, group, newline)
            else:
                text = splice.append(text, ("hooks",), event, [group], newline)
        return text

    def without_hooks(self, text: str, empty_parts: Mapping[str, str], newline: str) -> str:
        for hook in reversed(self.find(text)):
            text = _without(text, hook, self.parse(text), empty_parts)
        blank = empty_parts.get(_WHOLE_FILE)
        if blank is not None and text == _with_empty_object(blank, newline):
            return blank
        return text

    def _command(self, hooks: list[Hook], program: str) -> str:
        """Return the command for a new hook, spelled as the person spelled it in another, if they did."""
        for hook in hooks:
            if is_same_program(hook.program, program):
                return str(hook.handler["command"])
        command = shlex.join([program, "hook", self.agent])
        return command + _OR_SUCCEED if self.must_succeed else command


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _objects_in(value: object) -> list[tuple[int, dict[str, Any]]]:
    if not isinstance(value, list):
        return []
    return [(index, entry) for index, entry in enumerate(value) if isinstance(entry, dict)]


def _program_of(handler: Mapping[str, Any], agent: str) -> str | None:
    """Return the `sess` that a handler runs, or None if the handler is the person's own.

    Ours is `sess hook AGENT` and nothing more, however the path is spelled. With no path at all, it is ours
    only if it has a timeout, as those that set-up writes do.
    """
    try:
        words = shlex.split(str(handler.get("command")).removesuffix(_OR_SUCCEED))
    except ValueError:
        return None
    if words[1:] != ["hook", agent] or os.path.basename(words[0]) != "sess":
        return None
    if words[0] == "sess":
        return (shutil.which("sess") or "sess") if "timeout" in handler else None
    return os.path.expanduser(os.path.expandvars(words[0]))


def _can_serve(hook: Hook, wanted: Subscription) -> bool:
    """Whether a hook has the wanted matcher, or can be given it without touching anyone else's hook."""
    if wanted.matcher is None:
        return hook.matcher in (None, "*")
    return hook.matcher == wanted.matcher or (hook.is_alone and hook.matcher is not None)


def _new_group(subscription: Subscription, command: str) -> dict[str, object]:
    handlers = [{"type": "command", "command": command, "timeout": subscription.timeout}]
    if subscription.matcher:
        return {"matcher": subscription.matcher, "hooks": handlers}
    return {"hooks": handlers}


def _with_empty_object(text: str, newline: str) -> str:
    gap = newline if text and not text.endswith("\n") else ""
    return f"{text}{gap}{{}}{newline}"


def _label(route: Route) -> str:
    return "/".join(str(key) for key in route)


def _without(text: str, hook: Hook, settings: Mapping[str, Any], empty_parts: Mapping[str, str]) -> str:
    """Return `text` without the hook, and without each container that held nothing else."""
    is_last_in_group = len(settings["hooks"][hook.event][hook.group]["hooks"]) == 1
    route = hook.route[:3] if is_last_in_group else hook.route
    while True:
        text = splice.remove(text, route)
        route = route[:-1]
        if splice.source(text, route)[1:-1].strip():
            return text
        if not route or _label(route) in empty_parts:
            return splice.replace(text, route, empty_parts.get(_label(route), "{}"))
