"""Holding every JSON output to its published schema, so that neither can change without the other."""

import json
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "schemas"
SHARED = {"commit": "close"}


def _closed(schema):
    """The published schemas allow keys that later releases add. Today's must all be described.

    A definition or a part of `allOf` may be extended, so it is closed where it is used.
    """
    if not isinstance(schema, dict):
        return schema
    closed = dict(schema)
    if "$defs" in schema:
        closed["$defs"] = {name: _open(each) for name, each in schema["$defs"].items()}
    return _open(closed) | ({"unevaluatedProperties": False} if {"properties", "$ref"} & set(schema) else {})


def _open(schema):
    parts = dict(schema)
    if "properties" in schema:
        parts["properties"] = {name: _closed(each) for name, each in schema["properties"].items()}
    if "items" in schema:
        parts["items"] = _closed(schema["items"])
    if "anyOf" in schema:
        parts["anyOf"] = list(map(_closed, schema["anyOf"]))
    return parts


@cache
def _registry():
    from referencing import Registry, Resource

    return Registry().with_resources(
        (path.name, Resource.from_contents(_closed(json.loads(path.read_text()))))
        for path in FOLDER.glob("*.json")
    )


def problems(name, value):
    from jsonschema import Draft202012Validator

    def leaves(errors):
        for error in errors:
            yield from leaves(error.context) if error.context else [error]

    validator = Draft202012Validator({"$ref": f"{name}.json"}, registry=_registry())
    found = sorted(leaves(validator.iter_errors(value)), key=lambda error: -len(error.absolute_path))
    return [f"{error.json_path}: {error.message[:300]}" for error in found]


def _asks_for_json(arguments):
    options = list(takewhile("--".__ne__, arguments))
    asked = {"--json", "--format=json"} & set(options) or ("--format", "json") in pairwise(options)
    return asked and options[0] != "hook" and not {"--help", "-h"} & set(options)


def check_output(arguments, result):
    arguments = list(map(str, arguments))
    if not _asks_for_json(arguments) or result.code not in (0, 1, 2, 3):
        return
    value, name = result.json, SHARED.get(arguments[0], arguments[0])
    if result.code and not problems("failure", value):
        return
    found = problems(name, value)
    assert not found, f"The output and schemas/{name}.json disagree:\n" + "\n".join(found[:6])
