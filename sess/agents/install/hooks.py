"""Putting `sess hook` into a client's hooks file, and taking it out. All three use one layout:

`{"hooks": {EVENT: [{"matcher": ..., "hooks": [{"type": "command", "command": ...}]}]}}`
"""

import json
import os
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from sess.agents.install import splice
from sess.agents.install.model import Installer, Subscription
from sess.agents.install.splice import Route
from sess.base.errors import SessError

_CORRECT = "Correct it, then run `sess setup`."
_WHOLE_FILE = "file"


class Hook(NamedTuple):
    """One of ours, by its place in the file."""

    event: str
    group: int
    handler: int
    program: str

    @property
    def route(self) -> Route:
        return "hooks", self.event, self.group, "hooks", self.handler


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def parse_settings(installer: Installer, text: str) -> dict[str, Any]:
    path = installer.hooks_file
    bare = splice.without_comments(text) if installer.allows_comments else text
    try:
        settings = json.loads(bare, parse_constant=_refuse_constant) if bare.strip() else {}
    except (ValueError, RecursionError) as error:
        raise SessError(f"{path} is not valid JSON: {error}.", _CORRECT) from error
    if not isinstance(settings, dict) or not isinstance(events := settings.get("hooks", {}), dict):
        raise SessError(f"{path} must be a JSON object, and so must its `hooks`.", _CORRECT)
    for each in installer.subscriptions:
        if not isinstance(events.get(each.event, []), list):
            raise SessError(f"{path}: `hooks.{each.event}` must be a list.", _CORRECT)
    return settings


def _program(handler: object, agent: str) -> str | None:
    """A hook that someone wrote around `sess`, or without its full path, is theirs."""
    command = handler.get("command") if isinstance(handler, dict) else None
    if not isinstance(command, str) or not command.endswith(f" hook {agent}"):
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    return words[0] if len(words) == 3 and os.path.isabs(words[0]) and words[0].endswith("/sess") else None


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def our_hooks(installer: Installer, settings: Mapping[str, Any]) -> list[Hook]:
    return [
        Hook(event, group_index, index, program)
        for event, groups in settings.get("hooks", {}).items()
        for group_index, group in enumerate(_items(groups))
        for index, handler in enumerate(_items(group.get("hooks")) if isinstance(group, dict) else ())
        if (program := _program(handler, installer.name))
    ]


def _at(settings: Any, route: Route) -> Any:
    for key in route:
        settings = settings[key]
    return settings


def _label(route: Route) -> str:
    return "/".join(map(str, route))


def empty_parts(installer: Installer, text: str) -> dict[str, str]:
    """The text of what is there but empty. Once filled, nothing else shows that it must not be removed."""
    settings = parse_settings(installer, text)
    if not splice.without_comments(text).strip():
        return {_WHOLE_FILE: text}
    routes: list[Route] = [(), ("hooks",)] if "hooks" in settings else [()]
    routes += [("hooks", event) for event in settings.get("hooks", ())]
    return {_label(route): splice.source(text, route) for route in routes if _at(settings, route) in ({}, [])}


def _group(subscription: Subscription, command: str) -> dict[str, object]:
    matcher = {"matcher": subscription.matcher} if subscription.matcher else {}
    return {**matcher, "hooks": [{"type": "command", "command": command, "timeout": subscription.timeout}]}


def _started(text: str, newline: str) -> str:
    gap = newline if text and not text.endswith("\n") else ""
    return f"{text}{gap}{{}}{newline}"


def with_hooks(installer: Installer, text: str, program: str, newline: str) -> str:
    """One hook for each event. One that is there keeps its place, since a client may trust it by place."""
    command = shlex.join([program, "hook", installer.name])
    if not splice.without_comments(text).strip():
        text = _started(text, newline)
    if "hooks" not in parse_settings(installer, text):
        text = splice.append(text, (), "hooks", {}, newline)
    wanted = {each.event: each for each in installer.subscriptions}
    settings = parse_settings(installer, text)
    for hook in reversed(our_hooks(installer, settings)):
        if wanted.pop(hook.event, None) is None:
            text = _without(installer, text, hook, {"hooks": "{}"})
        elif hook.program != program:
            text = splice.replace(text, (*hook.route, "command"), json.dumps(command, ensure_ascii=False))
    for event, subscription in wanted.items():
        if event in settings["hooks"]:
            text = splice.append(text, ("hooks", event), None, _group(subscription, command), newline)
        else:
            text = splice.append(text, ("hooks",), event, [_group(subscription, command)], newline)
    return text


def _without(installer: Installer, text: str, hook: Hook, empties: Mapping[str, str]) -> str:
    """Take out the hook, then each container that only it kept."""
    route = hook.route
    if len(_at(parse_settings(installer, text), route[:-1])) == 1:
        route = route[:-2]
    while True:
        text, route = splice.remove(text, route), route[:-1]
        if splice.source(text, route)[1:-1].strip():
            return text
        if _label(route) in empties or not route:
            return splice.replace(text, route, empties.get(_label(route), "{}"))


def without_hooks(installer: Installer, text: str, empties: Mapping[str, str], newline: str) -> str:
    for hook in reversed(our_hooks(installer, parse_settings(installer, text))):
        text = _without(installer, text, hook, empties)
    blank = empties.get(_WHOLE_FILE)
    return blank if blank is not None and text == _started(blank, newline) else text
