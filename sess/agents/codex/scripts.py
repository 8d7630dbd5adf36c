"""The tool calls in a model's JavaScript. Only literal arguments can be read; it is never run."""

import json
import re
from typing import Any

from sess.agents.records import Record

_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
_TOKEN = re.compile(
    rf"""\btools\.(?P<tool>\w+)\(|(?P<key>\b\w++|"\w++"|'\w++')\s*+:\s*+(?P<value>{_STRING})"""
    rf"""|(?P<string>{_STRING})|//[^\n]*|["'`][^\n]*""",
    re.DOTALL,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
PATCH_START = "*** Begin Patch"


def _value_of(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    try:
        return str(json.loads(literal))
    except ValueError:
        return re.sub(r"(?s)\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), literal[1:-1])


def nested_calls(source: str) -> list[tuple[str, Record]]:
    """Each tool's name, with its arguments in the shape of a direct call."""
    calls: list[tuple[str, list[tuple[str, str]]]] = []
    patch = ""  # It is often put in a variable first.
    for token in _TOKEN.finditer(source):
        if token["tool"]:
            calls.append((token["tool"], [("input", patch)] if token["tool"] == "apply_patch" else []))
        elif token["key"] and calls:
            calls[-1][1].append((token["key"].strip("\"'"), _value_of(token["value"])))
        elif token["string"] and PATCH_START in token["string"][:40]:
            patch = _value_of(token["string"])
            if calls and calls[-1][0] == "apply_patch":
                calls[-1][1].append(("input", patch))
    return [(tool, _arguments(tool, pairs)) for tool, pairs in calls]


def _arguments(tool: str, pairs: list[tuple[str, str]]) -> dict[str, Any]:
    if tool != "update_plan":
        return dict(pairs if tool == "apply_patch" else reversed(pairs))
    steps, statuses = ([value for key, value in pairs if key == wanted] for wanted in ("step", "status"))
    plan = [{"step": step, "status": status} for step, status in zip(steps, statuses, strict=False)]
    return {"plan": plan} if plan and len(steps) == len(statuses) else {}
