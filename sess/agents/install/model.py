"""Putting `sess hook` into a client's JSON file, which the person also edits, and taking it out.

The layout is `{"hooks": {EVENT: [{"matcher": ..., "hooks": [{"type": "command", "command": ...}]}]}}`.
A client that needs more has an `install` module, whose `INSTALLER` is of a subclass.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from sess.agents import clients
from sess.agents.hooks.model import Hooks, Obstacle, hooks_of, without_comments
from sess.agents.install import splice
from sess.agents.install.splice import Route
from sess.base.errors import SessError
from sess.base.files import TextFile, read_utf8

_CORRECT = "Correct it, then run `sess setup`."
_OR_SUCCEED = " || true"
_PATH_LOOKUP = r'^"?\$\((?:command -v|which) sess\)"?|^(?:/usr/bin/)?env sess'  # Each means a bare `sess`.
_WITH_DEFAULT = r"\$\{(\w+):-([^{}]*)\}"
_WHOLE_FILE = "file"  # The key in `empty_parts` for a file that held no JSON value.


class Hook(NamedTuple):
    """One of our hooks, and its place in the file."""

    event: str
    group: int
    position: int  # Within its group.
    matcher: str | None
    handler: Mapping[str, Any]
    program: str  # Expanded, as the shell would.

    @property
    def route(self) -> Route:
        return "hooks", self.event, self.group, "hooks", self.position


class Installer:
    """Edits the text of one client's hooks file. `plan` decides what is written."""

    def __init__(self, hooks: Hooks) -> None:
        self.hooks = hooks
        self.name = hooks.agent  # Also the name of its program.
        self.title = clients.client(hooks.agent).title

    @property
    def path(self) -> Path:
        return Path(self.hooks.home(), self.hooks.hooks_file)

    @property
    def skills_folders(self) -> list[str]:
        folders = [template.format(home=self.hooks.home()) for template in self.hooks.skills_folders]
        return [os.path.abspath(os.path.expanduser(folder)) for folder in folders]

    def is_present(self) -> bool:
        has_home = os.environ.get(self.hooks.home_variable) or os.path.isdir(self.hooks.home())
        return bool(has_home or shutil.which(self.name))

    def read(self) -> TextFile:
        return read_utf8(self.path) or TextFile()

    def names_in_skills(self, program: str) -> tuple[str, str]:
        """Return how its skills spell `sess`: in a command that may write, and in one that only reads."""
        return shlex.quote(program), shlex.quote(program)

    def policies(self, sess: str) -> dict[Path, str | None]:
        """Return the files that let its skills read unasked. None stands for one that must not exist."""
        return {}

    def unreviewed(self, project: str) -> Obstacle | None:
        """Return what is left to do, for a client that asks the person to trust each hook."""
        return None

    def parse(self, text: str) -> dict[str, Any]:
        if self.hooks.allows_comments:
            text = without_comments(text)
        try:
            settings = json.loads(text, parse_constant=_refuse_constant) if text.strip() else {}
        except (ValueError, RecursionError) as error:
            raise SessError(f"{self.path} is not valid JSON: {error}.", _CORRECT) from error
        if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
            raise SessError(f"{self.path} must be a JSON object, and so must its `hooks`.", _CORRECT)
        for event in self.hooks.events:
            if not isinstance(settings.get("hooks", {}).get(event, []), list):
                raise SessError(f"{self.path}: `hooks.{event}` must be a list.", _CORRECT)
        return settings

    def find(self, text: str) -> list[Hook]:
        """Return our hooks, in the order of the file."""
        found = []
        for event, groups in self.parse(text).get("hooks", {}).items():
            for index, group in _objects_in(groups):
                for position, handler in _objects_in(group.get("hooks")):
                    program = _program_of(handler, self.name)
                    if program:
                        found.append(Hook(event, index, position, group.get("matcher"), handler, program))
        return found

    def programs(self, text: str) -> list[str]:
        """Return the path of `sess` that each of our hooks runs."""
        return [hook.program for hook in self.find(text)]

    def installed_programs(self) -> list[str]:
        return self.programs(self.read().raw)

    def empty_parts(self, text: str) -> dict[str, str]:
        """Return the source of each container that is empty, which must stay when our hooks leave it."""
        if not without_comments(text).strip():
            return {_WHOLE_FILE: text}
        settings = self.parse(text)
        containers: dict[Route, object] = {(): settings, ("hooks",): settings.get("hooks")}
        containers |= {("hooks", event): groups for event, groups in settings.get("hooks", {}).items()}
        empty_routes = [route for route, value in containers.items() if value in ({}, [])]
        return {_label(route): splice.source(text, route) for route in empty_routes}

    def with_hooks(self, text: str, program: str, newline: str) -> str:
        """Leave one hook for each event. One that is there keeps its place, by which Codex trusts it."""
        if not without_comments(text).strip():
            text = _with_empty_object(text, newline)
        if "hooks" not in self.parse(text):
            text = splice.append(text, (), "hooks", {}, newline)
        hooks = self.find(text)
        command = self._command(hooks, program)
        lacking = list(self.hooks.events)
        for hook in reversed(hooks):  # Backwards, so that a removal moves none that is still to come.
            wanted = self.hooks.matchers.get(hook.event)
            if hook.event not in lacking or not self._can_stay(text, hook, wanted):
                text = self._without(text, hook, {"hooks": "{}"})
                continue
            lacking.remove(hook.event)
            if wanted and hook.matcher != wanted:
                text = splice.replace(text, (*hook.route[:3], "matcher"), json.dumps(wanted))
            if not is_same_program(hook.program, program):
                text = splice.replace(text, (*hook.route, "command"), json.dumps(command, ensure_ascii=False))
        for event in lacking:
            matcher = {"matcher": self.hooks.matchers[event]} if event in self.hooks.matchers else {}
            timeout = self.hooks.shorter_timeouts.get(event, self.hooks.timeout)
            group = {**matcher, "hooks": [{"type": "command", "command": command, "timeout": timeout}]}
            if event in self.parse(text)["hooks"]:
                text = splice.append(text, ("hooks", event), None, group, newline)
            else:
                text = splice.append(text, ("hooks",), event, [group], newline)
        return text

    def without_hooks(self, text: str, empty_parts: Mapping[str, str], newline: str) -> str:
        for hook in reversed(self.find(text)):
            text = self._without(text, hook, empty_parts)
        blank = empty_parts.get(_WHOLE_FILE)
        return blank if blank is not None and text == _with_empty_object(blank, newline) else text

    def _command(self, hooks: list[Hook], program: str) -> str:
        """Return the command for a new hook, spelled as the person spelled it in another, if they did."""
        for hook in hooks:
            if is_same_program(hook.program, program):
                return str(hook.handler["command"])
        return shlex.join([program, "hook", self.name]) + (_OR_SUCCEED if self.hooks.must_succeed else "")

    def _can_stay(self, text: str, hook: Hook, wanted: str | None) -> bool:
        """Return whether a hook has the wanted matcher, or can be given it without changing another hook."""
        if wanted is None:
            return hook.matcher in (None, "", "*")
        if hook.matcher == wanted:
            return True
        return bool(hook.matcher) and self._is_alone(text, hook)

    def _is_alone(self, text: str, hook: Hook) -> bool:
        return len(self.parse(text)["hooks"][hook.event][hook.group]["hooks"]) == 1

    def _without(self, text: str, hook: Hook, empty_parts: Mapping[str, str]) -> str:
        """Return `text` without the hook, and without each container that held nothing else."""
        route = hook.route[:3] if self._is_alone(text, hook) else hook.route
        while True:
            text, route = splice.remove(text, route), route[:-1]
            if splice.source(text, route)[1:-1].strip():
                return text
            if not route or _label(route) in empty_parts:
                return splice.replace(text, route, empty_parts.get(_label(route), "{}"))


