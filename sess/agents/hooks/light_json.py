"""JSON for the hook. `import json` loads `re` and compiles patterns, which nearly doubles Python's start.

So this calls the C half of that module directly, and leaves anything unusual to the whole.
"""


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _decoded(source: str) -> object:
    try:
        value, end = __import__("_json").make_scanner(_Defaults)(source, 0)
    except Exception:
        value, end = None, -1
    if end == len(source):
        return value
    import json

    return json.loads(source)


def parse(data: bytes) -> dict[str, object]:
    """A JSON object; empty for anything else."""
    try:
        value = _decoded(data.decode("utf-8", "replace").strip("\ufeff \t\r\n"))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def dump(fields: dict[str, object]) -> bytes:
    """One line of compact ASCII."""
    try:
        core = __import__("_json")
        encode = core.make_encoder(
            None, None, core.encode_basestring_ascii, None, ":", ",", False, False, True
        )
        line = "".join(encode(fields, 0))
    except Exception:
        import json

        line = json.dumps(fields, separators=(",", ":"))
    return f"{line}\n".encode()
