"""The tool calls in a model's JavaScript. Only literal arguments can be read; it is never run."""

import json
import re
from typing import Any

from sess.agents.apply_patch import PATCH_START
from sess.agents.records import Record

_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
_TOKEN = re.compile(
    rf"""\btools\.(?P<tool>\w+)\(|(?P<key>\b\w++|"\w++"|'\w++')\s*+:\s*+(?P<value>{_STRING})"""
    rf"""|(?P<string>{_STRING})|//[^\n]*|["'`][^\n]*""",
    re.DOTALL,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def _string_value(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    try:
        return str(json.loads(literal))
    except ValueError:
        return re.sub(r"(?s)\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), literal[1:-1])


def _plan_arguments(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    steps = [value for key, value in pairs if key == "step"]
    statuses = [value for key, value in pairs if key == "status"]
    if not steps or len(steps) != len(statuses):  # The script computes some of them.
        return {}
    return {"plan": [{"step": step, "status": status} for step, status in zip(steps, statuses, strict=True)]}


def _arguments(tool: str, pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """Return a call's arguments, from the keys and values that follow its name in the script."""
    if tool == "update_plan":
        return _plan_arguments(pairs)
    if tool == "apply_patch":
        return dict(pairs)  # The last patch counts.
    return dict(reversed(pairs))  # The first value of a key counts, as later ones are outside the call.


def nested_calls(source: str) -> list[tuple[str, Record]]:
    """Return the name of each tool that a script calls, with its arguments in the shape of a direct call."""
    calls: list[tuple[str, list[tuple[str, str]]]] = []
    patch = ""  # A script often puts its patch in a variable first.
    for token in _TOKEN.finditer(source):
        if token["tool"] == "apply_patch":
            calls.append((token["tool"], [("input", patch)]))
        elif token["tool"]:
            calls.append((token["tool"], []))
        elif token["key"] and calls:
            calls[-1][1].append((token["key"].strip("\"'"), _string_value(token["value"])))
        elif token["string"] and PATCH_START in token["string"][:40]:
            patch = _string_value(token["string"])
            if calls and calls[-1][0] == "apply_patch":
                calls[-1][1].append(("input", patch))
    return [(tool, _arguments(tool, pairs)) for tool, pairs in calls]