def all_installers() -> list[Installer]:
    installers = []
    for hooks in filter(None, map(hooks_of, clients.NAMES)):
        module = f"sess.agents.{hooks.agent}.install"
        installers.append(import_module(module).INSTALLER if find_spec(module) else Installer(hooks))
    return installers


def own_program() -> str:
    """Return the absolute path of `sess`. A link is not resolved, since it outlives an upgrade."""
    for candidate in (sys.argv[0], f"{os.path.dirname(sys.executable)}/sess", "sess"):
        path = shutil.which(candidate)
        if path and os.path.basename(path) == "sess":
            return os.path.abspath(path)
    raise SessError("Cannot find the `sess` program itself.", "Install it, and run it by that name.")


def is_same_program(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _program_of(handler: Mapping[str, Any], agent: str) -> str | None:
    """Return the `sess` that a handler runs, or None if the handler is the person's own.

    Ours is `sess hook AGENT` and nothing more, however the path is spelled. With no path at all, it is ours
    only if it has a timeout, as those that set-up writes do.
    """
    try:
        command = re.sub(_PATH_LOOKUP, "sess", str(handler.get("command")))
        program, *words = shlex.split(command.removesuffix(_OR_SUCCEED))
    except ValueError:
        return None
    if words != ["hook", agent] or os.path.basename(program) != "sess":
        return None
    if program != "sess":
        return expanded(program)
    if "timeout" not in handler:
        return None
    return shutil.which("sess") or "sess"


def expanded(program: str) -> str:
    """Return a path with `~` and variables filled in, as the shell would."""
    program = re.sub(_WITH_DEFAULT, lambda match: os.environ.get(match[1]) or match[2], program)
    return os.path.expanduser(os.path.expandvars(program))


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _objects_in(value: object) -> list[tuple[int, dict[str, Any]]]:
    entries = value if isinstance(value, list) else []
    return [(index, entry) for index, entry in enumerate(entries) if isinstance(entry, dict)]


def _with_empty_object(text: str, newline: str) -> str:
    gap = newline if text and not text.endswith("\n") else ""
    return f"{text}{gap}{{}}{newline}"


def _label(route: Route) -> str:
    return "/".join(map(str, route))
